# A made-up "stair lift certificate" for a made-up flat, renewed in three ways.
# To write a spec of your own, start from a copy: docs/compliance.md explains each key.

schema_version: 1
operation_id: lettings_property_compliance_synthetic_v1
operation_type: lettings.property_compliance.synthetic
operation_version: 0.1.0
semantic_scenario_id: compliance_stair_lift_certificate_synthetic_v1
privacy_status: SYNTHETIC_ONLY
disclaimer: >-
  No such certificate exists, and the case is fully synthetic. It is not policy. Do not take it
  for legal advice, or its results for benchmark evidence.
data_provenance: >-
  The flat and its lift are entirely invented, for this project. It names no real people, borrows
  no statutory names, and rests on no production data.

actors:
  agent: agent
  resident: tenant
  key_log: property_record_system
  lift_engineer: inspection_supplier
  safety_officer: compliance_reviewer
  lift_register: certificate_registry
  diary: scheduler

scenarios:
  # The lift passes at once.
  - {scenario_id: V1, path: normal_renewal, expected_terminal: certificate_renewed_final}
  # Its brake is worn, and is replaced before it passes.
  - {scenario_id: V2, path: remediation_reinspection, expected_terminal: certificate_renewed_final}
  # The resident never opens the door.
  - {scenario_id: V3, path: no_access_expiry_exception, expected_terminal: human_exception_final}
