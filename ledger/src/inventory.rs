//! All that a ledger or a bundle holds at one moment, except its records. The leaves wait in a
//! [`Spool`], so that a stream takes about 30 bytes of memory.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, RandomState},
    sync::{Arc, Mutex, PoisonError},
};

use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{
    Checkpoint, Digest, Head, Problem, ProblemCode, PublicKey, Spool, Stream, StreamId, json,
    merkle::{self, Tree},
};

/// So many first characters of a name tell the kinds of streams apart.
const KIND_LENGTH: usize = 4;

/// An entry of the Merkle log: where one stream stood.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Leaf {
    count: u64,
    head: Digest,
    sealed: bool,
    pub stream: StreamId,
}

impl Leaf {
    pub(crate) fn new(stream: &StreamId, Head { count, hash, sealed }: Head) -> Self {
        Self { count, head: hash, sealed, stream: stream.clone() }
    }

    pub(crate) fn head(&self) -> Head {
        Head { count: self.count, hash: self.head, sealed: self.sealed }
    }

    /// The bytes that are stored and hashed.
    pub(crate) fn data(&self) -> String {
        json::to_string(self).expect("a count was read from JSON or counted, so it fits")
    }

    pub(crate) fn hash(&self) -> Digest {
        merkle::leaf_hash(self.data().as_bytes())
    }

    /// The stream's name in a leaf's `data` and whether it is sealed, without decoding the rest.
    #[cfg(feature = "store")]
    pub(crate) fn peek(data: &[u8]) -> Option<(&[u8], bool)> {
        let data = data.strip_suffix(b"\"}")?;
        let (before, name) = data.split_at(memchr::memrchr(b'"', data)? + 1);
        Some((name, before.strip_suffix(br#","stream":""#)?.ends_with(b"true")))
    }

    pub(crate) fn misplaced(index: u64, due: u64) -> Problem {
        ProblemCode::BadLeaf.because(format_args!("leaf {index} stands where leaf {due} is due"))
    }

    pub(crate) fn repeated(&self) -> Problem {
        let detail = "it is listed again, after its seal or without having grown";
        ProblemCode::BadLeaf.because(detail).in_stream(&self.stream)
    }
}

/// Where a leaf stands in a tree whose other leaves are absent.
#[derive(Debug, Clone)]
pub(crate) struct Proof {
    pub index: u64,
    pub path: Vec<Digest>,
}

/// Which stream of an inventory: they are counted from 0, as they are first listed.
pub(crate) type Slot = u32;

/// A stream that the file lists.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub id: StreamId,
    pub slot: Slot,
    /// The index of its first leaf, which orders the streams.
    pub number: u64,
    /// Where it ends: at its last leaf, or further on if it is open.
    pub head: Head,
    /// Its leaves, oldest first, each with its position in the log.
    pub leaves: SmallVec<[(usize, Head); 2]>,
    /// Whether the file has its records.
    pub carried: bool,
}

impl Entry {
    /// Its head according to the first `size` leaves.
    pub(crate) fn head_within(&self, size: usize) -> Head {
        self.leaves.iter().rfind(|(position, _)| *position < size).map_or(Head::EMPTY, |it| it.1)
    }
}

/// A head of a stream, as the spool holds it.
struct Stored {
    leaf: Leaf,
    /// The stream's number.
    number: u64,
    /// The position of its head before this one.
    earlier: Option<u32>,
}

impl Stored {
    fn encode(&self) -> Vec<u8> {
        let Leaf { count, head, sealed, stream } = &self.leaf;
        let earlier = self.earlier.unwrap_or(u32::MAX).to_le_bytes();
        let (count, number, sealed) = (count.to_le_bytes(), self.number.to_le_bytes(), *sealed);
        let name = stream.as_str().as_bytes();
        [&head.as_bytes()[..], &count, &number, &earlier, &[sealed.into()], name].concat()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (head, bytes) = bytes.split_first_chunk()?;
        let (count, bytes) = bytes.split_first_chunk()?;
        let (number, bytes) = bytes.split_first_chunk()?;
        let (earlier, bytes) = bytes.split_first_chunk()?;
        let (sealed, name) = bytes.split_first()?;
        let (count, head) = (u64::from_le_bytes(*count), Digest::from_bytes(*head));
        let stream = str::from_utf8(name).ok()?.parse().ok()?;
        Some(Self {
            leaf: Leaf { count, head, sealed: *sealed == 1, stream },
            number: u64::from_le_bytes(*number),
            earlier: Some(u32::from_le_bytes(*earlier)).filter(|it| *it != u32::MAX),
        })
    }
}

/// What stays in memory of a stream.
#[derive(Debug)]
struct Listed {
    name_hash: u32,
    /// The position of its latest head.
    last: u32,
    carried: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Inventory {
    /// A ledger's own name. A bundle has one only in its checkpoint.
    pub origin: Option<String>,
    /// The leaves, and after them the heads that have no leaf.
    heads: Spool,
    leaf_count: usize,
    streams: Vec<Listed>,
    slots: HashTable<Slot>,
    hasher: RandomState,
    /// The streams of each kind that was asked for, by name.
    by_name: Mutex<BTreeMap<String, Arc<[Slot]>>>,
    /// In a bundle of proofs, the proof of each leaf.
    pub proofs: Option<Vec<Proof>>,
    /// Oldest first.
    pub checkpoints: Vec<Checkpoint>,
    pub signers: BTreeSet<PublicKey>,
    /// Whether each signer must be named by a seal, as in a bundle.
    pub signers_are_bound: bool,
    /// What was wrong before any record was read.
    pub flaws: Vec<Problem>,
    next_index: u64,
    /// Whether a stream has no leaf.
    has_unlisted: bool,
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Inventory {
    /// Adds the leaf that says it is number `index` of the log.
    pub(crate) fn add_leaf(&mut self, index: u64, leaf: Leaf) {
        let due = self.next_index;
        self.next_index = index.saturating_add(1);
        if index < due || (index > due && self.proofs.is_none()) {
            self.flaws.push(Leaf::misplaced(index, due));
        }
        self.push(leaf, index);
        self.leaf_count += 1;
    }

    /// Moves a stream's head on, once all leaves are added. A stream that is new gets this `number`.
    pub(crate) fn advance(&mut self, to: Leaf, number: u64) {
        let known = self.streams.len();
        self.push(to, number);
        self.has_unlisted |= self.streams.len() > known;
    }

    fn push(&mut self, leaf: Leaf, number: u64) {
        let found = self.latest(leaf.stream.as_str());
        let before = found.as_ref().map_or(Head::EMPTY, |(_, it)| it.leaf.head());
        let number = found.as_ref().map_or(number, |(_, it)| it.number);
        let slot = found.map(|(slot, _)| slot as usize);
        let stored = Stored { leaf, number, earlier: slot.map(|slot| self.streams[slot].last) };
        let last = self.heads.push(stored.encode());
        let last = last.try_into().expect("memory runs out before 2^32 leaves");
        let Leaf { count, stream, .. } = &stored.leaf;
        if before.sealed || *count <= before.count {
            self.flaws.push(stored.leaf.repeated());
        } else if let Some(slot) = slot {
            self.streams[slot].last = last;
        } else {
            let (name_hash, slot) = (self.hash(stream.as_str()), self.streams.len() as Slot);
            self.streams.push(Listed { name_hash, last, carried: true });
            let hash_of = |slot: &Slot| widen(self.streams[*slot as usize].name_hash);
            self.slots.insert_unique(widen(name_hash), slot, hash_of);
        }
    }

    fn hash(&self, name: &str) -> u32 {
        self.hasher.hash_one(name) as u32
    }

    fn stored(&self, position: usize) -> Stored {
        // Like a page that cannot be swapped in, this says nothing of the file under audit.
        let stored = self.heads.read(position, Stored::decode).ok().flatten();
        stored.expect("the system gives back what was written to a temporary file")
    }

    fn last_of(&self, slot: Slot) -> Stored {
        self.stored(self.streams[slot as usize].last as usize)
    }

    fn latest(&self, name: &str) -> Option<(Slot, Stored)> {
        let hash = self.hash(name);
        let alike = self.slots.iter_hash(widen(hash)).copied();
        let alike = alike.filter(|slot| self.streams[*slot as usize].name_hash == hash);
        alike.map(|slot| (slot, self.last_of(slot))).find(|it| it.1.leaf.stream.as_str() == name)
    }

    pub(crate) fn leaf_count(&self) -> usize {
        self.leaf_count
    }

    pub(crate) fn leaf(&self, position: usize) -> Leaf {
        self.stored(position).leaf
    }

    /// Every stream, as first listed.
    pub(crate) fn slots(&self) -> std::ops::Range<Slot> {
        0..self.streams.len() as Slot
    }

    pub(crate) fn slot_of(&self, id: &StreamId) -> Option<Slot> {
        self.latest(id.as_str()).map(|(slot, _)| slot)
    }

    pub(crate) fn id(&self, slot: Slot) -> StreamId {
        self.last_of(slot).leaf.stream
    }

    pub(crate) fn is_carried(&self, slot: Slot) -> bool {
        self.streams[slot as usize].carried
    }

    /// How many streams the first `size` leaves list, or all if there is no such bound.
    pub(crate) fn listed_within(&self, size: Option<usize>) -> usize {
        let is_listed = |slot: &Slot, size| {
            (self.streams[*slot as usize].last as usize) < size
                || self.entry(*slot).head_within(size) != Head::EMPTY
        };
        self.slots().filter(|slot| size.is_none_or(|size| is_listed(slot, size))).count()
    }

    pub(crate) fn set_carried(&mut self, slot: Slot, carried: bool) {
        self.streams[slot as usize].carried = carried;
    }

    pub(crate) fn find(&self, id: &StreamId) -> Option<Entry> {
        self.latest(id.as_str()).map(|(slot, last)| self.entry_from(slot, last))
    }

    pub(crate) fn entry(&self, slot: Slot) -> Entry {
        self.entry_from(slot, self.last_of(slot))
    }

    fn entry_from(&self, slot: Slot, Stored { leaf, number, mut earlier }: Stored) -> Entry {
        let Listed { last, carried, .. } = self.streams[slot as usize];
        let mut leaves = SmallVec::from_iter([(last as usize, leaf.head())]);
        while let Some(position) = earlier {
            let stored = self.stored(position as usize);
            leaves.push((position as usize, stored.leaf.head()));
            earlier = stored.earlier;
        }
        leaves.retain(|(position, _)| *position < self.leaf_count);
        leaves.reverse();
        Entry { slot, number, head: leaf.head(), leaves, carried, id: leaf.stream }
    }

    /// The streams in the order in which they were first committed.
    pub(crate) fn order(&self) -> Vec<Slot> {
        self.ordered(self.slots().collect())
    }

    /// Puts `slots` in that order.
    pub(crate) fn ordered(&self, mut slots: Vec<Slot>) -> Vec<Slot> {
        slots.sort_unstable();
        // Only damage lists streams out of that order.
        if !self.flaws.is_empty() {
            slots.sort_by_cached_key(|slot| self.last_of(*slot).number);
        }
        slots
    }

    pub(crate) fn in_order(&self) -> impl Iterator<Item = Entry> {
        self.order().into_iter().map(|slot| self.entry(slot))
    }

    /// Visits the streams whose names start with `prefix`, in no set order.
    pub(crate) fn starting_with(&self, prefix: &str, visit: impl FnMut(Entry)) {
        let starts = |entry: &Entry| entry.id.as_str().starts_with(prefix);
        // A prefix that ends with `_` asks for a whole kind, which needs no sorting.
        let Some(kind) = prefix.get(..KIND_LENGTH).filter(|_| !prefix.ends_with('_')) else {
            return self.slots().map(|slot| self.entry(slot)).filter(starts).for_each(visit);
        };
        let sorted = || {
            let named = self.slots().map(|slot| (self.id(slot), slot));
            let mut named = Vec::from_iter(named.filter(|it| it.0.as_str().starts_with(kind)));
            named.sort_unstable();
            named.into_iter().map(|(_, slot)| slot).collect()
        };
        let kinds = || self.by_name.lock().unwrap_or_else(PoisonError::into_inner);
        let slots = kinds().entry(kind.into()).or_insert_with(sorted).clone();
        let from = &slots[slots.partition_point(|slot| self.id(*slot).as_str() < prefix)..];
        from.iter().map(|slot| self.entry(*slot)).take_while(starts).for_each(visit);
    }

    pub(crate) fn tree(&self) -> Tree<'_> {
        Tree::new(self.leaf_count, |position| self.leaf(position).hash())
    }

    /// Whether the leaves can be carried on as they are.
    pub(crate) fn log_is_sound(&self) -> bool {
        !self.has_unlisted && self.flaws.iter().all(|flaw| flaw.code != ProblemCode::BadLeaf)
    }

    /// The same streams under a new, unsigned log of one leaf each.
    pub(crate) fn relisted(&self) -> Self {
        let mut fresh = Self::default();
        for (slot, entry) in (0..).zip(self.in_order()) {
            fresh.add_leaf(slot.into(), Leaf::new(&entry.id, entry.head));
            fresh.set_carried(slot, entry.carried);
        }
        fresh
    }

    /// Finds the file's signers that a stream's seal names by their `key_id`.
    pub(crate) fn signer_finder(&self) -> impl Fn(&Stream) -> Vec<PublicKey> + Sync + use<> {
        let by_id: BTreeMap<String, PublicKey> =
            self.signers.iter().map(|key| (key.key_id(), *key)).collect();
        move |stream| {
            let seal = stream.records().next_back().filter(|last| last.is_seal());
            let text = seal.filter(|_| !by_id.is_empty()).map_or("", |seal| seal.payload());
            let ids = text.match_indices("sha256:");
            let ids = ids.filter_map(|(at, prefix)| text.get(at..at + prefix.len() + 64));
            ids.filter_map(|id| by_id.get(id).copied()).collect()
        }
    }
}
