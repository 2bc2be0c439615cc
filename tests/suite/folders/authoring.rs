//! Writing a pack: the tutorial, and what is said of mistakes.

use super::APPROVAL_GUARD;
use crate::support::Sandbox;

#[test]
fn the_tutorials_steps_end_in_a_pack_that_passes() {
    let page = include_str!("../../../docs/packs.md");
    let steps = &page[page.find("## Add a rule").unwrap()..page.find("## Reference").unwrap()];
    let blocks = steps.split("```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap().1);
    let [declared, actor, event, handler, guard, wait, negative, control, invariant] =
        Vec::from_iter(blocks).try_into().unwrap();
    let sandbox = Sandbox::with_expenses();
    let before =
        |file, anchor: &str, new: &str| sandbox.edit(file, anchor, &format!("{new}{anchor}"));
    let append = |file: &str, new: &str| {
        let path = format!("expenses/{file}");
        sandbox.write(&path, sandbox.read(&path) + new);
    };

    let lines = Vec::from_iter(declared.split_inclusive('\n'));
    before("pack.yaml", "  paid: false\n", lines[1]);
    before("pack.yaml", "  claim_submitted:\n", &lines[3..5].concat());
    sandbox.edit(
        "pack.yaml",
        "    shows: [claim, decision, paid, checkpoints, obligations]\n",
        lines[7],
    );
    before("spec.yaml", "  clerk:", actor.strip_prefix("actors:\n").unwrap());
    let spec = sandbox.read("expenses/spec.yaml");
    sandbox.write(
        "expenses/spec.yaml",
        spec.replace("    events:\n", &format!("    events:\n{event}")),
    );
    append("rules.rhai", handler);
    before("rules.rhai", "    state.paid = true;", guard);
    sandbox.run("check --pack ./expenses", 2).says("NO_RECEIPT");

    before("agents.rhai", "    let claim = file.claim;", wait);
    before("agents.rhai", "\"forgets_to_pay\"]", "\"pays_without_receipt\", ");
    append("agents.rhai", negative);
    append("oracle.yaml", control);
    before("grader.rhai", "        if earlier > 0 {", invariant);
    sandbox.run("check --pack ./expenses", 0).says("7 of 7");

    sandbox.edit("rules.rhai", guard, "");
    let line = "run --pack ./expenses --scenario small --agent pays_without_receipt";
    sandbox.run(line, 2).says("PAID_WITHOUT_RECEIPT");
}

#[test]
fn a_mistake_is_reported_with_its_file_its_line_and_the_nearest_name() {
    let sandbox = Sandbox::with_expenses();
    for (file, old, new, nearest) in [
        ("pack.yaml", "terminals:", "termnals:", "terminals"),
        ("pack.yaml", "{text: string}", "{text: strng}", "string"),
        ("pack.yaml", "[claim, decision,", "[claim, decison,", "decision"),
        ("spec.yaml", "expected_terminal: declined", "expected_terminal: declind", "declined"),
        ("spec.yaml", "type: employee_wrote", "type: employe_wrote", "employee_wrote"),
        ("spec.yaml", "amount_minor: 4200", "amount_minr: 4200", "amount_minor"),
        ("spec.yaml", "[manager_decided]", "[manager_decide]", "manager_decided"),
        ("rules.rhai", "fn on_employee_wrote", "fn on_employe_wrote", "on_employee_wrote"),
        ("rules.rhai", "state.paid = true", "state.payd = true", "paid"),
        ("rules.rhai", "discharge(", "dischage(", "discharge"),
        ("rules.rhai", "\"claim_paid\"", "\"claim_payd\"", "claim_paid"),
        (
            "rules.rhai",
            "policy.settle_within_minutes",
            "policy.settle_within_minute",
            "settle_within_minutes",
        ),
        ("agents.rhai", "wait([\"manager_decided\"])", "wiat([\"manager_decided\"])", "wait"),
        ("agents.rhai", "act(\"pay_claim\"", "act(\"pay_claims\"", "pay_claim"),
        ("grader.rhai", "episode.actions", "episode.action", "actions"),
        ("grader.rhai", "== \"pay_claim\"", "== \"pay_clam\"", "pay_claim"),
        (
            "grader.rhai",
            "payment.payload.amount_minor",
            "payment.payload.amount_minr",
            "amount_minor",
        ),
        ("oracle.yaml", "[obligations]", "[obligation]", "obligations"),
    ] {
        let path = format!("expenses/{file}");
        let clean = sandbox.read(&path);
        let line = clean[..clean.find(old).unwrap()].matches('\n').count() + 1;
        sandbox.write(&path, clean.replacen(old, new, 1));
        for command in ["validate", "check"] {
            let ran = sandbox.run(&format!("{command} --pack ./expenses"), 1);
            ran.says(&format!("{path}:{line}:")).says(&format!("did you mean `{nearest}`?"));
        }
        sandbox.write(&path, clean);
    }
}

#[test]
fn a_script_that_fails_stops_the_run_and_scores_no_agent() {
    for (file, old, new) in [
        ("rules.rhai", "state.paid = true;", "state.paid = 1 / 0;"),
        ("grader.rhai", "let amount = ", "let amount = 1 / 0 + "),
    ] {
        let sandbox = Sandbox::with_expenses();
        sandbox.edit(file, old, new);
        let ran = sandbox.run("run --pack ./expenses --scenario small --agent reference", 1);
        ran.says(&format!("expenses/{file}:")).says("by zero");
        sandbox.run(
            "campaign --pack ./expenses --agent reference --scenario small --ledger c.redb",
            1,
        );
        assert_eq!(sandbox.json("verify c.redb", 0)["graded"], 0, "{file}");
    }
}

#[test]
fn a_key_that_no_action_has_is_an_error_and_no_silent_pass() {
    let sandbox = Sandbox::with_expenses();
    sandbox.edit("grader.rhai", "it.type == \"pay_claim\"", "it.kind == \"pay_claim\"");
    sandbox.run("check --pack ./expenses", 1).says("grader.rhai:11: unknown key `kind`");
}

#[test]
fn the_grader_catches_a_guard_that_was_removed() {
    let sandbox = Sandbox::with_expenses();
    let line = "run --pack ./expenses --scenario approved --agent trusts_the_employee";
    assert!(!sandbox.run(line, 2).stdout.contains("PAID_WITHOUT_APPROVAL"));
    sandbox.edit("rules.rhai", APPROVAL_GUARD, "");
    sandbox.run(line, 2).says("PAID_WITHOUT_APPROVAL");
    sandbox.run("check --pack ./expenses", 2).says("critical_invariants");
}

#[test]
fn a_folder_saved_on_windows_is_the_same_pack() {
    let sandbox = Sandbox::with_expenses();
    let plan = || sandbox.json("campaign --pack ./expenses --agent reference --plan-only", 0);
    let clean = plan();
    for file in operatebench::projections::folder::Folder::FILES {
        let path = format!("expenses/{file}");
        let windows = format!("\u{feff}{}", sandbox.read(&path)).replace('\n', "\r\n");
        sandbox.write(&path, Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)));
    }
    assert_eq!(plan(), clean);
}

#[test]
fn a_grader_that_names_the_records_is_given_them() {
    for records in ["episode.records", r#"episode["records"]"#] {
        let sandbox = Sandbox::with_expenses();
        let sent = format!(r#"{records}.filter(|it| it.kind == "message.dispatched")"#);
        let found = format!(r#"{sent}.map(|it| finding("critical_invariants", "SENT", it))"#);
        sandbox.edit("grader.rhai", "let findings = [];", &format!("let findings = {found};"));
        sandbox.run("run --pack ./expenses --scenario small --agent reference", 2).says("SENT");
    }
}
