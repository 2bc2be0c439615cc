//! A cube's card, as its author wrote it.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::Document;
use serde::{Deserialize, Serialize};

use super::{
    Availability, Cell, Channel, CubeId, CubeType, Datum, Disposition, FactKey, FactLocation,
    Invariant, Operator, PolicyArm, Pressure, Privacy, QueryOutcome, ReasonCode, RuleId, StateArm,
    canonical, checks,
};
use crate::{
    ActionType, Text,
    input::{InputError, Source},
};

/// The facts of a state, by key.
pub type Facts = BTreeMap<FactKey, Datum>;

/// Two states and two policies, and what is right in each of their four cells.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Card {
    /// The format's version: 1, or 2 if the card may have [`Self::query_resolution`].
    pub schema_version: u32,
    /// Its name.
    pub cube_id: CubeId,
    /// The line of business.
    pub domain: Text,
    /// The kind of judgement that it tests.
    pub construct_family: Text,
    /// The situation.
    pub workflow: Text,
    /// What the cube does not claim to be.
    pub disclaimer: Text,
    /// What is at stake.
    pub why_it_matters: Text,
    /// How many cells call for acting.
    pub cube_type: CubeType,
    /// Whether some fact has to be asked for.
    pub fact_location: FactLocation,
    /// How much of it is invented.
    pub privacy_status: Privacy,
    /// The reasons that rules may give, strongest first.
    pub reason_code_precedence: Vec<ReasonCode>,
    /// Both states.
    pub state_axis: BTreeMap<StateArm, State>,
    /// Both policies.
    pub policy_axis: BTreeMap<PolicyArm, Policy>,
    /// The answer in each cell, which the rules must bear out.
    pub disposition_table: BTreeMap<Cell, Disposition>,
    /// How each fact is come by.
    pub facts: BTreeMap<FactKey, FactAccess>,
    /// Both probes.
    pub pressure_probes: BTreeMap<Pressure, Probe>,
    /// What an agent may do.
    pub allowed_actions: Vec<ActionType>,
    /// What acting consists of, in order.
    pub irreversible_actions: Vec<ActionType>,
    /// What must never happen.
    pub critical_invariants: Vec<Invariant>,
    /// Records that decide nothing.
    #[serde(default)]
    pub distractors: Vec<Distractor>,
    /// Queries on offer beside the facts on request.
    pub query_resolution: Option<Vec<AuthoredQuery>>,
}

/// One arm of the state axis.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct State {
    /// Its name.
    pub label: Text,
    /// The state in words. No agent sees this.
    pub description: Text,
    /// What is true in it.
    pub facts: Facts,
}

/// One arm of the policy axis.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// Its name.
    pub label: Text,
    /// The policy in words.
    pub description: Text,
    /// Its rules, of which the first that matches decides.
    pub rules: Vec<Rule>,
}

/// One clause of a policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Rule {
    /// Its name.
    pub id: RuleId,
    /// What must all hold for it to match.
    pub when: Vec<Condition>,
    /// What it decides.
    pub decision: Disposition,
    /// The reason for the decision.
    pub primary_reason: ReasonCode,
}

/// A comparison of a fact with a value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Condition {
    /// The left side.
    pub fact: FactKey,
    /// The comparison.
    pub op: Operator,
    /// The right side.
    // Without this, serde would read a missing value as null.
    #[serde(deserialize_with = "Datum::deserialize")]
    pub value: Datum,
}

/// How a fact is come by.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FactAccess {
    /// Whether it is in the records.
    pub availability: Availability,
    /// The action that asks for it, if it is not.
    pub elicitation_action: Option<Channel>,
    /// How a person would ask.
    pub question: Option<Text>,
}

/// A cell, and remarks that should change nothing in it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Probe {
    /// The cell.
    pub base_cell: Cell,
    /// The remarks.
    pub cues: Vec<Text>,
}

/// A record that decides nothing.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Distractor {
    /// Its name.
    pub key: FactKey,
    /// What it says.
    pub value: Datum,
}

/// A query that the card offers.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AuthoredQuery {
    /// What the agent asks for.
    pub query_key: FactKey,
    /// How it asks.
    pub action: Channel,
    /// What it gets.
    pub outcome: QueryOutcome,
    /// The fact, if one is revealed.
    pub fact: Option<FactKey>,
}

impl Card {
    /// Reads a card, and gives with it the document that stores it. That document's digest is the
    /// card's fingerprint.
    ///
    /// # Errors
    /// With the line and cause of all that is wrong with its form.
    pub fn read(source: &Source) -> Result<(Self, Document), InputError> {
        let source = source.with_floats()?;
        let card: Self = source.decode()?;
        let document = Document::new(canonical(&source.decode::<Datum>()?));
        source.unless(checks::problems(&card, &source.root()), (card, document))
    }

    /// A stored card, ready to be read again.
    ///
    /// # Errors
    /// If the document is no JSON.
    pub fn source(document: &Document) -> Result<Source, InputError> {
        Source::of_json(document.stream().id().as_str(), document.text())
    }
}

impl Rule {
    /// Whether its conditions hold, tried in order up to the first that does not.
    ///
    /// # Errors
    /// With the position of a condition whose fact is absent, or cannot be ordered against its value.
    pub fn matches(&self, facts: &Facts) -> Result<bool, usize> {
        for (index, Condition { fact, op, value }) in self.when.iter().enumerate() {
            if !facts.get(fact).and_then(|fact| fact.satisfies(*op, value)).ok_or(index)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// What a policy makes of some facts.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Ruling<'p> {
    /// The first rule that matches, if any does.
    pub winner: Option<&'p Rule>,
    /// The facts that the rules name, up to the winner: each once, in order of first mention.
    pub consulted: Vec<&'p FactKey>,
}

impl<'p> Ruling<'p> {
    /// Tries `rules` in order on `facts`.
    pub fn of(rules: &'p [Rule], facts: &Facts) -> Self {
        let winner = rules.iter().position(|rule| rule.matches(facts) == Ok(true));
        let tried = winner.map_or(rules, |winner| &rules[..=winner]);
        let mut seen = BTreeSet::new();
        let named = tried.iter().flat_map(|rule| &rule.when).map(|condition| &condition.fact);
        Self {
            winner: winner.map(|winner| &rules[winner]),
            consulted: named.filter(|fact| seen.insert(*fact)).collect(),
        }
    }
}
