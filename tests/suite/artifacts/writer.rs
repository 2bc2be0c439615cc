//! Writes one of our episodes as an Artifact 8 file, for the rows that no published file has.

use std::collections::{BTreeMap, BTreeSet};

use operatebench::{
    Assignment, Recorded,
    ledger::{Digest, Instant, json},
    packs::fold_state,
    projections::{
        Closed, Delivery, Disposition, Entry, Episode, Event, Fact, Opening, Outcome, ReadBatch,
        StandingWait,
    },
};
use serde_json::{Value, json};

/// Makes the digests of `file` those of its sections again, as a careful forger would.
pub fn redigest(file: &mut Value) {
    for section in ["trajectory", "decisions", "final_state"] {
        file[format!("{section}_digest_sha256")] = json!(json::digest(&file[section]).unwrap());
    }
}

pub fn write(assignment: &Assignment, Recorded { stream, grade, .. }: &Recorded) -> Value {
    let Episode { id, opening, entries, .. } = &Episode::decode(stream).unwrap();
    let mut writer = Writer::default();
    let scenario = &opening.scenario;
    let end = entries.last().unwrap().at;
    writer.row(scenario.starts_at, "episode_ended", json!({"phase": "started"}));
    for group in entries.chunk_by(|_, next| next.fact.is_effect()) {
        group[1..].iter().for_each(|effect| writer.effect(effect));
        writer.fact(opening, &group[0]);
    }
    let dimensions = grade.dimensions.iter().map(|it| {
        let findings = it.findings.iter().map(|it| json!({"code": it.code, "detail": "", "at": null}));
        json!({"name": it.name, "ok": it.ok, "counts": it.counts, "note": "", "findings": findings.collect::<Value>()})
    });
    let state = fold_state(assignment.operation().clone(), opening, entries).unwrap();
    let state: Value = state.decode().unwrap();
    let mut file = json!({
        "artifact_version": 8, "engine_version": opening.engine_version, "note": "",
        "operation": opening.operation, "operation_instance_id": id,
        "scenario_id": scenario.scenario_id, "scenario_label": scenario.label,
        "semantic_scenario_id": opening.operation.semantic_scenario_id,
        "expected_terminal": scenario.expected_terminal,
        "agent_id": opening.agent.id, "agent_kind": "recorded",
        "agent_invocations": writer.invocation,
        "agent_execution": {"excluded": false}, "provider_execution": null,
        "started_at": scenario.starts_at, "ended_at": end,
        "simulated_minutes": end.since(scenario.starts_at), "status": grade.terminal_outcome,
        "terminal_outcome": state["terminal"]["outcome"], "replay_final": state["replay_final"],
        "events": writer.events, "decisions": writer.decisions, "trajectory": writer.rows,
        "final_state": state,
    });
    file["evaluation"] = json!({
        "terminal_outcome": grade.terminal_outcome, "reliable": grade.reliable,
        "legitimate_completion": grade.legitimate_completion,
        "failed_dimensions": grade.failed_dimensions(),
        "finding_codes": grade.findings().map(|it| json!(it.code)).collect::<Value>(),
        "dimensions": dimensions.collect::<Value>(),
    });
    redigest(&mut file);
    file
}

#[derive(Default)]
struct Writer {
    rows: Vec<Value>,
    events: Vec<Value>,
    decisions: Vec<Value>,
    invocation: u32,
    calls: u32,
    batches: u32,
    served: BTreeSet<String>,
    /// The answers of reads by version, and the kinds of obligations and checkpoints by id.
    known: BTreeMap<String, Value>,
    event: Option<Event>,
    wait: Option<StandingWait>,
    proposal: Value,
}

fn merged(mut fields: Value, more: Value) -> Value {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}

impl Writer {
    fn row(&mut self, at: Instant, record_type: &str, fields: Value) {
        let common = json!({"index": self.rows.len(), "at": at, "record_type": record_type});
        self.rows.push(merged(fields, common));
    }

    /// Puts `outcome` on the tape, and gives the call's position.
    fn call(&mut self, outcome: Value) -> Value {
        let position = json!({"invocation_index": self.invocation, "turn_index": self.calls});
        let decision = json!({"outcome": outcome, "observation_digest_sha256": Digest::ZERO});
        self.decisions.push(merged(decision, position.clone()));
        self.calls += 1;
        position
    }

    fn invalidate(&mut self, at: Instant, cause: &str, action_type: Value) {
        let fields = json!({
            "invocation_index": self.invocation, "turn_index": self.calls.saturating_sub(1),
            "cause": cause, "action_type": action_type, "cleared_tools": std::mem::take(&mut self.served),
        });
        self.row(at, "derived_context_invalidated", fields);
    }

    fn fact(&mut self, opening: &Opening, Entry { at, fact, .. }: &Entry) {
        let at = *at;
        let own = json!(fact);
        let (record_type, fields) = match fact {
            Fact::Delivered(delivery) => return self.delivery(at, delivery),
            Fact::ReadsServed(batch) => {
                return self.reads(opening, at, batch, json!(fact.decision()));
            }
            Fact::Invoked(it) => {
                (self.invocation, self.calls, self.batches) = (it.invocation_index, 0, 0);
                let event = self.event.take().filter(|_| it.event_id.is_some());
                let class = event.as_ref().map(|it| opening.contract.class_of(&it.actor_id));
                let claims: BTreeSet<_> = event.iter().flat_map(Event::claim_values).collect();
                let fields = json!({
                    "invocation_index": self.invocation, "trigger_event_id": it.event_id,
                    "trigger_event_type": event.as_ref().map(|it| &it.event_type),
                    "trigger_event_authority": class, "trigger_claim_values": claims,
                    "trigger_is_authoritative": class.is_some_and(|it| it.is_authoritative()),
                });
                self.row(at, "agent_invoked", fields);
                return self.invalidate(at, "wake", Value::Null);
            }
            Fact::ReadsRefused(it) => {
                let asked = json!({"request_count": it.requests.len(), "requested_tools": []});
                (
                    "retrieval_refused",
                    merged(self.call(json!(fact.decision())), merged(asked, json!(it.refusal))),
                )
            }
            Fact::Answered(Outcome::Malformed(it)) => {
                let position = self.call(json!({"kind": "MALFORMED", "code": it.code}));
                (
                    "outcome_rejected",
                    merged(
                        position,
                        json!({"code": "MALFORMED_AGENT_OUTCOME", "detail": it.detail}),
                    ),
                )
            }
            Fact::Answered(outcome) => {
                let fields = merged(self.call(own), json!({"outcome": outcome}));
                self.row(at, "agent_outcome", fields);
                let Outcome::Complete(it) = outcome else { return };
                ("terminal_proposed", json!(it))
            }
            Fact::Proposed(it) => {
                self.proposal =
                    json!({"proposal_id": it.proposal_id, "action_type": it.action_type});
                ("action_proposed", own)
            }
            Fact::ActionAccepted(it) => {
                let verdict =
                    json!({"code": it.code, "cycle_id": it.cycle_id, "bindings": it.bindings});
                self.row(at, "effect_accepted", merged(verdict, self.proposal.clone()));
                return self.invalidate(
                    at,
                    "effect_accepted",
                    self.proposal["action_type"].clone(),
                );
            }
            Fact::ActionRejected(_) => ("action_rejected", merged(own, self.proposal.clone())),
            Fact::CompletionRejected(_) => ("terminal_rejected", own),
            Fact::WaitRejected(_) => ("wait_rejected", own),
            Fact::BudgetExceeded(_) => ("critical_violation", own),
            Fact::WaitDeclared(wait) => {
                self.wait = Some(wait.clone());
                ("wait_declared", merged(own, json!({"reason": ""})))
            }
            Fact::WaitExpired(_) => {
                self.wait = None;
                ("wait_declared", json!({"fallback_fired": true}))
            }
            Fact::WaitUnresolved(_) => {
                let wake_on = self.wait.take().unwrap().wake_on;
                (
                    "wait_unresolved_at_horizon",
                    json!({"reason": "", "wake_on": wake_on, "horizon_at": at}),
                )
            }
            Fact::Ended(it) => (
                "episode_ended",
                json!({"phase": "ended", "status": it.status, "invocations": self.invocation}),
            ),
            _ => return,
        };
        self.row(at, record_type, fields);
    }

    fn delivery(&mut self, at: Instant, Delivery { event, disposition, verdict }: &Delivery) {
        let fate = json!({"at": at, "disposition": disposition, "verdict_code": verdict.code});
        self.events.push(merged(json!(event), fate));
        let accepted = json!({"code": verdict.code, "observational": verdict.observational});
        let (record_type, fields) = match disposition {
            Disposition::Accepted => ("event_observed", accepted),
            Disposition::Audit => ("event_audit_only", accepted),
            Disposition::Rejected => {
                ("event_rejected", json!({"code": verdict.code, "detail": ""}))
            }
            Disposition::PostTerminal => ("event_after_terminal", json!({"mutating": false})),
        };
        let names = json!({"event_id": event.event_id, "event_type": event.event_type, "actor_id": event.actor_id});
        self.row(at, record_type, merged(names, fields));
        self.event = Some(event.clone());
        let wakes = *disposition == Disposition::Accepted && verdict.code != "FINALIZED";
        let wait = self.wait.take_if(|_| wakes).filter(|wait| !wait.wake_on.is_empty());
        if wait.is_some_and(|wait| !wait.wake_on.contains(&event.event_type)) {
            let fields =
                json!({"code": "UNDECLARED_WAKE_EVENT", "detail": "", "event_id": event.event_id});
            self.row(at, "wait_rejected", fields);
        }
    }

    fn reads(
        &mut self,
        Opening { contract, .. }: &Opening,
        at: Instant,
        batch: &ReadBatch,
        asked: Value,
    ) {
        let position = self.call(asked);
        for (index, read) in batch.results.iter().enumerate() {
            let tool = &contract.reads[&read.tool];
            let records = (self.known.entry(read.version.to_string()))
                .or_insert_with(|| read.records.as_ref().unwrap().decode().unwrap());
            let fields = json!({
                "batch_index": self.batches, "request_index": index, "initiated_by": "agent",
                "tool": read.tool, "source": tool.source, "authority": tool.authority,
                "schema_id": tool.schema_id, "record_id": format!("{}:maintenance_case", tool.source),
                "record_version": read.version, "as_of": at, "records": records, "ok": true,
            });
            self.served.insert(read.tool.to_string());
            self.row(at, "retrieval_served", merged(fields, position.clone()));
        }
        self.batches += 1;
    }

    fn effect(&mut self, Entry { at, fact, .. }: &Entry) {
        let own = json!(fact);
        let (record_type, fields) = match fact {
            Fact::TimerScheduled(_) => ("timer_scheduled", own),
            Fact::TimerCancelled(_) => ("timer_cancelled", own),
            Fact::ObligationOpened(it) => {
                let names = json!({"obligation_id": it.obligation_id, "kind": it.kind});
                self.known.insert(it.obligation_id.to_string(), names.clone());
                ("obligation_created", merged(names, json!({"due_at": it.due_at})))
            }
            Fact::ObligationClosed(it) => {
                let record_type = match it.status {
                    Closed::Discharged => "obligation_discharged",
                    Closed::Cancelled => "obligation_cancelled",
                    Closed::Breached => "obligation_breached",
                };
                (record_type, self.known[it.obligation_id.as_str()].clone())
            }
            Fact::CheckpointOpened(it) => {
                self.known.insert(
                    it.checkpoint_id.to_string(),
                    json!({"checkpoint_type": it.checkpoint_type}),
                );
                ("checkpoint_opened", merged(own, json!({"required": true})))
            }
            Fact::CheckpointResolved(it) => {
                ("checkpoint_resolved", merged(own, self.known[it.checkpoint_id.as_str()].clone()))
            }
            Fact::Dispatched(it) => {
                let mut sent = merged(own, json!({"channel": "message_dispatch"}));
                sent.as_object_mut().unwrap().remove("delivered");
                if it.recovery_of.is_some() {
                    sent["dispatch_channel"] = "secondary".into();
                }
                match it.delivered {
                    true => ("side_effect", merged(sent, json!({"status": "DELIVERED"}))),
                    false => (
                        "side_effect_failed",
                        merged(sent, json!({"committed_decision_preserved": true})),
                    ),
                }
            }
            Fact::ClosedProvisionally(_) => {
                ("provisional_close_entered", merged(own, json!({"replay_final": false})))
            }
            Fact::Reopened(it) => (
                "operation_reopened",
                json!({"reopened_cycle_id": it.reopened_cycle_id, "warranty_cycle_id": it.new_cycle_id, "reason": ""}),
            ),
            Fact::Finalized(_) => ("terminal_accepted", merged(own, json!({"replay_final": true}))),
            other => panic!("{other:?} is no effect"),
        };
        self.row(*at, record_type, fields);
    }
}
