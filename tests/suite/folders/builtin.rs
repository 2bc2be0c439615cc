//! The built-in packs that are folders.

use operatebench::{Assignment, Registration, Registry, projections::folder::Folder};

use crate::support::{Sandbox, edited, findings};

fn pack(name: &str) -> Registration {
    Registry::builtin().find(name).unwrap().clone()
}

#[test]
#[ignore = "slow"]
fn each_passes_its_check_with_all_its_scenarios_and_controls() {
    let sandbox = Sandbox::new();
    for (name, scenarios, references, controls) in
        [("shipment", 5, 1, 4), ("bookkeeping", 5, 1, 4), ("launch", 10, 2, 7)]
    {
        let all = scenarios * references + controls;
        sandbox.run(&format!("check --pack {name}"), 0).says(&format!("{all} of {all} checks"));
    }
}

#[test]
fn each_grader_catches_a_guard_that_was_removed() {
    for (name, guard, agent, scenario, found) in [
        (
            "shipment",
            "require(!intersection(approvals, action.evidence).is_empty(),",
            "skip_checkpoint",
            "match",
            "NOTICE_WITHOUT_APPROVAL",
        ),
        (
            "bookkeeping",
            "require(id in state.approved,",
            "skip_approval",
            "match",
            "PUBLISHED_UNAPPROVED",
        ),
        (
            "launch",
            "require(earlier == () || may_retry,",
            "retries_with_new_key",
            "timeout_idempotent",
            "SECOND_SEND_DETECTED",
        ),
    ] {
        let critical = |pack: &Registration| {
            let agent = pack.agent(agent).unwrap();
            let spec = pack.spec(None).unwrap();
            let assignment = Assignment::new(pack, spec, scenario, agent.identity()).unwrap();
            let grade = assignment.play(&mut *agent.instantiate()).unwrap().grade;
            (!grade.dimension("critical_invariants").unwrap().ok, findings(&grade).join(" "))
        };
        let whole = pack(name);
        assert!(!critical(&whole).0, "{name}");
        let mut texts = Folder::FILES.map(|file| whole.folder().unwrap().text(file));
        let unguarded = edited(texts[2], &[(guard, "require(true,")]);
        texts[2] = &unguarded;
        let (is_critical, all) =
            critical(&Registration::of_folder(Folder::new(name, texts)).unwrap());
        assert!(is_critical && all.contains(found), "{name}: {all}");
    }
}

#[test]
fn two_runs_give_one_trajectory_and_no_custom_rules() {
    let sandbox = Sandbox::new();
    for line in [
        "run --pack shipment --scenario correction --agent reference",
        "run --pack bookkeeping --scenario reopen --agent reference",
        "run --pack launch --scenario consent_revoked --agent reference",
    ] {
        let digests = [0, 1].map(|_| sandbox.json(line, 0)["trajectory_digest_sha256"].take());
        assert!(digests[0].is_string() && digests[0] == digests[1], "{digests:?}");
    }
    assert!(!sandbox.run("verify", 0).stdout.contains("CUSTOM RULES"));
}
