//! The file's canonical JSON, which is ours except that it may hold floats.

use std::{collections::BTreeMap, fmt};

use operatebench_ledger::json::{self, Json, JsonError, MAX_DEPTH};
use serde::{
    Deserialize, Deserializer,
    de::{self, Error as _, MapAccess, Visitor},
};
use serde_json::value::RawValue;
use smol_str::SmolStr;

/// A value, and the text that the file's digests are taken over.
pub(super) struct Parsed {
    /// With each float, or integer beyond 64 bits, as a string of its digits.
    pub value: Json,
    pub text: String,
}

/// The members of the object `text`, and that object's canonical text.
pub(super) fn members(
    text: &str,
    depth: usize,
) -> Result<(BTreeMap<SmolStr, Parsed>, String), JsonError> {
    let Members(raw) = serde_json::from_str(text)?;
    let (mut members, mut texts) = (BTreeMap::new(), Vec::new());
    for (key, value) in raw {
        let parsed = parse(value.get(), depth + 1)?;
        texts.push(format!("{}:{}", json::to_string(&key)?, parsed.text));
        members.insert(key, parsed);
    }
    Ok((members, format!("{{{}}}", texts.join(","))))
}

/// `text` is one JSON value, without space around it.
fn parse(text: &str, depth: usize) -> Result<Parsed, JsonError> {
    if depth > MAX_DEPTH {
        return Err(JsonError::custom("nested deeper than 64 levels"));
    }
    match (Json::parse(text), text.bytes().next()) {
        (Ok(value), _) => Ok(Parsed { text: json::to_string(&value)?, value }),
        (_, Some(b'-' | b'0'..=b'9')) => Ok(Parsed { value: text.into(), text: text.into() }),
        (_, Some(b'{')) => {
            let (members, text) = members(text, depth)?;
            let values = members.into_iter().map(|(key, parsed)| (key, parsed.value));
            Ok(Parsed { value: Json::Object(values.collect()), text })
        }
        (_, Some(b'[')) => {
            let items = serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter();
            let (values, texts): (Vec<_>, Vec<_>) = items
                .map(|item| parse(item.get(), depth + 1).map(|it| (it.value, it.text)))
                .collect::<Result<_, _>>()?;
            Ok(Parsed { value: Json::Array(values), text: format!("[{}]", texts.join(",")) })
        }
        (Err(error), _) => Err(error),
    }
}

/// An object whose values are not parsed yet, and none of whose keys is repeated.
#[derive(Default)]
pub(super) struct Members<'a>(pub BTreeMap<SmolStr, &'a RawValue>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = access.next_entry::<SmolStr, _>()? {
            if self.0.insert(key.clone(), value).is_some() {
                return Err(de::Error::custom(format_args!("the key {key:?} is repeated")));
            }
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_keeps_its_digits_in_the_text_and_becomes_a_string_in_the_value() {
        let (members, text) =
            members(r#"{ "b": [1, {"z": 1e-07, "y": "\u00e9"}], "a": 2.50 }"#, 0).unwrap();
        assert_eq!(text, r#"{"a":2.50,"b":[1,{"y":"é","z":1e-07}]}"#);
        assert_eq!(json::to_string(&members["b"].value).unwrap(), r#"[1,{"y":"é","z":"1e-07"}]"#);
    }

    #[test]
    fn repeated_keys_and_deep_nesting_are_refused_beside_a_float_too() {
        let deep = format!(r#"{{"a":{}0.5{}}}"#, "[".repeat(500), "]".repeat(500));
        for (text, cause) in [(r#"{"a":[{"k":0.5,"k":1}]}"#, "repeated"), (&deep, "deeper")] {
            assert!(members(text, 0).is_err_and(|error| error.to_string().contains(cause)));
        }
    }
}
