//! The Commerce pack.

mod actions;
mod agents;
mod events;
mod evolve;
mod ids;
mod state;

use std::sync::Arc;

use operatebench_ledger::{
    Document, Instant,
    json::{Canonical, Json, JsonError},
};
use operatebench_projections::{
    ActorId, Complete, Event, Payload, Proposal, ReadRequest,
    commerce::{Happening, PACK_ID, Policy, Spec},
    input::{InputError, Source},
    scenario::Happenings,
};
use serde::Serialize;
use state::State;

use crate::{
    BuiltinAgent, BuiltinSpec, Change, Context, Decision, Operation, Pack, PackInfo, Playable,
    PublishedSpec, World, ensure,
};

/// One return, from the customer's request to a refund that stays settled, a denial or an expiry.
#[derive(Debug, Clone, Copy, Default)]
pub struct Commerce;

impl Pack for Commerce {
    fn info(&self) -> PackInfo {
        PackInfo {
            aliases: &["commerce", "return-refund"],
            status: "incubator",
            ..PackInfo::new(PACK_ID, "Synthetic commerce return and refund")
        }
    }

    fn builtin_specs(&self) -> Vec<BuiltinSpec> {
        vec![BuiltinSpec::new("0.1.0", include_str!("spec.yaml"))]
    }

    fn published_specs(&self) -> Vec<PublishedSpec> {
        let document = "5f7925f0eb1671c1d2747e22d6881e6ec8337c1f0da037e1895bc66cf6b68972";
        vec![PublishedSpec::of_operatebench("0.1.0", document)]
    }

    fn load(&self, source: &Source) -> Result<Arc<dyn Operation>, InputError> {
        Ok(Arc::new(Spec::load(source)?))
    }

    fn restore(&self, document: Document) -> Result<Arc<dyn Operation>, JsonError> {
        Ok(Arc::new(Spec::restore(document)?))
    }

    fn spec_schema(&self) -> Option<Json> {
        Some(Spec::json_schema())
    }

    fn agents(&self) -> Vec<BuiltinAgent> {
        agents::all()
    }

    crate::variant::scripted_variants!();
}

impl Playable for Policy {
    fn world(spec: Arc<Spec>, scheduler: ActorId) -> impl World + 'static {
        Return { spec, scheduler, state: State::default() }
    }
}

/// One episode's rules and state.
struct Return {
    spec: Arc<Spec>,
    scheduler: ActorId,
    state: State,
}

impl World for Return {
    fn decide_event(&self, context: &Context<'_>, event: &Event) -> Decision {
        let happening = context.admit_event(event, Happening::authority_for(&event.event_type))?;
        self.decide_happening(context.now, event, &happening)
    }

    fn decide_action(&self, context: &Context<'_>, proposal: &Proposal) -> Decision {
        let action = context.admit_action(proposal)?;
        let mut texts = proposal.payload.fields().filter_map(|(_, value)| value.as_str());
        let filled = texts.all(|text| !text.trim().is_empty());
        ensure(filled, "MALFORMED_ACTION_PAYLOAD", "a field is blank")?;
        self.decide_proposed(context, &action, &proposal.evidence_refs)
    }

    fn decide_completion(&self, context: &Context<'_>, complete: &Complete) -> Decision {
        self.decide_close(context.now, &complete.evidence_refs)
    }

    fn evolve(&mut self, at: Instant, change: Change<'_>) {
        self.state.evolve(self.spec.policy(), at, change);
    }

    fn read(&self, request: &ReadRequest) -> Result<Canonical, JsonError> {
        self.state.read(&request.tool)
    }

    fn snapshot(&self) -> Result<Canonical, JsonError> {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            shown: &'a State,
            hidden: &'a Payload,
        }
        Canonical::of(&Whole { shown: &self.state, hidden: self.spec.hidden_state() })
    }

    fn phase(&self) -> &str {
        self.state.case.phase.as_str()
    }

    fn hides_event_ids(&self) -> bool {
        true
    }
}
