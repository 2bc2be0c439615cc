//! Generating variants of a pack's story, and loading them as any other spec.

use std::sync::Arc;

use rayon::prelude::*;

use crate::{
    Error, Registration,
    ledger::Digest,
    packs::{Operation, Recipe, Variant},
    projections::{input::Source, spec_set_digest},
};

/// The first variants of one recipe.
#[derive(Clone)]
#[non_exhaustive]
pub struct VariantSet {
    /// Each file, with the spec that it loads as.
    pub members: Vec<(Variant, Arc<dyn Operation>)>,
}

impl VariantSet {
    /// The variants 1 to `count` of `recipe`. A larger count only adds to them.
    ///
    /// # Errors
    /// If `pack` has no generator, or refuses a spec of its own.
    pub fn generate(pack: &Registration, recipe: &Recipe, count: u32) -> Result<Self, Error> {
        let pack = pack.pack();
        let member = |number| {
            let variant = pack.variant(recipe, number).ok_or_else(|| {
                Error::Unknown(format!("the pack {} has no variant generator", pack.info().id))
            })?;
            let operation = pack.load(&Source::parse(&variant.scenario, &variant.text)?)?;
            Ok((variant, operation))
        };
        Ok(Self { members: (1..=count).into_par_iter().map(member).collect::<Result<_, Error>>()? })
    }

    /// The [`spec_set_digest`] of its specs.
    pub fn digest(&self) -> Digest {
        spec_set_digest(self.members.iter().map(|(_, operation)| operation.document().digest()))
    }
}
