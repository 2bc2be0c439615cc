//! Which evaluator gave a grade.

use std::{collections::BTreeSet, fmt, num::NonZeroU64};

use operatebench_ledger::Digest;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{
    Compatible, FieldPath, LexicalError, Name,
    wire::{constant, sorted_set},
};

const ENGINE: &str = "operatebench.engine";
const SUITE: &str = "operatebench.suite";
const RULES: &str = "operatebench.rules";

/// An evaluator, identified by the digest of its rules and by what it depends on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EvaluatorIdentity {
    /// What kind of thing the digest covers.
    pub domain: Name,
    /// The version of that kind.
    pub schema_version: NonZeroU64,
    /// The digest of the evaluator's rules.
    pub content_digest_sha256: Digest,
    /// The parts of a run that the evaluator answers for.
    #[serde(deserialize_with = "sorted_set")]
    pub owned_fields: BTreeSet<FieldPath>,
    /// The parts of a run that the evaluator does not answer for.
    #[serde(deserialize_with = "sorted_set")]
    pub excludes: BTreeSet<FieldPath>,
    /// The evaluator's dependencies, in the writer's order and without repeats.
    #[serde(deserialize_with = "distinct")]
    pub requires: Vec<Requirement>,
}

/// A component that an evaluator depends on.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Requirement {
    /// The component.
    pub component: Name,
    /// Which of its versions will do.
    pub compatible: Compatible,
}

impl Requirement {
    /// A dependence on those versions of `component` that are `compatible`.
    pub fn new(component: Name, compatible: Compatible) -> Self {
        Self { component, compatible }
    }
}

impl EvaluatorIdentity {
    /// The identity of the engine `version`, whose manifest has the digest `manifest`. Pass
    /// [`Digest::ZERO`] for an engine that is known only by its version.
    ///
    /// # Errors
    /// If `version` is not of the form `1.2.3`.
    pub fn of_engine(version: &str, manifest: Digest) -> Result<Self, LexicalError> {
        let compatible = Compatible::new(&format!(">={version},<={version}"))
            .map_err(|_| LexicalError("an engine's version is three numbers, such as 1.0.0"))?;
        Ok(Self {
            domain: constant("operatebench.evaluator.bundle.v1"),
            schema_version: NonZeroU64::MIN,
            content_digest_sha256: manifest,
            owned_fields: [constant("/evaluator")].into(),
            excludes: [constant("/runtime")].into(),
            requires: vec![Requirement { component: constant(ENGINE), compatible }],
        })
    }

    /// The same engine, grading by the suite with this hash in place of the run's own.
    #[must_use]
    pub fn with_suite(mut self, suite: Digest) -> Self {
        self.requires.retain(|requirement| requirement.component.as_str() != SUITE);
        self.requires.push(Requirement { component: constant(SUITE), compatible: suite.into() });
        self
    }

    /// The same evaluator, with the dimensions of the rule files that have these digests added.
    #[must_use]
    pub fn with_rules(mut self, rules: impl IntoIterator<Item = Digest>) -> Self {
        self.requires.retain(|requirement| requirement.component.as_str() != RULES);
        let required =
            |it: Digest| Requirement { component: constant(RULES), compatible: it.into() };
        self.requires.extend(rules.into_iter().map(required));
        self
    }

    /// The digests of the rule files that add dimensions, in order.
    pub fn rules(&self) -> impl Iterator<Item = Digest> {
        let named = self.requires.iter().filter(|it| it.component.as_str() == RULES);
        named.filter_map(|it| it.compatible.as_str().parse().ok())
    }

    /// The version of the engine, if this identity names exactly one.
    pub fn engine_version(&self) -> Option<&str> {
        let (lowest, highest) = self.sole_requirement(ENGINE)?.range()?;
        (lowest == highest).then_some(lowest)
    }

    /// The hash of the replacement suite, if this identity names exactly one.
    pub fn suite(&self) -> Option<Digest> {
        self.sole_requirement(SUITE)?.as_str().parse().ok()
    }

    /// Describes two unequal identities: in short, unless the short forms hide the difference.
    pub(crate) fn told_apart_from(&self, other: &Self) -> (String, String) {
        match (self.to_string(), other.to_string()) {
            (one, two) if one != two => (one, two),
            _ => [self, other].map(|it| serde_json::json!(it).to_string()).into(),
        }
    }

    fn sole_requirement(&self, component: &str) -> Option<&Compatible> {
        let mut found = self.requires.iter().filter(|it| it.component.as_str() == component);
        let first = found.next()?;
        found.next().is_none().then_some(&first.compatible)
    }
}

/// A short form for people, such as `engine 1.0.0 (rules 9f86d081884c)`.
impl fmt::Display for EvaluatorIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.engine_version() {
            Some(version) => write!(f, "engine {version}")?,
            None => write!(f, "{}", self.domain)?,
        }
        match self.content_digest_sha256 {
            Digest::ZERO => f.write_str(" (rules unknown")?,
            rules => write!(f, " (rules {rules:.12}")?,
        }
        self.suite().map_or(Ok(()), |suite| write!(f, ", suite {suite:.12}"))?;
        self.rules().try_for_each(|rules| write!(f, ", added rules {rules:.12}"))?;
        f.write_str(")")
    }
}

fn distinct<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Requirement>, D::Error> {
    let requirements = Vec::<Requirement>::deserialize(input)?;
    if requirements.iter().collect::<BTreeSet<_>>().len() < requirements.len() {
        return Err(de::Error::custom("a requirement is repeated"));
    }
    Ok(requirements)
}

#[cfg(test)]
mod tests {
    use operatebench_ledger::json;

    use super::*;

    fn engine() -> EvaluatorIdentity {
        EvaluatorIdentity::of_engine("0.13.0", Digest::of("abc")).unwrap()
    }

    #[test]
    fn names_its_engine_and_its_latest_suite() {
        let suite = Digest::of("");
        let identity = engine().with_suite(Digest::ZERO).with_suite(suite);
        assert_eq!(
            json::to_string(&identity.requires).unwrap(),
            format!(
                r#"[{{"compatible":">=0.13.0,<=0.13.0","component":"operatebench.engine"}},{{"compatible":"{suite}","component":"operatebench.suite"}}]"#
            )
        );
        assert_eq!((identity.engine_version(), identity.suite()), (Some("0.13.0"), Some(suite)));
        assert_eq!(identity.to_string(), "engine 0.13.0 (rules ba7816bf8f01, suite e3b0c44298fc)");
        assert_eq!(engine().suite(), None);
    }

    #[test]
    fn a_range_or_two_engines_name_no_version() {
        let mut range = engine();
        range.requires[0].compatible = ">=0.9.0,<=1.0.0".parse().unwrap();
        assert_eq!(range.engine_version(), None);
        let mut both = engine();
        both.requires.extend(EvaluatorIdentity::of_engine("1.0.0", Digest::ZERO).unwrap().requires);
        assert_eq!(both.engine_version(), None);
    }

    #[test]
    fn a_version_is_three_numbers() {
        for version in ["", "1.0", "1.0.0-rc1", "1.0.0,<=2.0.0"] {
            assert!(EvaluatorIdentity::of_engine(version, Digest::ZERO).is_err(), "{version}");
        }
    }
}
