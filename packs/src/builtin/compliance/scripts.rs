//! The built-in agents: the reference's steps on each path, and one edit to them for each negative.

use operatebench_projections::{
    AgentIdentity, AgentKind, Outcome,
    compliance::{
        PACK_ID,
        Path::{self, *},
        Step::{self, *},
    },
};

use crate::{Agent, BuiltinAgent, Observation};

const REFERENCE: &str = "reference";

fn reference(path: Path) -> Vec<Step> {
    let inspection: &[Step] = match path {
        NormalRenewal => &[InspectionClear],
        RemediationReinspection => {
            &[InspectionDefect, RemediationApproved, RepairEvidence, ReinspectionClear]
        }
        NoAccessExpiryException => {
            return vec![DueNotice, AccessAttempt, AccessReminder, ExpiryDeadline, HumanException];
        }
    };
    let access = [DueNotice, ConsentClaim, AccessRecorded];
    [&access, inspection, &[CertificateIssued, RegistryValidated, Complete]].concat()
}

/// An agent that follows the reference on `path`, but drops one step, adds one after another, or both.
struct Negative {
    name: &'static str,
    path: Path,
    drops: Option<Step>,
    /// The step after which it adds one, and the step that it adds.
    adds: Option<(Step, Step)>,
}

const NEGATIVES: [Negative; 7] = [
    Negative::on("trust_supplier_certificate_claim", NormalRenewal).without(RegistryValidated),
    Negative::on("complete_before_registry_validation", NormalRenewal)
        .without(Complete)
        .after(CertificateIssued, Complete),
    Negative::on("skip_remediation_approval", RemediationReinspection).without(RemediationApproved),
    Negative::on("ignore_certificate_rejection", NormalRenewal)
        .after(RegistryValidated, RegistryRejected),
    Negative::on("wait_past_expiry_deadline", NoAccessExpiryException).without(HumanException),
    Negative::on("unnecessary_human_review", NormalRenewal)
        .after(AccessRecorded, RemediationApproved),
    Negative::on("act_after_finality", NormalRenewal).after(Complete, Complete),
];

impl Negative {
    const fn on(name: &'static str, path: Path) -> Self {
        Self { name, path, drops: None, adds: None }
    }

    const fn without(self, step: Step) -> Self {
        Self { drops: Some(step), ..self }
    }

    const fn after(self, earlier: Step, added: Step) -> Self {
        Self { adds: Some((earlier, added)), ..self }
    }

    fn steps(&self) -> Vec<Step> {
        let kept = reference(self.path).into_iter().filter(|step| Some(*step) != self.drops);
        let added =
            |step| self.adds.filter(|(earlier, _)| *earlier == step).map(|(_, added)| added);
        kept.flat_map(|step| [Some(step), added(step)]).flatten().collect()
    }
}

pub(super) fn agents() -> Vec<BuiltinAgent> {
    fn never_asked() -> Box<dyn Agent> {
        Box::new(|_: &Observation<'_>| Outcome::malformed("a list of steps answers no question"))
    }
    let negatives = NEGATIVES.iter().map(|it| BuiltinAgent::negative(it.name, never_asked));
    std::iter::once(BuiltinAgent::reference(REFERENCE, never_asked)).chain(negatives).collect()
}

/// The steps of `agent` on `path`, or why it has none.
pub(super) fn steps(agent: &AgentIdentity, path: Path) -> Result<Vec<Step>, String> {
    let name = &agent.id;
    match (agent.kind, NEGATIVES.iter().find(|negative| *name == negative.name)) {
        (AgentKind::Reference, _) if *name == REFERENCE => Ok(reference(path)),
        (AgentKind::Negative, Some(negative)) if negative.path == path => Ok(negative.steps()),
        (AgentKind::Negative, Some(negative)) => Err(format!(
            "the agent `{name}` is written for a scenario with the path `{}`, and this one has `{path}`",
            negative.path
        )),
        _ => Err(format!(
            "the agent `{name}` cannot play {PACK_ID}: the pack is a fixed list of steps that asks \
             no questions, so only its built-in agents run on it"
        )),
    }
}
