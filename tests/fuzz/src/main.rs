//! All fuzz targets in one binary. `run` sets `FUZZ_TARGET`, and starts it in a folder that holds
//! `samples.jsonl` and `corpus/<target>`.

#![no_main]

mod answers;
mod artifacts;
mod edit;
mod envelopes;
mod episodes;
mod json;
mod ledger;
mod rules;
mod specs;

use std::{env, fs, sync::LazyLock};

use operatebench::{
    Registry,
    ledger::{Archive, Stream},
};

/// What the product wrote: every pack's episodes, trials of both tracks, and corrections.
static SAMPLES: LazyLock<Archive> = LazyLock::new(|| Archive::open("samples.jsonl").unwrap());
static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::builtin);

/// A name, the inputs to start from, and a check that panics on a fault.
type Target = (&'static str, fn() -> Vec<Vec<u8>>, fn(&[u8]));

static TARGETS: [Target; 11] = [
    ("records", ledger::record_seeds, ledger::record),
    ("bundles", ledger::bundle_seeds, ledger::bundle),
    ("checkpoints", ledger::checkpoint_seeds, ledger::checkpoint),
    ("envelopes", envelopes::seeds, envelopes::check),
    ("artifacts", artifacts::seeds, artifacts::check),
    ("answers", answers::seeds, answers::check),
    ("pyjson", json::seeds, json::check),
    ("yaml", specs::text_seeds, specs::text),
    ("specs", specs::edit_seeds, specs::edited),
    ("episodes", episodes::seeds, episodes::check),
    ("rules", rules::seeds, rules::check),
];

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|target| target.0 == name);
    found.unwrap_or_else(|| panic!("the targets are {:?}", TARGETS.map(|target| target.0)))
});

libfuzzer_sys::fuzz_target!(init: sow(), |input: &[u8]| TARGET.2(input));

fn sow() {
    let seeds = TARGET.1();
    assert!(!seeds.is_empty());
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(format!("corpus/{}/seed-{number}", TARGET.0), seed).unwrap();
    }
}

fn sample_streams() -> impl Iterator<Item = Stream> {
    let heads = SAMPLES.heads_in_order("").unwrap().into_iter();
    heads.map(|(id, _)| SAMPLES.stream(&id).unwrap().unwrap())
}
