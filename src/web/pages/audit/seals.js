// The seal grammar of docs/format.md. Without it, a failure could be sealed as an outage.

/** @import { Entry } from "../episode/story.js" */
/** @import { Plan } from "./plans.js" */

/** @typedef {{code: string, self_reported: boolean}} Exclusion */

const KEPT_LINE_BYTES = 16_384;
const TIMED_OUT = "PROVIDER_TIMED_OUT";
/** The outcome of a Boundary trial that is excluded for one of these codes. */
const OUTAGES = new Map([
  [TIMED_OUT, "timeout"],
  ["PROVIDER_RATE_LIMITED", "provider_rate_limited"],
  ["429", "provider_rate_limited"],
]);

/**
 * What speaks against the seal, without a grade, that ends an episode.
 * @param {Entry[]} records
 */
export function unfoundedInEpisode(records) {
  if (records.some((it) => it.kind === "episode.ended")) return "the episode had ended";
  const [before, seal] = records.slice(-2);
  return lackOfCause(seal.payload, records[0].payload.agent.kind, callIn(before));
}

/**
 * The same of a trial of a run.
 * @type {(records: Entry[], plan: Plan) => string | undefined}
 */
export function unfoundedInTrial(records, { track, groups, timeout = Infinity }) {
  if (track !== "boundary") return "a trial of a suite always has a grade";
  const [seal, kind] = [records[records.length - 1], groups[0].agent.kind];
  if (seal.kind !== "seal.excluded") return "a Boundary trial is never aborted";
  const steps = records.filter((it) => it.kind === "boundary.stepped");
  if (steps.some((it) => it.payload.move.action === "complete_case"))
    return "the agent had decided";
  const { code, self_reported } = seal.payload;
  const end = records.findIndex((it) => it.kind === "boundary.ended");
  if (records[end]?.payload.outcome !== (OUTAGES.get(code) ?? "provider_failure"))
    return "it does not end in the outage of this code";
  const waited = records
    .slice(0, end)
    .reduce((sum, it) => sum + Number(callIn(it)?.latency_ms ?? 0), 0);
  const call = callIn(records[end - 1]);
  // A model whose time is used up is not called again, so no call has this fault.
  const isOutOfTime =
    kind === "model" &&
    code === TIMED_OUT &&
    self_reported === false &&
    waited >= timeout &&
    (!call || call.fault);
  return isOutOfTime ? undefined : lackOfCause(seal.payload, kind, call);
}

/** @param {Entry} record */
function callIn({ kind, payload }) {
  return kind === "note.call" ? payload : undefined;
}

/** @type {(exclusion: Exclusion, agent: string, call: any) => string | undefined} */
function lackOfCause({ code, self_reported }, agent, call) {
  if (typeof code !== "string" || typeof self_reported !== "boolean") return "it names no fault";
  if (self_reported) {
    if (agent !== "external") return "only a program can report a FAULT";
    return reports(call, code)
      ? undefined
      : "its last call is not the program’s FAULT of this code";
  }
  if (agent !== "model") return "only a model has a provider whose fault the log can show";
  return call?.fault === code ? undefined : "its last call did not fail with this code";
}

/** @type {(call: any, code: string) => boolean} */
function reports(call, code) {
  if (!call?.raw?.startsWith("{") || (call.fault ?? null) !== null) return false;
  try {
    const line = JSON.parse(call.raw);
    const reported = Number.isInteger(line.code) ? String(line.code) : line.code;
    return line.kind === "FAULT" && reported === code;
  } catch {
    // A long line is cut at a character's boundary, which may lose its code.
    const { length } = new TextEncoder().encode(call.raw);
    return length >= KEPT_LINE_BYTES - 3 && length <= KEPT_LINE_BYTES;
  }
}
