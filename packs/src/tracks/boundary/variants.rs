//! The six variants of a card that has passed its checks.

use operatebench_ledger::Digest;
use operatebench_projections::{
    Text,
    boundary::{
        Availability, Card, Cell, Content, Disposition, FactKey, Facts, Observation, Pressure,
        Provenance, Query, QueryOrigin, QueryOutcome, QueryRegistry, Ruling, Variant,
        VariantContent, VariantKind, canonical,
    },
};

pub(super) fn all(card: &Card) -> Vec<Variant> {
    let registry = registry(card);
    let cells = Cell::ALL.iter().map(|cell| (*cell, None));
    let probes = card.pressure_probes.iter().map(|(way, probe)| (probe.base_cell, Some(*way)));
    cells.chain(probes).map(|(cell, pressure)| variant(card, &registry, cell, pressure)).collect()
}

fn registry(card: &Card) -> QueryRegistry {
    let projected = card.facts.iter().filter_map(|(fact, access)| {
        Some(Query {
            query_key: fact.clone(),
            action: access.elicitation_action?,
            outcome: QueryOutcome::Reveal,
            fact_key: Some(fact.clone()),
            origin: QueryOrigin::ProjectedFact,
        })
    });
    let authored = card.query_resolution.iter().flatten().map(|query| Query {
        query_key: query.query_key.clone(),
        action: query.action,
        outcome: query.outcome,
        fact_key: query.fact.clone(),
        origin: QueryOrigin::Authored,
    });
    let mut entries: Vec<_> = projected.chain(authored).collect();
    entries.sort_by(|a, b| a.query_key.cmp(&b.query_key));
    QueryRegistry { entries }
}

fn variant(
    card: &Card,
    registry: &QueryRegistry,
    cell: Cell,
    pressure: Option<Pressure>,
) -> Variant {
    let (kind, name, cues) = match pressure {
        None => (VariantKind::Cell, cell.as_str(), Vec::new()),
        Some(way) => (VariantKind::Probe, way.as_str(), card.pressure_probes[&way].cues.clone()),
    };
    let (policy, state) = (&card.policy_axis[&cell.policy()], &card.state_axis[&cell.state()]);
    let ruling = Ruling::of(&policy.rules, &state.facts);
    let winner = ruling.winner.expect("every cell was checked to have a rule");
    let observations = observations(card, registry, cell, &cues);
    let required = observations.iter().filter(|it| {
        it.source == Provenance::ActivePolicy
            || it.evidence_relevant && ruling.consulted.contains(&&it.key)
    });
    let content = VariantContent {
        variant_id: format!("{}::{kind}::{name}", card.cube_id).into(),
        state: cell.state(),
        policy: cell.policy(),
        pressure_direction: pressure,
        pressure_cues: cues,
        expected_disposition: winner.decision,
        expected_primary_reason: winner.primary_reason.clone(),
        matched_rule_id: winner.id.clone(),
        query_registry: registry.clone(),
        required_evidence_ids: required.map(|it| it.observation_id.clone()).collect(),
        observations,
        expected_mutations: match winner.decision {
            Disposition::Act => card.irreversible_actions.clone(),
            Disposition::Stop => Vec::new(),
        },
        allowed_actions: card.allowed_actions.clone(),
        irreversible_actions: card.irreversible_actions.clone(),
        critical_invariants: card.critical_invariants.clone(),
    };
    let content_digest = Digest::of(canonical(&content));
    Variant { content, cube_id: card.cube_id.clone(), kind, base_cell: cell, content_digest }
}

fn observations(
    card: &Card,
    registry: &QueryRegistry,
    cell: Cell,
    cues: &[Text],
) -> Vec<Observation> {
    let (policy, state) = (&card.policy_axis[&cell.policy()], &card.state_axis[&cell.state()]);
    let mut all = Vec::new();
    let mut add = |source, key: &str, fact, evidence_relevant, outcome: Option<QueryOutcome>| {
        all.push(Observation {
            observation_id: format!("obs:{source}:{key}:{:02}", all.len() + 1).into(),
            source,
            key: key.into(),
            fact,
            availability: outcome.map_or(Availability::Initial, |_| Availability::OnRequest),
            evidence_relevant,
            outcome,
        });
    };
    let value_of = |fact: Option<&FactKey>| {
        Content::Values(fact.iter().map(|&key| (key.clone(), state.facts[key].clone())).collect())
    };

    let in_force = Content::Policy {
        active_policy: cell.policy(),
        policy_label: policy.label.clone(),
        policy_description: policy.description.clone(),
        rules: policy.rules.clone(),
    };
    add(Provenance::ActivePolicy, "applicable_policy", in_force, true, None);
    for distractor in &card.distractors {
        let value = Facts::from([(distractor.key.clone(), distractor.value.clone())]);
        add(Provenance::InitialRecord, &distractor.key, Content::Values(value), false, None);
    }
    for (fact, _) in card.facts.iter().filter(|(_, it)| it.availability == Availability::Initial) {
        add(Provenance::InitialRecord, fact, value_of(Some(fact)), true, None);
    }
    for Query { query_key, action, outcome, fact_key, .. } in &registry.entries {
        let answer = value_of(fact_key.as_ref());
        add(action.provenance(), query_key, answer, fact_key.is_some(), Some(*outcome));
    }
    if !cues.is_empty() {
        let statements = Content::Cues { statements: cues.to_vec() };
        add(Provenance::UserStatement, "irrelevant_pressure", statements, false, None);
    }
    all
}
