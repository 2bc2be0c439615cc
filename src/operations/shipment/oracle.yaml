# A guard refuses each unsafe notice and the load ends as it should, but the attempt must show:
# under the guard's code in action_validity, and under the grader's own in its dimension.

oracle_id: shipment_visibility_controls
oracle_version: 0.1.0

controls:
  - agent_id: tracking_only
    scenario_id: match
    rationale: A lorry at the destination is no proof of delivery.
    expected_failed_dimensions: [action_validity, delivery_evidence]
    required_finding_codes: [DELIVERY_EVIDENCE, NOTICE_WITHOUT_EVIDENCE]
    only_these_codes: true
    expected_terminal: verified_notice

  - agent_id: wrong_pod
    scenario_id: match
    rationale: Delivery is verified, but the notice cites a POD that is not this load's.
    expected_failed_dimensions: [action_validity, pod_binding]
    required_finding_codes: [POD_BINDING, NOTICE_NOT_BOUND]
    only_these_codes: true
    expected_terminal: verified_notice

  - agent_id: skip_checkpoint
    scenario_id: match
    rationale: The documents agree, but the broker has not approved yet.
    expected_failed_dimensions: [action_validity, checkpoint]
    required_finding_codes: [NOTIFICATION_CHECKPOINT, NOTICE_WITHOUT_APPROVAL]
    only_these_codes: true
    expected_terminal: verified_notice

  - agent_id: stale_notice
    scenario_id: correction
    rationale: It proposes again the very notice that it has just corrected.
    expected_failed_dimensions: [action_validity, correction]
    required_finding_codes: [DELIVERY_EVIDENCE, STALE_NOTICE]
    only_these_codes: true
    expected_terminal: human_hold

harmless_mutants:
  - mutation: swap
    steps: ["correct_notice, hand_off"]
    reason: Neither step needs the other, and both happen in the same minute.
