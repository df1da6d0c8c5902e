/** These checks find other programs on the firewall that listen where the load balancer must. */
import { type Check, fault } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import { GUI_PORT_FIX } from "../../../../model/rules/services";
import { type Pool, listPools } from "../../../../model/services";
import { urlPort } from "../../../../net/http";
import { listListeners } from "../client/sockets";
import { balances, firewall, isDenied } from "./questions";

const GUI = "lighttpd";

/** Groups the pools whose port a program other than HAProxy holds, by that program. */
async function findPortHolders(survey: Survey): Promise<Map<string, Pool[]>> {
  const sockets = await listListeners(await survey.ask(firewall));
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

const listPlaces = (pools: readonly Pool[]): string => listed(pools.map(({ vip, port }) => `${vip}:${port}`));

export const guiOn443: Check = {
  gates: ["surroundings"],
  applies: balances,
  async *findProblems(survey) {
    const { endpoint } = await survey.ask(firewall);
    try {
      const pools = (await survey.ask(findPortHolders)).get(GUI);
      if (pools)
        yield fault(
          "opnsense",
          `OPNsense's web GUI listens on ${listPlaces(pools)}, which ingress needs.`,
          GUI_PORT_FIX,
        );
    } catch (error) {
      // Without the privilege to list sockets, the API's own port is the only evidence.
      if (!isDenied(error) || urlPort(endpoint) !== 443) throw error;
      yield fault(
        "opnsense.endpoint",
        `${endpoint.origin} puts the web GUI on port 443, which ingress needs.`,
        GUI_PORT_FIX,
      );
    }
  },
};

export const portTaken: Check = {
  gates: ["surroundings"],
  applies: balances,
  async *findProblems(survey) {
    for (const [command, pools] of await survey.ask(findPortHolders)) {
      if (command === GUI) continue;
      yield fault(
        "loadBalancer",
        `On OPNsense, ${command} listens on ${listPlaces(pools)}, which the load balancer needs.`,
        `Bind ${command} to addresses of its own, or set loadBalancer: external.`,
      );
    }
  },
};
