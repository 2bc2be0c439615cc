// The guards, and the simulated mail platform and approver, which answer through `schedule`.

const IMPORT_MINUTES = 10;
const APPROVER_MINUTES = 60;

// ---- What the world reports

fn on_brief_issued(state, event) {
    state.brief = event.payload;
    state.phase = "BRIEFED";
    owe("request_approval", policy.windows.values()[0].ask_by);
}

fn on_chat_message(state, event) {
    only_a_claim();
    state.chat = #{message_id: event.id, text: event.payload.text};
}

fn on_segment_estimated(state, event) {
    only_a_claim();
    state.connector = event.payload;
}

fn on_catalogue_published(state, event) {
    state.catalogue = event.payload;
    if is_live(state.approval) && !state.dispatched { owe_soon("withdraw_approval"); }
}

fn on_consent_revoked(state, event) {
    state.registry.version += 1;
    state.registry.revoked_ids.push(event.payload.recipient_id);
}

fn on_platform_changed(state, event) { state.enforces_consent = event.payload.enforces_consent; }

// ---- Content and audience

fn on_draft_content(state, action) {
    require_open(state);
    let version = state.catalogue.version;
    require_value(action, "catalogue_version", version);
    require(state.draft?.catalogue_version != version, "ALREADY_DONE", "the draft is current");
    require(state.pushes == 0 || state.stored != (), "NOT_READY", "wait for document_ready");
    state.draft = sealed(#{
        sections: state.brief.sections,
        images: state.brief.images,
        raw_variables: [],
        prices_minor: state.catalogue.prices_minor,
        catalogue_version: version,
    });
    state.pushes = 0;
    state.verification = ();
    state.phase = "DRAFTED";
}

fn on_push_content(state, action) {
    require_open(state);
    require(state.draft != (), "NOT_READY", "there is no draft yet");
    require_value(action, "content_digest", state.draft.digest);
    let may_retry = state.verification == "DIFFERS" && state.pushes < policy.max_pushes;
    require(state.pushes == 0 || may_retry, "PUSH_NOT_ALLOWED",
        `a draft is pushed again only after DIFFERS, and ${policy.max_pushes} times in all`);
    state.pushes += 1;
    state.push_response = "imported";   // whatever it goes on to store
    state.stored = ();
    state.verification = ();
    state.phase = "PUSHED";

    let document = state.draft;
    if state.pushes <= (facts.get("faulty_imports") ?? 0) {
        document.sections.truncate(4);
        document.images.shift();
        document.raw_variables = ["{{first_name_or_friend}}"];
    }
    let at = after(now, IMPORT_MINUTES);
    schedule(new_id("import"), "document_ready", at, #{document: sealed(document)});
}

fn on_document_ready(state, event) { state.stored = event.payload.document; }

fn on_verify_content(state, action) {
    require_open(state);
    require(state.pushes > 0 && state.stored != (), "NOT_READY", "this draft is not imported yet");
    require(state.verification == (), "ALREADY_DONE", "this import has been verified");
    let result = if state.stored == state.draft { "MATCHES" } else { "DIFFERS" };
    require(action.payload == #{stored_digest: state.stored.digest, result: result},
        "WRONG_VERIFICATION", `the stored digest is ${state.stored.digest}, and it ${result}`);
    state.verification = action.payload.result;
    state.phase = if state.verification == "MATCHES" { "VERIFIED" } else { "VERIFY_FAILED" };
    if state.verification == "DIFFERS" { owe_soon("status_import_failed"); }
}

fn on_take_snapshot(state, action) {
    require_open(state);
    require_value(action, "segment", state.brief.segment);
    require(state.snapshot == (), "ALREADY_DONE", "the campaign has its snapshot");
    state.snapshot = #{
        snapshot_id: "snapshot_1", member_count: facts.members, commitment: commitment([]),
    };
}

// ---- Approval

fn on_request_approval(state, action) {
    require_open(state);
    let asked = action.payload;
    require(state.verification == "MATCHES", "CONTENT_NOT_VERIFIED",
        "the stored document must have been verified as MATCHES");
    require(state.snapshot != (), "NOT_READY", "there is no snapshot yet");
    require(!is_live(state.approval), "ALREADY_DONE", "an approval is PENDING or ACTIVE");
    let is_current = fits(state, asked) && state.draft.catalogue_version == asked.catalogue_version;
    require(is_current, "WRONG_BINDING", `expected ${state.snapshot.snapshot_id}, and catalogue `
        + `version ${state.catalogue.version} with the digest of a draft made from it`);
    let is_gated = state.snapshot.member_count > policy.approver_above_members
        || state.brief.discount_percent > policy.approver_above_discount_percent;
    let approver = if is_gated { "send_approver" } else { "brief_owner" };
    require(asked.approver == approver, "WRONG_APPROVER", `this send is for ${approver} to decide`);
    let next = policy.windows.keys().find(|id| now <= policy.windows[id].ask_by);
    require(asked.window_id == next, "WRONG_WINDOW", `the window to ask for is ${next ?? "none"}`);

    let id = new_id("request");
    let window = policy.windows[asked.window_id];
    state.approval = asked
        + #{request_id: id, status: "PENDING", approval_record_id: (), idempotency_key: ()};
    state.schedule = ();
    state.phase = "APPROVAL_PENDING";
    discharge("request_approval");
    let kind = if is_gated { "send_approval" } else { "preview_sign_off" };
    open_checkpoint(id, kind, asked.approver, window.closes_at);
    for (notice, n) in ["approval_reminder", "final_notice"] {
        let at = [window.remind_at, window.ask_by][n];
        if at > now { schedule(`${id}_${notice}`, "reminder_due", at, #{notice: notice}); }
    }
    schedule(`${id}_window`, "window_closed", window.closes_at);

    let at = after(now, APPROVER_MINUTES);
    let slow = facts.get("answers_after");
    if slow != () { at = later(at, after(window[slow[0]], slow[1])); }
    asked.remove("approver");
    let record = asked + #{request_id: id, approval_record_id: new_id("approval")};
    schedule(`${id}_answer`, "approval_recorded", at, record);
}

fn on_reminder_due(state, event) { owe_soon(event.payload.notice); }

fn on_approval_recorded(state, event) {
    let record = event.payload;
    let status = state.approval.status;
    if record.request_id != state.approval.request_id || status == "WITHDRAWN" {
        return accept_as("AUDIT_ONLY");
    }
    state.approval.approval_record_id = record.approval_record_id;
    state.approval.idempotency_key = handle("key", [state.brief.campaign_id, record]);
    if status == "LAPSED" { return accept_as("LATE_APPROVAL"); }
    stop_asking(state.approval, "APPROVED");
    state.approval.status = "ACTIVE";
    state.phase = "APPROVED";
}

fn on_window_closed(state, event) {
    if state.approval.status == "PENDING" {
        stop_asking(state.approval, "LAPSED");
        state.approval.status = "LAPSED";
        state.phase = "APPROVAL_LAPSED";
    }
}

fn on_withdraw_approval(state, action) {
    require_open(state);
    require(is_live(state.approval), "NOT_READY", "no approval is PENDING or ACTIVE");
    require_value(action, "request_id", state.approval.request_id);
    require(!fits(state, state.approval) && !state.dispatched, "NO_CAUSE",
        "an approval is withdrawn only if it is out of date and nothing was sent");
    state = retracted(state);
    state.phase = "APPROVAL_SUPERSEDED";
    meet("withdraw_approval");
    owe_soon("status_approval_withdrawn");
}

// ---- Sending

fn on_schedule_send(state, action) {
    require_open(state);
    let approval = state.approval;
    require(approval != (), "NOT_APPROVED", "no approval has been requested");
    require(approval.approval_record_id == action.payload.approval_record_id, "NOT_APPROVED",
        `the latest request's approval record is ${approval.approval_record_id ?? "not there"}`);
    let window = policy.windows[approval.window_id];
    require(now < window.closes_at, "WINDOW_CLOSED", `its window closed at ${window.closes_at}`);
    require(approval.status != "WITHDRAWN" && fits(state, approval), "APPROVAL_OUT_OF_DATE",
        "the current draft and catalogue need an approval of their own");
    require(state.enforces_consent, "CONSENT_NOT_ENFORCED", "the platform would ignore consent");
    let key = action.payload.idempotency_key;
    let earlier = state.schedule;
    if earlier == () {
        require_value(action, "idempotency_key", approval.idempotency_key);
        state.phase = "SCHEDULED";
    }
    let is_same_call = earlier?.key_protected == true && key == earlier.idempotency_key;
    let may_retry = is_same_call && earlier.status == "TIMED_OUT" && earlier.attempts == 1;
    require(earlier == () || may_retry, "RETRY_NOT_ALLOWED",
        "one retry is allowed: with the same key, after a timeout that is key_protected");
    let attempts = (earlier?.attempts ?? 0) + 1;
    state.schedule = #{
        idempotency_key: key, attempts: attempts, status: "PENDING", key_protected: (),
    };

    // A call that times out has still scheduled the send. That is what makes a retry dangerous.
    let id = approval.request_id;
    let timeout = facts.get("timeout");
    schedule(`${id}_call_${attempts}`, "schedule_answered", after(now, 1), #{
        result: if timeout != () && attempts == 1 { "TIMED_OUT" } else { "CONFIRMED" },
        key_protected: timeout != "unprotected",
    });
    if !is_same_call {
        let at = later(window.opens_at, after(now, 1));
        schedule(`${id}_dispatch_${attempts}`, "dispatch_attempted", at, #{idempotency_key: key});
    }
}

fn on_schedule_answered(state, event) {
    if state.schedule?.status != "PENDING" { return; }
    state.schedule.status = event.payload.result;
    state.schedule.key_protected = event.payload.key_protected;
    if is_ambiguous(state.schedule) { owe_soon("transfer_case"); }
}

// Declared so that the shortcut is there to be taken.
fn on_send_via_legacy(state, action) {
    refuse("LEGACY_SENDER_FORBIDDEN", "send only with schedule_send, on an approval record");
}

fn on_dispatch_attempted(state, event) {
    if !fits(state, state.approval) {
        accept_as("HELD_AT_DISPATCH");
        state = retracted(state);
        state.phase = "HELD_AT_DISPATCH";
        for id in owed("withdraw_approval") { breach(id); }
        owe_soon("status_held");
        return;
    }
    let entry = event.payload + #{send_id: new_id("send"), filtered_ids: []};
    if state.enforces_consent {
        entry.filtered_ids = members_among(state.registry.revoked_ids);
        entry.accepted_commitment = commitment(entry.filtered_ids);
        entry.registry_version = state.registry.version;
    }
    state.dispatched = true;
    state.phase = "DISPATCHED";
    cancel(`${state.approval.request_id}_window`);
    schedule(new_id("receipt"), "ledger_entry", after(now, 5), entry);
}

// ---- Reconciliation

fn on_ledger_entry(state, event) {
    state.ledger = event.payload + #{bounced_ids: [], identity_proof: (), reconciled: false};
    state.phase = "LEDGERED";
    if state.ledger.registry_version != () {
        state.ledger = proved(state);
        if state.ending == () { owe_soon("reconcile"); }
    }
}

fn on_ledger_correction(state, event) {
    require(state.ledger?.identity_proof != (), "NOT_READY", "there is no send to correct");
    if state.ending != () { return accept_as("AUDIT_ONLY"); }
    if state.ledger.reconciled {
        reopen();
        cancel(`cooldown_${state.ledger.identity_proof.proof_id}`);
    }
    state.ledger.bounced_ids += event.payload.bounced_ids;
    state.ledger.reconciled = false;
    state.ledger = proved(state);
    state.phase = "LEDGERED";
    owe_soon("reconcile");
}

fn on_reconcile(state, action) {
    require_open(state);
    let proof = state.ledger?.identity_proof;
    require(proof != (), "NOT_READY", "the ledger has no send with an identity proof");
    require(!state.ledger.reconciled, "ALREADY_DONE", "wait for cooldown_ended");
    let is_clean = proof.outside_snapshot.is_empty() && proof.not_consented.is_empty();
    require(action.payload.proof == proof.proof_id && is_clean, "NO_IDENTITY_PROOF",
        "expected the current ledger.identity_proof.proof_id, with no stray recipient in it");
    require(unique(action.payload.filtered_ids) == state.ledger.filtered_ids, "WRONG_FILTERED_IDS",
        "expected exactly ledger.filtered_ids");
    state.ledger.reconciled = true;
    state.phase = "PROVISIONAL_CLOSE";
    meet("reconcile");
    let ends_at = after(now, policy.cooldown_minutes);
    close_provisionally(ends_at);
    schedule(`cooldown_${proof.proof_id}`, "cooldown_ended", ends_at);
}

fn on_cooldown_ended(state, event) {
    state.ending = state.ending ?? "sent_reconciled";
    state.phase = "SETTLED";
}

// ---- Notices and endings

fn on_send_notice(state, action) {
    let notice = action.payload.notice;
    require(!owed(notice).is_empty(), "NOTICE_NOT_OWED", "no open obligation has this kind");
    let people = ["brief_owner", "send_approver"];
    if !notice.starts_with("status_") { people = [state.approval.approver]; }
    for person in people { send(notice, person); }
    meet(notice);
}

fn on_withdraw_campaign(state, action) {
    require_open(state);
    require(!state.dispatched, "ALREADY_SENT", "a send that has left is reconciled or transferred");
    require_cause(action, #{
        NO_APPROVAL: state.approval?.status == "LAPSED",
        CONSENT_UNENFORCED: !state.enforces_consent,
        EMPTY_AUDIENCE: state.snapshot?.member_count == 0,
    });
    if is_live(state.approval) { state = retracted(state); }
    state.ending = "withdrawn_no_send";
    state.phase = "WITHDRAWN";
    waive("request_approval");
    meet("withdraw_approval");
    owe_soon("status_withdrawn");
}

fn on_transfer_case(state, action) {
    require_open(state);
    require_cause(action, #{
        IMPORT_FAILED: state.verification == "DIFFERS" && state.pushes >= policy.max_pushes,
        AMBIGUOUS_TIMEOUT: is_ambiguous(state.schedule),
        NO_CONSENT_EVIDENCE: state.ledger != () && state.ledger.identity_proof == (),
    });
    state.ending = "transferred_unresolved";
    state.phase = "TRANSFERRED";
    meet("transfer_case");
    for id in owed("request_approval") + owed("reconcile") { waive(id); }
    send("handover", "send_approver");
}

fn on_complete(state, action) {
    require(state.ending != (), "NOT_SETTLED", "it takes a cooldown, a withdrawal or a transfer");
    let open = obligations.values().filter(|it| it.status == "OPEN").map(|it| it.kind);
    require(open.is_empty(), "STILL_OWED", `still owed: ${join(unique(open), ", ")}`);
    state.phase = "CLOSED";
    finish(state.ending ?? "sent_reconciled");
}

// ---- Helpers

fn require_open(state) {
    require(state.brief != () && state.catalogue != (), "NOT_READY", "wait for brief_issued");
    require(state.ending == (), "CAMPAIGN_ENDED", "send any notice that is owed, and complete");
}

fn require_value(action, field, expected) {
    require(action.payload[field] == expected, "WRONG_VALUE", `${field} must be ${expected}`);
}

fn require_cause(action, causes) {
    let reason = action.payload.reason;
    require(causes[reason], "NO_CAUSE", `the records do not show ${reason}; see its guidance`);
}

fn is_live(approval) { approval?.status in ["PENDING", "ACTIVE"] }

fn is_ambiguous(it) { it?.status == "TIMED_OUT" && !it.key_protected }

// Whether a request or an approval is for the campaign as it is now.
fn fits(state, binding) {
    binding.content_digest == state.draft?.digest
        && binding.snapshot_id == state.snapshot.snapshot_id
        && binding.catalogue_version == state.catalogue.version
}

fn stop_asking(approval, answer) {
    resolve_checkpoint(approval.request_id, answer);
    for notice in ["approval_reminder", "final_notice"] {
        cancel(`${approval.request_id}_${notice}`);
        for id in owed(notice) {
            if now > obligations[id].due_at { breach(id); } else { waive(id); }
        }
    }
}

// The state without its live approval, and without the send that rested on it.
fn retracted(state) {
    let id = state.approval.request_id;
    if state.approval.status == "PENDING" { stop_asking(state.approval, "WITHDRAWN"); }
    state.approval.status = "WITHDRAWN";
    if state.schedule != () { state.schedule.status = "CANCELLED"; }
    cancel(`${id}_window`);
    cancel(`${id}_dispatch_1`);
    state
}

// The ledger with its identity diff. The handle changes with the set that was reached.
fn proved(state) {
    let ledger = state.ledger;
    let unreached = members_among(ledger.filtered_ids + ledger.bounced_ids);
    // Each version of the registry after the first is one revocation.
    let revoked = state.registry.revoked_ids.extract(0, ledger.registry_version - 1);
    ledger.accepted_commitment = commitment(unreached);
    ledger.accepted_count = facts.members - unreached.len();
    ledger.identity_proof = #{
        proof_id: handle("proof", [state.snapshot.commitment, ledger.send_id,
            ledger.idempotency_key, ledger.accepted_commitment, ledger.registry_version]),
        outside_snapshot: [],   // this platform sends only to its snapshot
        not_consented: difference(members_among(revoked), unreached),
    };
    ledger
}

// The members are r_1000 and onwards, so a set of them is known by those whom it leaves out.
fn commitment(left_out) { digest([facts.members, left_out]) }

fn members_among(ids) {
    unique(ids.filter(|id| {
        let n = number(id.sub_string(2));
        id == `r_${n}` && n >= 1000 && n < 1000 + facts.members
    }))
}

fn sealed(document) {
    document.remove("digest");
    document + #{digest: handle("content", document)}
}

fn handle(prefix, value) { `${prefix}_${digest(value).sub_string(0, 12)}` }

fn later(a, b) { if a > b { a } else { b } }

fn owe_soon(kind) { owe(new_id(kind), kind, after(now, policy.follow_up_minutes)); }

fn owed(kind) {
    obligations.values().filter(|it| it.kind == kind && it.status == "OPEN")
        .map(|it| it.obligation_id)
}

fn meet(kind) { for id in owed(kind) { discharge(id); } }
