// JSON as a tree that opens on demand, so that a large value costs nothing until it is read.

import { h } from "../shared/dom.js";
import { counted } from "./words.js";

/** How many members are drawn at once. */
const BATCH = 100;
/** The longest text that is drawn at once. */
const LONGEST = 2000;

/**
 * @param {any} value
 * @param {number} levels How many levels below the first start open.
 * @returns {HTMLElement}
 */
export function tree(value, levels = 0) {
  if (!isBranch(value)) return leaf(value);
  const members = Object.entries(value);
  const list = h("ul", { class: "tree" });
  const draw = (/** @type {number} */ from) => {
    const rows = members.slice(from, from + BATCH).map(([key, it]) => member(key, it, levels));
    list.append(...rows.map((row) => h("li", {}, row)));
    const left = members.length - from - BATCH;
    if (left > 0)
      list.append(
        h(
          "li",
          {},
          more(`${left} more`, () => draw(from + BATCH)),
        ),
      );
  };
  draw(0);
  return list;
}

/**
 * A disclosure whose content is made when it is first opened.
 * @param {import("../shared/dom.js").Child} label
 * @param {() => Node} content
 */
export function folded(label, content, open = false) {
  const details = h("details", { open }, h("summary", {}, label));
  const draw = () => details.childElementCount === 1 && details.append(content());
  if (open) draw();
  details.addEventListener("toggle", draw);
  return details;
}

/** @type {(key: string, value: any, levels: number) => Node | Node[]} */
function member(key, value, levels) {
  const name = h("span", { class: "key" }, key);
  if (!isBranch(value)) return [name, leaf(value)];
  const size = counted(Object.keys(value).length, Array.isArray(value) ? "item" : "field");
  const label = [name, h("span", { class: "muted" }, size)];
  return folded(label, () => tree(value, levels - 1), levels > 0);
}

/** @param {unknown} value */
function isBranch(value) {
  return typeof value === "object" && value !== null && Object.keys(value).length > 0;
}

/** @param {unknown} value */
function leaf(value) {
  const text = typeof value === "bigint" ? String(value) : (JSON.stringify(value) ?? "unknown");
  const node = h(
    "bdi",
    { class: typeof value === "string" ? "text" : "literal" },
    text.slice(0, LONGEST),
  );
  if (text.length > LONGEST) node.append(more("the rest", () => node.replaceChildren(text)));
  return node;
}

/** @type {(what: string, show: () => void) => HTMLElement} */
function more(what, show) {
  const onclick = () => {
    button.remove();
    show();
  };
  const button = h("button", { type: "button", class: "small", onclick }, `Show ${what}`);
  return button;
}
