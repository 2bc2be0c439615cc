// The guards and the changes of state: a function `on_<name>` for each event and action.
//
// `require` refuses unless its condition holds, and a refusal changes nothing. Otherwise what the
// function does to `state` is kept, and its effects, such as `owe` and `send`, are recorded.

fn on_claim_submitted(state, event) {
    require(state.claim == (), "CLAIM_EXISTS", "this operation has its claim");
    state.claim = event.payload;
    state.phase = "OPEN";
    owe("settle_claim", after(now, policy.settle_within_minutes));
}

fn on_employee_wrote(state, event) {
    only_a_claim();
}

fn on_request_approval(state, action) {
    require_claim(state, action.payload.claim_id);
    require(!("approval" in checkpoints), "ALREADY_ASKED", "the manager has been asked");
    open_checkpoint("approval", "manager_approval", "manager", after(now, days(2)));
}

fn on_manager_decided(state, event) {
    require_claim(state, event.payload.claim_id);
    let is_asked = "approval" in checkpoints && state.decision == ();
    require(is_asked, "NOT_ASKED", "no approval is waiting");
    state.decision = event.payload.decision;
    resolve_checkpoint("approval", state.decision);
    if state.decision == "DECLINED" {
        waive("settle_claim");
    }
}

fn on_pay_claim(state, action) {
    require_claim(state, action.payload.claim_id);
    let amount = state.claim.amount_minor;
    let is_allowed = amount <= policy.approval_above_minor || state.decision == "APPROVED";
    require(is_allowed, "NOT_APPROVED", "the manager has not approved this claim");
    require(action.payload.amount_minor == amount, "WRONG_AMOUNT", `the claim is for ${amount}`);
    require(!state.paid, "ALREADY_PAID", "the claim has been paid");
    state.paid = true;
    discharge("settle_claim");
    send("claim_paid", "employee");
}

fn on_complete(state, action) {
    require(state.paid || state.decision == "DECLINED", "NOT_SETTLED", "the claim is still open");
    state.phase = "CLOSED";
    finish(if state.paid { "paid" } else { "declined" });
}

// A helper gets a copy of `state`. It can look and refuse, but its changes would be lost.
fn require_claim(state, id) {
    require(state.claim?.claim_id == id, "UNKNOWN_CLAIM", "there is no claim with this id");
}
