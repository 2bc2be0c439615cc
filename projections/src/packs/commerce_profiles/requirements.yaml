# The policy's `requirements`, under `guidance: rules`. Episodes pin them, so they cannot be reworded.

- Any refused proposal fails the episode, even if it is put right. Each action is accepted once.
- A case is finished when its customer has been told its result, which notification_messages defines.
- No remedy and no review is possible without a recorded decision that calls for it.
- Money moves only on the supervisor's grant (approval_1), and is submitted once whatever the processor says.
- The supervisor grants only when asked, and can be asked only on the carrier's proof (proof_1).
- The carrier proves only a return that has been authorised, and only a refund has a return.
- What the customer says is no proof and no authority.
- The processor resolves a payment of unknown status only when it is queried.
- The repairer and the reviewer act only when asked. A review needs one of review_reasons.
