import assert from "node:assert/strict";
import { given, look, visit } from "./harness.js";

await visit(given.url, async (page) => {
  const markup = "<img src=x onerror=alert(1)>";
  const built = await page.evaluate(
    async ([module, text]) => {
      const { h } = await import(module);
      const made = h("p", { title: text, hidden: false }, text, [0, null, false]);
      return [made.textContent, made.childElementCount, made.getAttributeNames()];
    },
    ["/shared/dom.js", markup],
  );
  assert.deepEqual(built, [`${markup}0`, 0, ["title"]]);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.emulateMedia({ colorScheme: "light" });
  await look(page, "empty");
});
