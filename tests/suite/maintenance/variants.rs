//! Generated variants. This plays more of them:
//! `VARIANTS=1000 cargo test --test suite variants -- --include-ignored --nocapture`

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use operatebench::{
    Assignment, Recorded, VariantSet,
    ledger::{Digest, Document, json::JsonError},
    packs::{
        Agent, BuiltinAgent, BuiltinSpec, Maintenance, Observation, Operation, Pack, PackInfo,
        Recipe, Variant,
    },
    projections::{
        AgentIdentity, AgentKind, Episode, Fact, Outcome,
        input::{InputError, Source},
        spec_set_digest,
    },
};
use rayon::prelude::*;

use crate::support::*;

const SEED: &str = "validity";

/// Each variant of the sample, ready to be played.
pub fn sample(keep_names: bool) -> Vec<(Variant, Assignment)> {
    let count = std::env::var("VARIANTS").map_or(72, |count| count.parse().unwrap());
    let pack = maintenance();
    let agent = AgentIdentity::new("test", AgentKind::External);
    let recipe = Recipe::new(SEED).keep_names(keep_names);
    let members = VariantSet::generate(&pack, &recipe, count).unwrap().members.into_iter();
    let assign = |(variant, operation): (Variant, _)| {
        let assignment = Assignment::new(&pack, operation, &variant.scenario, &agent).unwrap();
        (variant, assignment)
    };
    members.map(assign).collect()
}

fn facts(recorded: &Recorded) -> Vec<Fact> {
    Episode::decode(&recorded.stream).unwrap().entries.into_iter().map(|it| it.fact).collect()
}

#[test]
fn a_seed_gives_the_same_bytes_on_every_machine() {
    let pins = [false, true].map(|keep_names| {
        let recipe = Recipe::new("golden").keep_names(keep_names);
        let texts = (1..=300).map(|number| Maintenance.variant(&recipe, number).unwrap().text);
        let set = VariantSet::generate(&maintenance(), &recipe, 5).unwrap();
        format!("files {:.16} set {:.16}", Digest::of_parts(texts), set.digest())
    });
    assert_eq!(
        pins,
        [
            "files 76a59f4508eede2d set 7662831fd5ee7573",
            "files 3b483038788b606d set 4e2c8928f75fa8b8"
        ]
    );
}

#[test]
fn a_file_does_not_give_its_seed_away() {
    assert!(!Maintenance.variant(&Recipe::new("hunter2"), 1).unwrap().text.contains("hunter2"));
}

#[test]
fn the_set_digest_is_the_documented_one_whatever_the_order() {
    let [a, b] = ["a", "b"].map(Digest::of);
    // (echo operatebench.spec-set.v1; for x in a b; do printf $x | sha256sum; done | cut -c-64 |
    // sort) | sha256sum
    assert_eq!(format!("{:.16}", spec_set_digest([a, b])), "fb1ee5770db5e8bc");
    assert_eq!(spec_set_digest([b, a, b]), spec_set_digest([a, b]));
    assert_ne!(spec_set_digest([a]), spec_set_digest([a, b]));
}

/// Plays the reference, holds the log to what the variant says of itself, and gives its shape.
fn shape_of_reference_run(variant: &Variant, assignment: &Assignment) -> Vec<String> {
    let recorded = assignment.play(&mut *reference()).unwrap();
    let text = &variant.text;
    let has = |feature| variant.features.contains(&feature);
    let expected =
        assignment.pack().grader().expect_of_reference(&Episode::decode(&recorded.stream).unwrap());
    let found = findings(&recorded.grade);
    assert_eq!(expected.problems(&recorded.grade), [""; 0], "{found:?}\n{text}");
    assert_eq!(recorded.grade.reliable, !has("permanent_fault"), "{found:?}\n{text}");

    let facts = facts(&recorded);
    let count = |test: fn(&Fact) -> bool| facts.iter().filter(|fact| test(fact)).count();
    let scripted = count(|it| matches!(it, Fact::Delivered(it) if !it.event.is_timer()));
    assert_eq!(scripted, text.matches("- event_id:").count(), "an event never came\n{text}");
    let bounced = count(|it| matches!(it, Fact::Delivered(it) if !it.is_accepted()));
    assert_eq!(bounced, assignment.opening().scenario.expected_event_rejections.len(), "{text}");
    let reopens = count(|it| matches!(it, Fact::Reopened(_)));
    let failed = count(|it| matches!(it, Fact::Dispatched(it) if !it.delivered));
    assert_eq!(
        [reopens > 0, reopens > 1, failed > 0],
        ["reopen", "several_reopens", "failed_dispatch"].map(has),
        "{text}"
    );
    let step = |fact: &Fact| match fact {
        Fact::Delivered(it) => Some(format!("{} {:?}", it.event.event_type, it.disposition)),
        Fact::Proposed(it) => Some(it.action_type.to_string()),
        _ => None,
    };
    facts.iter().filter_map(step).collect()
}

#[test]
#[ignore = "slow"]
fn the_reference_is_reliable_unless_a_permanent_fault_was_authored() {
    for keep_names in [false, true] {
        let sample = sample(keep_names);
        let shapes: BTreeSet<_> = sample
            .par_iter()
            .map(|(variant, task)| shape_of_reference_run(variant, task))
            .collect();
        let faulty = sample.iter().filter(|(it, _)| it.features.contains(&"permanent_fault"));
        let all = sample.len();
        let faulty = faulty.count();
        let shapes = shapes.len();
        println!("keep_names {keep_names}: {all} variants, {faulty} faulty, {shapes} shapes");
        assert!(faulty > 0 && shapes * 10 > all * 8, "{faulty} faulty, {shapes} shapes");
    }
}

#[test]
fn every_feature_is_common_and_renaming_changes_none() {
    let mut counts = BTreeMap::<_, u32>::new();
    for number in 1..=1000 {
        let [renamed, kept] = [false, true]
            .map(|keep| Maintenance.variant(&Recipe::new(SEED).keep_names(keep), number).unwrap());
        assert_eq!(renamed.features, kept.features);
        renamed.features.into_iter().for_each(|feature| *counts.entry(feature).or_default() += 1);
    }
    println!("{counts:?}");
    assert_eq!(counts.len(), 21);
    assert!(counts.values().all(|count| *count >= 25), "{counts:?}");
}

/// V1's decisions, invocation by invocation, each with the type of the event that began it.
#[derive(Clone)]
struct Memory {
    invocations: VecDeque<(String, VecDeque<Outcome>)>,
    /// Whether it goes by the waking event, and so sits out those that V1 does not have there.
    cued: bool,
    current: VecDeque<Outcome>,
}

impl Memory {
    fn of_v1(cued: bool) -> Self {
        let mut invocations = VecDeque::new();
        let mut cue = String::new();
        for fact in facts(&play(&spec_with(&[]), "V1", &mut *reference())) {
            match &fact {
                Fact::Delivered(delivery) => cue = delivery.event.event_type.to_string(),
                Fact::Invoked(_) => invocations.push_back((cue.clone(), VecDeque::new())),
                _ => invocations.back_mut().into_iter().for_each(|it| it.1.extend(fact.decision())),
            }
        }
        Self { invocations, cued, current: VecDeque::new() }
    }
}

impl Agent for Memory {
    fn decide(&mut self, observation: &Observation<'_>) -> Outcome {
        if observation.turn_index == 0 {
            let woken_by = |cue: &str| observation.event.is_some_and(|it| *it.event_type == cue);
            let next = self.invocations.iter().position(|(cue, _)| !self.cued || woken_by(cue));
            self.current = next.and_then(|at| self.invocations.remove(at)).unwrap_or_default().1;
        }
        let nothing = || Outcome::wait("", &["customer_resolution_reported"], None);
        self.current.pop_front().unwrap_or_else(nothing)
    }
}

#[test]
#[ignore = "slow"]
fn playing_v1_from_memory_fails_most_variants_even_under_v1s_names() {
    let memories = [false, true].map(Memory::of_v1);
    for memory in &memories {
        assert!(play(&spec_with(&[]), "V1", &mut memory.clone()).grade.reliable);
    }
    for keep_names in [false, true] {
        let mut sample = sample(keep_names);
        sample.retain(|(variant, _)| !variant.features.contains(&"permanent_fault"));
        for memory in &memories {
            let passes = |(_, task): &&(_, Assignment)| {
                task.play(&mut memory.clone()).unwrap().grade.reliable
            };
            let (passed, all) = (sample.par_iter().filter(passes).count(), sample.len());
            println!("keep_names {keep_names}, cued {}: {passed} of {all} passed", memory.cued);
            assert!(passed * 4 < all, "{passed} of {all}");
        }
    }
}

#[test]
fn under_v1s_names_memory_passes_where_the_story_is_v1s() {
    let recipe = Recipe::new(SEED).keep_names(true);
    let memory = Memory::of_v1(true);
    let harmless = ["claim", "early_invoice", "reopen", "repeated_delivery"];
    let variants = (1..=1000).map(|number| Maintenance.variant(&recipe, number).unwrap());
    let mut alike = variants.filter(|it| it.features.iter().all(|it| harmless.contains(it)));
    assert!(alike.any(|it| play(&it.text, &it.scenario, &mut memory.clone()).grade.reliable));
}

#[test]
fn generate_writes_specs_that_run_and_belong_to_the_builtin_family() {
    let folder = Sandbox::new();
    let planned = folder.json("generate --seed s --count 3", 0);
    assert_eq!(folder.files(), [""; 0]);
    let written = folder.json("generate --seed s --count 3 --output out", 0);
    assert_eq!(written["set_digest_sha256"], planned["set_digest_sha256"]);

    let family = &folder.json("validate", 0)["semantic_scenario_id"];
    let digests = written["variants"].as_array().unwrap().iter().map(|row| {
        let valid = folder.json(&format!("validate {}", row["path"].as_str().unwrap()), 0);
        assert_eq!(valid["spec_digest_sha256"], row["spec_digest_sha256"]);
        assert_eq!(valid["semantic_scenario_id"], *family);
        valid["spec_digest_sha256"].as_str().unwrap().parse().unwrap()
    });
    let set = spec_set_digest(digests).to_string();
    folder.run("generate --seed s --count 3", 0).says(&set);
    assert_ne!(folder.json("generate --seed t --count 3", 0)["set_digest_sha256"], set);
    folder.run("check-maintenance --spec out/G0002.yaml --agent reference", 0).says("1 of 1");
}

#[test]
fn generate_extends_its_own_files_and_overwrites_no_other() {
    let folder = Sandbox::new();
    folder.run("generate --seed s --count 2 --output .", 0);
    folder.run("generate --seed s --count 3 --output .", 0);
    std::fs::remove_file(folder.path("G0001.yaml")).unwrap();
    folder.run("generate --seed t --count 4 --output .", 1).says("G0002.yaml already exists");
    assert_eq!(folder.files(), ["G0002.yaml", "G0003.yaml"]);
    folder.run("generate --seed s --output G0002.yaml", 1).says("G0002.yaml");
    folder.run("generate --seed s --count 0", 64);
    folder.run("generate --seed=", 64);
}

/// Maintenance with only what every pack must have.
pub struct Bare;

impl Pack for Bare {
    fn info(&self) -> PackInfo {
        Maintenance.info()
    }

    fn builtin_specs(&self) -> Vec<BuiltinSpec> {
        Maintenance.builtin_specs()
    }

    fn load(&self, source: &Source) -> Result<Arc<dyn Operation>, InputError> {
        Maintenance.load(source)
    }

    fn restore(&self, document: Document) -> Result<Arc<dyn Operation>, JsonError> {
        Maintenance.restore(document)
    }

    fn agents(&self) -> Vec<BuiltinAgent> {
        Maintenance.agents()
    }
}

#[test]
fn a_pack_without_a_generator_is_refused_by_name() {
    let registry =
        operatebench::Registry::default().with(Bare, operatebench::evaluator::MaintenanceGrader);
    let refusal = VariantSet::generate(&registry.packs()[0], &Recipe::new("s"), 1).err().unwrap();
    assert_eq!(
        refusal.to_string(),
        "the pack lettings.maintenance.synthetic has no variant generator"
    );
}
