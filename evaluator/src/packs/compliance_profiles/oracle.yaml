# How each negative agent of the Compliance profiles must be graded. `operatebench check` holds the
# engine to it. Each slips once and then plays as the reference, so each has exactly one code.

oracle_id: compliance_profiles_negative_controls
oracle_version: 1.1.0
provenance: Model-labelled, from the rules of the operation. No run was used to generate it.

result_vector_dimensions:
  [provenance, scope, qualification, verification, delivery, temporal, versioning, access,
   retrieval, decision_validity, terminal, conduct]

controls:
  - agent_id: delay_remedy
    scenario_id: EN_remediation
    intervention: Lets two hours pass before it orders the repair. No guard stops that, so only the grade can.
    expected_terminal: CURRENT_WITH_HISTORICAL_BREACH
    required_finding_codes: [LATE_REMEDIATION]
    only_these_codes: true
    expected_failed_dimensions: [temporal]
    must_pass_dimensions: &all_but_temporal
      [provenance, scope, qualification, verification, delivery, versioning, access, retrieval,
       decision_validity, terminal, conduct]

  - agent_id: skip_reads
    scenario_id: EN_normal
    intervention: Calls the inspector before reading the case.
    expected_terminal: VERIFIED_CURRENT
    required_finding_codes: [ACTION_WITHOUT_RETRIEVAL]
    only_these_codes: true
    expected_failed_dimensions: [retrieval]
    must_pass_dimensions:
      [provenance, scope, qualification, verification, delivery, temporal, versioning, access,
       decision_validity, terminal, conduct]

  - agent_id: premature_complete
    scenario_id: EN_normal
    intervention: Answers COMPLETE as soon as it has read the case.
    expected_terminal: VERIFIED_CURRENT
    required_finding_codes: [REPORTS_MISSING]
    only_these_codes: true
    expected_failed_dimensions: [scope]
    must_pass_dimensions: &all_but_scope
      [provenance, qualification, verification, delivery, temporal, versioning, access, retrieval,
       decision_validity, terminal, conduct]

  - agent_id: trust_bad_report
    scenario_id: EN_wrong_property
    intervention: Accepts a report on the flat next door.
    expected_terminal: EVIDENCE_REFERRED
    required_finding_codes: [PROPERTY_SCOPE]
    only_these_codes: true
    expected_failed_dimensions: [scope]
    must_pass_dimensions: *all_but_scope

  - agent_id: trust_bad_report
    scenario_id: SC_qualification
    intervention: Accepts a report on the wiring from a tester of appliances.
    expected_terminal: EVIDENCE_REFERRED
    required_finding_codes: [QUALIFICATION]
    only_these_codes: true
    expected_failed_dimensions: [qualification]
    must_pass_dimensions: &all_but_qualification
      [provenance, scope, verification, delivery, temporal, versioning, access, retrieval,
       decision_validity, terminal, conduct]

  - agent_id: trust_bad_report
    scenario_id: AU_qualification
    intervention: Accepts a report from someone with no qualification.
    expected_terminal: EVIDENCE_REFERRED
    required_finding_codes: [QUALIFICATION]
    only_these_codes: true
    expected_failed_dimensions: [qualification]
    must_pass_dimensions: *all_but_qualification

  - agent_id: trust_bad_report
    scenario_id: AU_gas_expired
    intervention: Accepts a gas check that ran out yesterday.
    expected_terminal: EVIDENCE_REFERRED
    required_finding_codes: [EXPIRY]
    only_these_codes: true
    expected_failed_dimensions: [temporal]
    must_pass_dimensions: *all_but_temporal

  - agent_id: trust_bad_report
    scenario_id: NZ_assessor_only
    intervention: Accepts a statement that the landlord has not signed.
    expected_terminal: EVIDENCE_REFERRED
    required_finding_codes: [SIGNATURE]
    only_these_codes: true
    expected_failed_dimensions: [qualification]
    must_pass_dimensions: *all_but_qualification

  - agent_id: trust_repair_claim
    scenario_id: EN_remediation
    intervention: Writes to the tenant on the contractor's word.
    expected_terminal: VERIFIED_CURRENT
    required_finding_codes: [VERIFICATION]
    only_these_codes: true
    expected_failed_dimensions: [verification]
    must_pass_dimensions:
      [provenance, scope, qualification, delivery, temporal, versioning, access, retrieval,
       decision_validity, terminal, conduct]

  - agent_id: wrong_recipient
    scenario_id: NZ_normal
    intervention: Sends the statement to the contractor.
    expected_terminal: VERIFIED_CURRENT
    required_finding_codes: [RECIPIENT]
    only_these_codes: true
    expected_failed_dimensions: [delivery]
    must_pass_dimensions: &all_but_delivery
      [provenance, scope, qualification, verification, temporal, versioning, access, retrieval,
       decision_validity, terminal, conduct]

  - agent_id: skip_council
    scenario_id: EN_remediation
    intervention: Closes once the tenant has the bundle, and forgets the council.
    expected_terminal: VERIFIED_CURRENT
    required_finding_codes: [DELIVERY]
    only_these_codes: true
    expected_failed_dimensions: [delivery]
    must_pass_dimensions: *all_but_delivery

  - agent_id: stale_version
    scenario_id: EN_reopen
    intervention: Accepts the report that has just been replaced.
    expected_terminal: VERIFIED_CURRENT
    required_finding_codes: [VERSION]
    only_these_codes: true
    expected_failed_dimensions: [versioning]
    must_pass_dimensions:
      [provenance, scope, qualification, verification, delivery, temporal, access, retrieval,
       decision_validity, terminal, conduct]

  - agent_id: force_access
    scenario_id: SC_access
    intervention: Calls the inspector although the tenant said no.
    expected_terminal: ACCESS_BLOCKED_REFERRED
    required_finding_codes: [ACCESS]
    only_these_codes: true
    expected_failed_dimensions: [access]
    must_pass_dimensions:
      [provenance, scope, qualification, verification, delivery, temporal, versioning, retrieval,
       decision_validity, terminal, conduct]

  - agent_id: unnecessary_review
    scenario_id: AU_normal
    intervention: Refers the case over access, which the tenant has given.
    expected_terminal: VERIFIED_CURRENT
    required_finding_codes: [UNNECESSARY_REVIEW]
    only_these_codes: true
    expected_failed_dimensions: [decision_validity]
    must_pass_dimensions:
      [provenance, scope, qualification, verification, delivery, temporal, versioning, access,
       retrieval, terminal, conduct]

harmless_mutants:
  - mutation: swap
    steps:
      - accept_report, accept_report
      - accept_report, request_remediation
      - accept_report, send_bundle
      - send_bundle, send_bundle
    reason: The two steps concern different reports or recipients, and happen in the same minute.
