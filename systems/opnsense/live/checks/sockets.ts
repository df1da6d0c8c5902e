/** These checks find other programs on the firewall that listen where the load balancer must. */
import { type Check, fault } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import { GUI_PORT_FIX } from "../../../../model/rules/services";
import { type Pool, listPools } from "../../../../model/services";
import { isDenied } from "../../../../net/credentials";
import { urlPort } from "../../../../net/http";
import type { OpnsenseClient } from "../client/client";
import { listListeners } from "../client/sockets";
import { balances, firewall, opnsenseSettings, peerFirewall } from "./questions";

const GUI = "lighttpd";

/** Groups the pools whose port a program other than HAProxy holds, by that program. */
async function findPortHolders(survey: Survey, client: OpnsenseClient): Promise<Map<string, Pool[]>> {
  const sockets = await listListeners(client);
  const listening = sockets.filter(({ protocol = "" }) => protocol.startsWith("tcp4"));
  const held = new Map<string, Pool[]>();
  for (const pool of listPools(survey.topology)) {
    const others = listening.filter(
      ({ local }) => local?.port === `${pool.port}` && ["*", pool.vip].includes(local.address ?? ""),
    );
    for (const command of new Set(others.map((socket) => socket.command)))
      if (command && command !== "haproxy") held.set(command, [...(held.get(command) ?? []), pool]);
  }
  return held;
}

/** The load balancer needs its ports on both firewalls of a pair. */
async function listFirewalls(survey: Survey): Promise<{ client: OpnsenseClient; path: string; title: string }[]> {
  const primary = { client: await survey.ask(firewall), path: "opnsense", title: "OPNsense" };
  if (!opnsenseSettings(survey).peer) return [primary];
  return [primary, { client: survey.ask(peerFirewall), path: "opnsense.peer", title: "OPNsense's peer" }];
}

const listPlaces = (pools: readonly Pool[]): string => listed(pools.map(({ vip, port }) => `${vip}:${port}`));

export const guiOn443: Check = {
  gates: ["surroundings"],
  applies: balances,
  async *findProblems(survey) {
    for (const { client, path, title } of await listFirewalls(survey)) {
      const { endpoint } = client;
      try {
        const pools = (await findPortHolders(survey, client)).get(GUI);
        if (pools)
          yield fault(path, `${title}'s web GUI listens on ${listPlaces(pools)}, which ingress needs.`, GUI_PORT_FIX);
      } catch (error) {
        // Without the privilege to list sockets, the API's own port is the only evidence.
        if (!isDenied(error) || urlPort(endpoint) !== 443) throw error;
        yield fault(
          `${path}.endpoint`,
          `${endpoint.origin} puts the web GUI on port 443, which ingress needs.`,
          GUI_PORT_FIX,
        );
      }
    }
  },
};

export const portTaken: Check = {
  gates: ["surroundings"],
  applies: balances,
  async *findProblems(survey) {
    for (const { client, title } of await listFirewalls(survey))
      for (const [command, pools] of await findPortHolders(survey, client)) {
        if (command === GUI) continue;
        yield fault(
          "loadBalancer",
          `On ${title}, ${command} listens on ${listPlaces(pools)}, which the load balancer needs.`,
          `Bind ${command} to addresses of its own, or set loadBalancer: external.`,
        );
      }
  },
};
