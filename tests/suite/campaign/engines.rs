//! Which engine grades each pack of a campaign, and which grades a floor may rest on.

use operatebench::{
    Registry,
    agents::Agents,
    campaign::{Campaign, PlayOptions, Reporter, Request, Subject},
    evaluator::{
        Engine, Grade, GradeError, Grader, MaintenanceGrader, RateSources, campaign::Floors,
    },
    ledger::Ledger,
    packs::Maintenance,
    projections::Episode,
};
use serde_json::json;

use super::*;
use crate::regrade::{SIGN, keyed};

const MAINTENANCE: &str = "lettings.maintenance.synthetic";
const COMMERCE: &str = "commerce.return_refund.synthetic.v1";

#[test]
fn an_old_engines_figure_stands_beside_the_defaults() {
    let sandbox = keyed();
    sandbox.run(&format!("{REFERENCE} --engine 0.9.0"), 0);
    let group = &sandbox.json("report", 0)["groups"][0];
    assert_eq!(
        [out_of(&group["headline"]), out_of(&group["under_default_engines"])],
        [[3, 3], [2, 3]]
    );
    sandbox
        .run("report", 0)
        .says("under the default engine, 1.1.0, reference (built in) passes 2 of 3");

    sandbox.run(&format!("regrade --all --engine 1.0.0 {SIGN}"), 0);
    sandbox
        .run("report", 0)
        .says("2 of 3 reliable")
        .says("plan's engine, 0.9.0, reference (built in) passes 3");
}

#[test]
fn no_floor_passes_on_a_superseded_grade() {
    let sandbox = keyed();
    sandbox.run(&format!("{REFERENCE} --engine 0.9.0"), 0);
    sandbox.run(&format!("regrade --all --engine 1.0.0 {SIGN}"), 0);
    sandbox.run("checkpoint --key other --output signed", 0);
    for command in ["report", "compare last last"] {
        for choice in ["--trust other.pub", "--engine 0.9.0"] {
            for floor in ["--min-reliable 0", "--max-critical 9"] {
                let line = format!("{command} {choice} {floor}");
                sandbox.run(&line, 2).says("no floor passes on a superseded grade");
            }
        }
        sandbox.run(&format!("{command} --trust other.pub"), 2).says("current_grades");
        sandbox.run(&format!("{command} --engine 0.9.0"), 0).says("SUPERSEDED");
        sandbox.run(&format!("{command} --trust other.pub --trust key.pub --min-reliable 0.6"), 0);
    }
}

#[test]
fn a_correction_to_an_older_engine_passes_nothing_unless_that_is_named() {
    let sandbox = keyed();
    sandbox.run(REFERENCE, 0);
    sandbox.run(&format!("regrade --all --engine 0.13.0 {SIGN}"), 0);
    sandbox.run("report", 0).says("OLDER ENGINE OR RULES: 3");
    sandbox.run("report --min-reliable 0.5", 2).says("correction to an older engine");
    sandbox.run("report --min-reliable 0.5 --engine 0.13.0", 0);

    // This one raises the headline, so it fails without any floor.
    sandbox.run(&format!("regrade --all --engine 0.9.0 {SIGN}"), 0);
    sandbox.run("report", 2).says("passes 3 on outdated grades, and 2 under the newest");
    sandbox.run("report --min-reliable 1 --engine 0.9.0", 0);
}

#[test]
fn each_pack_reports_under_its_own_engine() {
    let sandbox = keyed();
    sandbox.run(&format!("{REFERENCE} --pack commerce"), 0);
    let line = format!("regrade --campaign last --pack maintenance --engine 0.13.0 {SIGN}");
    assert_eq!(sandbox.json(&line, 0)["passed_over"]["episodes"], 3);
    for flags in ["", "--engine 0.13.0 --min-reliable 0.8"] {
        let report = sandbox.json(&format!("report {flags}"), 0);
        assert_eq!(report["engines"], json!({MAINTENANCE: "0.13.0", COMMERCE: "1.1.0"}));
        assert_eq!((funnel(&report), &report["engine_version"]), ([6, 6, 0, 0, 5], &Value::Null));
    }
    sandbox.run("report --engine 0.12.0", 1).says("there is no engine 0.12.0");
}

#[test]
fn both_sides_of_a_comparison_are_folded_under_the_newer_engine() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{REFERENCE} --engine 0.9.0 --label old"), 0);
    sandbox.run(&format!("{REFERENCE} --label new"), 0);
    for (line, engine, passes) in
        [("old new", "1.1.0", 2), ("new old", "1.1.0", 2), ("old new --engine 0.9.0", "0.9.0", 3)]
    {
        let compared = sandbox.json(&format!("compare {line}"), 0);
        assert_eq!([&compared["verdict"], &compared["engine_version"]], ["not_regressed", engine]);
        let gate = &compared["gates"][0];
        assert_eq!([out_of(&gate["base"]), out_of(&gate["candidate"])], [[passes, 3]; 2]);
    }
    sandbox.run("compare new old --min-reliable 1", 2).says("folded again under 1.1.0");
}

#[test]
fn regrade_does_not_choose_between_episodes_and_trials() {
    let sandbox = keyed();
    let mut suite = sandbox.program(env!("CARGO_BIN_EXE_boundarybench"), "run-suite");
    suite.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/boundary/suite.yaml"));
    let flags = "--agent reference --engine 1.1.0 --output-dir run --ledger runs/ledger.redb";
    Ran::of(suite.args(flags.split(' '))).exits(0);
    let all = format!("regrade --all --engine 1.0.0 {SIGN}");

    sandbox.record("reference", "V2", "--engine 0.9.0");
    sandbox.run(&all, 1).says("the episodes of").says("trials of boundary; choose with --pack");
    let tally = sandbox.json(&format!("{all} --pack maintenance"), 0);
    assert_eq!([&tally["changed"], &tally["passed_over"]["trials"]], [1, 12]);

    sandbox
        .run("regrade --all --pack maintenance --engine 1.2.0 --dry-run", 1)
        .says("unknown engine");

    // With the episode up to date, the same command must not turn on the trials.
    sandbox.run(&all, 1).says("choose with --pack");
    assert_eq!(sandbox.json(&format!("{all} --pack boundary"), 0)["unchanged"], 12);
    assert_eq!(sandbox.json(&all, 0)["skipped"], 13);
}

/// Maintenance with an older default, and no word on critical violations.
struct Cautious;

impl Grader for Cautious {
    fn pack(&self) -> &str {
        MAINTENANCE
    }

    fn engines(&self) -> &[Engine] {
        MaintenanceGrader.engines()
    }

    fn default_engine(&self) -> Result<&Engine, GradeError> {
        self.engine("0.13.0")
    }

    fn rate_sources(&self, _: &Engine) -> RateSources<'_> {
        RateSources::default()
    }

    fn grade(&self, engine: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
        MaintenanceGrader.grade(engine, episode)
    }

    fn explain(&self, _: &str) -> Option<&str> {
        None
    }

    fn builtin_oracle(&self) -> &str {
        ""
    }
}

#[test]
fn a_campaign_takes_each_packs_default_and_an_unmeasured_pack_meets_no_floor() {
    let sandbox = Sandbox::new();
    let registry = Registry::builtin().with(Maintenance, Cautious);
    let subjects = ["maintenance", "commerce"].map(Subject::new).into();
    let request = Request::new(subjects, vec![Agents::builtin("reference")]);
    let campaign = Campaign::new(&registry, request).unwrap();
    let ledger = Ledger::open(sandbox.path("ledger")).unwrap();
    campaign.play(&ledger, &PlayOptions::default(), |_| {}).unwrap();

    let mut floors = Floors::default();
    floors.max_critical = Some(0);
    let reporter = Reporter::new(&registry, ledger.archive()).floors(floors);
    let reported = json!(reporter.report(campaign.plan().clone()).unwrap());
    for key in ["engines", "planned_engines", "default_engines"] {
        assert_eq!(reported[key], json!({MAINTENANCE: "0.13.0", COMMERCE: "1.1.0"}));
    }
    assert_eq!(out_of(&reported["groups"][0]["rates"]["critical_violation"]), [0, 3]);
    assert_eq!([&reported["ok"], &reported["floors"][1]["ok"]], [false, false]);
    sandbox.run("verify ledger", 0);
}
