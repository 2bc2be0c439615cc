//! `check --mutate`.

use operatebench::{Mutant, VariantSet};

use super::*;

#[test]
#[ignore = "slow"]
fn every_mutant_that_stays_reliable_is_harmless_for_a_stated_reason() {
    for name in PLAYABLE {
        let checked = Sandbox::new().json(&format!("check --pack {name} --mutate"), 0);
        let survivors = checked["survivors"].as_array().unwrap().len();
        println!("{name}: {} mutants, {survivors} survive", checked["mutants"]);
        assert!(checked["mutations"].as_object().unwrap().len() >= 6, "{checked}");
    }
}

#[test]
#[ignore = "it plays some 10,000 episodes"]
fn so_is_every_mutant_on_core() {
    let mut unexplained = std::collections::BTreeSet::new();
    for name in PLAYABLE {
        let (pack, mut counts) = (pack(name), [0; 2]);
        for (_, spec) in VariantSet::core(&pack, "core").unwrap().members {
            for mutant in Mutant::all(&pack, &spec, &pack.oracle(None).unwrap()).unwrap() {
                counts[usize::from(mutant.survivor.is_some())] += 1;
                if mutant.survivor.is_some() && mutant.harmless_because.is_none() {
                    unexplained.insert(format!("{name} {} {}", mutant.mutation, mutant.step));
                }
            }
        }
        println!("{name}: {} mutants, {} survive", counts[0] + counts[1], counts[1]);
    }
    assert!(unexplained.is_empty(), "{unexplained:#?}");
}

#[test]
fn a_hole_in_a_packs_rules_is_listed_and_fails_the_check() {
    let folder = Sandbox::new();
    folder.run("init-operation --language rhai --pack-id acme.expenses --destination x", 0);
    folder.run("check --pack ./x --mutate", 0).says("0 of those unexplained");
    let rules = [("action.payload.amount_minor == amount", "true")];
    folder.write("x/rules.rhai", edited(&folder.read("x/rules.rhai"), &rules));
    folder.run("check --pack ./x --mutate", 0);
    let grader = [("amount != claim?.payload?.amount_minor", "false")];
    folder.write("x/grader.rhai", edited(&folder.read("x/grader.rhai"), &grader));
    let checked = folder.run("check --pack ./x --mutate --ledger kept.redb", 2);
    checked.says("UNEXPLAINED:\n  wrong_amount `pay_claim.amount_minor` on approved, small");
    folder.run("verify kept.redb", 0);
    folder.run("check --pack compliance --mutate", 1).says("asks its agents nothing");
}
