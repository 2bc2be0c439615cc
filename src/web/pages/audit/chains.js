// Whether a bundle agrees with itself.

/** @import { Bundle, Leaf, Problem, Stored } from "./bundle.js" */
import { canonical } from "../episode/json.js";
import { documentText } from "./bundle.js";
import { hex, sha256 } from "./crypto.js";

/**
 * Gives what is wrong, and the hash of each stream's last record.
 * @param {Bundle} bundle
 */
export async function checkChains(bundle) {
  const { header, listings, signers, streams } = bundle;
  const problems = [...bundle.problems];
  const fail = (/** @type {string} */ code, /** @type {string} */ detail) =>
    problems.push({ code, detail });
  const isProved = header?.scope === "proofs";
  const listed = Map.groupBy(listings, (it) => it.leaf.stream);

  const indexes = listings.flatMap((it) => it.index ?? []);
  if (indexes.some((index, at) => (isProved ? index <= indexes[at - 1] : index !== at))) {
    fail("bad_leaf", "the leaves are not in order, or one is missing");
  }
  for (const [stream, own] of listed) {
    const isOdd = own.some(({ index, leaf }, at) => {
      const before = own[at - 1];
      const follows =
        leaf.count > (before?.leaf.count ?? 0) && !before?.leaf.sealed && before?.index !== null;
      return !follows || (index === null && (leaf.sealed || !before || !streams.has(stream)));
    });
    if (isOdd) fail("bad_leaf", `${stream}: its leaves do not follow one another`);
    if (!streams.has(stream) && header?.scope !== "part")
      fail("missing_stream", `${stream} is listed, and not carried`);
  }

  /** @type {Map<string, string>} */
  const heads = new Map();
  for (const [stream, records] of streams) {
    const hashes = (await Promise.all(records.map((it) => sha256(it.text)))).map(hex);
    const leaves = (listed.get(stream) ?? []).map((it) => it.leaf);
    const problem = checkStream(records, hashes, leaves) ?? (await checkDocument(stream, records));
    if (problem) fail(problem.code, `${stream}: ${problem.detail}`);
    heads.set(stream, hashes[hashes.length - 1]);
  }

  const seals = [...streams.values()].flatMap((it) => it.slice(-1).filter(isSeal));
  for (const { id } of signers) {
    if (!seals.some((seal) => seal.text.includes(id))) fail("unused_signer", `no seal names ${id}`);
  }
  const isWhole = [...listed.keys()].every((stream) => streams.has(stream));
  const counted = canonical({
    format: "operatebench-bundle",
    leaves: indexes.length,
    scope: isProved ? "proofs" : isWhole ? "whole" : "part",
    signers: signers.length,
    streams: streams.size,
    version: 1,
  });
  if (canonical(header ?? null) !== counted) fail("false_header", `counting gives ${counted}`);
  return { problems, heads };
}

/** @param {Stored} record */
function isSeal({ kind }) {
  return kind.startsWith("seal.");
}

/** @type {(records: Stored[], hashes: string[], leaves: Leaf[]) => Problem | undefined} */
function checkStream(records, hashes, leaves) {
  for (const [at, { seq, prev }] of records.entries()) {
    if (at > 0 && isSeal(records[at - 1]))
      return { code: "after_seal", detail: `record ${at} follows the seal` };
    if (seq !== at)
      return { code: "out_of_order", detail: `record ${at} is missing or out of place` };
    if (prev !== (hashes[at - 1] ?? "0".repeat(64))) {
      const detail =
        at > 0
          ? `record ${at - 1} is not the one that record ${at} follows`
          : "record 0 follows another";
      return { code: "broken_link", detail };
    }
  }
  const count = leaves.at(-1)?.count;
  if (count === undefined) return { code: "unlisted_stream", detail: "no leaf lists it" };
  if (records.length < count)
    return { code: "missing_records", detail: `it has ${records.length} of ${count} records` };
  const fits = (/** @type {Leaf} */ it) =>
    hashes[it.count - 1] === it.head && isSeal(records[it.count - 1]) === it.sealed;
  if (records.length > count || !leaves.every(fits))
    return { code: "head_mismatch", detail: "it is not what its leaves say" };
}

/** @type {(stream: string, records: Stored[]) => Promise<Problem | undefined>} */
async function checkDocument(stream, records) {
  if (!/^doc_[0-9a-f]{64}$/.test(stream)) return;
  if (stream !== `doc_${hex(await sha256(documentText(records)))}`) {
    return { code: "false_document", detail: "it does not hold the text that it is named after" };
  }
}
