// The user's work. Only what was typed is kept; the server derives the rest from it again.

import { ask } from "../shared/api.js";

/** @typedef {import("./forms.js").Values} Values */
/**
 * @typedef {object} Work
 * @property {Values} [draft] The design form, finished or not.
 * @property {Values} [design] The last design that was assessed.
 * @property {{ design: Values, observations: Values[] }} [probing] The session.
 * @property {Values} [observation] The observation form.
 */

export const KEY = "systembench-workbench";
const FORMAT = 1;

/** @param {Work} work @param {unknown} [session] For those who read the file. */
export const serialise = (work, session) =>
  JSON.stringify({ [KEY]: FORMAT, work, session }, null, 2);

/**
 * A file's text. Unlike `file.text()`, a `FileReader` heeds the mark of UTF-16.
 * @param {File} file @returns {Promise<string>}
 */
export const textOf = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });

/** @param {string} text @returns {Work} */
export function parse(text) {
  const saved = JSON.parse(text);
  if (saved?.[KEY] !== FORMAT || !(saved.work instanceof Object)) {
    throw new Error("it was not written by “Save to a file”");
  }
  return saved.work;
}

/** The state of the session. @param {NonNullable<Work["probing"]>} probing */
export async function replay({ design, observations }) {
  let session = await ask("/api/session/start", design ?? {});
  for (const observation of observations) {
    session = await ask("/api/session/observe", { session, observation });
  }
  return session;
}

/** What the server makes of `work`. Throws if it refuses any of it. @param {Work} work */
export async function derive({ design, probing }) {
  return {
    analysis: design && (await ask("/api/analyze", design)),
    session: probing && (await replay(probing)),
  };
}
