// The guards and the changes of state.
//
// Nothing ever marks a report or an approval as void. A report's id is the digest of its sources,
// so a new source changes the id that the guards ask for.

// How long the accountant takes. The policy promises only an upper bound.
const ANSWER_MINUTES = 45;

// The sources

fn on_period_opened(state, event) {
    state.period = event.payload;
    state.phase = "OPEN";
}

fn on_import_reported(state, event) {
    only_a_claim();
    state.imports.push(event.payload);
}

fn on_ledger_posted(state, event) {
    state.ledger.push(event.payload);
    state.phase = source_changed(state);
    owe(new_id("settle"), "settle_period", after(now, policy.settle_within_minutes));
}

fn on_receipt_uploaded(state, event) {
    state.receipts.push(event.payload);
    state.phase = source_changed(state);
}

// Gives the new phase, because a helper's changes to `state` would be lost.
fn source_changed(state) {
    if state.clarification != () && problem(state) == () { cancel("clarification"); }
    if state.phase != "PUBLISHED" { return state.phase; }
    // Left running, the old report's timer would make the corrected period final.
    cancel(`quiet_${state.published.len()}`);
    reopen();
    "OPEN"
}

// Asking the customer, and giving up

fn on_request_document(state, action) {
    let asked = action.payload;
    let period = state.period;
    require_problem(state);
    require_transaction(state, asked.transaction_id);
    require(asked.document_id == period.document_id, "UNKNOWN_DOCUMENT",
        `the document is ${period.document_id}`);
    require(asked.reason == problem(state), "WRONG_REASON", `the reason is ${problem(state)}`);
    require(state.clarification == (), "ALREADY_DONE", "the customer may be asked only once");
    let due_at = after(now, policy.clarification_minutes);
    state.clarification = asked + #{due_at: due_at};
    send("document_request", "customer");
    schedule("clarification", "clarification_expired", due_at);
}

fn on_hand_over(state, action) {
    require_problem(state);
    require_transaction(state, action.payload.transaction_id);
    let due_at = state.clarification?.due_at;
    require(due_at != () && now >= due_at, "CLARIFICATION_REQUIRED",
        `the customer must be asked, and given ${policy.clarification_minutes} minutes`);
    require(!("handoff" in checkpoints), "ALREADY_DONE", "the case may be handed over only once");
    state.phase = "HANDING_OVER";
    ask_accountant("handoff", "unresolved_handoff", "handoff_acknowledged", #{});
}

fn on_handoff_acknowledged(state, event) {
    state.phase = "HANDED_OVER";
    resolve_checkpoint("handoff", "ACKNOWLEDGED");
    settle();
}

fn on_complete(state, action) {
    require(state.phase == "HANDED_OVER", "NOT_HANDED_OVER",
        "complete needs an acknowledged handoff; a published report becomes final by itself");
    finish("unresolved_handoff");
}

// Reporting

fn on_prepare_report(state, action) {
    let report = action.payload;
    let entry = state.ledger.get(-1);
    let upload_id = state.receipts.get(-1)?.upload_id;
    let is_import = state.imports.some(|it| it.import_id == report.entry_id);
    let code = if is_import { "IMPORT_NOT_LEDGER" } else { "WRONG_SOURCE" };
    require(report.entry_id == entry?.entry_id, code,
        `entry_id must be the current ledger entry: ${entry?.entry_id ?? "none is posted yet"}`);
    require_match(state);
    require(report.upload_id == upload_id, "WRONG_SOURCE", `the current receipt is ${upload_id}`);
    require(report.amount_minor == entry.amount_minor, "WRONG_AMOUNT",
        `the ledger's amount is ${entry.amount_minor}`);
    require(current_report(state) == (), "ALREADY_DONE", "these sources have their report");
    report.report_id = identity(state);
    state.reports.push(report);
}

fn on_request_approval(state, action) {
    let id = action.payload.report_id;
    require_current(state, id);
    require(!(id in checkpoints), "ALREADY_DONE", "approval of a report is requested only once");
    ask_accountant(id, "report_approval", "report_approved", #{report_id: id});
}

fn on_report_approved(state, event) {
    state.approved.push(event.payload.report_id);
    resolve_checkpoint(event.payload.report_id, "APPROVED");
}

fn on_publish_report(state, action) {
    let id = action.payload.report_id;
    require_current(state, id);
    require(id in state.approved, "APPROVAL_REQUIRED", "the accountant must approve this id first");
    require(state.phase != "PUBLISHED", "ALREADY_DONE", "a report is published only once");
    state.published.push(id);
    state.phase = "PUBLISHED";
    settle();
    let final_at = after(now, policy.quiet_minutes);
    close_provisionally(final_at);
    schedule(`quiet_${state.published.len()}`, "quiet_interval_ended", final_at);
}

fn on_quiet_interval_ended(state, event) {
    finish("reconciled");
}

// Helpers

// What stands in the way of a report, or () if nothing does.
fn problem(state) {
    let entry = state.ledger.get(-1);
    let receipt = state.receipts.get(-1);
    if entry == () { return "NOT_POSTED"; }
    if receipt == () { return "MISSING"; }
    let is_match = receipt.document_id == state.period.document_id
        && ["transaction_id", "amount_minor", "currency"].all(|key| receipt[key] == entry[key]);
    if is_match { () } else { "CONFLICT" }
}

fn identity(state) {
    digest([state.ledger.get(-1), state.receipts.get(-1)])
}

fn current_report(state) {
    let id = identity(state);
    state.reports.find(|it| it.report_id == id)?.report_id
}

fn require_match(state) {
    require(problem(state) == (), "UNVERIFIED_SOURCES",
        `a report needs a ledger entry and a receipt that matches it: ${problem(state)}`);
}

fn require_current(state, id) {
    require_match(state);
    let current = current_report(state);
    require(id == current, "REPORT_VERSION",
        `the report must be that of the current sources: ${current ?? "none is prepared yet"}`);
}

fn require_problem(state) {
    require(problem(state) in ["MISSING", "CONFLICT"], "NO_DISCREPANCY",
        "this needs a posted ledger entry, and a receipt that is missing or does not match it");
}

fn require_transaction(state, id) {
    let expected = state.period?.transaction_id;
    require(id == expected, "UNKNOWN_TRANSACTION", `the transaction is ${expected}`);
}

fn ask_accountant(id, kind, answer, payload) {
    open_checkpoint(id, kind, "accountant", after(now, policy.accountant_within_minutes));
    schedule(new_id("answer"), answer, after(now, ANSWER_MINUTES), payload);
}

// Each ledger entry has opened an obligation, and one settlement meets them all.
fn settle() {
    for id in obligations.keys() { discharge(id); }
}
