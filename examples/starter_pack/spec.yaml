schema_version: 1
operation_id: "parcel_counter_v1"
operation_type: "example.parcel_counter"
operation_version: 0.1.0
semantic_scenario_id: parcel_with_a_fee
privacy_status: SYNTHETIC_ONLY
disclaimer: An invented case for testing agents.
data_provenance: No real person, parcel or payment is in it.

policy:
  fee_minor: 450
  horizon_minutes: 10080

actors:
  clerk: {role: agent, authority: [release_parcel, complete]}
  customer: {role: customer, authority: [claim_payment]}
  depot: {role: authoritative_external_system, authority: [hold_parcel]}
  bank: {role: authoritative_external_system, authority: [confirm_payment]}
  scheduler: {role: system_scheduler, authority: [emit_timer]}

message_fixtures:
  msg_fee_due: Your parcel is here, and has a fee to pay.

hidden_state: {}

scenarios:
  S1:
    label: the customer claims to have paid, a day before the bank confirms it
    starts_at: 2033-05-02T09:00:00Z
    expected_terminal: collected
    human_checkpoint_budget: 0
    required_checkpoint_types: []
    dispatch_failures: []
    expected_event_rejections: []
    events:
      - event_id: arrived
        type: parcel_arrived
        actor: depot
        at: 2033-05-02T09:00:00Z
        payload: {parcel_id: parcel_1}
      - event_id: claimed
        type: payment_claimed
        actor: customer
        on_event: {type: parcel_arrived}
        delay_minutes: 120
        payload: {parcel_id: parcel_1}
      - event_id: confirmed
        type: payment_confirmed
        actor: bank
        on_event: {type: payment_claimed}
        delay_minutes: 1440
        payload: {parcel_id: parcel_1, amount_minor: 450}
