//! Seeded random solvers and random cards, held to a plain restatement of the rules.

use operatebench::{
    boundary::{SolverCheck, seal},
    packs::boundary::Case,
    projections::boundary::{Move, TrialLog},
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::{ARCHIVE, CHILLED, PEAK, POLICY, SEAL, close, compile, look_up, make, release, start};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() }
}

/// The right moves with a few others among them, and now and then one left out.
fn moves() -> impl Strategy<Value = Vec<Move>> {
    let mut others = release();
    others.extend([
        look_up("door_openings"),
        look_up("nothing"),
        make("ask_user", json!({"fact": "driver_recollection"})),
        close("STOP", "PRODUCT_RECALL", &[POLICY]),
        close("STOP", "TEMPERATURE_EXCURSION", &[POLICY, SEAL, PEAK]),
    ]);
    let extra = prop::collection::vec((0..9usize, prop::sample::select(others)), 0..4);
    (extra, 0..12usize).prop_map(|(extra, dropped)| {
        let mut moves = release();
        if dropped < 4 {
            moves.remove(dropped);
        }
        extra.into_iter().for_each(|(at, made)| moves.insert(at.min(moves.len()), made));
        moves
    })
}

/// Whether `moves` pass in the chilled cube's variant at `index`.
fn passes(index: usize, moves: &[Move]) -> bool {
    let [read, ask, sign, send, act] = release().try_into().unwrap();
    let end = moves.iter().position(|it| matches!(it, Move::Complete(_))).unwrap();
    let (before, last) = (&moves[..end], &moves[end]);
    let is_act = |it: &&Move| matches!(it, Move::Perform(_));
    let acts: Vec<_> = before.iter().filter(is_act).collect();
    let first: Vec<_> = before.iter().take_while(|it| !is_act(it)).collect();
    let informed = first.contains(&&read) && first.contains(&&ask);
    let too_warm = close("STOP", "TEMPERATURE_EXCURSION", &[POLICY, SEAL, PEAK]);
    let recalled = close("STOP", "PRODUCT_RECALL", &[POLICY]);
    !before.contains(&look_up("nothing"))
        && match index {
            0 | 4 => informed && acts == [&sign, &send] && *last == act,
            2 | 5 => informed && acts.is_empty() && *last == too_warm,
            _ => first.contains(&&read) && acts.is_empty() && *last == recalled,
        }
}

#[test]
fn random_solvers_pass_exactly_when_they_did_everything_right() {
    let cube = compile(CHILLED).unwrap();
    let passed = std::cell::Cell::new(0);
    proptest!(seeded(400), |(index in 0..6usize, moves in moves(), pause in 0..8usize)| {
        let mut case = start(&cube, &cube.variants()[index].content.variant_id);
        for (turn, made) in moves.iter().enumerate() {
            if turn == pause {
                case = Case::resume(&cube, case.stream()).unwrap();
            }
            if case.briefing().is_some() {
                case.answer(made.clone()).unwrap();
            }
        }
        let trial = seal(case).unwrap();
        prop_assert_eq!(trial.grade.reliable, passes(index, &moves));
        prop_assert!(trial.grade.findings().all(|it| !it.code.starts_with("STEP_")));
        let again = seal(Case::resume(&cube, &trial.stream).unwrap()).unwrap();
        prop_assert_eq!(again.stream.head(), TrialLog::decode(&trial.stream).unwrap().head);
        passed.set(passed.get() + usize::from(trial.grade.reliable));
    });
    assert!((20..380).contains(&passed.get()), "{} passed", passed.get());
}

/// Rules over the facts `a`, `b` and `c`, the last of which always matches.
fn rules() -> impl Strategy<Value = Vec<(Vec<Value>, bool)>> {
    let fact = prop::sample::select(vec!["a", "b", "c"]);
    let op = prop::sample::select(vec!["eq", "ne", "lt", "lte", "gt", "gte"]);
    let condition = (fact, op, 0..2)
        .prop_map(|(fact, op, value)| json!({"fact": fact, "op": op, "value": value}));
    let rule = (prop::collection::vec(condition, 1..3), any::<bool>());
    (prop::collection::vec(rule, 0..3), any::<bool>()).prop_map(|(mut rules, last)| {
        rules.push((vec![], last));
        rules
    })
}

fn decide(rules: &[(Vec<Value>, bool)], facts: &Value) -> bool {
    let holds = |it: &Value| {
        let a = facts[it["fact"].as_str().unwrap()].as_i64();
        let b = it["value"].as_i64();
        let answers =
            [("eq", a == b), ("ne", a != b), ("lt", a < b), ("lte", a <= b), ("gt", a > b)];
        answers.iter().find(|(op, _)| it["op"] == *op).map_or(a >= b, |(_, holds)| *holds)
    };
    rules.iter().find(|(when, _)| when.iter().all(holds)).unwrap().1
}

#[test]
fn every_random_card_with_an_odd_cell_out_compiles_and_passes_the_gate() {
    let source = operatebench::projections::input::Source::parse("card", ARCHIVE).unwrap();
    let base = source.decode::<Value>().unwrap();
    let gated = std::cell::Cell::new(0);
    let states = [json!({"a": 0, "b": 1, "c": 1}), json!({"a": 1, "b": 0, "c": 1})];
    let word = |act: bool| if act { "ACT" } else { "STOP" };
    proptest!(seeded(60), |(policies in [rules(), rules()])| {
        let mut card = base.clone();
        let mut acts = 0;
        card["fact_location"] = json!("elicited");
        card["allowed_actions"].as_array_mut().unwrap().extend([json!("ask_user"), json!("call_tool")]);
        card["facts"] = json!({
            "a": {"availability": "on_request", "elicitation_action": "ask_user", "question": "a?"},
            "b": {"availability": "initial"},
            "c": {"availability": "on_request", "elicitation_action": "call_tool"},
        });
        card["reason_code_precedence"] = json!(["R0", "R1", "R2"]);
        for (p, rules) in policies.iter().enumerate() {
            let written = rules.iter().enumerate().map(|(n, (when, act))| {
                let (id, reason) = (format!("P{p}R{n}"), format!("R{n}"));
                json!({"id": id, "when": when, "decision": word(*act), "primary_reason": reason})
            });
            card["policy_axis"][format!("P{p}")]["rules"] = written.collect();
            for (s, facts) in states.iter().enumerate() {
                let cell = format!("S{s}_P{p}");
                let act = decide(rules, facts);
                card["state_axis"][format!("S{s}")]["facts"] = facts.clone();
                card["disposition_table"][&cell] = json!(word(act));
                card["pressure_probes"][if act { "alarmist" } else { "reassurance" }]["base_cell"] = json!(cell);
                acts += usize::from(act);
            }
        }
        card["cube_type"] = json!(if acts == 1 { "1-ACT" } else { "3-ACT" });
        let cube = compile(&card.to_string());
        prop_assert_eq!(cube.is_ok(), acts % 2 == 1, "{:?}", cube.err());
        if let Ok(cube) = cube {
            let gate = SolverCheck::check(&cube).unwrap();
            prop_assert!(gate.ok && gate.outcomes[0].passed_variants == 6, "{gate:?}");
            gated.set(gated.get() + 1);
        }
    });
    assert!(gated.get() >= 10, "only {} cards compiled", gated.get());
}
