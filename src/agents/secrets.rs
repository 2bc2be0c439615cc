//! Keeping credentials out of whatever an agent or a provider sends back.

use std::{cmp::Reverse, fmt};

/// Shorter values are placeholders such as `none`, and would blank out ordinary words.
const SHORTEST: usize = 8;

/// What stands in for one.
pub(super) const REDACTED: &str = "[redacted]";

/// Values that must reach no record and no message.
#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// The values of those variables of this process, and of those options among `words`, whose
    /// names say that they are credentials.
    pub fn around(words: &[String]) -> Self {
        let variables: Vec<(String, String)> = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let options = words.windows(2).filter(|pair| pair[0].starts_with('-'));
        let named = (variables.iter().map(|(name, value)| (name.as_str(), value.as_str())))
            .chain(options.map(|pair| (pair[0].as_str(), pair[1].as_str())))
            .chain(words.iter().filter_map(|word| word.split_once('=')));
        Self::default().and(named.filter(|(name, _)| names_a_credential(name)).map(|(_, it)| it))
    }

    /// These, and `values`.
    pub fn and<'a>(mut self, values: impl IntoIterator<Item = &'a str>) -> Self {
        let values = values.into_iter().map(str::trim).filter(|value| value.len() >= SHORTEST);
        // An echo inside JSON may have its slashes escaped.
        self.0.extend(values.flat_map(|value| [value.into(), value.replace('/', "\\/")]));
        self.0.sort_by_key(|value| Reverse(value.len()));
        self
    }

    /// `text` without them. What is in `question` is no secret, and an answer may need it.
    pub fn scrub(&self, text: &str, question: &str) -> String {
        let leaked = self.0.iter().filter(|it| text.contains(*it) && !question.contains(*it));
        leaked.fold(text.into(), |text: String, secret| text.replace(secret, REDACTED))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

fn names_a_credential(name: &str) -> bool {
    let telling = |part: &str| {
        ["key", "token", "secret", "password", "passwd", "auth", "credentials"]
            .iter()
            .any(|word| part.ends_with(word))
    };
    name.to_ascii_lowercase().split(['_', '-']).any(telling)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_on_a_command_line_are_scrubbed_and_other_words_are_not() {
        let line =
            "env MY_APIKEY=first/value run --token second-value --secret=short --model some-model";
        let secrets = Secrets::around(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(
            secrets.scrub(r"first/value first\/value second-value short some-model", ""),
            "[redacted] [redacted] [redacted] short some-model"
        );
        assert_eq!(secrets.scrub("second-value", "cite second-value"), "second-value");
    }
}
