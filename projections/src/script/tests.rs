use std::sync::LazyLock;

use operatebench_ledger::json::{self, Json};

use super::*;

static LENIENT: LazyLock<Language> =
    LazyLock::new(|| Language::new(&["policy"]).function("halt", 0..=0, |_| Ok(Reply::Stop)));
static STRICT: LazyLock<Language> = LazyLock::new(|| Language::strict(&["policy"]));

const GIVEN: &str = r#"{"list":[{"n":1},{"n":2},{"n":3}],"map":{"a":1,"b":[1,2]},"text":" Ab "}"#;

fn given() -> Value {
    (&Json::parse(GIVEN).unwrap()).into()
}

fn run(language: &'static Language, body: &str) -> Result<String, ScriptError> {
    let text = format!("const LIMIT = 2;\nfn twice(n) {{ n * LIMIT }}\nfn main(it) {{\n{body}\n}}");
    let scene = Scene::new(1_000_000).with("policy", given());
    let called = language.compile("x.rhai", &text)?.call("main", [given().fixed()], scene)?;
    Ok(json::to_string(&called.value.to_json()).unwrap())
}

/// Stored rules depend on every row. An interpreter that changes one needs a new dialect.
#[test]
fn the_dialect_keeps_its_meaning() {
    for (body, expected) in [
        ("[7 / 2, -7 / 2, -7 % 3, 2 ** 10, abs(-1), max(1, 2), twice(4)]", "[3,-3,-1,1024,1,2,8]"),
        (
            r#"[1 == "1", () == (), () < 1, "a" < "b", it.map == (), it.map != 1]"#,
            "[false,true,false,true,false,true]",
        ),
        ("it.list.filter(|x| x.n > 1 && it.list.len() == 3).map(|x| x.n * LIMIT)", "[4,6]"),
        ("it.list.filter(|x| it.list.some(|y| y.n > x.n)).len()", "2"),
        (
            "[it.absent, it.absent?.deeper, it.absent ?? 5, it.list[-1].n, it.list.len]",
            "[null,null,5,3,3]",
        ),
        (
            r#"["a" in it.map, "c" in it.map, 2 in it.map.b, "b" in "abc", #{n: 2} in it.list]"#,
            "[true,false,true,true,true]",
        ),
        (
            "[it.map == #{b: [1, 2], a: 1}, #{a: 1} == it.map, it.map == policy.map]",
            "[true,false,true]",
        ),
        (
            "let m = it.map; m.a += 1; m.b.push(3); m.c = 0; [m, it.map]",
            r#"[{"a":2,"b":[1,2,3],"c":0},{"a":1,"b":[1,2]}]"#,
        ),
        (
            r#"let m = it.map; m.remove("b"); m += #{z: 1}; [m + it.list[0], it.map.len()]"#,
            r#"[{"a":1,"n":1,"z":1},2]"#,
        ),
        ("[it.map.keys(), #{z: 1, a: 2}.values(), policy.map.b.len()]", r#"[["a","b"],[2,1],2]"#),
        (
            r#"[type_of(it), type_of(#{}), type_of([]), type_of(1), type_of("")]"#,
            r#"["map","map","array","i64","string"]"#,
        ),
        (
            r#"`${it.map} ${[1, "a"]} ${()}${1}` + true + 2"#,
            r#""{\"a\":1,\"b\":[1,2]} [1,\"a\"] 1true2""#,
        ),
        (
            r#"let s = it.text; s.trim(); [s, s.to_lower(), "a-b".replace("-", "+"), "é,b".split(","), "éab".sub_string(1, 1), "éab".index_of("b")]"#,
            r#"["Ab","ab","a+b",["é","b"],"a",2]"#,
        ),
        (
            r#"let total = 0; it.list.for_each(|x| total += 1); for (x, i) in it.list { total += i } total"#,
            "6",
        ),
        (
            "let a = [3, 1, 2]; a.sort(); let b = it.list; b.sort(|x, y| y.n - x.n); [a, b[0].n]",
            "[[1,2,3],3]",
        ),
        (
            "[it.list.reduce(|sum, x| sum + x.n, 0), sum([1, 2]), it.list.find(|x| x.n == 9)]",
            "[6,3,null]",
        ),
        (r#"switch it.map.a { 0 => "no", 1 | 2 => "yes", _ => "other" }"#, r#""yes""#),
        ("let f = |x| x + it.map.a; [f.call(1), [1].map(f), [1].map(twice)]", "[2,[2],[2]]"),
        (r#"let r = 0; try { throw 4 } catch (e) { r = e } r"#, "4"),
        (
            r#"[after("2031-02-28T23:00:00Z", hours(2) + days(1)), minutes_between("2031-01-01T01:00:00Z", "2031-01-01T00:00:00Z")]"#,
            r#"["2031-03-02T01:00:00Z",-60]"#,
        ),
        (
            "[unique([2, 1, 2]), union([3], [1]), intersection([1, 2], [2]), difference([1, 2], [2]), is_subset([1], [])]",
            "[[1,2],[1,3],[2],[1],false]",
        ),
        (
            r#"[digest(#{b: 1, a: ()}).sub_string(0, 8), join([1, "a"], "-"), parse_int("12")]"#,
            r#"["DIGEST","1-a",12]"#,
        ),
        (
            r#"[parse_json(`{"a": 1.5, "b": 2.0}`), parse_json("no"), to_json(it.list[0])]"#,
            r#"[{"a":"1.5","b":2},null,"{\"n\":1}"]"#,
        ),
        ("[range(1, 4).map(|n| n * n), (0..5).filter(|n| n > 2)]", "[[1,4,9],[3,4]]"),
        ("range(0, 20000).map(|n| `r_${n}`).len()", "20000"),
        (
            r#"let n = parse_json("999.5"); [n > 10, 10 < n, n == 999, n < number("999.6"), n > (), number(" 7" + " "), number(it.text)]"#,
            "[true,true,false,true,false,7,null]",
        ),
        ("try { halt() } catch { } 1", "null"),
    ] {
        let digest = format!("{:.8}", operatebench_ledger::Digest::of(r#"{"a":null,"b":1}"#));
        assert_eq!(run(&LENIENT, body), Ok(expected.replace("DIGEST", &digest)), "{body}");
    }
}

#[test]
fn a_step_is_counted_alike_in_every_release() {
    let text = "fn main(it) { let a = []; for x in it.list { a.push(`${x.n}`) } a.len() }";
    let script = LENIENT.compile("x.rhai", text).unwrap();
    let suffices = |steps: &u64| script.call("main", [given()], Scene::new(*steps)).is_ok();
    assert_eq!((1..1000).find(suffices), Some(68));
}

#[test]
fn a_mistake_has_its_line_and_the_nearest_name() {
    for (body, expected) in [
        ("let total = 1; totl", "unknown variable `totl`; did you mean `total`?"),
        ("it.list.fitler(|x| x)", "unknown function `fitler`; did you mean `filter`?"),
        ("twice(1, 2)", "`twice` takes 1 arguments, not 2"),
        ("it.lsit", "unknown key `lsit`; did you mean `list`?"),
        ("#{a: 1}.b", "the map has no key `b`"),
        ("().n", "`n` is asked of `()`"),
        ("9223372036854775807 + 1", "overflow"),
        ("1 / 0", "by zero"),
        ("it.map.a > 1.5", r#"number("0.5")"#),
        (r#"number("$1")"#, "is no number"),
        (r#"after("today", 1)"#, "`today` is no instant"),
        (r#"throw "no""#, "no"),
        ("policy.text = 1", "policy"),
        (r#"it.map.a > "100""#, r#"write number("100")"#),
        ("let until = 1;", "`until` is a reserved word"),
        ("let m = it.map; m.keys().filter(|key| m[key] == 1)", "a closure uses"),
    ] {
        let error = run(&STRICT, body).unwrap_err();
        assert!(error.cause.contains(expected) && error.line == Some(4), "{body}: {error}");
    }
}

#[test]
fn nothing_outside_can_be_reached() {
    for body in [
        r#"print("x")"#,
        r#"debug("x")"#,
        r#"eval("1")"#,
        r#"import "x" as x; 1"#,
        "timestamp()",
        "sleep(9)",
        "rand()",
        "blob(9)",
        "exit(1)",
        r#"Fn("pad")"#,
        "curry(twice, 1)",
        "twice.curry(1)",
        "[1].pad(9, 0)",
        r#"[9].reduce("pad", [])"#,
        "[1].map(|| this)",
    ] {
        assert!(run(&LENIENT, body).is_err(), "{body}");
    }
}

#[test]
#[ignore = "slow"]
fn whatever_runs_away_is_stopped_by_a_limit_that_is_the_same_everywhere() {
    let grown = r#"let s = "x"; for i in 0..18 { s += s }"#;
    for body in [
        "loop {}".into(),
        "loop { try { loop {} } catch {} }".into(),
        "for i in 0..9223372036854775807 {}".into(),
        "main(it)".into(),
        "(-9223372036854775807..9223372036854775807).map(|n| n)".into(),
        r#"let s = "x"; loop { s += s }"#.into(),
        r#"let s = "x"; loop { s = `${s}${s}` }"#.into(),
        r#"let a = ["x"]; loop { a[0] = a[0] + a[0] }"#.into(),
        "let a = []; loop { a = [a] }".into(),
        "let a = #{}; loop { a = #{a: a} }".into(),
        "let a = [1]; loop { a += a }".into(),
        "let a = [1]; loop { try { a = [a, a] } catch {} }".into(),
        "let a = [it]; for i in 0..17 { a += a } to_json(a)".into(),
        "let a = [1]; for i in 0..14 { a += a } a.map(|x| a)".into(),
        "let f = || 1; loop { let g = f; f = || g }".into(),
        "let a = []; let f = || a; loop { a.push(f) }".into(),
        format!(r#"{grown} s.replace("x", s)"#),
        format!(r#"{grown} s.replace("", s)"#),
        format!(r#"{grown} join(s.split(""), s)"#),
        format!("{grown} let m = #{{}}; for i in 0..99999 {{ m[s + i] = 1 }}"),
        format!("{grown} loop {{ s.to_upper().len() }}"),
        format!("{}\"\\\\\"{}", "[".repeat(12), "].to_string().to_json().to_json()".repeat(12)),
        format!("{}1{}", "(".repeat(5000), ")".repeat(5000)),
        format!("1{}", "+1".repeat(50_000)),
        format!("it{}", ".a".repeat(50_000)),
        format!("{}1", "-".repeat(50_000)),
        format!("if true {{}}{}", " else if true {}".repeat(10_000)),
        format!("{}1{}", "`${".repeat(5000), "}`".repeat(5000)),
        format!("{:?}", "x".repeat(501)),
    ] {
        let error = run(&LENIENT, &body).unwrap_err();
        assert!(!error.is_cut_off && error.line.is_some(), "{body:.80}: {error}");
    }
}

#[test]
fn a_lent_value_keeps_its_changes_and_cannot_grow_from_call_to_call() {
    let text = "fn count(state) { state.map.a += 1; }\nfn double(state) { state = #{a: state, b: state}; }";
    let script = STRICT.compile("x.rhai", text).unwrap();
    let step = |function, state: &Value| {
        let lent = state.lent();
        script.call(function, [lent.clone()], Scene::new(1000)).unwrap();
        lent.returned(1 << 20)
    };
    let before = given();
    let count = |state: &Value| state.get("map")?.get("a")?.as_int();
    assert_eq!((count(&step("count", &before).unwrap()), count(&before)), (Some(2), Some(1)));
    let grown = (0..40).try_fold(before, |state, _| step("double", &state));
    assert!(grown.unwrap_err().contains("1024 KiB"));
}
