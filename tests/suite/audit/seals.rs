//! The seal grammar: an episode lacks a grade only where its log shows why.

use operatebench::projections::{Call, Episode, EpisodeError, Seal};
use serde_json::json;

use super::*;

fn note(raw: Option<&str>, fault: Option<&str>) -> Loose {
    let mut call = Call::default();
    (call.raw, call.fault) = (raw.map(Into::into), fault.map(Into::into));
    Loose { at: Value::Null, kind: "note.call".into(), payload: json!(call) }
}

fn seal(kind: &str, code: &str, self_reported: bool) -> Loose {
    let payload = json!({"code": code, "self_reported": self_reported});
    Loose { at: Value::Null, kind: kind.into(), payload }
}

#[test]
fn a_seal_without_a_grade_needs_its_cause_in_the_record_before_it() {
    let played = episode().1;
    let (reported, failed) = (Some(r#"{"kind":"FAULT","code":"DOWN"}"#), Some("DOWN"));
    let cases = [
        ("external", vec![note(reported, None)], "DOWN", true, true),
        ("external", vec![note(Some(r#"{"code":503,"kind":"FAULT"}"#), None)], "503", true, true),
        ("model", vec![note(None, failed), note(None, failed)], "DOWN", false, true),
        ("external", vec![], "DOWN", true, false),
        ("external", vec![note(reported, None)], "OTHER", true, false),
        ("external", vec![note(reported, None)], "DOWN", false, false),
        ("external", vec![note(reported, None), note(None, None)], "DOWN", true, false),
        (
            "external",
            vec![note(Some(r#"{"kind":"WAIT","code":"DOWN"}"#), None)],
            "DOWN",
            true,
            false,
        ),
        ("external", vec![note(Some(r#"{"kind":"FAULT","co"#), None)], "DOWN", true, false),
        ("external", vec![note(None, Some("AGENT_EXITED"))], "AGENT_EXITED", false, false),
        ("model", vec![], "DOWN", false, false),
        ("model", vec![note(None, failed)], "OTHER", false, false),
        ("model", vec![note(None, failed)], "DOWN", true, false),
        ("model", vec![note(reported, None)], "DOWN", true, false),
        ("model", vec![note(None, failed), note(None, None)], "DOWN", false, false),
        ("reference", vec![note(None, failed)], "DOWN", false, false),
        ("mcp", vec![note(reported, None)], "DOWN", true, false),
    ];
    for (number, (agent, notes, code, self_reported, is_founded)) in cases.into_iter().enumerate() {
        for kind in [Seal::EXCLUDED, Seal::ABORTED] {
            let sealed_at = |has_ended: bool| {
                let forged = forge(&played, |records| {
                    records[0].payload["agent"]["kind"] = agent.into();
                    let asked = position(records, "agent.invoked", "") + 1;
                    records.truncate(if has_ended { records.len() - 1 } else { asked });
                    records.extend(notes.iter().cloned().chain([seal(kind, code, self_reported)]));
                });
                match Episode::decode(&forged) {
                    Err(EpisodeError::UnfoundedSeal { .. }) => false,
                    other => other.unwrap().exclusion().is_some(),
                }
            };
            assert_eq!([sealed_at(false), sealed_at(true)], [is_founded, false], "case {number}");
        }
    }
}

#[test]
fn an_exclusion_stands_only_at_an_open_question() {
    let (sandbox, (spec, played)) = (Sandbox::new(), episode());
    let forged = forge(&played, |records| {
        records.truncate(position(records, "episode.ended", ""));
        let fault = note(Some(r#"{"kind":"FAULT","code":"DOWN"}"#), None);
        records.extend([fault, seal(Seal::EXCLUDED, "DOWN", true)]);
    });
    bundle(&sandbox, "run", &[&spec, &forged]);
    assert_eq!(sandbox.json("verify run", 2)["problems"][0]["code"], "execution_diverged");
}

#[test]
#[cfg(unix)]
fn every_fault_that_a_program_can_report_verifies() {
    let sandbox = Sandbox::new();
    // Only the start of a long line is kept, so these two lose their kind and their code.
    let long = |padding: &str| {
        format!(r#"{{"detail":"{}","kind":"FAULT","code":413}}"#, padding.repeat(20_000))
    };
    let lines = [
        r#"{"kind":"FAULT","code":413,"usage":{"cost_usd":1e999,"input_tokens":3}}"#.into(),
        "\u{feff} { \"code\" : \"\\u00e9 content_filter\" , \"kind\" : \"FAULT\" } \r".into(),
        long("a"),
        long("\u{1f4a5}"),
    ];
    for line in &lines {
        sandbox.write("tape", format!("{line}\n"));
        let mut command = sandbox.command("run-maintenance --scenario V1");
        Ran::of(command.args(["--agent-cmd", "cat tape"])).exits(2).says("EXCLUDED");
    }
    assert_eq!(sandbox.json("verify", 0)["excluded"], lines.len());
}
