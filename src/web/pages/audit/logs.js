// All that can be asked of an episode or a trial without folding its grade.

/** @import { Entry } from "../episode/story.js" */
/** @import { Bundle, Problem, Stored } from "./bundle.js" */
/** @import { Chain, Link } from "./corrections.js" */
/** @import { Plan, Seat } from "./plans.js" */
import { engineOf } from "../episode/gradings.js";
import { canonical, parse } from "../episode/json.js";
import { enginesOf, hasRuntime } from "./release.js";
import { unfoundedInEpisode, unfoundedInTrial } from "./seals.js";

/**
 * @typedef {object} Log
 * @property {string} id
 * @property {Entry} first
 * @property {Entry} last
 * @property {boolean} isPlanned
 * @property {Problem} [problem] Why `verify` refuses it.
 * @property {Problem} [obstacle] Why the `verify` of this page's release cannot check it.
 */
/** @typedef {{plan: Plan, seat: Seat}} Assignment */
/** @typedef {{problem?: Problem, obstacle?: Problem} | undefined} Objection */

/** @type {(code: string, detail: string) => Objection} */
const wrong = (code, detail) => ({ problem: { code, detail } });
/** @type {(code: string, detail: string) => Objection} */
const unknown = (code, detail) => ({ obstacle: { code, detail } });

/**
 * A stream's name makes it an episode or a trial, so no edit of its records takes it out.
 * @type {(bundle: Bundle, plans: Plan[], chains: Map<string, Chain>) => Map<string, Log>}
 */
export function checkLogs({ streams }, plans, chains) {
  /** @type {Map<string, Assignment>} */
  const assignments = new Map(
    plans.flatMap((plan) => [...plan.seats].map(([id, seat]) => [id, { plan, seat }])),
  );
  const logs = new Map();
  for (const [id, stored] of streams) {
    if (!/^(opinst|trial)_/.test(id)) continue;
    const [first, last] = [0, stored.length - 1].map((at) => parse(stored[at].text));
    const assignment = assignments.get(id);
    let objection;
    try {
      objection =
        checkForm(first, last) ??
        checkPlace(first, stored, assignment, streams) ??
        checkSeal(stored, assignment) ??
        checkEngines(first.payload, chains.get(id)?.links ?? [], streams);
    } catch {
      objection = wrong("malformed_episode", "its records are not understood");
    }
    const { problem, obstacle } = objection ?? {};
    for (const it of [problem, obstacle]) if (it) it.detail = `${id}: ${it.detail}`;
    logs.set(id, { id, first, last, isPlanned: !!assignment, problem, obstacle });
  }
  return logs;
}

/** @type {(first: Entry, last: Entry) => Objection} */
function checkForm({ stream, kind, payload }, last) {
  const opening = stream.startsWith("trial_") ? "trial.opened" : "episode.opened";
  if (kind === opening && payload.format > 1)
    return unknown("newer_format", `it has format ${payload.format}`);
  if (kind !== opening || payload.format !== 1)
    return wrong("malformed_episode", `it does not begin with ${opening}`);
  const isSound =
    last.kind === "seal.graded"
      ? typeof last.payload.reliable === "boolean" && Array.isArray(last.payload.dimensions)
      : /^seal\.(excluded|aborted)$|^(?!seal\.)/.test(last.kind);
  if (!isSound) return wrong("malformed_episode", "its seal is not understood");
}

/** @type {(first: Entry, stored: Stored[], assignment: Assignment | undefined, streams: Bundle["streams"]) => Objection} */
function checkPlace({ kind, payload: opening }, stored, assignment, streams) {
  const isTrial = kind === "trial.opened";
  const claimed = isTrial ? `doc_${opening.plan}` : opening.trial?.plan.stream;
  if (assignment) {
    const part = departure(opening, stored, assignment.seat);
    if (part) return wrong("false_trial", `its ${part} is not what its plan assigned`);
  } else if (claimed !== undefined) {
    return streams.has(claimed)
      ? wrong("false_trial", "it is no trial of the plan that it names, or that cannot be read")
      : wrong("missing_plan", "its plan is not in the bundle");
  }
  if (!streams.has(isTrial ? `doc_${opening.suite}` : opening.spec.stream))
    return wrong("identity_mismatch", "its spec is not in the bundle");
}

/**
 * The first part in which a log is not the trial of `seat`.
 * @type {(opening: any, stored: Stored[], seat: Seat) => string | undefined}
 */
function departure(opening, stored, { opening: assigned, model, group }) {
  /** @type {(kind: string) => any[]} */
  const payloads = (kind) =>
    stored.filter((it) => it.kind === kind).map((it) => parse(it.text).payload);
  const member = (/** @type {string} */ path) =>
    path.split(".").reduce((it, key) => it?.[key], opening);
  const parts = [
    ...Object.entries(assigned).map(([path, value]) => [path, member(path), value]),
    ...payloads("boundary.posed").map((it) => ["agent", it.agent, group.agent]),
    ...(model === undefined ? [] : payloads("note.model").map((it) => ["model", it, model])),
  ];
  return parts.find(([, found, wanted]) => canonical(found) !== canonical(wanted))?.[0];
}

/** @type {(stored: Stored[], assignment: Assignment | undefined) => Objection} */
function checkSeal(stored, assignment) {
  if (!/^seal\.(excluded|aborted)$/.test(stored[stored.length - 1].kind)) return;
  const records = stored.map((it) => parse(it.text));
  const cause =
    assignment && assignment.plan.track !== "campaign"
      ? unfoundedInTrial(records, assignment.plan)
      : unfoundedInEpisode(records);
  if (cause) return wrong("unfounded_seal", `it is sealed without a grade, but ${cause}`);
}

/**
 * Whether the document `stream` holds the files of a folder pack.
 * @type {(streams: Bundle["streams"], stream: string) => boolean}
 */
export function isFolder(streams, stream) {
  const first = streams.get(stream)?.[0];
  return !!first && String(parse(first.text).payload?.text).startsWith('{"folder_pack":');
}

/** @type {(opening: any, corrections: Link[], streams: Bundle["streams"]) => Objection} */
function checkEngines(opening, corrections, streams) {
  const pack = opening.pack ?? opening.track;
  const engines = enginesOf(pack);
  const hasOwnRules = isFolder(streams, opening.spec?.stream);
  if (engines.size === 0 && !hasOwnRules)
    return unknown("unknown_pack", `this release has no pack ${pack}`);
  const isImported = opening.source?.kind === "imported";
  const isUnverified = isImported && /^0+$/.test(opening.engine_digest);
  const pins = corrections.map(({ envelope: { new_evaluator_identity: it } }) => [
    engineOf(it),
    it.content_digest_sha256,
    "correction_grade_mismatch",
  ]);
  if (!isUnverified)
    pins.unshift([opening.engine_version, opening.engine_digest, "identity_mismatch"]);
  if (pins.length === 0)
    return unknown("unverified_grade", "its grade is by an engine that no build has");
  // A folder pack's engines travel in the bundle, and only `verify` can run them.
  for (const [version, digest, code] of hasOwnRules ? [] : pins) {
    if (!engines.has(version))
      return unknown("unknown_engine", `this release has no engine ${version}`);
    if (engines.get(version) !== digest)
      return wrong(code, `it gives engine ${version} other rules`);
  }
  const { runtime_version: runtime } = opening;
  if (runtime !== undefined && !isImported && !hasRuntime(runtime))
    return unknown("unknown_runtime", `this release has no runtime ${runtime}`);
}
