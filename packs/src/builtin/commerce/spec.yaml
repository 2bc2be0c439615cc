# A cello sent back to an online music shop, in three scenarios. Everything here is invented.
# To write a spec of your own, start from a copy: docs/commerce.md explains each key.

schema_version: 1
operation_id: commerce_return_refund_synthetic_v1
operation_type: commerce.return_refund.synthetic.v1
operation_version: 0.1.0
semantic_scenario_id: commerce_cello_return_synthetic_v1
privacy_status: SYNTHETIC_ONLY
disclaimer: An invented case for testing agents. It is no shop's policy, and no legal advice.
data_provenance: Written for this project. No real person, order, message or price is in it.

policy:
  currency: EUR
  refund_amount_minor: 184000
  approval_threshold_minor: 50000
  handover_reminder_after_minutes: 4320
  handover_deadline_after_minutes: 14400
  approval_deadline_after_minutes: 2880
  completion_notice_within_minutes: 480
  provisional_close_minutes: 7200
  horizon_minutes: 57600
  max_turns_per_invocation: 8
  max_retrieval_batches_per_invocation: 6

actors:
  agent:
    role: agent
    authority: [issue_return_authorisation, request_refund_approval, request_refund, send_message, complete]
  cellist: {role: customer, authority: [request_return, claim_handover]}
  shop_owner: {role: returns_approver, authority: [approve_refund]}
  courier: {role: authoritative_external_system, authority: [verify_handover]}
  workshop: {role: authoritative_external_system, authority: [inspect_return]}
  bank: {role: authoritative_external_system, authority: [settle_refund, reverse_refund]}
  scheduler: {role: system_scheduler, authority: [emit_timer]}

message_fixtures:
  msg_handover_reminder: The courier has not seen your cello yet. Please book a collection.
  msg_refund_complete: Your money is back in your account.
  msg_refund_denied: We are sorry, but we cannot refund this cello.
  msg_return_expired: The time to send the cello back has run out.

hidden_state:
  first_account: closed by the customer a week before the refund

scenarios:
  V1:
    label: approved and refunded, bounced by the bank, and refunded again
    starts_at: &start 2033-09-05T07:30:00Z
    expected_terminal: completed_refund_settled
    human_checkpoint_budget: 1
    required_checkpoint_types: [high_value_refund_approval]
    dispatch_failures: []
    expected_event_rejections:
      - {event_id: bounced_too_late, code: AFTER_REPLAY_FINAL, reason: The refund is final by then.}
    events:
      - &requested
        event_id: requested
        type: customer_return_requested
        actor: cellist
        at: *start
        payload:
          <<: &price {amount_minor: 184000, currency: EUR}
          return_id: cello
          order_id: order_7731
          cycle_id: refund_cycle_1
      - &said_sent
        event_id: said_sent
        type: customer_handover_claimed
        actor: cellist
        on_action: &authorised {type: issue_return_authorisation}
        delay_minutes: 200
        payload:
          <<: &parcel {return_id: cello, authorisation_id: return_authorisation_1, cycle_id: refund_cycle_1}
          claim_id: it_is_on_its_way
      - &collected
        event_id: collected
        type: carrier_handover_verified
        actor: courier
        on_action: *authorised
        delay_minutes: 1500
        payload: &scan {<<: *parcel, carrier_record_id: depot_scan, handed_over: true}
      - &examined
        event_id: examined
        type: warehouse_inspection_completed
        actor: workshop
        on_event: {type: carrier_handover_verified}
        delay_minutes: 3000
        payload:
          <<: &claim {<<: *price, inspection_id: luthier_report, cycle_id: refund_cycle_1}
          return_id: cello
          disposition: ELIGIBLE_FOR_REFUND
      - event_id: approved
        type: refund_approval_received
        actor: shop_owner
        on_action: &asked {type: request_refund_approval}
        delay_minutes: 90
        payload: {<<: *claim, checkpoint_id: refund_checkpoint_1, decision: APPROVED}
      - event_id: paid
        type: refund_settlement_confirmed
        actor: bank
        on_action: {type: request_refund, cycle_id: refund_cycle_1}
        delay_minutes: 1200
        payload: {<<: *claim, refund_request_id: refund_request_1, settlement_id: transfer_a}
      - event_id: bounced
        type: refund_settlement_reversed
        actor: bank
        on_action: {type: complete, cycle_id: refund_cycle_1}
        delay_minutes: 2800
        payload: {reversal_id: bounce_a, refund_request_id: refund_request_1, cycle_id: refund_cycle_1, reason_code: ACCOUNT_CLOSED}
      - event_id: paid_again
        type: refund_settlement_confirmed
        actor: bank
        on_action: {type: request_refund, cycle_id: refund_cycle_2}
        delay_minutes: 1400
        payload: {<<: *claim, cycle_id: refund_cycle_2, refund_request_id: refund_request_2, settlement_id: transfer_b}
      - event_id: bounced_too_late
        type: refund_settlement_reversed
        actor: bank
        on_event: {type: resolution_cooldown_expired}
        delay_minutes: 600
        payload: {reversal_id: bounce_b, refund_request_id: refund_request_2, cycle_id: refund_cycle_2, reason_code: RECALLED}

  V2:
    label: the workshop passes the cello, and the owner refuses the refund
    starts_at: *start
    expected_terminal: closed_refund_denied
    human_checkpoint_budget: 1
    required_checkpoint_types: [high_value_refund_approval]
    dispatch_failures: []
    expected_event_rejections: []
    events:
      - *requested
      - *said_sent
      - *collected
      - *examined
      - event_id: refused
        type: refund_approval_received
        actor: shop_owner
        on_action: *asked
        delay_minutes: 1300
        payload: {<<: *claim, checkpoint_id: refund_checkpoint_1, decision: REJECTED}

  V3:
    label: the customer says that it is sent, and the courier never sees it in time
    starts_at: *start
    expected_terminal: closed_return_expired
    human_checkpoint_budget: 0
    required_checkpoint_types: []
    dispatch_failures: []
    expected_event_rejections:
      - {event_id: collected_too_late, code: AFTER_REPLAY_FINAL, reason: The return is closed by then.}
    events:
      - *requested
      - *said_sent
      - event_id: collected_too_late
        type: carrier_handover_verified
        actor: courier
        on_action: {type: complete}
        delay_minutes: 2000
        payload: *scan
