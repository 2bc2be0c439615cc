//! The seed of the standard set `core`.

use clap::builder::NonEmptyStringValueParser;

use crate::{Registry, cli::Context};

#[derive(clap::Args)]
pub(crate) struct SeedArg {
    /// The seed of the set core; a long random one, kept secret, holds it out [default: the public one]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    seed: Option<String>,
}

impl SeedArg {
    pub fn is_given(&self) -> bool {
        self.seed.is_some()
    }

    /// The program's packs, with `core` made from this seed.
    pub fn registry(&self, context: &Context<'_>) -> Registry {
        context.registry.clone().with_seed(self.seed.as_deref())
    }
}
