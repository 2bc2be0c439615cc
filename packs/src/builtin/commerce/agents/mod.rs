//! The built-in Commerce agents. They see observations and nothing else.

mod negatives;
mod rules;

use crate::BuiltinAgent;

pub(super) fn all() -> Vec<BuiltinAgent> {
    let reference = BuiltinAgent::reference("reference", || Box::new(rules::reference));
    std::iter::once(reference).chain(negatives::all()).collect()
}
