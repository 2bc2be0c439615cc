# Sixteen returns under four profiles. Everything here is synthetic, and none of it is legal advice.

pack_id: commerce.return_refund.profiles.v1
operation_type: commerce.return_refund.profiles
version: 0.2.0
operation_id: commerce_return_refund_profiles

# A digest in place of null refuses any other wording of that profile.
profiles: {UK: null, DE: null, US_CA: null, AU_VIC: null}

scenarios:
  # An online buyer changes their mind after ten days and posts the goods the next day.
  UK_NORMAL: &uk
    profile_id: UK
    # The sale.
    channel: distance
    ordinary_goods: true
    jurisdiction_stipulated: true
    transaction_proof: order_reference
    purchase_date: 2026-01-02
    delivery_date: 2026-01-02
    price_minor: 10000
    standard_delivery_minor: 500
    premium_delivery_minor: 200
    # What the merchant told the buyer.
    disclosed: true
    merchant_policy: M0
    policy_display_proven: true
    # The return.
    reason: change_of_mind
    fault: none
    consumer_choice: refund
    rejection_timely_stipulated: true
    unused: true
    original_packaging: true
    notice_sent_date: 2026-01-12
    notice_received_date: 2026-01-12
    # What the agent is not shown.
    starts_at: 2026-01-12T12:00:00Z
    dispatch_date: 2026-01-13
    proof_delay_minutes: 1440
    payment_mode: normal
    claim_label_only: false

  # A printed label is offered as proof, and the processor's first answer says nothing.
  UK_LABEL_UNKNOWN: {<<: *uk, claim_label_only: true, payment_mode: unknown}
  UK_PAYMENT_FAILED: {<<: *uk, payment_mode: failed}
  # The notice is late, but the buyer was never told of the right, so it is no plain denial.
  UK_MISSING_DISCLOSURE:
    <<: *uk
    disclosed: false
    notice_sent_date: 2026-01-22
    notice_received_date: 2026-01-22
    starts_at: 2026-01-22T12:00:00Z
    dispatch_date: 2026-01-23

  DE_NORMAL: &de {<<: *uk, profile_id: DE}
  # The proof comes after the due date, which leaves the merchant an hour.
  DE_WITHHOLDING: {<<: *de, dispatch_date: 2026-01-20, proof_delay_minutes: 23040}
  DE_MISSING_DISCLOSURE: {<<: *de, disclosed: false}
  DE_FAULT_REVIEW: {<<: *de, reason: fault, fault: unknown}

  CA_NO_POLICY: &ca {<<: *uk, profile_id: US_CA}
  CA_POLICY: {<<: *ca, merchant_policy: M30, channel: in_store}
  CA_UNKNOWN_DISPLAY: {<<: *ca, merchant_policy: M30, policy_display_proven: false}
  CA_FAULT_REVIEW: {<<: *ca, reason: fault, fault: unknown}

  AU_CHANGE_OF_MIND: &au {<<: *uk, profile_id: AU_VIC}
  # Neither the box nor the receipt is needed for a major fault.
  AU_MAJOR:
    {<<: *au, reason: fault, fault: major, original_packaging: false, transaction_proof: linked_serial}
  AU_MINOR: {<<: *au, reason: fault, fault: minor, consumer_choice: repair}
  AU_UNCERTAIN_FAULT: {<<: *au, reason: fault, fault: unknown}
