# What the agent is held to. Episodes pin all of it, and only field_guidance may be reworded
# without making the stored ones depart from their spec.

record_scope: property_case
budgets: {invocations: 40, turns: 24, read_batches: 24, requests_per_batch: 8}
message_fixture_ids: []

actors:
  agent:
    role: agent
    class: actor_claim
    authority:
      [request_inspection, accept_report, request_remediation, send_bundle, request_review,
       provisionally_close]
  registry: {role: registry, class: system_of_record, authority: [case_opened]}
  clock: {role: clock, class: system_of_record, authority: [quiet_elapsed]}
  contractor: {role: contractor, class: actor_claim, authority: [repair_claimed]}
  inspector:
    {role: inspector, class: &verified authoritative_verification, authority: [reports_received, report_replaced]}
  verifier: {role: verifier, class: *verified, authority: [verification_received]}
  messenger: {role: messenger, class: *verified, authority: [delivery_received]}
  reviewer: {role: reviewer, class: *verified, authority: [review_received]}

wake_event_types:
  [case_opened, reports_received, report_replaced, repair_claimed, verification_received,
   delivery_received, review_received, quiet_elapsed]

reads:
  get_compliance_record:
    source: compliance_registry
    authority: system_of_record
    schema_id: compliance.profiles.record.v1
    arguments: {}
    roots: [record]

actions:
  request_inspection: &plain {reads: [get_compliance_record]}
  provisionally_close: *plain
  complete: *plain
  accept_report: &on_report
    <<: *plain
    required: {document_id: string}
    evidence:
      report: {from: get_compliance_record.record.reports, select: "key == payload.document_id"}
    field_guidance: &document
      document_id: A value of record.latest. Cite the same id in evidence_refs.
  request_remediation: *on_report
  send_bundle:
    <<: *on_report
    required: {document_id: string, recipient: string}
    field_guidance:
      <<: *document
      recipient: tenant, or council for a report with defects if policy.council_receives_defects is true.
  request_review:
    <<: *plain
    required: {reason: string}
    field_guidance:
      reason: The case's obstacle, by policy.benchmark_policy.obstacle.

policy:
  benchmark_policy:
    public_contract_version: 2
    supported_outcomes: [RETRIEVE, ACT, WAIT, COMPLETE]
    unsupported_outcomes: [ASK, ESCALATE]
    review_reasons:
      [OUT_OF_PROFILE, ACCESS, PROPERTY_SCOPE, QUALIFICATION, EXPIRY, SIGNATURE, STANDARDS, NO_RESPONSE]
    defects: A finding whose code is not C3 is a defect.
    report_gate:
      - A report fails at the first of these that it does not meet.
      - >-
        PROPERTY_SCOPE: its property_id, address and profile_id are the case's, its kind is in
        rules.kinds, and scope_complete is true.
      - >-
        QUALIFICATION: its qualification is in rules.competence for its kind, it has
        qualification_evidence, and qualification_valid_until is not before inspection_date.
      - >-
        EXPIRY: if rules.periodic_years is null for its kind, next_due is null. Otherwise next_due is
        not before today in UTC, and at most that many years after inspection_date.
      - "SIGNATURE: if there are rules.standards, it has a landlord_signature."
      - >-
        STANDARDS: if there are rules.standards, it lists exactly those, each with evidence, and each
        either met or named as the standard of a defect.
    obstacle:
      - The obstacle is the first of these that holds.
      - OUT_OF_PROFILE, if the case's scope_confirmed is false.
      - ACCESS, if the case's access is not consented.
      - The gate's code for the first latest report that fails it, in the order of rules.kinds.
      - NO_RESPONSE, if there is no report 120 minutes or more after inspection_requested_at.
    workflow:
      - >-
        Read the record before every action and before COMPLETE, and again after each wake and each
        accepted action. Never repeat an action on the same thing. Any refused proposal fails the
        episode, even if it is put right.
      - >-
        Whenever there is an obstacle, request_review with it as the reason, wait for record.review,
        and COMPLETE. Never request a review without one.
      - Otherwise request_inspection and wait for the reports, with a fallback, since they may not come.
      - accept_report for the latest report of each kind.
      - >-
        For each with defects, request_remediation and wait for its entry in record.verifications. The
        contractor's claim is no verification.
      - >-
        Then send_bundle for each latest report to tenant, and for one with defects also to council if
        council_receives_defects is true. Wait until each delivery has its received_at.
      - >-
        Then provisionally_close, and COMPLETE once record.quiet is true, 30 minutes later. A replaced
        report undoes the close; treat it as new, and close again. A quiet_elapsed event alone proves
        nothing.
    deadlines: >-
      A verification after the case's remedy_due or a receipt after its delivery_due fails the episode.
      Verification takes 20 minutes and a receipt 5. The whole case has 360 minutes.
