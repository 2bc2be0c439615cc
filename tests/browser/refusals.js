import assert from "node:assert/strict";
import { given, look, visit } from "./harness.js";

const [reported, compared] = given.answers;
for (const [name, path, answer] of [
  ["report", given.id, reported],
  ["comparison", `${given.id}/${given.id}`, compared],
]) {
  await visit(`${given.url}#/campaigns/${path}`, async (page) => {
    await page.getByRole("heading", { name: "Checks" }).waitFor();
    assert.deepEqual(await page.locator("main header .badge").allInnerTexts(), ["Failed"]);
    const text = await page.locator("main").innerText();
    assert.match(text, /SUPERSEDED: 3 of/);
    assert.match(text, /reference \(built in\)/);
    for (const notice of answer.notices) assert.ok(text.includes(notice), notice);
    for (const { name, ok, detail } of answer.floors) {
      const row = await page
        .getByRole("row")
        .filter({ hasText: name })
        .filter({ hasText: detail })
        .first()
        .innerText();
      assert.match(row, ok ? /Ok$/ : /Failed$/);
    }
    await look(page, `superseded-${name}`);
  });
}
