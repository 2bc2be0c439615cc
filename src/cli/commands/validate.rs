//! `validate`.

use std::{path::PathBuf, sync::Arc};

use serde::Serialize;

use crate::{
    Assignment, Error, Gate, Registration,
    cli::{
        Context, DEFAULT_PACK,
        output::{Answer, Failure, Page, Report, commas, warn},
    },
    evaluator::GradeError,
    packs::{Operation, RunError},
    projections::{Episode, Fact, OperationIdentity, Setting},
};

#[derive(clap::Args)]
pub(crate) struct Validate {
    /// A spec file, or builtin:<version> [default: the pack's built-in spec]
    spec: Option<PathBuf>,
    /// The pack's id or alias, or the path of a folder pack
    #[arg(long, default_value = DEFAULT_PACK)]
    pack: String,
}

#[derive(Serialize)]
struct Valid {
    #[serde(flatten)]
    identity: OperationIdentity,
    #[serde(skip)]
    settings: Vec<Setting>,
}

impl Validate {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        // `validate ./folder` can only mean the pack in it.
        let folder = self.spec.as_deref().filter(|path| path.is_dir() && self.pack == DEFAULT_PACK);
        let pack = &context.registry.open(folder.map_or((&self.pack).into(), |it| it.join("")))?;
        let spec = self.spec.as_deref().filter(|_| folder.is_none());

        let operation = pack.spec(spec).map_err(|error| {
            let owner = context.registry.packs().iter().find(|other| other.spec(spec).is_ok());
            let hint = owner.map(|it| format!("\nit loads with --pack {}", it.pack().info().id));
            Failure::refused(format_args!("{error}{}", hint.unwrap_or_default()))
        })?;
        if pack.folder().is_some() && spec.is_none() {
            Gate::new(pack, &operation, &pack.oracle(None)?, &[])?;
        }
        let identity = operation.identity();
        for scenario in &identity.scenario_ids {
            let trouble = match rehearse(pack, &operation, scenario) {
                Err(
                    faulty
                    @ (Error::Run(RunError::Script(_)) | Error::Grade(GradeError::Script(_))),
                ) => {
                    return Err(Failure::refused(format_args!(
                        "{faulty}\nin the scenario {scenario}"
                    )));
                }
                other => other,
            };
            if let Some(trouble) = trouble.unwrap_or_else(|error| Some(error.to_string())) {
                warn(format_args!("warning: the reference agent fails {scenario}: {trouble}"));
            }
        }
        let settings =
            identity.scenario_ids.iter().filter_map(|id| operation.setting(id)).collect();
        context.output.print(&Valid { identity, settings }).map(|()| Answer::Yes)
    }
}

/// What goes wrong when the reference agent plays `scenario`, if anything. A spec can be well
/// formed and still wait for an id that never comes, and the agent would get the blame.
fn rehearse(
    pack: &Registration,
    operation: &Arc<dyn Operation>,
    scenario: &str,
) -> Result<Option<String>, Error> {
    let Some(agent) = pack.reference_agent() else { return Ok(None) };
    let assignment = Assignment::new(pack, operation.clone(), scenario, agent.identity())?;
    let recorded = assignment.play(&mut *agent.instantiate())?;
    let episode = Episode::decode(&recorded.stream)?;
    if pack.grader().expect_of_reference(&episode).problems(&recorded.grade).is_empty() {
        return Ok(None);
    }
    let mut clues = vec![commas(recorded.grade.finding_codes())];
    let declared = &assignment.opening().scenario.expected_event_rejections;
    let mut last_wait = None;
    for entry in episode.entries {
        match entry.fact {
            Fact::Delivered(delivery) if !delivery.is_accepted() => {
                let bounce = (delivery.event.event_id, delivery.verdict.code);
                if !declared.contains(&bounce) {
                    clues.push(format!("the event `{}` bounces as {}", bounce.0, bounce.1));
                }
            }
            Fact::WaitDeclared(wait) => last_wait = Some(wait.wake_on),
            _ => {}
        }
    }
    let stuck = last_wait.filter(|_| !recorded.grade.terminal_outcome.is_terminal());
    clues.extend(stuck.map(|events| format!("it is left waiting for {}", commas(events))));
    Ok(Some(clues.join("; ")))
}

impl Report for Valid {
    fn describe(&self, page: &mut Page) {
        let spec = &self.identity;
        page.line(format_args!(
            "{}: spec OK ({} {})",
            spec.operation_id, spec.operation_type, spec.operation_version
        ));
        page.line(format_args!("spec digest  {}", spec.spec_digest_sha256));
        page.line(format_args!(
            "family       {} ({})",
            spec.semantic_scenario_id, spec.privacy_status
        ));
        page.line("scenarios");
        page.table(self.settings.iter().map(|Setting { scenario, .. }| {
            [
                format!("  {}", scenario.scenario_id),
                scenario.expected_terminal.to_string(),
                scenario.label.to_string(),
            ]
        }));
        page.line("actors");
        let actors = self.settings.iter().take(1).flat_map(|setting| &setting.contract.actors);
        page.table(actors.map(|(id, party)| [format!("  {id}"), party.role.to_string()]));
    }
}
