import assert from "node:assert/strict";
import { given, look, visit } from "./harness.js";

await visit(given.url, async (page) => {
  const follow = (/** @type {string} */ name) =>
    page.getByRole("link", { name }).first().press("Enter");
  const title = (/** @type {string} */ name) =>
    page.getByRole("heading", { level: 1, name }).waitFor();
  const row = (/** @type {string} */ name) =>
    page.locator(".plot [role=row]", { hasText: name }).first();
  const card = (/** @type {string} */ name) =>
    page.locator("section.card", { has: page.getByRole("heading", { name, exact: true }) }).first();

  /**
   * The marks of a row stand where its figures say, on an axis from 0 to 1.
   * @type {(name: string, value: number, interval: {lower: number, upper: number}, part: string) => Promise<void>}
   */
  const plots = async (name, value, { lower, upper }, part) => {
    const box = async (/** @type {string} */ part) =>
      (await row(name).locator(part).boundingBox()) ?? assert.fail(part);
    const [scale, dot, whisker] = [await box(".scale"), await box(".dot"), await box(part)];
    const drawn = [dot.x + dot.width / 2, whisker.x, whisker.x + whisker.width];
    for (const [at, figure] of [value, lower, upper].entries()) {
      assert.ok(Math.abs(drawn[at] - scale.x - figure * scale.width) < 5, `${name}: ${figure}`);
    }
  };
  const shown = () =>
    page.evaluate(async () => (await fetch(`/api/${location.hash.slice(2)}`)).json());

  await follow("Campaigns");
  await title("Campaigns");
  await look(page, "campaigns");
  await follow("release-candidate");
  await title("release-candidate");
  const narrow = (await shown()).groups[0].headline;
  await plots("reference", narrow.rate, narrow.interval_for_these_scenarios, ".band");
  assert.match(await row("reference").innerText(), /the reference agent scores 12 of 18/);
  assert.match(await card("Specs").innerText(), /Built-in \(builtin:0\.6\.0\)/);
  assert.match(await card("Human Load").innerText(), /Justified escalation\s+12/);
  assert.match(await card("Cost").innerText(), /Price\s+Not measured/);
  await look(page, "campaign");
  await follow("its episodes");
  await page.getByText("1–36 of 36").waitFor();

  await follow("Campaigns");
  await follow("all-packs");
  await title("all-packs");
  const { rate, interval } = (await shown()).groups[0].headline;
  await plots("reference", rate, interval, ".whisker");
  await look(page, "campaign-packs");

  await follow("Campaigns");
  await page
    .getByLabel("Candidate")
    .last()
    .selectOption("release-candidate · trust_actor_claim (built in)");
  await page.getByRole("button", { name: "Compare" }).press("Enter");
  await title("Comparison");
  assert.deepEqual(await page.locator("main header .badge").allInnerTexts(), [
    "Failed",
    "Regressed",
  ]);
  assert.match(await card("Checks").innerText(), /gate\s+reliable is regressed.*Failed/s);
  assert.match(await card("Specs").innerText(), /Built-in/);
  assert.match(await row("Reliable").innerText(), /−\d/);
  await look(page, "campaign-comparison");

  await follow("Campaigns");
  await follow("outage");
  await title("outage");
  await page.getByText("CUSTOM specs: 1 of 1").waitFor();
  const scenarios = await card("Scenarios that do not always pass").innerText();
  assert.match(scenarios, /0 of 3\s+3 without a grade/);
  assert.match(await card("Cost").innerText(), /\$0\.75 for 3 of 3 episodes/);

  await follow("Campaigns");
  await page.getByLabel("Baseline").first().selectOption("narrow · reference (built in)");
  await page.getByLabel("Candidate").last().selectOption("narrow · always_wait (built in)");
  await page.getByRole("button", { name: "Compare" }).press("Enter");
  await title("Comparison");
  assert.match(await card("Gate").innerText(), /Regressed.*can include zero/s);

  await follow("Suite runs");
  await title("Suite runs");
  await look(page, "suites");
  await follow(given.text);
  await title(given.text);
  const { summary } = await shown();
  const { mean_metric_scores: scores, confidence_intervals: intervals } = summary;
  const spread = intervals.mean_metric_scores.exact_match;
  assert.ok(spread.lower < spread.upper);
  await plots("Exact match", scores.exact_match, spread, ".whisker");
  await look(page, "suite");

  await follow("Suite runs");
  await page.getByLabel("Accepted drop").fill("100");
  await page.keyboard.press("Enter");
  await title(`Comparison on ${given.text}`);
  assert.match(await row("Pass rate").innerText(), /pass.*−\d/s);
  assert.equal(await page.locator("main header .badge").innerText(), (await shown()).verdict);
  assert.equal(await page.locator("img").count(), 0);
  await look(page, "suite-comparison");
});
