/** Takes faulty values out of a site, so that the rules can check the rest in the same run. */
import type { Finding } from "../findings";
import { isCidr, toNetwork, toAddress, toNumber } from "../ipv4";
import { type Json, isJsonObject, listPrefixes, valueAt } from "../json";
import type { RuleName } from "../rules/catalog";
import type { Path } from "./prepare";

/**
 * These values replace faulty ones at keys that are required, or whose default would mislead. No real network is in
 * 240.0.0.0/4.
 */
const STAND_INS = new Map<string, unknown>([
  ["name", "a"],
  ["baseDomain", "example.com"],
  ["release", "4.19.0-okd-scos.0"],
  ["network.cidr", "240.0.0.0/8"],
  ["network.clusterCidr", "241.0.0.0/8"],
  ["network.serviceCidr", "242.0.0.0/16"],
  ["proxmox.node", "pve"],
  ["proxmox.datastore", "local"],
  ["proxmox.bridge", "vmbr0"],
  ["opnsense.interface", "lan"],
  ["dns", "external"],
  ["dhcp", "external"],
  ["loadBalancer", "external"],
  ["bootIso.url", "http://example.com"],
]);
const NEEDED_MAP = /^(network|bootHost|bootstrap|controlPlane(\.nodes)?|(\w+|pools\.[^.]+)\.nodes\.[^.]+)$/;
const NEEDED_ADDRESS = /^(network\.(gateway|apiVip)|(bootstrap|(\w+|pools\.[^.]+)\.nodes\.[^.]+)\.ip)$/;
const NODE_PORTS = /^(bootstrap|.+\.nodes\.[^.]+)\.(vlan|macs(\..+)?)$/;

/** When one of these keys is faulty, its listed rules stay silent, since they would blame another key for it. */
const SILENCED: Readonly<Record<string, readonly RuleName[]>> = {
  name: ["name-length", "name-under-apps"],
  baseDomain: ["name-length", "name-under-apps"],
  release: ["cpu-type"],
  "network.cidr": ["address-outside-network", "address-reserved"],
  "network.clusterCidr": ["host-prefix"],
  dns: ["ignored-key"],
  dhcp: ["ignored-key", "tftp-needed"],
  loadBalancer: ["ignored-key"],
  bootHost: ["boot-host", "tftp-needed"],
  controlPlane: ["one-router-node"],
  workers: ["no-router-node", "one-router-node"],
  pools: ["no-router-node", "one-router-node"],
  networks: ["further-network"],
  proxy: ["proxy"],
};

export class Faults {
  private readonly paths = new Set<string>();
  private readonly parents = new Set<string>();
  private addresses = 0;

  constructor(private readonly input: Json) {}

  /** Replaces the value with a stand-in, or removes it. A faulty item takes its whole list out. */
  takeOut(whole: Path): void {
    const listEnd = whole.findIndex((key) => typeof key === "number");
    const keys = (listEnd < 0 ? whole : whole.slice(0, listEnd)).map(String);
    const [path, key = ""] = [keys.join("."), keys.at(-1)];
    const parent = valueAt(this.input, keys.slice(0, -1));
    if (!isJsonObject(parent)) return;
    const written = parent[key];
    if (/cidr$/i.test(key) && STAND_INS.has(path) && typeof written === "string" && isCidr(written)) {
      parent[key] = toNetwork(written);
      return;
    }
    const standIn = this.standInFor(path);
    if (standIn === undefined) delete parent[key];
    else parent[key] = standIn;
    // How a physical machine reaches its further networks depends on these keys.
    if (NODE_PORTS.test(path)) this.note(path.replace(NODE_PORTS, "$1.addresses"));
    // The rules for a node's other keys depend on whether it is a VM, so a faulty bareMetal marks the whole node.
    this.note(key === "bareMetal" ? keys.slice(0, -1).join(".") : path);
  }

  /** Records a fault whose value is already gone. */
  note(path: string): void {
    this.paths.add(path);
    for (const parent of listPrefixes(path)) this.parents.add(parent);
  }

  /** Tells whether the key, or one above it, was faulty. */
  covers(path: string): boolean {
    return this.paths.size > 0 && listPrefixes(path).some((each) => this.paths.has(each));
  }

  /** Tells whether a finding only follows from a fault that is reported already. */
  explains({ rule, path }: Finding): boolean {
    const silences = ([key, rules]: [string, readonly string[]]): boolean =>
      rules.includes(rule) && (this.parents.has(key) || this.covers(key));
    const lostNode = rule === "control-plane-count" && this.parents.has(path);
    return this.covers(path) || lostNode || Object.entries(SILENCED).some(silences);
  }

  private standInFor(path: string): unknown {
    if (NEEDED_ADDRESS.test(path)) return toAddress(toNumber("243.0.0.0") + ++this.addresses);
    return NEEDED_MAP.test(path) ? {} : STAND_INS.get(path);
  }
}
