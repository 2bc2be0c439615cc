//! What asking an outside agent took. These are notes: no grade and no execution depends on them.

use std::{fmt, iter::Sum, ops::Add, str::FromStr};

use operatebench_ledger::{Digest, Record, Stream};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::is_false;
use crate::{Code, Episode, Text};

/// An amount in billionths of a US dollar, as one token can cost less than a millionth.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NanoUsd(pub u64);

impl NanoUsd {
    /// A billion dollars. Sums stop here, so that a record can hold any amount.
    pub const MAX: Self = Self(Self::PER_DOLLAR * Self::PER_DOLLAR);
    const PER_DOLLAR: u64 = 1_000_000_000;

    /// The nearest amount, unless `dollars` is negative, above [`Self::MAX`] or no number.
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        let nanos = (dollars * Self::PER_DOLLAR as f64).round();
        (dollars >= 0.0 && nanos <= Self::MAX.0 as f64).then_some(Self(nanos as u64))
    }

    /// The amount in dollars, for formats that want a float.
    pub fn dollars(self) -> f64 {
        self.0 as f64 / Self::PER_DOLLAR as f64
    }
}

impl Add for NanoUsd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0)).min(Self::MAX)
    }
}

impl FromStr for NanoUsd {
    type Err = &'static str;

    fn from_str(dollars: &str) -> Result<Self, Self::Err> {
        let amount = dollars.parse().ok().and_then(Self::from_dollars);
        amount.ok_or("expected dollars as a number from 0 to 1000000000, such as 2.50")
    }
}

/// Dollars, exactly, with at least two decimals.
impl fmt::Display for NanoUsd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = format!("{:09}", self.0 % Self::PER_DOLLAR);
        write!(f, "{}.{:0<2}", self.0 / Self::PER_DOLLAR, decimals.trim_end_matches('0'))
    }
}

/// Tokens and money. What was not measured is `None`, never zero, and adds nothing to a sum.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The tokens read, cached ones included.
    pub input_tokens: Option<u64>,
    /// The tokens written, reasoning included.
    pub output_tokens: Option<u64>,
    /// The input tokens that were read from the provider's cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_read_tokens: Option<u64>,
    /// The input tokens that were written to the provider's cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write_tokens: Option<u64>,
    /// What the tokens cost.
    pub cost_nano_usd: Option<NanoUsd>,
}

impl Usage {
    /// What one call used.
    pub fn new(input: Option<u32>, output: Option<u32>, cost: Option<NanoUsd>) -> Self {
        let input_tokens = input.map(u64::from);
        let output_tokens = output.map(u64::from);
        Self { input_tokens, output_tokens, cost_nano_usd: cost, ..Self::default() }
    }
}

/// The tokens, in words; nothing if none were measured.
impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.input_tokens, "tokens in"),
            (self.cache_read_tokens.filter(|it| *it > 0), "of them read from a cache"),
            (self.cache_write_tokens.filter(|it| *it > 0), "of them written to a cache"),
            (self.output_tokens, "tokens out"),
        ];
        let words = counts.iter().filter_map(|(count, what)| Some(format!("{} {what}", (*count)?)));
        f.write_str(&Vec::from_iter(words).join(", "))
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let tokens = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
        parts.fold(Self::default(), |sum, part| Self {
            input_tokens: tokens(sum.input_tokens, part.input_tokens),
            output_tokens: tokens(sum.output_tokens, part.output_tokens),
            cache_read_tokens: tokens(sum.cache_read_tokens, part.cache_read_tokens),
            cache_write_tokens: tokens(sum.cache_write_tokens, part.cache_write_tokens),
            cost_nano_usd: sum.cost_nano_usd.into_iter().chain(part.cost_nano_usd).reduce(Add::add),
        })
    }
}

/// One request to an outside agent or a model. It is recorded before the answer that it brought.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The wall-clock time at which it was sent, in milliseconds since 1970.
    pub sent_at_ms: u64,
    /// How long it took.
    pub latency_ms: u64,
    /// What it used.
    pub usage: Usage,
    /// Whether only the agent's own word says so.
    #[serde(default, skip_serializing_if = "is_false")]
    pub self_reported: bool,
    /// The SHA-256 of the bytes sent.
    pub request_digest: Option<Digest>,
    /// The answer as it came, unless the record after this says all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw: Option<String>,
    /// The model that the provider says answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Text>,
    /// Why the model stopped, in the provider's word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finish_reason: Option<Text>,
    /// Why it brought no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Code>,
    /// The output limit that was sent, if the provider refused that of the [`ModelSettings`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_output_tokens: Option<u32>,
    /// Whether a credential was blanked out of the answer.
    #[serde(default, skip_serializing_if = "is_false")]
    pub redacted: bool,
}

impl Call {
    /// Its record's kind is `note.` and this.
    pub const NOTE: &str = "call";
    /// How much [`Self::raw`] keeps of a program's line. The seal grammar depends on it.
    pub const KEPT_LINE_BYTES: usize = 16 << 10;

    /// The call that `record` notes, if it notes one.
    pub fn of(record: &Record<'_>) -> Option<Self> {
        note(record, Self::NOTE)
    }

    /// Every call of an episode, with the `seq` of its record.
    pub fn all(stream: &Stream) -> impl Iterator<Item = (u64, Self)> {
        notes(stream, Self::NOTE)
    }
}

/// What a million tokens cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prices {
    /// The price of input that no cache has a part in.
    pub input: NanoUsd,
    /// The price of output.
    pub output: NanoUsd,
    /// The price of input that is read from a cache, if it was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<NanoUsd>,
    /// The price of input that is written to a cache, if it was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<NanoUsd>,
}

impl Prices {
    /// The prices of input and of output, without those of a cache.
    pub fn new(input: NanoUsd, output: NanoUsd) -> Self {
        Self { input, output, cache_read: None, cache_write: None }
    }

    /// The cost of `usage`, rounded up; `None` unless its input and its output were both measured.
    /// Cached input without a price of its own costs what other input does.
    pub fn cost(self, usage: Usage) -> Option<NanoUsd> {
        let read = usage.cache_read_tokens.unwrap_or(0);
        let written = usage.cache_write_tokens.unwrap_or(0);
        let parts = [
            (self.input, usage.input_tokens?.saturating_sub(read.saturating_add(written))),
            (self.cache_read.unwrap_or(self.input), read),
            (self.cache_write.unwrap_or(self.input), written),
            (self.output, usage.output_tokens?),
        ];
        let parts = parts.map(|(price, tokens)| u128::from(price.0) * u128::from(tokens));
        let nanos = parts.into_iter().fold(0, u128::saturating_add).div_ceil(1_000_000);
        Some(u64::try_from(nanos).map_or(NanoUsd::MAX, NanoUsd).min(NanoUsd::MAX))
    }
}

/// How a model is called, without its address or key. It is recorded before the first call, and
/// again if an episode is resumed with other settings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelSettings {
    /// The wire format.
    pub api: Text,
    /// The model that is asked for.
    pub model: Text,
    /// The most that one answer may take.
    pub max_output_tokens: u32,
    /// The prices from which costs are computed.
    pub prices: Option<Prices>,
    /// The other fields of each request, as the text of a JSON object.
    pub options: Option<String>,
    /// The digest of the instructions and tools that it is given.
    pub prompt_digest: Digest,
}

impl ModelSettings {
    /// Its record's kind is `note.` and this.
    pub const NOTE: &str = "model";

    /// Settings that name only the model.
    pub fn new(api: &str, model: &str) -> Self {
        let api = api.into();
        let model = model.into();
        let prompt_digest = Digest::ZERO;
        Self { api, model, max_output_tokens: 0, prices: None, options: None, prompt_digest }
    }

    /// The latest that an episode records.
    pub fn of(stream: &Stream) -> Option<Self> {
        Self::all(stream).last()
    }

    /// All that an episode records, oldest first.
    pub fn all(stream: &Stream) -> impl Iterator<Item = Self> {
        notes(stream, Self::NOTE).map(|(_, settings)| settings)
    }
}

fn notes<T: DeserializeOwned>(stream: &Stream, name: &str) -> impl Iterator<Item = (u64, T)> {
    stream.records().filter_map(move |record| Some((record.seq(), note(&record, name)?)))
}

fn note<T: DeserializeOwned>(record: &Record<'_>, name: &str) -> Option<T> {
    (record.kind().strip_prefix(Episode::NOTE) == Some(name)).then(|| record.decode().ok())?
}

/// All the calls of an episode together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Spend {
    /// How many there were, retries included.
    pub calls: usize,
    /// How long they took.
    pub latency_ms: u64,
    /// What they used.
    #[serde(flatten)]
    pub usage: Usage,
    /// Whether any of that rests on the agent's own word.
    pub self_reported: bool,
}

impl Spend {
    /// What the episode in `stream` spent; `None` if it made no call.
    pub fn of(stream: &Stream) -> Option<Self> {
        let calls: Vec<Call> = Call::all(stream).map(|(_, call)| call).collect();
        (!calls.is_empty()).then(|| Self {
            calls: calls.len(),
            latency_ms: calls.iter().map(|call| call.latency_ms).fold(0, u64::saturating_add),
            usage: calls.iter().map(|call| call.usage).sum(),
            self_reported: calls.iter().any(|call| call.self_reported),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dollars_are_read_and_written_exactly() {
        for (text, nanos) in [("0.00", 0), ("2.50", 2_500_000_000), ("0.000000075", 75)] {
            assert_eq!(text.parse(), Ok(NanoUsd(nanos)));
            assert_eq!(NanoUsd(nanos).to_string(), text);
        }
        for text in ["", "-1", "NaN", "inf", "1e10", "$1"] {
            assert!(text.parse::<NanoUsd>().is_err(), "{text}");
        }
    }

    #[test]
    fn what_was_never_measured_stays_unmeasured_in_a_sum() {
        let parts = [Usage::new(Some(2), None, None), Usage::new(Some(3), Some(1), None)];
        assert_eq!(parts.into_iter().sum::<Usage>(), Usage::new(Some(5), Some(1), None));
    }
}
