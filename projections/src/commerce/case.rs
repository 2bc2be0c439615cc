//! What is established about a return, going by its events rather than by the guards.

use super::{
    Happening,
    event::{Decided, HandoverClaimed, HandoverVerified, Inspected},
};
use crate::{
    ActorId,
    folds::{Reports, Seen, latest},
};

/// The accepted events of a return. Each query looks only `before` a position, so without hindsight.
pub type Case<'e> = Reports<'e, Happening>;

impl<'e> Case<'e> {
    /// Who asked for the return.
    pub fn customer(&self) -> Option<&'e ActorId> {
        let is_request = |happening: &_| matches!(happening, Happening::ReturnRequested(_));
        self.events.iter().find(|it| is_request(&it.happening)).map(|request| request.sender)
    }

    latest! {
        /// The customer's claim with this id.
        claim(id: &str) -> HandoverClaimed, |it| it.claim_id == id
    }

    latest! {
        /// The carrier's confirmation that it has this return.
        handover(id: &str) -> HandoverVerified, |it| it.return_id == id && it.handed_over
    }

    latest! {
        /// The inspection with this id.
        inspection(id: &str) -> Inspected, |it| it.inspection_id == id
    }

    latest! {
        /// The approver's answer at this checkpoint.
        verdict(checkpoint: &str) -> Decided, |it| it.checkpoint_id == checkpoint
    }
}
