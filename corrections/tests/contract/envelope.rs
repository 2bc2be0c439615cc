//! Shape, digests and agreement.

use operatebench_corrections::{Envelope, History};
use operatebench_ledger::{
    Digest,
    json::{self, Json},
};
use serde_json::{Value, json};

use crate::support::*;

const MALFORMED: Option<&str> = Some("malformed_envelope");
/// The objects whose keys the writer chooses.
const OPEN: [&str; 3] = ["/result_vector", "/predicate_verdicts", "/section_differences"];

fn text() -> String {
    json::to_string(first().envelope()).unwrap()
}

#[test]
fn layout_and_a_trailing_newline_reach_no_digest() {
    let envelope = Envelope::parse(&format!("{:#}\r\n\n", tree(&first()))).unwrap();
    assert_eq!(&envelope, first().envelope());
    assert_eq!(envelope.digest(), Digest::of(preimage("envelope", "envelope", &tree(&first()))));
    assert_eq!(envelope.signature_base(), signature_base(&tree(&first())));
    assert_eq!(serde_json::from_str::<Envelope>(&text()).unwrap(), envelope);
}

/// If this fails, corrections that users have stored may no longer verify.
#[test]
fn what_is_written_never_changes() {
    // The link covers the whole envelope, and through it the parent.
    let link = after(&[&first()], 2).envelope().digests().chain_link;
    assert_eq!(
        link.to_string(),
        "f1bbadc49aef1fd71a7749df54ef1029f96281467419d69268e904511af64953"
    );
}

#[test]
fn keys_are_hashed_in_code_point_order() {
    let history = History::new(original());
    let keys = Json::parse(r#"{"\ud800\udc00": 1, "\uffff": 2}"#).unwrap();
    let correction = sign(draft(&history, 1).result("keys".parse().unwrap(), keys), 1, &key(1));
    let in_order = "{\"\u{ffff}\":2,\"\u{10000}\":1}";
    assert!(correction.unwrap().envelope().signature_base().contains(in_order));
}

#[test]
fn what_canonical_json_cannot_hold_is_refused() {
    let text = text();
    let deep = format!("{}{}", "[".repeat(61), "]".repeat(61));
    let values =
        ["1.0", "1e0", "-0", "9223372036854775808", "NaN", r#""\ud800""#, r#"1,"count":1"#];
    let edits = values.map(|value| text.replace(r#""count":1"#, &format!(r#""count":{value}"#)));
    let others = [
        text.replace(r#""schema_version":1"#, r#""schema_version":1.0"#),
        text.replacen('{', r#"{"parent_correction_digest":null,"#, 1),
        text.replace(
            r#""section_differences":{}"#,
            &format!(r#""section_differences":{{"a":{deep}}}"#),
        ),
        format!("{text}{text}"),
        String::new(),
    ];
    for edited in edits.iter().chain(&others) {
        assert_eq!(Envelope::parse(edited).unwrap_err().code(), "malformed_json", "{edited}");
    }
}

#[test]
fn every_record_is_closed_complete_and_an_object() {
    let sound = tree(&first());
    let mut records = 0;
    for (pointer, node) in nodes(&sound) {
        let Value::Object(members) = node else { continue };
        let edited = |value| refusal(&with(sound.clone(), &pointer, value));
        assert_eq!(edited(members.values().cloned().collect()), MALFORMED, "{pointer}");
        if OPEN.iter().any(|open| pointer.ends_with(open)) {
            continue;
        }
        records += 1;
        let mut more = members.clone();
        more.insert("extra".into(), Value::Null);
        assert_eq!(edited(more.into()), MALFORMED, "{pointer}");
        for member in members.keys() {
            let mut fewer = members.clone();
            fewer.remove(member);
            assert_eq!(edited(fewer.into()), MALFORMED, "{pointer}/{member}");
        }
    }
    assert_eq!(records, 16);
}

#[test]
fn every_string_has_one_spelling() {
    let sound = tree(&after(&[&first()], 2));
    for (pointer, node) in nodes(&sound) {
        let Value::String(text) = node else { continue };
        for value in [json!(format!("{text}\n")), json!({ text: null }), json!("")] {
            assert_eq!(refusal(&with(sound.clone(), &pointer, value)), MALFORMED, "{pointer}");
        }
    }
}

#[test]
fn a_broken_rule_is_reported_with_its_member() {
    let requirement = json!({ "component": "a", "compatible": "a@1" });
    for (pointer, value, cause) in [
        ("/created_at", json!("2031-02-31T09:00:00.000000Z"), "a real UTC date"),
        ("/new_grade/common_outcome/finding_codes", json!(["b", "a"]), "sorted"),
        ("/new_grade/common_outcome/status", json!("failure"), "`FAILURE`"),
        ("/new_grade/result_vector", json!({}), "at least one"),
        ("/new_grade/result_vector", json!({ "Count": 1 }), "lower-case"),
        ("/runtime_replay_report/runtime_verdict/finding_codes", json!(["a", "a"]), "repeats"),
        ("/runtime_replay_report/schema_version", json!(2), "version 1"),
        ("/runtime_replay_report/historical_match/evaluator_historical_match", json!(1), "ERROR"),
        ("/old_evaluator_identity/owned_fields", json!(["/b", "/a"]), "sorted"),
        ("/old_evaluator_identity/excludes", json!(["/b", "/a"]), "sorted"),
        ("/old_evaluator_identity/requires", json!([requirement, requirement]), "repeated"),
        ("/old_evaluator_identity/schema_version", json!(0), "nonzero"),
        (SIGNATURE, json!(format!("{}B==", "A".repeat(85))), "canonical base64"),
        (SIGNATURE, json!("A".repeat(86)), "padded"),
    ] {
        let error = Envelope::parse(&with(tree(&first()), pointer, value).to_string()).unwrap_err();
        let message = error.to_string();
        let member = pointer[1..].replace('/', ".");
        assert_eq!(Some(error.code()), MALFORMED, "{message}");
        assert!(message.starts_with(&format!("`{member}")) && message.contains(cause), "{message}");
    }
}

#[test]
fn what_the_contract_allows_reads_back_unchanged() {
    let unsorted = ["b", "a"].map(|name| json!({ "component": name, "compatible": "a@1" }));
    let base = with(tree(&first()), "/runtime_replay_report/historical_match", Value::Null);
    let reproduction = "/runtime_replay_report/historical_match/evaluator_historical_match";
    for allowed in [
        with(base, "/old_evaluator_identity/requires", json!(unsorted)),
        with(tree(&first()), reproduction, json!("ERROR")),
        with(tree(&first()), reproduction, json!(false)),
        with(tree(&first()), "/new_grade/result_vector/count", json!({ "Any key": [i64::MIN] })),
    ] {
        let allowed = rehashed(allowed);
        assert_eq!(json!(parse(&allowed)), allowed);
    }
}

#[test]
fn checks_come_in_the_contracts_order() {
    let mut edited = tree(&first());
    for (pointer, value, code) in [
        ("/new_evaluator_identity", json!(engine(9)), "inconsistent_envelope"),
        ("/new_grade/result_vector/count", json!(2), "grade_digest_mismatch"),
        ("/runtime_replay_report/new_grade_digest", Value::Null, "report_digest_mismatch"),
        ("/created_at", json!("now"), "malformed_envelope"),
    ] {
        edited = with(edited, pointer, value);
        assert_eq!(refusal(&edited), Some(code));
    }
}

#[test]
fn both_copies_of_the_grade_digest_are_checked() {
    for copy in ["/new_grade_digest", "/new_grade/grade_digest_sha256"] {
        let edited = with(tree(&first()), copy, json!(Digest::ZERO));
        assert_eq!(refusal(&edited), Some("grade_digest_mismatch"));
    }
}

#[test]
fn what_is_said_twice_must_agree() {
    for pointer in [
        "/runtime_replay_report/new_grade_digest",
        "/new_grade/runtime_evidence_digest",
        "/new_grade/evaluator_identity/content_digest_sha256",
        "/old_evaluator_identity/content_digest_sha256",
    ] {
        let edited = rehashed(with(tree(&first()), pointer, json!(Digest::ZERO)));
        assert_eq!(refusal(&edited), Some("inconsistent_envelope"), "{pointer}");
    }
}

#[test]
fn a_draft_that_could_not_be_read_back_is_not_signed() {
    let history = History::new(original());
    let refusal = |draft| sign(draft, 1, &key(1)).unwrap_err().code();
    assert_eq!(refusal(draft(&history, 1)), "malformed_envelope");
    let deep = (0..62).fold(Json::Null, |inner, _| Json::Array(vec![inner]));
    assert_eq!(refusal(draft(&history, 1).result("a".parse().unwrap(), deep)), "malformed_json");
}
