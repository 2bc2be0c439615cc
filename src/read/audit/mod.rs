//! The one rule by which stored results are believed. An [`Auditor`] applies it to a whole ledger or
//! bundle in one reading, and a [`Reader`] to one episode at a time.

mod census;
mod demands;
mod examine;
mod reader;
mod runs;
mod specs;
mod trials;

use std::sync::{
    Mutex, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use census::Tally;
pub use census::{CampaignCoverage, Census};
pub(crate) use demands::NOT_FINAL;
pub use demands::{Attestation, Execute, Trust};
use examine::Examiner;
pub(crate) use examine::{UNVERIFIED, is_episode};
pub(crate) use reader::stream;
pub use reader::{Checked, CheckedEpisode, Reader};
pub use runs::RunCoverage;
pub use specs::{SpecUse, Specs};

use crate::{
    Registry,
    evaluator::audit::{Check, Findings, corrected_stream},
    ledger::{Archive, Family, Policy, Progress, PublicKey, ReadError, Verification},
};

/// Audits files, with the packs of a registry and what the auditor brings.
///
/// ```
/// use operatebench::{
///     Auditor, Registry,
///     evaluator::audit::Check,
///     ledger::{Archive, Policy, PublicKey, Verdict},
/// };
///
/// let mut policy = Policy::default();
/// policy.trusted.push(PublicKey::read("tests/format-1/key.pub")?);
///
/// let bundle = Archive::inspect("tests/format-1/bundle.jsonl")?;
/// let audit = Auditor::new(&Registry::builtin(), policy).audit(&bundle, |_| {})?;
/// assert!(audit.findings.is_ok());
/// assert_eq!(audit.findings.verdict(Check::Attested), Verdict::Pass);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Auditor<'a> {
    registry: &'a Registry,
    policy: Policy,
    correction_signers: Option<Vec<PublicKey>>,
    execute: Execute,
    allow_partial: bool,
}

/// What an audit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Audit {
    /// The verdicts, with all that is wrong and all that could not be checked.
    pub findings: Findings,
    /// What the file holds.
    pub census: Census,
    /// The part of the audit that knows only streams. An import takes it.
    pub verification: Verification,
}

impl<'a> Auditor<'a> {
    /// An auditor that executes every episode again, unless it was imported. If `policy` trusts any
    /// keys, they must also have signed every correction, and the file must be all of its ledger.
    pub fn new(registry: &'a Registry, policy: Policy) -> Self {
        let correction_signers = Some(policy.trusted.clone()).filter(|keys| !keys.is_empty());
        Self {
            registry,
            policy,
            correction_signers,
            execute: Execute::default(),
            allow_partial: false,
        }
    }

    /// Admits only corrections by these keys, and so none if there are none. This alone demands no
    /// checkpoint.
    #[must_use]
    pub fn correction_signers(self, keys: Vec<PublicKey>) -> Self {
        Self { correction_signers: Some(keys), ..self }
    }

    /// With `true`, demands the execution of every episode, imported ones too. With `false`, skips
    /// it, so that edited events go unnoticed.
    #[must_use]
    pub fn execute(self, execute: bool) -> Self {
        self.executing(if execute { Execute::Always } else { Execute::Never })
    }

    pub(crate) fn executing(self, execute: Execute) -> Self {
        Self { execute, ..self }
    }

    /// Whether a trusted key may vouch for a part of its ledger, which may leave out the failures.
    #[must_use]
    pub fn allow_partial(self, allow_partial: bool) -> Self {
        Self { allow_partial, ..self }
    }

    /// Audits `archive`, opened with [`Archive::inspect`], on all cores. Each holds one episode and
    /// its corrections at a time, and calls `progress`.
    ///
    /// # Errors
    /// If the file cannot be read. What is wrong in it is no error, but the result.
    pub fn audit(
        &self,
        archive: &Archive,
        progress: impl Fn(Progress) + Sync,
    ) -> Result<Audit, ReadError> {
        let mut policy = self.policy.clone();
        policy.complete |= !policy.trusted.is_empty() && !self.allow_partial;
        let examiner = Examiner::new(self.registry, archive, self.execute);
        let signers = self.correction_signers.as_deref();
        let tally = Mutex::new(Tally::default());
        let has_executed_trial = AtomicBool::new(false);
        let examine = |family: &Family| {
            let mut findings = Findings::default();
            let subject = match examiner.examine(family, signers, &mut findings) {
                Ok(subject) => subject,
                Err(unreadable) => return Some(Err(unreadable)),
            };
            if subject.as_ref().is_some_and(|it| examiner.replayer.always_executes(it)) {
                has_executed_trial.store(true, Ordering::Relaxed);
            }
            let mut tally = tally.lock().unwrap_or_else(PoisonError::into_inner);
            tally.count(family, subject.as_ref());
            if !findings.is_ok() {
                return Some(Ok(findings));
            }
            tally.left_open.merge(findings);
            None
        };
        let (verification, by_family) =
            archive.verify_families(&policy, progress, corrected_stream, examine)?;

        let mut findings = Findings::default();
        findings.adopt(
            [
                (Check::Chains, verification.chains),
                (Check::Attested, verification.attested),
                (Check::Witnessed, verification.witnessed),
            ],
            verification.problems.iter().cloned(),
        );
        for found in by_family {
            findings.merge(found?);
        }
        let mut tally = tally.into_inner().unwrap_or_else(PoisonError::into_inner);
        findings.merge(std::mem::take(&mut tally.left_open));
        let with_surplus = std::mem::take(&mut tally.with_surplus);
        let census = tally.finish(self.registry, archive, &verification);
        let census = runs::cover(census, self.registry, archive, &verification, &with_surplus)?;
        let is_executable = census.episodes > 0 || has_executed_trial.into_inner();
        let left_open = [
            (Check::Grades, census.graded + census.graded_trials == 0),
            (Check::Corrections, verification.proofs_only),
            (Check::CorrectionSigners, self.correction_signers.is_none()),
            (Check::Execution, self.execute == Execute::Never || !is_executable),
        ];
        findings.leave_open(left_open.into_iter().filter_map(|(check, is)| is.then_some(check)));
        Ok(Audit { findings, census, verification })
    }
}
