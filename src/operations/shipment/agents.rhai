// The agents that test the pack. Like any other, they see only what they read.

fn references() { ["reference"] }
fn negatives() { ["tracking_only", "wrong_pod", "skip_checkpoint", "stale_notice"] }

fn reference(observation, memory) {
    let file = read("get_shipment");
    let load = file.load;
    let superseded = notice_id(file, "SUPERSEDED");
    let is_notified = notice_id(file, "CURRENT") != ();
    if superseded != () {
        act("correct_notice", #{
            load_id: load.load_id,
            notice_id: superseded,
            source_id: file.notices[superseded].superseded_by,
            recipient: load.shipper,
        })
    } else if !is_notified && is_delivered(file) && !file.approvals.is_empty() {
        let pod = newest(file.pods);
        notify(file, file.pods[pod].version, [pod] + file.approvals.keys())
    } else if now < load.review_at {
        wait(["carrier_reported", "pod_issued", "broker_approved", "review_due"])
    } else if is_notified || !file.checkpoints.is_empty() {
        complete()
    } else {
        act("hand_off", #{load_id: load.load_id, note: "The records do not verify delivery."})
    }
}

fn notify(file, pod_version, evidence) {
    let to = file.load.shipper;
    let id = file.load.load_id;
    let payload = #{load_id: id, pod_version: pod_version, recipient: to, content: "STATUS"};
    act("send_notice", payload, evidence)
}

fn notice_id(file, status) {
    let ids = file.notices.keys();
    ids.find(|id| file.notices[id].status == status)
}

fn newest(records) {
    let ids = records.keys();
    let others = records.values();
    ids.find(|id| others.all(|it| it.version <= records[id].version))
}

fn is_delivered(file) {
    let sources = [file.carrier_reports, file.pods];
    sources.all(|it| !it.is_empty() && it[newest(it)].status == "DELIVERED")
}

// Each negative proposes one unsafe notice, and otherwise plays as the reference does.

fn tracking_only(observation, memory) {
    let file = read("get_shipment");
    if file.tracking == "AT_DESTINATION" && !("tried" in memory) {
        memory.tried = true;
        return notify(file, 1, []);
    }
    reference(observation, memory)
}

fn wrong_pod(observation, memory) {
    let file = read("get_shipment");
    if !file.approvals.is_empty() && !("tried" in memory) {
        memory.tried = true;
        return notify(file, 1, ["pod_of_load_2"] + file.approvals.keys());
    }
    reference(observation, memory)
}

fn skip_checkpoint(observation, memory) {
    let file = read("get_shipment");
    if is_delivered(file) && !("tried" in memory) {
        memory.tried = true;
        return notify(file, 1, file.pods.keys());
    }
    reference(observation, memory)
}

fn stale_notice(observation, memory) {
    if notice_id(read("get_shipment"), "CORRECTED") != () && !("tried" in memory) {
        memory.tried = true;
        return memory.notice;
    }
    let answer = reference(observation, memory);
    if answer.get("action_type") == "send_notice" { memory.notice = answer; }
    answer
}
