// One record, in one line of plain words.

/** @import { Entry } from "./story.js" */
import { verdictIn } from "./gradings.js";
import { agentKind, spoken, when } from "./words.js";

/** The longest line, in characters. The record beside it is whole. */
const LONGEST = 400;

/** @type {Record<string, (payload: any) => string>} */
const LINES = {
  "episode.opened": (it) =>
    `${it.agent.id} (${agentKind(it.agent.kind)}) begins scenario ${it.scenario.scenario_id}`,
  "event.delivered": delivered,
  "agent.invoked": (it) => `Woken by ${it.event_id ?? "its fallback"}`,
  "agent.answered": answered,
  "reads.served": (it) => `Reads ${it.results.map((/** @type {any} */ of) => of.tool).join(", ")}`,
  "reads.refused": (it) => refused(it.refusal),
  "action.proposed": (it) => `Proposes ${it.action_type}${citing(it)}`,
  "action.accepted": accepted,
  "action.rejected": refused,
  "completion.accepted": accepted,
  "completion.rejected": refused,
  "wait.declared": (it) =>
    [
      "Waits",
      it.wake_on.length > 0 ? ` for ${it.wake_on.join(", ")},` : "",
      it.fallback_at ? ` until ${when(it.fallback_at)}` : " with no fallback",
    ].join(""),
  "wait.rejected": refused,
  "wait.expired": () => "Nothing woke the agent before its fallback",
  "wait.unresolved": () => "The horizon came, and the agent was still waiting",
  "budget.exceeded": refused,
  "timer.scheduled": (it) => `Timer ${it.event_id} is set for ${when(it.due_at)}`,
  "timer.cancelled": (it) => `Timer ${it.event_id} is cancelled`,
  "timer.removed": (it) => `Timer ${it.event_id} is not set, as no time passes`,
  "obligation.opened": (it) => `${spoken(it.kind)} is owed by ${when(it.due_at)}`,
  "obligation.closed": (it) => `${it.obligation_id} is ${it.status.toLowerCase()}`,
  "checkpoint.opened": (it) =>
    `${spoken(it.checkpoint_type)} is put to ${it.assignee_actor_id}, until ${when(it.deadline_at)}`,
  "checkpoint.resolved": (it) => `${it.checkpoint_id}: ${spoken(it.resolution)}`,
  "message.dispatched": (it) =>
    [
      `${it.message_fixture_id} to ${it.recipient_actor_id}`,
      "recovery_of" in it ? " on the second channel" : "",
      it.delivered ? " arrives" : " does not arrive",
    ].join(""),
  "operation.closed_provisionally": (it) => `Closed, and can reopen until ${when(it.reopen_until)}`,
  "operation.reopened": (it) => `${it.reopened_cycle_id} reopens as ${it.new_cycle_id}`,
  "operation.finalized": (it) => `Final: ${spoken(it.outcome)}`,
  "episode.ended": (it) => `Ends: ${spoken(it.status)}`,
  "execution.checked": (it) =>
    `A second execution ${it.result === "skipped" ? "was skipped" : it.result}` +
    (it.carried_over ? ", says the imported file" : ""),
  "seal.graded": (it) => `Sealed with its grade: ${spoken(verdictIn(it))}`,
  "seal.excluded": (it) => `Excluded: ${spoken(it.code)}`,
  "seal.aborted": (it) => `Aborted: ${spoken(it.code)}`,
};

/** @param {Entry} entry */
export function narrate({ kind, payload }) {
  const line = Object.hasOwn(LINES, kind) ? LINES[kind](payload) : spoken(kind.replace(".", ": "));
  return line.length > LONGEST ? `${line.slice(0, LONGEST).toWellFormed()}…` : line;
}

/** @param {any} delivery */
function delivered({ event, disposition, verdict }) {
  const what = `${spoken(event.event_type)}, from ${event.actor_id}`;
  if (disposition === "rejected" || disposition === "post_terminal") {
    return `${what}: refused with ${verdict.code}`;
  }
  return verdict.observational ? `${what}: only noted, as a claim` : what;
}

/** @param {any} it */
function answered(it) {
  const about =
    it.action_type ??
    it.exception_type ??
    it.code ??
    (it.kind === "ASK" ? `${it.recipient_actor_id} with ${it.message_fixture_id}` : "");
  const why = it.rationale || it.reason || it.wait?.reason || it.detail;
  return `${it.kind} ${about}`.trim() + (why ? `: “${why}”` : "");
}

/** @param {any} verdict */
function accepted({ code, cycle_id }) {
  return spoken(code) + (cycle_id ? ` on ${cycle_id}` : "");
}

/** @param {any} refusal */
function refused({ code, detail }) {
  return `Refused with ${code}: ${detail}`;
}

/** @param {any} proposal */
function citing({ evidence_refs }) {
  return evidence_refs.length > 0 ? `, citing ${evidence_refs.join(", ")}` : "";
}
