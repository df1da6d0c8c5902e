/** The sites that a sequence starts from, and the other sites that it brings in. */
import { FOREIGN_VM_ID } from "../../lab/surroundings/hypervisor";
import { resolveSite } from "../../model/site/check";
import { type Draft, sample } from "../support/sites";
import type { Dice } from "./dice";

export const address = (host: number): string => `192.168.60.${host}`;

/** A wait that cannot end must fail a step soon. */
const TIMEOUTS = { configServerMinutes: 3, bootstrapMinutes: 3, readyMinutes: 3, drainMinutes: 1 };

/** Every node is written out, so that an edit can set any of its keys. */
export function drawFirstSite(dice: Dice): Draft {
  const masters = Array.from({ length: dice.pick([1, 1, 3]) }, (_, at) => [`master-${at}`, { ip: address(11 + at) }]);
  const workers = [[20, 30], dice.pick([[], [40]])].map((dataDisksGiB, at) => [
    `worker-${at}`,
    { ip: address(21 + at), dataDisksGiB },
  ]);
  return {
    ...sample("single-node"),
    dhcp: dice.pick(["dnsmasq", "dnsmasq", "kea", "none"]),
    controlPlane: { nodes: Object.fromEntries(masters) },
    workers: { nodes: Object.fromEntries(workers) },
    timeouts: TIMEOUTS,
  };
}

/** Shares the network, the firewall and the hypervisor with `first`, and nothing else. */
function createNeighbour(first: Draft): Draft {
  return {
    ...sample("single-node"),
    name: "duo",
    dhcp: first.dhcp,
    network: { ...sample("single-node").network, apiVip: address(110) },
    bootHost: { ip: address(105) },
    bootstrap: address(114),
    controlPlane: { nodes: { "node-0": { ip: address(111), dataDisksGiB: [10] } } },
    workers: { nodes: {} },
    timeouts: TIMEOUTS,
  };
}

/** By its description: how a second site differs from a good neighbour. */
const SECOND_SITES: Record<string, (second: Draft, first: Draft, dice: Dice) => unknown> = {
  "a neighbour": () => undefined,
  "a neighbour that adopts": (second) => (second.opnsense.adopt = true),
  "a copy with other addresses and node names": (second, first) => (second.name = first.name),
  "a copy with other addresses that adopts": (second, first) => {
    second.name = first.name;
    second.opnsense.adopt = true;
  },
  "an exact copy": (second, first) => Object.assign(second, structuredClone(first)),
  "a neighbour on the first site's VIP": (second, first, dice) => {
    second.network.apiVip = first.network.apiVip;
    second.opnsense.adopt = dice.chance(50);
  },
  "a neighbour on the first site's boot host address": (second, first) => (second.bootHost.ip = first.bootHost.ip),
  "a neighbour with the address, MAC or VM id of one of the first site's nodes": (second, first, dice) => {
    const { ip, mac, vm } = dice.pick(resolveSite(first).nodes.filter(({ role }) => role !== "bootstrap"));
    Object.assign(second.controlPlane.nodes["node-0"], dice.pick([{ ip }, { mac }, { vmId: vm?.id }]));
  },
  "a neighbour with a stranger's VM id": (second) => (second.controlPlane.nodes["node-0"].vmId = FOREIGN_VM_ID),
};

export function drawSecondSite(first: Draft, dice: Dice): { site: Draft; name: string } {
  const name = dice.chance(30) ? "a neighbour" : dice.pick(Object.keys(SECOND_SITES));
  const site = createNeighbour(first);
  SECOND_SITES[name](site, first, dice);
  return { site, name };
}
