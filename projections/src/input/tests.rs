use operatebench_ledger::{Instant, json};
use serde::Deserialize;

use super::*;

fn as_json(text: &str) -> String {
    let value: json::Json = Source::parse("f", text).unwrap().decode().unwrap();
    json::to_string(&value).unwrap()
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Visit {
    #[expect(dead_code, reason = "only its refusals matter")]
    minutes: i64,
    at: Option<Instant>,
    notes: Option<Vec<String>>,
}

fn refusal(text: &str) -> String {
    let read = Source::parse("f.yaml", text).and_then(|source| source.decode::<Vec<Visit>>());
    read.unwrap_err().to_string()
}

#[test]
fn anchors_merges_comments_and_quoting_give_plain_values() {
    let text = "---\na: &x {n: 1_000, t: 2031-03-03T09:00:00Z} # why\nb: {<<: *x, n: '2'}\n\
                c: [yes, 0.50, 010, !!str 5, ~]\n1: 名前\n...\n\n";
    assert_eq!(
        as_json(text),
        r#"{"1":"名前","a":{"n":1000,"t":"2031-03-03T09:00:00Z"},"b":{"n":"2","t":"2031-03-03T09:00:00Z"},"c":[true,"0.50","010","5",null]}"#
    );
}

#[test]
fn a_refusal_names_the_line_the_path_and_the_cause() {
    for (text, expected) in [
        (
            "- minutes: 1\n- minuets: 1",
            "f.yaml:2: [1]: unknown key `minuets`; did you mean `minutes`?",
        ),
        ("- minutes: 1\n- at: ~", "f.yaml:2: [1]: the key `minutes` is missing"),
        (
            "- minutes: true",
            "f.yaml:1: [0].minutes: expected a whole number, found the boolean true",
        ),
        ("- minutes: 1.5", "f.yaml:1: [0].minutes: expected a whole number, found the text `1.5`"),
        (
            "- minutes: 1\n  notes:\n    - a\n    - 7",
            "f.yaml:4: [0].notes[1]: expected text, found the number 7; put it in quotes",
        ),
        ("- minutes: 1\n  minutes: 2", "f.yaml:2: the key `minutes` is repeated"),
        ("- [1]", "f.yaml:1: [0]: expected a mapping, found a list"),
        (
            "- minutes:\u{a0}1\n  at: ~",
            "f.yaml:1: not valid YAML: a no-break space follows `:`; type a plain one",
        ),
        ("# nothing\n", "f.yaml:1: the file is empty"),
        ("[]\n---\n[]", "f.yaml:3: a second YAML document begins; one is allowed"),
        ("&a [*a]", "f.yaml:1: an alias refers to something that contains it"),
    ] {
        assert_eq!(refusal(text), expected);
    }
    assert!(refusal("- minutes: 1\n- {minutes: [}").starts_with("f.yaml:2: not valid YAML"));
}

#[test]
fn an_offset_is_applied_to_an_instant_and_to_no_other_text() {
    let text = "minutes: 1\nat: &at 2031-03-03 10:00:00+01:00\nnotes: [*at]";
    let visit: Visit = Source::parse("f", text).unwrap().decode().unwrap();
    assert_eq!(visit.at, "2031-03-03T09:00:00Z".parse().ok());
    assert_eq!(visit.notes.unwrap(), ["2031-03-03 10:00:00+01:00"]);
    assert!(refusal("- at: 2031-03-03 09:00:00").contains("written like 2031-03-03T09:00:00Z"));
}

#[test]
fn a_file_of_wrong_names_gets_hints_for_its_first_ones() {
    let source = Source::parse("f", "a: 1").unwrap();
    let root = source.root();
    let causes = (0..100).map(|_| root.key("a").unknown("actor", "tenat", ["tenant"]).cause);
    let causes: Vec<_> = causes.collect();
    assert_eq!(causes[19], "unknown actor `tenat`; did you mean `tenant`?");
    assert_eq!(causes[99], "unknown actor `tenat`");
}

#[test]
fn alias_bombs_and_deep_nesting_are_refused_by_name() {
    let mut bomb = "- &a0 [x, x]\n".to_owned();
    let mut tower = bomb.clone();
    for level in 1..70 {
        bomb += &format!("- &a{level} [*a{0}, *a{0}]\n", level - 1);
        tower += &format!("- &a{level} [*a{}]\n", level - 1);
    }
    assert!(refusal(&bomb).contains("limit of 4 MiB"));
    assert!(refusal(&tower).contains("limit of 64 levels"));
    for opening in ["- ", "[", "{a: "] {
        assert!(refusal(&opening.repeat(100_000)).contains("limit of 64 levels"));
    }
}
