//! What the codes and dimensions of a grade mean, wherever their rules come from.

use std::sync::Arc;

use crate::{
    Registration,
    evaluator::{Engine, Rules},
};

/// The sentences of a pack, and of the rule files behind one of its grades.
#[derive(Default)]
pub(crate) struct Glossary {
    pub pack: Option<Registration>,
    pub engine: Option<Engine>,
    pub added: Vec<Arc<Rules>>,
}

impl Glossary {
    pub fn of(pack: &Registration) -> Self {
        Self { pack: Some(pack.clone()), ..Self::default() }
    }

    pub fn explain(&self, name: &str) -> Option<&str> {
        let script = self.engine.as_ref().and_then(Engine::script);
        let mut files = self.added.iter().map(|it| &**it).chain(script);
        files.find_map(|it| it.meaning(name)).or_else(|| self.pack.as_ref()?.grader().explain(name))
    }
}
