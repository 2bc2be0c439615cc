//! The reader of JSON as Python writes it.

use std::io::BufReader;

use operatebench::projections::pyjson::{Reader, Value};

pub fn seeds() -> Vec<Vec<u8>> {
    let library = include_str!("../../../examples/systembench/library.json");
    let corners =
        r#"[-0, -0.0, 1e-5, 1E22, 18446744073709551616, "\ud83d\ude00\u007f\/", {"é": 1}]"#;
    vec![library.into(), corners.into()]
}

/// It takes what `serde_json` takes, but for its own limits, and reads the same values. A tree and
/// a stream in pieces give one canonical text, which gives itself.
pub fn check(input: &[u8]) {
    let mut pieces = Reader::new(BufReader::with_capacity(3, input));
    let mut buffer = Vec::new();
    let streamed = pieces.canonical(&mut buffer).and_then(|text| pieces.end().map(|()| text));
    let Ok(text) = str::from_utf8(input) else { return assert!(streamed.is_err()) };
    let theirs = serde_json::from_str::<serde_json::Value>(text);
    match Value::parse(text) {
        Ok(ours) => {
            let canonical = ours.canonical();
            assert_eq!(streamed.unwrap(), canonical);
            assert_eq!(Value::parse(&canonical).unwrap().canonical(), canonical);
            match theirs {
                Ok(theirs) => assert!(agree(&ours, &theirs)),
                Err(cause) => assert!(cause.to_string().contains("out of range"), "{cause}"),
            }
        }
        Err(error) if error.cause.contains("limit of 64 levels") => {}
        Err(error) => {
            assert!(streamed.is_err());
            let is_own_limit =
                ["is repeated", "too large"].iter().any(|it| error.cause.contains(it));
            assert!(theirs.is_err() || is_own_limit, "{error}");
        }
    }
}

fn agree(ours: &Value, theirs: &serde_json::Value) -> bool {
    match ours {
        Value::Null => theirs.is_null(),
        Value::Bool(flag) => theirs == flag,
        Value::Text(text) => theirs == text.as_str(),
        Value::Int(number) if theirs.is_i64() => theirs == number,
        Value::Array(items) => theirs.as_array().is_some_and(|others| {
            items.len() == others.len() && items.iter().zip(others).all(|(a, b)| agree(a, b))
        }),
        Value::Object(members) => {
            theirs.as_object().is_some_and(|others| members.iter().len() == others.len())
                && members.iter().all(|(key, value)| agree(value, &theirs[key]))
        }
        // `serde_json` does not promise to round correctly.
        number => (number.as_f64().zip(theirs.as_f64()))
            .is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-14 + 1e-300),
    }
}
