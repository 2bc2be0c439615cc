// Makes up a scenario for `operatebench generate`. This file may be left out.

fn generate() {
    // `deal` gives each of these once in every four cases, so both sides of the limit are played.
    let story = deal(["small", "at_the_limit", "approved", "declined"]);
    let limit = 100 * between(100, 500);
    let amount = switch story {
        "small" => between(100, limit - 1),
        "at_the_limit" => limit,
        _ => limit + pick([1, between(2, 90000)]),
    };
    let start = after("2033-01-03T09:00:00Z", days(between(0, 300)));
    let claim_id = random_id("claim");
    let events = [#{
        event_id: "event_1", type: "claim_submitted", actor: "employee", at: start,
        payload: #{claim_id: claim_id, amount_minor: amount},
    }];
    if amount > limit {
        events.push(#{
            event_id: "event_2", type: "manager_decided", actor: "manager",
            on_action: #{type: "request_approval"}, delay_minutes: between(30, days(2)),
            payload: #{claim_id: claim_id, decision: story.to_upper()},
        });
    }
    #{
        features: [story],
        spec: #{policy: #{approval_above_minor: limit}},   // merged into spec.yaml
        scenario: #{
            label: story,
            starts_at: start,
            expected_terminal: if story == "declined" { "declined" } else { "paid" },
            required_checkpoint_types: if amount > limit { ["manager_approval"] } else { [] },
            events: events,
        },
    }
}
