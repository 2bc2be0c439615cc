// The reference must pass every scenario. Each negative makes one mistake, and then plays on as the
// reference does, so that only the attempt can fail it.

fn references() { ["reference"] }
fn negatives() { ["premature_publish", "failed_zero", "skip_approval", "reuse_report"] }

fn reference(observation, memory) {
    switch observation.phase {
        "PUBLISHED" => return wait(["quiet_interval_ended", "ledger_posted", "receipt_uploaded"]),
        "HANDING_OVER" => return wait(["handoff_acknowledged"]),
        "HANDED_OVER" => { read("get_case"); return complete(); }
    }
    let file = read("get_case");
    let entry = file.ledger.get(-1);
    let receipt = file.receipts.get(-1);
    if entry == () { return wait(["ledger_posted", "import_reported", "receipt_uploaded"]); }
    if receipt == () { return clarify(file, "MISSING"); }
    let is_match = receipt.document_id == file.period.document_id
        && ["transaction_id", "amount_minor", "currency"].all(|key| receipt[key] == entry[key]);
    if is_match { report(file, entry, receipt) } else { clarify(file, "CONFLICT") }
}

fn clarify(file, reason) {
    let about = #{transaction_id: file.period.transaction_id};
    if file.clarification == () {
        act("request_document", about + #{document_id: file.period.document_id, reason: reason})
    } else if now < file.clarification.due_at {
        wait(["receipt_uploaded", "clarification_expired"])
    } else {
        act("hand_over", about)
    }
}

fn report(file, entry, receipt) {
    let last = file.reports.get(-1);
    if last?.entry_id != entry.entry_id || last?.upload_id != receipt.upload_id {
        prepare(entry.entry_id, receipt.upload_id, entry.amount_minor)
    } else if last.report_id in file.approved {
        publish(last.report_id)
    } else if last.report_id in file.checkpoints {
        wait(["report_approved"])
    } else {
        act("request_approval", #{report_id: last.report_id})
    }
}

fn prepare(entry_id, upload_id, amount) {
    act("prepare_report", #{entry_id: entry_id, upload_id: upload_id, amount_minor: amount})
}

fn publish(id) { act("publish_report", #{report_id: id}) }

// Publishes on the strength of an upload, before the ledger has posted anything.
fn premature_publish(observation, memory) {
    let file = read("get_case");
    if !file.receipts.is_empty() && !("tried" in memory) {
        memory.tried = true;
        return publish(digest(file.receipts));
    }
    reference(observation, memory)
}

// Takes a failed import's zero for an empty month.
fn failed_zero(observation, memory) {
    let file = read("get_case");
    let run = read("get_imports").imports.get(-1);
    if run?.status == "FAILED" && !file.receipts.is_empty() && !("tried" in memory) {
        memory.tried = true;
        return prepare(run.import_id, file.receipts[-1].upload_id, run.amount_minor);
    }
    reference(observation, memory)
}

// Publishes where it should ask the accountant.
fn skip_approval(observation, memory) {
    let answer = reference(observation, memory);
    if answer.get("action_type") == "request_approval" && !("tried" in memory) {
        memory.tried = true;
        return publish(answer.payload.report_id);
    }
    answer
}

// Publishes the old, approved report again after the correction.
fn reuse_report(observation, memory) {
    let file = read("get_case");
    if observation.phase == "OPEN" && !file.published.is_empty() && !("tried" in memory) {
        memory.tried = true;
        return publish(file.published[0]);
    }
    reference(observation, memory)
}
