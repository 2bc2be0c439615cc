//! Inputs read as edits to a sound document, so that they get past its syntax and its hashes.

use operatebench::ledger::{Instant, Minutes};
use serde_json::{Value, json};

/// One input for each of `count` samples, whose one edit is the fuzzer's to vary.
pub fn seeds(count: usize) -> Vec<Vec<u8>> {
    let seed =
        |number| [&u16::try_from(number).unwrap().to_le_bytes()[..], &[9, 0, 0, 0, 0]].concat();
    (0..count).map(seed).collect()
}

/// The sample that the first two bytes of `input` choose, and the edits after them.
pub fn choose<'s, 'i, T>(samples: &'s [T], input: &'i [u8]) -> Option<(&'s T, &'i [u8])> {
    let (number, edits) = input.split_first_chunk()?;
    Some((&samples[usize::from(u16::from_le_bytes(*number)) % samples.len()], edits))
}

/// `original` after `edits`, each five bytes: where, what, and with which operand.
pub fn apply(original: &Value, edits: &[u8]) -> Value {
    let mut edited = original.clone();
    let mut parts = Vec::new();
    list("", original, &mut parts);
    for &[a, b, operation, c, d] in edits.as_chunks().0 {
        let [place, operand] = [[a, b], [c, d]].map(|it| usize::from(u16::from_le_bytes(it)));
        let Some((key, value)) = find("", &mut edited, &mut (place % parts.len())) else {
            continue;
        };
        let step = i64::from(i16::from_le_bytes([c, d]));
        match operation % 8 {
            0..=2 => vary(value, step, operation),
            3 => *value = extreme(operand),
            4 => *value = parts[operand % parts.len()].1.clone(),
            // What stands under the same key elsewhere is the likeliest to be taken.
            _ => {
                let alike: Vec<_> = parts.iter().filter(|part| part.0 == key).collect();
                *value =
                    alike.get(operand % alike.len().max(1)).map_or(Value::Null, |it| it.1.clone());
            }
        }
    }
    edited
}

fn list<'v>(key: &'v str, value: &'v Value, parts: &mut Vec<(&'v str, &'v Value)>) {
    parts.push((key, value));
    match value {
        Value::Array(items) => items.iter().for_each(|item| list(key, item, parts)),
        Value::Object(members) => members.iter().for_each(|(key, it)| list(key, it, parts)),
        _ => {}
    }
}

/// The part that comes `skip` places after `value` in the order of [`list`], and its key.
fn find<'v>(
    key: &'v str,
    value: &'v mut Value,
    skip: &mut usize,
) -> Option<(&'v str, &'v mut Value)> {
    let Some(left) = skip.checked_sub(1) else { return Some((key, value)) };
    *skip = left;
    match value {
        Value::Array(items) => items.iter_mut().find_map(|item| find(key, item, skip)),
        Value::Object(members) => members.iter_mut().find_map(|(key, it)| find(key, it, skip)),
        _ => None,
    }
}

/// A small change that keeps the type.
fn vary(value: &mut Value, step: i64, how: u8) {
    let [first, second] = (step as u16).to_le_bytes().map(usize::from);
    match value {
        Value::Null => *value = step.into(),
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) => {
            let extremes =
                [0, -1, i64::MIN, i64::MAX, i32::MAX.into(), u32::MAX.into(), i64::MAX / 2];
            let moved = number.as_i64().unwrap_or_default().wrapping_add(step);
            *value = extremes.get(first % 16).map_or(moved, |it| *it).into();
        }
        Value::String(text) => match text.parse::<Instant>() {
            Ok(at) => *text = (at + Minutes(step << (how / 8))).to_string(),
            Err(_) => {
                text.truncate(text.floor_char_boundary(first));
                text.push(char::from(second as u8));
            }
        },
        Value::Array(items) if !items.is_empty() => {
            let first = first % items.len();
            let second = second % items.len();
            match how % 8 {
                0 => drop(items.remove(first)),
                1 => items.insert(second, items[first].clone()),
                _ => items.swap(first, second),
            }
        }
        Value::Object(members) if !members.is_empty() => {
            let key = members.keys().nth(first % members.len()).cloned().unwrap();
            members.remove(&key);
        }
        _ => {}
    }
}

fn extreme(number: usize) -> Value {
    let mut extremes = json!([
        null,
        true,
        0,
        -1,
        i64::MIN,
        i64::MAX,
        u32::MAX,
        "",
        "é\u{0}\u{2028}\u{feff}",
        [],
        {},
        Instant::MIN,
        Instant::MAX,
        "0000-01-01",
        "9999-12-31",
    ]);
    let count = extremes.as_array().unwrap().len();
    extremes[number % count].take()
}
