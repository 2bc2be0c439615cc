// The audit page's headline and scores, for honest and forged ledgers that the key signed.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { given, look, visit } from "./harness.js";

const address = (/** @type {string} */ name) =>
  pathToFileURL(join(given.folder, `${name}.html`)).href;

const BEST = "Signed, grades not checked";
/** @type {Record<string, string>} Any other claim has the best headline, or fails a check. */
const HEADLINES = {
  passes: "Only a part of its ledger",
  proofs: "Only a part of its ledger",
  missing: "Signed, with trials missing",
  unfinished: "Signed, with trials missing",
  "newer-format": "Signed, and not all can be checked",
};

await visit(address("honest"), async (page) => {
  const text = (/** @type {string} */ selector) => page.locator(selector).innerText();
  const card = (/** @type {string} */ title) =>
    page.locator("#scores article", { hasText: title }).first().innerText();
  const figures = () => page.locator(".figure").allInnerTexts();
  const open = async (/** @type {string} */ name, key = "lab.key.pub") => {
    await page.goto(address(name));
    await page.getByLabel("Paste it").fill(readFileSync(join(given.folder, key), "utf8"));
    await page.getByText("Trusting").waitFor();
  };

  await open("honest");
  assert.match(await text("#scores"), /These grades were not folded again/);
  assert.match(
    await card("Campaign old"),
    /reference \(built in\)\s+2 of 3 reliable.*3 corrected.*built-in \(builtin:0.6.0\)/s,
  );
  const arms = await card("Campaign arms");
  assert.match(
    arms,
    /always_wait \(built in\)\s+0 of 2 reliable.*without time\s+0 of 2 succeeded/s,
  );
  assert.match(arms, /reference \(built in\)\s+2 of 2 reliable.*without time\s+2 of 2 succeeded/s);
  assert.match(arms, /only 1 of 3 scenarios/);
  assert.match(await card("Campaign scripted"), /built-in .* scripted/);
  const down = await card(`Campaign ${given.text}`);
  assert.ok(down.includes(`${given.text} (program)`), down);
  assert.match(down, /0 of 1 reliable.*1 excluded.*custom spec/s);
  assert.match(
    await card("Suite run"),
    /offline-demo-system \(built in\)\s+\d of \d passed.*custom suite/s,
  );
  assert.match(await card("Boundary run"), /reference \(built in\)\s+12 of 12 passed/);
  assert.match(await card("(model)"), /0 of 12 passed.*12 excluded/s);
  await look(page, "audit-scores");
  const honest = await figures();

  for (const { name, problem, exit } of given.claims) {
    await open(name);
    const headline = await text("#standing");
    assert.equal(headline, HEADLINES[name] ?? (problem ? "A check fails" : BEST), name);
    assert.equal(
      await page.locator(":is(#answer, #scores) .good, #standing.good").count(),
      0,
      name,
    );
    if (problem) assert.ok((await text("#verdicts")).includes(problem), `${name}: ${problem}`);
    // Only folding finds a false grade, which is why the best headline is no pass.
    if (headline === BEST) assert.equal(exit, name === "false-grade" ? 2 : 0, name);
    if (headline === "A check fails" || name === "proofs") {
      assert.deepEqual(new Set(await figures()), new Set(["No score"]), name);
      assert.doesNotMatch(await text("#tally"), /\d reliable|success/, name);
      assert.equal(await page.locator("#contents .good").count(), 0, name);
    } else if (name !== "false-grade") {
      const lower =
        name === "newer-format" ? honest.map((it) => it.replace("1 of 1", "0 of 1")) : honest;
      assert.deepEqual(await figures(), lower, name);
    }
    if (["passes", "missing", "unfinished"].includes(name)) {
      assert.match(await text("#scores"), /1 missing/, name);
      assert.match(await text("#answer"), /plans miss 1 trial/, name);
    }
    if (["passes", "ended"].includes(name)) await look(page, `audit-${name}`);
  }

  await open("honest", "other.key.pub");
  assert.deepEqual(new Set(await figures()), new Set(["No score"]));
  assert.match(await card("Campaign old"), /3 superseded/);

  // The corrections are cut out, and the stored pass that they replace is all that is left.
  await page.goto(`${address("proofs")}#/episodes/${given.corrected}`);
  await page.getByText("This grade is not final").waitFor();
  assert.match(await text("#episode header:has(h1)"), /Not final\s+stored as reliable/);
  assert.doesNotMatch(await text("#history"), /Effective/);
  await look(page, "audit-proofs-episode");
});
