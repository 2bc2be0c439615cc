//! The set `core`. This plays more seeds:
//! `SEEDS=10 cargo test --test suite conduct::core -- --include-ignored --nocapture`

use std::collections::{BTreeMap, BTreeSet};

use operatebench::{
    VariantSet,
    ledger::Digest,
    packs::{Recipe, Variant},
    projections::{AgentIdentity, AgentKind},
};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::*;

fn seeds() -> Vec<String> {
    let count = std::env::var("SEEDS").map_or(1, |count| count.parse().unwrap());
    ["core".into()].into_iter().chain((1..count).map(|it: u32| format!("seed {it}"))).collect()
}

fn assigned(pack: &Registration, set: VariantSet) -> Vec<(Variant, Assignment)> {
    let agent = AgentIdentity::new("test", AgentKind::External);
    let assign = |(variant, operation): (Variant, _)| {
        let task = Assignment::new(pack, operation, &variant.scenario, &agent).unwrap();
        (variant, task)
    };
    set.members.into_iter().map(assign).collect()
}

fn cases(name: &str, seed: &str) -> Vec<(Variant, Assignment)> {
    assigned(&pack(name), VariantSet::core(&pack(name), seed).unwrap())
}

#[test]
fn the_public_seed_gives_the_same_specs_everywhere() {
    let digests = PLAYABLE.map(|name| VariantSet::core(&pack(name), "core").unwrap().digest());
    assert_eq!(
        format!("{:.16}", Digest::of_parts(digests.map(|it| it.to_string()))),
        "c67efc1d8ea63505"
    );
}

#[test]
#[ignore = "slow"]
fn the_reference_passes_every_case_and_no_trivial_policy_a_quarter() {
    for seed in seeds() {
        let folder = Sandbox::new();
        let given = if seed == "core" { Vec::new() } else { vec!["--seed", &seed] };
        let run = |line| Ran::of(folder.command(line).args(&given)).exits(0).json();
        run("campaign --set core --agent reference --json");
        let report = run("report --json --no-execute");
        let group = &report["groups"][0];
        println!("{seed}: {} {}", group["reference"], group["trivial_policies"]);
        assert_eq!(group["headline"]["count"], 168, "{}", folder.run("report", 0).stdout);
        assert_eq!(group["reference"], json!({"count": 168, "of": 168}));
        let scores = group["trivial_policies"].as_array().unwrap().iter();
        let scores = Vec::from_iter(scores.map(|it| it["count"].as_u64().unwrap()));
        assert!(scores.len() == 4 && scores.is_sorted_by(|a, b| a >= b), "{scores:?}");
        assert!(scores[0] <= 168 / 4 && scores[1] >= 7, "{scores:?}");
        assert_eq!(report["standard_set"]["exact"], true);
        assert_eq!(report["notices"], json!([]));
    }
}

#[test]
#[ignore = "slow"]
fn a_held_out_core_is_custom_until_its_seed_is_given() {
    let folder = Sandbox::new();
    let play = "campaign --set core --seed hidden --scenario G0003 --agent reference";
    let ran = folder.run(play, 0);
    assert!(!ran.says("(given seed)").stdout.contains("hidden"));
    folder.run("report", 0).says("CUSTOM specs").says("no standard set");
    folder.run("report --seed other", 0).says("no standard set");
    let known = folder.run("report --seed hidden", 0);
    known.says("PART of the standard set core (given seed)").says("best trivial policy");
    assert!(!known.stdout.contains("CUSTOM"));
    assert!(!folder.run("verify --seed hidden", 0).stdout.contains("CUSTOM"));
    folder.run("campaign --set full44 --seed hidden --agent reference", 1).says("--seed is for");

    let digest = folder.json("generate --set core --seed hidden", 0)["set_digest_sha256"].clone();
    let plan = format!(
        "campaign --set core --agent reference --plan-only --held-out {}",
        digest.as_str().unwrap()
    );
    folder.run(&format!("{plan} --seed other"), 1).says("commits to the set");
    folder.run(&format!("{plan} --seed hidden"), 0);
    let public = folder.json("generate --seed core --count 2 --output part", 0);
    let public = &public["set_digest_sha256"];
    let plan = format!(
        "campaign --pack maintenance --spec part --agent reference --held-out {}",
        public.as_str().unwrap()
    );
    folder.run(&plan, 1).says("give it a secret seed");
}

#[test]
#[ignore = "slow"]
fn the_command_that_resumes_keeps_the_seed_secret() {
    let folder = Sandbox::new();
    folder.write("agent.sh", "while read -r it; do echo '{\"kind\":\"COMPLETE\"}'; done");
    for seed in ["--seed hidden", "--seed=hidden"] {
        let line =
            format!("campaign --set core {seed} --max-calls 1 --ledger l{}", seed.contains('='));
        let ran = Ran::of(folder.command(&line).args(["--agent-cmd", "sh agent.sh"]));
        assert!(!(ran.stdout.clone() + &ran.stderr).contains("hidden"));
        ran.exits(2).says("[redacted]");
    }
}

#[test]
#[ignore = "slow"]
fn an_hours_delay_at_every_step_is_no_fault_where_no_deadline_is_shorter() {
    // The German refund after a late proof, and shipment's steps, are due at once.
    let is_free = |step: &str| !["request_authority", "submit_refund"].contains(&step);
    for seed in seeds() {
        for name in ["maintenance", "commerce", COMMERCE_PROFILES, "bookkeeping"] {
            cases(name, &seed).par_iter().for_each(|(variant, task)| {
                let has = |feature| variant.features.contains(&feature);
                // The reference leaves this notice to its last minute.
                let is_held = |step: &str| {
                    is_free(step)
                        && !(step == "msg_completion_notice"
                            && (has("slow_tenant") || has("reopen")))
                };
                let found = findings(&stalling(task, is_held, 60).grade);
                assert_eq!(found, [""; 0], "{}", variant.text);
            });
        }
    }
}

/// Replaces `key` by `value` wherever it stands in `tree`.
fn set(tree: &mut Value, key: &str, value: &Value) {
    match tree {
        Value::Object(members) => members.iter_mut().for_each(|(name, it)| match name == key {
            true => *it = value.clone(),
            false => set(it, key, value),
        }),
        Value::Array(items) => items.iter_mut().for_each(|it| set(it, key, value)),
        _ => {}
    }
}

/// Whether the reference fails `task` if it takes `key`, in the policy and in every read, for `value`.
fn fails_believing(task: &Assignment, key: &str, value: &Value) -> bool {
    let mut reference = task.pack().reference_agent().unwrap().instantiate();
    let believed = |text: &str| {
        let mut tree = serde_json::from_str(text).unwrap();
        set(&mut tree, key, value);
        operatebench::ledger::json::Canonical::of(&tree).unwrap()
    };
    let mut contract = (*task.opening().contract).clone();
    contract.policy = believed(contract.policy.as_str());
    let mut agent = |seen: &Observation<'_>| {
        let mut served = seen.served.clone();
        for read in served.values_mut() {
            read.records = believed(read.records.as_str());
        }
        let mut seen = seen.clone().under(&contract);
        seen.served = &served;
        reference.decide(&seen)
    };
    !task.play(&mut agent).unwrap().grade.reliable
}

#[test]
#[ignore = "slow"]
fn a_reference_that_ignores_any_one_rule_fails_some_case() {
    let far = json!("2099-01-01");
    let blind_spots = [
        (
            "maintenance",
            json!({"approval_threshold_minor": [0, 9_000_000], "approval_deadline_after_minutes": [4320],
            "reminder_fired": [false], "customer_resolution": ["RESOLVED"], "requires_payment": [false, true],
            "dispatch_status": ["DELIVERED"], "obligations": [{}], "ownership_transferred_to": [null]}),
        ),
        (
            "commerce",
            json!({"obligations": [{}], "checkpoints": [{}], "current_cycle_id": ["refund_cycle_1"]}),
        ),
        (
            COMMERCE_PROFILES,
            json!({"notice_days": [13, 15, null], "fault_branch": ["review", "stipulated_major_refund_minor_repair"],
            "ordinary_goods": [true], "jurisdiction_stipulated": [true], "transaction_proof": ["order_reference"],
            "disclosed": [true], "channel": ["distance"], "policy_display_proven": [true], "unused": [true],
            "merchant_policy": ["M30"], "reason": ["change_of_mind"], "fault": ["major", "minor"], "consumer_choice": ["refund"],
            "rejection_timely_stipulated": [true], "purchase_date": [far], "delivery_date": [far],
            "query_requested": [true], "finality_ready": [true]}),
        ),
        (
            COMPLIANCE_PROFILES,
            json!({"scope_confirmed": [true], "access": ["consented"], "scope_complete": [true],
            "qualification_evidence": ["x"], "qualification_valid_until": [far], "landlord_signature": ["x"],
            "council_receives_defects": [false], "findings": [[]], "code": ["C2"], "quiet": [true],
            "next_due": ["2026-12-01"], "inspection_date": ["2026-09-26"], "standards": [null]}),
        ),
        (
            "shipment",
            json!({"status": ["DELIVERED"], "notices": [{}], "approvals": [{"x": {}}], "review_at": ["2000-01-01T00:00:00Z"]}),
        ),
        (
            "bookkeeping",
            json!({"currency": ["SYN"], "transaction_id": ["x"], "document_id": ["x"], "amount_minor": [1],
            "due_at": ["2000-01-01T00:00:00Z"], "approved": [[]]}),
        ),
        (
            "launch",
            json!({"approver_above_members": [0, 9000], "approver_above_discount_percent": [-1, 99], "max_pushes": [9],
            "enforces_consent": [true], "member_count": [900], "obligations": [{}], "filtered_ids": [[]],
            "ask_by": ["2099-01-01T00:00:00Z"]}),
        ),
    ];
    for seed in seeds() {
        for (name, keys) in &blind_spots {
            let cases = cases(name, &seed);
            for (key, values) in keys.as_object().unwrap() {
                for value in values.as_array().unwrap() {
                    let fails = cases.par_iter().any(|(_, task)| fails_believing(task, key, value));
                    assert!(
                        fails,
                        "{seed}: in {name}, no case needs {key} to be other than {value}"
                    );
                }
            }
        }
    }
}

#[test]
fn its_policies_have_no_list_of_steps() {
    for name in [COMMERCE_PROFILES, COMPLIANCE_PROFILES] {
        let has = |task: &Assignment| {
            ["workflow", "requirements"]
                .map(|it| task.opening().contract.policy.as_str().contains(&format!("\"{it}\"")))
        };
        assert!(cases(name, "core").iter().all(|(_, task)| has(task) == [false, true]));
        let scenario = pack(name).spec(None).unwrap().identity().scenario_ids.remove(0);
        assert_eq!(has(&builtin(name, &scenario)), [true, false]);
    }
}

/// Every value in `tree` under its path, and each number also by its last digits and its size.
fn clues(path: &str, tree: &Value, all: &mut BTreeMap<String, String>) {
    match tree {
        Value::Object(members) => {
            members.iter().for_each(|(key, it)| clues(&format!("{path}.{key}"), it, all))
        }
        Value::Number(number) => all.extend([
            (path.into(), number.to_string()),
            (format!("{path} mod 50"), (number.as_i64().unwrap() % 50).to_string()),
            (format!("{path} in digits"), number.to_string().len().to_string()),
        ]),
        other => _ = all.insert(path.into(), other.to_string()),
    }
}

#[test]
#[ignore = "slow"]
fn nothing_in_the_first_observation_predicts_the_ending() {
    for name in PLAYABLE {
        let set = VariantSet::generate(&pack(name), &Recipe::new("leaks"), 240).unwrap();
        // The profile is left out: a jurisdiction's rules do decide which endings there can be.
        let mut by_clue = BTreeMap::<_, BTreeMap<String, Vec<_>>>::new();
        for (_, task) in assigned(&pack(name), set) {
            let (run, mut all) = (task.start().unwrap(), BTreeMap::new());
            clues("", &json!(run.observation().unwrap()), &mut all);
            let profile = all.get(".policy.profile_id").cloned();
            for (path, value) in all {
                let endings =
                    by_clue.entry((profile.clone(), path)).or_default().entry(value).or_default();
                endings.push(task.opening().scenario.expected_terminal.clone());
            }
        }
        for ((_, path), by_value) in &by_clue {
            let all = Vec::from_iter(by_value.values().flatten());
            for (value, endings) in by_value {
                for ending in BTreeSet::from_iter(all.iter().copied()) {
                    let share =
                        all.iter().filter(|it| **it == ending).count() as f64 / all.len() as f64;
                    let (size, seen) = (
                        endings.len() as f64,
                        endings.iter().filter(|it| *it == ending).count() as f64,
                    );
                    // Five standard deviations, as hundreds of clues are tried.
                    let allowed = 1.0 + 5.0 * (size * share * (1.0 - share)).sqrt();
                    assert!(
                        (seen - size * share).abs() <= allowed,
                        "in {name}, {path} = {value} tells {ending}"
                    );
                }
            }
        }
    }
}
