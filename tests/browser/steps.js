// Steps in the episode view, which the server and the audit page share.

/** @import { Page } from "./harness.js" */
import assert from "node:assert/strict";

/** @param {Page} page */
export function chosen(page) {
  return page.locator("#inspector h2").innerText();
}

/** @type {(page: Page, text: string) => Promise<void>} */
export async function showsMarkupAsText(page, text) {
  const header = await page.locator("main header:visible").innerText();
  assert.equal(header.split(text).length, 3, "the agent's name and the spec's label");
  await page.getByLabel("Find records").fill("agent.answered ACT");
  await page.getByRole("option").first().click();
  const panel = await page.locator("#panel").innerText();
  assert.ok(panel.includes(`“${text}”`) && panel.includes("9223372036854775807"), panel);
  assert.equal(await page.locator("img").count(), 0);
}
