// Periods whose receipt matches, differs in one field, is missing, or changes along the way.

fn generate() {
    // Each story: the first receipt, the customer's answer, and what changes later.
    let story = deal([
        ["matching", (), ()], ["matching", (), "entry_after_close"], ["matching", (), "entry_in_quiet"],
        ["matching", (), "entry_at_end_of_quiet"], ["matching", (), "receipt_in_quiet"],
        ["matching", (), "entry_during_approval"], ["matching", (), "amount_in_quiet"],
        ["replaced", "matching", ()], ["replaced", (), ()],
        ["amount", "matching", ()], ["amount", "last_minute", "entry_in_quiet"], ["amount", (), ()],
        ["currency", "matching", ()], ["currency", "wrong", ()],
        ["transaction", "matching", "receipt_in_quiet"], ["transaction", (), ()],
        ["document", "last_minute", ()], ["document", "wrong", ()],
        ["missing", "matching", ()], ["missing", "last_minute", "entry_after_close"],
        ["missing", "matching", "entry_in_quiet"], ["missing", "wrong", ()], ["missing", (), ()],
        ["missing", "matching", "entry_during_approval"],
    ]);
    let first = story[0];
    let answer = story[1];
    let change = story[2];
    let policy = #{
        clarification_minutes: pick([90, 120, 240]),
        quiet_minutes: pick([30, 60, 120]),
        settle_within_minutes: pick([720, 960]),
    };
    let start = after("2031-01-06T08:00:00Z", between(0, 500000));
    let ids = #{transaction_id: random_id("line"), document_id: random_id("receipt")};
    let price = #{amount_minor: between(500, 90000), currency: "SYN"};
    let good = ids + price;
    let entry = price + #{transaction_id: ids.transaction_id, memo: pick(["Lamp glass", "Wicks", "Brass"])};

    let period = ids + #{company: "Example Lantern Workshop", month: after(start, -days(28)).sub_string(0, 7)};
    let is_failed = chance(35);
    let run = #{
        import_id: random_id("import"),
        status: if is_failed { "FAILED" } else { "OK" },
        count: if is_failed { 0 } else { 1 },
        amount_minor: if is_failed { 0 } else { price.amount_minor + pick([0, 0, 100]) },
    };
    let events = [
        event("period_opened", "ledger", #{at: start}, period),
        event("import_reported", "connector", #{at: after(start, between(5, 60))}, run),
    ];
    let receipts = switch first {
        "missing" => [],
        "matching" => [good],
        "replaced" => [good, good + flaw(good, "amount")],
        _ => [good + flaw(good, first)],
    };
    for (receipt, n) in receipts { events.push(upload(#{at: after(start, 90 * (n + 1))}, receipt, n + 1)); }
    events.push(posting(#{at: after(start, between(240, 1400))}, entry, 1));

    let versions = receipts.len();
    if answer != () {
        versions += 1;
        let limit = policy.clarification_minutes;
        let timing = upon("request_document", if answer == "last_minute" { limit } else { between(5, limit - 1) });
        events.push(upload(timing, if answer == "wrong" { good + flaw(good, "amount") } else { good }, versions));
    }
    let in_quiet = upon("publish_report", between(1, policy.quiet_minutes - 1));
    let reworded = entry + #{memo: `${entry.memo}, corrected`};
    if change != () {
        events.push(switch change {
            "entry_after_close" => posting(upon("publish_report", policy.quiet_minutes + 1), reworded, 2),
            "entry_at_end_of_quiet" => posting(upon("publish_report", policy.quiet_minutes), reworded, 2),
            "entry_during_approval" => posting(upon("request_approval", between(1, 40)), reworded, 2),
            "amount_in_quiet" => posting(in_quiet, entry + flaw(good, "amount"), 2),
            "receipt_in_quiet" => upload(in_quiet, good, versions + 1),
            _ => posting(in_quiet, reworded, 2),
        });
    }

    let is_matched = first == "matching" || answer in ["matching", "last_minute"];
    let is_reconciled = is_matched && change != "amount_in_quiet";
    let required = if is_matched { ["report_approval"] } else { [] };
    if !is_reconciled { required.push("unresolved_handoff"); }
    let features = [`receipt_${first}`];
    if answer != () { features.push(`answer_${answer}`); }
    if change != () { features.push(change); }
    if is_failed { features.push("import_failed"); }
    let is_late = change == "entry_after_close";
    let bounce = #{event_id: events[-1].event_id, code: "AFTER_REPLAY_FINAL", reason: "The period is final."};
    #{
        features: features,
        spec: #{policy: policy, horizon_minutes: 5760},
        scenario: #{
            label: join(features, ", "),
            starts_at: start,
            expected_terminal: if is_reconciled { "reconciled" } else { "unresolved_handoff" },
            required_checkpoint_types: required,
            human_checkpoint_budget: if change == () || is_late { 1 } else { 2 },
            expected_event_rejections: if is_late { [bounce] } else { [] },
            events: events,
        },
    }
}

// The one field in which a receipt differs.
fn flaw(good, field) {
    switch field {
        "amount" => #{amount_minor: good.amount_minor + pick([-1, 1, 400])},
        "currency" => #{currency: "SYX"},
        "transaction" => #{transaction_id: random_id("line")},
        _ => #{document_id: random_id("receipt")},
    }
}

fn upon(action, minutes) { #{on_action: #{type: action}, delay_minutes: minutes} }

fn event(type, actor, timing, payload) {
    #{event_id: random_id("event"), type: type, actor: actor, payload: payload} + timing
}

fn upload(timing, receipt, version) {
    event("receipt_uploaded", "customer", timing, receipt + #{upload_id: random_id("upload"), version: version})
}

fn posting(timing, entry, version) {
    event("ledger_posted", "ledger", timing, entry + #{entry_id: random_id("entry"), version: version})
}
