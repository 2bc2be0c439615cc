//! Verifies a bundle against a public key, and folds each episode's grade from its log. It needs
//! none of the default features.
//!
//! ```sh
//! cargo run --example audit_bundle -- results.jsonl lab.key.pub
//! ```

use std::error::Error;

use operatebench::{
    Auditor, Registry,
    ledger::{Archive, Policy, PublicKey},
    projections::Episode,
};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [bundle, key] = &arguments[..] else { return Err("give a bundle and a public key".into()) };
    let registry = Registry::builtin();
    let bundle = Archive::inspect(bundle)?;

    let mut policy = Policy::default();
    policy.trusted.push(PublicKey::read(key)?);
    let findings = Auditor::new(&registry, policy).audit(&bundle, |_| {})?.findings;
    if let Some(objection) = findings.problems().iter().chain(findings.unchecked()).next() {
        return Err(objection.to_string().into());
    }

    for (id, _) in bundle.heads_in_order(Episode::PREFIX)? {
        let episode = Episode::decode(&bundle.stream(&id)?.ok_or("it was listed")?)?;
        let grader = registry.find(&episode.opening.pack)?.grader();
        for engine in grader.engines() {
            let verdict = match grader.grade(engine, &episode) {
                Ok(grade) if grade.passed() => "passes".into(),
                Ok(grade) => format!("fails {:?}", grade.failed_dimensions()),
                Err(cause) => format!("has no grade: {cause}"),
            };
            println!("{id} under {} {verdict}", engine.version());
        }
    }
    Ok(())
}
