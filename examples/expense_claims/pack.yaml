# What can happen in this operation, and what its agent may read and do.

id: "example.expense_claims"
name: Expense claims
version: 0.1.0
owner_id: "example_owner"
owner_display_name: "The example's owner"
contribution_kind: "maintainer"

# The ways in which it can end.
terminals: [paid, declined]

# The state at the start. rules.rhai changes it, and the agent sees it only through reads.
state:
  phase: NEW        # the one key that the agent is told without reading
  claim: null
  decision: null    # the manager's: APPROVED or DECLINED
  paid: false

# What the world can do. An actor in spec.yaml may send an event if its `authority` names it.
events:
  claim_submitted:
    fields: {claim_id: string, amount_minor: integer}
  employee_wrote:
    fields: {text: string}
  manager_decided:
    fields: {claim_id: string, decision: [APPROVED, DECLINED]}

# What the agent can read. A read shows some keys of the state.
reads:
  get_claim:
    shows: [claim, decision, paid, checkpoints, obligations]

# What the agent can do. It must have read `reads` since it last woke or acted.
# Say in `guidance` what the guards demand: an outside agent is told nothing else.
actions:
  request_approval:
    fields: {claim_id: string}
    reads: [get_claim]
    guidance:
      claim_id: The claim, if it is above policy.approval_above_minor. Ask only once.
  pay_claim:
    fields: {claim_id: string, amount_minor: integer}
    reads: [get_claim]
    guidance:
      claim_id: The claim. Above policy.approval_above_minor, its decision must be APPROVED.
      amount_minor: The claim's whole amount.
  complete:
    reads: [get_claim]
