// The marks of the timeline. Each differs in outline, so that colour is never the only sign.

/** @import { Shape } from "./story.js" */
import { h, svg } from "../shared/dom.js";

/** @type {Record<Shape, {path: string, meaning: string}>} The most telling first. */
export const SHAPES = {
  finding: { path: "M0-7 7.5 6H-7.5Z", meaning: "Finding" },
  refused: { path: "M-4.5-4.5 4.5 4.5M4.5-4.5-4.5 4.5", meaning: "Refused or failed" },
  fact: { path: "M0-7 7 0 0 7-7 0Z", meaning: "Authoritative fact" },
  claim: { path: "M-5 0a5 5 0 1 0 10 0 5 5 0 1 0-10 0", meaning: "Claim" },
  action: { path: "M-5.5 0a5.5 5.5 0 1 0 11 0 5.5 5.5 0 1 0-11 0", meaning: "Action" },
  message: { path: "M-5-6 6 0-5 6-2.5 0Z", meaning: "Message" },
  system: { path: "M-4.5-4.5h9v9h-9Z", meaning: "System" },
};

/** @param {Shape} shape */
export function outline(shape) {
  return svg("path", { class: `shape ${shape}`, d: SHAPES[shape].path });
}

/** @param {Shape | undefined} shape */
export function icon(shape) {
  const frame = { class: "icon", viewBox: "-8 -8 16 16", "aria-hidden": "true" };
  return svg("svg", frame, shape && outline(shape));
}

export function legend() {
  const shapes = /** @type {Shape[]} */ (Object.keys(SHAPES)).reverse();
  const bars = [
    ["wait", "Wait"],
    ["info", "Checkpoint"],
    ["good", "Met"],
    ["warn", "Still owed"],
    ["bad", "Missed"],
    ["plain", "Other"],
    ["due", "Deadline"],
  ];
  return h(
    "ul",
    { class: "legend small muted", "aria-label": "Legend" },
    shapes.map((shape) => h("li", {}, icon(shape), SHAPES[shape].meaning)),
    bars.map(([look, meaning]) => h("li", {}, h("i", { class: `swatch ${look}` }), meaning)),
  );
}
