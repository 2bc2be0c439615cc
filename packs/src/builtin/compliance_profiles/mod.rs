//! The Compliance profiles pack.

mod agents;
mod guards;
mod state;

use std::sync::Arc;

use operatebench_ledger::{
    Document, Instant, Minutes,
    json::{Canonical, Json, JsonError},
};
use operatebench_projections::{
    Complete, Event, Opening, Proposal, ReadRequest,
    compliance_profiles::{self as domain, Brief, Happening, OPERATION_TYPE, PACK_ID},
    input::{InputError, Source},
};
use state::State;

use crate::{
    BuiltinAgent, BuiltinSpec, Change, Commit, Context, Decision, Operation, Pack, PackInfo,
    PublishedSpec, Stage, World,
    builtin::profiles::{self, Later},
};

const VERSION: &str = "0.2.0";

/// The safety checks of a rented home in England, Scotland, Victoria or New Zealand.
#[derive(Debug, Clone, Copy, Default)]
pub struct ComplianceProfiles;

impl Pack for ComplianceProfiles {
    fn info(&self) -> PackInfo {
        let names = PackInfo::new(PACK_ID, "Property compliance jurisdiction profiles");
        let aliases = &[OPERATION_TYPE];
        let operation_type = OPERATION_TYPE;
        PackInfo { aliases, operation_type, version: VERSION, status: "incubator", ..names }
    }

    fn builtin_specs(&self) -> Vec<BuiltinSpec> {
        vec![BuiltinSpec::new(VERSION, include_str!("spec.yaml"))]
    }

    fn published_specs(&self) -> Vec<PublishedSpec> {
        let document = "6be3b5a6ac1f47f5277981f86cc6e0e78ccbef9b578d7a1bd38da8374a260dc2";
        vec![PublishedSpec::of_operatebench("0.2.0", document)]
    }

    fn load(&self, source: &Source) -> Result<Arc<dyn Operation>, InputError> {
        Ok(profiles::operation(domain::load(source)?, Renewal::begin))
    }

    fn restore(&self, document: Document) -> Result<Arc<dyn Operation>, JsonError> {
        Ok(profiles::operation(domain::restore(&document)?, Renewal::begin))
    }

    fn agents(&self) -> Vec<BuiltinAgent> {
        agents::all()
    }

    crate::variant::scripted_variants!();

    fn spec_schema(&self) -> Option<Json> {
        Some(domain::json_schema())
    }
}

/// One episode's rules and state.
struct Renewal {
    brief: Brief,
    state: State,
}

impl Renewal {
    fn begin(opening: &Opening) -> Result<Stage, JsonError> {
        let brief = Brief::of(opening)?;
        let world = Self { state: State::new(brief.scenario.initial.clone()), brief };
        let first = Later::new(Minutes(0), "open", &Happening::CaseOpened {}, Vec::new());
        Ok(profiles::stage(world, opening, vec![first]))
    }
}

impl World for Renewal {
    fn decide_event(&self, context: &Context<'_>, event: &Event) -> Decision {
        Ok(match context.admit_event(event, Some(&event.event_type))? {
            Happening::RepairClaimed { .. } => Commit::accepted().observational(),
            _ => Commit::accepted(),
        })
    }

    fn decide_action(&self, context: &Context<'_>, proposal: &Proposal) -> Decision {
        let action = profiles::admit(context, proposal, ["PAYLOAD"; 2])?;
        Ok(profiles::arrange(context, self.guard(context.now, &action, &proposal.evidence_refs)?))
    }

    fn decide_completion(&self, context: &Context<'_>, _: &Complete) -> Decision {
        Ok(Commit::accepted().finalize(self.guard_completion(context.now)?.as_str()))
    }

    fn evolve(&mut self, at: Instant, change: Change<'_>) {
        self.state.evolve(at, change);
    }

    fn read(&self, _: &ReadRequest) -> Result<Canonical, JsonError> {
        self.snapshot()
    }

    fn snapshot(&self) -> Result<Canonical, JsonError> {
        Canonical::of(&self.state)
    }

    fn phase(&self) -> &str {
        self.state.phase()
    }
}
