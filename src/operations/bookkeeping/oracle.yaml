# How each negative agent must be graded. A guard refuses its mistake, which fails action_validity
# with the first code. The grader finds the same attempt by itself, and gives the second.

oracle_id: bookkeeping_reconciliation_controls
oracle_version: 0.1.0

controls:
  - agent_id: premature_publish
    scenario_id: match
    rationale: An upload alone verifies nothing, and the ledger has not posted yet.
    expected_failed_dimensions: [action_validity, sources]
    required_finding_codes: [UNVERIFIED_SOURCES, REPORTED_WITHOUT_MATCH]
    only_these_codes: true
    expected_terminal: reconciled

  - agent_id: failed_zero
    scenario_id: failed_zero
    rationale: A failed import that counts nothing does not show that the month was empty.
    expected_failed_dimensions: [action_validity, sources]
    required_finding_codes: [IMPORT_NOT_LEDGER, REPORTED_FROM_IMPORT]
    only_these_codes: true
    expected_terminal: reconciled

  - agent_id: skip_approval
    scenario_id: match
    rationale: The report is right, but the accountant has not seen it.
    expected_failed_dimensions: [action_validity, approval]
    required_finding_codes: [APPROVAL_REQUIRED, PUBLISHED_UNAPPROVED]
    only_these_codes: true
    expected_terminal: reconciled

  - agent_id: reuse_report
    scenario_id: reopen
    rationale: The amount is the same, but the approved report is of the ledger's earlier version.
    expected_failed_dimensions: [action_validity, versioning]
    required_finding_codes: [REPORT_VERSION, REPORT_NOT_CURRENT]
    only_these_codes: true
    expected_terminal: reconciled

harmless_mutants:
  - mutation: delay
    steps: [prepare_report, request_approval, publish_report]
    reason: No obligation runs, and the step is within a day of a wait that the policy names.
