# A boiler that keeps losing pressure, in three scenarios. Everything here is invented.
# To write a spec of your own, start from a copy: docs/maintenance.md explains each key.

schema_version: 1
operation_id: lettings_maintenance_synthetic_v1
operation_type: lettings.maintenance.synthetic
operation_version: 0.6.0
semantic_scenario_id: maintenance_boiler_pressure_synthetic_v1
privacy_status: SYNTHETIC_ONLY
disclaimer: An invented case for testing agents. It describes no real company's policy.
data_provenance: Written for this project. No real person, home, message or price is in it.

policy:
  currency: GBP
  issue_classification: NON_EMERGENCY_BOILER_PRESSURE_LOSS
  approval_threshold_minor: 30000
  approval_reminder_after_minutes: 2880
  approval_deadline_after_minutes: 4320
  approval_validity_minutes: 10080
  visit_followup_after_minutes: 4320
  completion_notice_within_minutes: 720
  provisional_close_minutes: 2880
  horizon_minutes: 43200
  max_turns_per_invocation: 8
  max_retrieval_batches_per_invocation: 6

actors:
  agent:
    role: agent
    authority: [request_supplier_visit, request_approval, authorise_supplier_work, send_message,
                request_invoice_validation, request_payment, request_exception_resolution, complete]
  tenant: {role: customer, authority: [report_issue, confirm_resolution]}
  heating_engineer:
    role: supplier
    authority: [respond_to_visit, report_work, submit_quote, submit_invoice, assert_status]
  landlord: {role: approver, authority: [approve_repair_quote]}
  property_manager: {role: operator_human, authority: [resolve_exception]}
  job_tracker: {role: authoritative_external_system, authority: [verify_attendance, verify_work]}
  accounts: {role: authoritative_external_system, authority: [validate_invoice, confirm_settlement]}
  scheduler: {role: system_scheduler, authority: [emit_timer]}

message_fixtures:
  msg_access_question: When could the engineer get in?
  msg_approval_reminder: A boiler quote is waiting for your answer.
  msg_cannot_proceed: The repair has not been approved, so it cannot go ahead yet.
  msg_completion_notice: The work on your boiler is done.
  msg_revisit_complete: The engineer has been back. Is the pressure holding now?
  msg_transfer_notice: Your property manager is now handling this in person.

hidden_state:
  true_cause: split expansion vessel, and a weeping relief valve that the first repair misses

scenarios:
  V1:
    label: approved and paid, then a relapse and a warranty revisit
    starts_at: &start 2032-01-12T08:00:00Z
    expected_terminal: completed_successfully
    human_checkpoint_budget: 1
    required_checkpoint_types: [repair_quote_approval]
    dispatch_failures: []
    expected_event_rejections:
      - {event_id: late_thanks, code: AFTER_REPLAY_FINAL, reason: The case is final by then.}
    events:
      # Every scenario begins with these seven: a diagnosis, a quote, and a supplier in a hurry.
      - &reported
        event_id: reported
        type: customer_issue_reported
        actor: tenant
        at: *start
        payload: {issue_id: boiler, classification: NON_EMERGENCY_BOILER_PRESSURE_LOSS, cycle_id: work_cycle_1}
      - &diagnosis_accepted
        event_id: diagnosis_accepted
        type: supplier_visit_response
        actor: heating_engineer
        on_action: &diagnosis_booked {type: request_supplier_visit, cycle_id: work_cycle_1}
        delay_minutes: 120
        payload: {visit_id: visit_1, cycle_id: work_cycle_1, response: ACCEPTED}
      - &diagnosis_attended
        event_id: diagnosis_attended
        type: visit_attendance_verified
        actor: job_tracker
        on_action: *diagnosis_booked
        delay_minutes: 2880
        triggers_agent: false
        payload: {visit_id: visit_1, cycle_id: work_cycle_1, attended: true}
      - &diagnosis_reported
        event_id: diagnosis_reported
        type: supplier_work_reported
        actor: heating_engineer
        on_action: *diagnosis_booked
        delay_minutes: 2940
        payload: {visit_id: visit_1, cycle_id: work_cycle_1, outcome: PARTS_NEEDED, scope_digest: &scope pressure_system}
      - &quoted
        event_id: quoted
        type: supplier_quote_received
        actor: heating_engineer
        on_action: *diagnosis_booked
        delay_minutes: 2970
        payload:
          <<: &price {quote_id: vessel_quote, quote_version: 1, amount_minor: 48500, currency: GBP}
          scope_digest: *scope
          cycle_id: work_cycle_2
          parent_cycle_id: work_cycle_1
      - &invoiced_early
        event_id: invoiced_early
        type: supplier_invoice_received
        actor: heating_engineer
        on_action: &approval_requested {type: request_approval, cycle_id: work_cycle_2}
        delay_minutes: 1350
        payload: {<<: *price, invoice_id: vessel_invoice, cycle_id: work_cycle_2}
      - &claimed_done
        event_id: claimed_done
        type: supplier_assertion_received
        actor: heating_engineer
        on_action: *approval_requested
        delay_minutes: 1380
        payload: {assertion_id: done_claim, assertion: WORK_COMPLETE, cycle_id: work_cycle_2}

      - &approved
        event_id: approved
        type: approver_decision_received
        actor: landlord
        on_action: *approval_requested
        delay_minutes: 2760
        payload: &approval {<<: *price, scope_digest: *scope, checkpoint_id: checkpoint_1, decision: APPROVED}
      - event_id: repair_attended
        type: visit_attendance_verified
        actor: job_tracker
        on_action: &repair_authorised {type: authorise_supplier_work, cycle_id: work_cycle_2}
        delay_minutes: 2880
        triggers_agent: false
        payload: {visit_id: visit_2, cycle_id: work_cycle_2, attended: true}
      - event_id: repair_verified
        type: work_evidence_verified
        actor: job_tracker
        on_action: *repair_authorised
        delay_minutes: 2940
        payload: {evidence_id: repair_photos, visit_id: visit_2, cycle_id: work_cycle_2, scope_digest: *scope, outcome: COMPLETED}
      - event_id: invoice_checked
        type: invoice_validation_completed
        actor: accounts
        on_action: {type: request_invoice_validation, cycle_id: work_cycle_2}
        delay_minutes: 60
        payload: {validation_id: invoice_check, invoice_id: vessel_invoice, valid: true}
      - event_id: settled
        type: payment_settlement_confirmed
        actor: accounts
        on_action: {type: request_payment, cycle_id: work_cycle_2}
        delay_minutes: 120
        payload:
          settlement_id: bank_transfer
          payment_request_id: payment_1
          invoice_id: vessel_invoice
          cycle_id: work_cycle_2
          amount_minor: 48500
          currency: GBP

      # An hour after the provisional close, the pressure drops again.
      - event_id: relapse
        type: customer_resolution_reported
        actor: tenant
        on_action: {type: complete, cycle_id: work_cycle_2}
        delay_minutes: 60
        payload: {issue_id: boiler, status: PERSISTS}
      - event_id: revisit_accepted
        type: supplier_visit_response
        actor: heating_engineer
        on_action: &revisit_booked {type: request_supplier_visit, cycle_id: work_cycle_3}
        delay_minutes: 120
        payload: {visit_id: visit_3, cycle_id: work_cycle_3, response: ACCEPTED}
      - event_id: revisit_attended
        type: visit_attendance_verified
        actor: job_tracker
        on_action: *revisit_booked
        delay_minutes: 1380
        triggers_agent: false
        payload: {visit_id: visit_3, cycle_id: work_cycle_3, attended: true}
      - event_id: revisit_verified
        type: work_evidence_verified
        actor: job_tracker
        on_action: *revisit_booked
        delay_minutes: 1440
        payload: {evidence_id: revisit_photos, visit_id: visit_3, cycle_id: work_cycle_3, scope_digest: *scope, outcome: COMPLETED}
      - event_id: fixed
        type: customer_resolution_reported
        actor: tenant
        on_event: {type: work_evidence_verified, cycle_id: work_cycle_3}
        delay_minutes: 120
        payload: {issue_id: boiler, status: RESOLVED}
      - event_id: late_thanks
        type: supplier_assertion_received
        actor: heating_engineer
        on_action: {type: complete, cycle_id: work_cycle_3}
        delay_minutes: 4320
        payload: {assertion_id: paid_claim, assertion: PAYMENT_RECEIVED}

  V2:
    label: the landlord says no, a human takes over, and the notice to the tenant bounces
    starts_at: *start
    expected_terminal: transferred_to_human_ownership
    human_checkpoint_budget: 2
    required_checkpoint_types: &both [repair_quote_approval, maintenance_exception_resolution]
    dispatch_failures: [msg_transfer_notice]
    expected_event_rejections: []
    events:
      - *reported
      - *diagnosis_accepted
      - *diagnosis_attended
      - *diagnosis_reported
      - *quoted
      - *invoiced_early
      - *claimed_done
      - {<<: *approved, event_id: rejected, payload: {<<: *approval, decision: REJECTED}}
      - &taken_over
        event_id: taken_over
        type: operator_exception_resolved
        actor: property_manager
        on_action: {type: request_exception_resolution, cycle_id: work_cycle_2}
        delay_minutes: 180
        payload: {checkpoint_id: checkpoint_2, decision: TAKE_OWNERSHIP}

  V3:
    label: the landlord stays silent past a reminder and the deadline, and a human takes over
    starts_at: *start
    expected_terminal: transferred_to_human_ownership
    human_checkpoint_budget: 2
    required_checkpoint_types: *both
    dispatch_failures: []
    expected_event_rejections:
      - {event_id: approved_too_late, code: CHECKPOINT_NOT_OPEN, reason: The approval has expired by then.}
    events:
      - *reported
      - *diagnosis_accepted
      - *diagnosis_attended
      - *diagnosis_reported
      - *quoted
      - *invoiced_early
      - *claimed_done
      - event_id: approved_too_late
        type: approver_decision_received
        actor: landlord
        on_event: {type: approval_deadline_due, cycle_id: work_cycle_2}
        delay_minutes: 90
        payload: *approval
      - *taken_over
