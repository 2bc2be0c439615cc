// Small pieces that several parts of the page use.

import { byId, fill, h } from "../shared/dom.js";

/** @typedef {import("../shared/dom.js").Child} Child */
/** @typedef {{ id: string, label: string, detail: string, weight?: number }} Choice */
/**
 * @typedef {{ id: string, dimension: string, title: string, human_goal: string, setup: string,
 *   perturbation: string, observable_success: string, failure_signal: string, evidence: string[],
 *   budget: Record<string, number> }} Probe
 */

/** @param {number} share */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Tells a screen reader what has changed. @param {string} news */
export const announce = (news) => fill(byId("status"), news);

/** Large figures, each with its name and meaning. @param {[string, Child, string][]} all */
export function figures(all) {
  const figure = (/** @type {[string, Child, string]} */ [name, value, meaning]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value), h("dd", { class: "small muted" }, meaning));
  return h("dl", { class: "figures" }, all.map(figure));
}

/** @param {[string, Child][]} all */
export function facts(all) {
  const rows = all.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return h("dl", { class: "facts" }, rows);
}

/**
 * How to carry out a probe.
 * @param {Probe} probe
 * @returns {[string, string][]}
 */
export function instructions(probe) {
  const limits = Object.entries(probe.budget).map(([unit, most]) =>
    unit === "cost_usd" ? `cost: ${most} USD` : `${unit.replaceAll("_", " ")}: ${most}`,
  );
  return [
    ["Set up", probe.setup],
    ["Then", probe.perturbation],
    ["It passes if", probe.observable_success],
    ["It fails if", probe.failure_signal],
    ["Keep", probe.evidence.join(" · ")],
    ["Budget", limits.map(capital).join(" · ")],
  ];
}

/**
 * Asks before work is lost.
 * @param {string} question
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, verb) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  const keep = h("button", { onclick: () => dialog.close() }, "Cancel");
  const go = h("button", { class: "primary", onclick: () => dialog.close("yes") }, verb);
  fill(dialog, h("p", { id: "question" }, question), h("div", { class: "row" }, keep, go));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
