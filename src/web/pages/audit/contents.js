// The episodes of a bundle whose chains hold.

/** @import { Key } from "./crypto.js" */
/** @import { Sound } from "./verdicts.js" */
import { effective, gradings, verdictOf } from "../episode/gradings.js";
import { parse } from "../episode/json.js";
import { episodeTable } from "../episode/table.js";
import { episodeView } from "../episode/view.js";
import { counted, numeral } from "../episode/words.js";
import { fill, h } from "../shared/dom.js";

const PAGE = 50;

/** @type {(sound: Sound, id: string, keys: Key[]) => import("../episode/gradings.js").Correction[]} */
function correctionsOf({ chains }, id, keys) {
  const trust = (/** @type {string} */ signer) =>
    keys.length > 0 ? keys.some((it) => it.id === signer) : null;
  return (chains.get(id)?.links ?? []).map((it) => ({ ...it, trusted: trust(it.signer) }));
}

/** @type {(sound: Sound, id: string, keys: Key[], wanted: string | null) => HTMLElement} */
export function openEpisode(sound, id, keys, wanted) {
  const stored = sound.bundle.streams.get(id);
  try {
    if (!stored) throw new Error("the bundle does not hold it");
    const records = stored.map((it) => parse(it.text));
    const faults = sound.chains.get(id)?.faults ?? [];
    return episodeView({ records, corrections: correctionsOf(sound, id, keys), faults }, wanted);
  } catch (error) {
    return h(
      "p",
      { class: "notice bad" },
      `${id} cannot be read as an episode: ${/** @type {Error} */ (error).message}`,
    );
  }
}

/** @type {(sound: Sound, id: string, keys: Key[]) => import("../episode/table.js").Listed} */
function listed(sound, id, keys) {
  try {
    const stored = sound.bundle.streams.get(id) ?? [];
    const [first, last] = [0, stored.length - 1].map((at) => parse(stored[at].text));
    const { agent, scenario, pack, arm, recorded_at, engine_version } = first.payload;
    const grading = effective(gradings(first, last, correctionsOf(sound, id, keys)));
    return {
      id,
      agent_id: agent.id,
      scenario_id: scenario.scenario_id,
      pack_id: pack,
      arm,
      recorded_at,
      engine_version: grading?.engine ?? engine_version,
      verdict: verdictOf(last, grading),
      failed_dimensions: grading?.grade.dimensions.filter((it) => !it.ok).map((it) => it.name),
      corrected: !!grading?.correction,
      unverified: grading?.unverified,
      faulty_corrections: sound.chains.get(id)?.faults.length,
    };
  } catch {
    return { id, damage: "Its records are not those of an episode." };
  }
}

/** @type {(sound: Sound, keys: Key[]) => HTMLElement} */
export function contents(sound, keys) {
  const { bundle, tree } = sound;
  const ids = [...bundle.streams.keys()].filter((it) => it.startsWith("opinst_"));
  const episodes = ids.reverse().map((id) => listed(sound, id, keys));
  const verdicts = [...Map.groupBy(episodes, (it) => it.verdict ?? "damaged")];
  const [results, status] = [h("div"), h("p", { class: "small muted", role: "status" })];
  let from = 0;
  const turn = (/** @type {number} */ to) => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = episodes.filter((it) => {
      const names =
        `${it.id} ${it.agent_id} ${it.scenario_id} ${it.pack_id} ${it.verdict}`.toLowerCase();
      return words.every(
        (word) => word === it.verdict || (!word.endsWith("reliable") && names.includes(word)),
      );
    });
    from = to;
    const page = matching.slice(from, from + PAGE);
    fill(results, page.length > 0 && episodeTable(page));
    fill(
      status,
      page.length > 0
        ? `${numeral(from + 1)}–${numeral(from + page.length)} of ${numeral(matching.length)}`
        : "None",
    );
    [newer.disabled, older.disabled] = [from === 0, from + PAGE >= matching.length];
  };
  const search = h("input", {
    type: "search",
    placeholder: "Id, name or verdict",
    "aria-label": "Find episodes",
    oninput: () => turn(0),
  });
  const newer = h("button", { type: "button", onclick: () => turn(from - PAGE) }, "Newer");
  const older = h("button", { type: "button", onclick: () => turn(from + PAGE) }, "Older");
  turn(0);
  const others = bundle.streams.size - ids.length;
  return h(
    "section",
    { class: "card stack" },
    h(
      "div",
      { class: "row spread" },
      h(
        "div",
        { class: "row" },
        h("h2", {}, "Episodes"),
        h(
          "span",
          { class: "small muted" },
          verdicts
            .map(([verdict, all]) => `${numeral(all.length)} ${verdict.replaceAll("_", " ")}`)
            .join(", "),
        ),
      ),
      search,
    ),
    results,
    h(
      "div",
      { class: "row spread" },
      status,
      episodes.length > PAGE && h("div", { class: "row" }, newer, older),
    ),
    h(
      "p",
      { class: "small muted" },
      `The bundle also holds ${counted(others, "other stream")}: specs, plans, corrections or suite trials. `,
      tree.checkpoint && [
        "Its checkpoint is of ",
        h("code", {}, tree.checkpoint.origin),
        ` at size ${tree.checkpoint.size}.`,
      ],
    ),
  );
}
