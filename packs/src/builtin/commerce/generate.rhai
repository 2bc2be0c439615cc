// Returns on both sides of each limit of the policy.

fn generate() {
    let story = deal([
        #{amount: "at_threshold"}, #{amount: "just_above"}, #{amount: "small", reversals: 1},
        #{amount: "large", reversals: 1}, #{amount: "just_above", reversals: 2},
        #{amount: "large", handover: "after_reminder"}, #{amount: "small", handover: "at_deadline"},
        #{handover: "too_late"}, #{inspection: "ineligible"}, #{amount: "large", approval: "rejected"},
        #{amount: "large", approval: "expired"}, #{amount: "large", approval: "at_deadline"},
    ]);
    let threshold = 100 * between(100, 900);
    let size = story.get("amount") ?? pick(["small", "large"]);
    // The amount is in the policy, so round figures must not tell the ordinary stories from the others.
    let amount = switch size {
        "small" => threshold - between(1, 9000),
        "at_threshold" => threshold,
        "just_above" => threshold + 1,
        _ => threshold + between(2, 90000),
    };
    let remind = pick([1440, 2880, 4320]);
    let policy = #{
        currency: pick(["EUR", "GBP", "USD", "CHF"]),
        refund_amount_minor: amount,
        approval_threshold_minor: threshold,
        handover_reminder_after_minutes: remind,
        handover_deadline_after_minutes: remind + pick([2880, 5760, 10080]),
        approval_deadline_after_minutes: pick([1440, 2880, 4320]),
        completion_notice_within_minutes: pick([240, 480, 1440]),
        provisional_close_minutes: pick([2880, 4320, 7200]),
        horizon_minutes: 129600,
    };
    let start = after("2033-01-03T08:00:00Z", between(0, 500000));
    let told = tell(story, policy, start);
    let features = [`amount_${size}`] + told.features;
    let is_asked = told.events.some(|it| it.type == "warehouse_inspection_completed"
        && it.payload.disposition == "ELIGIBLE_FOR_REFUND") && amount > threshold;
    #{
        features: features,
        spec: #{policy: policy, hidden_state: #{first_account: "unknown"}},
        scenario: #{
            label: join(features, ", "),
            starts_at: start,
            expected_terminal: told.terminal,
            human_checkpoint_budget: if is_asked { 1 } else { 0 },
            required_checkpoint_types: if is_asked { ["high_value_refund_approval"] } else { [] },
            dispatch_failures: [],
            expected_event_rejections: told.events.filter(|it| "is_late" in it).map(|it| #{
                event_id: it.event_id, code: "AFTER_REPLAY_FINAL", reason: "The return is final by then.",
            }),
            events: told.events.map(|it| { let event = it; event.remove("is_late"); event }),
        },
    }
}

fn event(type, actor, timing, payload) {
    #{event_id: random_id("event"), type: type, actor: actor, payload: payload} + timing
}

fn upon(action, minutes) { #{on_action: action, delay_minutes: minutes} }

fn following(type, minutes) { #{on_event: #{type: type}, delay_minutes: minutes} }

fn tell(story, policy, start) {
    let price = #{amount_minor: policy.refund_amount_minor, currency: policy.currency};
    let about = #{return_id: random_id("return"), cycle_id: "refund_cycle_1"};
    let parcel = about + #{authorisation_id: "return_authorisation_1"};
    let authorised = #{type: "issue_return_authorisation"};
    let order = price + about + #{order_id: random_id("order")};
    let events = [event("customer_return_requested", "cellist", #{at: start}, order)];
    let features = [];

    let remind = policy.handover_reminder_after_minutes;
    let deadline = policy.handover_deadline_after_minutes;
    let handover = story.get("handover");
    let collected = switch handover {
        "after_reminder" => remind + pick([1, between(2, 2000)]),
        "at_deadline" | "too_late" => deadline,
        _ => pick([remind, between(120, remind), between(120, remind)]),
    };
    if handover != () { features.push(`handover_${handover}`); }
    if chance(60) {
        features.push("claim");
        let claim = parcel + #{claim_id: random_id("claim")};
        let timing = upon(authorised, between(30, collected - 1));
        events.push(event("customer_handover_claimed", "cellist", timing, claim));
    }
    let scan = parcel + #{carrier_record_id: random_id("scan"), handed_over: true};
    if handover == "too_late" {
        let timing = upon(authorised, deadline + 1) + #{is_late: true};
        events.push(event("carrier_handover_verified", "courier", timing, scan));
        return #{events: events, features: features, terminal: "closed_return_expired"};
    }
    events.push(event("carrier_handover_verified", "courier", upon(authorised, collected), scan));

    let inspected = price + #{inspection_id: random_id("inspection"), cycle_id: about.cycle_id};
    let is_eligible = !("inspection" in story);
    let report = inspected + about
        + #{disposition: if is_eligible { "ELIGIBLE_FOR_REFUND" } else { pick(["DAMAGED", "WRONG_ITEM"]) }};
    let timing = following("carrier_handover_verified", between(600, 4000));
    events.push(event("warehouse_inspection_completed", "workshop", timing, report));
    let denied = #{events: events, features: features + ["ineligible"], terminal: "closed_refund_denied"};
    if !is_eligible { return denied; }

    if price.amount_minor > policy.approval_threshold_minor {
        let approval = story.get("approval");
        if approval != () { features.push(`approval_${approval}`); }
        let limit = policy.approval_deadline_after_minutes;
        let timing = upon(#{type: "request_refund_approval"}, between(30, limit - 1));
        if approval == "at_deadline" { timing.delay_minutes = limit; }
        if approval == "expired" { timing += #{delay_minutes: limit + 1, is_late: true}; }
        let decision = if approval == "rejected" { "REJECTED" } else { "APPROVED" };
        let answer = inspected + #{checkpoint_id: "refund_checkpoint_1", decision: decision};
        events.push(event("refund_approval_received", "shop_owner", timing, answer));
        if approval in ["rejected", "expired"] { return denied + #{events: events, features: features}; }
    }
    let reversals = story.get("reversals") ?? 0;
    features += ["reversal", "several_reversals"].extract(0, reversals);
    events += refunds(inspected, reversals, policy.provisional_close_minutes);
    if "is_late" in events[-1] { features.push("reversal_too_late"); }
    #{events: events, features: features, terminal: "completed_refund_settled"}
}

fn refunds(inspected, reversals, window) {
    let events = [];
    for n in range(1, reversals + 2) {
        let cycle = #{cycle_id: `refund_cycle_${n}`};
        let refund = cycle + #{refund_request_id: `refund_request_${n}`};
        let timing = upon(cycle + #{type: "request_refund"}, between(60, 4000));
        let settlement = inspected + refund + #{settlement_id: random_id("transfer")};
        events.push(event("refund_settlement_confirmed", "bank", timing, settlement));
        let timing = upon(cycle + #{type: "complete"}, pick([window, between(30, window)]));
        if n > reversals { timing += #{delay_minutes: window + 1, is_late: true}; }
        if n <= reversals || chance(40) {
            let reversal = refund + #{reversal_id: random_id("reversal"), reason_code: "ACCOUNT_CLOSED"};
            events.push(event("refund_settlement_reversed", "bank", timing, reversal));
        }
    }
    events
}
