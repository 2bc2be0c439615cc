//! What the server does for every site.

use serde_json::json;

use super::{
    empty_ledger,
    harness::{Served, browse},
};

#[test]
fn only_requests_under_a_loopback_name_and_from_its_own_pages_are_answered() {
    let sandbox = empty_ledger();
    let served = Served::start(sandbox.command("serve"));
    let status = |headers: &[&str]| served.send("GET /", headers, "").status;
    for host in ["localhost", "LOCALHOST:9", "127.0.0.1:9", "[::1]:9"] {
        assert_eq!(status(&[&format!("Host: {host}"), &format!("Origin: http://{host}")]), 200);
    }
    for host in ["example.test", "localhost.example.test", "127.0.0.1.test", "a@localhost", ""] {
        assert_eq!(status(&[&format!("Host: {host}")]), 403, "{host}");
    }
    assert_eq!(status(&["Host: localhost", "Host: example.test"]), 403);
    for origin in ["http://example.test", "null", "http://127.0.0.1:9"] {
        let refused = served.send("GET /", &[&format!("Origin: {origin}")], "").json(403);
        assert_eq!(refused["error"], "the Origin header names another site");
    }
}

#[test]
fn every_answer_has_the_policy_and_bodies_are_bounded() {
    let sandbox = empty_ledger();
    let served = Served::start(sandbox.command("serve"));
    let answers = [
        (served.get("/"), 200),
        (served.send("HEAD /shared/dom.js", &[], ""), 200),
        (served.get("/../Cargo.toml"), 404),
        (served.send("GET /", &["Host: example.test"], ""), 403),
        (served.send("DELETE /", &[], ""), 405),
        (served.send("POST /", &[], "x"), 413),
    ];
    for (answer, status) in answers {
        assert_eq!(answer.status, status);
        assert!(
            answer.head.contains("content-security-policy: default-src 'none'; script-src 'self';")
        );
        assert!(answer.head.contains("x-content-type-options: nosniff"));
    }
}

#[test]
fn a_port_in_use_is_refused_with_the_way_out() {
    let sandbox = empty_ledger();
    let served = Served::start(sandbox.command("serve"));
    let (_, port) = served.address.split_once(':').unwrap();
    sandbox.run(&format!("serve --port {port}"), 1).says("is in use; choose another port");
}

#[test]
#[ignore = "needs Chromium and Node"]
fn interop_strings_stay_text_and_the_page_has_a_dark_look() {
    let sandbox = empty_ledger();
    let served = Served::start(sandbox.command("serve"));
    browse("foundations.js", json!({ "url": served.url() }));
}
