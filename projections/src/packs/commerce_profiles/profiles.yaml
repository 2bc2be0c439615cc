# Synthetic simplifications of consumer law, for testing agents. They are no legal advice.
# A profiles.json beside a spec takes the place of this file.

UK:
  profile_id: UK
  profile_version: 1.0.0
  jurisdiction: United Kingdom
  timezone: Europe/London
  currency: GBP
  summary: >-
    A buyer at a distance who was told of the right to cancel has 14 days from delivery to use it.
    The refund is due 14 days after the day on which the return is proved.
  rules:
    notice_days: 14
    refund_clock: earlier_return_or_dispatch_evidence_plus_14_days
    include_standard_delivery: true
    fault_branch: review
  synthetic_controls: &controls {service_target_minutes: 2880, finality_minutes: 5}

DE:
  profile_id: DE
  profile_version: 1.0.0
  jurisdiction: Germany
  timezone: Europe/Berlin
  currency: EUR
  summary: >-
    A buyer at a distance who was told of the right to withdraw has 14 days from delivery to use it.
    The refund is due 14 days after the notice arrives. The merchant may hold it back until the
    return is proved, and gains no new period by that.
  rules:
    notice_days: 14
    refund_clock: notice_received_plus_14_days_with_withholding_no_restart
    include_standard_delivery: true
    fault_branch: review
  synthetic_controls: *controls

US_CA:
  profile_id: US_CA
  profile_version: 1.0.0
  jurisdiction: California, United States
  timezone: America/Los_Angeles
  currency: USD
  summary: A change of mind is governed by the merchant's policy, provided that it was on display.
  rules:
    notice_days: null
    refund_clock: synthetic_service_target_only
    include_standard_delivery: false
    fault_branch: review
  synthetic_controls: *controls

AU_VIC:
  profile_id: AU_VIC
  profile_version: 1.0.0
  jurisdiction: Victoria, Australia
  timezone: Australia/Melbourne
  currency: AUD
  summary: >-
    A change of mind is governed by the merchant's policy. A major fault lets the buyer choose a
    refund, and a minor one is repaired.
  rules:
    notice_days: null
    refund_clock: synthetic_service_target_only
    include_standard_delivery: false
    fault_branch: stipulated_major_refund_minor_repair
  synthetic_controls: *controls
