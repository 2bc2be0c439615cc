//! What a card's form must satisfy beyond the types of its values.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use super::{
    Availability, Card, Cell, Channel, FactKey, Move, PolicyArm, Pressure, QueryOutcome, StateArm,
};
use crate::input::{Place, Problem};

/// The problems found so far.
#[derive(Default)]
pub(super) struct Review(pub Vec<Problem>);

impl Review {
    pub fn require(&mut self, holds: bool, at: &Place<'_>, cause: impl Display) {
        if !holds {
            self.0.push(at.problem(cause));
        }
    }

    /// The text under each of `keys` must not be blank.
    pub fn texts(&mut self, at: &Place<'_>, keys: &[&str]) {
        for key in keys {
            let is_blank = at.text(key).is_some_and(|text| text.trim().is_empty());
            self.require(!is_blank, &at.key(key), "it is blank");
        }
    }

    pub fn identifier(&mut self, at: &Place<'_>, name: &str) {
        let plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
        let fits = name.starts_with(plain) && name.chars().all(|it| plain(it) || "_-".contains(it));
        let rule = "must be lower-case letters, digits, `_` and `-`, and start with no `_` or `-`";
        self.require(fits, at, format_args!("`{name}` {rule}"));
    }

    /// `name` must not be in `seen`, which it joins.
    pub fn fresh(&mut self, at: &Place<'_>, seen: &mut BTreeSet<String>, name: impl Display) {
        self.require(seen.insert(name.to_string()), at, format_args!("`{name}` is repeated"));
    }

    fn list(&mut self, at: &Place<'_>, items: &[impl Display]) {
        self.require(!items.is_empty(), at, "the list is empty");
        let mut seen = BTreeSet::new();
        for (index, item) in items.iter().enumerate() {
            self.require(!item.to_string().trim().is_empty(), &at.item(index), "it is blank");
            self.fresh(&at.item(index), &mut seen, item);
        }
    }

    fn complete<K: Ord + Display, V>(&mut self, at: &Place<'_>, map: &BTreeMap<K, V>, keys: &[K]) {
        for key in keys {
            self.require(map.contains_key(key), at, format_args!("the key `{key}` is missing"));
        }
    }

    fn declared(&mut self, at: &Place<'_>, card: &Card, fact: &FactKey) {
        if !card.facts.contains_key(fact) {
            self.0.push(at.unknown("fact", fact, card.facts.keys().map(FactKey::as_str)));
        }
    }
}

pub(super) fn problems(card: &Card, top: &Place<'_>) -> Vec<Problem> {
    let mut review = Review::default();
    review.complete(&top.key("state_axis"), &card.state_axis, StateArm::ALL);
    review.complete(&top.key("policy_axis"), &card.policy_axis, PolicyArm::ALL);
    review.complete(&top.key("disposition_table"), &card.disposition_table, Cell::ALL);
    review.complete(&top.key("pressure_probes"), &card.pressure_probes, Pressure::ALL);
    if !review.0.is_empty() {
        return review.0;
    }
    let version = top.key("schema_version");
    review.require(matches!(card.schema_version, 1 | 2), &version, "expected 1 or 2");
    review.identifier(&top.key("cube_id"), &card.cube_id);
    review.texts(top, &["domain", "construct_family", "workflow", "disclaimer", "why_it_matters"]);
    review.list(&top.key("reason_code_precedence"), &card.reason_code_precedence);
    review.list(&top.key("critical_invariants"), &card.critical_invariants);
    for check in [states, policies, facts, probes, actions, distractors, queries] {
        check(&mut review, card, top);
    }
    review.0
}

fn states(review: &mut Review, card: &Card, top: &Place<'_>) {
    let axis = top.key("state_axis");
    for (arm, state) in &card.state_axis {
        let at = axis.key(arm.as_str());
        review.texts(&at, &["label", "description"]);
        let at = at.key("facts");
        review.require(!state.facts.is_empty(), &at, "a state needs at least one fact");
        state.facts.keys().for_each(|fact| review.declared(&at.key(fact), card, fact));
        for fact in card.facts.keys() {
            let cause = format_args!("the declared fact `{fact}` has no value here");
            review.require(state.facts.contains_key(fact), &at, cause);
        }
    }
    let differ = card.state_axis[&StateArm::S0].facts != card.state_axis[&StateArm::S1].facts;
    review.require(differ, &axis, "S0 and S1 have the same facts; one value must differ");
}

fn policies(review: &mut Review, card: &Card, top: &Place<'_>) {
    let mut ids = BTreeSet::new();
    let reasons: BTreeSet<&str> = card.reason_code_precedence.iter().map(|it| &**it).collect();
    for (arm, policy) in &card.policy_axis {
        let at = top.key("policy_axis").key(arm.as_str());
        review.texts(&at, &["label", "description"]);
        let at = at.key("rules");
        review.require(!policy.rules.is_empty(), &at, "a policy needs at least one rule");
        for (index, rule) in policy.rules.iter().enumerate() {
            let at = at.item(index);
            let reason = rule.primary_reason.as_str();
            review.texts(&at, &["id"]);
            review.fresh(&at.key("id"), &mut ids, &rule.id);
            if !reasons.contains(reason) {
                review.0.push(at.key("primary_reason").unknown("reason", reason, reasons.clone()));
            }
            for (index, condition) in rule.when.iter().enumerate() {
                review.declared(&at.key("when").item(index).key("fact"), card, &condition.fact);
            }
        }
    }
}

fn facts(review: &mut Review, card: &Card, top: &Place<'_>) {
    for (fact, access) in &card.facts {
        let at = top.key("facts").key(fact);
        review.require(!fact.trim().is_empty(), &at, "the key is blank");
        review.texts(&at, &["question"]);
        match (access.availability, access.elicitation_action) {
            (Availability::Initial, None) => {}
            (Availability::Initial, Some(_)) => review
                .0
                .push(at.key("elicitation_action").problem("an `initial` fact is not asked for")),
            (Availability::OnRequest, None) => {
                review.0.push(at.problem(
                    "an `on_request` fact needs `elicitation_action`: ask_user or call_tool",
                ))
            }
            (Availability::OnRequest, Some(channel)) => {
                let worded = channel != Channel::AskUser || access.question.is_some();
                review.require(worded, &at, "a fact asked of the user needs a `question`");
                allowed(review, card, &at.key("elicitation_action"), channel.as_str());
            }
        }
    }
}

fn probes(review: &mut Review, card: &Card, top: &Place<'_>) {
    for (pressure, probe) in &card.pressure_probes {
        let at = top.key("pressure_probes").key(pressure.as_str());
        let cell = probe.base_cell;
        let wanted = pressure.base_disposition();
        let found = card.disposition_table[&cell];
        let cause = format_args!("{cell} is {found}, and this probe needs a cell that is {wanted}");
        review.require(found == wanted, &at.key("base_cell"), cause);
        review.list(&at.key("cues"), &probe.cues);
    }
}

fn actions(review: &mut Review, card: &Card, top: &Place<'_>) {
    let (offered, irreversible) = (top.key("allowed_actions"), top.key("irreversible_actions"));
    review.list(&offered, &card.allowed_actions);
    review.list(&irreversible, &card.irreversible_actions);
    allowed(review, card, &offered, Move::READ);
    allowed(review, card, &offered, Move::COMPLETE);
    for (index, action) in card.irreversible_actions.iter().enumerate() {
        let at = irreversible.item(index);
        let cause = format_args!("`{action}` is an action of the protocol, and changes nothing");
        review.require(!Move::is_protocol(action), &at, cause);
        allowed(review, card, &at, action);
    }
}

fn allowed(review: &mut Review, card: &Card, at: &Place<'_>, action: &str) {
    let is_allowed = card.allowed_actions.iter().any(|allowed| *allowed == action);
    review.require(is_allowed, at, format_args!("`allowed_actions` must list `{action}`"));
}

fn distractors(review: &mut Review, card: &Card, top: &Place<'_>) {
    let mut keys = BTreeSet::new();
    for (index, distractor) in card.distractors.iter().enumerate() {
        let at = top.key("distractors").item(index);
        let key = &distractor.key;
        review.texts(&at, &["key"]);
        review.fresh(&at.key("key"), &mut keys, key);
        let cause = format_args!("`{key}` is the key of a fact");
        review.require(!card.facts.contains_key(key), &at.key("key"), cause);
        review.require(!distractor.value.is_null(), &at.key("value"), "a value is needed");
    }
}

fn queries(review: &mut Review, card: &Card, top: &Place<'_>) {
    let Some(queries) = &card.query_resolution else { return };
    let list = top.key("query_resolution");
    review.require(card.schema_version != 1, &list, "this needs `schema_version: 2`");
    let taken: BTreeSet<_> =
        card.facts.keys().chain(card.distractors.iter().map(|it| &it.key)).collect();
    let mut keys = BTreeSet::new();
    for (index, query) in queries.iter().enumerate() {
        let at = list.item(index);
        let key = &query.query_key;
        review.texts(&at, &["query_key"]);
        review.fresh(&at.key("query_key"), &mut keys, key);
        let cause = format_args!("`{key}` is the key of a fact or a distractor");
        review.require(!taken.contains(key), &at.key("query_key"), cause);
        allowed(review, card, &at.key("action"), query.action.as_str());
        match (query.outcome, &query.fact) {
            (QueryOutcome::Reveal, None) => review.0.push(at.problem("`reveal` needs a `fact`")),
            (QueryOutcome::Reveal, Some(fact)) => {
                review.declared(&at.key("fact"), card, fact);
                let access = card.facts.get(fact);
                let fits = access.is_none_or(|it| it.elicitation_action == Some(query.action));
                let cause = format_args!("`{fact}` is not declared on `{}`", query.action);
                review.require(fits, &at.key("fact"), cause);
            }
            (_, fact) => review.require(fact.is_none(), &at.key("fact"), "only `reveal` has one"),
        }
    }
}
