//! The options of `--model`.

use std::{ffi::OsStr, time::Duration};

use clap::{builder::TypedValueParser, error::ErrorKind};
use serde_json::Value;

use super::provider::{Provider, Route};
use crate::{
    agents::{
        Agents,
        model::{Settings, SettingsError},
    },
    cli::output::{Failure, warn},
    projections::{NanoUsd, Prices},
};

#[derive(clap::Args)]
#[group(id = "model_options", multiple = true, conflicts_with_all = ["agent", "agent_cmd"])]
pub(crate) struct ModelArgs {
    /// A model behind an API, as its provider names it
    #[arg(long, value_name = "MODEL", group = "who", value_parser = super::agent::name)]
    model: Option<String>,
    /// The API [default: anthropic for a claude-* model without --base-url, else openai]
    #[arg(long, value_enum)]
    provider: Option<Provider>,
    /// Where the API is [default: $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, else the provider's own]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the key [default: the provider's usual one, only at its own address]
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// The header that carries the key; in `authorization` it is a bearer token [default: the provider's]
    #[arg(long, value_name = "NAME")]
    api_key_header: Option<String>,
    /// The most tokens for one answer, reasoning included
    #[arg(long, value_name = "N", default_value_t = Settings::MAX_OUTPUT_TOKENS, value_parser = clap::value_parser!(u32).range(1..))]
    max_output_tokens: u32,
    /// The price of a million input tokens
    #[arg(long, value_name = "USD", requires = "output_price")]
    input_price: Option<NanoUsd>,
    /// The price of a million output tokens
    #[arg(long, value_name = "USD", requires = "input_price")]
    output_price: Option<NanoUsd>,
    /// The price of a million input tokens read from the cache [default: a tenth of the input price for Claude, else all of it]
    #[arg(long, value_name = "USD", requires = "input_price")]
    cache_read_price: Option<NanoUsd>,
    /// The price of a million input tokens written to the cache [default: a quarter above the input price]
    #[arg(long, value_name = "USD", requires = "input_price")]
    cache_write_price: Option<NanoUsd>,
    /// How often to repeat a request in an outage [default: for over five minutes]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Go on even if the server counts far too few tokens for a prompt
    #[arg(long)]
    no_context_check: bool,
    /// Another field of each request, as JSON or text, such as temperature=0
    #[arg(long, value_name = "KEY=VALUE", value_parser = OptionParser)]
    model_option: Vec<(String, Value)>,
    #[arg(skip)]
    is_offline: bool,
}

impl ModelArgs {
    pub fn is_given(&self) -> bool {
        self.model.is_some()
    }

    pub fn stay_offline(&mut self) {
        self.is_offline = true;
    }

    /// Takes `vendor` for `--provider`.
    pub fn choose_vendor(&mut self, vendor: &str) -> Result<(), Failure> {
        let provider = clap::ValueEnum::from_str(vendor, false).map_err(Failure::refused)?;
        match self.provider.replace(provider) {
            Some(_) => Err(Failure::refused("give --adapter or --provider, and not both")),
            None => Ok(()),
        }
    }

    /// The model, under `name` or else its own, if `--model` was given.
    pub fn agents(
        &self,
        name: Option<&str>,
        timeout: Option<Duration>,
        is_cost_capped: bool,
    ) -> Result<Option<Agents>, Failure> {
        let Some(model) = &self.model else { return Ok(None) };
        let is_claude = model.starts_with("claude-") && self.base_url.is_none();
        let usual = if is_claude { Provider::Anthropic } else { Provider::Openai };
        let provider = self.provider.unwrap_or(usual);
        let variable = |name: &str| std::env::var(name).ok().filter(|it| !it.trim().is_empty());
        let Route { api, base_url, key, key_header, is_own } = provider
            .route(self.base_url.as_deref(), self.api_key_env.as_deref(), variable)
            .map_err(Failure::refused)?;
        if key.is_none() && is_own && !self.is_offline {
            return Err(Failure::refused(format_args!(
                "{}; set {}, or name a server that needs none with --base-url",
                SettingsError::NoKey,
                provider.key_variable()
            )));
        }

        let mut settings = Settings::new(api, model);
        settings.base_url = Some(base_url);
        settings.key = key;
        settings.key_header = self.api_key_header.clone().or(key_header.map(Into::into));
        settings.timeout = timeout.unwrap_or(settings.timeout);
        settings.retries = self.retries;
        settings.checks_context = !self.no_context_check;
        settings.notify = Some(std::sync::Arc::new(|notice| warn(notice)));
        settings.max_output_tokens = self.max_output_tokens;
        settings.options = self.model_option.iter().cloned().collect();
        settings.prices = self.input_price.zip(self.output_price).map(|(input, output)| {
            let mut prices = Prices::new(input, output);
            (prices.cache_read, prices.cache_write) =
                (self.cache_read_price, self.cache_write_price);
            prices
        });
        if is_cost_capped && settings.prices.is_none() {
            return Err(Failure::refused("--max-cost-usd needs --input-price and --output-price"));
        }
        Agents::model(name.unwrap_or(model), settings).map(Some).map_err(Failure::refused)
    }
}

/// Reads `KEY=VALUE`. Unlike a function's, its errors do not quote the text, which may hold a key.
#[derive(Clone)]
struct OptionParser;

impl TypedValueParser for OptionParser {
    type Value = (String, Value);

    fn parse_ref(
        &self,
        _: &clap::Command,
        _: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let refuse = |cause: &str| {
            clap::Error::raw(ErrorKind::InvalidValue, format!("--model-option: {cause}\n"))
        };
        let parts = text.to_str().and_then(|it| it.split_once('=')).filter(|it| !it.0.is_empty());
        let (name, value) = parts.ok_or_else(|| refuse("expected KEY=VALUE"))?;
        match serde_json::from_str(value) {
            Ok(json) => Ok((name.into(), json)),
            // As text, the credentials in it would not be recognised.
            Err(cause)
                if ["{\"", "{'", "[\"", "['", "[{"].iter().any(|it| value.starts_with(it)) =>
            {
                Err(refuse(&format!("the value of {name} is not valid JSON: {cause}")))
            }
            Err(_) => Ok((name.into(), value.into())),
        }
    }
}
