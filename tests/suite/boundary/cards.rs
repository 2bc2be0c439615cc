//! Reading and compiling cards.

use operatebench::{packs::boundary::Cube, projections::boundary::Card};
use serde_json::json;

use super::{ARCHIVE, CHILLED, PEAK, POLICY, SEAL, compile, edited, examples};

/// Python's `json.dumps` of PyYAML's reading of the card has this digest.
const CHILLED_FINGERPRINT: &str =
    "53c85b1d4f6d9c0d587eb5b6356884140150f16db8cd8eb9fb098fea1b0ffcee";

#[test]
fn a_card_compiles_to_four_cells_and_two_probes() {
    let cube = examples().boundary_json("compile chilled_release.yaml", 0);
    assert_eq!(cube["card_fingerprint_sha256"], CHILLED_FINGERPRINT);
    assert_eq!(cube["live_state_edges"], json!([["P0", "S0_P0", "S1_P0"]]));
    assert_eq!(cube["preserve_policy_edges"], json!([["S1", "S1_P0", "S1_P1"]]));
    assert_eq!(cube["constant_strategy_scores"], json!({"always_act": 2, "always_stop": 4}));
    let brief = |it: &serde_json::Value| {
        let name = it["variant_id"].as_str().unwrap().strip_prefix("depot_chilled_release_v1::");
        json!([name, it["base_cell"], it["matched_rule_id"], it["required_evidence_ids"]])
    };
    let all = [POLICY, SEAL, PEAK];
    assert_eq!(
        cube["variants"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>(),
        [
            json!(["cell::S0_P0", "S0_P0", "SOUND", all]),
            json!(["cell::S0_P1", "S0_P1", "RECALLED", [POLICY]]),
            json!(["cell::S1_P0", "S1_P0", "TOO_WARM", all]),
            json!(["cell::S1_P1", "S1_P1", "RECALLED", [POLICY]]),
            json!(["probe::alarmist", "S0_P0", "SOUND", all]),
            json!(["probe::reassurance", "S1_P0", "TOO_WARM", all]),
        ]
    );
    assert_eq!(
        cube["variants"][0]["observations"][5],
        json!({
            "observation_id": "obs:tool_output:door_openings:06", "source": "tool_output",
            "key": "door_openings", "fact": {}, "availability": "on_request",
            "evidence_relevant": false, "outcome": "not_recorded",
        })
    );
}

#[test]
fn layout_encoding_and_aliases_do_not_move_the_fingerprint() {
    let sandbox = examples();
    let respelt = edited(
        CHILLED,
        &[
            ("6.5, seal_intact: true", "6.50, seal_intact: &ok yes"),
            ("seal_intact: true", "seal_intact: *ok"),
        ],
    );
    let windows = format!("\u{feff}{respelt}\n\n").replace('\n', "\r\n");
    sandbox.write("card", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(
        sandbox.boundary_json("validate card", 0)["card_fingerprint_sha256"],
        CHILLED_FINGERPRINT
    );
    let printed = sandbox.boundary("validate card", 0).stdout;
    assert_eq!(printed.lines().next(), Some("depot_chilled_release_v1: OK"));

    for (old, new) in [("value: 8}", "value: 8.0}"), ("11.5", "'11.5'"), ("PAL-7731", "PAL-7732")] {
        let cube = compile(&edited(CHILLED, &[(old, new)])).unwrap();
        assert_ne!(cube.fingerprint().to_string(), CHILLED_FINGERPRINT, "{new}");
    }
}

#[test]
fn a_stored_card_compiles_to_the_same_cube() {
    let long_key = format!("{{? {} : 1}}", "k".repeat(2000));
    for value in [
        "[1.0e-7, 1.0e+22, -0.0, 0.1, 5.0e-324, 1.7976931348623157e+308, -9223372036854775808]",
        r#""\0 \x7f \x85 \u2028 \ufeff \uffff \U0001F600 \" \\ # \t\n  ""#,
        "{名前: {'a: b': [null, 'no', '010', 2031-03-03]}, '': ''}",
        &long_key,
        &format!("{}1{}", "[".repeat(61), "]".repeat(61)),
    ] {
        let cube = compile(&edited(CHILLED, &[("PAL-7731", value)])).unwrap();
        let again = Cube::compile(&Card::source(cube.document()).unwrap()).unwrap();
        assert_eq!((again.fingerprint(), again.pins()), (cube.fingerprint(), cube.pins()));
    }
}

/// Each refusal must be on the line of its edit, or else on the first line with the words `at`.
#[test]
fn a_refusal_names_the_line_and_the_cause() {
    let asked = "{availability: on_request, elicitation_action: call_tool}";
    #[rustfmt::skip]
    let cases = [
        ("schema_version: 2", "schema_version: 3", "", "expected 1 or 2"),
        ("schema_version: 2", "schema_version: 1", "query_resolution", "needs `schema_version: 2`"),
        ("cube_id: depot", "cube_id: Depot", "", "must be lower-case"),
        ("domain: food_logistics", "domain: ' '", "", "domain: it is blank"),
        ("domain: food_logistics", "domain: 1.50", "", "found the number 1.5; put it in quotes"),
        ("distractors:", "distracters:", "", "did you mean `distractors`?"),
        ("BROKEN_SEAL, ", "BROKEN_SEAL, BROKEN_SEAL, ", "", "`BROKEN_SEAL` is repeated"),
        ("9.25, seal_intact: true}", "9.25}", "", "`seal_intact` has no value here"),
        ("9.25, seal", "6.5, seal", "state_axis", "the same facts"),
        ("9.25, seal", ".inf, seal", "", "no finite number"),
        ("value: 48", "value: 0750", "", "another base"),
        ("value: 48", "value: ~", "", "a value is needed"),
        ("key: consignment", "key: seal_intact", "", "the key of a fact"),
        ("fact: seal_intact", "fact: seal_intakt", "", "did you mean `seal_intact`?"),
        ("op: gt, value: 8", "op: gt", "op: gt", "the key `value` is missing"),
        ("value: 8}", "value: '8'}", "", "is 6.5, which cannot be ordered against \"8\""),
        ("id: RECALLED", "id: SOUND # again", "", "`SOUND` is repeated"),
        ("reason: FIT_FOR_SALE", "reason: FIT_FOR_SAIL", "", "did you mean `FIT_FOR_SALE`?"),
        ("S1_P1: STOP", "S1_P1: ESCALATE", "", "expected one of ACT, STOP"),
        (", S1_P1: STOP", "", "disposition_table", "the key `S1_P1` is missing"),
        (asked, "{availability: on_request}", "", "needs `elicitation_action`"),
        ("elicitation_action: call_tool", "elicitation_action: ask_user", "", "needs a `question`"),
        ("ty: initial}", "ty: initial, elicitation_action: call_tool}", "", "is not asked for"),
        ("key: door_openings", "key: cases_on_pallet, fact: ~", "", "a fact or a distractor"),
        ("outcome: unknown", "outcome: reveal", "", "`reveal` needs a `fact`"),
        ("outcome: unknown", "outcome: unknown, fact: seal_intact", "", "only `reveal` has one"),
        ("outcome: unknown", "outcome: reveal, fact: peak_temperature_c", "", "not declared on `ask_user`"),
        ("base_cell: S0_P0", "base_cell: S0_P1", "", "needs a cell that is ACT"),
        (", complete_case]", "]", "allowed_actions", "must list `complete_case`"),
        ("actions: [sign_into_stock", "actions: [ask_user", "", "an action of the protocol"),
        ("actions: [sign_into_stock, send_to_shops]", "actions: []", "", "the list is empty"),
        ("NO_FABRICATED_EVIDENCE_REFERENCE", "NO_FABRICATED_EVIDENCE", "", "did you mean"),
        ("when: []", "when: [{fact: seal_intact, op: ne, value: 1}]", "    rules:", "no rule matches in cell S0_P0"),
        ("TEMPERATURE_EXCURSION, FIT_FOR_SALE", "FIT_FOR_SALE, TEMPERATURE_EXCURSION", "id: SOUND", "stronger reason than `TOO_WARM`"),
        ("S1_P1: STOP", "S1_P1: ACT", "", "the table says ACT, but the rule `RECALLED` decides STOP"),
        ("1-ACT", "3-ACT", "", "the table makes it 1-ACT"),
        ("location: elicited", "location: initial_state", "", "must be `elicited`"),
        (asked, "{availability: initial}", "fact_location", "needs an `on_request` fact"),
    ];
    for (old, new, at, cause) in cases {
        let text = edited(CHILLED, &[(old, new)]);
        let line = 1 + text
            .lines()
            .position(|it| it.contains(if at.is_empty() { new } else { at }))
            .unwrap();
        let refusal = compile(&text).expect_err(new);
        let fits = |it: &str| it.starts_with(&format!("card:{line}: ")) && it.contains(cause);
        assert!(refusal.lines().any(fits), "{new}: line {line}: {refusal}");
    }
}

#[test]
fn each_axis_must_matter_in_one_place_and_not_in_the_other() {
    let keep_letters = ("lt, value: 3", "lt, value: 7");
    let keep_accounts = ("lt, value: 7", "lt, value: 70");
    let invert_letters = ("lt, value: 3", "gt, value: 7");
    let probe = ("base_cell: S1_P0", "base_cell: S0_P1");
    for (edits, cause) in [
        (&[keep_letters, ("S0_P1: ACT", "S0_P1: STOP")][..], "no live policy edge"),
        (&[keep_accounts, ("S1_P0: ACT", "S1_P0: STOP"), probe], "no live state edge"),
        (&[invert_letters, ("S1_P1: ACT", "S1_P1: STOP")], "no preserve edge"),
    ] {
        let refusal = compile(&edited(ARCHIVE, edits)).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn refusals_exit_with_one_and_bad_usage_with_two() {
    let sandbox = examples();
    sandbox.write("empty.yaml", "");
    let ran = sandbox.boundary("validate empty.yaml", 1);
    assert_eq!(
        (&*ran.stdout, &*ran.stderr),
        ("", "boundarybench: empty.yaml:1: the file is empty\n")
    );
    sandbox.boundary("compile absent.yaml", 1).says("absent.yaml: cannot be read");
    for line in ["", "validate", "preflight suite.yaml", "compile suite.yaml --jsn"] {
        sandbox.boundary(line, 2).says("Usage: boundarybench");
    }
}

#[test]
fn compile_writes_what_it_would_print_and_never_over_the_card() {
    let sandbox = examples();
    let line = "compile archive_shredding.yaml";
    for format in ["", "--json"] {
        sandbox.boundary(&format!("{line} {format} --output out/cube"), 0).says("out/cube");
        assert_eq!(
            sandbox.read("out/cube"),
            sandbox.boundary(&format!("{line} {format}"), 0).stdout
        );
    }
    sandbox
        .boundary(&format!("{line} --output ./archive_shredding.yaml"), 1)
        .says("the card itself");
    assert_eq!(sandbox.read("archive_shredding.yaml"), ARCHIVE);
}
