// The runs of SystemBench suites, the report of one, and the comparison of two.

/** @import { Visit } from "./page.js" */
/** @import { Point } from "./plot.js" */
import { table } from "../episode/table.js";
import { counted, numeral, spoken } from "../episode/words.js";
import { ask } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { chooser } from "./compare.js";
import { heading, LISTED, nothing, warnings } from "./page.js";
import { card, differences, outOf, percent, plot, tiles } from "./plot.js";

const milliseconds = (/** @type {number} */ value) => `${numeral(Number(value.toPrecision(3)))} ms`;
const sentence = (/** @type {string} */ words) => `${words[0].toUpperCase()}${words.slice(1)}.`;
const dollars = (/** @type {number} */ value) =>
  `$${Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 9 })}`;

/** @param {Visit} visit */
export async function suitesPage({ show }) {
  /** @type {{runs: any[]}} */
  const { runs } = await ask("/api/suites");
  const name = (/** @type {any} */ it) => it.run_id ?? it.id.slice(0, 12);
  const listing = table(runs, [
    [
      "Suite",
      (it) => [
        h("a", { href: `#/suites/${it.id}` }, it.suite ?? "Unreadable"),
        h("p", { class: "small muted" }, h("code", {}, name(it))),
      ],
    ],
    ["System", (it) => it.system],
    ["Scenarios", (it) => it.scenarios, "wide number"],
    ["Trials of each", (it) => it.trials, "wide number"],
  ]);
  show(
    "Suite runs",
    heading("Suite runs", "Repeated trials of a whole system, newest first"),
    h("section", { class: "card" }, runs.length > 0 ? listing : nothing("systembench run")),
    chooser(
      "suites",
      runs.map((it) => ({ id: it.id, name: `${it.system} · ${name(it)}` })),
    ),
  );
}

/** @type {(report: any, metric: string, label: string) => Point} */
function rate({ summary, bounds }, metric, label) {
  return { label, value: summary[metric], interval: bounds[metric] };
}

/** @type {(verdict: string, passed: boolean) => string} */
function tone(verdict, passed) {
  if (!passed) return "bad";
  return verdict.includes("inconclusive") ? "warn" : "good";
}

/** @type {(verdict: string, passed: boolean) => HTMLElement} */
function badge(verdict, passed) {
  return h("span", { class: `badge ${tone(verdict, passed)}` }, verdict);
}

/** @param {any[]} gates Those on observed figures. */
function checks(gates) {
  return (
    gates.length > 0 &&
    card(
      "Checks",
      "One that fails decides the verdict, whatever the figures are",
      table(gates, [
        ["Check", (it) => [h("code", {}, it.metric), it.subject && ` (${it.subject})`]],
        ["Verdict", (it) => badge(it.status === "pass" ? "pass" : "FAIL", it.status === "pass")],
        ["Observed", (it) => it.observed, "number"],
        ["Limit", (it) => it.limit, "number"],
      ]),
    )
  );
}

/** @param {Visit} visit */
export async function suitePage({ path: [id], show }) {
  const report = await ask(`/api/suites/${id}`);
  const { suite, system, run_id, summary, bounds, figures, gates, oddities } = report;
  const { confidence_intervals: intervals, latency_percentiles_ms: latency } = summary;
  const resampled = `With ${percent(intervals.confidence_level)} intervals, from resampling whole scenarios, or exact where all of them agree`;
  const rates = [
    {
      ...rate(report, "pass_rate", "Pass rate"),
      note: outOf({ count: summary.passed_trials, of: summary.trial_count }),
    },
    { ...rate(report, "reliability_at_n", "Reliability"), note: "Always passing" },
    { ...rate(report, "error_rate", "Error rate"), note: "Lower is better", tone: "warn" },
    ...["pass_under_fault", "recovery_rate"]
      .filter((name) => figures[name].of > 0)
      .map((name) => ({
        label: spoken(name),
        note: outOf(figures[name]),
        value: figures[name].rate,
      })),
  ];
  const scores = Object.entries(summary.mean_metric_scores).map(([name, value]) => ({
    label: spoken(name),
    value,
    interval: bounds.mean_metric_scores[name],
  }));
  const slices = Object.entries(summary.slices)
    .map(([label, it]) => ({ label, note: counted(it.trial_count, "trial"), value: it.pass_rate }))
    .sort((a, b) => a.value - b.value);
  /** @type {any[]} */
  const failing = figures.failing_scenarios;
  const errors = Object.entries(figures.errors).sort((a, b) => b[1] - a[1]);
  const part = (/** @type {unknown[]} */ all) =>
    all.length > LISTED ? `; the first ${LISTED} of ${numeral(all.length)}` : "";
  show(
    suite,
    heading(
      suite,
      [h("bdi", {}, system), " · ", h("code", {}, run_id)],
      gates.some((/** @type {any} */ it) => it.status !== "pass") && badge("FAILED", false),
    ),
    warnings([
      ...oddities.map(sentence),
      "passed_originally" in figures &&
        `These grades are corrections. As first graded, ${outOf({ count: figures.passed_originally, of: summary.trial_count })} trials passed.`,
      "passed_under_default_engine" in figures &&
        `Under the default engine, ${outOf({ count: figures.passed_under_default_engine, of: summary.trial_count })} trials would pass.`,
      ...intervals.support.warnings,
    ]),
    checks(gates),
    tiles([
      [
        "Pass rate",
        percent(summary.pass_rate),
        `${counted(summary.trial_count, "trial")} of ${counted(summary.scenario_count, "scenario")}`,
      ],
      ["Failing scenarios", numeral(failing.length), "Of which any trial failed"],
      ["Median latency", milliseconds(latency.p50), `95th percentile ${milliseconds(latency.p95)}`],
      [
        "Cost",
        dollars(summary.total_cost_usd),
        figures.cost_per_success_usd !== null &&
          `${dollars(figures.cost_per_success_usd)} a success`,
      ],
    ]),
    h(
      "div",
      { class: "columns broad" },
      card("Rates", resampled, plot(rates)),
      card("Mean scores", resampled, plot(scores)),
      slices.length > 0 &&
        card(
          "Pass rate by tag",
          `As observed, worst first${part(slices)}`,
          plot(slices.slice(0, LISTED)),
        ),
      failing.length > 0 &&
        card(
          "Failing scenarios",
          `Worst first${part(failing)}`,
          table(failing.slice(0, LISTED), [
            ["Scenario", (it) => it.scenario_id],
            [
              "Why",
              (it) =>
                [
                  ...it.failed_metrics.map(spoken),
                  ...(it.errors > 0 ? [counted(it.errors, "error")] : []),
                ].join(", "),
              "muted",
            ],
            ["Passed", (it) => outOf(it.passed), "number nowrap"],
          ]),
        ),
      errors.length > 0 &&
        card(
          "Errors",
          `Commonest first${part(errors)}`,
          table(errors.slice(0, LISTED), [
            ["Error", (it) => it[0]],
            ["Trials", (it) => it[1], "number"],
          ]),
        ),
    ),
  );
}

/** @param {Visit} visit */
export async function suiteComparisonPage({ path, query, show }) {
  const compared = await ask(`/api/suites/${path.join("/")}?${query}`);
  /** @type {{base: any, candidate: any, gates: any[]}} */
  const { base, candidate, gates } = compared;
  const points = gates.map((it) => ({
    label: [spoken(it.metric), " ", badge(it.verdict, it.status === "pass")],
    note: it.regression_direction === "decrease" ? "Higher is better" : "Lower is better",
    value: it.observed_delta,
    interval: it.bound,
    limit: it.decision_boundary,
    tone: tone(it.verdict, it.status === "pass"),
  }));
  const beside = (/** @type {string} */ metric, /** @type {string} */ label) => [
    { ...rate(base, metric, label), note: "Baseline", tone: "plain" },
    { ...rate(candidate, metric, label), note: "Candidate" },
  ];
  const slices = Object.entries(candidate.summary.slices)
    .map(([label, it]) => {
      const before = base.summary.slices[label].pass_rate;
      return {
        label,
        note: `${percent(before)} → ${percent(it.pass_rate)}`,
        value: it.pass_rate - before,
      };
    })
    .sort((a, b) => a.value - b.value)
    .slice(0, LISTED);
  const side = (/** @type {any} */ it, /** @type {number} */ at) =>
    h("a", { href: `#/suites/${path[at]}` }, `${it.system} in ${it.run_id}`);
  const level = percent(compared.confidence_level);
  const change = (/** @type {(summary: any) => string} */ say) =>
    `${say(base.summary)} → ${say(candidate.summary)}`;
  show(
    "Comparison",
    heading(
      ["Comparison on ", h("bdi", {}, candidate.suite)],
      [side(candidate, 1), " against the baseline ", side(base, 0)],
      badge(compared.verdict, compared.passed),
    ),
    warnings([...compared.oddities.map(sentence), ...compared.caveats]),
    checks(compared.observed_gates),
    tiles([
      ["Pass rate", change((it) => percent(it.pass_rate))],
      ["Median latency", change((it) => milliseconds(it.latency_percentiles_ms.p50))],
      ["Cost", change((it) => dollars(it.total_cost_usd))],
    ]),
    card(
      "Gates",
      `The candidate less the baseline in percentage points, paired trial by trial, with ${level} intervals. A gate fails if all of its resampled interval is beyond the dashed line, and is inconclusive if a part is.`,
      plot(points, differences(points)),
    ),
    h(
      "div",
      { class: "columns broad" },
      card(
        "Side by side",
        `With ${level} intervals`,
        plot([...beside("pass_rate", "Pass rate"), ...beside("reliability_at_n", "Reliability")]),
      ),
      slices.length > 0 &&
        card(
          "Change of the pass rate by tag",
          "In percentage points, as observed, worst first",
          plot(slices, differences(slices)),
        ),
    ),
  );
}
