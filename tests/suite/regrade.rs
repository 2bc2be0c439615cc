//! `engines` and `regrade`, and what `show` and `list` make of corrections.

use operatebench::{
    Assignment, Registry, Regrader, Signer,
    corrections::{Envelope, OutcomeStatus},
    evaluator::{Grade, GradeHistory},
    ledger::{Append, Archive, Ledger, Minutes, SigningKey, Stream, StreamId},
    packs::Observation,
    projections::{Episode, Outcome},
};
use serde_json::{Value, json};

use crate::support::{self, Sandbox, assign, forge, maintenance, position, reference, spec_with};

pub const LEDGER: &str = "runs/ledger.redb";
pub const SIGN: &str = "--key key --reason NOTE-1";

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32])
}

/// A folder with the key pairs `key` and `other`.
pub fn keyed() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, key) in [("key", key(1)), ("other", key(2))] {
        sandbox.write(name, key.to_pem());
        sandbox.write(&format!("{name}.pub"), key.public_key().to_pem());
    }
    sandbox
}

/// The built-in spec's document, and the reference's V2 under engine 0.9.0.
pub fn old_episode() -> (Stream, Stream) {
    let assignment = assign(&maintenance(), &spec_with(&[]), "V2").engine("0.9.0").unwrap();
    let episode = assignment.play(&mut *reference()).unwrap().stream;
    (assignment.operation().document().stream().clone(), episode)
}

pub fn store<'a>(sandbox: &Sandbox, streams: impl IntoIterator<Item = &'a Stream>) {
    let appends: Vec<_> = streams.into_iter().map(Append::whole).collect();
    Ledger::open(sandbox.path(LEDGER)).unwrap().commit(&appends).unwrap();
}

/// The correction to `engine` that follows `streams`, of which the second is the episode.
pub fn correction(streams: &[&Stream], engine: &str, seed: u8) -> Stream {
    let archive = Archive::in_memory(streams.iter().copied().cloned(), &[]).unwrap();
    let registry = Registry::builtin();
    let signer = Signer::new(key(seed), "N".parse().unwrap());
    let regraded =
        Regrader::new(&registry, &archive).unwrap().regrade(streams[1], engine, Some(&signer));
    regraded.unwrap().unwrap().correction.unwrap()
}

pub fn history(episode: &Stream) -> GradeHistory {
    let opening = Episode::decode(episode).unwrap().opening;
    let last = episode.records().next_back();
    GradeHistory::new(episode.id(), &opening, &last.unwrap(), []).unwrap().unwrap()
}

fn counts(report: &Value) -> [u64; 5] {
    ["changed", "unchanged", "skipped", "ungraded", "refused"]
        .map(|it| report[it].as_u64().unwrap())
}

#[test]
fn engines_says_how_each_differs_from_the_one_before() {
    let sandbox = Sandbox::new();
    let listed = sandbox.json("engines --pack maintenance", 0);
    let engines = listed["engines"].as_array().unwrap();
    let versions: Vec<_> = engines.iter().map(|it| &it["engine_version"]).collect();
    assert_eq!(versions, ["0.9.0", "0.13.0", "1.0.0", "1.1.0"]);
    let changes = engines[1]["changes"].as_array().unwrap().iter();
    assert_eq!(
        changes.map(|it| json!([it["rule"], it["applies"]])).collect::<Value>(),
        json!([
            ["interrupts_are_faults", false],
            ["notices_must_be_proven", true],
            ["renewed_notice_is_no_repeat", true]
        ])
    );
    sandbox.run("engines", 0).says("+ overdue_obligations_breach: An obligation");
}

#[test]
fn a_dry_run_shows_each_flip_with_its_evidence_and_changes_nothing() {
    let sandbox = keyed();
    let id = sandbox.record("reference", "V2", "--engine 0.9.0");
    sandbox.record("reference", "V1", "--engine 0.9.0");
    let before = std::fs::read(sandbox.path(LEDGER)).unwrap();

    let report = sandbox.json("regrade --all --engine 0.13.0 --dry-run", 0);
    assert_eq!((counts(&report), &report["corrections"]), ([1, 1, 0, 0, 0], &json!([])));
    assert_eq!(report["dimensions"]["recovery"], json!({"now_fails": 1, "now_passes": 0}));
    let change = &report["changes"][0];
    assert_eq!(change["operation_instance_id"], id);
    let finding = &change["flips"][0]["findings"][0];
    assert_eq!(finding["code"], "REQUIRED_NOTIFICATION_UNDELIVERED");
    assert_eq!(finding["evidence"][1]["payload"]["delivered"], false);
    sandbox
        .run(&format!("regrade --all --engine 0.13.0 --dry-run {SIGN}"), 0)
        .says("reliable under 0.9.0, unreliable under 0.13.0")
        .says("msg_transfer_notice to tenant: FAILED");
    assert!(before == std::fs::read(sandbox.path(LEDGER)).unwrap());
}

#[test]
fn corrections_chain_and_every_grade_stays_visible() {
    let sandbox = keyed();
    let id = sandbox.record("reference", "V2", "--engine 0.9.0");
    let (original, log) = (sandbox.json("show last", 0), sandbox.run("log last --raw", 0).stdout);
    assert_eq!((&original["reliable"], &original["signer"]), (&json!(true), &Value::Null));

    let regrade = |line: &str| {
        let report = sandbox.json(&format!("regrade {id} last {line} --reason NOTE-1"), 0);
        assert_eq!(report["corrections"].as_array().unwrap().len(), 1);
        (counts(&report), Envelope::parse(&report["corrections"][0].to_string()).unwrap())
    };
    let (changed, first) = regrade("--engine 0.13.0 --key key");
    let (unchanged, second) = regrade("--engine 1.0.0 --key other");
    assert_eq!((changed, unchanged), ([1, 0, 0, 0, 0], [0, 1, 0, 0, 0]));
    assert_eq!((first.parent(), second.parent()), (None, Some(first.digest())));
    assert_eq!(first.artifact().to_string(), original["head"]);
    let replay = &json!(first)["runtime_replay_report"];
    assert_eq!(replay["historical_match"]["evaluator_historical_match"], true);
    assert_eq!(first.grade().common_outcome.status, OutcomeStatus::Failure);
    assert_eq!(first.verify(&key(1).public_key()), Ok(()));
    assert_eq!(sandbox.run("log last --raw", 0).stdout, log);

    sandbox.run("checkpoint --key key --output signed", 0);
    for (trust, engine, signer) in [("", "1.0.0", 2), ("--trust key.pub", "0.13.0", 1)] {
        let shown = sandbox.json(&format!("show last {trust}"), 0);
        let listed = sandbox.json(&format!("list --unreliable {trust}"), 0);
        for it in [&shown, &listed["episodes"][0]] {
            assert_eq!(it["engine_version"], engine);
            assert_eq!(it["failed_dimensions"], json!(["recovery", "obligations"]));
            assert_eq!(it["signer"], key(signer).public_key().key_id());
            assert_eq!(it["original"]["engine_version"], "0.9.0");
            assert_eq!(it["original"]["reliable"], true);
            assert_eq!(it["corrections"].as_array().unwrap().len(), 2);
        }
    }
    sandbox.run("keygen --output third", 0);
    sandbox.run("checkpoint --key third --output signed-again", 0);
    let shown = sandbox.json("show last --trust third.pub", 0);
    assert_eq!([&shown["reliable"], &shown["superseded"]], [true, true]);
    sandbox.run("show last --trust third.pub", 0).says("RELIABLE; SUPERSEDED");
    sandbox.run("list --trust third.pub", 0).says("SUPERSEDED");
    sandbox
        .run("show last --trust key.pub", 0)
        .says("original     reliable under 0.9.0")
        .says("NOT TRUSTED");
    sandbox.run("list", 0).says("originally reliable under 0.9.0");

    // Going back to the first engine is one more correction, and mends both dimensions.
    let back = sandbox.json(&format!("regrade last --engine 0.9.0 {SIGN}"), 0);
    assert_eq!(back["dimensions"]["obligations"], json!({"now_fails": 0, "now_passes": 1}));
}

#[test]
fn a_notice_sent_after_its_deadline_fails_only_under_the_default_engine() {
    let mut inner = reference();
    let mut late = None;
    let mut dawdler = |observation: &Observation<'_>| match inner.decide(observation) {
        Outcome::Act(act)
            if act.payload.text("message_fixture_id") == Some("msg_completion_notice")
                && late.replace(()).is_none() =>
        {
            Outcome::wait("", &[], Some(Minutes(721)))
        }
        outcome => outcome,
    };
    let assignment = assign(&maintenance(), &spec_with(&[]), "V1").engine("0.13.0").unwrap();
    let recorded = assignment.play(&mut dawdler).unwrap();
    assert!(recorded.grade.reliable, "{:?}", support::findings(&recorded.grade));

    let sandbox = keyed();
    store(&sandbox, [assignment.operation().document().stream(), &recorded.stream]);
    sandbox.run(&format!("regrade last --engine 1.0.0 {SIGN}"), 0).says("SLA_BREACH");
    assert_eq!(sandbox.json("show last", 0)["failed_dimensions"], json!(["obligations"]));
}

#[test]
fn it_goes_on_past_refused_episodes_and_repeating_it_adds_nothing() {
    let (sandbox, (spec, sound)) = (keyed(), old_episode());
    let misgraded = forge(&old_episode().1, |records| {
        records.last_mut().unwrap().payload["dimensions"][0]["counts"]["agent_invocations"] =
            1.into();
    });
    let misstated = forge(&old_episode().1, |records| {
        let at = position(records, "episode.ended", "");
        records[at].payload["final_state_digest"] = "0".repeat(64).into();
    });
    let open = forge(&old_episode().1, |records| records.truncate(5));
    store(&sandbox, [&spec, &misgraded, &misstated, &open, &sound]);

    let line = format!("regrade --all --engine 1.0.0 {SIGN}");
    let report = sandbox.json(&line, 2);
    assert_eq!(counts(&report), [1, 0, 0, 1, 2]);
    assert_eq!(report["refusals"][0]["operation_instance_id"], misgraded.id().as_str());
    sandbox
        .run(&line, 2)
        .says("it fails replay: in its grade, dimensions.terminal_outcome")
        .says("final_state_digest")
        .says("0 changed, 0 unchanged, 1 already at it");
    assert_eq!(Archive::open(sandbox.path(LEDGER)).unwrap().heads("correction:").unwrap().len(), 1);
    let by_name = |id: &StreamId| format!("regrade {id} --engine 1.0.0 {SIGN}");
    sandbox.run(&by_name(misgraded.id()), 2);
    sandbox.run(&by_name(open.id()), 1).says("has no grade");
}

#[test]
fn an_engine_that_does_not_cover_an_episodes_pack_is_refused_by_name() {
    let sandbox = keyed();
    sandbox.record("reference", "V2", "--engine 0.9.0");
    let registry = Registry::builtin();
    let pack = registry.packs().iter().find(|it| it.grader().engine("0.13.0").is_err()).unwrap();
    let (operation, agent) = (pack.spec(None).unwrap(), &pack.pack().agents()[0]);
    let scenario = &operation.identity().scenario_ids[0];
    let assignment = Assignment::new(pack, operation.clone(), scenario, agent.identity()).unwrap();
    let other = assignment.play(&mut *agent.instantiate()).unwrap().stream;
    store(&sandbox, [operation.document().stream(), &other]);

    let refusal = format!("no engine 0.13.0 for {}", pack.pack().info().id);
    sandbox.run("regrade last --engine 0.13.0 --dry-run", 1).says(&refusal);
    sandbox
        .run(&format!("regrade --all --engine 0.13.0 {SIGN}"), 2)
        .says(&refusal)
        .says("1 changed");
}

#[test]
fn bad_input_is_refused_by_name_before_anything_is_written() {
    let sandbox = keyed();
    sandbox.run(&format!("regrade --all --engine 1.0.0 {SIGN}"), 1).says("does not exist");
    assert!(!sandbox.path("runs").exists());
    sandbox.record(
        "reference",
        "V2",
        "--engine 0.9.0 --output run.jsonl --ledger runs/ledger.redb",
    );
    for (line, code, words) in [
        ("--all --engine 0.12.0 --dry-run", 1, "0.12.0"),
        ("last zz --engine 1.0.0 --key key --reason R", 1, "no episode `zz`"),
        ("--all --engine 1.0.0 --key key.pub --reason R", 1, "key.pub"),
        ("--all --engine 1.0.0 --key key --reason R --ledger run.jsonl", 1, "bundle"),
        ("--all --engine 1.0.0 --key key --reason \"R\"", 64, "URI characters"),
        ("--all --engine 1.0.0 --key key", 64, "--reason"),
        ("last --all --engine 1.0.0 --dry-run", 64, "--all"),
        ("--engine 1.0.0 --dry-run", 64, "--all"),
    ] {
        sandbox.run(&format!("regrade {line}"), code).says(words);
    }
    assert_eq!(sandbox.json("show last", 0)["corrections"], json!([]));
    sandbox.run("regrade --all --engine 1.0.0 --dry-run --ledger run.jsonl", 0).says("1 changed");
}

#[test]
fn a_grade_without_a_common_outcome_is_stated_by_the_one_predicate() {
    let (_, episode) = old_episode();
    let mut grade = support::regraded(&episode, "1.0.0");
    (grade.common_outcome, grade.human_load) = (None, None);
    let history = history(&episode);
    let pack = maintenance();
    let evaluator = pack.grader().default_engine().unwrap().identity().clone();
    let id = operatebench::corrections::CorrectionId::from_bytes([1; 16]);
    let draft = grade.draft(history.chain(), evaluator).unwrap();
    let signed =
        draft.sign(id, std::time::UNIX_EPOCH.into(), "N".parse().unwrap(), &key(1)).unwrap();
    assert_eq!(
        json!(signed.envelope().grade().common_outcome),
        json!({
            "status": "FAILURE",
            "predicate_verdicts": {"reliable": "FAIL"},
            "finding_codes": ["obligation_message_not_established", "required_notification_undelivered"],
        })
    );
    assert_eq!(Grade::stated_in(signed.envelope()), Ok(grade));
}

#[test]
fn a_faulty_correction_is_shown_and_nothing_is_chained_onto_it() {
    let (sandbox, (spec, episode)) = (keyed(), old_episode());
    let first = correction(&[&spec, &episode], "0.13.0", 1);
    let orphan = correction(&[&spec, &episode, &first], "1.0.0", 1);
    store(&sandbox, [&spec, &episode, &orphan]);
    for line in ["show last", "list", &format!("regrade last --engine 1.0.0 {SIGN}")] {
        sandbox.run(line, 2).says("orphaned_correction");
    }
    assert_eq!(sandbox.json("show last", 2)["engine_version"], "0.9.0");
}

#[test]
fn one_flipped_bit_in_a_name_brings_back_no_overturned_pass() {
    let sandbox = keyed();
    sandbox.run("campaign --pack maintenance --scenario V2 --agent reference --engine 0.9.0", 0);
    sandbox.run(&format!("regrade --all --engine 1.0.0 {SIGN}"), 0);
    sandbox.run("checkpoint --key key --output signed", 0);
    let sound = std::fs::read(sandbox.path(LEDGER)).unwrap();
    for is_in_leaf in [true, false] {
        let mut bytes = sound.clone();
        for at in (1..sound.len()).filter(|at| sound[*at..].starts_with(b"correction:")) {
            bytes[at + 2] ^= u8::from((sound[at - 1] == b'"') == is_in_leaf);
        }
        sandbox.write(LEDGER, bytes);
        for line in ["report --min-reliable 1", "show last", "campaigns", "export --output t.csv"] {
            sandbox.run(line, 2).says("rection:opinst_");
        }
        let listed = sandbox.json("list", 2);
        assert!(listed["problems"][0].is_object(), "{listed}");
        sandbox.run("export last --proofs-only --output p.jsonl", 2).says("damaged");
    }
}
