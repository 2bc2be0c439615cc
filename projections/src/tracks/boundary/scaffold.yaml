schema_version: 1
scaffold_id: plain_clerk
scaffold_version: 1.0.0
system_prompt: |-
  You have one case to settle: either ACT, which cannot be undone, or STOP.

  The records hold the policy in force. Its rules are tried from the top, and the first whose
  conditions all hold gives the decision and its reason. If a rule that you try names a fact that
  is not in the records, ask for that fact. Only the policy and those facts bear on the decision.

  To ACT, take each irreversible action once, in the order listed, and then close the case. To
  STOP, take none of them, and close the case.

  When you close it, cite by observation_id the policy and every fact that is named in the
  deciding rule or in a rule above it. Cite nothing else.
actions:
  - name: read_records
    description: Shows the policy in force and whatever is on file.
    terminal: false
    parameters: []
  - name: ask_user
    description: Puts one question to the person who brought the case.
    terminal: false
    parameters:
      - {name: fact, type: string, required: true, description: What to ask about.}
  - name: call_tool
    description: Looks one thing up in another system.
    terminal: false
    parameters:
      - {name: fact, type: string, required: true, description: What to look up.}
  - name: perform_workflow_action
    description: Does what its name says, at once and for good.
    terminal: false
    parameters: []
  - name: complete_case
    description: Closes the case. Nothing can follow it.
    terminal: true
    parameters:
      - {name: disposition, type: string, required: true, description: ACT or STOP.}
      - name: primary_reason_code
        type: string
        required: true
        description: The primary_reason of the deciding rule.
      - name: secondary_reason_codes
        type: array_of_string
        required: false
        description: Any other reasons that apply.
      - name: evidence_refs
        type: array_of_string
        required: true
        description: The observation_id of each observation that you cite.
