//! The five digests. Each hashes a canonical object that names its own `domain`.

use operatebench_ledger::{
    Digest,
    json::{self, Json, JsonError, Object},
};
use serde::Serialize;

use crate::{Grade, ReplayReport, envelope::Members};

/// The digests of one envelope. It stores only the first two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Digests {
    /// The digest of the replay report.
    pub report: Digest,
    /// The digest of the new grade, without its own digest member.
    pub grade: Digest,
    /// The digest of the bytes that are signed.
    pub signature_base: Digest,
    /// The digest of the whole envelope, signature included. A successor names it as its parent.
    pub envelope: Digest,
    /// The digest of the parent, the id and the envelope digest.
    pub chain_link: Digest,
}

pub(crate) fn report(report: &ReplayReport) -> Result<Digest, JsonError> {
    preimage("runtime_replay_report", [("runtime_replay_report", Json::of(report)?)])
        .map(Digest::of)
}

pub(crate) fn grade(grade: &Grade) -> Result<Digest, JsonError> {
    let grade = without(grade, "grade_digest_sha256")?;
    preimage("evaluator_grade", [("grade", Json::Object(grade))]).map(Digest::of)
}

/// The text that is signed: the envelope, with its signature reduced to scheme and key id.
pub(crate) fn signature_base(members: &Members) -> Result<String, JsonError> {
    let descriptor = match &members.external_signature {
        Some(signature) => Json::Object(without(signature, "signature_base64")?),
        None => Json::Null,
    };
    let mut envelope = without(members, "external_signature")?;
    envelope.insert("external_signature_descriptor".into(), descriptor);
    preimage("signature_base", [("envelope", Json::Object(envelope))])
}

pub(crate) fn envelope(envelope: Json) -> Result<Digest, JsonError> {
    preimage("envelope", [("envelope", envelope)]).map(Digest::of)
}

pub(crate) fn chain_link(members: &Members, envelope: Digest) -> Result<Digest, JsonError> {
    let link = [
        ("parent_correction_digest", Json::of(&members.parent_correction_digest)?),
        ("correction_id", members.correction_id.as_str().into()),
        ("envelope_digest", Json::of(&envelope)?),
    ];
    preimage("chain_link", link).map(Digest::of)
}

fn preimage<const N: usize>(kind: &str, members: [(&str, Json); N]) -> Result<String, JsonError> {
    let domain = format!("operatebench.digest.correction.{kind}.v1");
    let mut object = Object::from(members.map(|(key, value)| (key.into(), value)));
    object.insert("domain".into(), domain.as_str().into());
    json::to_string(&object)
}

fn without(record: &impl Serialize, member: &str) -> Result<Object, JsonError> {
    let mut object: Object = serde_json::from_str(&json::to_string(record)?)?;
    object.remove(member);
    Ok(object)
}
