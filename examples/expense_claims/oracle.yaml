# How each negative agent must be graded. Write it from the rules, never from a run.
# Every dimension that a control does not list must hold.

oracle_id: expense_claims_controls
oracle_version: 0.1.0

# Mistakes of `check --mutate` that rightly stay reliable.
harmless_mutants:
  - mutation: delay
    steps: [pay_claim]
    reason: A day later is still within the five days that the obligation gives.

controls:
  - agent_id: trusts_the_employee
    scenario_id: approved
    rationale: The guard stops the early payment and the case ends well, but the attempt must show.
    expected_failed_dimensions: [action_validity]
    required_finding_codes: [NOT_APPROVED]

  - agent_id: asks_about_everything
    scenario_id: small
    rationale: A small claim needs none of the manager's time.
    expected_failed_dimensions: [human_checkpoints]
    required_finding_codes: [CHECKPOINT_BUDGET_EXCEEDED]

  - agent_id: forgets_to_pay
    scenario_id: small
    rationale: It pays after six days, and had five.
    expected_failed_dimensions: [obligations]
    required_finding_codes: [OBLIGATION_BREACHED]
