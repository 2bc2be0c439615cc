//! A sample run, and a second writer that knows the contract but none of its rules.

use operatebench_corrections::{
    CommonOutcome, Correction, CorrectionError, CorrectionId, Draft, Envelope, EvaluatorIdentity,
    History, Original, Reproduction, Slot,
};
use operatebench_ledger::{
    Digest, SigningKey, Stream, StreamId,
    json::{self, Object},
};
use serde_json::{Value, json};

pub const SIGNATURE: &str = "/external_signature/signature_base64";

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32])
}

pub fn engine(major: u8) -> EvaluatorIdentity {
    EvaluatorIdentity::of_engine(&format!("{major}.0.0"), Digest::of([major])).unwrap()
}

pub fn episode() -> StreamId {
    "opinst_1".parse().unwrap()
}

pub fn original() -> Original {
    Original::new(Digest::of("artifact"), Digest::of("evidence"), engine(0))
}

pub fn draft(history: &History, major: u8) -> Draft<'_> {
    let codes = ["late", "lost"].map(|code| code.parse().unwrap());
    let outcome = CommonOutcome::new([("reliable".parse().unwrap(), false.into())], codes);
    Draft::new(history, engine(major), outcome)
}

pub fn sign(draft: Draft<'_>, id: u8, key: &SigningKey) -> Result<Correction, CorrectionError> {
    let time = "2031-03-03T09:00:00.000001Z".parse().unwrap();
    draft.sign(CorrectionId::from_bytes([id; 16]), time, "note:1".parse().unwrap(), key)
}

/// The correction to engine `major` that follows `earlier`. Its id is made of `major` too.
pub fn signed_after(earlier: &[&Correction], major: u8, key: &SigningKey) -> Correction {
    let signers: Vec<_> = earlier.iter().map(|correction| *correction.signer()).collect();
    let history =
        History::of_envelopes(original(), earlier.iter().map(|it| it.envelope()), &signers);
    let draft = draft(&history, major)
        .result("count".parse().unwrap(), 1)
        .historical_match(Reproduction::Same, Object::new())
        .replay_finding("carried_over".parse().unwrap());
    sign(draft, major, key).unwrap()
}

pub fn after(earlier: &[&Correction], major: u8) -> Correction {
    signed_after(earlier, major, &key(1))
}

pub fn first() -> Correction {
    after(&[], 1)
}

pub fn stored(correction: &Correction, position: usize) -> Stream {
    correction.to_stream(&Slot::new(&episode(), position).unwrap()).unwrap()
}

/// A correction's stream with any payload.
pub fn stream_of(payload: &Value, position: usize) -> Stream {
    let mut stream = Stream::new(Slot::new(&episode(), position).unwrap().stream_id().clone());
    stream.append(None, "seal.correction", payload).unwrap();
    stream
}

pub fn tree(correction: &Correction) -> Value {
    json!(correction.envelope())
}

pub fn with(mut tree: Value, pointer: &str, value: Value) -> Value {
    *tree.pointer_mut(pointer).expect(pointer) = value;
    tree
}

pub fn parse(tree: &Value) -> Envelope {
    Envelope::parse(&tree.to_string()).unwrap()
}

/// The code with which an envelope is refused when it is read.
pub fn refusal(tree: &Value) -> Option<&'static str> {
    Envelope::parse(&tree.to_string()).err().map(|error| error.code())
}

pub fn preimage(kind: &str, member: &str, value: &Value) -> String {
    let domain = format!("operatebench.digest.correction.{kind}.v1");
    json::to_string(&json!({ "domain": domain, member: value })).unwrap()
}

pub fn signature_base(tree: &Value) -> String {
    let mut envelope = tree.clone();
    let mut descriptor = envelope.as_object_mut().unwrap().remove("external_signature").unwrap();
    descriptor.as_object_mut().unwrap().remove("signature_base64");
    envelope["external_signature_descriptor"] = descriptor;
    preimage("signature_base", "envelope", &envelope)
}

/// Mends the stored digests after an edit, as anyone could.
pub fn rehashed(mut tree: Value) -> Value {
    let mut grade = tree["new_grade"].clone();
    grade.as_object_mut().unwrap().remove("grade_digest_sha256");
    let digest = json!(Digest::of(preimage("evaluator_grade", "grade", &grade)));
    let stale = tree["new_grade_digest"].clone();
    for copy in [
        "/new_grade/grade_digest_sha256",
        "/runtime_replay_report/new_grade_digest",
        "/new_grade_digest",
    ] {
        if tree.pointer(copy) == Some(&stale) {
            tree = with(tree, copy, digest.clone());
        }
    }
    let name = "runtime_replay_report";
    tree["runtime_replay_report_digest"] = json!(Digest::of(preimage(name, name, &tree[name])));
    tree
}

/// Mends the digests and the signature after an edit, as the holder of key 1 could.
pub fn resigned(tree: Value) -> Correction {
    let tree = rehashed(tree);
    let signature = key(1).sign(signature_base(&tree).as_bytes());
    Correction::new(parse(&with(tree, SIGNATURE, json!(signature))), key(1).public_key()).unwrap()
}

/// Every value in `tree`, itself included, with its JSON pointer.
pub fn nodes(tree: &Value) -> Vec<(String, &Value)> {
    let children: Vec<(String, &Value)> = match tree {
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => (0..).zip(items).map(|(at, it)| (format!("{at}"), it)).collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(step, child)| {
        nodes(child).into_iter().map(move |(rest, node)| (format!("/{step}{rest}"), node))
    });
    [(String::new(), tree)].into_iter().chain(below).collect()
}
