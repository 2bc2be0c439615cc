use operatebench::{Assignment, Registry, packs::Variant, projections::Episode};
use serde_json::{Value, json};

use super::{Mcp, Socket, host};
use crate::support::{Sandbox, as_call, decisions};

const DIGEST: &str = "trajectory_digest_sha256";

#[test]
fn every_route_gives_the_trajectory_and_the_grade_of_run() {
    let sandbox = Sandbox::new();
    let expected = sandbox.json("run-maintenance --scenario V1 --agent reference", 0);
    let served = host(&sandbox, "--agent-name mine");
    let mut socket = Socket::open(&served);
    assert!(socket.ask("step", json!({})).unwrap_err().contains("no episode is open"));
    let id = socket.reset(json!({"scenario": "V1"}))["operation_instance_id"].take();
    let answers = decisions();
    let first = socket.steps(&answers[..1]);
    assert_eq!((&first["reward"], &first["done"]), (&json!(0.0), &json!(false)));
    let last = socket.steps(&answers[1..]);
    assert_eq!((&last["reward"], &last["done"]), (&json!(1.0), &json!(true)));
    assert_eq!(last["observation"][DIGEST], expected[DIGEST]);
    let graded = expected["evaluation"]["dimensions"].as_array().unwrap();
    assert_eq!(last["metadata"]["dimensions"].as_object().unwrap().len(), graded.len());
    let state = socket.ask("state", Value::Null).unwrap();
    assert_eq!(state, json!({"episode_id": id, "step_count": answers.len()}));

    let mcp = Mcp::open(&served, None).unwrap();
    mcp.call("start_episode", json!({"scenario": "V1"})).unwrap();
    let calls = answers.iter().map(as_call).map(|(tool, it)| mcp.call(&tool, it).unwrap());
    assert_eq!(calls.collect::<Vec<_>>().pop().unwrap()[DIGEST], expected[DIGEST]);

    socket.reset(json!({"scenario": "V1"}));
    let failed = socket.give_up();
    assert_eq!((&failed["reward"], &failed["metadata"]["reliable"]), (&json!(0.0), &json!(false)));
    sandbox.run("list", 0).says("mine (program)").says("mine (MCP client)");
    assert_eq!(sandbox.json("verify", 0)["episodes"], 4);
}

#[test]
fn a_seed_gives_the_first_of_its_generated_cases_that_can_be_passed() {
    let sandbox = Sandbox::new();
    let generated = sandbox.json("generate --seed 7 --count 2 --output cases", 0);
    let [hopeless, fair] = [0, 1].map(|at| &generated["variants"][at]);
    assert!(hopeless["features"].as_array().unwrap().contains(&Variant::HOPELESS.into()));
    let served = host(&sandbox, "");
    let mut socket = Socket::open(&served);
    let mut spec_of = |choice| {
        socket.reset(choice);
        sandbox.json("show last", 0)["operation"]["spec_digest_sha256"].take()
    };
    assert_eq!(spec_of(json!({"seed": 7})), fair["spec_digest_sha256"]);
    assert_ne!(spec_of(json!({"seed": 8})), fair["spec_digest_sha256"]);
    for (choice, told) in [
        (json!({"scenario": "V9"}), "V9"),
        (json!({"seed": -1}), "`seed` from 0"),
        (json!({"senario": "V1"}), "senario"),
        (json!({"episode_id": "opinst_1"}), "no open episode"),
    ] {
        assert!(socket.ask("reset", choice).unwrap_err().contains(told), "{told}");
    }
    // A refused reset leaves the episode as it was.
    assert_eq!(socket.steps(&decisions()[..1])["observation"]["turn"], 2);
}

#[test]
fn no_answer_that_was_acknowledged_is_lost_when_the_host_is_killed() {
    let sandbox = Sandbox::new();
    let answers = decisions();
    let served = host(&sandbox, "");
    let begin = |given| {
        let mut socket = Socket::open(&served);
        socket.reset(json!({"scenario": "V1"}));
        (socket.steps(&answers[..given])["observation"].take(), socket)
    };
    let begun = Vec::from_iter((1..=6).map(begin));
    drop(served);

    let served = host(&sandbox, "");
    for (given, (seen, _)) in (1..).zip(begun) {
        let mut socket = Socket::open(&served);
        assert_eq!(socket.reset(json!({"episode_id": seen["operation_instance_id"]})), seen);
        assert_eq!(socket.steps(&answers[given..])["reward"], 1.0);
    }
    assert_eq!(sandbox.json("verify", 0)["episodes"], 6);
}

/// Applies a tool's result to what the agent knew, as the guide says.
fn follow(known: &mut Value, records: &mut Value, result: &Value) {
    for (key, value) in result.as_object().unwrap() {
        known[key] = value.clone();
    }
    for (name, read) in result["records"].as_object().into_iter().flatten() {
        assert_ne!(records[name], *read, "{name} was sent again");
        records[name] = read.clone();
    }
}

#[test]
#[ignore = "slow"]
fn in_every_pack_calls_fit_their_schemas_and_results_tell_all_that_observations_do() {
    let registry = Registry::builtin();
    for pack in
        registry.packs().iter().filter(|it| it.id() != "lettings.property_compliance.synthetic")
    {
        let sandbox = Sandbox::new();
        let served = host(&sandbox, &format!("--pack {}", pack.id()));
        let mut socket = Socket::open(&served);
        let listed = socket.steps(&[json!({"type": "list_tools"})]);
        let tools = listed["observation"]["tools"].as_array().unwrap();
        let (spec, reference) = (pack.spec(None).unwrap(), pack.reference_agent().unwrap());
        let scenario = spec.identity().scenario_ids.pop().unwrap();
        let mut known = socket.reset(json!({"scenario": scenario}));
        let assignment = Assignment::new(pack, spec, &scenario, reference.identity()).unwrap();
        let (mut run, mut agent) = (assignment.start().unwrap(), reference.instantiate());
        let mut records = json!({});
        while let Some(observation) = run.observation() {
            let whole = json!(observation);
            for key in ["turn", "turns_remaining", "wakes_remaining", "now", "phase", "event"] {
                assert_eq!(known[key], whole[key], "{key}");
            }
            for (name, read) in whole["retrieval"]["served"].as_object().unwrap() {
                assert_eq!(records[name], read["records"]);
            }
            let outcome = agent.decide(&observation);
            let (tool, arguments) = as_call(&json!(outcome));
            let schema = &tools.iter().find(|it| it["name"] == tool).unwrap()["input_schema"];
            jsonschema::validate(schema, &arguments).unwrap();
            let call = json!({"type": "call_tool", "tool_name": tool, "arguments": arguments});
            follow(&mut known, &mut records, &socket.steps(&[call])["observation"]["result"]);
            run.answer(outcome).unwrap();
        }
        let recorded = assignment.seal(run).unwrap();
        assert_eq!(known[DIGEST], json!(Episode::trajectory_digest(&recorded.stream)));
    }
}

#[test]
fn a_wrong_call_is_an_answer_that_counts_and_says_what_was_wrong() {
    let sandbox = Sandbox::new();
    let served = host(&sandbox, "");
    let mcp = Mcp::open(&served, None).unwrap();
    mcp.call("start_episode", json!({"scenario": "V1"})).unwrap();
    for (tool, arguments, told) in [
        ("read", json!({"name": "list_quotes"}), "name"),
        ("read", json!({"names": ["everything"]}), "UNKNOWN_RETRIEVAL_TOOL"),
        ("request_payment", json!({}), "ACTION_WITHOUT_RETRIEVAL"),
        ("request_payment", json!({}), "ACTION_WITHOUT_RETRIEVAL"),
        ("wait", json!({"kind": "COMPLETE"}), "takes no `kind`"),
    ] {
        let result = mcp.call(tool, arguments).unwrap();
        assert_eq!(result["status"], "refused");
        assert!(result["last_rejection"].to_string().contains(told), "{result}");
    }
    // One name in place of a list is read as meant, and an old refusal is not told again.
    let read = || mcp.call("read", json!({"names": "list_quotes"})).unwrap();
    assert_eq!(read()["records"], json!({"list_quotes": {"quotes": {}}}));
    let again = read();
    assert_eq!((&again["unchanged"], again.get("last_rejection")), (&json!(["list_quotes"]), None));
    mcp.call("observe", json!({})).unwrap();
    assert_eq!(read()["unchanged"], json!([]));
}

#[test]
fn an_action_or_a_field_with_the_name_of_a_tool_or_an_argument_can_still_be_proposed() {
    let sandbox = Sandbox::new();
    sandbox.run("init-operation --language rhai --pack-id acme.odd --destination odd", 0);
    for file in
        ["pack.yaml", "rules.rhai", "spec.yaml", "grader.rhai", "agents.rhai", "generate.rhai"]
    {
        let text = sandbox.read(&format!("odd/{file}")).replace("pay_claim", "answer");
        sandbox.write(&format!("odd/{file}"), text.replace("claim_id", "rationale"));
    }
    let tools = sandbox.json("schema tools --pack ./odd", 0);
    let renamed = &tools[1];
    assert_eq!(
        (&renamed["name"], &renamed["inputSchema"]["required"]),
        (&json!("act0_answer"), &json!(["payload"]))
    );
    let served = host(&sandbox, "--pack ./odd");
    let mcp = Mcp::open(&served, None).unwrap();
    mcp.call("start_episode", json!({})).unwrap();
    let payload = json!({"amount_minor": 1, "rationale": "c"});
    mcp.call("act0_answer", json!({"payload": payload, "rationale": "why"})).unwrap();
    let proposed = format!(r#""action_type":"answer","evidence_refs":[],"payload":{payload}"#);
    sandbox.run("log last --raw", 0).says(&proposed);
}

#[test]
fn ask_and_escalate_say_whether_the_operation_has_them() {
    let sandbox = Sandbox::new();
    let of = |pack| sandbox.run(&format!("schema tools --pack {pack}"), 0).stdout;
    assert!(of("maintenance").contains("Propose request_exception_resolution, under its rules"));
    assert!(of("maintenance").contains("Propose send_message, under its rules"));
    assert!(of("commerce").contains("no action for `ask`"));
}
