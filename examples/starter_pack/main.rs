//! The `operatebench` command line with one more pack: a counter that may hand a parcel over only
//! once its fee has been paid.
//!
//! `agents` and `rules` are the write side, and `grader` is the read side. They share only
//! `vocabulary`, so that a mistake in a guard cannot hide itself.

mod agents;
mod grader;
mod rules;
mod vocabulary;

use operatebench::Registry;

fn registry() -> Registry {
    Registry::builtin().with(rules::ParcelCounter, grader::ParcelGrader)
}

fn main() -> std::process::ExitCode {
    operatebench::cli::main(&registry())
}

#[test]
fn the_gate_passes() -> Result<(), operatebench::Error> {
    let registry = registry();
    let pack = registry.find(vocabulary::PACK_ID)?;
    let gate = operatebench::Gate::new(pack, &pack.spec(None)?, &pack.oracle(None)?, &[])?;
    for check in gate.run()? {
        assert!(check.problems.is_empty(), "{}: {:?}", check.agent.id, check.problems);
    }
    Ok(())
}

#[test]
fn a_parcel_waits_for_the_bank() -> Result<(), operatebench::Error> {
    use operatebench::{packs::Given, projections::Payload};

    let spec = registry().find(vocabulary::PACK_ID)?.spec(None)?;
    let parcel = Payload::new([("parcel_id", "parcel_1".into())]);
    let fee = Payload::new([("parcel_id", "parcel_1".into()), ("amount_minor", 450.into())]);
    let arrived = || Given::scenario(spec.clone(), "S1").event("depot", "parcel_arrived", &parcel);

    arrived()
        .event("customer", "payment_claimed", &parcel)
        .when_action("release_parcel", &parcel, &[])
        .then_refused("FEE_NOT_PAID");
    arrived()
        .when_event("customer", "payment_confirmed", &fee)
        .then_refused("EVENT_ACTOR_LACKS_AUTHORITY");
    let effects = arrived()
        .event("bank", "payment_confirmed", &fee)
        .action("release_parcel", &parcel, &[])
        .when_completing(&[])
        .then_accepted();
    assert_eq!(effects[0].kind(), "operation.finalized");
    Ok(())
}
