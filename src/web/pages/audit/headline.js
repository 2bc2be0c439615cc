// The page's answer. It is never a pass, as only `verify` can fold grades and execute decisions.

/** @import { Reading } from "./standing.js" */
/** @import { Sound, Verdict } from "./verdicts.js" */
import { counted, numeral } from "../episode/words.js";
import { hasFault } from "./standing.js";

/** @typedef {{tone: string, word: string, sentence: string}} Answer */

const UNFOLDED =
  "This page cannot tell whether the grades follow from the events; only verify can.";

/** @type {(reading: Reading | undefined, verdicts: Verdict[]) => Answer} */
export function conclude(reading, verdicts) {
  /** @type {(tone: string, word: string, ...sentences: (string | false)[]) => Answer} */
  const answer = (tone, word, ...sentences) => ({
    tone,
    word,
    sentence: sentences.filter(Boolean).join(" "),
  });
  if (!reading)
    return answer(
      "bad",
      "Altered or damaged",
      "The bundle does not agree with itself, so none of it is shown.",
    );
  if (hasFault(verdicts)) {
    const failed = verdicts.filter((it) => it.state === "fail").map((it) => it.title);
    return answer(
      "bad",
      "A check fails",
      `Do not rely on what this page shows. See the checks: ${failed.join(", ")}.`,
    );
  }

  const { sound, keys } = reading;
  const logs = [...sound.logs.values()];
  const missing = missingTrials(sound);
  const open = logs.filter((it) => !it.isPlanned && !it.last.kind.startsWith("seal.")).length;
  const imported = logs.filter((it) => it.first.payload.source?.kind === "imported").length;
  const uncheckable = logs.filter((it) => it.obstacle).length;
  const facts = [
    extent(sound),
    missing > 0 && `Its plans miss ${counted(missing, "trial")}.`,
    open > 0 && `It has ${counted(open, "unfinished episode")} outside any plan.`,
    imported > 0 &&
      `It has ${counted(imported, "imported episode")}, which no runtime here can execute.`,
    uncheckable > 0 &&
      `The release that wrote this page cannot check ${numeral(uncheckable)} of what it holds.`,
  ];
  if (keys.length === 0) {
    const agree =
      "The records agree with one another, which a forgery can too. Give the publisher’s key below to learn who signed them.";
    return answer("warn", "Not attested yet", agree, ...facts);
  }
  const signed = "Your key signed these records.";
  if (sound.bundle.header.scope !== "whole") {
    const refused = "Without --allow-partial, verify refuses such a file.";
    return answer("bad", "Only a part of its ledger", signed, ...facts, refused, UNFOLDED);
  }
  if (missing > 0) return answer("warn", "Signed, with trials missing", signed, ...facts, UNFOLDED);
  if (uncheckable > 0)
    return answer("warn", "Signed, and not all can be checked", signed, ...facts, UNFOLDED);
  return answer("info", "Signed, grades not checked", signed, ...facts, UNFOLDED);
}

/**
 * The trials that plans assign, and of which the bundle has no seal.
 * @param {Sound} sound
 */
function missingTrials({ plans, logs }) {
  const assigned = plans.flatMap((it) => it.groups).reduce((sum, it) => sum + it.assigned, 0);
  const sealed = [...logs.values()].filter(
    (it) => it.isPlanned && it.last.kind.startsWith("seal."),
  );
  return assigned - sealed.length;
}

/** @param {Sound} sound */
function extent({ bundle: { header, listings, streams } }) {
  const isProved = header.scope === "proofs";
  const listed = [...new Set(listings.map((it) => it.leaf.stream))];
  const shares = [
    ["opinst_", "episode"],
    ["trial_", "suite trial"],
  ].flatMap(([prefix, noun]) => {
    const all = listed.filter((it) => it.startsWith(prefix));
    const here = all.filter((it) => streams.has(it)).length;
    if (all.length === 0) return [];
    return isProved
      ? counted(here, noun)
      : `${numeral(here)} of its ledger’s ${counted(all.length, noun)}`;
  });
  const holds = `The bundle holds ${shares.join(" and ") || "no episode"}`;
  if (isProved) return `${holds}; what else its ledger holds is unknown, corrections included.`;
  return header.scope === "whole"
    ? `${holds}.`
    : `${holds}; what it leaves out may be the failures, or other plans.`;
}
