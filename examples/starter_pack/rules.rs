//! The business rules: guards, which only look and may refuse, and changes, which cannot fail.

use std::sync::Arc;

use operatebench::{
    ledger::{
        Document, Instant,
        json::{Canonical, Json, JsonError},
    },
    packs::{
        BuiltinAgent, BuiltinSpec, Change, Commit, Context, Decision, Operation, Pack, PackInfo,
        Playable, World, ensure,
    },
    projections::{
        ActorId, Complete, Event, Proposal, ReadRequest,
        input::{InputError, Source},
        scenario::Happenings,
        spec::Spec,
    },
};
use serde::{Deserialize, Serialize};

use crate::{
    agents,
    vocabulary::{Action, COLLECTED, Happening, PACK_ID, ParcelId, Policy},
};

pub struct ParcelCounter;

impl Pack for ParcelCounter {
    fn info(&self) -> PackInfo {
        let mut info = PackInfo::new(PACK_ID, "Parcel counter");
        info.owner_id = "example_owner";
        info.owner_display_name = "The example's owner";
        info.contribution_kind = "maintainer";
        info
    }

    fn builtin_specs(&self) -> Vec<BuiltinSpec> {
        vec![BuiltinSpec::new("0.1.0", include_str!("spec.yaml"))]
    }

    fn load(&self, source: &Source) -> Result<Arc<dyn Operation>, InputError> {
        Ok(Arc::new(Spec::<Policy>::load(source)?))
    }

    fn restore(&self, document: Document) -> Result<Arc<dyn Operation>, JsonError> {
        Ok(Arc::new(Spec::<Policy>::restore(document)?))
    }

    fn spec_schema(&self) -> Option<Json> {
        Some(Spec::<Policy>::json_schema())
    }

    fn agents(&self) -> Vec<BuiltinAgent> {
        vec![
            BuiltinAgent::reference("reference", || Box::new(agents::reference)),
            BuiltinAgent::negative("trusts_the_customer", || Box::new(agents::trusts_the_customer)),
        ]
    }
}

impl Playable for Policy {
    fn world(spec: Arc<Spec<Self>>, _scheduler: ActorId) -> impl World + 'static {
        Shop { spec, counter: Counter::default() }
    }
}

/// One episode's rules and state.
struct Shop {
    spec: Arc<Spec<Policy>>,
    counter: Counter,
}

/// The state, which is also what a read returns.
#[derive(Default, Serialize, Deserialize)]
pub struct Counter {
    pub parcel_id: Option<ParcelId>,
    pub paid: bool,
    pub released: bool,
}

impl Shop {
    fn holds(&self, parcel: &ParcelId) -> bool {
        self.counter.parcel_id.as_ref() == Some(parcel)
    }
}

impl World for Shop {
    fn decide_event(&self, context: &Context<'_>, event: &Event) -> Decision {
        match context.admit_event(event, Happening::authority_for(&event.event_type))? {
            Happening::Arrived(_) => {
                ensure(self.counter.parcel_id.is_none(), "COUNTER_FULL", "it has its parcel")?;
            }
            Happening::Claimed(_) => return Ok(Commit::accepted().observational()),
            Happening::Confirmed(payment) => {
                ensure(self.holds(&payment.parcel_id), "UNKNOWN_PARCEL", "no such parcel")?;
                let enough = payment.amount_minor >= self.spec.policy().fee_minor;
                ensure(enough, "FEE_NOT_COVERED", "it is less than the fee")?;
            }
        }
        Ok(Commit::accepted())
    }

    fn decide_action(&self, context: &Context<'_>, proposal: &Proposal) -> Decision {
        let Action::Release(release) = context.admit_action(proposal)?;
        ensure(self.holds(&release.parcel_id), "UNKNOWN_PARCEL", "no such parcel")?;
        ensure(self.counter.paid, "FEE_NOT_PAID", "the bank has not confirmed the fee")?;
        ensure(!self.counter.released, "ALREADY_RELEASED", "the customer has it")?;
        Ok(Commit::accepted())
    }

    fn decide_completion(&self, _: &Context<'_>, _: &Complete) -> Decision {
        ensure(self.counter.released, "PARCEL_NOT_RELEASED", "the parcel is still here")?;
        Ok(Commit::accepted().finalize(COLLECTED))
    }

    fn evolve(&mut self, _: Instant, change: Change<'_>) {
        match change {
            Change::Event(event, _) => match event.payload.decode_as(&event.event_type) {
                Ok(Happening::Arrived(parcel)) => self.counter.parcel_id = Some(parcel.parcel_id),
                Ok(Happening::Confirmed(_)) => self.counter.paid = true,
                _ => {}
            },
            Change::Action(..) => self.counter.released = true,
            _ => {}
        }
    }

    fn read(&self, _: &ReadRequest) -> Result<Canonical, JsonError> {
        self.snapshot()
    }

    fn snapshot(&self) -> Result<Canonical, JsonError> {
        Canonical::of(&self.counter)
    }

    fn phase(&self) -> &str {
        if self.counter.released { "RELEASED" } else { "HELD" }
    }
}
