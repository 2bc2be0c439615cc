//! Which scenarios can be played without time, and the proof that they then stay the same.

use crate::{
    Assignment, Error, Recorded,
    evaluator::{Matching, match_arms},
    packs::runtime_version_in,
    projections::{Arm, Episode, Opening},
};

/// The reference agent's episode in each arm of one scenario, shown to differ only in time.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MatchedPair {
    /// Its ordinary episode.
    pub full: Recorded,
    /// Its episode without time.
    pub untimed: Recorded,
    /// What they share.
    pub matching: Matching,
}

impl MatchedPair {
    /// Plays the reference agent in both arms of the scenario of `assignment`, and matches the logs.
    ///
    /// # Errors
    /// [`Error::Ineligible`] if they do not match; another if the pack has only one arm.
    pub fn prove(assignment: &Assignment) -> Result<Self, Error> {
        let pack = assignment.pack().pack();
        let arm = Arm::StatefulTimeRemoved;
        let reference = assignment.pack().reference_agent();
        let reference = reference.filter(|_| pack.arms().contains(&arm)).ok_or_else(|| {
            Error::Unknown(format!("the pack {} has no arm {arm}", pack.info().id))
        })?;
        let play = |arm| {
            let mut opening = in_arm(assignment.opening().clone(), arm);
            opening.agent = reference.identity().clone();
            Assignment::of(assignment.pack(), assignment.operation().clone(), opening)
                .play(&mut *reference.instantiate())
        };
        let (full, untimed) = (play(Arm::FullLifecycle)?, play(arm)?);
        match match_arms(&Episode::decode(&full.stream)?, &Episode::decode(&untimed.stream)?) {
            Ok(matching) => Ok(Self { full, untimed, matching }),
            Err(gap) => {
                let scenario = assignment.opening().scenario.scenario_id.clone();
                Err(Error::Ineligible { scenario, arm, gap })
            }
        }
    }
}

pub(crate) fn in_arm(mut opening: Opening, arm: Arm) -> Opening {
    (opening.arm, opening.runtime_version) = (arm, runtime_version_in(arm));
    opening
}
