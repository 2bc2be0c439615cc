use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use super::{Mcp, Socket, host};
use crate::support::{Sandbox, decisions};

#[test]
fn another_sites_page_or_name_is_refused_on_every_route() {
    let sandbox = Sandbox::new();
    let served = host(&sandbox, "");
    for (name, value) in
        [("host", "rebound.test"), ("host", "192.0.2.1"), ("origin", "http://other.test")]
    {
        assert_eq!(Socket::with(&served, &[(name, value)]).err(), Some(403));
        let header = format!("{}{}: {value}", name[..1].to_uppercase(), &name[1..]);
        for request in ["GET /health", "GET /schema", "POST /mcp"] {
            assert_eq!(served.send(request, &[&header], "{}").status, 403);
        }
    }
    assert_eq!(served.get("/health").json(200)["status"], "healthy");
    assert_eq!(served.send("POST /mcp", &[], "{}").json(200)["error"]["code"], -32600);
    assert_eq!((served.get("/mcp").status, served.get("/reset").status), (405, 404));
}

#[test]
fn observations_and_actions_fit_the_schemas_that_it_serves() {
    let sandbox = Sandbox::new();
    let served = host(&sandbox, "");
    let (schemas, mut socket) = (served.get("/schema").json(200), Socket::open(&served));
    let [action, observation] =
        ["action", "observation"].map(|it| jsonschema::validator_for(&schemas[it]).unwrap());
    observation.validate(&socket.reset(json!({"scenario": "V1"}))).unwrap();
    for decision in decisions() {
        action.validate(&decision).unwrap();
        observation.validate(&socket.steps(&[decision])["observation"]).unwrap();
    }
    assert!(!observation.is_valid(&json!({})) && !action.is_valid(&json!({})));
}

#[test]
fn sessions_of_both_protocols_share_one_bound() {
    let sandbox = Sandbox::new();
    let served = host(&sandbox, "--max-sessions 2");
    let (mut socket, _mcp) = (Socket::open(&served), Mcp::open(&served, None).unwrap());
    socket.reset(json!({}));
    assert!(
        Socket::open(&served).ask("reset", json!({})).unwrap_err().contains("CAPACITY_REACHED")
    );
    assert!(Mcp::open(&served, None).err().unwrap().to_string().contains("as many sessions"));
    socket.close();
    Socket::open(&served).reset(json!({}));
}

#[test]
#[ignore = "slow"]
fn an_idle_session_is_closed_and_its_place_is_free_again() {
    let sandbox = Sandbox::new();
    let served = host(&sandbox, "--max-sessions 1 --idle-timeout 1");
    let mut socket = Socket::open(&served);
    assert!(socket.hear().unwrap_err().contains("idle for too long"));
    while socket.socket.read().is_ok() {}
    let idle = Mcp::open(&served, None).unwrap();
    let retry = |_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        Mcp::open(&served, None).ok()
    };
    (0..600).find_map(retry).expect("the idle session is closed");
    assert_eq!(idle.call("observe", json!({})).unwrap_err(), "404");
}

#[test]
fn a_message_that_is_no_step_costs_nothing_and_a_long_one_only_the_connection() {
    let sandbox = Sandbox::new();
    let served = host(&sandbox, "");
    let mut socket = Socket::open(&served);
    let seen = socket.reset(json!({}));
    for (text, code) in [
        ("{", "INVALID_JSON"),
        (r#"{"type":"skip"}"#, "UNKNOWN_TYPE"),
        (r#"{"type":"step"}"#, "needs `data`"),
    ] {
        assert!(socket.say(text).unwrap_err().contains(code));
    }
    let long = json!({"kind": "COMPLETE", "reason": "x".repeat(1 << 20)});
    assert!(socket.ask("step", long.clone()).is_err());
    assert_eq!(
        Mcp::open(&served, None).unwrap().call("answer", json!({"outcome": long})).unwrap_err(),
        "413"
    );

    let mut socket = Socket::open(&served);
    assert_eq!(socket.reset(json!({"episode_id": seen["operation_instance_id"]})), seen);
    let repeated =
        socket.say(r#"{"type":"step","data":{"kind":"WAIT","kind":"COMPLETE"}}"#).unwrap();
    assert_eq!(repeated["observation"]["last_rejection"]["code"], "MALFORMED_AGENT_OUTCOME");
}

#[test]
fn flags_that_would_be_unsafe_are_refused_before_anything_listens_or_is_stored() {
    let sandbox = Sandbox::new();
    sandbox.run("host --listen 0.0.0.0", 1).says("add --tokens");
    sandbox.run("host --allow-host exam.test", 64);
    sandbox.run("host --port 0 --agent-name a --agent-name b", 1).says("only tokens");
    sandbox.run("host --port 0 --agent-name reference", 1).says("built-in agent");
    sandbox.run("host --port 0 --pack compliance", 1);
    sandbox.run("host --port 0 --tokens tokens.yaml", 1).says("does not exist");
    for (text, told) in [
        ("ada: short-secret", "at least 16"),
        ("ada: one-secret-for-the-two\nbo: one-secret-for-the-two", "another entrant"),
        ("- a-secret-in-a-list", "`name: token`"),
        ("{}", "`name: token`"),
    ] {
        sandbox.write("tokens.yaml", text);
        let refused = sandbox.run("host --port 0 --tokens tokens.yaml", 1);
        assert!(!refused.says(told).stderr.contains("secret"), "{refused:?}");
    }
    assert_eq!(sandbox.files(), ["tokens.yaml"]);
}

#[test]
fn it_tells_its_url_on_one_line_and_closes_the_ledger_when_it_is_stopped() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command("host --port 0 --json").stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let told: Value = serde_json::from_str(&line).unwrap();
    let address = told["url"].as_str().unwrap().strip_prefix("http://").unwrap().into();
    let mut served = crate::web::harness::Served { child, address };
    assert!(served.address.starts_with("127.0.0.1:"));
    let mut socket = Socket::open(&served);
    socket.reset(json!({}));
    let stop = format!("kill {}", served.child.id());
    assert!(Command::new("sh").args(["-c", &stop]).status().unwrap().success());
    assert!(served.child.wait().unwrap().success());
    let verified = sandbox.json("verify", 0);
    assert_eq!((&verified["unclean"], &verified["episodes"]), (&json!(false), &json!(1)));
}
