// The demo run.

import { ask } from "../shared/api.js";
import { byId, fill, h } from "../shared/dom.js";
import { absolve, blame, formById, read } from "./forms.js";
import { announce, figures, percent } from "./parts.js";

export async function runDemo() {
  const form = formById("demo");
  try {
    const { run_id, summary, bounds } = await ask("/api/run", read(form));
    const { confidence_level, support } = summary.confidence_intervals;
    const { lower, upper } = bounds.pass_rate;
    const interval = `${percent(confidence_level)} interval: ${percent(lower)} to ${percent(upper)}`;
    const passed = `${summary.passed_trials} of ${summary.trial_count}`;
    absolve(form);
    fill(
      byId("run"),
      figures([
        ["Trials passed", passed, `In ${summary.scenario_count} scenarios`],
        ["Pass rate", percent(summary.pass_rate), interval],
        ["Reliability", percent(summary.reliability_at_n), "Scenarios that always passed"],
        ["Mean latency", `${summary.mean_latency_ms.toFixed(2)} ms`, "Of one trial"],
      ]),
      h(
        "p",
        { class: "small muted" },
        support.warnings.join(" "),
        " Run id: ",
        h("code", {}, run_id),
      ),
    ).hidden = false;
    announce(`${passed} trials passed.`);
  } catch (error) {
    blame(form, error)?.focus();
  }
}
