// Reads a bundle's lines, and holds each to its form. The codes are those of docs/format.md.

import { canonical, parse } from "../episode/json.js";
import { keyOf, unbase64 } from "./crypto.js";

/** @typedef {{code: string, detail: string}} Problem */
/** @typedef {{count: number, head: string, sealed: boolean, stream: string}} Leaf */
/** @typedef {{index: number | null, leaf: Leaf, proof?: string[]}} Listing */
/** @typedef {{text: string, kind: string, prev: string, seq: number}} Stored A record, less its parsed payload. */
/**
 * @typedef {object} Bundle
 * @property {any} header
 * @property {string | undefined} note The checkpoint.
 * @property {import("./crypto.js").Key[]} signers
 * @property {Listing[]} listings
 * @property {Map<string, Stored[]>} streams
 * @property {Problem[]} problems
 */

/** @type {(pattern: RegExp) => (value: unknown) => boolean} */
const like = (pattern) => (value) => typeof value === "string" && pattern.test(value);
const [isHash, isName] = [like(/^[0-9a-f]{64}$/), like(/^[\w.:-]{1,200}$/)];
const isCount = (/** @type {any} */ value) => Number.isSafeInteger(value) && value >= 0;
const isTime = (/** @type {any} */ at) =>
  like(/^\d{4}-.*Z$/)(at) && new Date(at).toJSON() === at.replace("Z", ".000Z");
const isLeaf = (/** @type {any} */ it) =>
  String(Object.keys(it)) === "count,head,sealed,stream" &&
  isCount(it.count) &&
  isHash(it.head) &&
  typeof it.sealed === "boolean" &&
  isName(it.stream);

/**
 * @param {Uint8Array} bytes
 * @param {(share: number) => void} progress
 * @returns {Promise<Bundle>}
 */
export async function readBundle(bytes, progress) {
  const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  const lines = text.split(/\r\n|[\r\n]/);
  /** @type {Bundle} */
  const bundle = {
    header: undefined,
    note: undefined,
    signers: [],
    listings: [],
    streams: new Map(),
    problems: [],
  };
  let rested = performance.now();
  for (const [at, line] of lines.entries()) {
    try {
      if (line !== "") await take(bundle, line);
    } catch (error) {
      bundle.problems.push({
        code: "malformed_line",
        detail: `line ${at + 1}: ${/** @type {Error} */ (error).message}`,
      });
    }
    if (performance.now() - rested > 30) {
      progress(at / lines.length);
      await rest();
      rested = performance.now();
    }
  }
  return bundle;
}

/**
 * The text of a document, given its records.
 * @param {Stored[]} records
 */
export function documentText(records) {
  const parts = records.filter((it) => it.kind === "document.part");
  return parts.map((it) => parse(it.text).payload?.text).join("");
}

/** Lets the page draw. A timer would crawl while its tab is out of sight. */
export function rest() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resume) => {
    port1.onmessage = resume;
    port2.postMessage(null);
  });
}

/** @type {(bundle: Bundle, text: string) => Promise<void>} */
async function take(bundle, text) {
  const line = parse(text);
  if (canonical(line) !== text) throw new Error("it is not canonical JSON");
  const form = String(Object.keys(line));
  const isProved = bundle.header?.scope === "proofs";
  if (bundle.header === undefined) {
    bundle.header = line;
  } else if (form === "at,kind,payload,prev,seq,stream") {
    const { at, kind, prev, seq, stream } = line;
    const isSound =
      (at === null || isTime(at)) &&
      isName(kind) &&
      /^[^.]+\../.test(kind) &&
      isHash(prev) &&
      isCount(seq) &&
      isName(stream);
    if (!isSound) throw new Error("it is no record");
    const records = bundle.streams.get(stream) ?? [];
    records.push({ text, kind, prev, seq });
    bundle.streams.set(stream, records);
  } else if (form === (isProved ? "index,leaf,proof" : "index,leaf")) {
    const isPlaced = isProved
      ? isCount(line.index) && line.proof.every(isHash)
      : line.index === null || isCount(line.index);
    if (!isPlaced || !isLeaf(line.leaf)) throw new Error("it is no leaf");
    bundle.listings.push(line);
  } else if (
    form === "checkpoint" &&
    typeof line.checkpoint === "string" &&
    bundle.note === undefined
  ) {
    bundle.note = line.checkpoint;
  } else if (form === "signer") {
    const key = await keyOf(unbase64(line.signer));
    if (bundle.signers.some((it) => it.id === key.id)) throw new Error("it repeats a signer");
    bundle.signers.push(key);
  } else {
    throw new Error("it is no line of a bundle, or repeats one");
  }
}
