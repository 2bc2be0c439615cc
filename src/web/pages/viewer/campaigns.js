// The list of campaigns.

/** @import { Visit } from "./page.js" */
import { table } from "../episode/table.js";
import { counted } from "../episode/words.js";
import { ask } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { chooser } from "./compare.js";
import { heading, nothing, warnings } from "./page.js";
import { agentOf } from "./played.js";
import { outOf } from "./plot.js";

/** @param {{label: string | null, campaign_id: string}} campaign */
export function nameOf({ label, campaign_id }) {
  return label ?? `Campaign ${campaign_id.slice(0, 12)}`;
}

/** @param {{agents: string[], agent_kinds: string[]}} campaign */
function agentsOf({ agents, agent_kinds }) {
  return agents.map((agent_id, at) => ({ agent_id, agent_kind: agent_kinds[at] }));
}

/** @param {Visit} visit */
export async function campaignsPage({ show }) {
  /** @type {{campaigns: any[], unreadable: string[]}} */
  const { campaigns, unreadable } = await ask("/api/campaigns");
  const listing = table(campaigns, [
    [
      "Campaign",
      (it) => [
        h("a", { href: `#/campaigns/${it.campaign_id}` }, nameOf(it)),
        h("p", { class: "small muted" }, h("code", {}, it.campaign_id.slice(0, 12))),
      ],
    ],
    ["Agents", (it) => agentsOf(it).map(agentOf).join(", "), "wide"],
    [
      "Design",
      (it) =>
        `${counted(it.scenarios, "scenario")} × ${counted(it.trials, "trial")}${it.arms.length > 1 ? " × 2 arms" : ""}`,
      "wide",
    ],
    ["Engine", (it) => it.engines, "wide"],
    [
      "Sealed",
      (it) =>
        h(
          "span",
          { class: `badge ${it.missing > 0 ? "warn" : "plain"}` },
          outOf({ count: it.assigned - it.missing, of: it.assigned }),
        ),
      "number",
    ],
  ]);
  const sides = campaigns.flatMap((it) =>
    agentsOf(it).map((agent) => ({
      id: it.campaign_id,
      agent: agent.agent_id,
      name: `${nameOf(it)} · ${agentOf(agent)}`,
    })),
  );
  show(
    "Campaigns",
    heading("Campaigns", "Planned sets of trials, newest first"),
    warnings(unreadable),
    h(
      "section",
      { class: "card" },
      campaigns.length > 0 ? listing : nothing("operatebench campaign"),
    ),
    chooser("campaigns", sides),
  );
}
