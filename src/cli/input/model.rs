//! The options of `--model`.

use std::time::Duration;

use serde_json::Value;

use crate::{
    agents::{
        Agents,
        model::{Api, Settings, SettingsError},
    },
    cli::output::Failure,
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
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// The most tokens for one answer, reasoning included
    #[arg(long, value_name = "N", default_value_t = Settings::MAX_OUTPUT_TOKENS, value_parser = clap::value_parser!(u32).range(1..))]
    max_output_tokens: u32,
    /// The price of a million input tokens
    #[arg(long, value_name = "USD", requires = "output_price")]
    input_price: Option<NanoUsd>,
    /// The price of a million output tokens
    #[arg(long, value_name = "USD", requires = "input_price")]
    output_price: Option<NanoUsd>,
    /// How often to repeat a request after an outage
    #[arg(long, value_name = "N", default_value_t = Settings::RETRIES)]
    retries: u32,
    /// Another field of each request, as JSON or text, such as temperature=0
    #[arg(long, value_name = "KEY=VALUE", value_parser = option)]
    model_option: Vec<(String, Value)>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Provider {
    /// Chat Completions: OpenAI, vLLM, Ollama, llama.cpp, xAI, Mistral, Gemini and others
    Openai,
    /// Messages
    Anthropic,
}

impl ModelArgs {
    pub fn is_given(&self) -> bool {
        self.model.is_some()
    }

    /// Takes the API of `vendor`, and its address and key unless flags name others.
    pub fn choose_vendor(&mut self, vendor: &str) -> Result<(), Failure> {
        let api = if vendor == "anthropic" { Provider::Anthropic } else { Provider::Openai };
        if self.provider.replace(api).is_some() {
            return Err(Failure::refused("give --adapter or --provider, and not both"));
        }
        let (url, key) = match vendor {
            "mistral" => ("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
            "xai" => ("https://api.x.ai/v1", "XAI_API_KEY"),
            _ => return Ok(()),
        };
        if self.api_key_env.is_none() && std::env::var_os(key).is_none() {
            return Err(Failure::refused(format_args!("there is no API key; set {key}")));
        }
        self.base_url.get_or_insert(url.into());
        self.api_key_env.get_or_insert(key.into());
        Ok(())
    }

    /// The model, under `name` or else its own, if `--model` was given.
    pub fn agents(
        &self,
        name: Option<&str>,
        timeout: Duration,
        is_cost_capped: bool,
    ) -> Result<Option<Agents>, Failure> {
        let Some(model) = &self.model else { return Ok(None) };
        let is_claude = model.starts_with("claude-") && self.base_url.is_none();
        let api = match self.provider {
            Some(Provider::Anthropic) => Api::Anthropic,
            None if is_claude => Api::Anthropic,
            _ => Api::OpenAi,
        };
        let variable = |name: &str| std::env::var(name).ok().filter(|it| !it.trim().is_empty());
        let usual = |suffix| format!("{}_{suffix}", api.name().to_uppercase());

        let mut settings = Settings::new(api, model);
        settings.base_url = self.base_url.clone().or_else(|| variable(&usual("BASE_URL")));
        settings.key = variable(&self.api_key_env.clone().unwrap_or_else(|| usual("API_KEY")));
        (settings.timeout, settings.retries) = (timeout, self.retries);
        settings.max_output_tokens = self.max_output_tokens;
        settings.options = self.model_option.iter().cloned().collect();
        settings.prices = self
            .input_price
            .zip(self.output_price)
            .map(|(input, output)| Prices::new(input, output));

        if self.api_key_env.is_some() && settings.key.is_none() {
            // It is not quoted, as it may be the key itself.
            let cause = "--api-key-env takes the name of a variable, and that one is not set";
            return Err(Failure::refused(cause));
        }
        if is_cost_capped && settings.prices.is_none() {
            return Err(Failure::refused("--max-cost-usd needs --input-price and --output-price"));
        }
        match Agents::model(name.unwrap_or(model), settings) {
            Ok(agents) => Ok(Some(agents)),
            Err(error @ SettingsError::NoKey) => Err(Failure::refused(format_args!(
                "{error}; set {}, or name a server that needs none with --base-url",
                usual("API_KEY")
            ))),
            Err(error) => Err(Failure::refused(error)),
        }
    }
}

fn option(text: &str) -> Result<(String, Value), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) = parts.ok_or("expected KEY=VALUE")?;
    Ok((name.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}
