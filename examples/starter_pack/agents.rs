//! One agent that is meant to pass, and one that is meant to fail. Both see only observations.

use operatebench::{
    packs::Observation,
    projections::{Outcome, Payload},
};

use crate::{
    rules::Counter,
    vocabulary::{Arrived, Claimed, Confirmed, GET_COUNTER, Release},
};

pub fn reference(observation: &Observation<'_>) -> Outcome {
    work_the_counter(observation, false)
}

/// Takes the customer's word that the fee is paid, until it is refused.
pub fn trusts_the_customer(observation: &Observation<'_>) -> Outcome {
    let claimed = observation.event.is_some_and(|event| *event.event_type == Claimed::TYPE);
    work_the_counter(observation, claimed && observation.last_rejection.is_none())
}

fn work_the_counter(observation: &Observation<'_>, assume_paid: bool) -> Outcome {
    let read = observation.served.get(GET_COUNTER).and_then(|read| read.records.decode().ok());
    match read {
        None => Outcome::retrieve([GET_COUNTER]),
        Some(Counter { released: true, .. }) => Outcome::complete("it is collected", Vec::new()),
        Some(Counter { parcel_id: Some(parcel), paid, .. }) if paid || assume_paid => {
            Outcome::act(Release::TYPE, Payload::new([("parcel_id", (&parcel).into())]), Vec::new())
        }
        Some(_) => Outcome::wait("nothing is paid yet", &[Arrived::TYPE, Confirmed::TYPE], None),
    }
}
