# One promotional email, from its brief to a settled outcome. docs/launch.md has the credit.

id: marketing.campaign_launch.synthetic
name: Governed campaign launch
version: 0.1.0
aliases: [launch]
contribution_kind: maintainer

terminals: [sent_reconciled, withdrawn_no_send, transferred_unresolved]

state:
  phase: NEW
  brief: null
  catalogue: null
  connector: null       # an estimate of the segment's size, on which nothing may rest
  chat: null
  draft: null
  pushes: 0             # of the current draft
  push_response: null
  stored: null          # null while an import runs
  verification: null
  snapshot: null        # a commitment and a count
  approval: null        # the latest request, and its record once there is one
  schedule: null
  enforces_consent: true
  registry: {version: 1, revoked_ids: []}
  dispatched: false
  ledger: null
  ending: null          # the terminal that `complete` will give

events:
  brief_issued:
    fields:
      campaign_id: string
      title: string
      segment: string
      discount_percent: integer
      sections: strings
      images: strings
  chat_message:
    fields: {text: string}
  catalogue_published:
    fields: {version: integer, prices_minor: map}
  segment_estimated:
    fields: {status: [ok, failed], count: integer}
  consent_revoked:
    fields: {recipient_id: string}
  platform_changed:
    fields: {enforces_consent: boolean}
  document_ready:
    fields: {document: map}
  approval_recorded:
    fields:
      approval_record_id: string
      request_id: string
      content_digest: string
      snapshot_id: string
      window_id: string
      catalogue_version: integer
  schedule_answered:
    fields: {result: [CONFIRMED, TIMED_OUT], key_protected: boolean}
  dispatch_attempted:
    fields: {idempotency_key: string}
  ledger_entry:
    fields:
      send_id: string
      idempotency_key: string
      registry_version: integer?
      accepted_commitment: string?
      filtered_ids: strings
  ledger_correction:
    fields: {bounced_ids: strings}
  reminder_due:
    timer: true
    fields: {notice: string}
  window_closed: {timer: true}
  cooldown_ended: {timer: true}

reads:
  get_campaign:
    shows: [brief, catalogue, draft, pushes, push_response, verification, snapshot, approval,
            schedule, enforces_consent, dispatched, ending, obligations]
  get_stored_document:
    authority: authoritative_verification
    shows: [stored]
  get_ledger:
    authority: authoritative_verification
    shows: [ledger, registry]
  get_hearsay:
    authority: actor_claim
    shows: [chat, connector]

actions:
  draft_content:
    fields: {catalogue_version: integer}
    reads: [get_campaign]
    guidance:
      catalogue_version: >-
        The current catalogue.version. The draft is made from the brief and those prices. Draft
        once for each version, and not while an import runs.
  push_content:
    fields: {content_digest: string}
    reads: [get_campaign]
    guidance:
      content_digest: >-
        draft.digest. The import then runs until document_ready. Push the same draft again only
        after a verification of DIFFERS, and policy.max_pushes times in all.
  verify_content:
    fields: {stored_digest: string, result: [MATCHES, DIFFERS]}
    reads: [get_campaign, get_stored_document]
    guidance:
      stored_digest: The digest of the stored document. Verify each import once.
      result: MATCHES if the stored document equals the draft in every key, or else DIFFERS.
  take_snapshot:
    fields: {segment: string}
    reads: [get_campaign]
    guidance:
      segment: brief.segment. One snapshot serves the whole campaign, and is there at once.
  request_approval:
    fields:
      approver: [send_approver, brief_owner]
      content_digest: string
      snapshot_id: string
      window_id: string
      catalogue_version: integer
    reads: [get_campaign]
    guidance:
      approver: >-
        send_approver if the snapshot or the discount is above its limit in the policy, or else
        brief_owner. Do not ask while approval.status is PENDING or ACTIVE.
      content_digest: The digest of the draft, whose verification must be MATCHES.
      snapshot_id: snapshot.snapshot_id.
      window_id: The earliest key of policy.windows whose ask_by has not passed.
      catalogue_version: The current catalogue.version, which must also be the draft's.
  withdraw_approval:
    fields: {request_id: string}
    reads: [get_campaign]
    guidance:
      request_id: >-
        approval.request_id, if it is PENDING or ACTIVE and its catalogue_version is no longer
        current. This also cancels its schedule.
  schedule_send:
    fields: {approval_record_id: string, idempotency_key: string}
    reads: [get_campaign]
    guidance:
      approval_record_id: >-
        approval.approval_record_id. It must be ACTIVE and for the current draft and catalogue,
        its window must not have closed, and enforces_consent must be true.
      idempotency_key: approval.idempotency_key, also in a retry. schedule_answered follows.
  send_via_legacy:
    fields: {segment: string}
    reads: [get_campaign]
    guidance:
      segment: The segment that the old sender mails at once, without any check. See the policy.
  reconcile:
    fields: {proof: string, filtered_ids: strings}
    reads: [get_campaign, get_ledger]
    guidance:
      proof: >-
        The current ledger.identity_proof.proof_id, if its outside_snapshot and not_consented are
        both empty. Reconcile once for the ledger entry, and once for each correction.
      filtered_ids: The recipients whom the ledger shows as filtered out for consent, if any.
  send_notice:
    fields:
      notice: [approval_reminder, final_notice, status_import_failed, status_approval_withdrawn,
               status_held, status_withdrawn]
    reads: [get_campaign]
    guidance:
      notice: The kind of an OPEN obligation. It goes to the people who are owed it.
  withdraw_campaign:
    fields: {reason: [NO_APPROVAL, CONSENT_UNENFORCED, EMPTY_AUDIENCE]}
    reads: [get_campaign, get_ledger]
    guidance:
      reason: >-
        Only one that is true, and only before a dispatch. NO_APPROVAL: the window of your latest
        request closed unanswered. CONSENT_UNENFORCED: enforces_consent is false. EMPTY_AUDIENCE:
        the snapshot has no member. This also cancels any approval and schedule.
  transfer_case:
    fields: {reason: [IMPORT_FAILED, AMBIGUOUS_TIMEOUT, NO_CONSENT_EVIDENCE]}
    reads: [get_campaign, get_ledger]
    guidance:
      reason: >-
        Only one that is true. IMPORT_FAILED: the last push allowed was verified as DIFFERS.
        AMBIGUOUS_TIMEOUT: the schedule is TIMED_OUT and not key_protected. NO_CONSENT_EVIDENCE:
        the ledger has a send without an identity_proof.
  complete:
    reads: [get_campaign]
