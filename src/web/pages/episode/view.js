// An episode's page, the same from the server and in the audit page.

/** @import { Correction } from "./gradings.js" */
/** @import { Entry, Lane } from "./story.js" */
import { h } from "../shared/dom.js";
import { dimensionsCard, findingsCard, historyCard, standingBadge } from "./grades.js";
import { effective, gradings, isSuperseded, verdictOf } from "./gradings.js";
import { Inspector } from "./inspector.js";
import { Records } from "./records.js";
import { newLane, Story } from "./story.js";
import { Timeline } from "./timeline.js";
import { agentKind, dated, duration, spoken } from "./words.js";

/**
 * @typedef {object} Episode
 * @property {Entry[]} records
 * @property {Correction[]} corrections
 * @property {{code: string, detail: string}[]} faults Corrections that do not count.
 * @property {string | null} [doubt] Why its grade cannot be taken as final, as a sentence.
 * @property {Record<string, string>} [glossary] What codes and dimensions mean.
 * @property {import("./inspector.js").Derive} [derive]
 */

/**
 * @param {Episode} episode
 * @param {string | null} wanted The record to start at, as the address gives it.
 */
export function episodeView(episode, wanted) {
  const { records, corrections, faults, doubt, glossary = {}, derive } = episode;
  const story = new Story(records);
  const last = records[records.length - 1];
  const all = gradings(records[0], last, corrections);
  const grading = effective(all);
  const superseded = isSuperseded(all);
  const provisional = !!grading && (!!doubt || faults.length > 0);
  const proofs = (grading?.grade.dimensions ?? [])
    .flatMap((it) => it.findings.map(({ seqs }) => seqs.filter((seq) => records[seq])))
    .filter((seqs) => seqs.length > 0);
  const address = (/** @type {number} */ seq) => `#/episodes/${last.stream}?seq=${seq}`;

  let pending = 0;
  const choose = (/** @type {number} */ seq) => {
    for (const part of parts) part.show(seq);
    // Browsers limit how often the address may change.
    clearTimeout(pending);
    pending = window.setTimeout(
      () => view.isConnected && history.replaceState(null, "", address(seq)),
      100,
    );
  };
  const link = (/** @type {number} */ seq) => {
    const onclick = (/** @type {MouseEvent} */ event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      choose(seq);
      list.box.focus({ preventScroll: true });
      inspector.element.scrollIntoView({ block: "nearest" });
    };
    return records[seq]
      ? h("a", { class: "seq", href: address(seq), onclick }, `#${seq}`)
      : h("span", {}, `#${seq}`);
  };

  const timeline = new Timeline(story, [...findingsLane(story, proofs), ...story.lanes], choose);
  const list = new Records(story, new Set(proofs.flat()), choose);
  const inspector = new Inspector(story, link, derive);
  const parts = [timeline, list, inspector];
  const setting = { story, link, glossary: new Map(Object.entries(glossary)) };
  const view = h(
    "div",
    { class: "stack" },
    heading(story, standingBadge(verdictOf(last, grading), { superseded, provisional }), grading),
    superseded &&
      h(
        "p",
        { class: "notice warn" },
        "This grade is superseded: a later correction replaces it, and no trusted key signed that.",
      ),
    !superseded &&
      grading &&
      doubt &&
      h("p", { class: "notice warn" }, `This grade is not final. ${doubt}`),
    faults.map(({ code, detail }) =>
      h("p", { class: "notice bad" }, `A correction does not count (${code}): ${detail}`),
    ),
    caveat(story, grading),
    grading && findingsCard(grading.grade, setting),
    timeline.element,
    h("div", { class: "columns" }, list.element, inspector.element),
    grading &&
      h(
        "div",
        { class: "columns ragged" },
        dimensionsCard(grading, setting),
        historyCard(all, provisional, setting),
      ),
  );
  const first =
    /^\d+$/.test(wanted ?? "") && records[Number(wanted)]
      ? Number(wanted)
      : (proofs[0]?.at(-1) ?? 0);
  for (const part of parts) part.show(first);
  return view;
}

/**
 * An agent's name with its kind, as a name alone can claim anything.
 * @param {{id: string, kind: string}} agent
 */
export function agentName({ id, kind }) {
  return [h("bdi", {}, id), h("span", { class: "kind" }, ` (${agentKind(kind)})`)];
}

/** @type {(story: Story, proofs: number[][]) => Lane[]} */
function findingsLane({ times }, proofs) {
  const lane = newLane("Findings");
  const seqs = proofs.map((it) => it[it.length - 1]).sort((a, b) => a - b);
  lane.marks = seqs.map((seq) => ({ seq, time: times[seq], shape: "finding" }));
  return seqs.length > 0 ? [lane] : [];
}

/** @type {(story: Story, verdict: HTMLElement, grading?: import("./gradings.js").Grading) => HTMLElement} */
function heading({ opening, entries, start, end }, verdict, grading) {
  const { agent, scenario, operation, pack, recorded_at } = opening;
  const status = entries.findLast((it) => it.kind === "episode.ended")?.payload.status;
  const facts = [
    ["Outcome", status ? spoken(status) : "Not ended"],
    ["Expected", status !== scenario.expected_terminal && spoken(scenario.expected_terminal)],
    ["Arm", opening.arm && `${spoken(opening.arm)}: the agent saw no clock`],
    ["Simulated", duration(end - start)],
    ["Pack", `${pack} ${operation.operation_version}`],
    ["Engine", grading?.engine ?? opening.engine_version],
    ["Recorded", recorded_at ? dated(recorded_at) : "Imported"],
  ];
  return h(
    "header",
    { class: "stack tight" },
    h("p", { class: "muted" }, h("code", {}, entries[0].stream)),
    h(
      "div",
      { class: "row" },
      h("h1", { tabindex: -1 }, agentName(agent), " on ", h("bdi", {}, scenario.scenario_id)),
      verdict,
      grading?.correction && h("span", { class: "badge info" }, "Corrected"),
    ),
    h("p", { class: "muted" }, scenario.label),
    h(
      "dl",
      { class: "facts" },
      facts.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))),
    ),
  );
}

/** @type {(story: Story, grading?: import("./gradings.js").Grading) => HTMLElement | false} */
function caveat({ entries }, grading) {
  const { kind, payload } = entries[entries.length - 1];
  const notice = (/** @type {string} */ text) => h("p", { class: "notice warn" }, text);
  if (!kind.startsWith("seal."))
    return notice("This episode is not sealed: it is still running, or it was stopped.");
  if (!grading) {
    return notice(
      `It has no grade because of ${payload.code}${payload.self_reported ? ", by the agent’s own report" : ""}.`,
    );
  }
  return (
    !!grading.unverified &&
    notice("This grade is unverified: it was imported from an engine that no build has.")
  );
}
