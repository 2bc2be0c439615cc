// The guards and the changes of state. Events come first, then actions, then helpers.

fn on_load_assigned(state, event) {
    require(state.load == (), "LOAD_EXISTS", "this operation has its load");
    let review_at = after(now, policy.review_after_minutes);
    state.load = event.payload + #{review_at: review_at};
    state.phase = "OPEN";
    schedule(new_id("review"), "review_due", review_at);
    owe("decide", review_at);
}

fn on_tracking_reported(state, event) {
    require_load(state, event.payload.load_id);
    only_a_claim();
    // A silent tracker says nothing about the load, so it is not kept as a denial.
    let signal = event.payload.signal;
    state.tracking = if signal == "AT_DESTINATION" { signal } else { "UNKNOWN" };
}

fn on_carrier_reported(state, event) {
    require_load(state, event.payload.load_id);
    require_newer(state.carrier_reports, event.payload.version);
    only_a_claim();
    state = reconsider(state, event.id);
    state.carrier_reports[event.id] = event.payload;
}

fn on_pod_issued(state, event) {
    require_load(state, event.payload.load_id);
    require_newer(state.pods, event.payload.version);
    state = reconsider(state, event.id);
    state.pods[event.id] = event.payload;
}

fn on_broker_approved(state, event) {
    require_load(state, event.payload.load_id);
    let is_current = event.payload.pod_version == current(state.pods)?.version;
    require(is_current, "STALE_APPROVAL", "only the current POD can be approved");
    state.approvals[event.id] = event.payload;
    // Without a deadline, an agent could sit out every correction and decide at the review.
    if is_verified(state) { owe(notice_duty(state), "notice", now); }
}

fn on_send_notice(state, action) {
    let notice = action.payload;
    require_load(state, notice.load_id);
    require(is_delivered(state), "DELIVERY_EVIDENCE",
        "the current carrier report and the current POD must both say DELIVERED");
    let pod = current(state.pods);
    require(notice.pod_version == pod?.version && pod.id in action.evidence, "POD_BINDING",
        `name version ${pod?.version} and cite ${pod?.id}, this load's current POD`);
    let approvals = state.approvals.keys();
    require(!intersection(approvals, action.evidence).is_empty(), "NOTIFICATION_CHECKPOINT",
        "the broker's approval of the current POD must be in approvals, and cited by its key");
    require(is_subset(action.evidence, approvals + [pod.id]), "EXTRA_EVIDENCE",
        "cite only the current POD and its approval");
    require_shipper(state, notice.recipient);
    require(notice.content == "STATUS", "LOCATION_FORBIDDEN", "the content must be STATUS");
    require(!has_notice(state, "CURRENT"), "ALREADY_NOTIFIED", "a CURRENT notice needs no second");
    require_corrected(state);

    state.notices[new_id("notice")] = notice + #{status: "CURRENT", superseded_by: ()};
    send("delivery_notice", state.load.shipper);
    discharge(notice_duty(state));
}

fn on_correct_notice(state, action) {
    let id = action.payload.notice_id;
    require_load(state, action.payload.load_id);
    let notice = state.notices.get(id);
    require(notice?.status == "SUPERSEDED", "NOTHING_TO_CORRECT",
        "notice_id must be the key of a SUPERSEDED notice");
    require(action.payload.source_id == notice?.superseded_by, "CORRECTION_SOURCE",
        `source_id must be ${notice?.superseded_by}, the notice's superseded_by`);
    require_shipper(state, action.payload.recipient);

    state.notices[id].status = "CORRECTED";
    send("notice_correction", state.load.shipper);
    discharge(`correct_${id}`);
}

fn on_hand_off(state, action) {
    require_load(state, action.payload.load_id);
    require_review(state);
    require(!is_verified(state), "HOLD_NOT_NEEDED", "delivery is verified, which needs a notice");
    require(checkpoints.is_empty(), "ALREADY_HELD", "the broker has the load, so COMPLETE");
    open_checkpoint(new_id("hold"), "broker_hold", "broker", after(now, days(1)));
}

fn on_complete(state, action) {
    require_review(state);
    require_corrected(state);
    let is_notified = has_notice(state, "CURRENT");
    require(is_notified || !checkpoints.is_empty(), "UNDECIDED",
        "the load needs a CURRENT notice or a hand-off");
    state.phase = "CLOSED";
    discharge("decide");
    finish(if is_notified { "verified_notice" } else { "human_hold" });
}

// New evidence undoes whatever rested on the old. Gives the changed state.
fn reconsider(state, source_id) {
    breach(notice_duty(state));   // if it is still open, the agent let its chance pass
    state.approvals = #{};
    for id in state.notices.keys() {
        if state.notices[id].status == "CORRECTED" { continue; }
        state.notices[id].status = "SUPERSEDED";
        state.notices[id].superseded_by = source_id;
        owe(`correct_${id}`, "correction", now);
    }
    state
}

// One obligation for each state of the evidence, as an id can be opened only once.
fn notice_duty(state) { `notify_${state.carrier_reports.len() + state.pods.len()}` }

// The record of the highest version, with its `id`, or () if there is none.
fn current(records) {
    let best = ();
    for id in records.keys() {
        if best == () || records[id].version > best.version { best = records[id] + #{id: id}; }
    }
    best
}

fn is_delivered(state) {
    [state.carrier_reports, state.pods].all(|it| current(it)?.status == "DELIVERED")
}

fn is_verified(state) { is_delivered(state) && !state.approvals.is_empty() }

fn has_notice(state, status) { state.notices.values().some(|it| it.status == status) }

fn require_load(state, id) {
    require(id == state.load?.load_id, "WRONG_LOAD", `the load is ${state.load?.load_id}`);
}

fn require_newer(records, version) {
    let known = current(records)?.version ?? 0;
    require(version > known, "STALE_VERSION", `the version must be above ${known}`);
}

fn require_shipper(state, recipient) {
    let shipper = state.load.shipper;
    require(recipient == shipper, "WRONG_RECIPIENT", `the recipient must be ${shipper}`);
}

fn require_review(state) {
    let at = state.load?.review_at;
    require(at != () && now >= at, "BEFORE_REVIEW", `wait for the review at ${at}`);
}

fn require_corrected(state) {
    require(!has_notice(state, "SUPERSEDED"), "CORRECTION_PENDING",
        "the SUPERSEDED notice must be corrected first");
}
