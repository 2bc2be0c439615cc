//! Every kind of file that the commands read: as people save it, and at its limits.

#[cfg(target_os = "linux")]
mod limits;
mod saved;

use std::{fs, path::Path, process::Command};

use operatebench::{Registry, corrections::Correction, ledger::json, projections::input::Source};
use serde_json::Value;

use crate::{
    artifacts,
    regrade::{correction, keyed, old_episode, store},
    support::*,
};

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Yaml,
    Json,
    /// A bundle, a key or a checkpoint.
    Lines,
}

/// A clean file, and a command whose output shows what it read there.
struct Kind {
    file: String,
    syntax: Syntax,
    line: String,
}

const COMMERCE_PROFILES: &str = "commerce.return_refund.profiles.v1";
const COMPLIANCE: &str = "lettings.property_compliance.synthetic";

const PLAN: &str = "\
label: nightly
trials: 2
packs:
  - pack: compliance
agents: [reference]
";

/// A folder with a clean file of each kind.
fn kinds() -> (Sandbox, Vec<Kind>) {
    use Syntax::{Json, Lines, Yaml};
    let sandbox = keyed();
    let mut kinds = Vec::new();
    let mut add = |file: &str, syntax, line: &str| {
        kinds.push(Kind { file: file.into(), syntax, line: line.into() });
    };
    for pack in Registry::builtin().packs() {
        let id = pack.pack().info().id;
        sandbox.write(id, &*pack.pack().builtin_specs()[0].text);
        add(id, Yaml, &planned(id, id));
    }
    write_pinned_profiles(&sandbox);
    add("pinned/profiles.json", Json, &planned(COMMERCE_PROFILES, "pinned/spec.yaml"));
    let compliance = Registry::builtin().find("compliance").unwrap().clone();
    sandbox.write("oracle.yaml", compliance.grader().builtin_oracle());
    add("oracle.yaml", Yaml, "operatebench check --pack compliance --oracle oracle.yaml --json");
    sandbox.write("plan.yaml", PLAN);
    add("plan.yaml", Yaml, "operatebench campaign --plan plan.yaml --plan-only --json");

    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    for entry in fs::read_dir(examples.join("boundary")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), sandbox.path("").join(entry.file_name())).unwrap();
    }
    add("chilled_release.yaml", Yaml, "boundarybench compile chilled_release.yaml --json");
    add("chilled_release.manifest.json", Json, "boundarybench validate-suite suite.yaml");
    add("suite.yaml", Yaml, "boundarybench validate-suite suite.yaml");

    fs::copy(examples.join("systembench/sums.json"), sandbox.path("sums.json")).unwrap();
    add("sums.json", Json, "systembench run sums.json");
    let ran = run(&sandbox, "systembench run sums.json").exits(0);
    sandbox.write("report.json", report(&sandbox, &ran));
    add("report.json", Json, "systembench summary report.json");
    fs::remove_dir_all(sandbox.path("runs")).unwrap();

    sandbox.write("artifact.json", format!("{:#}\n", artifacts::sample()));
    add("artifact.json", Json, "operatebench replay --run artifact.json --json");

    let (spec, episode) = old_episode();
    store(&sandbox, [&spec, &episode]);
    let (_, corrected) = Correction::read(&correction(&[&spec, &episode], "1.0.0", 1)).unwrap();
    sandbox.write("envelope.json", serde_json::to_string_pretty(corrected.envelope()).unwrap());
    add("envelope.json", Json, "operatebench verify envelope.json --trust key.pub --json");
    sandbox.run("checkpoint --key key --output signed", 0);
    sandbox.run("export --output bundle.jsonl", 0);
    add("key", Lines, "operatebench checkpoint --key key --output again");
    for file in ["bundle.jsonl", "key.pub", "signed"] {
        add(file, Lines, "operatebench verify bundle.jsonl --trust key.pub --checkpoint signed");
    }
    (sandbox, kinds)
}

/// A plan holds the spec's digest, and is made without playing anything.
fn planned(pack: &str, spec: &str) -> String {
    format!(
        "operatebench campaign --pack {pack} --spec {spec} --agent reference --plan-only --json"
    )
}

/// The spec pins the digest of each profile, so any misreading of one is refused.
fn write_pinned_profiles(sandbox: &Sandbox) {
    let profiles =
        tree(include_str!("../../../projections/src/packs/commerce_profiles/profiles.yaml"));
    let mut spec = tree(&sandbox.read(COMMERCE_PROFILES));
    for (id, profile) in profiles.as_object().unwrap() {
        spec["profiles"][id] = json::digest(profile).unwrap().to_string().into();
    }
    fs::create_dir(sandbox.path("pinned")).unwrap();
    sandbox.write("pinned/spec.yaml", spec.to_string());
    sandbox.write("pinned/profiles.json", format!("{profiles:#}\n"));
}

/// The report of a run of `systembench`.
fn report(sandbox: &Sandbox, ran: &Ran) -> String {
    sandbox.read(ran.stdout.lines().find_map(|line| line.strip_prefix("Report: ")).unwrap())
}

fn tree(yaml: &str) -> Value {
    Source::parse("yaml", yaml).unwrap().decode().unwrap()
}

/// The path of the binary that `line` starts with, and its other words.
fn program(line: &str) -> (&'static str, &str) {
    match line.split_once(' ').unwrap() {
        ("operatebench", words) => (env!("CARGO_BIN_EXE_operatebench"), words),
        ("boundarybench", words) => (env!("CARGO_BIN_EXE_boundarybench"), words),
        ("systembench", words) => (env!("CARGO_BIN_EXE_systembench"), words),
        (other, _) => panic!("there is no binary {other}"),
    }
}

fn command(sandbox: &Sandbox, line: &str) -> Command {
    let (path, words) = program(line);
    sandbox.program(path, words)
}

fn run(sandbox: &Sandbox, line: &str) -> Ran {
    Ran::of(&mut command(sandbox, line))
}
