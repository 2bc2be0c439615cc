//! Packs and grading rules that are files.

mod authoring;
mod builtin;
mod effects;
mod regrading;
mod stored;

use crate::{
    regrade::keyed,
    support::{Sandbox, edited},
};

const APPROVAL_GUARD: &str =
    r#"require(is_allowed, "NOT_APPROVED", "the manager has not approved this claim");"#;

impl Sandbox {
    /// A folder with a key, and the starter pack as `expenses`.
    fn with_expenses() -> Self {
        let sandbox = keyed();
        let line = "init-operation --language rhai --pack-id acme.expenses --destination expenses";
        sandbox.run(line, 0);
        sandbox
    }

    #[track_caller]
    fn edit(&self, file: &str, old: &str, new: &str) {
        let path = format!("expenses/{file}");
        self.write(&path, edited(&self.read(&path), &[(old, new)]));
    }
}
