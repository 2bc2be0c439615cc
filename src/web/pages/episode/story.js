// Sorts an episode's records into lanes of marks and spans. It knows the kinds of the log, and no pack.

import { agentKind, spoken, when } from "./words.js";

/** @typedef {{at: string | null, kind: string, payload: any, prev: string, seq: number, stream: string}} Entry */
/** @typedef {"finding" | "refused" | "fact" | "claim" | "action" | "message" | "system"} Shape */
/** @typedef {{seq: number, time: number, shape: Shape}} Mark */
/**
 * Something that lasts. `closedBy` is the record that ends it, if any does. `flag` says in a
 * word what its colour does, and `told` describes one whose times were moved.
 * @typedef {{kind: "wait" | "timer" | "obligation" | "checkpoint" | "closing", label: string,
 *   seq: number, closedBy?: number, from: number, to: number, due?: number, outcome: string, flag?: string,
 *   told?: string,
 *   tone: "good" | "warn" | "bad" | "info" | "plain"}} Span
 */
/** @typedef {{name: string, note: string, marks: Mark[], spans: Span[]}} Lane */

/** @type {Record<string, Shape>} */
const CLASSES = { actor_claim: "claim", authoritative_verification: "fact" };

/** @param {string} name */
export function newLane(name, note = "") {
  return /** @type {Lane} */ ({ name, note, marks: [], spans: [] });
}

export class Story {
  /** @param {Entry[]} entries */
  constructor(entries) {
    this.entries = entries;
    this.opening = entries[0].payload;
    this.start = Date.parse(this.opening.scenario.starts_at);
    let now = this.start;
    /** The time of each record. A seal has none of its own, and takes that of the one before. */
    this.times = entries.map(({ at }) => {
      if (at) now = Date.parse(at);
      return now;
    });
    this.end = now;
    /** @type {Map<string, any>} */
    this.parties = new Map(Object.entries(this.opening.contract.actors));
    const { id, kind } = this.opening.agent;
    this.agent = newLane("Agent", `${id} (${agentKind(kind)})`);
    this.owed = newLane("Obligations");
    this.operation = newLane("Operation");
    /** @type {Map<string, Lane>} In the order in which they appear. */
    this.actors = new Map();
    /** @type {Span[]} */
    this.spans = [];
    /** @type {Map<string, Span>} */
    this.open = new Map();
    /** @type {(Shape | undefined)[]} */
    this.shapes = [];
    this.laneOf = entries.map((entry) => this.place(entry));
    for (const span of this.open.values()) judge(span);
    const lanes = [this.agent, ...this.actors.values(), this.owed, this.operation];
    this.lanes = lanes.filter((lane) => lane.marks.length + lane.spans.length > 0);
  }

  /**
   * Draws a record where it belongs, and gives that lane.
   * @param {Entry} entry
   * @returns {Lane}
   */
  place({ kind, payload: it, seq }) {
    const { agent, owed, operation } = this;
    switch (kind) {
      case "event.delivered": {
        this.close(`timer ${it.event.event_id}`, seq, "fired");
        const taken = it.disposition === "accepted" || it.disposition === "audit";
        // What a stranger says is a claim, as is whatever was only noted.
        const weight = it.verdict.observational ? undefined : this.parties.get(it.event.actor_id);
        const shape = CLASSES[weight?.class ?? "actor_claim"] ?? "system";
        return this.mark(this.actor(it.event.actor_id), seq, taken ? shape : "refused");
      }
      case "action.accepted":
      case "completion.accepted":
        return this.mark(agent, seq, "action");
      case "action.rejected":
      case "completion.rejected":
      case "wait.rejected":
      case "reads.refused":
      case "budget.exceeded":
        return this.mark(agent, seq, "refused");
      case "agent.answered":
        return it.kind === "MALFORMED" ? this.mark(agent, seq, "refused") : agent;
      case "action.proposed":
      case "reads.served":
        return agent;
      case "agent.invoked":
      case "wait.expired":
      case "wait.unresolved":
        this.close("wait", seq, "over");
        return agent;
      case "wait.declared":
        this.close("wait", seq, "over");
        return this.begin(
          "wait",
          agent,
          seq,
          it.wake_on.join(", ") || "its fallback",
          it.fallback_at,
        );
      case "timer.scheduled":
        this.begin(`timer ${it.event_id}`, newLane(""), seq, spoken(it.event_type), it.due_at);
        return operation;
      case "timer.cancelled":
        this.close(`timer ${it.event_id}`, seq, "cancelled");
        return operation;
      case "obligation.opened":
        return this.begin(`obligation ${it.obligation_id}`, owed, seq, spoken(it.kind), it.due_at);
      case "obligation.closed":
        this.close(`obligation ${it.obligation_id}`, seq, it.status.toLowerCase());
        return owed;
      case "checkpoint.opened": {
        const [key, lane] = [`checkpoint ${it.checkpoint_id}`, this.actor(it.assignee_actor_id)];
        return this.begin(key, lane, seq, spoken(it.checkpoint_type), it.deadline_at);
      }
      case "checkpoint.resolved": {
        const outcome = spoken(it.resolution).toLowerCase();
        const span = this.close(`checkpoint ${it.checkpoint_id}`, seq, outcome);
        return span ? this.actor(this.entries[span.seq].payload.assignee_actor_id) : operation;
      }
      case "message.dispatched":
        return this.mark(
          this.actor(it.recipient_actor_id),
          seq,
          it.delivered ? "message" : "refused",
        );
      case "operation.closed_provisionally":
        this.close("closing", seq, "closed again");
        return this.begin("closing", operation, seq, "Provisionally closed", it.reopen_until);
      case "operation.reopened":
      case "operation.finalized":
        this.close("closing", seq, kind === "operation.reopened" ? "reopened" : "final");
        return this.mark(operation, seq, "system");
      case "episode.opened":
      case "episode.ended":
        return this.mark(operation, seq, "system");
      default:
        return operation;
    }
  }

  /** @param {string} id */
  actor(id) {
    const role = this.parties.get(id)?.role ?? "not in the contract";
    if (role === "agent") return this.agent;
    const lane = this.actors.get(id) ?? newLane(spoken(id), role.replaceAll("_", " "));
    this.actors.set(id, lane);
    return lane;
  }

  /** @type {(lane: Lane, seq: number, shape: Shape) => Lane} */
  mark(lane, seq, shape) {
    lane.marks.push({ seq, time: this.times[seq], shape });
    this.shapes[seq] = shape;
    return lane;
  }

  /**
   * `key` starts with the span's kind.
   * @type {(key: string, lane: Lane, seq: number, label: string, due: string | null) => Lane}
   */
  begin(key, lane, seq, label, due) {
    const kind = /** @type {Span["kind"]} */ (key.split(" ")[0]);
    /** @type {Span} */
    const span = {
      kind,
      label,
      seq,
      from: this.times[seq],
      to: this.end,
      outcome: "still open",
      tone: "plain",
    };
    if (due) span.due = Date.parse(due);
    this.open.set(key, span);
    this.spans.push(span);
    lane.spans.push(span);
    return lane;
  }

  /** @type {(key: string, seq: number, outcome: string) => Span | undefined} */
  close(key, seq, outcome) {
    const span = this.open.get(key);
    this.open.delete(key);
    return span && judge(Object.assign(span, { closedBy: seq, to: this.times[seq], outcome }));
  }
}

/** @param {Span} span */
function judge(span) {
  if (span.kind === "checkpoint") span.tone = "info";
  if (span.kind !== "obligation") return span;
  const late = span.to > (span.due ?? span.to);
  if (late || span.outcome === "breached") span.tone = "bad";
  else if (span.outcome === "discharged") span.tone = "good";
  else if (span.closedBy === undefined) span.tone = "warn";
  if (span.tone !== "good") span.flag = span.tone === "bad" ? "missed" : span.outcome;
  if (late && span.outcome !== "breached") span.outcome += ", past its deadline";
  return span;
}

/** @param {Span} span */
export function describeSpan({ kind, label, from, to, due, outcome, told }) {
  if (told) return told;
  if (kind === "wait") return `Waits for ${label}, ${when(from)} to ${when(to)}`;
  return `${label}: from ${when(from)}${due ? `, due ${when(due)}` : ""}; ${outcome} at ${when(to)}`;
}
