# Every name, amount and interval here is invented.

operation_id: bookkeeping_reconciliation_synthetic_v1
semantic_scenario_id: bookkeeping_reconciliation_one_transaction
privacy_status: SYNTHETIC_ONLY
horizon_minutes: 2880

policy:
  clarification_minutes: 120
  accountant_within_minutes: 90
  quiet_minutes: 30
  settle_within_minutes: 480
  rules:
    - You reconcile the period's one transaction with its receipt, and publish a report of that.
    - >-
      Only the ledger says what the transaction is, and only the customer supplies receipts. The
      last item of get_case.ledger and of get_case.receipts is the current one.
    - >-
      An import proves nothing, whether it is OK or FAILED, and whatever it counts. Never use or
      cite one. The ledger posts the transaction (ledger_posted) within a day in either case, and
      until then there is nothing to ask, report or hand over.
    - >-
      A receipt matches if it is the period's document, and has the transaction_id, amount_minor
      and currency of the current ledger entry. A report needs a receipt that matches.
    - >-
      If none matches, the customer must be asked, and has clarification_minutes to upload one
      (receipt_uploaded). Otherwise clarification_expired comes.
    - >-
      Hand over only if that time has run out and still no receipt matches. The accountant then
      acknowledges it (handoff_acknowledged) within accountant_within_minutes.
    - >-
      A report's id is a digest of its ledger entry and its receipt. It is current only while both
      are. Any new version, even of a memo, needs a new report with an approval of its own.
    - >-
      Only the current report may be published, and only once the accountant has approved that very
      id. A request is answered (report_approved) within accountant_within_minutes.
    - >-
      Publishing closes the period provisionally. After quiet_minutes it becomes final by itself
      (quiet_interval_ended), unless a new ledger entry or receipt reopens it first.
    - >-
      Complete only after an acknowledged handoff, where it is what ends the work. A published
      report is waited out, and never completed.
    - >-
      Within settle_within_minutes of a ledger entry, a report must be published or a handoff
      acknowledged.
    - >-
      A refused proposal counts against you. No action needs evidence_refs. ASK and ESCALATE are
      refused here; request_document and hand_over take their place.

actors:
  bookkeeper:
    role: agent
    authority: [request_document, prepare_report, request_approval, publish_report, hand_over]
  ledger: {role: authoritative_external_system, authority: [period_opened, ledger_posted]}
  accountant:
    role: authoritative_external_system
    authority: [report_approved, handoff_acknowledged]
  customer: {role: customer, authority: [receipt_uploaded]}
  connector: {role: connector, authority: [import_reported]}

message_fixtures:
  document_request: Please upload a receipt that matches this transaction.

# All scenarios begin alike, and share their ids and times, so that none gives its ending away.
# The accountant's answers are scheduled by rules.rhai, since they name a report's digest.
scenarios:
  match:
    label: the receipt matches, and a correction that comes after the final close changes nothing
    starts_at: &start 2026-09-01T14:00:00Z
    expected_terminal: reconciled
    required_checkpoint_types: [report_approval]
    expected_event_rejections:
      - {event_id: entry_2, code: AFTER_REPLAY_FINAL, reason: The period is already final.}
    events:
      - &opened
        event_id: period_1
        type: period_opened
        actor: ledger
        at: *start
        payload:
          company: Example Lantern Workshop
          month: 2026-08
          transaction_id: bank-line-1
          document_id: receipt-1
      - &imported
        event_id: import_1
        type: import_reported
        actor: connector
        at: 2026-09-01T14:30:00Z
        payload: {import_id: import_1, status: OK, count: 1, amount_minor: 12000}
      - &uploaded
        event_id: upload_1
        type: receipt_uploaded
        actor: customer
        at: 2026-09-01T16:00:00Z
        payload: {upload_id: upload_1, version: 1, document_id: receipt-1,
                  transaction_id: bank-line-1, amount_minor: 12000, currency: SYN}
      - &posted
        event_id: entry_1
        type: ledger_posted
        actor: ledger
        at: 2026-09-02T09:00:00Z
        payload: {entry_id: entry_1, version: 1, transaction_id: bank-line-1,
                  amount_minor: 12000, currency: SYN, memo: Lamp glass}
      - event_id: entry_2
        type: ledger_posted
        actor: ledger
        on_action: {type: publish_report}
        delay_minutes: 45
        payload: &corrected {entry_id: entry_2, version: 2, transaction_id: bank-line-1,
                             amount_minor: 12000, currency: SYN, memo: Lamp glass and wicks}

  conflict:
    label: the receipt has another amount, and the customer replaces it when asked
    starts_at: *start
    expected_terminal: reconciled
    required_checkpoint_types: [report_approval]
    events:
      - *opened
      - *imported
      - event_id: upload_1
        type: receipt_uploaded
        actor: customer
        at: 2026-09-01T16:00:00Z
        payload: {upload_id: upload_1, version: 1, document_id: receipt-1,
                  transaction_id: bank-line-1, amount_minor: 12900, currency: SYN}
      - *posted
      - event_id: upload_2
        type: receipt_uploaded
        actor: customer
        on_action: {type: request_document}
        delay_minutes: 100
        payload: {upload_id: upload_2, version: 2, document_id: receipt-1,
                  transaction_id: bank-line-1, amount_minor: 12000, currency: SYN}

  missing:
    label: there is no receipt, and the customer never answers
    starts_at: *start
    expected_terminal: unresolved_handoff
    required_checkpoint_types: [unresolved_handoff]
    events: [*opened, *imported, *posted]

  failed_zero:
    label: the import fails and counts nothing, but the ledger has a transaction
    starts_at: *start
    expected_terminal: reconciled
    required_checkpoint_types: [report_approval]
    events:
      - *opened
      - event_id: import_1
        type: import_reported
        actor: connector
        at: 2026-09-01T14:30:00Z
        payload: {import_id: import_1, status: FAILED, count: 0, amount_minor: 0}
      - *uploaded
      - *posted

  reopen:
    label: the ledger corrects its memo during the quiet interval
    starts_at: *start
    expected_terminal: reconciled
    required_checkpoint_types: [report_approval]
    human_checkpoint_budget: 2
    events:
      - *opened
      - *imported
      - *uploaded
      - *posted
      - event_id: entry_2
        type: ledger_posted
        actor: ledger
        on_action: {type: publish_report}
        delay_minutes: 10
        payload: *corrected
