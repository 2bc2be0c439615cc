//! The build script: tells a release build which source it is made from, for the provenance of
//! corrections.
//!
//! Knowing means building again after every commit, so other builds do not look.

mod source;

use std::{env, path::Path};

fn main() {
    println!("cargo::rerun-if-changed=src/build");
    let mut known = None;
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        let root = Path::new(".");
        for path in source::watched(root) {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        known = source::identify(root);
    }
    // Set even when empty, so that the builder's environment cannot supply them.
    let (revision, tree) = known.unwrap_or_default();
    println!("cargo::rustc-env=OPERATEBENCH_BUILD_REVISION={revision}");
    println!("cargo::rustc-env=OPERATEBENCH_BUILD_TREE={}", tree.unwrap_or_default());
}
