use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn canonical(text: &str) -> String {
    to_string(&Json::parse(text).unwrap()).unwrap()
}

#[test]
fn keys_sort_by_code_point_not_by_utf16_unit_or_escape() {
    let text = canonical(r#"{"\ud800\udc00":1,"\uffff":2,"a!":3,"a":4,"\n":5,"\"":6," ":7}"#);
    assert_eq!(
        text,
        "{\"\\n\":5,\" \":7,\"\\\"\":6,\"a\":4,\"a!\":3,\"\u{ffff}\":2,\"\u{10000}\":1}"
    );
}

#[test]
fn strings_use_the_shortest_escapes() {
    let text = canonical(r#""\u0008\u000c\u000a\u000d\u0009\u001F\/\u007f\u2028""#);
    assert_eq!(text, "\"\\b\\f\\n\\r\\t\\u001f/\u{7f}\u{2028}\"");
}

#[test]
fn struct_fields_are_sorted_at_every_depth() {
    #[derive(Serialize)]
    enum Shape {
        Box { width: u8, height: Option<Canonical>, inner: Vec<Shape> },
        Dot,
    }
    let height = Some(Canonical::of(&[1, 2]).unwrap());
    let inner = vec![Shape::Dot, Shape::Box { width: 1, height: None, inner: vec![] }];
    assert_eq!(
        to_string(&Shape::Box { width: 2, height, inner }).unwrap(),
        r#"{"Box":{"height":[1,2],"inner":["Dot",{"Box":{"height":null,"inner":[],"width":1}}],"width":2}}"#
    );
}

#[test]
fn the_reader_refuses_a_value_of_another_shape() {
    #[derive(Debug, PartialEq, serde::Deserialize)]
    enum Shape {
        Line(Size, Option<i8>),
        Dot,
    }
    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Size {
        width: u8,
    }
    let read = from_checked::<Vec<Shape>>;
    assert_eq!(
        read(r#"["Dot",{"Line":[{"other":[{"]":"\""}],"width":2},-3]}]"#),
        Ok(vec![Shape::Dot, Shape::Line(Size { width: 2 }, Some(-3))])
    );
    for text in [
        r#"[{"Line":[[2],null]}]"#,
        r#"[{"Line":[{"width":256},null]}]"#,
        r#"[{"Line":[{"width":2},null,0]}]"#,
        r#"[{"Line":[{"width":2}]}]"#,
        r#"[{"Dot":null,"Line":0}]"#,
        r#"["Line"]"#,
        "[{}]",
        "[7]",
    ] {
        assert!(check(text).is_ok() && read(text).is_err(), "{text}");
    }
}

#[test]
fn values_without_a_canonical_form_are_refused() {
    let deep = |levels| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
    assert_eq!(canonical(&deep(64)), deep(64));
    for text in
        ["1.0", "1e3", "-0", "9223372036854775808", r#"{"a":1,"a":1}"#, r#""\ud800""#, &deep(65)]
    {
        assert!(Json::parse(text).is_err(), "{text}");
        assert!(check(text).is_err(), "{text}");
    }
    assert!(to_string(&0.5).is_err());
    assert!(to_string(&u64::MAX).is_err());
    assert!(to_string(&std::collections::BTreeMap::from([(1, 2)])).is_err());
}

#[test]
fn other_spellings_of_good_values_are_not_canonical() {
    for text in [
        r#"{"b":1,"a":2}"#,
        r#"{"a": 1}"#,
        "1\n",
        r#""\u0041""#,
        r#""\/""#,
        r#""\u000a""#,
        r#""\u001F""#,
    ] {
        assert!(Json::parse(text).is_ok(), "{text}");
        assert!(check(text).is_err(), "{text}");
    }
}

#[test]
fn one_member_is_found_without_reading_the_others() {
    let value = Json::parse(r#"{"a":{"\"":[7],"b":"}"},"c":1}"#).unwrap();
    let value = Canonical::of(&value).unwrap();
    assert_eq!(value.keys().unwrap().collect::<Vec<_>>(), ["a", "c"]);
    assert_eq!(value.find(&["a", "\""]), Some([7]));
    assert_eq!(value.find(&["a", "b"]), Some("}"));
    for path in [&["a"][..], &["b"], &["c", "a"], &["a", "\"", "0"]] {
        assert_eq!(value.find::<u8>(path), None, "{path:?}");
    }
    assert!(Canonical::of(&["a"]).unwrap().keys().is_none());
}

#[test]
fn escapes_and_brackets_in_strings_count_wherever_a_block_ends() {
    for padding in 0..2 * lanes::BLOCK {
        for tricky in ["\\", "\"", "\\\"", "\\\\]", "\"]\"", "[{\n"] {
            let first = [format!("{}{tricky}", "x".repeat(padding)), "]".into()];
            let text = to_string(&(&first, 7)).unwrap();
            let (passed, after): (Canonical, u8) = from_checked(&text).unwrap();
            assert_eq!((passed.decode(), after), (Ok(first), 7), "{text}");
            for cut in padding..text.len() {
                assert!(check(&text[..cut]).is_err(), "{}", &text[..cut]);
            }
        }
    }
}

fn any_json() -> impl Strategy<Value = Json> {
    let text = || "[ab\\[\\]{}\"\\\\\u{0}-\u{21}é\u{ffff}\u{10000}]{0,12}";
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::Bool),
        prop_oneof![any::<i64>(), Just(i64::MIN), Just(i64::MAX), -2..12i64].prop_map(Json::Int),
        text().prop_map(|text| Json::Text(text.into())),
    ];
    leaf.prop_recursive(4, 32, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Json::Array),
            prop::collection::btree_map(text().prop_map_into(), inner, 0..5).prop_map(Json::Object),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    /// `serde_json` writes sorted maps in the same form, so it serves as a second opinion.
    #[test]
    fn writing_agrees_with_serde_json_and_reads_back(value in any_json()) {
        let text = to_string(&value).unwrap();
        prop_assert_eq!(&text, &serde_json::to_string(&value).unwrap());
        prop_assert_eq!(Json::parse(&text).unwrap(), value);
    }

    #[test]
    fn the_reader_gives_back_a_value_or_its_text_or_passes_it(value in any_json()) {
        let text = to_string(&[&value; 4]).unwrap();
        let (read, whole, _, raw): (Json, Canonical, de::IgnoredAny, &serde_json::value::RawValue) =
            from_checked(&text).unwrap();
        prop_assert_eq!(&whole, &Canonical::of(&value).unwrap());
        prop_assert_eq!(raw.get(), whole.as_str());
        prop_assert_eq!(serde_json::to_string(&whole).unwrap(), whole.as_str());
        prop_assert_eq!(serde_json::from_str::<Canonical>(raw.get()).unwrap(), whole);
        prop_assert_eq!(read, value);
    }

    #[test]
    fn the_scanner_accepts_exactly_what_the_writer_would_write(
        value in any_json(),
        place: prop::sample::Index,
        byte in 0u8..128,
    ) {
        let mut bytes = to_string(&value).unwrap().into_bytes();
        let at = place.index(bytes.len());
        bytes[at] = byte;
        if let Ok(text) = str::from_utf8(&bytes) {
            let rewritten = Json::parse(text).map(|value| serde_json::to_string(&value).unwrap());
            prop_assert_eq!(check(text).is_ok(), rewritten.as_deref() == Ok(text));
        }
    }
}
