// What the pages of the viewer have in common.

/** @import { Child } from "../shared/dom.js" */
import { h } from "../shared/dom.js";

/**
 * One stay at an address. `show` replaces the page, and `signal` tells when the reader has left.
 * @typedef {{path: string[], query: URLSearchParams, signal: AbortSignal,
 *   show: (title: string, ...content: Child[]) => void}} Visit
 */

/** How often a page asks whether the ledger has grown, in milliseconds. */
export const PULSE = 2000;
/** How many scenarios, slices or errors a report lists. */
export const LISTED = 200;

/**
 * Waits, also for as long as the page is out of sight, and tells whether the reader is still there.
 * @param {AbortSignal} signal
 * @param {number} milliseconds
 */
export async function pause(signal, milliseconds) {
  await new Promise((resume) => setTimeout(resume, milliseconds));
  if (document.hidden) {
    await new Promise((resume) =>
      document.addEventListener("visibilitychange", resume, { once: true }),
    );
  }
  return !signal.aborted;
}

/** @type {(title: Child, note: Child, ...beside: Child[]) => HTMLElement} */
export function heading(title, note, ...beside) {
  const line = h("div", { class: "row" }, h("h1", { tabindex: -1 }, title), ...beside);
  return h("header", { class: "stack tight" }, line, h("p", { class: "muted" }, note));
}

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/** @param {unknown} error */
export function failure(error) {
  return h(
    "p",
    { class: "notice bad", role: "alert" },
    error instanceof Error ? error.message : String(error),
  );
}

/** @param {(string | false)[]} sentences */
export function warnings(sentences) {
  const said = sentences.filter(Boolean).map((it) => h("p", {}, it));
  return said.length > 0 && h("div", { class: "notice warn" }, said);
}

/** @param {string} command */
export function nothing(command) {
  return h(
    "p",
    { class: "empty muted" },
    "This file holds none. ",
    h("code", {}, command),
    " records one.",
  );
}
