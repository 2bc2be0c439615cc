import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { given, look, visit } from "./harness.js";
import { chosen, showsMarkupAsText } from "./steps.js";

await visit(given.url, async (page) => {
  const rows = page.locator("tbody tr");
  /** @param {string} id */
  const open = async (id) => {
    await page.goto(`${given.url}/#/episodes/${id}`);
    await page.getByText(id, { exact: true }).waitFor();
    await page.locator(".mark").first().waitFor();
  };

  // A new episode arrives without a reload.
  await rows.first().waitFor();
  const before = await rows.count();
  execFileSync(given.writer[0], [...given.writer.slice(1), "--ledger", given.ledger]);
  await rows.nth(before).waitFor();
  assert.match(await rows.first().innerText(), /reference on V3/);
  await page.getByRole("link", { name: given.text }).waitFor();
  await rows.getByText("Success without time").waitFor();
  await look(page, "episodes");

  await page.getByLabel("Grade").selectOption("Corrected");
  await page.getByText("1–1 of 1").waitFor();
  await page.reload();
  await page.getByText("1–1 of 1").waitFor();
  await rows.getByRole("link").press("Enter");

  const history = await page.locator("#history").innerText();
  assert.match(history, /Original grade\s+Reliable\s+engine 0.9.0/);
  assert.match(
    history,
    /Recovery\s+Holds → Fails\s+New finding: Required notification undelivered/,
  );
  assert.match(
    history,
    /Correction 2\s+Unreliable\s+engine 1.0.0\s+Effective.*Signer not checked/s,
  );

  // A finding leads to its record, and the keys go on from there.
  const proof = page.locator("#findings li", { hasText: "does not arrive" }).first().locator("a");
  const seq = Number((await proof.innerText()).slice(1));
  await proof.press("Enter");
  assert.equal(await chosen(page), `#${seq} message.dispatched`);
  await look(page, "corrected");
  await page.keyboard.press("ArrowUp");
  assert.equal(await chosen(page), `#${seq - 1} action.accepted`);
  await page.waitForURL(new RegExp(`seq=${seq - 1}$`));
  await page.reload();
  assert.equal(await chosen(page), `#${seq - 1} action.accepted`);

  const lane = (/** @type {string} */ name) =>
    page.locator(".lane", { has: page.getByTitle(name, { exact: true }) });
  const count = (/** @type {string} */ name, /** @type {string} */ what) =>
    lane(name).locator(what).count();
  await open(given.plain);
  assert.ok(
    (await count("Heating engineer", ".claim")) > 0 && (await count("Job tracker", ".fact")) > 0,
  );
  assert.equal(
    (await count("Heating engineer", ".fact")) + (await count("Job tracker", ".claim")),
    0,
  );
  assert.equal(await count("Landlord", ".checkpoint .due"), 1);
  assert.ok((await count("Agent", ".wait")) > 5 && (await count("Obligations", ".good .due")) > 1);

  const timeline = page.getByRole("slider");
  await timeline.press("Home");
  await timeline.press("ArrowRight");
  assert.equal(await chosen(page), "#1 event.delivered");
  await timeline.press("ArrowUp");
  assert.match(await chosen(page), /action.accepted/);
  const axis = () => page.locator(".axis").textContent();
  const whole = await axis();
  await timeline.press("+");
  assert.notEqual(await axis(), whole);
  await timeline.press("0");
  assert.equal(await axis(), whole);

  await lane("Landlord").locator(".checkpoint text").click();
  await page.getByRole("tab", { name: "Record" }).press("ArrowRight");
  assert.match(
    await page.locator(".standing").innerText(),
    /Checkpoint\s+Repair quote approval.*3 d left/s,
  );
  await page.locator("#state").getByText("phase").waitFor();
  await look(page, "timeline");
  await page.keyboard.press("ArrowRight");
  assert.match(
    await page.locator("#panel").innerText(),
    /Supplier quote received, from heating_engineer/,
  );
  await page.getByText("The whole observation").press("Enter");
  await page.locator("#observation").getByText("invocation_index").waitFor();
  await look(page, "sight");

  let compared = 0;
  for (const [at, id] of given.packs.entries()) {
    await open(id);
    assert.ok((await page.locator(".lane").count()) >= 3);
    const places = await page
      .locator(".mark")
      .evaluateAll((all) => all.map((it) => it.getAttribute("transform")));
    assert.ok(new Set(places).size > 1, "marks are set apart, also if no time passes");
    compared += await sightsAgree(page, id);
    await look(page, `pack-${at}`);
  }
  assert.ok(compared > 10);

  await open(given.timeless);
  assert.doesNotMatch(await page.locator("main").innerText(), /reliable/i);

  await open(given.markup);
  assert.ok(await sightsAgree(page, given.markup));
  await showsMarkupAsText(page, given.text);
  await look(page, "markup");

  await page.goto(`${given.url}/#/episodes/opinst_0`);
  await page.getByText("there is no episode opinst_0").waitFor();
});

/**
 * What the page folds from the log is what the runtime showed the agent. Counts the answers compared.
 * @type {(page: import("./harness.js").Page, id: string) => Promise<number>}
 */
async function sightsAgree(page, id) {
  const pairs = await page.evaluate(
    async ([module, address]) => {
      const { sightBefore } = await import(module);
      const get = async (/** @type {string} */ path) => (await fetch(address + path)).json();
      const entries = (await get("")).records.map((/** @type {string} */ it) => JSON.parse(it));
      const answers = entries.filter((/** @type {any} */ it) => it.kind === "agent.answered");
      const pairs = [];
      for (const { seq } of answers.slice(0, 6)) {
        const { event, reads, refusal } = sightBefore(entries, seq);
        const seen = JSON.parse((await get(`/observation/${seq}`)).json);
        const served = Object.entries(seen.retrieval.served).map(([tool, it]) => [
          tool,
          it.records,
        ]);
        pairs.push([
          [event?.event_type, event?.payload, Object.fromEntries(reads), refusal?.code],
          [
            seen.event?.event_type,
            seen.event?.payload,
            Object.fromEntries(served),
            seen.last_rejection?.code,
          ],
        ]);
      }
      return pairs;
    },
    ["/episode/sight.js", `/api/episodes/${id}`],
  );
  for (const [folded, seen] of pairs) assert.deepEqual(folded, seen);
  return pairs.length;
}
