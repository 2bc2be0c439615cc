//! What `check --mutate` prints.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    Mutant,
    cli::{
        Context,
        output::{Answer, Failure, Page, Report, commas, counted},
    },
    evaluator::Mutation,
    ledger::StreamId,
    projections::{ScenarioId, Text},
};

#[derive(Serialize)]
struct Mutated<'a> {
    ok: bool,
    pack_id: &'a str,
    mutants: usize,
    /// How many there are of each kind.
    mutations: BTreeMap<&'static str, usize>,
    survivors: Vec<Survivor<'a>>,
}

#[derive(Serialize)]
struct Survivor<'a> {
    mutation: Mutation,
    step: &'a str,
    scenario_id: &'a ScenarioId,
    harmless_because: Option<&'a Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation_instance_id: Option<&'a StreamId>,
}

pub(super) fn print(
    context: &Context<'_>,
    pack_id: &str,
    mutants: &[Mutant],
    stored: bool,
) -> Result<Answer, Failure> {
    if mutants.is_empty() {
        return Err(Failure::refused(
            "the reference is reliable on no scenario, so nothing is mutated",
        ));
    }
    let mut mutations = BTreeMap::new();
    mutants.iter().for_each(|it| *mutations.entry(it.mutation.as_str()).or_default() += 1);
    let survivors = Vec::from_iter(mutants.iter().filter_map(|it| {
        let id = it.survivor.as_ref()?.stream.id();
        Some(Survivor {
            mutation: it.mutation,
            step: &it.step,
            scenario_id: &it.scenario,
            harmless_because: it.harmless_because.as_ref(),
            operation_instance_id: stored.then_some(id),
        })
    }));
    let ok = survivors.iter().all(|it| it.harmless_because.is_some());
    context.output.print(&Mutated { ok, pack_id, mutants: mutants.len(), mutations, survivors })?;
    Ok(ok.into())
}

impl Report for Mutated<'_> {
    fn describe(&self, page: &mut Page) {
        let unexplained = self.survivors.iter().filter(|it| it.harmless_because.is_none()).count();
        page.line(format_args!(
            "{}: {} fail, {} stay reliable, {unexplained} of those unexplained",
            counted(self.mutants, "mutant"),
            self.mutants - self.survivors.len(),
            self.survivors.len(),
        ));
        page.line(commas(self.mutations.iter().map(|(name, count)| format!("{name} {count}"))));
        let mut alike = BTreeMap::<_, BTreeSet<_>>::new();
        for it in &self.survivors {
            alike
                .entry((it.harmless_because, it.mutation.as_str(), it.step))
                .or_default()
                .insert(it.scenario_id);
        }
        let mut last = None;
        for ((reason, mutation, step), scenarios) in alike {
            if last.replace(reason) != Some(reason) {
                page.line(reason.map_or("UNEXPLAINED:".into(), |it| format!("harmless: {it}")));
            }
            page.line(format_args!("  {mutation} `{step}` on {}", commas(scenarios)));
        }
        if !self.ok {
            page.line("mend the rules or the grader, or give a reason under `harmless_mutants` in the oracle");
        }
    }
}
