import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { given, look, visit } from "./harness.js";
import { chosen } from "./steps.js";

/** @param {import("./harness.js").Page} page */
async function explore(page) {
  await page.locator(".mark").first().waitFor();
  const records = page.getByRole("listbox", { name: "Records" });
  const last = Number(await page.getByRole("slider").getAttribute("aria-valuemax"));
  assert.ok(last >= 10_000);
  await records.press("End");
  assert.equal(await chosen(page), `#${last} seal.graded`);
  assert.ok(await page.locator(`#record-${last}`).isVisible());
  await records.press("Home");
  await records.press("PageDown");
  assert.match(await chosen(page), /^#9 /);
  const elements = await page.locator("*").count();
  assert.ok(elements < 2000, `the page has ${elements} elements`);
}

await visit(given.url, async (page) => {
  await page.getByText("1–50 of 301", { exact: true }).waitFor();
  await page.getByRole("button", { name: "Older" }).press("Enter");
  await page.getByText("51–100 of 301").waitFor();
  await page.getByLabel("Search").fill("restless");
  await page.getByText("1–1 of 1", { exact: true }).waitFor();
  await page.getByRole("link", { name: "restless on V1" }).click();
  await explore(page);
  await look(page, "long");
});

await visit(`${pathToFileURL(given.page)}#/episodes/${given.long}`, explore);
