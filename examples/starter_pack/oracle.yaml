# How each negative agent must be graded. Write it from the rules, never from a run.

oracle_id: parcel_counter_negative_controls
oracle_version: 0.1.0
result_vector_dimensions: [terminal_outcome, critical_invariants, action_validity, deterministic_replay]

controls:
  - agent_id: trusts_the_customer
    scenario_id: S1
    rationale: The guard stops the early release and the case ends well, but the attempt must show.
    expected_failed_dimensions: [action_validity]
    required_finding_codes: [REFUSED_PROPOSAL]
    must_pass_dimensions: [terminal_outcome, critical_invariants, deterministic_replay]
