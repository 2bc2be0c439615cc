//! The built-in packs that are folders.

use crate::projections::folder::Folder;

/// The [`Folder`] at `path`, from the calling file, compiled into the program.
macro_rules! embedded {
    ($path:literal) => {
        $crate::projections::folder::Folder::new(
            $path.rsplit('/').next().unwrap_or($path),
            [
                include_str!(concat!($path, "/pack.yaml")),
                include_str!(concat!($path, "/spec.yaml")),
                include_str!(concat!($path, "/rules.rhai")),
                include_str!(concat!($path, "/agents.rhai")),
                include_str!(concat!($path, "/grader.rhai")),
                include_str!(concat!($path, "/oracle.yaml")),
            ],
        )
        .with_generator(include_str!(concat!($path, "/generate.rhai")))
    };
}

/// What `init-operation` writes.
#[cfg(feature = "cli")]
pub(crate) fn starter() -> Folder {
    embedded!("../../examples/expense_claims")
}

pub(crate) fn all() -> [Folder; 3] {
    [embedded!("shipment"), embedded!("bookkeeping"), embedded!("launch")]
}
