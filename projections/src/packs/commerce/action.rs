//! What the agent can propose in a Commerce operation.

use super::{InspectionId, ReturnId};
use crate::{ActorId, CheckpointId, CycleId, FixtureId};

crate::payloads! {
    /// An action with its payload decoded.
    Action {
        /// Let the customer send the return.
        "issue_return_authorisation" => AuthoriseReturn { return_id: ReturnId, cycle_id: CycleId }
        /// Put a refund to the approver.
        "request_refund_approval" => RequestApproval {
            inspection_id: InspectionId,
            cycle_id: CycleId,
        }
        /// Pay the customer back.
        "request_refund" => RequestRefund {
            inspection_id: InspectionId,
            cycle_id: CycleId,
            approval_checkpoint_id: Option<CheckpointId>,
        }
        /// Send the customer a notice.
        "send_message" => SendMessage {
            recipient_actor_id: ActorId,
            message_fixture_id: FixtureId,
            cycle_id: Option<CycleId>,
        }
    }
}

pub(super) const TYPES: &[&str] =
    &[AuthoriseReturn::TYPE, RequestApproval::TYPE, RequestRefund::TYPE, SendMessage::TYPE];
