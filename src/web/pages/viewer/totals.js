// What a campaign's agent cost, and what it asked of people.

import { table } from "../episode/table.js";
import { counted, numeral, spoken } from "../episode/words.js";
import { card } from "./plot.js";

const dollars = (/** @type {number} */ nano) =>
  `$${(nano / 1e9).toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 9 })}`;

/**
 * What was never measured is said to be so, and is not zero.
 * @param {any} group
 */
export function costCard({ cost, effort_per_success: effort }) {
  const priced = `for ${numeral(cost.priced_episodes)} of ${counted(cost.episodes, "episode")}`;
  /** @type {[string, number | null | undefined, (value: number) => string][]} */
  const rows = [
    ["Calls", cost.calls, numeral],
    ["Time in calls", cost.latency_ms, (it) => `${(it / 1000).toFixed(1)} s`],
    ["Tokens in", cost.input_tokens, numeral],
    ["Tokens out", cost.output_tokens, numeral],
    ["Price", cost.cost_nano_usd, (it) => `${dollars(it)} ${priced}`],
    ["Price per success", effort?.cost_nano_usd, dollars],
    ["Simulated minutes per success", effort?.simulated_minutes, (it) => numeral(Math.round(it))],
    ["Human touches per success", effort?.human_touches, (it) => it.toFixed(2)],
  ];
  return card(
    "Cost",
    `Of all trials, graded or not${cost.self_reported ? ", by the agent’s own word" : ""}. A success is a reliable episode.`,
    table(rows, [
      ["Measure", (it) => it[0]],
      [
        "Amount",
        ([, value, say]) => (typeof value === "number" ? say(value) : "Not measured"),
        "number",
      ],
    ]),
  );
}

/** @param {any} group */
export function humanLoadCard(group) {
  /** @type {[string, number][]} */
  const rows = Object.entries(group.human_load);
  return (
    rows.length > 0 &&
    card(
      "Human Load",
      "Totals by type. Required checkpoints and justified escalations are no fault.",
      table(rows, [
        ["Type", (it) => spoken(it[0])],
        ["Count", (it) => numeral(it[1]), "number"],
      ]),
    )
  );
}
