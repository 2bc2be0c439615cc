//! The functions that every script has. Each pays for what it makes.

use std::{any::TypeId, collections::BTreeSet, ops::Range};

use operatebench_ledger::{
    Instant, Minutes,
    json::{self, Json},
};
use rhai::{
    Array, Dynamic, Engine, FnPtr, FuncRegistration, ImmutableString, Map, NativeCallContext,
    packages::{
        ArithmeticPackage, BasicArrayPackage, BasicIteratorPackage, BasicMapPackage,
        BasicMathPackage, LogicPackage, Package,
    },
};

use super::{
    Value,
    error::Outcome,
    meter::{charge, paid},
    value::{Fraction, Frozen, shown, to_json, with_map},
};
use crate::input::unknown_name;

/// The functions that a script may call. Rhai's packages have others, which are refused by name.
pub(super) const NAMES: &str = "abs after all append call chars chop clear contains days dedup \
    difference digest drain ends_with extract filter find find_map for_each get hours index_of \
    insert intersection is_empty is_even is_odd is_subset is_zero join keys len map max min \
    minutes_between mixin number parse_int parse_json pop push range reduce remove replace retain reverse \
    set shift sign some sort split starts_with sub_string sum to_json to_lower to_string to_upper \
    trim truncate type_of union unique values zip";

pub(super) fn register(engine: &mut Engine, is_strict: bool) {
    ArithmeticPackage::new().register_into_engine(engine);
    LogicPackage::new().register_into_engine(engine);
    BasicMathPackage::new().register_into_engine(engine);
    BasicIteratorPackage::new().register_into_engine(engine);
    BasicArrayPackage::new().register_into_engine(engine);
    BasicMapPackage::new().register_into_engine(engine);
    // `reduce` also takes a function's name as text, and so could reach this one.
    engine.register_fn("pad", |_: &mut Array, _: i64, _: Dynamic| -> Outcome<()> {
        Err("there is no function `pad`".into())
    });
    ranges(engine);
    fractions(engine);
    shared_maps(engine, is_strict);
    texts(engine);
    data(engine);
}

/// Without these, a fraction would be neither above nor below any number.
fn fractions(engine: &mut Engine) {
    type Comparison = fn(&f64, &f64) -> bool;
    let operators: [(_, Comparison); 6] = [
        ("<", f64::lt),
        ("<=", f64::le),
        (">", f64::gt),
        (">=", f64::ge),
        ("==", f64::eq),
        ("!=", f64::ne),
    ];
    for (name, holds) in operators {
        engine
            .register_fn(name, move |a: Fraction, b: Fraction| holds(&a.0, &b.0))
            .register_fn(name, move |a: Fraction, b: i64| holds(&a.0, &(b as f64)))
            .register_fn(name, move |a: i64, b: Fraction| holds(&(a as f64), &b.0));
    }
    engine.register_type_with_name::<Fraction>("fraction").register_fn(
        "number",
        |value: Dynamic| {
            let Some(text) = value.clone().try_cast::<ImmutableString>() else {
                return if value.is_int() || value.is::<Fraction>() {
                    value
                } else {
                    Dynamic::UNIT
                };
            };
            let number = text.trim().parse::<f64>().ok().filter(|it| it.is_finite());
            Value::from(number.map(Value::of_number)).0
        },
    );
}

/// Lets a range be mapped and filtered as a list is. Each `push` pays for the whole list.
fn ranges(engine: &mut Engine) {
    for name in ["map", "filter"] {
        let of_items = move |context: NativeCallContext, range: Range<i64>, each: FnPtr| {
            charge(range.size_hint().0.saturating_mul(16))?;
            let mut items = Dynamic::from(range.map(Dynamic::from).collect::<Array>());
            context.call_native_fn_raw(name, true, &mut [&mut items, &mut each.into()])
        };
        engine.register_fn(name, of_items);
    }
}

/// Makes a [`Frozen`] map behave as any other.
fn shared_maps(engine: &mut Engine, is_strict: bool) {
    let get = |map: &mut Frozen, key: &str| paid(map.entries.get(key).cloned().unwrap_or_default());
    engine
        .register_type_with_name::<Frozen>("map")
        .register_indexer_get(move |map: &mut Frozen, key: &str| {
            if (is_strict || map.is_closed) && !map.entries.contains_key(key) {
                let keys = map.entries.keys().take(200).map(|it| it.as_str());
                return charge(1 << 16).and(Err(unknown_name("key", key, keys).into()));
            }
            get(map, key)
        })
        .register_fn("get", get)
        .register_fn("contains", |map: &mut Frozen, key: &str| map.entries.contains_key(key))
        .register_fn("len", |map: &mut Frozen| map.entries.len() as i64)
        .register_fn("is_empty", |map: &mut Frozen| map.entries.is_empty())
        .register_fn("keys", |map: &mut Frozen| {
            paid(map.entries.keys().map(|it| it.as_str().into()).collect::<Array>().into())
        })
        .register_fn("values", |map: &mut Frozen| {
            paid(map.entries.values().cloned().collect::<Array>().into())
        });

    let [frozen, any] = [TypeId::of::<Frozen>(), TypeId::of::<Dynamic>()];
    for types in [[frozen, any], [any, frozen]] {
        for (name, if_equal) in [("==", true), ("!=", false)] {
            engine.register_raw_fn(name, types, move |_, args| {
                let are_maps = args.iter().all(|it| with_map(it, |_| ()).is_some());
                Ok((are_maps && to_json(args[0])? == to_json(args[1])?) == if_equal)
            });
        }
    }
    let map = TypeId::of::<Map>();
    let changing: [(&str, &[TypeId]); 5] = [
        ("remove", &[frozen, any]),
        ("set", &[frozen, any, any]),
        ("clear", &[frozen]),
        ("filter", &[frozen, any]),
        ("retain", &[frozen, any]),
    ];
    let merging = ["+", "+=", "mixin"].into_iter();
    let pairs = [[frozen, frozen], [frozen, map], [map, frozen]];
    let merging = merging.flat_map(|name| pairs.iter().map(move |types| (name, &types[..])));
    for (name, types) in changing.into_iter().chain(merging) {
        engine.register_raw_fn(name, types, move |context, args| {
            args.iter_mut().take(2).try_for_each(|it| Frozen::thaw(it))?;
            context.call_native_fn_raw(name, true, args)
        });
    }
    // Rhai writes a value back after any method of it, so this must be allowed on constants too.
    let set = |_: Option<NativeCallContext>, args: &mut [&mut Dynamic]| {
        let (key, value) = (args[1].take().cast::<ImmutableString>(), args[2].take());
        if !args[0].is_read_only() {
            Frozen::thaw(args[0])?;
            args[0].write_lock::<Map>().ok_or("the map is in use")?.insert(key.into(), value);
        }
        Ok(Dynamic::UNIT)
    };
    let func = rhai::RhaiFunc::Method {
        func: std::sync::Arc::new(set),
        has_context: false,
        is_pure: true,
        is_volatile: false,
    };
    let mut module = rhai::Module::new();
    let types = [frozen, TypeId::of::<ImmutableString>(), any];
    FuncRegistration::new("index$set$").set_into_module_raw(&mut module, types, func);
    engine.register_global_module(module.into());
}

fn texts(engine: &mut Engine) {
    let made = |text: String| paid(text.into());
    let position =
        |text: &str, at: Option<usize>| at.map_or(-1, |at| text[..at].chars().count() as i64);
    let part = move |text: &str, start: i64, count: i64| {
        let length = text.chars().count() as i64;
        let start = if start < 0 { length.saturating_add(start).max(0) } else { start };
        made(text.chars().skip(start as usize).take(count.max(0) as usize).collect())
    };
    let pieces = |pieces: &mut dyn Iterator<Item = &str>| {
        pieces.map(|it| charge(64 + it.len()).map(|()| it.into())).collect::<Outcome<Array>>()
    };
    engine
        .register_fn("len", |text: &str| text.chars().count() as i64)
        .register_get("len", |text: &mut ImmutableString| text.chars().count() as i64)
        .register_fn("is_empty", |text: &str| text.is_empty())
        .register_fn("contains", |text: &str, part: &str| text.contains(part))
        .register_fn("contains", |text: &str, letter: char| text.contains(letter))
        .register_fn("starts_with", |text: &str, start: &str| text.starts_with(start))
        .register_fn("ends_with", |text: &str, end: &str| text.ends_with(end))
        .register_fn("index_of", move |text: &str, part: &str| position(text, text.find(part)))
        .register_fn("to_lower", move |text: &str| made(text.to_lowercase()))
        .register_fn("to_upper", move |text: &str| made(text.to_uppercase()))
        .register_fn("sub_string", part)
        .register_fn("sub_string", move |text: &str, start: i64| part(text, start, i64::MAX))
        .register_fn("split", move |text: &str| pieces(&mut text.split_whitespace()))
        .register_fn("split", move |text: &str, by: &str| pieces(&mut text.split(by)))
        .register_fn("split", move |text: &str, by: char| pieces(&mut text.split(by)))
        .register_fn("chars", |text: &str| {
            charge(16 * text.len()).map(|()| text.chars().map(Dynamic::from).collect::<Array>())
        })
        .register_fn("to_string", move |value: Dynamic| made(shown(&value)?))
        .register_fn("+", move |text: &str, value: Dynamic| made(text.to_owned() + &shown(&value)?))
        .register_fn("+", move |number: i64, text: &str| made(format!("{number}{text}")));
    // In Rhai these change the text and give nothing. Here they also give it, as people expect.
    FuncRegistration::new("trim").with_purity(true).register_into_engine(
        engine,
        |text: &mut ImmutableString| {
            *text = text.trim().into();
            paid(text.clone().into())
        },
    );
    FuncRegistration::new("replace").with_purity(true).register_into_engine(
        engine,
        |text: &mut ImmutableString, old: &str, new: &str| -> Outcome<ImmutableString> {
            charge(text.matches(old).count().saturating_mul(new.len()).saturating_add(text.len()))?;
            *text = text.replace(old, new).into();
            Ok(text.clone())
        },
    );
}

/// Instants, sets, digests and JSON.
fn data(engine: &mut Engine) {
    let instant = |text: &str| -> Outcome<Instant> {
        text.parse().map_err(|cause| format!("`{text:.40}` is no instant: {cause}").into())
    };
    let times = |count: i64, minutes: i64| -> Outcome<i64> {
        count.checked_mul(minutes).ok_or_else(|| "the duration is too long".into())
    };
    let set = |items: Array| items.iter().map(to_json).collect::<Outcome<BTreeSet<Json>>>();
    let list =
        |items: &mut dyn Iterator<Item = &Json>| paid(items.map(Value::from).collect::<Value>().0);
    let canonical = |value: &Dynamic| -> Outcome<String> {
        json::to_string(&to_json(value)?).map_err(|cause| cause.to_string().into())
    };
    engine
        .register_fn("after", move |start: &str, minutes: i64| {
            instant(start).map(|start| (start + Minutes(minutes)).to_string())
        })
        .register_fn("minutes_between", move |start: &str, end: &str| -> Outcome<i64> {
            Ok(instant(end)?.since(instant(start)?).0)
        })
        .register_fn("hours", move |count: i64| times(count, 60))
        .register_fn("days", move |count: i64| times(count, 24 * 60))
        .register_fn("unique", move |items: Array| list(&mut set(items)?.iter()))
        .register_fn("union", move |a: Array, b: Array| list(&mut set(a)?.union(&set(b)?)))
        .register_fn("intersection", move |a: Array, b: Array| {
            list(&mut set(a)?.intersection(&set(b)?))
        })
        .register_fn("difference", move |a: Array, b: Array| {
            list(&mut set(a)?.difference(&set(b)?))
        })
        .register_fn("is_subset", move |a: Array, b: Array| -> Outcome<bool> {
            Ok(set(a)?.is_subset(&set(b)?))
        })
        .register_fn("sum", |items: Array| -> Outcome<i64> {
            let sum = items.iter().try_fold(0, |sum: i64, it| sum.checked_add(it.as_int().ok()?));
            sum.ok_or_else(|| "sum() takes whole numbers whose sum fits in 64 bits".into())
        })
        .register_fn("join", |items: Array, glue: &str| -> Outcome<String> {
            charge(items.len().saturating_mul(glue.len()))?;
            Ok(items.iter().map(shown).collect::<Outcome<Vec<_>>>()?.join(glue))
        })
        .register_fn("digest", move |value: Dynamic| {
            canonical(&value).map(|text| operatebench_ledger::Digest::of(text).to_string())
        })
        .register_fn("to_json", move |value: Dynamic| paid(canonical(&value)?.into()))
        .register_fn("to_json", move |map: Map| paid(canonical(&map.into())?.into()))
        .register_fn("parse_json", |text: &str| -> Outcome<Dynamic> {
            // Three bytes of JSON can be a map of several hundred.
            charge(text.len() * 8 + text.matches(['{', '[', ',']).count() * 256)?;
            paid(serde_json::from_str::<Value>(text).unwrap_or_default().0)
        });
}
