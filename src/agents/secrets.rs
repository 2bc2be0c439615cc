//! Keeping credentials out of records, plans and messages.

use std::{cmp::Reverse, fmt};

use serde_json::Value;

use super::answer::{Answer, Asked};

/// Shorter values are placeholders such as `none`, and would blank out ordinary words.
const SHORTEST: usize = 8;

/// What stands in for a credential.
pub(crate) const REDACTED: &str = "[redacted]";

/// Values that must reach no record and no message.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// The credentials in this process's variables and among `words`: the values whose names say
    /// that they are, and the passwords of URLs.
    pub fn around(words: &[String]) -> Self {
        let variables: Vec<(String, String)> = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let words = with_scripts_split(words);
        let options = words.windows(2).filter(|pair| pair[0].starts_with('-'));
        let named = (variables.iter().map(|(name, value)| (name.as_str(), value.as_str())))
            .chain(options.map(|pair| (pair[0].as_str(), pair[1].as_str())))
            .chain(words.iter().filter_map(|word| word.split_once('=')))
            .chain(words.iter().filter_map(|word| header(word)));
        let named = named.filter(|(name, _)| names_a_credential(name)).map(|(_, it)| it);
        let texts = variables.iter().map(|(_, value)| value).chain(&words);
        let mut in_json = Vec::new();
        for word in &words {
            let object = word.find('{').and_then(|at| serde_json::from_str(&word[at..]).ok());
            object.into_iter().for_each(|mut it| redact_setting("", &mut it, &mut in_json));
        }
        let found = named.chain(texts.flat_map(|text| in_urls(text)));
        Self::default().and(found).and(in_json.iter().map(String::as_str))
    }

    /// These, and `values`.
    pub fn and<'a>(mut self, values: impl IntoIterator<Item = &'a str>) -> Self {
        let escape = |text: &str| {
            let quoted = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        for value in values.into_iter().map(str::trim).filter(|value| value.len() >= SHORTEST) {
            // An echo may stand in JSON, or in JSON inside that, and may have its slashes escaped.
            let in_json = escape(value);
            self.0.extend([value.into(), in_json.replace('/', "\\/"), escape(&in_json), in_json]);
        }
        self.0.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        self.0.dedup();
        self
    }

    /// Every form in which they may be echoed, longest first.
    pub fn values(&self) -> &[String] {
        &self.0
    }

    /// `text` without them. What is in `question` is no secret.
    pub fn scrub(&self, text: &str, question: &str) -> String {
        let leaked = self.0.iter().filter(|it| text.contains(*it) && !question.contains(*it));
        leaked.fold(text.into(), |text: String, secret| text.replace(secret, REDACTED))
    }

    /// The `text` of an answer without them, as far as that leaves its effect as it is. A value that
    /// the answer needs is a word of the operation, which a variable merely shares.
    ///
    /// `read` gives `None` for a text that is no answer at all.
    pub fn scrub_answer<A: Answer>(
        &self,
        text: &str,
        question: &str,
        asked: &Asked<'_, A>,
        read: impl Fn(&str) -> Option<A>,
    ) -> String {
        let effect = |text: &str| {
            read(text).filter(|answer| !answer.is_malformed()).map(|it| (asked.effect)(&it))
        };
        let is_public = |secret: &str| {
            question.contains(secret) || asked.log.records().any(|it| it.text().contains(secret))
        };
        let mut text = text.to_owned();
        for secret in &self.0 {
            if text.contains(secret) && !is_public(secret) {
                let blanked = text.replace(secret, REDACTED);
                match (effect(&text), effect(&blanked)) {
                    // Blanking it out must not mend a broken answer.
                    (None, Some(_)) => text = format!("{REDACTED} {blanked}"),
                    (before, after) if before == after => text = blanked,
                    _ => {}
                }
            }
        }
        text
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// Blanks the credentials out of the setting `name`, however deep and however short, and adds them
/// to `found`.
pub(crate) fn redact_setting(name: &str, setting: &mut Value, found: &mut Vec<String>) {
    let is_named = names_a_credential(name);
    match setting {
        Value::Object(members) => members.iter_mut().for_each(|(key, member)| {
            redact_setting(if is_named { name } else { key }, member, found)
        }),
        Value::Array(items) => items.iter_mut().for_each(|it| redact_setting(name, it, found)),
        // A number under a name such as `eos_token_id` is no credential.
        Value::Number(_) if names_a_credential(name.rsplit(['_', '-']).next().unwrap_or(name)) => {
            found.push(std::mem::replace(setting, REDACTED.into()).to_string());
        }
        Value::String(text)
            if is_named || ["Bearer ", "sk-"].iter().any(|it| text.starts_with(it)) =>
        {
            let secret = std::mem::replace(text, REDACTED.into());
            found.push(secret.strip_prefix("Bearer ").unwrap_or(&secret).into());
        }
        Value::String(text) => {
            let before = found.len();
            if let Ok(mut inner @ Value::Object(_)) = serde_json::from_str(text) {
                redact_setting(name, &mut inner, found);
                if found.len() > before {
                    *text = inner.to_string();
                }
            }
            for secret in Vec::from_iter(in_urls(text).map(String::from)) {
                for lead in [':', '=', '/'] {
                    *text = text.replace(&format!("{lead}{secret}"), &format!("{lead}{REDACTED}"));
                }
                found.push(secret);
            }
            *text = Secrets::around(&[]).scrub(text, "");
        }
        _ => {}
    }
}

/// `words`, with the script of a shell's `-c` as words of its own.
fn with_scripts_split(words: &[String]) -> Vec<String> {
    let each = |(at, word): (usize, &String)| {
        let is_script = at > 0 && ["-c", "-lc", "-ec"].contains(&words[at - 1].as_str());
        let script = shlex::split(word).filter(|it| is_script && it.len() > 1);
        script.map_or_else(|| vec![word.clone()], |it| with_scripts_split(&it))
    };
    words.iter().enumerate().flat_map(each).collect()
}

/// The name of a header such as `Authorization: Bearer …`, and its value without the scheme.
fn header(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.strip_prefix("--header=").unwrap_or(word).split_once(':')?;
    let is_name = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    is_name.then_some((name, value.split_whitespace().next_back()?))
}

/// The passwords of the URLs in `text`, and the credentials in their queries.
fn in_urls(text: &str) -> impl Iterator<Item = &str> {
    let urls = text.split("://").skip(1).filter_map(|rest| rest.split([' ', '"', '\'']).next());
    let secrets = urls.flat_map(|url| {
        let user = url.split(['/', '?']).next().and_then(|host| host.rsplit_once('@'));
        let password = user.and_then(|(user, _)| Some(user.split_once(':')?.1));
        let query = url.split(['?', '&']).skip(1).filter_map(|pair| pair.split_once('='));
        password.into_iter().chain(query.filter(|it| names_a_credential(it.0)).map(|it| it.1))
    });
    secrets.filter(|secret| !secret.is_empty())
}

fn names_a_credential(name: &str) -> bool {
    const WORDS: &str = "key keys token secret secrets password passwd auth authorization \
        credential credentials cookie connection";
    const HARMLESS: [&str; 5] = ["cache_key", "stop_token", "eos_token", "bos_token", "pad_token"];
    let telling = |part: &str| WORDS.split(' ').any(|word| part.ends_with(word));
    // These options name where a credential is.
    let is_pointer = ["-env", "-header", "-file"].iter().any(|end| name.ends_with(end));
    !(is_pointer && name.starts_with("--") || HARMLESS.iter().any(|it| name.ends_with(it)))
        && name.to_ascii_lowercase().split(['_', '-']).any(telling)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_on_a_command_line_are_scrubbed_and_other_words_are_not() {
        let line = "env MY_APIKEY=first/value run --token second-value --secret=short \
                    --model some-model --db pg://me:third-value@host/db";
        let secrets = Secrets::around(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(
            secrets
                .scrub(r"first/value first\/value second-value short some-model third-value", ""),
            "[redacted] [redacted] [redacted] short some-model [redacted]"
        );
        assert_eq!(secrets.scrub("second-value", "cite second-value"), "second-value");
    }

    #[test]
    fn a_credential_inside_a_word_is_scrubbed_and_the_rest_of_that_word_is_not() {
        for line in [
            "run -H 'Authorization: Bearer some-value' next",
            "run --header='x-api-key:some-value' next",
            r#"run --config '{"api_key": "some-value", "model": "next-model"}'"#,
            "sh -c 'API_KEY=some-value python3 agent.py next'",
        ] {
            let scrubbed = Secrets::around(&shlex::split(line).unwrap()).scrub(line, "");
            assert_eq!(scrubbed, line.replace("some-value", REDACTED));
        }
    }

    #[test]
    fn a_setting_loses_its_credentials_and_nothing_else() {
        for (name, mut setting) in [
            ("api_key", json!("hush")),
            ("password", json!(["hush"])),
            ("extra_headers", json!({"Authorization": "Basic hush"})),
            ("route", json!([{"provider": {"apiKey": "hush"}}])),
            ("credentials", json!({"user": "hush"})),
            ("headers", json!([["X", "Bearer hush"]])),
            ("proxy", json!("http://me:hush@host:8080/v1")),
            ("hook", json!("https://host/in?a=1&token=hush")),
            ("api_keys", json!(["hush"])),
            ("headers", json!({"Cookie": "hush"})),
            ("connection_string", json!("AccountKey=hush")),
            ("config", json!(r#"{"secret": "hush"}"#)),
        ] {
            let mut found = Vec::new();
            redact_setting(name, &mut setting, &mut found);
            assert!(!setting.to_string().contains("hush") && found.len() == 1, "{name}: {setting}");
        }
        let plain = json!({"eos_token_id": 2, "prompt_cache_key": "a", "max_tokens": 9, "url": "http://host:80/a?b=c"});
        let mut setting = plain.clone();
        redact_setting("extra", &mut setting, &mut Vec::new());
        assert_eq!(setting, plain);
    }
}
