//! `compare`.

use super::*;

#[track_caller]
fn verdict(sandbox: &Sandbox, line: &str, code: i32) -> String {
    sandbox.json(&format!("compare {line}"), code)["verdict"].as_str().unwrap().into()
}

#[test]
#[ignore = "slow"]
fn a_gate_on_maintenance_alone_can_fail() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{REFERENCE} --trials 3 --label good"), 0);
    sandbox.run("campaign --pack maintenance --agent always_wait --trials 3 --label bad", 0);
    let compared = sandbox.json("compare good bad", 2);
    assert_eq!([&compared["verdict"], &compared["method"]], ["regressed", "exact_per_scenario"]);
    // V1 and V3 each fall from 3 of 3 to 0 of 3, a chance of 1 in 20. This test has half the error.
    let gate = &compared["gates"][0];
    assert_near(&gate["adjusted_p_value"], 2.0 / 400.0);
    assert_eq!(gate["reason"], "together the scenarios dropped by more than chance explains");
    assert_near(&gate["scenarios"][0]["p_value"], 0.05);
    assert_near(&gate["scenarios"][0]["adjusted_p_value"], 2.0 * 3.0 * 0.05);
    assert_near(&gate["difference"], -2.0 / 3.0);
    let dimensions = compared["dimensions"].as_array().unwrap();
    let waits = dimensions.iter().find(|it| it["name"] == "temporal_correctness").unwrap();
    assert_eq!([out_of(&waits["base"]), out_of(&waits["candidate"])], [[9, 9], [0, 9]]);
    sandbox
        .run("compare good bad", 2)
        .says("for these scenarios only")
        .says("Holm")
        .says("built-in (");
    assert_eq!(compared["specs"][0]["builtin"], "builtin:0.6.0");
    sandbox.run("compare good bad --format junit", 2).says(r#"name="reliable" time="0"><failure"#);
    sandbox.run("compare good bad --format markdown", 2).says("## Comparison: REGRESSED");

    assert_eq!(verdict(&sandbox, "bad good", 0), "improved");
    sandbox.run("compare bad good", 0).says("Comparison: IMPROVED");
    assert_eq!(verdict(&sandbox, "good good --fail-on-inconclusive", 0), "not_regressed");
    assert_eq!(verdict(&sandbox, "good bad --tolerance 1", 0), "not_regressed");
    assert_eq!(verdict(&sandbox, "good bad --confidence 0.999", 2), "inconclusive");
    assert_eq!(verdict(&sandbox, "bad bad --min-reliable 0.5", 2), "not_regressed");

    sandbox.run("export --campaign good --output a", 0);
    sandbox.run("export --output both", 0);
    assert_eq!(sandbox.json("compare a both#bad --ledger none", 2), compared);
    sandbox.run("compare a both", 1).says("both#ID");
    sandbox.run("compare a absent --ledger none", 1).says("there is no file absent");
}

#[test]
#[cfg(unix)]
fn a_small_drop_is_inconclusive_and_an_outage_hides_no_failure() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{V1} --agent reference --trials 4 --label base"), 0);
    for letters in ["pff", "pxx", "fff"] {
        scripted(&sandbox, letters, "");
    }
    assert_eq!(verdict(&sandbox, "base pff", 0), "inconclusive");
    assert_eq!(verdict(&sandbox, "base pff --fail-on-inconclusive", 2), "inconclusive");
    sandbox.run("compare base pff --format junit", 0).says(r#"failures="0""#).says("<skipped");
    sandbox.run("compare base pxx", 0).says("INCONCLUSIVE").says("trials that have no grade");
    assert_eq!(verdict(&sandbox, "base fff", 2), "regressed");
    sandbox.run("compare base fff", 2).says("can include zero").says("a scenario dropped");

    let gate = "--gate critical_invariants --fail-on-inconclusive --max-excluded";
    assert_eq!(verdict(&sandbox, &format!("base pxx {gate} 2"), 0), "not_regressed");
    sandbox.run(&format!("compare base pxx {gate} 2"), 0).says("leave out 2 of");
    assert_eq!(verdict(&sandbox, &format!("base pxx {gate} 1"), 2), "inconclusive");
    assert_eq!(verdict(&sandbox, &format!("base pff {gate} 2"), 2), "inconclusive");
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn outages_of_the_baseline_hide_no_regression() {
    let sandbox = Sandbox::new();
    for letters in ["pxxxxx", "pfffff", "pppppp"] {
        scripted(&sandbox, letters, "");
    }
    sandbox.run("compare pxxxxx pfffff", 2).says("count against the candidate");
    sandbox.run("compare pxxxxx pfffff --max-excluded 4", 2);
    assert_eq!(verdict(&sandbox, "pxxxxx pfffff --max-excluded 5", 0), "inconclusive");
    assert_eq!(verdict(&sandbox, "pxxxxx pppppp", 0), "not_regressed");
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn a_candidates_outages_raise_no_figure_and_each_interval_holds_its_estimate() {
    let sandbox = Sandbox::new();
    for letters in ["ppffff", "pxxxxx", "ppp", "pppfffffff"] {
        scripted(&sandbox, letters, "");
    }
    let gate =
        |line: &str, code| sandbox.json(&format!("compare {line}"), code)["gates"][0].clone();
    let hidden = gate("ppffff pxxxxx", 0);
    assert_eq!(out_of(&hidden["candidate"]), [1, 6]);
    assert_near(&hidden["difference"], -1.0 / 6.0);
    sandbox.run("compare ppffff pxxxxx", 0).says("NO GRADE: 5 of the candidate's trials");
    for it in [hidden, gate("ppp pppfffffff", 0), gate("ppffff pxxxxx --max-excluded 5", 0)] {
        let figures = [&it["interval"]["lower"], &it["difference"], &it["interval"]["upper"]];
        assert!(figures.map(|figure| figure.as_f64().unwrap()).is_sorted(), "{it}");
    }
}

#[test]
fn a_gate_that_does_not_decide_says_so_and_what_to_do() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{V1} --agent reference --label good"), 0);
    sandbox.run(&format!("{V1} --agent always_wait --label bad"), 0);
    // One of one to none of one is no proof of a regression, and no pass either.
    let ran = sandbox.run("compare good bad", 2);
    ran.says("DID NOT DECIDE").says("--trials 3").says("fell from always to never");
    sandbox.run("compare good bad --format junit", 2).says(r#"name="reliable" time="0"><failure"#);
    let same = sandbox.run("compare good good", 0);
    assert!(!same.says("SAME plan").stdout.contains("DID NOT DECIDE"));
    let idle = sandbox.run("compare bad good", 0);
    assert!(!idle.says("`reliable`, so that gate CANNOT FAIL").stdout.contains("SAME"));
    assert!(!same.stdout.contains("CANNOT FAIL"));
    assert_eq!(verdict(&sandbox, "bad good", 0), "not_regressed");
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn the_suggested_number_of_trials_decides_and_one_fewer_does_not() {
    let sandbox = Sandbox::new();
    for letters in ["pp", "pf"] {
        scripted(&sandbox, letters, "");
    }
    sandbox.run("compare pp pf", 0).says("with --fail-on-inconclusive it exits 2");
    sandbox.run("compare pp pf --fail-on-inconclusive", 2).says("as --fail-on-inconclusive asks");
    // Fisher's test gives 0.038 for 8 of 8 against 4 of 8, and 0.096 for 7 of 7 against 4 of 7.
    assert_eq!(sandbox.json("compare pp pf", 0)["gates"][0]["trials_to_decide"], 8);
    for letters in ["pppppppp", "pfpfpfpf", "ppppppp", "pfpfpfp"] {
        scripted(&sandbox, letters, "");
    }
    assert_eq!(verdict(&sandbox, "pppppppp pfpfpfpf", 2), "regressed");
    assert_eq!(verdict(&sandbox, "ppppppp pfpfpfp", 0), "inconclusive");
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn trials_without_a_grade_never_pass_a_gate_that_failures_would_not() {
    let sandbox = Sandbox::new();
    for letters in ["pppppp", "ff", "xx", "pxxxxx", "pfffff"] {
        scripted(&sandbox, letters, "");
    }
    for sides in ["pppppp xx", "ff xx", "pppppp xx --max-excluded 9"] {
        sandbox.run(&format!("compare {sides}"), 2).says("the candidate has no graded trial");
    }
    sandbox.run("compare xx pppppp", 2).says("no graded trial to compare");
    assert_eq!(verdict(&sandbox, "pppppp pfffff", 2), "regressed");
    sandbox.run("compare pppppp pxxxxx", 2).says("count against the candidate");
    sandbox.run("compare pppppp pxxxxx --max-excluded 4", 2);
    assert_eq!(verdict(&sandbox, "pppppp pxxxxx --max-excluded 5", 0), "not_regressed");
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn one_scenario_that_falls_from_always_to_never_fails_among_any_number() {
    for families in [2, 10] {
        let sandbox = Sandbox::new();
        write_families(&sandbox, families);
        let base = "p".repeat(families);
        let candidate = format!("f{}", "p".repeat(families - 1));
        for letters in [&base, &candidate] {
            scripted(&sandbox, letters, "--spec families --trials 1");
        }
        for flags in ["", "--tolerance 0.6"] {
            let gate = &sandbox.json(&format!("compare {base} {candidate} {flags}"), 2)["gates"][0];
            assert_eq!(gate["failure"], "a scenario fell from always to never");
            assert_eq!(gate["verdict"], "inconclusive");
        }
    }
}

#[test]
fn a_dimension_decides_only_as_a_gate() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{V1} --agent always_wait --agent always_act --trials 4"), 0);
    sandbox.run("compare last last", 1).says("name one of its agents");
    let line = "last last --base-agent always_wait --candidate-agent always_act";
    assert_eq!(verdict(&sandbox, line, 0), "not_regressed");
    let compared = sandbox.json(&format!("compare {line} --gate action_validity"), 2);
    assert_near(&compared["gates"][1]["adjusted_p_value"], 2.0 / 70.0);
    sandbox.run(&format!("compare {line} --gate action_validty"), 1).says("did you mean");
}

#[test]
#[ignore = "slow"]
fn enough_semantic_scenarios_are_resampled() {
    let sandbox = Sandbox::new();
    write_families(&sandbox, 10);
    sandbox.run(&format!("{REFERENCE} --agent always_wait --spec families --scenario V3"), 0);
    let line = "compare last last --base-agent reference --candidate-agent";
    let compared = sandbox.json(&format!("{line} always_wait"), 2);
    assert_eq!([&compared["verdict"], &compared["method"]], ["regressed", "cluster_bootstrap"]);
    // All ten agree, so at most this share of such scenarios does anything else.
    let others = 1.0 - 0.025_f64.powf(0.1);
    assert_near(&compared["gates"][0]["interval"]["upper"], -1.0 + 2.0 * others);
    assert_eq!(compared["gates"][0]["reason"], "the whole interval is beyond the tolerance");
    let same = &sandbox.json(&format!("{line} reference"), 0)["gates"][0];
    assert_eq!(same["reason"], "no scenario was seen to drop by more than the tolerance");
    assert_near(&same["interval"]["lower"], -others);
    assert_eq!(compared["specs"][9].get("builtin"), Some(&Value::Null));
    sandbox
        .run(&format!("{line} reference"), 0)
        .says("NOT REGRESSED")
        .says("CUSTOM specs: 10 of 10");
}

#[test]
fn what_differs_in_more_than_the_agent_is_refused_and_a_missing_trial_fails() {
    let sandbox = Sandbox::new();
    let idle = format!("{V1} --agent always_wait");
    sandbox.run(&format!("{idle} --label base"), 0);
    for (number, (flags, code, words)) in [
        ("--spec builtin:0.7.0", 1, "only the candidate has the scenario V1"),
        ("--scenario V2", 1, "only the candidate has the scenario V2"),
        ("--arm stateful_time_removed", 1, "arms do not compare"),
        ("--trials 2 --shard 1/2", 2, "trials are missing"),
    ]
    .into_iter()
    .enumerate()
    {
        sandbox.run(&format!("{idle} {flags} --label other{number}"), 0);
        sandbox.run(&format!("compare base other{number}"), code).says(words);
    }
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn no_scored_trial_and_an_interval_around_the_tolerance_decide_nothing() {
    let sandbox = Sandbox::new();
    write_families(&sandbox, 10);
    for letters in ["pfffffffff", "xxxxxxxxxx"] {
        scripted(&sandbox, letters, "--spec families --trials 1");
    }
    sandbox.run(&format!("{V1} --agent always_wait --spec families --label idle"), 0);
    for (candidate, reason) in [
        ("idle", "the interval reaches both sides of the tolerance"),
        ("xxxxxxxxxx", "no scenario is scored in both"),
    ] {
        let compared = sandbox.json(&format!("compare pfffffffff {candidate}"), 2);
        assert_eq!(
            [&compared["verdict"], &compared["gates"][0]["reason"]],
            ["inconclusive", reason]
        );
    }
}

#[test]
fn a_trial_that_either_side_lacks_leaves_the_gate_undecided() {
    let sandbox = Sandbox::new();
    let idle = format!("{V1} --agent always_wait --trials 2");
    sandbox.run(&format!("{idle} --label whole"), 0);
    sandbox.run(&format!("{idle} --label half --shard 1/2"), 0);
    for sides in ["whole half", "half whole", "half half"] {
        let gate = &sandbox.json(&format!("compare {sides}"), 2)["gates"][0];
        assert_eq!([&gate["verdict"], &gate["reason"]], ["inconclusive", "trials are missing"]);
    }
}

#[test]
fn among_few_scenarios_the_exact_tests_decide_even_where_the_interval_would() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{V1} --agent reference --agent always_wait --trials 10"), 0);
    let line = "compare last last --base-agent reference --candidate-agent always_wait";
    let gate = &sandbox.json(line, 2)["gates"][0];
    assert!(gate["interval"]["upper"].as_f64().unwrap() < 0.0);
    assert_eq!(gate["reason"], "a scenario dropped by more than chance explains");
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn many_pairs_in_one_scenario_do_not_clear_a_drop_in_another() {
    let sandbox = Sandbox::new();
    write_families(&sandbox, 2);
    // The two scenarios take turns. The baseline scores the first once, and the candidate fails it.
    let base = format!("pp{}", "xp".repeat(14));
    let candidate = "fp".repeat(15);
    for letters in [&base, &candidate] {
        scripted(&sandbox, letters, "--spec families --trials 15");
    }
    let gate = &sandbox.json(&format!("compare {base} {candidate} --tolerance 0.4"), 2)["gates"][0];
    assert_near(&gate["difference"], -0.5);
    assert!(gate["interval"]["lower"].as_f64().unwrap() < -0.5, "{gate}");
    assert_eq!(gate["verdict"], "inconclusive");
}

#[test]
#[cfg(unix)]
#[ignore = "slow"]
fn scenarios_of_unequal_sizes_do_not_pool_into_a_pass() {
    let sandbox = Sandbox::new();
    write_families(&sandbox, 2);
    // The first scenario falls by a quarter, and the totals rise from 1 of 13 to 9 of 13.
    let base = format!("pf{}", "xf".repeat(11));
    let candidate = format!("pf{}{}", "px".repeat(8), "fx".repeat(3));
    for letters in [&base, &candidate] {
        scripted(&sandbox, letters, "--spec families --trials 12");
    }
    let line =
        format!("{base} {candidate} --max-excluded 11 --tolerance 0.15 --fail-on-inconclusive");
    assert_eq!(verdict(&sandbox, &line, 2), "inconclusive");
}
