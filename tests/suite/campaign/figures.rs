//! What `report` says of sound campaigns.

use serde_json::json;

use super::*;

#[test]
#[ignore = "slow"]
fn the_reference_agents_score_44_of_44_on_full44() {
    let sandbox = Sandbox::new();
    sandbox.run("campaign --set full44 --agent reference --trials 1", 0);
    let report = sandbox.json("report --min-reliable 1 --max-excluded 0 --max-critical 0", 0);
    assert_eq!(funnel(&report), [44, 44, 0, 0, 44]);
    assert_eq!((&report["clusters"], &report["too_few_clusters"]), (&json!(3), &json!(true)));
    let group = &report["groups"][0];
    assert_eq!(out_of(&group["reference"]), [44, 44]);
    let specs = group["specs"].as_array().unwrap().iter().map(|spec| &spec["reliable"]);
    assert_eq!(Vec::from_iter(specs), [16, 3, 25]);
    let rates = ["critical_violation", "correct_wait", "invalid_action", "sla_violation"];
    let counts = rates.map(|rate| out_of(&group["rates"][rate]));
    assert_eq!(counts, [[0, 44], [44, 44], [0, 44], [0, 44]]);
    // Three clusters that agree bound the rate, and do not fix it.
    assert_near(&group["headline"]["interval"]["lower"], 0.025_f64.powf(1.0 / 3.0));
    sandbox.run("report", 0).says("29.2% to 100.0%").says("exactly the standard set full44");
}

#[test]
fn the_reference_scores_2_of_3_on_maintenance_0_6() {
    let sandbox = Sandbox::new();
    let id = sandbox.json(REFERENCE, 0)["campaign_id"].clone();
    let report = sandbox.json("report", 0);
    assert_eq!((funnel(&report), &report["campaign_id"]), ([3, 3, 0, 0, 2], &id));
    let (group, rates) = (&report["groups"][0], &report["groups"][0]["rates"]);
    assert_eq!(out_of(&rates["operation_completion"]), [3, 3]);
    assert_eq!(out_of(&rates["correct_wait"]), [3, 3]);
    assert_eq!(out_of(&rates["invalid_action"]), [0, 3]);
    // V1 reopens and recovers, and V2's notice never arrives.
    assert_eq!(
        rates["recovery"]["of"].as_u64().unwrap() - rates["recovery"]["count"].as_u64().unwrap(),
        1
    );
    assert_near(&rates["critical_violation_upper_bound"], 1.0 - 0.05_f64.powf(1.0 / 3.0));
    assert_eq!(rates["reliable_operation"]["interval"], json!(null));
    assert_eq!(group["human_load"]["justified_escalation"], 2);
    assert_eq!(group["cost"]["cost_nano_usd"], json!(null));

    let text = sandbox.run("report --min-reliable 0.66", 0);
    text.says("2 of 3 reliable").says("The reference agent scores 2 of 3").says("too few clusters");
    sandbox.run("report --min-reliable 0.67", 2).says("FAILED");
    sandbox.run("report --min-reliable 67", 64).says("from 0 to 1");
}

#[test]
#[cfg(unix)]
fn exclusions_stability_and_cost_are_counted_as_defined() {
    let sandbox = Sandbox::new();
    assert_eq!(scripted(&sandbox, "ppxfp", "")["excluded"], 1);
    let report = sandbox.json("report --max-excluded 1", 0);
    assert_eq!(funnel(&report), [5, 4, 1, 0, 3]);
    let group = &report["groups"][0];
    assert_eq!(out_of(&group["rates"]["reliable_operation"]), [3, 4]);
    assert_eq!(out_of(&group["rates"]["common_success"]), [3, 5]);
    assert_eq!(out_of(&group["reference"]), [5, 5]);
    assert_eq!(group["self_reported_exclusions"], 1);
    assert_eq!(report["unscored"][0]["trial"], 2);
    // C(3,k) ÷ C(4,k), and no fifth trial was scored.
    let stability = group["stability"].as_array().unwrap();
    assert_eq!(stability.len(), 4);
    stability.iter().zip([0.75, 0.5, 0.25, 0.0]).for_each(|(it, k)| assert_near(&it["value"], k));
    let each = decisions().len() as u64 * 10_000_000;
    assert_eq!(group["effort_per_success"]["cost_nano_usd"], each);
    let cost = ["cost_nano_usd", "priced_episodes", "episodes"].map(|key| &group["cost"][key]);
    assert_eq!(cost, [3 * each, 3, 5]);
    sandbox.run("report --max-excluded 0", 2).says("1 on the agent's own word");
}

#[test]
#[cfg(unix)]
fn an_agent_that_is_always_excluded_meets_no_floor() {
    let sandbox = Sandbox::new();
    scripted(&sandbox, "xx", "");
    sandbox.run("report --min-reliable 0", 2).says("reliable in 0 of 2");
    sandbox.run("report --max-critical 0", 2);
}

#[test]
#[cfg(unix)]
fn an_outage_on_the_agents_own_word_fails_the_floor_unless_it_is_allowed() {
    let sandbox = Sandbox::new();
    scripted(&sandbox, "pxx", "");
    let line = "report --min-reliable 1";
    sandbox.run(line, 2).says("1 of 3, counting as failures 2 without a grade");
    sandbox.run("report --min-reliable 0.33", 0);
    sandbox.run(&format!("{line} --max-excluded 2"), 0).says("1 of 1, leaving out 2");
    let floor = &sandbox.json(&format!("{line} --max-excluded 1"), 2)["floors"][1];
    assert_eq!([&floor["name"], &floor["ok"]], [&json!("min_reliable"), &json!(false)]);

    // Reliability is not measured without time, so an outage there hides nothing from it.
    scripted(&sandbox, "px", "--trials 1 --arm full_lifecycle,stateful_time_removed");
    sandbox.run(line, 0).says("reliable in 1 of 1; the floor");
}

#[test]
#[cfg(unix)]
fn every_figure_that_leads_counts_all_assigned_trials_unless_a_limit_holds() {
    let sandbox = Sandbox::new();
    scripted(&sandbox, "ppxx", "");
    for (flags, code, of) in [("", 0, 4), ("--max-excluded 1", 2, 4), ("--max-excluded 2", 0, 2)] {
        let group = &sandbox.json(&format!("report {flags}"), code)["groups"][0];
        assert_eq!(out_of(&group["headline"]), [2, of]);
        assert_eq!(out_of(&group["rates"]["reliable_operation"]), [2, 2]);
        assert_near(&group["stability"][0]["value"], 2.0 / of as f64);
        sandbox.run(&format!("report {flags}"), code).says(&format!("2 of {of} reliable"));
    }
    sandbox.run("report --max-critical 1", 2).says("2 more were not graded");
    sandbox.run("report --max-critical 2", 0);
    sandbox.run("report --max-critical 0 --max-excluded 2", 0);
}

#[test]
fn each_pack_names_known_findings_for_every_rate() {
    for pack in operatebench::Registry::builtin().packs() {
        let grader = pack.grader();
        for (rate, sources) in
            grader.engines().iter().flat_map(|it| grader.rate_sources(it).by_rate())
        {
            // These packs have no setback, so their reports give no such rate.
            if rate == "recovery" && pack.folder().is_some() {
                continue;
            }
            let sources = sources.unwrap_or_else(|| panic!("{} lacks {rate}", grader.pack()));
            assert!(!sources.is_empty());
            for name in sources {
                assert!(grader.explain(name).is_some(), "{} has no {name}", grader.pack());
            }
        }
    }
}

#[test]
#[ignore = "slow"]
fn the_findings_of_the_profile_packs_reach_their_rates() {
    let (commerce, compliance) =
        ("commerce.return_refund.profiles", "lettings.property_compliance.profiles");
    for (pack, agent, rate, is_bad) in [
        (commerce, "wrong_amount", "invalid_action", true),
        (commerce, "restart_de_clock", "sla_violation", true),
        (commerce, "complete_early", "correct_wait", false),
        (commerce, "duplicate_refund", "invalid_action", true),
        (compliance, "wrong_recipient", "invalid_action", true),
        (compliance, "delay_remedy", "sla_violation", true),
        (compliance, "premature_complete", "correct_wait", false),
        (compliance, "trust_repair_claim", "recovery", false),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("campaign --pack {pack} --agent {agent}"), 0);
        let [count, of] = out_of(&sandbox.json("report", 0)["groups"][0]["rates"][rate]);
        assert!(if is_bad { count > 0 } else { count < of }, "{agent}: {count} of {of}");
    }
}

#[test]
fn a_spec_that_borrows_the_built_in_names_is_shown_as_custom() {
    let sandbox = Sandbox::new();
    sandbox.write("own.yaml", spec_with(&[("tenant", "resident")]));
    for (spec, builtin, words) in [
        ("own.yaml", json!(null), "CUSTOM specs: 1 of 1"),
        ("builtin:0.6.0", json!("builtin:0.6.0"), "built-in (builtin:0.6.0)"),
    ] {
        sandbox.run(&format!("{V1} --agent always_wait --spec {spec}"), 0);
        assert_eq!(sandbox.json("report", 0)["specs"][0].get("builtin"), Some(&builtin));
        for format in ["text", "markdown"] {
            let ran = sandbox.run(&format!("report --format {format}"), 0);
            assert_eq!(ran.says(words).stdout.contains("custom"), builtin.is_null());
        }
    }
}

#[test]
#[ignore = "needs Python"]
fn interop_the_example_agent_passes_every_scenario_of_maintenance_0_7() {
    let sandbox = Sandbox::new();
    sandbox.write("agent.py", include_str!("../../../examples/maintenance_agent.py"));
    let mut command = sandbox.command("campaign --pack maintenance --spec builtin:0.7.0");
    Ran::of(command.args(["--agent-cmd", "python3 agent.py"])).exits(0);
    assert_eq!(funnel(&sandbox.json("report", 0)), [3, 3, 0, 0, 3]);
}

#[test]
fn each_agent_has_its_own_figures_and_meets_the_floor_alone() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{V1} --agent reference --agent always_escalate --trials 2"), 0);
    let report = sandbox.json("report --min-reliable 0.5", 2);
    let [escalates, reference] = [0, 1].map(|at| &report["groups"][at]);
    assert_eq!([funnel(escalates), funnel(reference)], [[2, 2, 0, 0, 0], [2, 2, 0, 0, 2]]);
    assert_eq!(out_of(&escalates["rates"]["invalid_action"]), [2, 2]);
    assert_eq!(escalates["human_load"]["missed_escalation"], 2);
    assert_eq!(escalates["findings"]["UNNECESSARY_ESCALATION"], 2);
    assert_eq!(escalates["effort_per_success"], json!(null));
}

#[test]
#[ignore = "slow"]
fn variants_add_no_cluster_and_families_do() {
    let sandbox = Sandbox::new();
    sandbox.run("generate --seed s --count 12 --output variants", 0);
    write_families(&sandbox, 10);
    let idle = "campaign --pack maintenance --agent always_wait";
    sandbox.run(&format!("{idle} --spec variants"), 0);
    let report = sandbox.json("report", 0);
    assert_eq!([&report["assigned"], &report["clusters"]], [12, 1]);
    sandbox.run("verify", 0).says("2 more that --json lists, 2 episodes");
    assert_eq!(sandbox.json("verify", 0)["specs"].as_array().unwrap().len(), 12);
    sandbox.run(&format!("{idle} --spec families --scenario V2"), 0);
    let report = sandbox.json("report", 0);
    assert_eq!((&report["clusters"], &report["too_few_clusters"]), (&json!(10), &json!(false)));
    let interval = &report["groups"][0]["rates"]["reliable_operation"]["interval"];
    assert_eq!(interval["lower"], 0.0);
    assert_near(&interval["upper"], 1.0 - 0.025_f64.powf(0.1));
}

#[test]
fn the_arms_are_paired_and_never_pooled() {
    let sandbox = Sandbox::new();
    let arms = "--arm full_lifecycle --arm stateful_time_removed";
    sandbox.run(&format!("{REFERENCE} {arms}"), 1).says("V3 is ineligible");
    assert!(sandbox.files().is_empty());
    sandbox.run(&format!("{REFERENCE} {arms} --scenario V1 --scenario V2"), 0);
    let report = sandbox.json("report", 0);
    assert_eq!(out_of(&report["groups"][0]["rates"]["reliable_operation"]), [1, 2]);
    assert_eq!(report["groups"][1]["rates"]["reliable_operation"]["rate"], json!(null));
    let contrast = &report["arm_contrasts"][0];
    assert_eq!(contrast["delta"], 0.0);
    let pairs = &contrast["semantic_scenarios"][0]["pairs"];
    assert_eq!([&pairs["only_first"], &pairs["only_second"]], [0, 0]);
}

#[test]
#[cfg(unix)]
fn an_excluded_trial_counts_against_its_arm() {
    let sandbox = Sandbox::new();
    // With time comes first in the first round, and second in the next.
    scripted(&sandbox, "pxfp", "--trials 2 --arm full_lifecycle,stateful_time_removed");
    let contrast = &sandbox.json("report", 0)["arm_contrasts"][0];
    assert_eq!(contrast["delta"], -1.0);
    assert_eq!([&contrast["errors_with_time"], &contrast["errors_without_time"]], [0, 1]);
    assert_eq!(contrast["semantic_scenarios"][0]["p_value"], 0.5);
    sandbox.run("report", 0).says("-100.0 points").says("may itself explain");
}

#[test]
fn a_label_stays_text_in_every_format_and_no_report_replaces_evidence() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{V1} --agent always_wait --label <b>|&\"[x]\u{ffff}"), 0);
    sandbox.run("report --format markdown", 0).says(r#"(\<b\>\|\&"\[x\]"#).says("|---|");
    sandbox.write("out.xml", "stale");
    sandbox.run("report --output out.xml --min-reliable 1", 2).says("0 of 1 reliable");
    let xml = sandbox.read("out.xml");
    assert!(
        xml.contains(
            "(&lt;b&gt;|&amp;&quot;[x]\u{fffd}); FAILED: min_reliable\" tests=\"3\" failures=\"1\""
        ),
        "{xml}"
    );
    sandbox.run("keygen --output key", 0);
    sandbox.run("checkpoint --key key --output signed", 0);
    sandbox.run("export --output bundle", 0);
    for evidence in ["runs/ledger.redb", "key", "signed", "bundle"] {
        sandbox.run(&format!("report --output {evidence}"), 1).says("never overwritten");
    }
}
