// The comparison of two campaigns.

/** @import { Visit } from "./page.js" */
/** @import { Point } from "./plot.js" */
import { table } from "../episode/table.js";
import { counted, numeral, spoken } from "../episode/words.js";
import { ask } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { nameOf } from "./campaigns.js";
import { changeBadge, TONES } from "./compare.js";
import { heading, LISTED, warnings } from "./page.js";
import { agentOf, checksCard, enginesOf, failedBadge, noticesOf, specsCard } from "./played.js";
import { card, differences, outOf, percent, plot } from "./plot.js";

/** @param {any[]} measures */
function caution(measures) {
  return (
    measures.some((it) => it.verdict === "regressed" && it.interval?.upper >= 0) &&
    h(
      "p",
      { class: "small muted" },
      "Exact tests give the verdict. The interval is more cautious than they are, so it can include zero beside “Regressed”.",
    )
  );
}

/** @param {Visit} visit */
export async function campaignComparisonPage({ path, query, show }) {
  const compared = await ask(`/api/campaigns/${path.join("/")}?${query}`);
  /** @type {{base: any, candidate: any, gates: any[], dimensions: any[]}} */
  const { base, candidate, gates, dimensions } = compared;
  const counts = (/** @type {any} */ it) => `${outOf(it.base)} → ${outOf(it.candidate)}`;
  /** @type {(measure: any) => Point} */
  const change = (it) => ({
    label: [spoken(it.name), " ", changeBadge(it.verdict)],
    note: counts(it),
    value: it.difference,
    interval: it.interval,
    limit: -compared.tolerance,
    tone: TONES[it.verdict],
  });
  const share = (/** @type {any} */ it) => it.count / it.of;
  /** @type {any[]} */
  const moved = gates[0].scenarios
    .filter((/** @type {any} */ it) => share(it.base) !== share(it.candidate))
    .sort((/** @type {any} */ a, /** @type {any} */ b) => a.p_value - b.p_value);
  const side = (/** @type {any} */ it) =>
    h("a", { href: `#/campaigns/${it.campaign_id}` }, `${agentOf(it)} in ${nameOf(it)}`);
  const axis = differences([...gates, ...dimensions].map(change));
  const isExact = compared.method === "exact_per_scenario";
  const gaps = Object.entries({ baseline: base, candidate }).map(
    ([role, it]) =>
      it.scored < it.assigned &&
      `Only ${outOf({ count: it.scored, of: it.assigned })} trials of the ${role} are scored; ${numeral(it.missing)} are missing.`,
  );
  show(
    "Comparison",
    heading(
      "Comparison",
      [
        side(candidate),
        " against the baseline ",
        side(base),
        ` · ${enginesOf(compared)} · ${spoken(compared.arm)}`,
      ],
      !compared.ok && failedBadge(),
      // A green word would contradict a check that failed.
      (compared.ok || TONES[compared.verdict] !== "good") && changeBadge(compared.verdict),
    ),
    warnings([
      ...noticesOf(compared),
      ...gaps,
      isExact &&
        `With ${counted(compared.clusters, "semantic scenario")}, the verdict comes from exact tests, and holds for these scenarios only.`,
    ]),
    checksCard(compared),
    card(
      "Gate",
      `The candidate less the baseline in percentage points, with a ${percent(compared.confidence_level)} interval. The dashed line is the accepted drop.`,
      plot(gates.map(change), axis),
      h("p", {}, `${spoken(gates[0].failure ?? gates[0].reason)}.`),
      caution(gates),
    ),
    card(
      "Dimensions",
      "These do not decide, and are not adjusted for one another",
      plot(dimensions.map(change), axis),
      caution(dimensions),
    ),
    moved.length > 0 &&
      card(
        "Scenarios that changed",
        `${outOf({ count: moved.length, of: gates[0].scenarios.length })}${moved.length > LISTED ? `; the first ${LISTED}` : ""}`,
        table(moved.slice(0, LISTED), [
          ["Scenario", (it) => [it.scenario_id, h("p", { class: "small muted" }, it.operation_id)]],
          ["Passed", counts, "nowrap"],
          ["Adjusted p", (it) => it.adjusted_p_value.toPrecision(2), "wide number"],
          ["Alone", (it) => changeBadge(it.verdict), "wide number"],
        ]),
      ),
    specsCard(compared),
  );
}
