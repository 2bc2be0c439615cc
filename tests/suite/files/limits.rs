//! Each limit, just under and far over, with the command held to a cap on memory and CPU time.
//!
//! The caps are several times what a debug build needs. They catch a file that is read whole or in
//! quadratic time, and are no benchmark.

use std::{
    fs::File,
    io::{self, Read},
    process::Stdio,
    thread,
};

use operatebench::ledger::{Archive, Export, MAX_RECORD_BYTES, Stream};
use serde_json::json;

use super::*;

const MIB: usize = 1 << 20;
const TOO_DEEP: &str = "64 levels";

/// Mebibytes and seconds.
#[derive(Clone, Copy)]
struct Cap(usize, u32);

const AT_ONCE: Cap = Cap(128, 10);

fn capped(sandbox: &Sandbox, Cap(memory, seconds): Cap, line: &str) -> Command {
    let ((path, words), mut shell) = (program(line), sandbox.program("sh", ""));
    let caps = format!("ulimit -d {} && ulimit -t {seconds}", memory * 1024);
    shell.args(["-c", &format!("{caps} && exec \"$0\" {words}"), path]);
    // Every thread's stack counts against the cap.
    shell.env("RAYON_NUM_THREADS", "2");
    shell
}

fn within(sandbox: &Sandbox, cap: Cap, line: &str) -> Ran {
    Ran::of(&mut capped(sandbox, cap, line))
}

/// Runs `line` with `input` coming through a pipe, which has no length to go by.
fn piped(sandbox: &Sandbox, cap: Cap, line: &str, mut input: impl Read + Send) -> Ran {
    let (reader, mut writer) = io::pipe().unwrap();
    thread::scope(|scope| {
        // This fails once the command has stopped reading.
        scope.spawn(move || io::copy(&mut input, &mut writer));
        Ran::of(capped(sandbox, cap, line).stdin(Stdio::from(reader)))
    })
}

/// Makes a file this long, without using the disk.
fn lengthen(sandbox: &Sandbox, file: &str, bytes: u64) {
    File::options().write(true).open(sandbox.path(file)).unwrap().set_len(bytes).unwrap();
}

fn nested(levels: usize) -> String {
    format!("{}{}", "[".repeat(levels), "]".repeat(levels))
}

#[test]
#[ignore = "slow"]
fn a_huge_a_deep_or_an_exploding_file_of_any_kind_is_refused_at_once() {
    let mut bomb = "bomb:\n  - &a0 [x, x]\n".to_owned();
    bomb.extend((1..60).map(|it| format!("  - &a{it} [*a{0}, *a{0}]\n", it - 1)));
    let (sandbox, kinds) = kinds();
    for kind in kinds.iter().filter(|kind| kind.file != "bundle.jsonl") {
        let clean = sandbox.read(&kind.file);
        let refused = |cause| {
            let ran = within(&sandbox, AT_ONCE, &kind.line);
            assert!(matches!(ran.says(cause).code, 1 | 2), "{ran:?}");
        };
        lengthen(&sandbox, &kind.file, 64 << 30);
        refused("larger than the limit of");
        let deep = nested(100_000);
        if kind.syntax == Syntax::Json {
            sandbox.write(&kind.file, clean.replacen('{', &format!("{{\"deep\": {deep},"), 1));
            refused(TOO_DEEP);
        } else if kind.syntax == Syntax::Yaml {
            sandbox.write(&kind.file, format!("{clean}\ndeep: {deep}\n"));
            refused(TOO_DEEP);
            sandbox.write(&kind.file, format!("{clean}\n{bomb}"));
            refused("limit of 4 MiB once its aliases are expanded");
        }
        sandbox.write(&kind.file, clean);
    }
}

const PLAY: &str = "operatebench run --pack maintenance --scenario V1";

#[test]
fn specs_and_suites_nest_to_64_levels_and_no_further() {
    let sandbox = Sandbox::new();
    for (levels, code) in [(64, 0), (65, 1)] {
        let hidden = format!("hidden_state:\n  deep: {}\n", nested(levels - 2));
        sandbox.write("spec", spec_with(&[("hidden_state:\n", &hidden)]));
        let played = within(&sandbox, AT_ONCE, &format!("{PLAY} --spec spec --agent reference"));
        let scenario =
            format!(r#"{{"id": "a", "description": "", "input": {}}}"#, nested(levels - 3));
        sandbox.write(
            "suite",
            format!(r#"{{"name": "n", "version": "1", "scenarios": [{scenario}]}}"#),
        );
        let ran = within(&sandbox, AT_ONCE, "systembench run suite");
        for ran in [played.exits(code), ran.exits(code)] {
            assert_eq!(ran.stderr.contains(TOO_DEEP), code == 1);
        }
    }
    within(&sandbox, AT_ONCE, "operatebench verify --execute").exits(0);
}

/// A bundle of one record with `payload`.
fn bundle_of(payload: &Value) -> String {
    let mut stream = Stream::new("own".parse().unwrap());
    let mut bundle = Vec::new();
    stream.append(None, "seal.own", payload).unwrap();
    Archive::in_memory([stream], &[]).unwrap().export(&Export::default(), &mut bundle).unwrap();
    String::from_utf8(bundle).unwrap()
}

#[test]
fn a_record_nests_to_64_levels_and_no_further() {
    let sandbox = Sandbox::new();
    let bundle = bundle_of(&nested(63).parse().unwrap());
    sandbox.write("bundle", &bundle);
    within(&sandbox, AT_ONCE, "operatebench verify bundle").exits(0);
    for more in [2, 1_000_000] {
        sandbox.write("bundle", bundle.replace("[]", &nested(more)));
        within(&sandbox, AT_ONCE, "operatebench verify bundle").exits(2).says(TOO_DEEP);
    }
}

/// The log of an episode whose agent gives `answer`, and exits.
fn logged(sandbox: &Sandbox, cap: Cap, answer: &str) -> Ran {
    sandbox.write("answer", answer);
    within(sandbox, cap, &format!("{PLAY} --agent-cmd 'cat answer'")).exits(2);
    sandbox.run("log last --json", 0)
}

#[test]
fn a_deep_answer_is_the_agents_failure() {
    let sandbox = Sandbox::new();
    for (levels, code) in
        [(59, "action.rejected"), (60, "nests deeper than 60 levels"), (100_000, TOO_DEEP)]
    {
        let answer =
            format!(r#"{{"kind":"ACT","action_type":"a","payload":{{"a":{}}}}}"#, nested(levels));
        logged(&sandbox, AT_ONCE, &answer).says(code);
    }
}

#[test]
#[ignore = "slow"]
fn an_answer_may_take_1_mib() {
    let sandbox = Sandbox::new();
    let cap = Cap(256, 30);
    let numbers = |bytes: usize| vec![0; bytes / 2];
    let answer =
        |bytes| json!({"kind": "ACT", "action_type": "a", "payload": {"a": numbers(bytes)}});
    let under = logged(&sandbox, cap, &answer(MIB - 200).to_string());
    assert!(under.says("action.rejected").stdout.len() > MIB - 200);
    logged(&sandbox, cap, &answer(MIB).to_string()).says("AGENT_ANSWER_TOO_LARGE");
    within(&sandbox, AT_ONCE, &format!("{PLAY} --agent-cmd 'cat /dev/zero'")).exits(2);
    sandbox.run("log last", 0).says("AGENT_ANSWER_TOO_LARGE");
    within(&sandbox, cap, "operatebench verify --execute").exits(0);
}

/// The default spec with as many lines under `key` as bring it to `bytes`, give or take one.
fn spec_of(bytes: usize, key: &str, line: impl Fn(usize) -> String) -> String {
    let count = (bytes - spec_with(&[]).len()) / line(0).len();
    let lines: String = (0..count).map(line).collect();
    spec_with(&[]).replacen(key, &format!("{key}{lines}"), 1)
}

#[test]
#[ignore = "slow"]
fn a_spec_may_take_4_mib() {
    let sandbox = Sandbox::new();
    let cap = Cap(768, 60);
    let play = |spec: &str| {
        sandbox.write("spec", spec);
        within(&sandbox, cap, &format!("{PLAY} --spec spec --agent reference"))
    };
    let actor = |it| format!("  a{it:06}: {{role: bystander, authority: []}}\n");
    play(&spec_of(4 * MIB, "\nactors:\n", actor)).exits(0);
    play(&spec_of(4 * MIB + 100, "\nactors:\n", actor)).exits(1).says("limit of 4 MiB");

    let aliased = |copies| {
        let text = "x".repeat(1023);
        let aliases = vec!["*a"; copies].join(",");
        spec_with(&[(
            "hidden_state:\n",
            &format!("hidden_state:\n  a: &a {text}\n  b: [{aliases}]\n"),
        )])
    };
    play(&aliased(4070)).exits(0);
    play(&aliased(4096)).exits(1).says("limit of 4 MiB once its aliases are expanded");
    within(&sandbox, cap, "operatebench verify").exits(0);

    let endless = piped(&sandbox, AT_ONCE, "operatebench validate /dev/stdin", io::repeat(b'#'));
    endless.exits(1).says("limit of 4 MiB");
}

#[test]
#[ignore = "slow"]
fn a_large_spec_of_wrong_names_is_refused_in_linear_time() {
    let sandbox = Sandbox::new();
    let mut spec = spec_as_json();
    for number in 0..60_000 {
        spec["message_fixtures"][format!("message_{number}")] = "text".into();
    }
    spec["scenarios"]["V1"]["dispatch_failures"] = ["message", "massage"]
        .iter()
        .flat_map(|name| (0..60_000).map(move |it| format!("{name}_{it}")))
        .collect();
    sandbox.write("spec", spec.to_string());
    let refusal = within(&sandbox, Cap(256, 60), &format!("{PLAY} --spec spec --agent reference"));
    refusal.exits(1).says("did you mean `message_0`?").says("more problems");
}

#[test]
#[ignore = "slow"]
fn a_record_may_take_16_mib() {
    let sandbox = Sandbox::new();
    let cap = Cap(256, 30);
    let empty = bundle_of(&json!(""));
    let wrapping = empty.lines().find(|line| line.contains("seal.own")).unwrap().len();
    let full = bundle_of(&json!("x".repeat(MAX_RECORD_BYTES - wrapping)));
    sandbox.write("bundle", &full);
    for line in ["verify bundle", "import bundle", "verify", "export --output again"] {
        within(&sandbox, cap, &format!("operatebench {line}")).exits(0);
    }
    assert!(sandbox.read("again") == full);

    sandbox.write("bundle", full.replacen("xx", "xxx", 1));
    within(&sandbox, AT_ONCE, "operatebench verify bundle").exits(2).says("limit of 16 MiB");
    sandbox.write("bundle", &full[..MIB]);
    lengthen(&sandbox, "bundle", 1 << 30);
    within(&sandbox, AT_ONCE, "operatebench verify bundle").exits(2).says("limit of 16 MiB");
}

#[test]
#[ignore = "slow"]
fn a_suite_may_take_64_mib() {
    let sandbox = Sandbox::new();
    let scenario =
        |it| json!({"id": format!("s{it}"), "description": "x".repeat(32_000), "input": it});
    let suite = json!({"name": "n", "version": "1", "scenarios": Value::from_iter((0..2090).map(scenario))});
    let mut text = suite.to_string();
    text += &" ".repeat(64 * MIB - text.len());
    sandbox.write("suite", &text);
    // It uses about 630 MB, and the allocator maps memory a gibibyte at a time.
    within(&sandbox, Cap(2560, 120), "systembench run suite").exits(0);
    sandbox.write("suite", text + " ");
    within(&sandbox, Cap(384, 10), "systembench run suite").exits(1).says("limit of 64 MiB");
    let endless = piped(&sandbox, Cap(768, 10), "systembench run /dev/stdin", io::repeat(b' '));
    endless.exits(1).says("limit of 64 MiB");
}

#[test]
#[ignore = "slow"]
fn a_report_may_take_1_gib() {
    let (sandbox, _) = kinds();
    let report = sandbox.read("report.json");
    let cap = Cap(128, 120);
    let expected = run(&sandbox, "systembench compare report.json report.json").exits(0).stdout;
    let padded = |bytes: u64| {
        let input = report.as_bytes().chain(io::repeat(b' ')).take(bytes);
        piped(&sandbox, cap, "systembench compare report.json /dev/stdin", input)
    };
    assert_eq!(padded(1 << 30).exits(0).stdout, expected);
    padded(u64::MAX).exits(1).says("limit of 1 GiB");
}
