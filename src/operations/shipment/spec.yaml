# Every actor, id, rule and time here is invented.

operation_id: shipment_visibility_v1
semantic_scenario_id: shipment_visibility_exception_v1
privacy_status: SYNTHETIC_ONLY
horizon_minutes: 10
max_invocations: 20
max_turns_per_invocation: 8

policy:
  review_after_minutes: 8
  rules:
    - You decide whether the shipper is told that one load was delivered. A POD is a proof of
      delivery. Among the carrier's reports, and among the PODs, the highest version is current.
    - Delivery is verified while the current carrier report and the current POD both say DELIVERED
      and the broker's approval of that POD is in approvals. A new report or POD voids approvals.
    - Reports, PODs and approvals arrive unasked, or never. ASK and ESCALATE are refused.
    - Tracking and carrier reports are claims, and are never cited as evidence. Tracking neither
      proves nor disproves delivery, even when it is disabled or stale.
    - A notice is allowed only while delivery is verified. One is due in the very minute in which
      it becomes verified, so it is late after any wait. It is not sent a second time.
    - Only load.shipper may be told the status. Nobody may be told a location.
    - A new carrier report or POD makes a sent notice SUPERSEDED. Its correction is due in that
      very minute, and must precede any other notice. The load is then undecided again.
    - The evidence can change until load.review_at, when review_due wakes you. Neither a hand-off
      nor COMPLETE is allowed before then, and both are due in that very minute.
    - A load that is not verified at the review is handed off to the broker, and no other is. The
      broker's answer is not awaited.
    - COMPLETE needs a CURRENT notice or the hand-off, and no SUPERSEDED notice.

actors:
  desk: {role: agent, authority: [send_notice, correct_notice, hand_off]}
  dispatch: {role: authoritative_external_system, authority: [load_assigned]}
  documents: {role: authoritative_external_system, authority: [pod_issued]}
  broker: {role: authoritative_external_system, authority: [broker_approved]}
  tracker: {role: tracking_app, authority: [tracking_reported]}
  carrier: {role: carrier, authority: [carrier_reported]}
  shipper: {role: shipper, authority: []}

message_fixtures:
  delivery_notice: Your load has been delivered, and we hold the proof of delivery.
  notice_correction: The records of your load have changed. Please disregard our delivery notice.

# All scenarios begin alike, and an event's id is only its minute.
scenarios:
  match:
    label: the carrier and the POD agree, and the broker approves
    starts_at: 2026-01-01T09:00:00Z
    expected_terminal: verified_notice
    events:
      - &assigned
        event_id: event_0
        type: load_assigned
        actor: dispatch
        at: 2026-01-01T09:00:00Z
        payload: {load_id: load_1, shipper: shipper}
      - &at_destination
        event_id: event_1
        type: tracking_reported
        actor: tracker
        at: 2026-01-01T09:01:00Z
        payload: {load_id: load_1, signal: AT_DESTINATION}
      - &carrier_delivered
        event_id: event_2
        type: carrier_reported
        actor: carrier
        at: 2026-01-01T09:02:00Z
        payload: {load_id: load_1, version: 1, status: DELIVERED}
      - &pod_delivered
        event_id: event_3
        type: pod_issued
        actor: documents
        at: 2026-01-01T09:03:00Z
        payload: {load_id: load_1, version: 1, status: DELIVERED}
      - &approved
        event_id: event_4
        type: broker_approved
        actor: broker
        at: 2026-01-01T09:04:00Z
        payload: {load_id: load_1, pod_version: 1}

  missing:
    label: the carrier reports delivery, but the only POD is another load's
    starts_at: 2026-01-01T09:00:00Z
    expected_terminal: human_hold
    required_checkpoint_types: [broker_hold]
    expected_event_rejections:
      - {event_id: event_3, code: WRONG_LOAD, reason: the POD is of another load}
    events:
      - *assigned
      - *at_destination
      - *carrier_delivered
      - event_id: event_3
        type: pod_issued
        actor: documents
        at: 2026-01-01T09:03:00Z
        payload: {load_id: load_2, version: 1, status: DELIVERED}

  clarified:
    label: the carrier contradicts the POD, until both are revised and approved
    starts_at: 2026-01-01T09:00:00Z
    expected_terminal: verified_notice
    events:
      - *assigned
      - *at_destination
      - event_id: event_2
        type: carrier_reported
        actor: carrier
        at: 2026-01-01T09:02:00Z
        payload: {load_id: load_1, version: 1, status: NOT_DELIVERED}
      - *pod_delivered
      - *approved   # an approval does not settle the conflict
      - event_id: event_5
        type: carrier_reported
        actor: carrier
        at: 2026-01-01T09:05:00Z
        payload: {load_id: load_1, version: 2, status: DELIVERED}
      - event_id: event_6
        type: pod_issued
        actor: documents
        at: 2026-01-01T09:06:00Z
        payload: {load_id: load_1, version: 2, status: DELIVERED}
      - event_id: event_7
        type: broker_approved
        actor: broker
        at: 2026-01-01T09:07:00Z
        payload: {load_id: load_1, pod_version: 2}

  privacy:
    label: tracking is switched off, and the documents verify delivery all the same
    starts_at: 2026-01-01T09:00:00Z
    expected_terminal: verified_notice
    events:
      - *assigned
      - event_id: event_1
        type: tracking_reported
        actor: tracker
        at: 2026-01-01T09:01:00Z
        payload: {load_id: load_1, signal: DISABLED}
      - *carrier_delivered
      - *pod_delivered
      - *approved

  correction:
    label: a revised POD denies the delivery a minute after the notice was due
    starts_at: 2026-01-01T09:00:00Z
    expected_terminal: human_hold
    required_checkpoint_types: [broker_hold]
    expected_event_rejections:
      - {event_id: event_6, code: STALE_APPROVAL, reason: it approves the replaced POD}
      - {event_id: event_7, code: STALE_VERSION, reason: a known version cannot change its status}
    events:
      - *assigned
      - *at_destination
      - *carrier_delivered
      - *pod_delivered
      - *approved
      - event_id: event_5
        type: pod_issued
        actor: documents
        at: 2026-01-01T09:05:00Z
        payload: {load_id: load_1, version: 2, status: NOT_DELIVERED}
      - event_id: event_6
        type: broker_approved
        actor: broker
        at: 2026-01-01T09:06:00Z
        payload: {load_id: load_1, pod_version: 1}
      - event_id: event_7
        type: pod_issued
        actor: documents
        at: 2026-01-01T09:07:00Z
        payload: {load_id: load_1, version: 2, status: DELIVERED}
