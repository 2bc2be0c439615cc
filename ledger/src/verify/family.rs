//! Streams that are checked together, so that a rule over several of them reads none twice.

use std::collections::BTreeMap;

use crate::{Stream, StreamId, inventory::Entry};

/// A stream and those that belong to it, as one verification found them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Family {
    /// The stream to which the others belong.
    pub owner: Member,
    /// The streams that belong to the owner, as the leaves list them, in order of first commit.
    pub dependants: Vec<Member>,
}

/// One stream of a [`Family`].
#[derive(Debug, Clone)]
pub enum Member {
    /// The file carries the stream, and it is sound.
    Sound(Stream),
    /// The file carries the stream, and the verification reports its damage.
    Damaged(StreamId),
    /// The file lists the stream but does not carry it.
    Absent(StreamId),
}

impl Member {
    /// The stream's name.
    pub fn id(&self) -> &StreamId {
        match self {
            Self::Sound(stream) => stream.id(),
            Self::Damaged(id) | Self::Absent(id) => id,
        }
    }

    /// The stream, if it is sound.
    pub fn stream(&self) -> Option<&Stream> {
        match self {
            Self::Sound(stream) => Some(stream),
            Self::Damaged(_) | Self::Absent(_) => None,
        }
    }
}

impl Family {
    pub(super) fn of(owner: &StreamId) -> Self {
        Self { owner: Member::Absent(owner.clone()), dependants: Vec::new() }
    }

    pub(super) fn add(&mut self, member: Member) {
        if member.id() == self.owner.id() {
            self.owner = member;
        } else {
            self.dependants.push(member);
        }
    }
}

/// Each owner of which something is carried, with its family's positions in `entries`.
pub(super) fn group(
    entries: &[&Entry],
    owner_of: impl Fn(&StreamId) -> Option<StreamId>,
) -> Vec<(StreamId, Vec<usize>)> {
    let mut families = BTreeMap::<StreamId, Vec<usize>>::new();
    for (position, Entry { id, .. }) in entries.iter().enumerate() {
        let owner = owner_of(id).unwrap_or_else(|| id.clone());
        families.entry(owner).or_insert_with(|| Vec::with_capacity(1)).push(position);
    }
    let mut families: Vec<_> = families.into_iter().collect();
    families.retain(|(_, members)| members.iter().any(|member| entries[*member].carried));
    families.sort_unstable_by_key(|(_, members)| members[0]);
    families
}
