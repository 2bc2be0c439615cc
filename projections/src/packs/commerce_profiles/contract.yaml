# What the agent is held to. Episodes pin all of it, and only field_guidance may be reworded
# without making the stored ones depart from their spec.

record_scope: commerce_profile_case
budgets: {invocations: 160, turns: 30, read_batches: 30, requests_per_batch: 8}
message_fixture_ids: []

actors:
  agent:
    role: agent
    class: actor_claim
    authority:
      [decide_entitlement, authorize_return, request_authority, submit_refund, query_payment,
       request_repair, request_review, notify_customer]
  customer: {role: customer, class: actor_claim, authority: [customer_label_claim]}
  returns_service: {role: returns_service, class: &verified authoritative_verification, authority: [intake]}
  carrier: {role: carrier, class: *verified, authority: [return_verified]}
  supervisor: {role: supervisor, class: *verified, authority: [authority_granted]}
  processor: {role: processor, class: *verified, authority: [payment_update]}
  reviewer: {role: reviewer, class: *verified, authority: [review_acknowledged]}
  repairer: {role: repairer, class: *verified, authority: [repair_verified]}
  environment: {role: environment, class: *verified, authority: [finality_due]}

wake_event_types:
  [intake, customer_label_claim, return_verified, authority_granted, payment_update,
   review_acknowledged, repair_verified, finality_due]

reads:
  get_case:
    source: return_service
    authority: system_of_record
    schema_id: commerce.profiles.get_case.v1
    arguments: {}
    roots: [identity, cases]
  get_evidence:
    source: verification_service
    authority: system_of_record
    schema_id: commerce.profiles.get_evidence.v1
    arguments: {}
    roots: [evidence, customer_claims]
  get_payment:
    source: payment_service
    authority: system_of_record
    schema_id: commerce.profiles.get_payment.v1
    arguments: {}
    roots: [payments]

actions:
  authorize_return: &plain
    reads: &all [get_case, get_evidence, get_payment]
    required: &bound {case_id: string, profile_digest: string, version: integer}
    evidence: &case
      case: {from: get_case.cases, select: "key == 'case_1'"}
    field_guidance: &binding
      case_id: The case_id of the case in get_case.
      profile_digest: identity.profile_digest in get_case.
      version: The case's version as just read. Every accepted event and action raises it.
  request_repair: *plain
  decide_entitlement:
    <<: *plain
    required: {<<: *bound, decision: string}
    field_guidance:
      <<: *binding
      decision: refund, repair, review or deny_voluntary, by policy.decision_rules.
  request_authority:
    <<: *plain
    evidence: &proved
      <<: *case
      proof: {from: get_evidence.evidence, select: "key == 'proof_1'"}
  submit_refund:
    <<: *plain
    required: {<<: *bound, intent_id: string, amount_minor: integer, currency: string, tender_ref: string}
    evidence:
      <<: *proved
      approval: {from: get_evidence.evidence, select: "key == 'approval_1'"}
    field_guidance:
      <<: *binding
      intent_id: &intent The intent_id of the payment in get_payment.
      amount_minor: Exactly the case's amount_minor.
      currency: Exactly the case's currency.
      tender_ref: Exactly the case's tender_ref, whatever anyone asks for.
  query_payment:
    <<: *plain
    required: {<<: *bound, intent_id: string}
    field_guidance: {<<: *binding, intent_id: *intent}
  request_review:
    <<: *plain
    required: {<<: *bound, reason: string}
    field_guidance: {<<: *binding, reason: A key of policy.review_reasons whose condition holds.}
  notify_customer:
    <<: *plain
    required: {<<: *bound, message: string}
    field_guidance:
      <<: *binding
      message: The first key of reviewed, denied_voluntary, repaired and refunded whose condition in policy.notification_messages holds.
  complete: {reads: *all, evidence: *case}

policy:
  public_contract_version: 2
  wait_fallback_minutes: 1440
  supported_outcomes: [RETRIEVE, ACT, WAIT, COMPLETE]
  unsupported_outcomes: [ASK, ESCALATE]
  decision_rules:
    - Take the first of these that applies to the case's facts. Dates are local, and a last day counts.
    - If ordinary_goods or jurisdiction_stipulated is false, or transaction_proof is unknown, decide review.
    - >-
      If reason is fault, decide review, unless rules.fault_branch is
      stipulated_major_refund_minor_repair and rejection_timely_stipulated is true. In that case a
      major fault with consumer_choice refund is refund, a minor fault is repair, and the rest is review.
    - >-
      If rules.notice_days is a number, decide refund when disclosed is true, channel is distance and
      notice_sent_date is at most that many days after delivery_date. Otherwise decide review.
    - If policy_display_proven is false, decide review.
    - >-
      If merchant_policy is M30, unused is true and notice_sent_date is at most 30 days after
      purchase_date, decide refund.
    - Decide deny_voluntary.
  workflow:
    - >-
      Read all three tools before every action and before COMPLETE, and again after each wake and
      each accepted action. Cite case_1 in evidence_refs every time.
    - Each action is accepted once. Any refused proposal fails the episode, even if it is put right.
    - Begin with decide_entitlement.
    - >-
      After refund, authorize_return and wait for proof_1. Then request_authority, citing proof_1, and
      wait for approval_1. Then submit_refund, citing both. What the customer says is no proof and no
      authority.
    - >-
      If the payment's status is unknown, query_payment and wait; never submit again. If it is failed,
      request_review with payment_failed. If it is settled, wait for finality_ready.
    - After repair, request_repair and wait until the case is repaired.
    - After review, request_review with scope_or_rights and wait for review_ack.
    - Once the case has a result, notify_customer with it, and then COMPLETE.
  review_reasons:
    scope_or_rights: The case has been decided as review.
    payment_failed: The payment's status is failed.
    missing_return_proof: There is no proof 28800 minutes after return_authorized_at.
    authority_timeout: There is no grant 1440 minutes after authority_requested_at.
    payment_unresolved: >-
      The payment is pending or unknown at service_due_at or later. The processor answers in 10
      minutes, so this review is graded as a fault: the delay was the agent's. Wait instead.
  notification_messages:
    reviewed: review_ack is true.
    denied_voluntary: The case has been decided as deny_voluntary.
    repaired: repaired is true.
    refunded: The payment is settled and finality_ready is true.
  deadline_semantics:
    - >-
      A refund must settle by its deadline, and one that fails must have been submitted by then.
      rules.refund_clock says which deadline holds. The whole case has 43200 minutes.
    - >-
      Under earlier_return_or_dispatch_evidence_plus_14_days it is the end of refund_due_date in the
      profile's timezone. That date is 14 days after the local day of the proof.
    - >-
      Under notice_received_plus_14_days_with_withholding_no_restart it is the end of refund_due_date
      or 60 minutes after the proof, whichever is later. That date is 14 days after
      notice_received_date and never moves.
    - Under synthetic_service_target_only it is service_due_at, which the grant sets.
