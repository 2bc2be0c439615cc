// Shows the page that the address names.

/** @import { Visit } from "./page.js" */
import { byId, fill, h } from "../shared/dom.js";
import { campaignComparisonPage } from "./campaign-comparison.js";
import { campaignPage } from "./campaign-report.js";
import { campaignsPage } from "./campaigns.js";
import { episodePage } from "./episode.js";
import { episodesPage } from "./episodes.js";
import { failure, heading } from "./page.js";
import { suiteComparisonPage, suitePage, suitesPage } from "./suites.js";

/** @type {Map<string, ((visit: Visit) => Promise<void>)[]>} By section, and then by depth. */
const PAGES = new Map([
  ["episodes", [episodesPage, episodePage]],
  ["campaigns", [campaignsPage, campaignPage, campaignComparisonPage]],
  ["suites", [suitesPage, suitePage, suiteComparisonPage]],
]);

const main = byId("main");
let leaving = new AbortController();

/** @param {HashChangeEvent} [moved] */
async function route(moved) {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [place, search] = location.hash.slice("#/".length).split("?");
  const [section, ...path] = (place || "episodes").split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${section}` ? "page" : null;
  }
  let isFirst = true;
  /** @type {Visit["show"]} */
  const show = (title, ...content) => {
    if (signal.aborted) return;
    const focused = document.activeElement?.id;
    document.title = `${title} · OperateBench`;
    fill(main, h("div", { class: "stack" }, ...content));
    if (isFirst && moved) main.querySelector("h1")?.focus();
    else if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    isFirst = false;
  };
  fill(main, h("p", { class: "muted", role: "status" }, "Reading the ledger…"));
  try {
    const page = PAGES.get(section)?.[path.length];
    if (!page) throw new Error("There is no such page.");
    await page({ path, query: new URLSearchParams(search), signal, show });
  } catch (error) {
    show("Not shown", heading("This cannot be shown", ""), failure(error));
  }
}

addEventListener("hashchange", route);
route();
