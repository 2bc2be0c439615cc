use std::io::BufReader;

use super::*;

/// Through the tree, and through the copying reader with a buffer that splits every token.
fn canonical(text: &str) -> Result<String, String> {
    let tree = Value::parse(text).map(|value| value.canonical()).map_err(|error| error.cause);
    let mut reader = Reader::new(BufReader::with_capacity(1, text.as_bytes()));
    let copied = reader.canonical(&mut Vec::new()).map(String::from);
    assert_eq!(copied.and_then(|text| reader.end().map(|()| text)).map_err(|it| it.cause), tree);
    tree
}

#[test]
fn numbers_are_spelled_as_python_spells_them() {
    for (given, spelled) in [
        ("-0", "0"),
        ("-0e0", "-0.0"),
        ("25E-1", "2.5"),
        ("7e15", "7000000000000000.0"),
        ("9999999999999998.0", "9999999999999998.0"),
        ("-12e15", "-1.2e+16"),
        ("0.00010", "0.0001"),
        ("0.00003", "3e-05"),
        ("-0.0000987", "-9.87e-05"),
        ("4e-7", "4e-07"),
        ("1.7976931348623157e308", "1.7976931348623157e+308"),
        ("562949953421312.25", "562949953421312.2"),
        (
            "-99999999999999999999999999999999999999999",
            "-99999999999999999999999999999999999999999",
        ),
    ] {
        assert_eq!(canonical(given).unwrap(), spelled);
    }
}

#[test]
fn every_float_reads_back_as_itself() {
    let mut bits = 1u64;
    for _ in 0..5000 {
        bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let number = f64::from_bits(bits);
        if number.is_finite() {
            assert_eq!(Value::parse(&float_text(number)), Ok(Value::Float(number)));
        }
    }
}

#[test]
fn keys_are_sorted_by_code_point_and_escapes_are_shortest() {
    let given = r#" { "\ud800\udc00": [ {"b":1, "a":{}} ], "\uffee": "\u0041\/\u001f\t", "a!": 1, "a\n": 2 } "#;
    let expected =
        "{\"a\\n\":2,\"a!\":1,\"\u{ffee}\":\"A/\\u001f\\t\",\"\u{10000}\":[{\"a\":{},\"b\":1}]}";
    assert_eq!(canonical(given).unwrap(), expected);
    assert_eq!(canonical(r#"{"a!":1,"a":2}"#).unwrap(), r#"{"a":2,"a!":1}"#);
}

#[test]
fn what_is_not_json_is_refused_with_its_cause() {
    for (text, cause) in [
        (r#"{"a":1,"a":1}"#, "`a` is repeated"),
        ("[NaN]", "`NaN` is not valid"),
        ("-Infinity", "not valid"),
        ("1e999", "too large"),
        ("01", "not valid"),
        ("1.", "not valid"),
        ("1e", "not valid"),
        ("[1,]", "no comma after"),
        ("[1 2]", "expected `,` or `]`"),
        ("{} {}", "expected the end"),
        ("// note\n{}", "a comment"),
        (r#""\ud800""#, "surrogate"),
        (r#""\udc00""#, "surrogate"),
        (r#""C:\dir""#, "unknown escape"),
        ("\"open", "not closed"),
        ("", "found the end"),
        (&"[".repeat(100), "64 levels"),
    ] {
        let error = canonical(text).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
    assert_eq!(Value::parse("{\r\n\"a\": 1,\n\n\"a\": 2}").unwrap_err().line, 4);
}

#[test]
fn a_value_shows_as_in_python() {
    let value =
        Value::parse(r#"{"z": ["it's", "'\"", "é\n\u00a0\u200b"], "a": [true, null, 1.0]}"#);
    assert_eq!(
        value.unwrap().to_string(),
        r#"{'z': ["it's", '\'"', 'é\n\xa0\u200b'], 'a': [True, None, 1.0]}"#
    );
}

#[test]
fn the_layout_is_pythons_however_the_text_is_cut() {
    let mut indenter = Indenter::default();
    let pieces = [r#"{"a":["#, r#"],"b":["#, r#"1.5,"\\\",{""#, r#",{}]}"#];
    let laid_out: Vec<u8> = pieces.iter().flat_map(|it| indenter.piece(it).to_vec()).collect();
    let expected = "{\n  \"a\": [],\n  \"b\": [\n    1.5,\n    \"\\\\\\\",{\",\n    {}\n  ]\n}\n";
    assert_eq!(String::from_utf8(laid_out).unwrap(), expected);
}
