//! What sort of system played a run.

use std::fmt;

use serde::Serialize;

use crate::{
    AgentKind,
    pyjson::{Object, Value},
};

/// A system, as a plan or a report declares it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SystemIdentity<'a> {
    /// Its name.
    #[serde(rename = "system")]
    pub name: &'a str,
    /// The system's kind. Unknown if it has the demo's name but another manifest.
    pub agent_kind: Option<AgentKind>,
}

impl<'a> SystemIdentity<'a> {
    /// The name of the built-in system.
    pub const DEMO: &'static str = "offline-demo-system";

    /// The system `name`, of which `manifest` is declared.
    pub fn new(name: &'a str, manifest: Option<&Value>) -> Self {
        let declares_demo =
            || manifest.is_some_and(|it| it.fingerprint() == Self::demo_manifest().fingerprint());
        let agent_kind = match name {
            Self::DEMO => declares_demo().then_some(AgentKind::Reference),
            _ => Some(AgentKind::External),
        };
        Self { name, agent_kind }
    }

    /// The manifest of SystemBench's demo. Our demo declares it too, so that fingerprints agree.
    pub fn demo_manifest() -> Value {
        let manifest = Object::new()
            .with("implementation", "systembench.demo.DemoSystem")
            .with("network_access", false)
            .with("release", "0.1.0");
        manifest.into()
    }
}

/// Shows the system's name and then its kind.
impl fmt::Display for SystemIdentity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.agent_kind {
            Some(kind) => write!(f, "{} ({kind})", self.name),
            None => write!(f, "{} (with a manifest of its own)", self.name),
        }
    }
}
