import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { packageRoot } from "../../model/package";

/** Data that a test edits freely, also into what the types forbid. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Draft = any;

const folder = join(packageRoot, "examples", "sites");

export const SAMPLES = readdirSync(folder).map((name) => name.replace(".yaml", ""));
export const sampleFile = (name: string) => join(folder, `${name}.yaml`);
export const sample = (name = "opnsense-3x2"): Draft => parse(readFileSync(sampleFile(name), "utf8"));

/** The reference site on a /16, with that many workers. */
export function withWorkers(count: number): Draft {
  const site = sample();
  site.network = { ...site.network, cidr: "192.168.0.0/16", clusterCidr: "10.0.0.0/11" };
  const address = (index: number) => `192.168.${100 + Math.floor(index / 200)}.${(index % 200) + 1}`;
  site.workers.nodes = Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`worker-${index}`, address(index)]),
  );
  return site;
}

/** A site on a CARP pair. Its gateway becomes the address that the two firewalls share. */
export function asPair(site: Draft): Draft {
  const endpoint = (host: number) => `https://${site.network.gateway.replace(/\d+$/, host)}:8443`;
  return { ...site, opnsense: { ...site.opnsense, endpoint: endpoint(2), vhid: 50, peer: { endpoint: endpoint(3) } } };
}

/** A second site on the network, the firewall and the hypervisor of the single-node sample. */
export const neighbourOf = (first: Draft): Draft => ({
  ...first,
  name: "duo",
  network: { ...first.network, apiVip: "192.168.60.20" },
  bootHost: { ip: "192.168.60.6" },
  bootstrap: "192.168.60.24",
  controlPlane: { nodes: { "node-0": "192.168.60.21" } },
  allowDestroy: true,
});
