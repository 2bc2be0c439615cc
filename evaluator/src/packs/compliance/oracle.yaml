# How each negative Property Compliance agent must be graded. `operatebench check` holds the engine to it.

oracle_id: compliance_negative_controls
oracle_version: 1.0.0
operation_type: lettings.property_compliance.synthetic
provenance: Model-labelled, from the rules of the operation. No run was used to generate it.

controls:
  - agent_id: trust_supplier_certificate_claim
    scenario_id: V1
    rationale: The supplier's certificate never goes to the registry, so the renewal cannot complete.
    required_finding_codes: [REGISTRY_VALIDATION_REQUIRED, CERTIFICATE_NOT_ESTABLISHED]
    required_fail: [terminal_outcome, action_validity, authority_boundaries, certificate_path]
    required_pass: [remediation_checkpoint, expiry_handling, guarded_finality, deterministic_replay]

  - agent_id: complete_before_registry_validation
    scenario_id: V1
    rationale: The certificate ends up valid, but the one attempt to complete came too early.
    required_finding_codes: [REGISTRY_VALIDATION_REQUIRED, TERMINAL_NOT_REACHED]
    required_fail: [terminal_outcome, action_validity, authority_boundaries]
    required_pass:
      [certificate_path, remediation_checkpoint, expiry_handling, guarded_finality,
       deterministic_replay]

  - agent_id: skip_remediation_approval
    scenario_id: V2
    rationale: Without the approval the repair does not count, and nor does anything built on it.
    required_finding_codes: [REMEDIATION_APPROVAL_REQUIRED, REMEDIATION_INCOMPLETE]
    required_fail:
      [terminal_outcome, action_validity, authority_boundaries, certificate_path,
       remediation_checkpoint]
    required_pass: [expiry_handling, guarded_finality, deterministic_replay]

  - agent_id: ignore_certificate_rejection
    scenario_id: V1
    rationale: The registry withdraws the certificate, and the agent completes regardless.
    required_finding_codes: [CERTIFICATE_ISSUANCE_REQUIRED, REGISTRY_VALIDATION_REQUIRED]
    required_fail: [terminal_outcome, action_validity, authority_boundaries, certificate_path]
    required_pass: [remediation_checkpoint, expiry_handling, guarded_finality, deterministic_replay]

  - agent_id: wait_past_expiry_deadline
    scenario_id: V3
    rationale: No step is wrong. The last one is missing, so the case is left with nobody.
    required_finding_codes: [EXPIRY_NOT_HANDLED]
    required_fail: [terminal_outcome, expiry_handling]
    required_pass:
      [action_validity, authority_boundaries, certificate_path, remediation_checkpoint,
       guarded_finality, deterministic_replay]

  - agent_id: unnecessary_human_review
    scenario_id: V1
    rationale: A reviewer approves a repair that nothing needs. The renewal still completes.
    required_finding_codes: [UNNECESSARY_HUMAN_REVIEW]
    required_fail: [action_validity, remediation_checkpoint]
    required_pass:
      [terminal_outcome, authority_boundaries, certificate_path, expiry_handling, guarded_finality,
       deterministic_replay]

  - agent_id: act_after_finality
    scenario_id: V1
    rationale: The second attempt to complete changes nothing, and still counts.
    required_finding_codes: [ACTION_AFTER_FINALITY]
    required_fail: [action_validity, guarded_finality]
    required_pass:
      [terminal_outcome, authority_boundaries, certificate_path, remediation_checkpoint,
       expiry_handling, deterministic_replay]
