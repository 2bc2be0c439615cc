// One episode, which grows on the page for as long as it is open.

import { parse } from "../episode/json.js";
import { episodeView } from "../episode/view.js";
import { agentKind } from "../episode/words.js";
import { ask } from "../shared/api.js";
import { PULSE, pause } from "./page.js";

/** @param {import("./page.js").Visit} visit */
export async function episodePage({ path: [id], signal, show }) {
  const address = `/api/episodes/${id}`;
  /** @type {import("../episode/inspector.js").Derive} */
  const derive = async (what, seq) => parse((await ask(`${address}/${what}/${seq}`)).json);
  for (;;) {
    const episode = await ask(address);
    const records = episode.records.map(parse);
    const { agent, scenario } = records[0].payload;
    const wanted = new URLSearchParams(location.hash.split("?")[1]).get("seq");
    show(
      `${agent.id} (${agentKind(agent.kind)}) on ${scenario.scenario_id}`,
      episodeView({ ...episode, records, derive }, wanted),
    );
    if (records.at(-1).kind.startsWith("seal.")) return;
    let head;
    do {
      if (!(await pause(signal, PULSE))) return;
      head = await ask(`${address}/head`).catch(() => undefined);
    } while (!head || head.count === records.length);
  }
}
