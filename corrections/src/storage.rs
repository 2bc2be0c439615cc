//! A correction in a ledger: a sealed stream of one record.

use operatebench_ledger::{
    PublicKey, Stream, StreamId,
    json::{Json, JsonError},
};
use serde::{Deserialize, Serialize};

use crate::{Correction, CorrectionError, Envelope, KeyId, SignatureError};

/// Six digits, so that names sort by position.
const LAST_POSITION: usize = 999_999;

/// Where a correction is stored: the stream `correction:<episode>:<position, six digits>`.
///
/// Two writers who extend one chain compete for one name, so a store itself refuses the fork.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    episode: StreamId,
    position: usize,
    stream: StreamId,
}

impl Slot {
    /// What the name of every correction's stream starts with.
    pub const PREFIX: &str = "correction:";

    /// The slot of an episode's correction number `position`, from 1.
    ///
    /// # Errors
    /// If `position` is not 1 to 999,999, or the episode's name is over 182 long or holds a `:`.
    pub fn new(episode: &StreamId, position: usize) -> Result<Self, CorrectionError> {
        if !(1..=LAST_POSITION).contains(&position) {
            return Err(unfit(format_args!("a position is 1 to {LAST_POSITION}, not {position}")));
        }
        // With a `:`, one episode's prefix could begin the names of another's corrections.
        let stream = StreamId::new(&format!("{}{position:06}", Self::prefix_of(episode)))
            .ok()
            .filter(|_| !episode.as_str().contains(':'))
            .ok_or_else(|| unfit(format_args!("the name {episode} is too long or holds a `:`")))?;
        Ok(Self { episode: episode.clone(), position, stream })
    }

    /// The slot that a stream's name stands for, if it stands for one.
    pub fn parse(name: &str) -> Option<Self> {
        let (episode, position) = name.strip_prefix(Self::PREFIX)?.split_once(':')?;
        let slot = Self::new(&episode.parse().ok()?, position.parse().ok()?).ok()?;
        (slot.stream.as_str() == name).then_some(slot)
    }

    /// What the names of all of one episode's corrections start with, and no others.
    pub fn prefix_of(episode: &StreamId) -> String {
        format!("{}{episode}:", Self::PREFIX)
    }

    /// The episode's own stream.
    pub fn episode(&self) -> &StreamId {
        &self.episode
    }

    /// The place in the episode's chain, from 1.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The name of the correction's stream.
    pub fn stream_id(&self) -> &StreamId {
        &self.stream
    }
}

/// The signer travels with the envelope, so that the record alone shows a sound signature.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Payload<E> {
    envelope: E,
    signer: PublicKey,
}

impl Correction {
    /// The kind of the record that stores a correction.
    pub const KIND: &str = "seal.correction";

    /// The sealed stream that stores this correction in `slot`.
    ///
    /// # Errors
    /// If the envelope does not name its signer by [`KeyId::of`], or is too large for a record.
    pub fn to_stream(&self, slot: &Slot) -> Result<Stream, CorrectionError> {
        check_key_id(self.envelope(), self.signer())?;
        let mut stream = Stream::new(slot.stream.clone());
        let payload = Payload { envelope: self.envelope(), signer: *self.signer() };
        stream.append(None, Self::KIND, &payload).map_err(|error| unfit(error.fault))?;
        Ok(stream)
    }

    /// Reads a stored correction and checks its envelope and signature. [`History`](crate::History)
    /// checks its place in the chain.
    ///
    /// # Errors
    /// If `stream` is not what [`Self::to_stream`] writes, or the signature does not hold.
    pub fn read(stream: &Stream) -> Result<(Slot, Self), CorrectionError> {
        let Stored { slot, envelope, signer } = Stored::open(stream)?;
        Ok((slot, verified(envelope, signer)?))
    }
}

/// A stored correction whose signature is yet to be checked.
pub(crate) struct Stored {
    pub slot: Slot,
    pub envelope: Envelope,
    pub signer: PublicKey,
}

impl Stored {
    pub fn open(stream: &Stream) -> Result<Self, CorrectionError> {
        let slot = Slot::parse(stream.id().as_str())
            .ok_or_else(|| unfit("its stream is not named after an episode and a position"))?;
        // Nothing follows a seal, so a first record of this kind is the only one.
        let record = stream
            .record(0)
            .filter(|record| record.kind() == Correction::KIND && record.at().is_none())
            .ok_or_else(|| unfit("its stream is not one `seal.correction` whose `at` is null"))?;
        let Payload { envelope, signer } = decode(record.payload()).map_err(unfit)?;
        Ok(Self { slot, envelope: Envelope::from_json(envelope)?, signer })
    }
}

pub(crate) fn verified(envelope: Envelope, key: PublicKey) -> Result<Correction, SignatureError> {
    check_key_id(&envelope, &key)?;
    Correction::new(envelope, key)
}

/// A label would not bind the key beside it, which no signature covers.
fn check_key_id(envelope: &Envelope, signer: &PublicKey) -> Result<(), SignatureError> {
    match envelope.key_id() {
        None => Err(SignatureError::Unsigned),
        Some(key_id) if *key_id == KeyId::of(signer) => Ok(()),
        Some(key_id) => Err(SignatureError::OtherKey(key_id.clone())),
    }
}

/// Goes by way of a tree, which never takes an array for an object.
fn decode(payload: &str) -> Result<Payload<Json>, JsonError> {
    Json::parse(payload)?.decode()
}

fn unfit(cause: impl std::fmt::Display) -> CorrectionError {
    CorrectionError::Storage(format!("the correction does not fit the stored form: {cause}"))
}
