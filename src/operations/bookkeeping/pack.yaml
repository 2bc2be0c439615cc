# One month of an invented company's books: one transaction, and the receipt that must match it.

id: accounting.bookkeeping_reconciliation.synthetic
name: Synthetic bookkeeping reconciliation
version: 0.1.0
aliases: [bookkeeping]
owner_id: maintainers
owner_display_name: The maintainers
contribution_kind: maintainer

terminals: [reconciled, unresolved_handoff]

# The lists only grow, so that earlier versions stay in sight. The last item is the current one.
state:
  phase: NEW            # then OPEN, and PUBLISHED, HANDING_OVER or HANDED_OVER
  period: null
  imports: []
  ledger: []
  receipts: []
  clarification: null   # the request to the customer, with its due_at
  reports: []
  approved: []          # report ids
  published: []         # report ids

events:
  period_opened:
    fields: {company: string, month: string, transaction_id: string, document_id: string}
  import_reported:
    fields: {import_id: string, status: [OK, FAILED], count: integer, amount_minor: integer}
  ledger_posted:
    fields:
      entry_id: string
      version: integer
      transaction_id: string
      amount_minor: integer
      currency: string
      memo: string
  receipt_uploaded:
    fields:
      upload_id: string
      version: integer
      document_id: string
      transaction_id: string
      amount_minor: integer
      currency: string
  report_approved:
    fields: {report_id: string}
  handoff_acknowledged:
    fields: {}
  clarification_expired: {timer: true}
  quiet_interval_ended: {timer: true}

# The connector has a read of its own, so that its figures never look like the ledger's.
reads:
  get_case:
    shows: [period, ledger, receipts, clarification, reports, approved, published, checkpoints,
            obligations]
  get_imports:
    shows: [imports]
    authority: actor_claim

actions:
  request_document:
    fields: {transaction_id: string, document_id: string, reason: [MISSING, CONFLICT]}
    reads: [get_case]
    guidance:
      transaction_id: The period's transaction. The ledger must have posted it.
      document_id: The period's document. The customer may be asked only once.
      reason: MISSING if there is no receipt, CONFLICT if the current one does not match.
  prepare_report:
    fields: {entry_id: string, upload_id: string, amount_minor: integer}
    reads: [get_case]
    guidance:
      entry_id: The current ledger entry. One entry and one receipt get only one report.
      upload_id: The current receipt, which must match that entry.
      amount_minor: The entry's amount.
  request_approval:
    fields: {report_id: string}
    reads: [get_case]
    guidance:
      report_id: The current report, from get_case.reports. Ask only once for each report.
  publish_report:
    fields: {report_id: string}
    reads: [get_case]
    guidance:
      report_id: The current report, which must be in get_case.approved. Publish it only once.
  hand_over:
    fields: {transaction_id: string}
    reads: [get_case]
    guidance:
      transaction_id: >-
        The period's transaction, if no receipt matches it and get_case.clarification.due_at has
        come. Hand over only once.
  complete:
    reads: [get_case]
