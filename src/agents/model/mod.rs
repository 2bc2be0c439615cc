//! A language model behind an HTTP API, for [`Agents::model`](super::Agents::model).

mod anthropic;
mod chat;
mod client;
pub(crate) mod endpoint;
pub(super) mod exchange;
mod responses;
mod retry;
mod wire;

use std::{sync::Arc, time::Duration};

pub(super) use client::{Attempts, Client, Progress};
use serde_json::{Map, Value};

use crate::projections::{NanoUsd, Prices};

/// The wire format of a provider.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// Chat Completions, as OpenAI and many other servers speak it.
    OpenAi,
    /// OpenAI's Responses.
    OpenAiResponses,
    /// Anthropic's Messages.
    Anthropic,
}

impl Api {
    /// Its name in records and on the command line.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
        }
    }
}

/// Takes a line for people, on what a client is waiting for or has changed.
pub type Notify = Arc<dyn Fn(&str) + Send + Sync>;

/// Which model to call, and how. It holds a key, so nothing prints it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The wire format.
    pub api: Api,
    /// The model, as the provider names it.
    pub model: String,
    /// Where the API is, unless it is the provider's own, which needs a key.
    pub base_url: Option<String>,
    /// The API key.
    pub key: Option<String>,
    /// The header that carries the key, unless it is the API's usual one. In `authorization` it is
    /// a bearer token.
    pub key_header: Option<String>,
    /// The most that one answer may take, reasoning included. If it is the default and the provider
    /// refuses it, it is halved until the provider takes it.
    pub max_output_tokens: u32,
    /// Without them, cost is neither recorded nor capped.
    pub prices: Option<Prices>,
    /// The time limit of each request.
    pub timeout: Duration,
    /// How often a request is repeated in an outage. `None` goes on for over five minutes.
    pub retries: Option<u32>,
    /// Whether to stop if the server counts far too few tokens for a prompt, and so has cut it.
    pub checks_context: bool,
    /// Who is told of waits.
    pub notify: Option<Notify>,
    /// More fields for each request's body, such as `temperature`.
    pub options: Map<String, Value>,
}

impl Settings {
    /// The default of [`Self::max_output_tokens`].
    pub(crate) const MAX_OUTPUT_TOKENS: u32 = 32_000;
    /// The default of [`Self::timeout`].
    pub(crate) const TIMEOUT: Duration = Duration::from_secs(600);

    /// `model` at the provider's own address, with room for reasoning: 32,000 tokens for an answer,
    /// and ten minutes for a request.
    pub fn new(api: Api, model: &str) -> Self {
        Self {
            api,
            model: model.into(),
            base_url: None,
            key: None,
            key_header: None,
            max_output_tokens: Self::MAX_OUTPUT_TOKENS,
            prices: None,
            timeout: Self::TIMEOUT,
            retries: None,
            checks_context: true,
            notify: None,
            options: Map::new(),
        }
    }

    /// Its prices, with those of the cache filled in. Writing costs a quarter more than other input
    /// wherever it is billed. Only Claude's discount for reading is known.
    pub(super) fn full_prices(&self) -> Option<Prices> {
        let mut prices = self.prices?;
        let input = prices.input.0;
        let is_claude = self.model.contains("claude");
        prices.cache_write.get_or_insert(NanoUsd(input + input.div_ceil(4)));
        prices.cache_read.get_or_insert(NanoUsd(if is_claude {
            input.div_ceil(10)
        } else {
            input
        }));
        Some(prices)
    }
}

/// Why settings cannot be used. It quotes neither the key nor the URL.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    /// The base URL is not usable, for the reason given.
    #[error("the base URL {0}")]
    Url(&'static str),
    /// The provider's own API was to be called without a key.
    #[error("there is no API key")]
    NoKey,
    /// The key cannot be sent in a header.
    #[error("the API key holds a space or a character that is not ASCII")]
    MalformedKey,
    /// The key would cross a network unencrypted.
    #[error(
        "a key is never sent over plain HTTP to another machine; use https, or a tunnel to this one"
    )]
    ExposedKey,
    /// The key's header has no valid name.
    #[error("the name of the key's header is not valid")]
    MalformedHeader,
    /// This variable names the certificates to trust, and none can be read there.
    #[error("{0} names no readable certificate in PEM")]
    NoRoots(&'static str),
    /// An option would replace this field, on which the client relies.
    #[error("the request's field `{0}` cannot be set as an option")]
    Reserved(String),
}
