//! The values of facts, and how conditions compare them.

use std::{cmp::Ordering, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Operator;

/// Whatever a card's author wrote as a value. `true`, `1` and `1.0` are equal.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Datum(Value);

impl Datum {
    /// Whether `self operator other` holds; `None` if that would order unlike types.
    pub(super) fn satisfies(&self, operator: Operator, other: &Self) -> Option<bool> {
        let order = || order(&self.0, &other.0);
        Some(match operator {
            Operator::Eq => self == other,
            Operator::Ne => self != other,
            Operator::Lt => order()?.is_lt(),
            Operator::Lte => order()?.is_le(),
            Operator::Gt => order()?.is_gt(),
            Operator::Gte => order()?.is_ge(),
        })
    }

    pub(super) fn is_null(&self) -> bool {
        self.0.is_null()
    }
}

impl PartialEq for Datum {
    fn eq(&self, other: &Self) -> bool {
        equal(&self.0, &other.0)
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&super::canonical(self))
    }
}

fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Null, Value::Null) => true,
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        _ => order(a, b) == Some(Ordering::Equal),
    }
}

fn order(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Array(a), Value::Array(b)) => match a.iter().zip(b).find(|(a, b)| !equal(a, b)) {
            Some((a, b)) => order(a, b),
            None => Some(a.len().cmp(&b.len())),
        },
        _ => number(a)?.partial_cmp(&number(b)?),
    }
}

/// A number's nearest float, then its whole part, which tells apart integers that share a float.
fn number(value: &Value) -> Option<(f64, i128)> {
    let whole = value.as_bool().map(i64::from).or(value.as_i64());
    let exact = whole.map(|whole| (whole as f64, whole.into()));
    exact.or_else(|| value.as_f64().map(|float| (float, float as i128)))
}

#[cfg(test)]
mod tests {
    use super::{Datum, Operator::*};

    #[test]
    fn numbers_compare_by_value_and_unlike_types_have_no_order() {
        let read = |text| serde_json::from_str::<Datum>(text).unwrap();
        for (a, operator, b, holds) in [
            ("true", Eq, "1.0", Some(true)),
            (r#"{"a":[1,null]}"#, Eq, r#"{"a":[true,null]}"#, Some(true)),
            (r#""1""#, Ne, "1", Some(true)),
            ("2.5", Gt, "2", Some(true)),
            ("2", Lt, "2.0", Some(false)),
            ("2", Lte, "2.0", Some(true)),
            ("9007199254740993", Gt, "9007199254740992", Some(true)),
            (r#""2031-02-01""#, Gte, r#""2031-01-31""#, Some(true)),
            ("[1,2]", Lt, "[1,2,0]", Some(true)),
            (r#""3""#, Lt, "4", None),
            ("null", Lte, "null", None),
        ] {
            assert_eq!(read(a).satisfies(operator, &read(b)), holds, "{a} {operator} {b}");
        }
    }
}
