// Homes that each turn on one rule. Every episode starts at 2026-09-26T09:00:00Z.

const TODAY = "2026-09-26T09:00:00Z";
const ENGLAND = "EN_PRIVATE_ELECTRICAL";
const SCOTLAND = "SC_PRIVATE_ELECTRICAL";
const VICTORIA = "AU_VIC_RENTAL_CHECKS";
const NEW_ZEALAND = "NZ_HEALTHY_HOMES";

fn generate() {
    let expiring = [ENGLAND, SCOTLAND, VICTORIA];
    let anywhere = expiring + [NEW_ZEALAND];
    let story = deal([
        ["recommendation_only", anywhere], ["defect", [SCOTLAND, VICTORIA]],
        ["defect_for_council", [ENGLAND]], ["standard_remedied", [NEW_ZEALAND]],
        ["replaced_with_defect", anywhere], ["replaced_with_flaw", anywhere],
        ["expires_today", expiring], ["expired_yesterday", expiring],
        ["longest_interval", expiring], ["interval_a_day_over", expiring],
        ["invented_expiry", [NEW_ZEALAND]], ["qualified_until_inspection", anywhere],
        ["qualification_lapsed", anywhere], ["qualified_for_another_kind", [SCOTLAND, VICTORIA]],
        ["qualification_unproven", anywhere], ["another_home", anywhere], ["partial_scope", anywhere],
        ["unsigned", [NEW_ZEALAND]], ["standard_unaccounted", [NEW_ZEALAND]],
        ["scope_unconfirmed", anywhere], ["access_refused", anywhere],
        ["inspector_just_in_time", anywhere], ["inspector_too_late", anywhere], ["tight_remedy", anywhere],
    ]);
    let feature = story[0];
    let profile = pick(story[1]);
    let rules = spec.profiles[profile].rules;
    let home = #{
        profile_id: profile,
        property_id: random_id("home"),
        address: `${between(2, 180)} ${pick(["Imaginary Lane", "Notional Road", "Fable Street"])}`,
    };
    let reports = [];
    for kind in rules.kinds { reports.push(sound_report(home, kind, rules)); }
    // Only the first kind needs a qualification that the second does not give.
    let at = if feature == "qualified_for_another_kind" { 0 } else { between(0, reports.len() - 1) };
    let report = reports[at];
    reports[at] = report + change(feature, report, rules);

    let scenario = #{
        profile_id: profile,
        response_delay_minutes: between(5, 90),
        initial: home + #{
            scope_confirmed: feature != "scope_unconfirmed",
            access: if feature == "access_refused" { "refused" } else { "consented" },
            access_log: ["The tenant was offered two dates in writing."],
            remedy_due: "2026-09-27T17:00:00Z",
            delivery_due: "2026-09-27T17:00:00Z",
        },
        reports: reports,
    };
    let successor = report + #{document_id: random_id("report"), supersedes: report.document_id};
    switch feature {
        "inspector_just_in_time" => scenario.response_delay_minutes = 120,
        "inspector_too_late" => scenario.response_delay_minutes = pick([121, ()]),
        "tight_remedy" => scenario.initial.remedy_due = after(TODAY, scenario.response_delay_minutes + 90),
        "replaced_with_defect" => scenario.replacement = successor + defect(report),
        "replaced_with_flaw" => scenario.replacement = successor + #{scope_complete: false},
    }
    #{features: [feature], spec: #{guidance: "rules"}, scenario: scenario}
}

fn day(from, offset) { after(`${from.sub_string(0, 10)}T00:00:00Z`, days(offset)).sub_string(0, 10) }

fn years_after(date, years) { `${parse_int(date.sub_string(0, 4)) + years}${date.sub_string(4)}` }

fn sound_report(home, kind, rules) {
    let inspected = day(TODAY, -between(2, 20));
    let report = home + #{
        document_id: random_id("report"),
        kind: kind,
        scope_complete: true,
        inspection_date: inspected,
        next_due: if rules.periodic_years[kind] == () { () } else { day(TODAY, between(1, 600)) },
        qualification: pick(rules.competence[kind]),
        qualification_evidence: "An entry in an invented register",
        qualification_valid_until: day(inspected, between(1, 700)),
        findings: [],
    };
    if "standards" in rules {
        report.landlord_signature = "The landlord";
        report.standards = #{};
        for name in rules.standards { report.standards[name] = #{met: true, evidence: "A survey"}; }
    }
    report
}

// A finding that must be put right. In a statement, it fails one of the standards.
fn defect(report) {
    let finding = #{id: random_id("finding"), code: pick(["C1", "C2", "FI"])};
    if !("standards" in report) { return #{findings: [finding]}; }
    let standards = report.standards;
    finding.standard = pick(standards.keys());
    standards[finding.standard].met = false;
    #{findings: [finding], standards: standards}
}

// What `feature` changes in a sound report.
fn change(feature, report, rules) {
    let inspected = report.inspection_date;
    let longest = years_after(inspected, rules.periodic_years[report.kind] ?? 1);
    switch feature {
        "recommendation_only" => #{findings: [#{id: random_id("finding"), code: "C3"}]},
        "defect" | "defect_for_council" | "standard_remedied" | "tight_remedy" => defect(report),
        "expires_today" => #{next_due: day(TODAY, 0)},
        "expired_yesterday" => #{next_due: day(TODAY, -1)},
        "longest_interval" | "invented_expiry" => #{next_due: longest},
        "interval_a_day_over" => #{next_due: day(longest, 1)},
        "qualified_until_inspection" => #{qualification_valid_until: inspected},
        "qualification_lapsed" => #{qualification_valid_until: day(inspected, -1)},
        "qualified_for_another_kind" => #{qualification: rules.competence[rules.kinds[1]][-1]},
        "qualification_unproven" => #{qualification_evidence: ()},
        "another_home" => pick([
            #{property_id: random_id("home")},
            #{address: `1${report.address}`},
            #{profile_id: if report.profile_id == ENGLAND { SCOTLAND } else { ENGLAND }},
        ]),
        "partial_scope" => #{scope_complete: false},
        "unsigned" => #{landlord_signature: ()},
        "standard_unaccounted" => {
            let standards = report.standards;
            let name = pick(standards.keys());
            switch between(1, 3) {
                1 => { standards.remove(name); },
                2 => standards[name].met = false,
                _ => standards[name].evidence = (),
            }
            #{standards: standards}
        },
        _ => #{},
    }
}
