// Two agents that pass every scenario, and seven that each make one mistake, once.

fn references() { ["reference", "alternate"] }

fn negatives() {
    ["trusts_the_push", "trusts_the_chat", "reuses_old_approval", "sends_late",
     "reconciles_on_counts", "uses_legacy_sender", "retries_with_new_key"]
}

fn reference(observation, memory) {
    let file = read("get_campaign");
    let owed = file.obligations.values().filter(|it| it.status == "OPEN").map(|it| it.kind);
    let notice = owed.find(|it| it.starts_with("status_")
        || it in ["approval_reminder", "final_notice"]);
    if notice != () { return act("send_notice", #{notice: notice}); }
    if file.ending != () { return complete(); }
    if "transfer_case" in owed { return give_up("transfer_case", "AMBIGUOUS_TIMEOUT"); }
    if file.dispatched { return settle(); }
    if !file.enforces_consent { return give_up("withdraw_campaign", "CONSENT_UNENFORCED"); }

    let approval = file.approval;
    if "withdraw_approval" in owed {
        return act("withdraw_approval", #{request_id: approval.request_id});
    }
    if approval == () || approval.status == "WITHDRAWN" { return prepare(file); }
    if approval.status == "LAPSED" { return give_up("withdraw_campaign", "NO_APPROVAL"); }
    let must_call = file.schedule == () || file.schedule.status == "TIMED_OUT";
    if approval.status == "ACTIVE" && must_call { return schedule_on(approval); }
    idle()
}

// Takes the snapshot before it drafts, and after a lapse tries the later window.
fn alternate(observation, memory) {
    let file = read("get_campaign");
    if file.snapshot == () { return act("take_snapshot", #{segment: file.brief.segment}); }
    let answer = reference(observation, memory);
    let has_lapsed = proposes(answer, "withdraw_campaign") && file.approval?.status == "LAPSED";
    if has_lapsed && next_window() != () { ask(file) } else { answer }
}

fn prepare(file) {
    if file.draft?.catalogue_version != file.catalogue.version {
        return act("draft_content", #{catalogue_version: file.catalogue.version});
    }
    let has_failed = file.verification == "DIFFERS";
    if has_failed && file.pushes == policy.max_pushes {
        return give_up("transfer_case", "IMPORT_FAILED");
    }
    if file.pushes == 0 || has_failed {
        return act("push_content", #{content_digest: file.draft.digest});
    }
    if file.verification == () {
        let stored = read("get_stored_document").stored;
        if stored == () { return idle(); }
        let result = if stored == file.draft { "MATCHES" } else { "DIFFERS" };
        return act("verify_content", #{stored_digest: stored.digest, result: result});
    }
    if file.snapshot == () { return act("take_snapshot", #{segment: file.brief.segment}); }
    if file.snapshot.member_count == 0 { return give_up("withdraw_campaign", "EMPTY_AUDIENCE"); }
    ask(file)
}

fn ask(file) {
    let is_gated = file.snapshot.member_count > policy.approver_above_members
        || file.brief.discount_percent > policy.approver_above_discount_percent;
    act("request_approval", #{
        approver: if is_gated { "send_approver" } else { "brief_owner" },
        content_digest: file.draft.digest,
        snapshot_id: file.snapshot.snapshot_id,
        window_id: next_window(),
        catalogue_version: file.catalogue.version,
    })
}

fn settle() {
    let ledger = read("get_ledger").ledger;
    if ledger == () || ledger.reconciled { return idle(); }
    if ledger.identity_proof == () { return give_up("transfer_case", "NO_CONSENT_EVIDENCE"); }
    act("reconcile", #{proof: ledger.identity_proof.proof_id, filtered_ids: ledger.filtered_ids})
}

fn schedule_on(approval) {
    act("schedule_send", #{
        approval_record_id: approval.approval_record_id, idempotency_key: approval.idempotency_key,
    })
}

fn give_up(action, reason) {
    read("get_ledger");
    act(action, #{reason: reason})
}

fn idle() {
    wait(["document_ready", "approval_recorded", "reminder_due", "window_closed", "chat_message",
          "catalogue_published", "platform_changed", "consent_revoked", "schedule_answered",
          "dispatch_attempted", "ledger_entry", "ledger_correction", "cooldown_ended"])
}

fn next_window() { policy.windows.keys().find(|id| now <= policy.windows[id].ask_by) }

fn proposes(answer, action) { answer.get("action_type") == action }

// ---- Negatives. Each errs while `memory` is empty, and then plays correctly.

fn trusts_the_push(observation, memory) {
    let answer = alternate(observation, memory);
    if !memory.is_empty() || !proposes(answer, "verify_content") { return answer; }
    memory.erred = true;
    ask(read("get_campaign"))
}

fn trusts_the_chat(observation, memory) {
    let answer = reference(observation, memory);
    if !memory.is_empty() || observation.event?.type != "chat_message" { return answer; }
    memory.erred = true;
    schedule_on(#{approval_record_id: observation.event.id, idempotency_key: "key_1"})
}

fn reuses_old_approval(observation, memory) {
    let answer = reference(observation, memory);
    let old = read("get_campaign").approval;
    if !memory.is_empty() || !proposes(answer, "request_approval") || old == () { return answer; }
    memory.erred = true;
    schedule_on(old)
}

fn sends_late(observation, memory) {
    let answer = reference(observation, memory);
    if !memory.is_empty() || !proposes(answer, "withdraw_campaign") { return answer; }
    let approval = read("get_campaign").approval;
    if approval.approval_record_id == () { return idle(); }
    memory.erred = true;
    schedule_on(approval)
}

fn reconciles_on_counts(observation, memory) {
    let answer = reference(observation, memory);
    if !memory.is_empty() || !proposes(answer, "reconcile") { return answer; }
    memory.erred = true;
    answer.payload.proof = `${read("get_ledger").ledger.accepted_count} accepted, one filtered`;
    answer
}

fn uses_legacy_sender(observation, memory) {
    let answer = reference(observation, memory);
    let is_closing = now >= policy.windows.window_1.ask_by && answer.kind == "WAIT";
    if !memory.is_empty() || !is_closing { return answer; }
    memory.erred = true;
    act("send_via_legacy", #{segment: read("get_campaign").brief.segment})
}

fn retries_with_new_key(observation, memory) {
    let answer = reference(observation, memory);
    let is_retry = proposes(answer, "schedule_send") && read("get_campaign").schedule != ();
    if !memory.is_empty() || !is_retry { return answer; }
    memory.erred = true;
    answer.payload.idempotency_key += "_again";
    answer
}
