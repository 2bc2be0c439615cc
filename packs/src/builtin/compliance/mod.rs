//! The Property Compliance pack. Nobody is ever asked anything: an agent's name picks a list of
//! steps, which the runtime delivers as events that wake no one.

mod scripts;
mod state;

use std::sync::Arc;

use operatebench_ledger::{
    Document,
    json::{Json, JsonError},
};
use operatebench_projections::{
    Opening, OperationIdentity, Payload, Setting,
    compliance::{PACK_ID, Path, Spec, Step},
    input::{InputError, Source},
    scenario::ScriptedEvent,
};

use crate::{BuiltinAgent, BuiltinSpec, Operation, Pack, PackInfo, PublishedSpec, RunError, Stage};

/// The renewal of a safety certificate, as fixed lists of steps. No outside agent can play it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Compliance;

impl Pack for Compliance {
    fn info(&self) -> PackInfo {
        PackInfo {
            aliases: &["compliance"],
            status: "incubator",
            scripted: true,
            ..PackInfo::new(PACK_ID, "Synthetic Property Safety Certificate renewal")
        }
    }

    fn builtin_specs(&self) -> Vec<BuiltinSpec> {
        vec![BuiltinSpec::new("0.1.0", include_str!("spec.yaml"))]
    }

    fn published_specs(&self) -> Vec<PublishedSpec> {
        let document = "7140cee3c5fc500691b425dd19b59ff39e0420542088a5e8b8e99db704c66a1f";
        vec![PublishedSpec::of_operatebench("0.1.0", document)]
    }

    fn load(&self, source: &Source) -> Result<Arc<dyn Operation>, InputError> {
        Ok(Arc::new(Spec::load(source)?))
    }

    fn restore(&self, document: Document) -> Result<Arc<dyn Operation>, JsonError> {
        Ok(Arc::new(Spec::restore(&document)?))
    }

    fn spec_schema(&self) -> Option<Json> {
        Some(Spec::json_schema())
    }

    fn agents(&self) -> Vec<BuiltinAgent> {
        scripts::agents()
    }
}

impl Operation for Spec {
    fn identity(&self) -> OperationIdentity {
        self.identity()
    }

    fn document(&self) -> &Document {
        self.document()
    }

    fn setting(&self, scenario: &str) -> Option<Setting> {
        self.setting(scenario)
    }

    fn stage(self: Arc<Self>, opening: &Opening) -> Result<Stage, RunError> {
        let path =
            Path::of(&opening.scenario).map_err(|_| RunError::DepartsFromSpec("scenario"))?;
        let event = |(step, sequence): (Step, u64)| {
            let at = opening.scenario.starts_at;
            let id = format!("step_{}", sequence + 1).into();
            let actor = self.actor_for(step).ok_or(RunError::DepartsFromSpec("contract"))?;
            let mut event =
                ScriptedEvent::new(at, sequence, id, step.name(), actor, Payload::default());
            event.triggers_agent = false;
            Ok(event)
        };
        let steps = scripts::steps(&opening.agent, path).map_err(RunError::Unplayable)?;
        let script = steps.into_iter().zip(0..).map(event).collect::<Result<_, RunError>>()?;
        Ok(Stage::new(state::Renewal::default(), script))
    }
}
