//! Saying what was played, and by what.

use serde_json::json;

use super::*;

#[test]
#[ignore = "slow"]
fn a_plan_is_a_standard_set_only_if_it_is_all_of_it_and_no_more() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "own.yaml",
        edited(&maintenance().pack().builtin_specs()[1].text, &[("tenant", "resident")]),
    );
    let profiles = "commerce.return_refund.profiles, lettings.property_compliance.profiles";
    let with =
        |specs: &str| format!("packs: [{profiles}, {{pack: maintenance, specs: [{specs}]}}]");
    for (plan, expected, words) in [
        ("set: full44".into(), json!([true, 44, 0]), "exactly the standard set full44"),
        (with("'builtin:0.7.0'"), json!([true, 44, 0]), "exactly the standard set full44"),
        (format!("packs: [{profiles}]"), json!([false, 41, 0]), "a PART of the standard set"),
        (with("own.yaml"), json!([false, 41, 3]), "41 of 44 scenarios, and 3 more of its own"),
        (with("'builtin:0.7.0', own.yaml"), json!([false, 44, 3]), "and 3 MORE of its own"),
        ("packs: [maintenance]".into(), json!([null, null, null]), "no standard set"),
    ] {
        sandbox.write("plan", &plan);
        let id = sandbox.json("campaign --plan plan --agent reference --plan-only", 0);
        let line = format!("report --campaign {}", id["campaign_id"].as_str().unwrap());
        let set = &sandbox.json(&line, 2)["standard_set"];
        assert_eq!(json!([set["exact"], set["scenarios"], set["others"]]), expected, "{plan}");
        sandbox.run(&line, 2).says(words);
    }
    sandbox.run("verify", 0).says("exactly the standard set").says("a PART of");
}

#[test]
fn a_report_says_how_much_of_a_spec_was_played_and_that_a_pack_is_scripted() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{V1} --agent reference"), 0);
    let spec = &sandbox.json("report", 0)["specs"][0];
    assert_eq!(
        json!([spec["scenarios"], spec["scenarios_in_spec"], spec["scripted"]]),
        json!([1, 3, false])
    );

    sandbox.run("campaign --pack compliance --agent reference", 0);
    for line in ["report", "compare last last"] {
        sandbox.run(line, 0).says("SCRIPTED specs: 1 of 1");
    }
    for line in ["verify", "show last", "list-packs"] {
        sandbox.run(line, 0).says("scripted");
    }
}

#[test]
#[cfg(unix)]
fn an_agents_sort_stands_beside_its_name() {
    let sandbox = Sandbox::new();
    scripted(&sandbox, "p", "--agent-name desk");
    for line in ["report", "compare last last", "verify", "list", "show last", "replay last"] {
        sandbox.run(line, 0).says("desk (program)");
    }
    sandbox.run("export --output table.csv", 0);
    assert!(sandbox.read("table.csv").contains(r#","external",false,false"#));
    sandbox.run(&format!("{V1} --agent reference"), 0).says("reference (built in)");
    sandbox.run("report", 0).says("desk (program)").says("reference (built in)");
}

#[test]
fn no_outside_agent_takes_the_name_of_a_built_in_one() {
    let sandbox = Sandbox::new();
    sandbox.write("plan", "packs: [maintenance]\nagents: [{name: reference, command: cat}]");
    let mut lines = vec!["campaign --plan plan".to_owned()];
    for name in [
        "reference",
        "reference(built-in)",
        "Reference",
        "always-wait",
        "trust_customer_claim",
        "refer\u{200b}ence",
    ] {
        lines.push(format!("{V1} --agent-cmd cat --agent-name {name}"));
        lines.push(format!("run-maintenance --scenario V1 --agent-cmd cat --agent-name {name}"));
        lines.extend(cfg!(feature = "mcp").then(|| format!("mcp --agent-name {name}")));
    }
    for line in lines {
        sandbox.run(&line, 1).says("is the name of a built-in agent");
    }
    assert_eq!(sandbox.files(), ["plan"]);
}

#[test]
fn an_auditor_pins_the_plan_by_its_whole_id() {
    let sandbox = Sandbox::new();
    let id = |line: &str| sandbox.json(line, 0)["campaign_id"].as_str().unwrap().to_owned();
    let promised = id(&format!("{REFERENCE} --label promised"));
    let easier = id(&format!("{V1} --agent reference --label easier"));
    sandbox.run("export --campaign easier --output claim", 0);

    assert_eq!(id(&format!("report --expect-plan {}", promised.to_uppercase())), promised);
    assert_eq!(id(&format!("report claim --expect-plan {easier}")), easier);
    for flags in ["claim", "--campaign easier"] {
        sandbox
            .run(&format!("report {flags} --expect-plan {promised}"), 2)
            .says("FAILED: expected_plan");
    }
    for weak in [&easier[..12], "easier"] {
        sandbox.run(&format!("report --expect-plan {weak}"), 1).says("all 64 hex digits");
    }
}

#[test]
#[ignore = "needs OperateBench's files"]
fn conformance_operatebenchs_specs_are_known_by_digest() {
    let sandbox = Sandbox::new();
    let entry = |(pack, file): (&str, &str)| json!({"pack": pack, "specs": [conformance(&format!("operatebench/{file}"))]});
    let full44 = [
        ("maintenance", "maintenance/maintenance_delivery_recovery_v0_7.yaml"),
        ("commerce.return_refund.profiles", "commerce_profiles/operation.yaml"),
        ("lettings.property_compliance.profiles", "compliance_profiles/operation.yaml"),
    ];
    let others = [
        ("maintenance", "maintenance/maintenance_v0_1.yaml"),
        ("commerce", "commerce/operation.yaml"),
        ("compliance", "compliance/operation.yaml"),
    ];
    for (specs, exact) in [(full44, json!(true)), (others, Value::Null)] {
        sandbox.write("plan", json!({"packs": specs.map(entry)}).to_string());
        sandbox.run("campaign --plan plan --agent reference", 0);
        let report = sandbox.json("report", 0);
        assert_eq!(report["standard_set"]["exact"], exact);
        for spec in report["specs"].as_array().unwrap() {
            let version = spec["operation_version"].as_str().unwrap();
            assert_eq!(spec["published"], format!("OperateBench {version}"));
        }
    }
    assert!(!sandbox.run("verify", 0).stdout.contains("custom"));
}

#[test]
fn a_campaign_and_its_tables_say_that_a_spec_is_custom_or_scripted() {
    let sandbox = Sandbox::new();
    sandbox.write("own.yaml", spec_with(&[("tenant", "resident")]));
    sandbox.run(&format!("{V1} --spec own.yaml --agent reference"), 0).says("CUSTOM specs: 1 of 1");
    let scripted =
        "campaign --pack lettings.property_compliance.synthetic --scenario V1 --agent reference";
    sandbox.run(scripted, 0).says("SCRIPTED specs: 1 of 1");
    sandbox.run("export --output view.csv", 0);
    let table = sandbox.read("view.csv").replace('"', "");
    let cells = [",spec_origin,scripted,", ",custom,false,", ",builtin,true,"];
    assert_eq!(
        table.lines().zip(cells).filter(|(row, cells)| row.contains(cells)).count(),
        3,
        "{table}"
    );
}
