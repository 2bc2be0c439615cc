//! The providers that `--provider` names: their addresses, and where their keys may go.

use crate::agents::model::{Api, endpoint};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Provider {
    /// Responses at OpenAI's own address; elsewhere Chat Completions, for vLLM, Ollama, llama.cpp and others
    Openai,
    /// Chat Completions, at any address
    OpenaiChat,
    /// Responses, at any address
    OpenaiResponses,
    /// Messages
    Anthropic,
    /// Azure OpenAI, at --base-url or $AZURE_OPENAI_ENDPOINT
    Azure,
    /// Mistral's Chat Completions
    Mistral,
    /// xAI's Chat Completions
    Xai,
}

/// The hosts of Azure's resources end so.
const AZURE: [&str; 3] =
    [".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"];
/// Anthropic's variable for a key that goes as a bearer token.
const BEARER_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

/// Where requests go, and with which key.
pub(super) struct Route {
    pub api: Api,
    pub base_url: String,
    pub key: Option<String>,
    /// The key's header, unless it is the API's usual one.
    pub key_header: Option<&'static str>,
    /// Whether the address is the provider's own.
    pub is_own: bool,
}

impl Provider {
    /// Its address if it has one, the variable for another, and the variable for its key.
    fn defaults(self) -> (Option<&'static str>, &'static str, &'static str) {
        match self {
            Self::Openai | Self::OpenaiChat | Self::OpenaiResponses => {
                (Some("https://api.openai.com"), "OPENAI_BASE_URL", "OPENAI_API_KEY")
            }
            Self::Anthropic => {
                (Some("https://api.anthropic.com"), "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")
            }
            Self::Azure => (None, "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
            Self::Mistral => {
                (Some("https://api.mistral.ai"), "MISTRAL_BASE_URL", "MISTRAL_API_KEY")
            }
            Self::Xai => (Some("https://api.x.ai"), "XAI_BASE_URL", "XAI_API_KEY"),
        }
    }

    pub fn key_variable(self) -> &'static str {
        self.defaults().2
    }

    /// The route to `base_url`, with the key in the variable `key_env`. Without that, the provider's
    /// own variable goes only to its own address, or to the one in its own variable.
    pub fn route(
        self,
        base_url: Option<&str>,
        key_env: Option<&str>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Route, String> {
        let (own, url_variable, key_variable) = self.defaults();
        let configured = variable(url_variable);
        let base_url = base_url.or(configured.as_deref()).or(own);
        let base_url = base_url.ok_or_else(|| format!("give --base-url, or set {url_variable}"))?;
        let url = endpoint::checked(base_url).map_err(|why| format!("the base URL {why}"))?;
        let is_at = |other: &str| {
            endpoint::checked(other).is_ok_and(|it| endpoint::origin(&it) == endpoint::origin(&url))
        };
        let (scheme, host, _) = endpoint::origin(&url);
        let is_azure = scheme == "https" && AZURE.iter().any(|end| host.ends_with(end));
        if is_azure && self == Self::Openai && !configured.as_deref().is_some_and(is_at) {
            return Self::Azure.route(Some(base_url), key_env, variable);
        }
        let is_own = own.map_or(is_azure, is_at);
        let is_entitled =
            (is_own || configured.as_deref().is_some_and(is_at)) && !endpoint::is_exposed(&url);

        let bearer = (self == Self::Anthropic).then_some(BEARER_VARIABLE);
        let mut usual = [key_variable].into_iter().chain(bearer).filter(|_| is_entitled);
        let name = key_env.or_else(|| usual.find(|name| variable(name).is_some()));
        // The name is not quoted, as it may be the key itself.
        let unset = "--api-key-env takes the name of a variable, and that one is not set";
        let key = name.map(|name| variable(name).ok_or(unset)).transpose()?;
        let is_azure = is_azure || self == Self::Azure;
        let is_bare = url.path() == "/" && url.query().is_none();
        Ok(Route {
            api: match self {
                Self::Anthropic => Api::Anthropic,
                Self::OpenaiResponses => Api::OpenAiResponses,
                Self::Openai if is_own => Api::OpenAiResponses,
                _ => Api::OpenAi,
            },
            base_url: match is_azure && is_bare && self != Self::Anthropic {
                true => format!("{url}openai/v1"),
                false => base_url.into(),
            },
            key_header: match self {
                Self::Anthropic => (name == bearer).then_some("authorization"),
                _ => is_azure.then_some("api-key"),
            },
            key,
            is_own,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Provider::*, *};

    /// The API, the variable whose key is sent, and its header, if only the variables `set` are.
    fn route(provider: Provider, url: Option<&str>, set: &str) -> String {
        let variable = |name: &str| {
            let found = set.split(' ').find(|it| it.split('=').next() == Some(name))?;
            Some(found.rsplit('=').next()?.to_owned())
        };
        let Route { api, key, key_header, .. } = provider.route(url, None, variable).unwrap();
        format!("{} {} {}", api.name(), key.unwrap_or("-".into()), key_header.unwrap_or("-"))
    }

    #[test]
    fn a_providers_key_goes_only_to_its_own_address_or_that_in_its_variable() {
        let keys = "OPENAI_API_KEY ANTHROPIC_API_KEY AZURE_OPENAI_API_KEY XAI_API_KEY";
        let gateway = &format!("{keys} OPENAI_BASE_URL=https://gw.example/v1");
        let plain = &format!("{keys} OPENAI_BASE_URL=http://gw.example/v1");
        for (provider, url, set, expected) in [
            (Openai, None, keys, "openai-responses OPENAI_API_KEY -"),
            (
                Openai,
                Some("https://API.openai.com:443/v1"),
                keys,
                "openai-responses OPENAI_API_KEY -",
            ),
            (OpenaiChat, None, keys, "openai OPENAI_API_KEY -"),
            (Openai, Some("http://api.openai.com/v1"), keys, "openai - -"),
            (Openai, Some("https://api.openai.com.example/v1"), keys, "openai - -"),
            (Openai, Some("http://127.0.0.1:8080"), keys, "openai - -"),
            (Openai, None, gateway, "openai OPENAI_API_KEY -"),
            (Openai, Some("https://gw.example:8443"), gateway, "openai - -"),
            (Openai, None, plain, "openai - -"),
            (
                Openai,
                Some("https://a.openai.azure.com"),
                keys,
                "openai AZURE_OPENAI_API_KEY api-key",
            ),
            (Azure, Some("https://other.example"), keys, "openai - api-key"),
            (Anthropic, None, keys, "anthropic ANTHROPIC_API_KEY -"),
            (
                Anthropic,
                None,
                "ANTHROPIC_AUTH_TOKEN",
                "anthropic ANTHROPIC_AUTH_TOKEN authorization",
            ),
            (Anthropic, Some("https://gw.example"), gateway, "anthropic - -"),
            (Xai, None, keys, "openai XAI_API_KEY -"),
            (Xai, Some("https://gw.example"), gateway, "openai - -"),
        ] {
            assert_eq!(route(provider, url, set), expected, "{provider:?} {url:?}");
        }
    }
}
