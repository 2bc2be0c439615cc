// An assessment as Markdown.

import { capital, instructions } from "./parts.js";

/** What a user typed stays text wherever the brief is rendered. @param {string} text */
const plain = (text) => text.replace(/[\\`*_[\]<>&#|~]/g, "\\$&");

/** @param {string[]} items */
const list = (items) => items.map((item) => `- ${item}`).join("\n") || "None.";

/** @param {[string, string][]} pairs */
const named = (pairs) => list(pairs.map(([name, text]) => `**${name}:** ${text}`));

/** @param {any} analysis */
export function brief(analysis) {
  const { target, decision, users, environment, methods, frozen_fields } = analysis.protocol;
  /** @type {import("./assessment.js").Gap[]} */
  const gaps = analysis.gaps;
  /** @type {import("./parts.js").Probe[]} */
  const probes = analysis.recommended_probes;
  const paragraphs = [
    `# Evaluation brief: ${plain(target.name)}`,
    named([
      ["Target", `${target.type}. ${plain(target.description)}`],
      ["Decision", plain(decision)],
      ["Users", plain(users)],
      ["Environment", plain(environment)],
      ["Methods", methods.join(", ").replaceAll("_", " ") || "none"],
      ["Realism score", `${analysis.realism_score} of 100 (${analysis.readiness})`],
      ["Fingerprint", `\`${analysis.protocol_fingerprint}\``],
    ]),
    analysis.claim_boundary,
    "## Gaps",
    named(gaps.map((gap) => [`${capital(gap.area)} (${gap.severity})`, gap.detail])),
    "## Probes",
    ...probes.flatMap((it) => [`### ${it.title}`, it.human_goal, named(instructions(it))]),
    "## Comparison",
    analysis.comparison_baseline,
    analysis.statistical_plan,
    "## Fix beforehand",
    list(frozen_fields.map(capital)),
    "## Threats to validity",
    list(analysis.validity_threats),
  ];
  return `${paragraphs.join("\n\n")}\n`;
}
