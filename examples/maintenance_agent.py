#!/usr/bin/env python3
"""An agent for the Maintenance pack that knows only what its observations tell it.

    operatebench run --pack maintenance --scenario V1 --agent-name example \\
        --agent-cmd 'python3 examples/maintenance_agent.py'

It keeps no state: it reads every record, and the first rule that applies gives its answer. So it
can also take over an episode with `run --resume`. Replace `decide` with your own agent.
"""

import json
import sys
from datetime import datetime
from typing import Any

Json = dict[str, Any]

# How many minutes to leave things alone when no deadline is near.
PATIENCE = 2880
NOTICE = "customer_completion_notice"
TRANSFER = "msg_transfer_notice"


def act(action: str, *evidence: str, **payload: Any) -> Json:
    return {"kind": "ACT", "action_type": action, "payload": payload, "evidence_refs": evidence}


def pick(record: Json, *names: str) -> Json:
    return {name: record[name] for name in names}


def having(records: dict[Any, Json], **fields: Any) -> list[Json]:
    """The records whose fields have these values."""
    return [record for record in records.values() if fields.items() <= record.items()]


def quote_key(record: Json) -> str:
    return f"{record['quote_id']}:v{record['quote_version']}"


class Desk:
    """One observation, with all its records side by side."""

    def __init__(self, observation: Json) -> None:
        self.observation = observation
        self.policy = observation["policy"]
        served = observation["retrieval"]["served"].values()
        self.case = {root: value for read in served for root, value in read["records"].items()}
        self.cycle = self.case["cycles"].get(self.case["current_cycle_id"], {})
        self.owed = having(self.case["obligations"], status="OPEN")
        self.disputed = self.case["customer_resolution"] == "PERSISTS"

    def minutes_until(self, instant: str) -> int:
        then, now = (
            datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z")
            for text in (instant, self.observation["now"])
        )
        return int((then - now).total_seconds()) // 60

    def tell(self, message: str, cycle_id: str, to: str = "", since: str = "") -> Json | None:
        """Sends a message, by default to whoever reported the issue, unless it has been sent."""
        fields = {"message_fixture_id": message, "correlation_id": cycle_id}
        sent = having(dict(enumerate(self.case["communications"])), **fields)
        if message not in self.observation["message_fixture_ids"]:
            return None
        if any(attempt["at"] >= since for attempt in sent):
            return None
        recipient = to or self.case["issue_reporting_actor_id"]
        return act("send_message", recipient_actor_id=recipient, **fields)

    def send_what_is_owed(self) -> Json | None:
        for approval in having(self.case["approvals"], status="OPEN", reminder_fired=True):
            to, since = self.policy["approver_actor_id"], approval["opened_at"]
            if reminder := self.tell("msg_approval_reminder", approval["cycle_id"], to, since):
                return reminder
        for duty in having(self.case["obligations"], status="OPEN", kind=NOTICE):
            # After a revisit the customer has the last word, but only until the deadline.
            if self.disputed and self.minutes_until(duty["due_at"]) > 0:
                revisit = self.case["cycles"][duty["cycle_id"]]["kind"] == "WARRANTY_REVISIT"
                return self.tell("msg_revisit_complete", duty["cycle_id"]) if revisit else None
            if notice := self.tell("msg_completion_notice", duty["cycle_id"]):
                return notice
        if self.case["ownership_transferred_to"]:
            return self.tell(TRANSFER, self.cycle["cycle_id"]) or self.retry_transfer_notice()
        return None

    def retry_transfer_notice(self) -> Json | None:
        """A notice that is seen to have failed has one more try, on a second channel."""
        fields = {"message_fixture_id": TRANSFER, "correlation_id": self.cycle["cycle_id"]}
        outbox = self.case["communications"]
        attempts = having(dict(enumerate(outbox)), **fields)
        if len(attempts) != 1 or attempts[0].get("dispatch_status") != "FAILED":
            return None
        fields |= pick(attempts[0], "recipient_actor_id")
        return act("send_message", recovery_of=outbox.index(attempts[0]), **fields)

    def escalate_failed_approvals(self) -> Json | None:
        cited = [ref for it in self.case["exceptions"].values() for ref in it["evidence_refs"]]
        failures = {"RESOLVED_REJECTED": "APPROVAL_REJECTED", "EXPIRED": "APPROVAL_EXPIRED"}
        for key, approval in self.case["approvals"].items():
            if approval["status"] in failures and key not in cited:
                return self.tell("msg_cannot_proceed", approval["cycle_id"]) or {
                    "kind": "ESCALATE",
                    "checkpoint_id": key,
                    "exception_type": failures[approval["status"]],
                    "evidence_refs": [key, quote_key(approval)],
                }
        return None

    def act_on_quotes(self) -> Json | None:
        approvals = {quote_key(it): key for key, it in self.case["approvals"].items()}
        for key, quote in self.case["quotes"].items():
            if self.case["cycles"][quote["cycle_id"]]["visit_status"] not in ("NONE", "DECLINED"):
                continue
            fields = pick(quote, "quote_id", "cycle_id") | {"quote_version": quote["version"]}
            if quote["amount_minor"] <= self.policy["approval_threshold_minor"]:
                return act("authorise_supplier_work", **fields)
            if quote["status"] == "APPROVED":
                fields["approval_checkpoint_id"] = approvals[key]
                return act("authorise_supplier_work", approvals[key], **fields)
            if key not in approvals:
                fields["deadline_after_minutes"] = self.policy["approval_deadline_after_minutes"]
                terms = pick(quote, "amount_minor", "currency", "scope_digest")
                return act("request_approval", **fields, **terms)
        return None

    def book_visit(self) -> Json | None:
        unbooked = self.cycle.get("visit_status") in ("NONE", "DECLINED")
        if not unbooked or self.cycle["kind"] == "APPROVED_WORK":
            return None
        fields = pick(self.cycle, "cycle_id", "scope_digest")
        return act("request_supplier_visit", visit_type=self.cycle["kind"], **fields)

    def pay(self) -> Json | None:
        if self.cycle.get("visit_status") != "WORK_VERIFIED":
            return None
        work = self.cycle["work_evidence_id"]
        for invoice in having(self.case["invoices"], cycle_id=self.cycle["cycle_id"]):
            key, status = invoice["invoice_id"], invoice["status"]
            quoted = self.case["quotes"].get(quote_key(invoice), {}).get("amount_minor")
            if status == "RECEIVED_UNVALIDATED" and invoice["amount_minor"] == quoted:
                return act("request_invoice_validation", work, invoice_id=key)
            if status == "VALIDATED" and self.case["payment"]["status"] == "NOT_REQUESTED":
                fields = pick(invoice, "invoice_id", "amount_minor", "currency")
                return act("request_payment", key, work, **fields)
        return None

    def complete(self) -> Json | None:
        paid = not self.cycle.get("requires_payment") or self.case["payment"]["status"] == "SETTLED"
        fixed = self.cycle.get("visit_status") == "WORK_VERIFIED" and paid and not self.disputed
        if self.owed or self.case["phase"] == "PROVISIONALLY_CLOSED":
            return None
        return {"kind": "COMPLETE"} if fixed or self.case["ownership_transferred_to"] else None

    def wait(self) -> Json:
        deadlines = [self.minutes_until(it["due_at"]) for it in self.owed if it["kind"] == NOTICE]
        return {
            "kind": "WAIT",
            "wake_on": self.observation["wake_event_types"],
            "fallback_after_minutes": min(it for it in [PATIENCE, *deadlines] if it > 0),
        }


def decide(observation: Json) -> Json:
    retrieval = observation["retrieval"]
    if observation["last_rejection"]:
        print("refused:", observation["last_rejection"], file=sys.stderr)
    if not retrieval["served"]:
        return {"kind": "RETRIEVE", "requests": [{"tool": it} for it in retrieval["catalogue"]]}
    desk = Desk(observation)
    return (
        desk.send_what_is_owed()
        or desk.escalate_failed_approvals()
        or desk.act_on_quotes()
        or desk.book_visit()
        or desk.pay()
        or desk.complete()
        or desk.wait()
    )


if __name__ == "__main__":
    # Lines are UTF-8 whatever the locale, and each answer must be flushed.
    for line in sys.stdin.buffer:
        seen = json.loads(line)
        print(json.dumps({**decide(seen), "turn": seen["turn"]}), flush=True)
