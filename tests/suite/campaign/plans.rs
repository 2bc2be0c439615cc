//! Plans, from flags and from files.

use operatebench::{
    Registry,
    agents::Agents,
    campaign::{Campaign, Request, Subject},
    ledger::{Digest, Document},
    projections::campaign::{Plan, PlanError},
};

use super::*;

const FILE: &str = "
label: nightly
trials: 2
packs:
  - pack: maintenance
    specs: [builtin:0.7.0, own.yaml]
    scenarios: [V2, V1]
agents: [reference, always_wait]
";

#[test]
fn a_file_and_flags_in_any_order_give_one_plan() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("ci")).unwrap();
    sandbox.write("ci/own.yaml", spec_with(&[]));
    sandbox.write("ci/plan.yaml", format!("\u{feff}{}", FILE.replace('\n', "\r\n")));
    let from_file = sandbox.json("campaign --plan ci/plan.yaml --plan-only", 0);
    let flags = "campaign --pack maintenance --spec builtin:0.6.0 builtin:0.7.0 --scenario V1 \
                 --scenario V2 --agent always_wait --agent reference --trials 2 --label nightly";
    assert_eq!(sandbox.json(&format!("{flags} --plan-only --jobs 7"), 0), from_file);
    assert_eq!(from_file["assigned"], 16);
    let replaced =
        "campaign --plan ci/plan.yaml --plan-only --agent reference --trials 5 --label other";
    assert_eq!(sandbox.json(replaced, 0)["assigned"], 20);
    let other = "campaign --plan ci/plan.yaml --plan-only --label third";
    sandbox.run(&format!("{other} --agent-name mine"), 1).says("needs --agent-cmd");
    assert_eq!(sandbox.json(&format!("{other} --scenario V3"), 0)["assigned"], 8);
}

#[test]
fn a_bad_plan_is_refused_by_name_before_anything_is_written() {
    let sandbox = Sandbox::new();
    for (text, words) in [
        ("set: full44\ntrails: 2", "plan:2: unknown key `trails`; did you mean `trials`?"),
        ("set: full45", "plan:1: set: unknown set"),
        ("packs: [maintenanse]", "plan:1: packs[0]: unknown pack"),
        ("packs:\n- {pack: maintenance, scenarios: []}", "plan:2: packs[0]: a list is empty"),
        ("packs:\n- {pack: maintenance, scenarios: [V4]}", "unknown scenario `V4`"),
        ("packs: [maintenance, maintenance]", "twice"),
        ("set: full44\nagents:\n- {name: mine}", "plan:3: agents[0]"),
        ("set: full44\ntrials: 0", "plan:2: trials"),
        ("set: full44\narms: []", "has no arm"),
        ("set: full44\ntrials: 4000000000", "must assign 1 to 1000000"),
        ("label: idle", "nothing is played"),
        ("set: full44\nlabel: last", "stands for the latest campaign"),
        ("set: full44\nlabel: 'idle '", "without spaces around"),
    ] {
        sandbox.write("plan", text);
        sandbox.run("campaign --plan plan --agent reference", 1).says(words);
    }
    sandbox.run("campaign --set full44 --agent always_wait", 1).says("unknown agent");
    sandbox
        .run("campaign --set full44 --agent reference --engine 0.9.0", 1)
        .says("no engine 0.9.0");
    sandbox.run(&format!("{REFERENCE} --spec ."), 1).says("has no .yaml");
    for line in ["--shard 0/2", "--shard 3/2", "--trials 0", "--jobs 0", "--set full44"] {
        sandbox.run(&format!("{REFERENCE} {line}"), 64);
    }
    sandbox.run(V1, 64);
    sandbox.run("run-maintenance --scenario V1 --agent reference --agent always_wait", 64);
    assert_eq!(sandbox.files(), ["plan"]);
}

#[test]
fn a_plan_commits_to_held_out_variants_without_showing_them() {
    let sandbox = Sandbox::new();
    let digest =
        sandbox.json("generate --seed s --count 3 --output ours", 0)["set_digest_sha256"].clone();
    sandbox.run("generate --seed t --count 3 --output others", 0);
    let line = format!("{REFERENCE} --held-out {}", digest.as_str().unwrap());
    sandbox.run(&format!("{line} --spec others"), 1).says("commits to the set");
    let announced = sandbox.json(&format!("{line} --spec ours --plan-only"), 0);
    let verified = sandbox.json("verify", 0);
    assert_eq!([&verified["documents"], &verified["campaigns"][0]["missing"]], [1, 3]);
    sandbox.run("report", 2).says("3 missing").says("could not be played");
    assert_eq!(
        sandbox.json(&format!("{line} --spec ours"), 0)["campaign_id"],
        announced["campaign_id"]
    );
    assert_eq!(sandbox.json("report", 0)["held_out"], digest);
}

#[test]
fn trials_are_named_by_the_documented_rule_and_a_plan_has_one_spelling() {
    let request =
        Request::new(vec![Subject::new("maintenance")], vec![Agents::builtin("reference")]);
    let plan = Campaign::new(&Registry::builtin(), request).unwrap().plan().clone();
    let hash = Digest::of(format!("operatebench.trial.v1\n{}\n2\n", plan.id()));
    let uuid = uuid::Builder::from_custom_bytes(hash.as_bytes()[..16].try_into().unwrap());
    assert_eq!(plan.episode_id(2).as_str(), format!("opinst_{}", uuid.into_uuid().simple()));

    let read = |text: String| Plan::read(&Document::new(text)).map(|plan| plan.id());
    let text = plan.document().text();
    assert_eq!(read(text.into()), Ok(plan.id()));
    assert!(read(format!("{text} ")).is_err());
    assert_eq!(
        read(edited(text, &[("\"format\":1", "\"format\":2")])),
        Err(PlanError::NewerFormat(2))
    );
}

#[test]
fn ineligible_scenarios_are_left_out_only_when_that_is_asked_for() {
    let sandbox = Sandbox::new();
    let line = format!("{REFERENCE} --arm full_lifecycle,stateful_time_removed --plan-only");
    sandbox.run(&line, 1).says("V3 is ineligible").says("--skip-ineligible");
    let skipping = format!("{line} --skip-ineligible");
    sandbox.run(&format!("{skipping} --scenario V3"), 1).says("no scenario is eligible");
    sandbox.run(&skipping, 0).says("1 ineligible scenario left out");
    let chosen = sandbox.json(&format!("{line} --scenario V1 --scenario V2"), 0);
    assert_eq!(sandbox.json(&skipping, 0)["campaign_id"], chosen["campaign_id"]);

    sandbox.run("generate --seed s --count 8 --output variants", 0);
    let planned = sandbox.json(&format!("{skipping} --spec variants"), 0);
    let left_out = planned["ineligible"].as_u64().unwrap();
    assert!(left_out > 0);
    assert_eq!(planned["assigned"], 2 * (8 - left_out));
}

#[test]
fn a_name_stands_for_one_campaign() {
    let sandbox = Sandbox::new();
    let plan = |flags: &str| format!("{V1} --agent reference --plan-only {flags}");
    let announce = |flags: &str| sandbox.json(&plan(flags), 0)["campaign_id"].clone();
    let named =
        |name: &str| sandbox.json(&format!("report --campaign {name}"), 2)["campaign_id"].clone();
    let first = announce("--label v#1");
    assert_eq!(announce("--label v#1"), first);
    sandbox.run(&plan("--label v#1 --trials 2"), 1).says("label of its own").says("in its trials");
    assert_eq!(named("v#1"), first);

    let id = first.as_str().unwrap();
    announce(&format!("--label {id:.8}"));
    let short = announce(&format!("--label {id:.7}"));
    announce(&format!("--label {id}"));
    assert_eq!(
        [named(id), named(&id[..9]), named(&id[..7])],
        [first.clone(), first.clone(), short]
    );
    sandbox.run(&format!("report --campaign {id:.8}"), 1).says("more than one campaign");

    sandbox.run("export --campaign v#1 --output v#1", 0);
    sandbox.run("compare v#1 v#1", 1).says("both a file and a campaign's label");
    let compared = sandbox.json("compare ./v#1 runs/ledger.redb#v#1", 2);
    assert_eq!(["base", "candidate"].map(|side| &compared[side]["campaign_id"]), [&first; 2]);

    announce("--label v#1 --trials 2 --ledger other");
    sandbox.run("import other", 0);
    sandbox.run("report --campaign v#1", 1).says("more than one campaign").says(&id[..12]);
    assert_eq!(announce("--label v#1"), first);
}
