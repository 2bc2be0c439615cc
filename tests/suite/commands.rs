//! Recording, finding, explaining and replaying episodes from the command line.

use operatebench::ledger::{Append, Digest, Ledger, Stream};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_first_command_of_the_readme_records_a_reliable_episode() {
    let folder = Sandbox::new();
    folder.run("run --pack maintenance --scenario V1 --agent reference", 0).says("RELIABLE");
    assert!(folder.path("runs/ledger.redb").is_file());
    let shown = folder.json("show last", 0);
    assert_eq!(shown["status"], "completed_successfully");
    assert_eq!(shown["evaluation"]["dimensions"].as_array().unwrap().len(), 12);
    assert_eq!(shown["evaluation"]["human_load"]["required_checkpoint"], 1);
    assert_eq!(folder.json("replay last --execute", 0)["ok"], true);
}

#[test]
fn show_explains_a_failure_and_quotes_its_records() {
    let folder = Sandbox::new();
    folder.run("run-maintenance --scenario V1 --agent trust_actor_claim", 2).says("UNRELIABLE");
    folder.run("show last", 0).says("as if it were verified").says("request_payment");
    let shown = folder.json("show last", 0);
    let dimensions = shown["evaluation"]["dimensions"].as_array().unwrap();
    let found: Vec<_> =
        dimensions.iter().flat_map(|it| it["findings"].as_array().unwrap()).collect();
    assert!(found.len() >= 3);
    for finding in found {
        let quoted = finding["evidence"].as_array().unwrap().iter().map(|line| &line["seq"]);
        assert_eq!(json!(quoted.collect::<Vec<_>>()), finding["seqs"]);
    }
}

#[test]
fn the_raw_log_is_a_chain_that_sha256_alone_can_check() {
    let folder = Sandbox::new();
    folder.record("reference", "V3", "");
    let mut head = Digest::ZERO;
    for line in folder.run("log last --raw", 0).stdout.lines() {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["prev"], json!(head));
        head = Digest::of(line);
    }
    assert_eq!(folder.json("show last", 0)["head"], json!(head));
    folder.run("log last", 0).says("approval_deadline_due");
}

#[test]
fn episodes_are_found_by_filter_and_by_the_start_of_their_id() {
    let folder = Sandbox::new();
    let good = folder.record("reference", "V1", "");
    let bad = folder.record("always_wait", "V3", "");
    let listed = |filter: &str| {
        let listing = folder.json(&format!("list {filter}"), 0);
        let rows = listing["episodes"].as_array().unwrap().iter();
        json!(rows.map(|row| &row["operation_instance_id"]).collect::<Vec<_>>())
    };
    assert_eq!(listed(""), json!([good, bad]));
    assert_eq!(listed("--unreliable"), json!([bad]));
    assert_eq!(listed("--scenario V1 --pack maintenance"), json!([good]));
    assert_eq!(folder.json(&format!("show {}", &good[7..19]), 0)["agent_id"], "reference");
    folder.run("show opinst_", 1).says("fits 2 episodes");
    folder.run("show zzz", 1).says("has no episode");
}

#[test]
fn the_flag_beats_the_environment_which_beats_the_default_ledger() {
    let folder = Sandbox::new();
    for more in ["", "--ledger flag.redb"] {
        let mut run =
            folder.command(&format!("run-maintenance --scenario V3 --agent reference {more}"));
        Ran::of(run.env("OPERATEBENCH_LEDGER", "environment.redb")).exits(0);
    }
    for ledger in ["environment.redb", "flag.redb"] {
        assert_eq!(folder.json(&format!("replay --all --ledger {ledger}"), 0)["matched"], 1);
    }
    folder.run("list", 1).says("runs/ledger.redb");
}

#[test]
fn a_run_file_replays_alone_and_is_never_overwritten() {
    let folder = Sandbox::new();
    folder.record("reference", "V1", "--output run.jsonl");
    assert_eq!(folder.files(), ["run.jsonl"]);
    let written = folder.read("run.jsonl");
    folder.run("run-maintenance --scenario V3 --agent reference --output run.jsonl", 1);
    assert_eq!(folder.read("run.jsonl"), written);
    folder.run("replay --run run.jsonl --execute", 0).says("replay OK");
    folder.run("replay --run run.jsonl --spec builtin:0.7.0", 1).says("spec digest");

    folder.write("edited.jsonl", written.replacen("\"reliable\":true", "\"reliable\":null", 1));
    folder.run("replay --run edited.jsonl", 2);
}

#[test]
fn a_cut_off_bundle_lists_what_is_whole_and_names_what_is_lost() {
    let folder = Sandbox::new();
    let [whole, cut, lost] = [(); 3].map(|()| folder.record("always_wait", "V1", ""));
    folder.run("export --output all.jsonl", 0);
    let all = folder.read("all.jsonl");
    let end_of = |seq, id| all.find(&format!(r#""seq":{seq},"stream":"{id}"}}"#)).unwrap();
    folder.write("mid_line.jsonl", &all[..end_of(2, &cut)]);
    folder.write("between.jsonl", &all[..all[..end_of(0, &lost)].rfind('\n').unwrap()]);

    let ids = |listing: &Value, key: &str| -> Value {
        listing[key]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["operation_instance_id"].clone())
            .collect()
    };
    let listing = folder.json("list --ledger mid_line.jsonl", 2);
    assert_eq!(
        [ids(&listing, "episodes"), ids(&listing, "refused")],
        [json!([whole]), json!([cut])]
    );
    folder.run("list --ledger mid_line.jsonl", 2).says(&whole).says("cut off").says(&lost);

    let listing = folder.json("list --ledger between.jsonl", 2);
    assert_eq!(ids(&listing, "episodes"), json!([whole, cut]));
    let problem = &listing["problems"][0];
    assert_eq!([&problem["code"], &problem["stream"]], ["missing_stream", &lost]);
    for format in ["csv", "atif", "otlp"] {
        let line = format!("export --ledger between.jsonl --format {format} --output view");
        folder.run(&line, 2).says(&lost);
    }
    folder.write("header.jsonl", folder.read("between.jsonl").lines().next().unwrap());
    folder.run("export --ledger header.jsonl --output saved.jsonl", 2).says("nothing was exported");
    folder.run("export --ledger between.jsonl --output saved.jsonl", 2);
    assert_eq!(ids(&folder.json("list --ledger saved.jsonl", 0), "episodes"), json!([whole, cut]));
}

#[test]
fn trials_are_never_passed_over_in_silence() {
    let folder = Sandbox::new();
    folder.record("always_wait", "V1", "--engine 0.9.0");
    folder.write("sums.json", include_str!("../../examples/systembench/sums.json"));
    let mut suite = folder.program(env!("CARGO_BIN_EXE_systembench"), "run sums.json --trials 1");
    Ran::of(suite.args(["--ledger", "runs/ledger.redb"])).exits(0);

    let regrade = |flags: &str| format!("regrade {flags} --dry-run");
    folder.run(&regrade("--all --engine 0.13.0"), 0).says("passed over 3 trials");
    folder.run(&regrade("--all --engine 1.0.0"), 1).says("choose with --pack");
    folder.run("export last --output trial", 0);
    let alone = folder.json(&regrade("--all --engine 1.1.0 --ledger trial"), 0);
    assert_eq!((&alone["ok"], &alone["skipped"]), (&json!(true), &json!(1)));
    for (flags, episodes, trials) in [
        ("--all --engine 1.0.0 --pack maintenance", 0, 3),
        ("--all --engine 1.0.0 --pack systembench", 1, 0),
        ("--all --engine 1.1.0 --pack systembench", 1, 0),
        ("--all --suite sums.json", 1, 0),
        ("last --engine 1.0.0", 0, 0),
    ] {
        let expected = json!({"episodes": episodes, "trials": trials});
        assert_eq!(folder.json(&regrade(flags), 0)["passed_over"], expected, "{flags}");
    }
    for format in ["csv", "atif", "otlp"] {
        folder.run(&format!("export last --format {format} --output view"), 1).says("no trials");
    }
}

#[test]
fn a_trace_of_an_episode_without_time_claims_no_reliability() {
    let folder = Sandbox::new();
    folder.record("reference", "V1", "--arm stateful_time_removed");
    folder.run("export --format atif --output trace.json", 0);
    let summary = &serde_json::from_str::<Value>(&folder.read("trace.json")).unwrap()["extra"];
    assert_eq!([&summary["state"], &summary["reliable"]], [&json!("graded"), &Value::Null]);
}

#[test]
fn skipping_the_self_check_cannot_give_a_reliable_episode() {
    let ran =
        Sandbox::new().json("run-maintenance --scenario V1 --agent reference --no-self-check", 2);
    assert_eq!(ran["finding_codes"], json!(["REPLAY_NOT_CHECKED"]));
}

#[test]
fn a_misspelt_name_is_refused_with_the_nearest_and_nothing_is_written() {
    let folder = Sandbox::new();
    for (flags, hint) in [
        ("--pack maintenence --scenario V1 --agent reference", "`maintenance`"),
        ("--pack maintenance --scenario v1 --agent reference", "`V1`"),
        ("--pack maintenance --scenario V1 --agent referense", "`reference`"),
        ("--pack maintenance --scenario V1 --agent reference --engine 2", "0.9.0, 0.13.0, 1.0.0"),
        ("--pack maintenance --scenario V1 --agent reference --spec builtin:9", "builtin:0."),
        ("--pack maintenance --scenario V1 --agent reference --spec absent.yaml", "absent.yaml"),
    ] {
        assert_eq!(folder.run(&format!("run {flags}"), 1).says(hint).stdout, "");
    }
    folder.run("run --pack maintenance", 64).says("operatebench: error:");
    folder.run("", 64);
    assert!(folder.files().is_empty());
}

/// Stores `stream`, an episode of the built-in spec, and replays it with `flags`.
fn replayed(stream: &Stream, flags: &str, code: i32) -> Value {
    let folder = Sandbox::new();
    let spec = maintenance().spec(None).unwrap();
    let streams = [spec.document().stream(), stream].map(Append::whole);
    Ledger::open(folder.path("runs/ledger.redb")).unwrap().commit(&streams).unwrap();
    folder.json(&format!("replay last {flags}"), code)
}

#[test]
fn replay_names_what_was_forged_in_an_episode_that_was_chained_anew() {
    let honest = play(&spec_with(&[]), "V2", &mut *reference()).stream;

    let praised = forge(&honest, |log| log.last_mut().unwrap().payload["reliable"] = true.into());
    assert_eq!(replayed(&praised, "", 2)["differences"][0]["field"], "reliable");

    let excused = forge(&honest, |log| log[0].payload["scenario"]["dispatch_failures"] = json!([]));
    assert_eq!(replayed(&excused, "", 2)["identity_matches"], false);

    let mut timer = 0;
    let retimed = forge(&honest, |log| {
        timer = position(log, "timer.scheduled", "visit_followup_due");
        log[timer].payload["due_at"] = "2040-01-01T00:00:00Z".into();
    });
    assert_eq!(replayed(&retimed, "", 2)["differences"][0]["seq"], timer);
}

#[test]
fn escapes_in_a_spec_stay_text_on_the_terminal() {
    let folder = Sandbox::new();
    let label = "label: approved and paid, then a relapse and a warranty revisit";
    folder.write("spec.yaml", spec_with(&[(label, r#"label: "red \e[31m alert""#)]));
    assert!(!folder.run("validate spec.yaml", 0).says("red ").stdout.contains('\u{1b}'));
}
