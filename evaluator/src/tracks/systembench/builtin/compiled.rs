//! Patterns and schemas, compiled once for all the trials of a run.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

const KEPT: usize = 64;

pub(super) struct Compiled<T>(Mutex<BTreeMap<String, Arc<T>>>);

impl<T> Compiled<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get<E>(
        &self,
        source: &str,
        compile: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiled) = kept().get(source) {
            return Ok(compiled.clone());
        }
        let compiled = Arc::new(compile()?);
        let mut kept = kept();
        if kept.len() == KEPT {
            kept.clear();
        }
        kept.insert(source.into(), compiled.clone());
        Ok(compiled)
    }
}
