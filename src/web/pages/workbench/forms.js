// Reading and filling the forms, and showing the server's refusals beside their fields.

import { byId, h } from "../shared/dom.js";
import { capital } from "./parts.js";

/** @typedef {Record<string, any>} Values */

/** @param {string} id */
export const formById = (id) => /** @type {HTMLFormElement} */ (byId(id));

/** @param {HTMLFormElement} form */
const controls = (form) =>
  /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("input, textarea")]);

/**
 * A radio button or a checkbox, as a tile.
 * @param {"radio" | "checkbox"} type
 * @param {string} name
 * @param {import("./parts.js").Choice} choice
 * @param {boolean} [checked]
 */
export function tile(type, name, { id, label, detail, weight }, checked = false) {
  return h(
    "label",
    { class: "choice" },
    h("input", { type, name, value: id, checked }),
    h("span", {}, h("b", {}, label), " ", h("small", { class: "muted" }, detail)),
    weight !== undefined && h("small", { class: "muted" }, `+${weight}`),
  );
}

/** What a form holds, as the server takes it. @param {HTMLFormElement} form */
export function read(form) {
  /** @type {Values} */
  const values = {};
  for (const { type, name, value, checked, valueAsNumber } of controls(form)) {
    if (type === "checkbox") values[name] = [...(values[name] ?? []), ...(checked ? [value] : [])];
    else if (type === "range" || type === "number") values[name] = valueAsNumber;
    else if (type !== "radio" || checked) values[name] = value;
  }
  return values;
}

/**
 * Puts `values` in a form. What they lack goes back to its default.
 * @param {HTMLFormElement} form
 * @param {Values | null | undefined} values
 */
export function write(form, values) {
  form.reset();
  absolve(form);
  for (const control of controls(form)) {
    const value = values?.[control.name];
    if (value === undefined || value === null) continue;
    if (/radio|checkbox/.test(control.type))
      control.checked = [value].flat().includes(control.value);
    else control.value = value;
  }
}

/** Takes away a form's refusal. @param {HTMLFormElement} form */
export function absolve(form) {
  form.querySelector(".refusal")?.remove();
  for (const control of controls(form)) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

/**
 * Shows a refusal under the field whose key it starts with, or else at the form's end.
 * @param {HTMLFormElement} form
 * @param {unknown} error
 * @returns {HTMLElement | undefined} the field
 */
export function blame(form, error) {
  absolve(form);
  const message = error instanceof Error ? error.message : String(error);
  const [, key, cause = ""] = /^(?:observation\.)?(\w+): (.*)$/.exec(message) ?? [];
  const control = controls(form).find(({ name }) => name === key);
  const id = `${form.id}-refusal`;
  const text = control ? `${capital(cause)}.` : message;
  const refusal = h("p", { id, class: "refusal small", role: "alert" }, text);
  (control?.closest("fieldset, .field") ?? form).append(refusal);
  control?.setAttribute("aria-invalid", "true");
  control?.setAttribute("aria-describedby", id);
  return control;
}
