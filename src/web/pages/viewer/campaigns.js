// Campaigns, the report of one, and the comparison of two.

/** @import { Visit } from "./page.js" */
/** @import { Point } from "./plot.js" */
import { table } from "../episode/table.js";
import { folded } from "../episode/tree.js";
import { counted, numeral, spoken } from "../episode/words.js";
import { ask } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { changeBadge, chooser, TONES } from "./compare.js";
import { heading, nothing, warnings } from "./page.js";
import { card, differences, outOf, percent, plot, tiles } from "./plot.js";
import { costCard, humanLoadCard } from "./totals.js";

/** How many scenarios are listed. */
const LISTED = 200;
/** The rates in the order of the page, and whether more of one is worse. */
const RATES = Object.entries({
  reliable_operation: false,
  common_success: false,
  operation_completion: false,
  correct_wait: false,
  recovery: false,
  critical_violation: true,
  invalid_action: true,
  sla_violation: true,
});

const nameOf = (/** @type {any} */ it) => it.label ?? `Campaign ${it.campaign_id.slice(0, 12)}`;
const isTimed = (/** @type {any} */ it) => it.arm === "full_lifecycle";

/** @param {Visit} visit */
export async function campaignsPage({ show }) {
  /** @type {{campaigns: any[], unreadable: string[]}} */
  const { campaigns, unreadable } = await ask("/api/campaigns");
  const listing = table(campaigns, [
    [
      "Campaign",
      (it) => [
        h("a", { href: `#/campaigns/${it.campaign_id}` }, nameOf(it)),
        h("p", { class: "small muted" }, h("code", {}, it.campaign_id.slice(0, 12))),
      ],
    ],
    ["Agents", (it) => it.agents.join(", "), "wide"],
    [
      "Design",
      (it) =>
        `${counted(it.scenarios, "scenario")} × ${counted(it.trials, "trial")}${it.arms.length > 1 ? " × 2 arms" : ""}`,
      "wide",
    ],
    ["Engine", (it) => it.engine_version, "wide"],
    [
      "Sealed",
      (it) =>
        h(
          "span",
          { class: `badge ${it.missing > 0 ? "warn" : "plain"}` },
          outOf({ count: it.assigned - it.missing, of: it.assigned }),
        ),
      "number",
    ],
  ]);
  const sides = campaigns.flatMap((it) =>
    it.agents.map((/** @type {string} */ agent) => ({
      id: it.campaign_id,
      agent,
      name: `${nameOf(it)} · ${agent}`,
    })),
  );
  show(
    "Campaigns",
    heading("Campaigns", "Planned sets of trials, newest first"),
    warnings(unreadable),
    h(
      "section",
      { class: "card" },
      campaigns.length > 0 ? listing : nothing("operatebench campaign"),
    ),
    chooser("campaigns", sides),
  );
}

/** @type {(label: string, rate: any, tone?: string) => Point} */
function point(label, rate, tone) {
  return {
    label,
    note: outOf(rate),
    value: rate.rate,
    interval: rate.interval,
    band: rate.interval_for_these_scenarios,
    tone,
  };
}

/** @param {Visit} visit */
export async function campaignPage({ path: [id], show }) {
  const report = await ask(`/api/campaigns/${id}`);
  /** @type {{groups: any[], arm_contrasts: any[]}} */
  const { groups, arm_contrasts } = report;
  const title = (/** @type {any} */ it) => it.agent_id + (isTimed(it) ? "" : ", without time");
  const main = groups.map((it) => {
    const rate = isTimed(it) ? it.rates.reliable_operation : it.rates.common_success;
    const reference = it.reference ? `scores ${outOf(it.reference)}` : "could not be played";
    return { ...point(title(it), rate), note: `${outOf(rate)}; the reference agent ${reference}` };
  });
  const level = percent(report.confidence_level);
  const contrasts = arm_contrasts.map((it) => ({
    label: it.agent_id,
    value: it.delta,
    interval: it.interval,
  }));
  show(
    nameOf(report),
    heading(nameOf(report), [
      h("code", {}, id.slice(0, 12)),
      ` · engine ${report.engine_version} · `,
      h("a", { href: `#/episodes?campaign=${id}` }, "its episodes"),
    ]),
    warnings(caveats(report)),
    tiles([
      ["Assigned", numeral(report.assigned), `${counted(report.trials, "trial")} of each scenario`],
      ["Scored", numeral(report.scored), `${numeral(report.reliable)} reliable`],
      [
        "Excluded or aborted",
        numeral(report.excluded + report.aborted),
        "In no rate of scored trials",
      ],
      ["Missing", numeral(report.missing), report.open > 0 && `${numeral(report.open)} begun`],
      ["Semantic scenarios", numeral(report.clusters), "The independent samples"],
    ]),
    card(
      groups.every(isTimed)
        ? "Reliable operation rate"
        : "Reliable operation rate, or common success without time",
      `A line is the ${level} interval for other scenarios like these, given from three semantic scenarios on. A band is the one for more trials of these very scenarios. The figures are those of the wider.`,
      plot(main),
    ),
    contrasts.length > 0 &&
      card(
        "What time costs",
        "Common success without time less that with it, in percentage points",
        plot(contrasts, differences(contrasts)),
      ),
    specsCard(report.specs),
    groups.map((group, at) => {
      const details = folded(h("h2", {}, title(group)), () => groupView(id, group), at < 4);
      details.className = "group";
      return details;
    }),
  );
}

/**
 * The built-in specs come first, so that those left unlisted are custom.
 * @param {any[]} specs
 */
function specsCard(specs) {
  const builtin = specs.filter((it) => it.builtin);
  const listed = [...builtin, ...specs.filter((it) => !it.builtin).slice(0, 10)];
  const rest = specs.length - listed.length;
  return card(
    "Specs",
    `A spec is built-in only if its very content ships with this build${rest > 0 ? `. Not listed: ${counted(rest, "custom spec")}` : ""}`,
    table(listed, [
      ["Spec", (it) => `${it.operation_id} ${it.operation_version}`],
      ["Document", (it) => h("code", {}, it.stream.slice(0, 16)), "wide"],
      [
        "Origin",
        (it) =>
          it.builtin ? `Built-in (${it.builtin})` : h("span", { class: "badge warn" }, "Custom"),
      ],
    ]),
  );
}

/** @param {any} report */
function caveats(report) {
  const { attestation, other_plans, unplanned_episodes, withheld_episodes, unreadable } = report;
  const custom = report.specs.filter((/** @type {any} */ it) => !it.builtin).length;
  return [
    custom > 0 &&
      `Custom specs: ${outOf({ count: custom, of: report.specs.length })}. Whatever it calls itself, a custom spec may be as easy as its author liked.`,
    report.missing > 0 &&
      `${counted(report.missing, "trial")} of the plan ${report.missing > 1 ? "are" : "is"} missing.`,
    attestation?.attested === false && "No trusted key signed exactly what this file holds.",
    report.too_few_clusters &&
      `With ${counted(report.clusters, "semantic scenario")}, these figures say little of any other.`,
    report.regraded > 0 &&
      `Corrections give ${numeral(report.regraded)} of the grades. The plan named engine ${report.planned_engine_version}.`,
    other_plans.length > 0 &&
      `Its agents or its scenarios also appear in ${counted(other_plans.length, "other campaign")}.`,
    unplanned_episodes > 0 &&
      `Its agents also have ${counted(unplanned_episodes, "episode")} outside any plan.`,
    withheld_episodes === null &&
      "The file is a bundle of proofs, so what else its ledger holds is unknown.",
    withheld_episodes > 0 &&
      `The file leaves out ${counted(withheld_episodes, "episode")} of its ledger.`,
    unreadable > 0 && `${counted(unreadable, "stream")} of the file cannot be read.`,
  ];
}

/** @type {(id: string, group: any) => HTMLElement} */
function groupView(id, group) {
  const rates = RATES.filter(([name]) => group.rates[name].of > 0).map(([name, isBad]) =>
    point(spoken(name), group.rates[name], isBad ? "warn" : "info"),
  );
  const dimensions = Object.entries(group.dimensions).map(([name, rate]) =>
    point(spoken(name), rate),
  );
  /** @type {any[]} */
  const scenarios = group.specs.flatMap((/** @type {any} */ spec) =>
    spec.scenarios.map((/** @type {any} */ it) => ({ ...it, spec })),
  );
  const failing = scenarios
    .filter((it) => it.passed < it.assigned)
    .sort((a, b) => a.passed - b.passed);
  const episodes = (/** @type {any} */ it) =>
    `#/episodes?${new URLSearchParams({ campaign: id, agent: group.agent_id, pack: it.spec.pack_id, scenario: it.scenario_id })}`;
  const stability = group.stability.map((/** @type {any} */ it) => ({
    label: `All of ${counted(it.k, "trial")}`,
    note: counted(it.scenarios, "scenario"),
    value: it.value,
  }));
  /** @type {(title: string, caption: string, what: string, counts: Record<string, number>) => HTMLElement | false} */
  const tally = (title, caption, what, counts) => {
    const rows = Object.entries(counts).sort((a, b) => b[1] - a[1]);
    return (
      rows.length > 0 &&
      card(
        title,
        caption,
        table(rows, [
          [what, (it) => spoken(it[0])],
          ["Episodes", (it) => numeral(it[1]), "number"],
        ]),
      )
    );
  };
  return h(
    "div",
    { class: "columns broad ragged" },
    h(
      "div",
      { class: "stack" },
      card(
        "Rates",
        "Of the scored episodes that each applies to; common success is of all assigned. Amber ones are better low.",
        plot(rates),
      ),
      stability.length > 1 &&
        card(
          "Stability",
          "The chance that so many trials of one scenario are all reliable",
          plot(stability),
        ),
      tally("Findings", "Commonest first", "Finding", group.findings),
      tally(
        "Exclusions",
        `${numeral(group.self_reported_exclusions)} by the agent’s own report`,
        "Fault",
        group.excluded_by_reason,
      ),
      costCard(group),
    ),
    h(
      "div",
      { class: "stack" },
      dimensions.length > 0 &&
        card("Dimensions", "The episodes in which each holds", plot(dimensions)),
      failing.length > 0 &&
        card(
          "Scenarios that do not always pass",
          `${outOf({ count: failing.length, of: scenarios.length })}, worst first${failing.length > LISTED ? `; the first ${LISTED}` : ""}`,
          table(failing.slice(0, LISTED), [
            [
              "Scenario",
              (it) => [
                h("a", { href: episodes(it) }, it.scenario_id),
                h("p", { class: "small muted" }, it.spec.operation_id),
              ],
            ],
            [
              "Fails",
              (it) => [
                it.failed_dimensions.map(spoken).join(", "),
                it.reference_passes === false && h("p", {}, "The reference fails it too"),
              ],
              "wide small muted",
            ],
            [
              "Passed",
              (it) => [
                outOf({ count: it.passed, of: it.scored }),
                it.scored < it.assigned &&
                  h(
                    "p",
                    { class: "small muted" },
                    `${numeral(it.assigned - it.scored)} without a grade`,
                  ),
              ],
              "number nowrap",
            ],
          ]),
        ),
      humanLoadCard(group),
    ),
  );
}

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
    h("a", { href: `#/campaigns/${it.campaign_id}` }, `${it.agent_id} (${nameOf(it)})`);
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
        ` · engine ${compared.engine_version} · ${spoken(compared.arm)}`,
      ],
      changeBadge(compared.verdict),
    ),
    warnings([
      compared.verdict === "inconclusive" &&
        "The gate did not decide, so the candidate may well be worse. More trials with a grade are needed.",
      ...gaps,
      isExact &&
        `With ${counted(compared.clusters, "semantic scenario")}, the verdict comes from exact tests, and holds for these scenarios only.`,
    ]),
    card(
      "Gate",
      `The candidate less the baseline in percentage points, with a ${percent(compared.confidence_level)} interval. The dashed line is the accepted drop.`,
      plot(gates.map(change), axis),
      h("p", {}, `${spoken(gates[0].reason)}.`),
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
  );
}
