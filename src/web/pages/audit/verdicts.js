// The checks, put together and into words.

/** @import { Bundle, Problem } from "./bundle.js" */
/** @import { Key } from "./crypto.js" */
import { counted, numeral } from "../episode/words.js";
import { h } from "../shared/dom.js";
import { checkSignatures, checkTree } from "./attest.js";
import { readBundle } from "./bundle.js";
import { checkChains } from "./chains.js";
import { checkCorrections } from "./corrections.js";
import { unbase64 } from "./crypto.js";

/**
 * What can be checked without a key. There is `sound` only if the chains hold, and nothing else is shown.
 * @typedef {{broken: Problem[], sound?: Sound}} Examined
 * @typedef {{bundle: Bundle, tree: import("./attest.js").Tree, chains: Map<string, import("./corrections.js").Chain>}} Sound
 * @typedef {{name: string, title: string, note: string, state: "pass" | "fail" | "unchecked", problems: Problem[]}} Verdict
 */

const LISTED = 10;

/** @type {(base64: string, progress: (share: number) => void) => Promise<Examined>} */
export async function examine(base64, progress) {
  let bundle;
  try {
    bundle = await readBundle(unbase64(base64), progress);
  } catch {
    return {
      broken: [{ code: "malformed_line", detail: "the bundle is not UTF-8 text in base64" }],
    };
  }
  const { problems: broken, heads } = await checkChains(bundle);
  if (broken.length > 0) return { broken };
  return {
    broken,
    sound: { bundle, tree: await checkTree(bundle), chains: await checkCorrections(bundle, heads) },
  };
}

/** @type {(examined: Examined, keys: Key[]) => Promise<Verdict[]>} */
export async function judge({ broken, sound }, keys) {
  const hasKeys = keys.length > 0;
  const chains = [...(sound?.chains ?? [])];
  const faults = chains.flatMap(([, chain]) => chain.faults);
  const isProved = sound?.bundle.header.scope === "proofs";
  const unsigned =
    sound && hasKeys && sound.tree.problems.length === 0
      ? await checkSignatures(sound.bundle, sound.tree.checkpoint, keys)
      : [];
  const strangers = chains.flatMap(([owner, { links }]) =>
    links
      .filter(({ signer }) => hasKeys && !keys.some((key) => key.id === signer))
      .map((it) => ({
        code: "untrusted_signer",
        detail: `correction ${it.position} of ${owner} is signed by ${it.signer}`,
      })),
  );
  /** @type {(name: string, title: string, note: string, isChecked: boolean, problems: Problem[]) => Verdict} */
  const verdict = (name, title, note, isChecked, problems) => {
    const state = problems.length > 0 ? "fail" : isChecked && sound ? "pass" : "unchecked";
    return { name, title, note, state, problems };
  };
  const corrections = isProved
    ? "Whether those that are here are signed and chained. Proofs cannot show that none came later."
    : "Whether all are here, and each is signed, belongs to its episode and follows the last.";
  return [
    verdict(
      "chains",
      "Chains",
      "Whether each record holds the hash of the one before, and each stream ends where its leaf says.",
      true,
      broken,
    ),
    verdict(
      "attested",
      "Attested",
      `Whether the ${isProved ? "proofs" : "leaves"} lead to a checkpoint that your key signed, and that covers everything here.`,
      hasKeys,
      [...(sound?.tree.problems ?? []), ...unsigned],
    ),
    verdict("corrections", "Corrections", corrections, !isProved, faults),
    verdict(
      "correction_signers",
      "Correction signers",
      "Whether your key signed every correction.",
      hasKeys && faults.length === 0,
      strangers,
    ),
    verdict(
      "grades",
      "Grades",
      "Whether they follow from the events. Only verify checks this.",
      false,
      [],
    ),
    verdict(
      "execution",
      "Execution",
      "Whether the decisions give the same records again. Only verify checks this.",
      false,
      [],
    ),
  ];
}

/** @param {Verdict[]} verdicts */
export function verdictTable(verdicts) {
  const looks = {
    pass: ["good", "Pass"],
    fail: ["bad", "Fail"],
    unchecked: ["plain", "Not checked"],
  };
  const rows = verdicts.map(({ name, title, note, state, problems }) => {
    const items = problems
      .slice(0, LISTED)
      .map(({ code, detail }) => h("li", {}, h("code", {}, code), ` ${detail}`));
    if (problems.length > LISTED)
      items.push(h("li", {}, `and ${numeral(problems.length - LISTED)} more`));
    return h(
      "tr",
      { "data-verdict": name, "data-state": state },
      h(
        "td",
        {},
        h("b", {}, title),
        h("p", { class: "small muted" }, note),
        items.length > 0 && h("ul", { class: "problems small" }, items),
      ),
      h(
        "td",
        { class: "number" },
        h("span", { class: `badge ${looks[state][0]}` }, looks[state][1]),
      ),
    );
  });
  return h("table", {}, h("tbody", {}, rows));
}

/** @type {(examined: Examined, verdicts: Verdict[]) => {tone: string, word: string, sentence: string}} */
export function conclude({ sound }, verdicts) {
  if (!sound)
    return {
      tone: "bad",
      word: "Altered or damaged",
      sentence: "The bundle does not agree with itself, so none of it is shown.",
    };
  if (verdicts.some((it) => it.state === "fail")) {
    return {
      tone: "bad",
      word: "A check fails",
      sentence: "Do not rely on what this page shows. The checks below say why.",
    };
  }
  if (verdicts.some((it) => it.name === "attested" && it.state === "pass")) {
    return {
      tone: "good",
      word: "Attested by your key",
      sentence: `Your key signed exactly these records. ${extent(sound.bundle)}`,
    };
  }
  const sentence = `The records agree with one another, which a forgery can too. Give the publisher’s key to learn who signed it. ${extent(sound.bundle)}`;
  return { tone: "warn", word: "Not attested yet", sentence };
}

/**
 * From the leaves, and never from the header.
 * @param {Bundle} bundle
 */
function extent({ header, listings, streams }) {
  const listed = [...new Set(listings.map((it) => it.leaf.stream))];
  const episodes = listed.filter((it) => it.startsWith("opinst_"));
  const here = episodes.filter((it) => streams.has(it)).length;
  if (header.scope === "proofs")
    return `The bundle holds ${counted(here, "episode")}; what else its ledger holds is unknown.`;
  const share = `The bundle holds ${numeral(here)} of its ledger’s ${counted(episodes.length, "episode")}`;
  if (streams.size === listed.length) return `${share}, and leaves nothing out.`;
  return here < episodes.length
    ? `${share}; the others may be the failures.`
    : `${share}, and not all of its other streams.`;
}
