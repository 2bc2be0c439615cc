//! A language model behind an HTTP API, for [`Agents::model`](super::Agents::model).

mod anthropic;
mod client;
pub(super) mod endpoint;
pub(super) mod exchange;
mod openai;
mod status;

use std::time::Duration;

pub(super) use client::Client;
use serde_json::{Map, Value};

use crate::projections::Prices;

/// The wire format of a provider.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// Chat Completions, as OpenAI and many other servers speak it.
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
}

impl Api {
    /// Its name in records and on the command line.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }
}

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
    /// The most that one answer may take, reasoning included.
    pub max_output_tokens: u32,
    /// Without them, cost is neither recorded nor capped.
    pub prices: Option<Prices>,
    /// The time limit of each request.
    pub timeout: Duration,
    /// How often a request is repeated after an outage.
    pub retries: u32,
    /// More fields for each request's body, such as `temperature`.
    pub options: Map<String, Value>,
}

impl Settings {
    /// The default of [`Self::max_output_tokens`].
    pub(crate) const MAX_OUTPUT_TOKENS: u32 = 8192;
    /// The default of [`Self::retries`].
    pub(crate) const RETRIES: u32 = 3;

    /// `model` at the provider's own address, with 8,192 tokens for an answer, two minutes for a
    /// request and three retries.
    pub fn new(api: Api, model: &str) -> Self {
        Self {
            api,
            model: model.into(),
            base_url: None,
            key: None,
            max_output_tokens: Self::MAX_OUTPUT_TOKENS,
            prices: None,
            timeout: Duration::from_secs(120),
            retries: Self::RETRIES,
            options: Map::new(),
        }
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
    /// An option would replace this field, on which the client relies.
    #[error("the request's field `{0}` cannot be set as an option")]
    Reserved(String),
}
