//! Collecting what is wrong with a spec.

use std::collections::BTreeMap;

use super::ProfileId;
use crate::input::{Place, Problem};

/// The problems of a file, as they are found.
#[derive(Default)]
pub(crate) struct Problems(pub Vec<Problem>);

impl Problems {
    pub fn unless(&mut self, holds: bool, place: Place<'_>, cause: impl std::fmt::Display) {
        if !holds {
            self.0.push(place.problem(cause));
        }
    }

    /// The profile that the scenario at `place` names.
    pub fn profile<'p, P>(
        &mut self,
        profiles: &'p BTreeMap<ProfileId, P>,
        id: &ProfileId,
        place: &Place<'_>,
    ) -> Option<&'p P> {
        if !profiles.contains_key(id) {
            let known = profiles.keys().map(ProfileId::as_str);
            self.0.push(place.key("profile_id").unknown("profile", id, known));
        }
        profiles.get(id)
    }

    /// The profile at `place`, which stands under `key`, must call itself so.
    pub fn unless_named(&mut self, key: &ProfileId, place: &Place<'_>) {
        let agrees = place.text("profile_id") == Some(key);
        self.unless(agrees, place.key("profile_id"), format_args!("must be `{key}`"));
    }
}
