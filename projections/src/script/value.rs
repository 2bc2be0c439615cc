//! The values that go into a script and come out of it. They are exactly those of canonical JSON.

use std::{fmt, sync::Arc};

use operatebench_ledger::{
    Instant,
    json::{self, Json, Object},
};
use rhai::{Array, Dynamic, FnPtr, ImmutableString, Map};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, SeqAccess, Visitor},
};

use super::{
    error::Outcome,
    meter::{self, Overrun, charge},
};

/// A value of a script. Its maps are shared, so a copy is cheap.
#[derive(Debug, Clone, Default)]
pub struct Value(pub(super) Dynamic);

/// A map that copies share. Rhai would copy a whole episode each time that it is passed on.
/// A script sees an ordinary map: the first change turns its own copy into one.
#[derive(Debug, Clone)]
pub(super) struct Frozen {
    pub entries: Arc<Map>,
    /// Whether the variable that holds it can never change.
    pub is_fixed: bool,
    /// Whether it has every key that it could have, so that asking for another is a mistake.
    pub is_closed: bool,
    size: Size,
}

/// A number that is not whole, or too large. It can be compared, and is kept and shown as text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fraction(pub f64);

/// How large a value is.
#[derive(Debug, Clone, Copy)]
pub(super) struct Size {
    /// The bytes that a copy takes, or that its strings make a function read.
    pub copied: usize,
    /// The bytes with every shared map written out.
    pub whole: usize,
    depth: usize,
}

/// Marks the shared variable through which a host gets a changed argument back.
const LENT: i32 = 1;

impl Size {
    /// Leaves room above the deepest record.
    pub const DEEPEST: usize = json::MAX_DEPTH + 8;
    const SLOT: usize = 16;

    /// Ends the call if `value` is nested too deeply, since Rhai copies and drops by recursion.
    pub fn of(value: &Dynamic) -> Outcome<Self> {
        Self::at(value, 0)
    }

    fn at(value: &Dynamic, level: usize) -> Outcome<Self> {
        let flat = |bytes| Self { copied: bytes, whole: bytes, depth: 0 };
        let size = if level > Self::DEEPEST {
            flat(0)
        } else if let Some(text) = value.read_lock::<ImmutableString>() {
            flat(Self::SLOT + text.len())
        } else if let Some(map) = value.read_lock::<Frozen>() {
            Self { copied: 4 * Self::SLOT, ..map.size }
        } else if let Some(items) = value.read_lock::<Array>() {
            Self::around(items.iter(), 4 * Self::SLOT, level)?
        } else if let Some(map) = value.read_lock::<Map>() {
            Self::of_map(&map, level)?
        } else if let Some(closure) = value.read_lock::<FnPtr>() {
            // What it captures is shared, and is paid for where it is read.
            flat(Self::SLOT * (16 + closure.curry().len()))
        } else if value.is::<Fraction>() {
            // Written out, the largest has over 300 digits.
            Self { whole: 24 * Self::SLOT, ..flat(2 * Self::SLOT) }
        } else {
            flat(Self::SLOT)
        };
        if level + size.depth > Self::DEEPEST {
            return meter::overrun(Some(Overrun::Depth));
        }
        Ok(size)
    }

    fn of_map(map: &Map, level: usize) -> Outcome<Self> {
        // A tree's smallest node has room for eleven entries.
        let keys: usize = map.keys().map(|key| 3 * Self::SLOT + key.len()).sum();
        let size = Self::around(map.values(), keys, level)?;
        Ok(Self { copied: size.copied + 28 * Self::SLOT, ..size })
    }

    fn around<'a>(
        mut items: impl Iterator<Item = &'a Dynamic>,
        own: usize,
        level: usize,
    ) -> Outcome<Self> {
        items.try_fold(Self { copied: own, whole: own, depth: 1 }, |all, item| {
            let size = Self::at(item, level + 1)?;
            Ok(Self {
                copied: all.copied + size.copied,
                whole: all.whole.saturating_add(size.whole),
                depth: all.depth.max(size.depth + 1),
            })
        })
    }
}

impl Frozen {
    fn of(entries: Map) -> Outcome<Dynamic> {
        let size = Size::of_map(&entries, 0)?;
        Ok(Dynamic::from(Self { entries: entries.into(), is_fixed: false, is_closed: false, size }))
    }

    /// Makes `value` an ordinary map, if it is a shared one.
    pub fn thaw(value: &mut Dynamic) -> Outcome<()> {
        let entries = value.read_lock::<Self>().map(|it| it.entries.clone());
        let Some(entries) = entries else { return Ok(()) };
        let thawed = meter::paid(Map::clone(&entries).into())?;
        *value.write_lock::<Dynamic>().ok_or("the map is in use")? = thawed;
        Ok(())
    }
}

/// Calls `then` with the entries of `value`, if it is a map of either kind.
pub(super) fn with_map<T>(value: &Dynamic, then: impl FnOnce(&Map) -> T) -> Option<T> {
    match value.read_lock::<Frozen>() {
        Some(frozen) => Some(then(&frozen.entries)),
        None => value.read_lock::<Map>().map(|map| then(&map)),
    }
}

/// `value` as JSON, once that is paid for.
pub(super) fn to_json(value: &Dynamic) -> Outcome<Json> {
    charge(Size::of(value)?.whole)?;
    written(value)
}

fn written(value: &Dynamic) -> Outcome<Json> {
    let members = |map: &Map| -> Outcome<Object> {
        map.iter().map(|(key, it)| Ok((key.as_str().into(), written(it)?))).collect()
    };
    Ok(if let Some(text) = value.read_lock::<ImmutableString>() {
        text.as_str().into()
    } else if let Some(members) = with_map(value, members) {
        Json::Object(members?)
    } else if let Some(items) = value.read_lock::<Array>() {
        Json::Array(items.iter().map(written).collect::<Outcome<_>>()?)
    } else if let Ok(letter) = value.as_char() {
        letter.to_string().as_str().into()
    } else if let Some(number) = value.read_lock::<Fraction>() {
        number.0.to_string().as_str().into()
    } else if value.is_unit() {
        Json::Null
    } else {
        let scalar = value.as_int().map(Json::Int).or_else(|_| value.as_bool().map(Json::Bool));
        scalar.map_err(|_| "a range or a function is no data, and cannot be kept or shown")?
    })
}

/// `value` as a script prints it: text as it is, and all else as JSON.
pub(super) fn shown(value: &Dynamic) -> Outcome<String> {
    Ok(match to_json(value)? {
        Json::Null => String::new(),
        Json::Text(text) => text.into(),
        other => json::to_string(&other).map_err(|cause| cause.to_string())?,
    })
}

impl Value {
    /// A map with these entries.
    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value.0)).collect();
        Self(Frozen::of(entries).unwrap_or_default())
    }

    /// The same map, in a variable that no script can change.
    #[must_use]
    pub fn fixed(mut self) -> Self {
        self.0.write_lock::<Frozen>().into_iter().for_each(|mut it| it.is_fixed = true);
        self
    }

    /// The same map, of which a key that it lacks is an error in every language.
    #[must_use]
    pub fn closed(mut self) -> Self {
        self.0.write_lock::<Frozen>().into_iter().for_each(|mut it| it.is_closed = true);
        self
    }

    /// An argument that keeps what a call does to it. Pass a clone, and then ask [`Self::returned`].
    #[must_use]
    pub fn lent(&self) -> Self {
        let mut shared = self.0.clone().into_shared();
        shared.set_tag(LENT);
        Self(shared)
    }

    pub(super) fn is_lent(value: &Dynamic) -> bool {
        value.tag() == LENT
    }

    /// What has become of a value that was [`Self::lent`].
    ///
    /// # Errors
    /// If it is no longer data, or has grown too deep or above `most_bytes`.
    pub fn returned(mut self, most_bytes: usize) -> Result<Self, String> {
        let taken = self.0.write_lock::<Dynamic>().map(|mut it| std::mem::take(&mut *it));
        let said = |error: Box<_>| super::error::of_run("", &error).cause;
        let value = freeze(taken.unwrap_or_default()).map_err(said)?;
        if Size::of(&value).map_err(said)?.whole > most_bytes {
            return Err(format!("it has grown above the limit of {} KiB", most_bytes >> 10));
        }
        Ok(Self(value))
    }

    /// A script's `value`, once all of it is paid for. Its host can then convert it freely.
    pub(super) fn frozen(value: Dynamic) -> Outcome<Self> {
        charge(Size::of(&value)?.whole)?;
        freeze(value).map(Self)
    }

    pub(super) fn of_number(number: f64) -> Self {
        let is_whole = number.fract() == 0.0 && number.abs() < 9e15;
        if is_whole { (number as i64).into() } else { Self(Dynamic::from(Fraction(number))) }
    }

    /// The text, if it is text.
    pub fn as_str(&self) -> Option<json::Str> {
        self.0.read_lock::<ImmutableString>().map(|it| it.as_str().into())
    }

    /// The number, if it is one.
    pub fn as_int(&self) -> Option<i64> {
        self.0.as_int().ok()
    }

    /// The truth value, if it is one.
    pub fn as_bool(&self) -> Option<bool> {
        self.0.as_bool().ok()
    }

    /// Whether it is `()`.
    pub fn is_nothing(&self) -> bool {
        self.0.is_unit()
    }

    /// The items, if it is a list.
    pub fn items(&self) -> Option<Vec<Self>> {
        self.0.read_lock::<Array>().map(|items| items.iter().cloned().map(Self).collect())
    }

    /// The keys, if it is a map.
    pub fn keys(&self) -> Option<Vec<String>> {
        with_map(&self.0, |map| map.keys().map(ToString::to_string).collect())
    }

    /// Whether it is a map with exactly these `keys`, which are sorted.
    pub fn has_keys<'a>(&self, keys: impl Iterator<Item = &'a str>) -> bool {
        with_map(&self.0, |map| map.keys().map(|it| it.as_bytes()).eq(keys.map(str::as_bytes)))
            .unwrap_or(false)
    }

    /// About how many bytes it takes once it is written out.
    pub fn bytes(&self) -> usize {
        Size::of(&self.0).map_or(0, |size| size.whole)
    }

    /// The value under `key`, if it is a map that has one.
    pub fn get(&self, key: &str) -> Option<Self> {
        with_map(&self.0, |map| map.get(key).cloned().map(Self))?
    }

    /// The same value as JSON.
    pub fn to_json(&self) -> Json {
        written(&self.0).expect("a value holds only data")
    }
}

/// `value` with all its maps shared, if it holds only data.
fn freeze(value: Dynamic) -> Outcome<Dynamic> {
    let value = value.flatten();
    if value.is_array() {
        let items = value.cast::<Array>().into_iter().map(freeze);
        Ok(items.collect::<Outcome<Array>>()?.into())
    } else if value.is_map() {
        let entries = value.cast::<Map>().into_iter().map(|(key, it)| Ok((key, freeze(it)?)));
        Frozen::of(entries.collect::<Outcome<_>>()?)
    } else if value.is::<Frozen>() {
        Ok(Dynamic::from(Frozen { is_fixed: false, ..value.cast() }))
    } else if value.is_string() {
        Ok(value)
    } else {
        Ok(Value::from(&written(&value)?).0)
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        Self::deserialize(json).unwrap_or_default()
    }
}

impl From<&crate::Payload> for Value {
    fn from(payload: &crate::Payload) -> Self {
        Self::map(payload.fields().map(|(name, value)| (name, value.into())))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self(ImmutableString::from(text).into())
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self(number.into())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self(flag.into())
    }
}

impl From<Instant> for Value {
    fn from(instant: Instant) -> Self {
        instant.to_string().as_str().into()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map(Into::into).unwrap_or_default()
    }
}

impl FromIterator<Self> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self(items.into_iter().map(|it| it.0).collect::<Array>().into())
    }
}

/// Reads any JSON.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Build)
    }
}

struct Build;

impl<'de> Visitor<'de> for Build {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::default())
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or_else(|_| Value::of_number(number as f64), Value::from))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::of_number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Map::new();
        while let Some((key, value)) = access.next_entry::<json::Str, Value>()? {
            entries.insert(key.as_str().into(), value.0);
        }
        Frozen::of(entries).map(Value).map_err(|_| de::Error::custom("it is nested too deeply"))
    }
}
