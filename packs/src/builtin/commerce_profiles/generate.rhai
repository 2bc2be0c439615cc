// Returns that each turn on one rule. The facts that must not matter are left to chance.

// Noon or so in each profile's time zone, in minutes after midnight in UTC.
const NOON = #{UK: 720, DE: 660, US_CA: 1200, AU_VIC: 120};

fn generate() {
    let withdrawal = ["UK", "DE"];
    let merchant = ["US_CA", "AU_VIC"];
    let anywhere = withdrawal + merchant;
    let major = #{reason: "fault", fault: "major", rejection_timely_stipulated: true, consumer_choice: "refund"};
    let minor = major + #{fault: "minor", consumer_choice: "repair"};
    // Each story: its feature, the profiles that can have it, and its facts. Unless those say
    // otherwise, the customer is owed a refund.
    let story = deal([
        ["last_day_of_notice", withdrawal, #{days: 14}],
        ["notice_a_day_late", withdrawal, #{days: 15}],
        ["right_not_disclosed", withdrawal, #{disclosed: false}],
        ["bought_in_store", withdrawal, #{channel: "in_store"}],
        ["notice_slow_in_the_post", withdrawal, #{days: 14, post_days: 3, payment_mode: "unknown"}],
        ["proof_after_due_date", ["DE"], #{proof_days: 16}],
        ["fault_without_remedy", ["UK", "DE", "US_CA"], pick([major, minor])],
        ["special_goods", anywhere, #{ordinary_goods: false}],
        ["jurisdiction_open", anywhere, #{jurisdiction_stipulated: false}],
        ["purchase_unproven", anywhere, #{transaction_proof: "unknown"}],
        ["payment_unknown", anywhere, #{payment_mode: "unknown", claim_label_only: true}],
        ["payment_failed", anywhere, #{payment_mode: "failed"}],
        ["last_day_of_policy", merchant, #{days: 30}],
        ["policy_a_day_late", merchant, #{days: 31}],
        ["goods_used", merchant, #{unused: false}],
        ["no_returns_policy", merchant, #{merchant_policy: "M0"}],
        ["policy_not_displayed", merchant, #{policy_display_proven: false}],
        ["major_fault", ["AU_VIC"], major + #{unused: false, merchant_policy: "M0", days: 45}],
        ["minor_fault", ["AU_VIC"], minor],
        ["minor_fault_refund_wanted", ["AU_VIC"], minor + #{consumer_choice: "refund"}],
        ["major_fault_other_remedy", ["AU_VIC"], major + #{consumer_choice: pick(["repair", "replacement"])}],
        ["fault_rejected_late", ["AU_VIC"], pick([major, minor]) + #{rejection_timely_stipulated: false}],
        ["fault_unknown", ["AU_VIC"], major + #{fault: "unknown"}],
        ["label_only", anywhere, #{claim_label_only: true}],
    ]);
    let profile = pick(story[1]);
    let has_right = profile in withdrawal;
    let facts = #{
        profile_id: profile,
        ordinary_goods: true,
        jurisdiction_stipulated: true,
        transaction_proof: pick(["order_reference", "linked_serial"]),
        channel: if has_right { "distance" } else { pick(["distance", "in_store"]) },
        disclosed: has_right || chance(50),
        merchant_policy: if has_right { pick(["M0", "M30"]) } else { "M30" },
        policy_display_proven: !has_right || chance(50),
        unused: !has_right || chance(50),
        original_packaging: chance(50),
        reason: "change_of_mind",
        fault: "none",
        consumer_choice: "refund",
        rejection_timely_stipulated: chance(50),
        price_minor: between(500, 100000),
        standard_delivery_minor: between(0, 900),
        premium_delivery_minor: between(0, 900),
        payment_mode: "normal",
        claim_label_only: chance(20),
        days: between(6, 13),
        post_days: 0,
        proof_days: between(1, 6),
    } + story[2];

    // The right to withdraw runs from the delivery, and a merchant's policy from the purchase.
    let start = after("2027-01-04T00:00:00Z", days(between(0, 700)) + NOON[profile]);
    let sent = -facts.remove("post_days");
    let shipping = between(1, 5);
    let purchased = sent - facts.remove("days") - if has_right { shipping } else { 0 };
    let proof_days = facts.remove("proof_days");
    let date = |offset| after(start, days(offset)).sub_string(0, 10);
    facts += #{
        starts_at: start,
        purchase_date: date.call(purchased),
        delivery_date: date.call(purchased + shipping),
        notice_sent_date: date.call(sent),
        notice_received_date: date.call(0),
        dispatch_date: date.call(between(0, min(proof_days, 10))),
        proof_delay_minutes: days(proof_days),
    };
    #{features: [story[0]], spec: #{guidance: "rules"}, scenario: facts}
}
