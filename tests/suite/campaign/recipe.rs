//! The manual's recipe for CI, tried on simulated agents.

use operatebench::{
    Registry,
    agents::Agents,
    campaign::{Campaign, Request, Subject},
    evaluator::{
        campaign::{Comparison, Criteria, Floors, GradeChoice, Reading, Report, Results},
        stats::Random,
    },
    projections::Episode,
};

use crate::{regrade::history, support::*};

const COMPARISONS: usize = 200;

/// What follows each `name` in the manual's workflow.
fn flag(name: &str) -> Vec<&'static str> {
    let (_, section) = include_str!("../../../docs/campaigns.md").split_once("## In CI").unwrap();
    let workflow = section.split("```yaml").nth(1).unwrap().split("```").next().unwrap();
    let words: Vec<_> = workflow.split_whitespace().collect();
    words.windows(2).filter(|pair| pair[0] == name).map(|pair| pair[1]).collect()
}

fn number<T: std::str::FromStr>(name: &str) -> Option<T> {
    flag(name).first().map(|text| text.parse().ok().unwrap())
}

/// A real episode of the built-in `agent`, as a campaign counts it.
fn reading(agent: &str) -> Reading {
    let pack = maintenance();
    let stream = play(&spec_with(&[]), "V1", &mut *pack.agent(agent).unwrap().instantiate()).stream;
    let episode = Episode::decode(&stream).unwrap();
    let choice = GradeChoice::default();
    Reading::new(pack.grader(), &stream, &episode, Some(&history(&stream)), &choice).unwrap()
}

/// The share of comparisons in which the recipe fails a candidate that passes `percent` of its
/// trials, against a baseline of 87%. Both sides are drawn anew each time.
fn failures(percent: u32, floors: &Floors, seed: i128) -> f64 {
    let mut subject = Subject::new(flag("--pack")[0]);
    subject.specs = vec![flag("--spec")[0].into()];
    let mut request = Request::new(vec![subject], vec![Agents::builtin("reference")]);
    request.trials = number("--trials").unwrap();
    let campaign = Campaign::new(&Registry::builtin(), request).unwrap();
    let mut criteria = Criteria::default();
    criteria.gates = flag("--gate").into_iter().map(Into::into).collect();
    criteria.tolerance = number("--tolerance").unwrap_or(0.0);
    criteria.fail_on_inconclusive = !flag("--fail-on-inconclusive").is_empty();

    let (pass, failure) = (reading("reference"), reading("always_escalate"));
    let mut random = Random::new(seed);
    let mut draw = |percent| {
        let mut results = Results::new(campaign.plan().clone());
        for index in 0..campaign.plan().assigned() {
            let reading = if random.below(100) < percent { &pass } else { &failure };
            results.add(index, reading.clone()).unwrap();
        }
        results
    };
    let fails = |_: &usize| {
        let (base, candidate) = (draw(87), draw(percent));
        let mut checks = Comparison::new(&base, &candidate, &criteria).unwrap().check(&criteria);
        if floors.min_reliable.is_some() {
            checks.extend(floors.check(&Report::new(&candidate, None, |_, _| None).unwrap()));
        }
        checks.iter().any(|check| !check.ok)
    };
    (0..COMPARISONS).filter(fails).count() as f64 / COMPARISONS as f64
}

#[test]
#[ignore = "slow"]
fn the_recipe_seldom_fails_an_unchanged_agent() {
    let mut floors = Floors::default();
    floors.min_reliable = number("--min-reliable");
    let false_alarms = failures(87, &floors, 1);
    println!("unchanged: {false_alarms}");
    assert!(false_alarms <= 0.05, "{false_alarms}");
}

#[test]
#[ignore = "slow"]
fn the_recipes_gates_catch_a_fall_to_60_percent_even_without_its_floor() {
    let caught = failures(60, &Floors::default(), 2);
    println!("fallen: {caught}");
    assert!(caught >= 0.8, "{caught}");
}
