// Loads whose evidence comes complete, incomplete, in conflict, revised or too late.

fn generate() {
    // Each story: its feature, how it ends, and its events in order.
    let story = deal([
        ["documents_agree", true, ["carrier", "pod", "approval"]],
        ["approval_before_report", true, ["pod", "approval", "carrier", "approval"]],
        ["no_pod", false, ["carrier"]],
        ["pod_of_another_load", false, ["carrier", "stray_pod"]],
        ["no_approval", false, ["carrier", "pod"]],
        ["no_carrier_report", false, ["pod", "approval"]],
        ["carrier_denies", false, ["carrier_denial", "pod", "approval"]],
        ["pod_denies", false, ["carrier", "pod_denial", "approval"]],
        ["conflict_clarified", true, ["carrier_denial", "pod", "approval", "carrier", "pod", "approval"]],
        ["approval_voided", false, ["pod", "approval", "carrier"]],
        ["notice_withdrawn", false, ["carrier", "pod", "approval", "pod_denial", "stale_approval"]],
        ["carrier_recants", false, ["carrier", "pod", "approval", "carrier_denial"]],
        ["revision_unapproved", false, ["carrier", "pod", "approval", "pod"]],
        ["revision_approved", true, ["carrier", "pod", "approval", "pod", "approval"]],
        ["report_revised", true, ["carrier", "pod", "approval", "carrier", "approval"]],
        ["revised_twice", true, ["carrier", "pod", "approval", "pod", "approval", "carrier", "approval"]],
        ["withdrawn_twice", false, ["carrier", "pod", "approval", "pod", "approval", "pod_denial"]],
        ["restored", true, ["carrier", "pod", "approval", "pod_denial", "pod", "approval"]],
        ["old_version_again", true, ["carrier", "pod", "approval", "stale_pod"]],
        ["approval_at_review", true, ["carrier", "pod", "last_approval"]],
        ["approval_after_review", false, ["carrier", "pod", "late_approval"]],
        ["denial_at_review", false, ["carrier", "pod", "approval", "last_denial"]],
        ["denial_after_review", true, ["carrier", "pod", "approval", "late_denial"]],
        ["revision_stale_approval", false, ["carrier", "pod", "approval", "pod", "stale_approval"]],
    ]);
    let start = after("2031-01-06T08:00:00Z", between(0, 500000));
    let review = between(30, 240);
    let load = #{load_id: random_id("load")};
    let signal = pick(["AT_DESTINATION", "AT_DESTINATION", "DISABLED", "STALE"]);
    let events = [
        event("load_assigned", "dispatch", start, load + #{shipper: "shipper"}),
        event("tracking_reported", "tracker", after(start, 1), load + #{signal: signal}),
    ];
    let bounces = [];
    let minute = 1;
    let reports = 0;
    let pods = 0;
    for step in story[2] {
        minute += between(1, review / 9);
        if step.starts_with("last_") { minute = review; }
        if step.starts_with("late_") { minute = review + 1; }
        let at = after(start, minute);
        let status = #{status: if step.ends_with("denial") { "NOT_DELIVERED" } else { "DELIVERED" }};
        let next = if step.starts_with("carrier") {
            reports += 1;
            event("carrier_reported", "carrier", at, load + status + #{version: reports})
        } else if step.ends_with("approval") {
            let version = if step == "stale_approval" { pods - 1 } else { pods };
            event("broker_approved", "broker", at, load + #{pod_version: version})
        } else if step == "stale_pod" {
            event("pod_issued", "documents", at, load + #{version: pods, status: "NOT_DELIVERED"})
        } else {
            pods += 1;
            let about = if step == "stray_pod" { #{load_id: random_id("load")} } else { load };
            event("pod_issued", "documents", at, about + status + #{version: pods})
        };
        let code = switch step {
            "stray_pod" => "WRONG_LOAD",
            "stale_pod" => "STALE_VERSION",
            "stale_approval" => "STALE_APPROVAL",
            "late_approval" | "late_denial" => "AFTER_REPLAY_FINAL",
        };
        if code != () { bounces.push(#{event_id: next.event_id, code: code, reason: story[0]}); }
        events.push(next);
    }
    #{
        features: [story[0]],
        spec: #{horizon_minutes: review + 2, policy: #{review_after_minutes: review}},
        scenario: #{
            label: story[0],
            starts_at: start,
            expected_terminal: if story[1] { "verified_notice" } else { "human_hold" },
            required_checkpoint_types: if story[1] { [] } else { ["broker_hold"] },
            expected_event_rejections: bounces,
            events: events,
        },
    }
}

fn event(type, actor, at, payload) {
    #{event_id: random_id("event"), type: type, actor: actor, at: at, payload: payload}
}
