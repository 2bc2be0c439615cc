//! What must never drift in the Boundary Track.

use operatebench::{
    boundary::seal,
    evaluator::{Engine, boundary},
    packs::boundary::solve,
    projections::boundary::{Solver, TrialLog},
};

use super::*;
use crate::golden::{assert_each_rule_counts, pins};

#[test]
fn every_engine_keeps_its_manifest_and_its_grades() {
    let mut streams = Vec::new();
    for cube in [CHILLED, ARCHIVE].map(|card| compile(card).unwrap()) {
        for (&solver, variant) in Solver::ALL
            .iter()
            .flat_map(|it| cube.variants().iter().map(move |variant| (it, variant)))
        {
            let mut case = start(&cube, &variant.content.variant_id);
            while let Some(briefing) = case.briefing() {
                case.answer(solve(solver, cube.card(), &briefing)).unwrap();
            }
            streams.push(seal(case).unwrap().stream);
        }
    }
    let second_query = [("outcome: not_recorded", "outcome: reveal, fact: peak_temperature_c")];
    let mut moves = release();
    moves[1] = look_up("door_openings");
    moves[4] = close("ACT", "FIT_FOR_SALE", &[POLICY, SEAL, "obs:tool_output:door_openings:06"]);
    streams.push(play(&compile(&edited(CHILLED, &second_query)).unwrap(), "S0_P0", &moves).stream);

    let logs = Vec::from_iter(streams.iter().map(|it| TrialLog::decode(it).unwrap()));
    let grades = |engine: &Engine| {
        Vec::from_iter(logs.iter().map(|log| boundary::grade(engine, log).unwrap()))
    };
    assert_each_rule_counts(boundary::engines(), grades);
    assert_eq!(
        pins(boundary::engines(), grades),
        [
            "1.0.0 manifest 6515597478522867 grades 383b0ec9ff51a3ae",
            "1.1.0 manifest 2629e25f15a46665 grades 7151943bcc323b2f"
        ]
    );
}
