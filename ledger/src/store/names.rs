//! Holding the table of streams to the leaves, without a survey. redb checks no page that it reads,
//! so one changed bit in either could otherwise hide a failure or a correction from a listing.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use super::{
    layout::{self, Row, unreadable},
    read::View,
    survey,
};
use crate::{Problem, archive::source::Read, inventory::Leaf};

/// How many streams of each kind a ledger had. None is ever removed.
pub(super) struct Kinds(HashMap<Vec<u8>, usize>);

/// What a name starts with, up to its first `_` or `:`. A name that has neither is of no kind.
fn kind(name: &[u8]) -> &[u8] {
    &name[..memchr::memchr2(b'_', b':', name).map_or(0, |at| at + 1)]
}

/// Whether `prefix` asks for all streams, or all of one kind.
pub(super) fn is_broad(prefix: &str) -> bool {
    kind(prefix.as_bytes()).len() == prefix.len()
}

impl Kinds {
    /// Fails unless both tables give each stream the same name, leaves and state.
    pub(super) fn of(view: &View) -> Read<Self> {
        let hasher = RandomState::new();
        let mark = |name: &[u8], first: u64, last: u64, sealed: bool| {
            hasher.hash_one((name, first, last, sealed))
        };
        let (mut kinds, mut balance) = (HashMap::<Vec<u8>, usize>::new(), 0_u64);
        view.scan(layout::STREAMS, &[], |name, row| {
            let row = Row::decode(row).ok_or_else(|| unreadable("a stream's head"))?;
            balance = balance.wrapping_add(mark(name, row.number, row.last_leaf, row.head.sealed));
            match kinds.get_mut(kind(name)) {
                Some(count) => *count += 1,
                None => _ = kinds.insert(kind(name).into(), 1),
            }
            Ok(true)
        })?;
        let mut open = HashMap::<Vec<u8>, (u64, u64)>::new();
        view.scan(layout::LEAVES, &[], |index, data| {
            let (index, (name, sealed)) =
                layout::number(index).zip(Leaf::peek(data)).ok_or_else(|| unreadable("a leaf"))?;
            let first = open.remove(name).map_or(index, |(first, _)| first);
            match sealed {
                true => balance = balance.wrapping_sub(mark(name, first, index, true)),
                false => _ = open.insert(name.into(), (first, index)),
            }
            Ok(true)
        })?;
        let open = open.iter().map(|(name, (first, last))| mark(name, *first, *last, false));
        if open.fold(balance, u64::wrapping_sub) == 0 {
            return Ok(Self(kinds));
        }
        let flaw = survey::inventory(view, None)?.flaws.into_iter().next();
        Err(flaw.unwrap_or_else(lost).into())
    }

    /// Checks that a search for a [broad](is_broad) `prefix` has `found` them all.
    pub(super) fn check(&self, prefix: &str, found: usize) -> Result<(), Problem> {
        let wanted = self.0.iter().filter(|(kind, _)| kind.starts_with(prefix.as_bytes()));
        if found < wanted.map(|(_, count)| count).sum() { Err(lost()) } else { Ok(()) }
    }
}

fn lost() -> Problem {
    unreadable("the table of streams")
}
