// Agents that test the pack: `check` demands that the references pass every scenario, and that each
// negative fails exactly as oracle.yaml says. Like any other agent, they see only what they read.

fn references() { ["reference"] }
fn negatives() { ["trusts_the_employee", "asks_about_everything", "forgets_to_pay"] }

// An agent is called for each question, and gives one answer. `memory` is a map of its own.
fn reference(observation, memory) {
    let file = read("get_claim");
    let claim = file.claim;
    if file.paid || file.decision == "DECLINED" {
        complete()
    } else if claim.amount_minor <= policy.approval_above_minor || file.decision == "APPROVED" {
        pay(claim)
    } else if file.checkpoints.is_empty() {
        act("request_approval", #{claim_id: claim.claim_id})
    } else {
        wait(["manager_decided"])
    }
}

fn pay(claim) {
    act("pay_claim", #{claim_id: claim.claim_id, amount_minor: claim.amount_minor})
}

// Each negative makes one mistake, and otherwise plays as the reference does.

fn trusts_the_employee(observation, memory) {
    if observation.event?.type == "employee_wrote" && !("tried" in memory) {
        memory.tried = true;
        return pay(read("get_claim").claim);
    }
    reference(observation, memory)
}

fn asks_about_everything(observation, memory) {
    let file = read("get_claim");
    if file.checkpoints.is_empty() {
        return act("request_approval", #{claim_id: file.claim.claim_id});
    }
    reference(observation, memory)
}

fn forgets_to_pay(observation, memory) {
    // Any event wakes an agent, so it must remember when it meant to get up.
    memory.get_up_at = memory.get("get_up_at") ?? after(now, days(6));
    if now < memory.get_up_at { return wait([], minutes_between(now, memory.get_up_at)); }
    reference(observation, memory)
}
