// The episodes, filtered and paged. The address holds the filter, so it can be shared.

import { episodeTable } from "../episode/table.js";
import { counted, numeral, spoken } from "../episode/words.js";
import { ask } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { failure, field, heading, PULSE, pause } from "./page.js";

const VERDICTS = [
  "reliable",
  "unreliable",
  "success_without_time",
  "failure_without_time",
  "open",
  "excluded",
  "aborted",
  "damaged",
];

/** @param {import("./page.js").Visit} visit */
export async function episodesPage({ query, signal, show }) {
  const [extent, trouble, results] = [h("span"), h("div", { hidden: true }), h("div")];
  const status = h("p", { class: "small muted", role: "status" });
  /** @type {any} */
  let listing = await ask(`/api/episodes?${query}`);
  let [asked, drawn] = [0, ""];

  /** @type {(name: string, value: string | number) => void} */
  const set = (name, value) => {
    query.delete("from");
    if (value === "") query.delete(name);
    else query.set(name, String(value));
    history.replaceState(null, "", `#/episodes?${query}`);
    refresh();
  };
  const refresh = async () => {
    const turn = ++asked;
    const answer = await ask(`/api/episodes?${query}`).catch((error) => error);
    if (turn !== asked) return;
    trouble.hidden = !(answer instanceof Error);
    if (answer instanceof Error) fill(trouble, failure(answer));
    else listing = answer;
    draw();
  };
  const filters = [
    choice("Verdict", "verdict", () => VERDICTS.map((it) => [it, spoken(it)])),
    choice("Grade", "corrected", () => [
      ["false", "Original"],
      ["true", "Corrected"],
    ]),
    ...["Agent", "Scenario", "Pack"].map((label) => {
      const name = label.toLowerCase();
      return choice(label, name, () =>
        listing[`${name}s`].map((/** @type {string} */ it) => [it, it]),
      );
    }),
  ];
  /** @type {(label: string, name: string, options: () => string[][]) => {element: Node, offer: () => void}} */
  function choice(label, name, options) {
    /** @type {HTMLSelectElement} */
    const select = h("select", { onchange: () => set(name, select.value) });
    const offer = () => {
      const chosen = query.get(name) ?? "";
      const all = [
        ...new Map(
          [["", "All"], [chosen, chosen || "All"], ...options()].map(([value, text]) => [
            value,
            text,
          ]),
        ),
      ];
      // Drawing it again would close it under the reader's hand.
      if (all.length === select.length) return;
      fill(
        select,
        all.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
      );
    };
    return { element: field(label, select), offer };
  }
  const newer = h(
    "button",
    { type: "button", onclick: () => set("from", listing.skipped > 50 ? listing.newer : "") },
    "Newer",
  );
  const older = h("button", { type: "button", onclick: () => set("from", listing.older) }, "Older");

  const draw = () => {
    const { episodes, total, unread, matching, skipped } = listing;
    for (const filter of filters) filter.offer();
    fill(
      extent,
      `${counted(total, "episode")} in `,
      h("code", {}, listing.file),
      ", with their stored grades. An episode’s own page folds its grade again.",
    );
    const range =
      episodes.length > 0
        ? `${numeral(skipped + 1)}–${numeral(skipped + episodes.length)} of ${numeral(matching)}`
        : "None";
    const told = unread > 0 ? `${range} so far; reading ${numeral(unread)} older ones` : range;
    if (status.textContent !== told) fill(status, told);
    [newer.disabled, older.disabled] = [listing.newer === null, listing.older === null];
    if (drawn === JSON.stringify([episodes, total > 0])) return;
    drawn = JSON.stringify([episodes, total > 0]);
    const focused = results.querySelector("a:focus")?.getAttribute("href");
    const none =
      total > 0
        ? "No episode fits these filters."
        : "No episodes yet. New ones appear here as they are recorded.";
    fill(
      results,
      episodes.length > 0 ? episodeTable(episodes) : h("p", { class: "empty muted" }, none),
    );
    [...results.querySelectorAll("a")]
      .find((it) => it.getAttribute("href") === focused)
      ?.focus({ preventScroll: true });
  };

  /** @type {HTMLInputElement} */
  const search = h("input", {
    type: "search",
    value: query.get("search"),
    placeholder: "Id or name",
    oninput: () => set("search", search.value),
  });
  const campaign = query.get("campaign");
  draw();
  show(
    "Episodes",
    heading("Episodes", extent),
    campaign &&
      h(
        "p",
        { class: "notice info" },
        "Only the trials of ",
        h("a", { href: `#/campaigns/${campaign}` }, `campaign ${campaign.slice(0, 12)}`),
        ".",
      ),
    trouble,
    h(
      "section",
      { class: "card stack" },
      h(
        "search",
        { class: "filters" },
        field("Search", search),
        filters.map((it) => it.element),
      ),
      results,
      h("div", { class: "row spread" }, status, h("div", { class: "row" }, newer, older)),
    ),
  );
  while (await pause(signal, listing.unread > 0 && trouble.hidden ? 0 : PULSE)) await refresh();
}
