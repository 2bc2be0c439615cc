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
