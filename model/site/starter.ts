/** This module renders the commented site file that `okd-site init` writes. */
import { Document } from "yaml";
import { type Span, contains, toRange, toAddress } from "../ipv4";
import type { Json } from "../json";
import { DEFAULT_RELEASE } from "../release";
import { FILL_IN } from "./prepare";
import { type HostRoom, spreadVms } from "./spread";

/** A host is a physical machine that one of the installer's files listed. */
export interface Host {
  readonly role: "master" | "worker";
  readonly name?: string;
  readonly ip?: string;
  readonly mac: string;
  readonly installDisk: string;
  readonly firmware?: "bios";
}

export interface Answers {
  readonly name?: string;
  readonly baseDomain?: string;
  readonly release?: string;
  readonly sshKey?: string;
  readonly cidr?: string;
  readonly gateway?: string;
  readonly apiVip?: string;
  readonly ingressVip?: string;
  readonly proxmoxEndpoint?: string;
  readonly opnsenseEndpoint?: string;
  readonly masters?: number;
  readonly workers?: number;
  /** The hosts count towards `masters` and `workers`. */
  readonly hosts?: readonly Host[];
  /** These keys are added under `network`. */
  readonly network?: Json;
  /** These keys take the place of the proposals under `proxmox`. */
  readonly proxmox?: Json;
  /** These keys take the place of the proposals under `opnsense`. */
  readonly opnsense?: Json;
  /** The VMs are spread over these Proxmox hosts. */
  readonly rooms?: readonly HostRoom[];
  /** No address in these ranges is proposed. */
  readonly taken?: readonly Span[];
  /** These keys are added at the top level. */
  readonly more?: Json;
}

const COMMENTS: Readonly<Record<string, string>> = {
  name: "The cluster's names lie under NAME.BASEDOMAIN. Neither can change after the install.",
  release: "A tag from https://github.com/okd-project/okd/releases",
  manageCluster: "A deploy restarts and upgrades the running cluster, one node at a time, when this file asks for it.",
  sshKey: "Your public key, for the user core on every node.",
  network: "The machine network. Every address here must be free, and outside the DHCP pool.",
  proxmox:
    "The token comes from PROXMOX_VE_API_TOKEN. With Proxmox's own certificate, copy its /etc/pve/pve-root-ca.pem here and add caFile: pve-root-ca.pem.",
  opnsense:
    "The key comes from OPNSENSE_API_KEY and OPNSENSE_API_SECRET. The web GUI must leave ports 80 and 443 free.\n With a self-signed certificate, `okd-site doctor` prints the fingerprint to add.",
  dhcp: "dnsmasq or kea, whichever serves the network on OPNsense. Else external, or none for static addresses.",
  bootHost: "A small VM that serves the boot files. For a web server of your own: url, ssh and root.",
  bootstrap: "Exists only during the install.",
  controlPlane: "One node or three. Sizes: cores, memoryMiB, diskGiB.",
  proxy: "A login comes from OKD_SITE_PROXY_CREDENTIALS. noProxy is completed with the site's own names.",
  installConfig: "Merged over the generated install-config.yaml.",
  workers: "Add or remove a line at any time. With none, the control plane runs the workloads.",
};

const covers = ({ first, last }: Span, address: number): boolean => first <= address && address <= last;

/** Proposes the network's addresses from the fifth on, one after the other, around those that are known to be taken. */
function proposeAddresses({ cidr, taken = [] }: Answers, named: readonly (string | undefined)[]): () => string {
  const { first, last } = cidr ? toRange(cidr) : { first: 0, last: 0 };
  let next = first + 5;
  return () => {
    while (next < last && (named.includes(toAddress(next)) || taken.some((span) => covers(span, next)))) next++;
    return next < last ? toAddress(next++) : FILL_IN;
  };
}

function proposeGateway(cidr: string | undefined, firewall = ""): string {
  if (!cidr) return FILL_IN;
  return contains(cidr, firewall) ? firewall : toAddress(toRange(cidr).first + 1);
}

export function starterSite(answers: Answers): Json {
  const { cidr, gateway, apiVip, ingressVip, masters = 3, workers = 2, hosts = [] } = answers;
  const [firewall, hypervisor] = [answers.opnsenseEndpoint, answers.proxmoxEndpoint].map(
    (url) => url && new URL(url).hostname,
  );
  const servers = [answers.network?.dnsServers, answers.network?.ntpServers].flat().map(String);
  const free = proposeAddresses(answers, [
    firewall,
    hypervisor,
    gateway,
    apiVip,
    ingressVip,
    ...servers,
    ...hosts.map(({ ip }) => ip),
  ]);
  const names = new Set(hosts.map(({ name }) => name));
  const countVms = (role: Host["role"], all: number): number => all - hosts.filter((host) => host.role === role).length;
  const counts = { masters: countVms("master", masters), workers: countVms("worker", workers) };
  const spread = answers.rooms && spreadVms(answers.rooms, counts);
  const isSpread = (answers.rooms?.length ?? 0) > 1;
  const placed = (proxmoxNode?: string): Json => ({ ip: free(), ...(isSpread && { proxmoxNode }) });
  const nodes = (role: Host["role"], count: number): Json => {
    let index = 0;
    const freeName = (): string => {
      while (names.has(`${role}-${index}`)) index++;
      return `${role}-${index++}`;
    };
    const entries = hosts
      .filter((host) => host.role === role)
      .map((host): [string, unknown] => {
        const { name, ip = free(), mac, installDisk, firmware } = host;
        const keepsName = name !== undefined && hosts.find((other) => other.name === name) === host;
        return [
          keepsName ? name : freeName(),
          { ip, mac, bareMetal: true, installDisk, ...(firmware && { firmware }) },
        ];
      });
    const places = [...(spread?.[`${role}s`] ?? [])];
    while (entries.length < count) entries.push([freeName(), isSpread ? placed(places.shift()) : free()]);
    return Object.fromEntries(entries);
  };
  return {
    name: answers.name ?? FILL_IN,
    baseDomain: answers.baseDomain ?? FILL_IN,
    release: answers.release ?? DEFAULT_RELEASE,
    manageCluster: true,
    sshKey: answers.sshKey ?? FILL_IN,
    network: {
      cidr: cidr ?? FILL_IN,
      gateway: gateway ?? proposeGateway(cidr, firewall),
      apiVip: apiVip ?? free(),
      ingressVip: ingressVip ?? free(),
      ...answers.network,
    },
    proxmox: {
      endpoint: answers.proxmoxEndpoint ?? FILL_IN,
      node: spread?.bootHost ?? "pve",
      datastore: "local-lvm",
      bridge: "vmbr0",
      ...answers.proxmox,
    },
    opnsense: { endpoint: answers.opnsenseEndpoint ?? FILL_IN, interface: "lan", ...answers.opnsense },
    dhcp: "dnsmasq",
    bootHost: { ip: free() },
    bootstrap: placed(spread?.bootstrap),
    controlPlane: { nodes: nodes("master", masters) },
    workers: { nodes: nodes("worker", workers) },
    ...answers.more,
  };
}

export function starterFile(answers: Answers, schemaPath: string): string {
  const sections = Object.entries(starterSite(answers)).map(([key, value]) => {
    const comment =
      COMMENTS[key]
        ?.split("\n")
        .map((line) => `# ${line.trim()}\n`)
        .join("") ?? "";
    return `${key === "baseDomain" ? "" : "\n"}${comment}${new Document({ [key]: value }, { aliasDuplicateObjects: false }).toString({ lineWidth: 0 })}`;
  });
  return `# yaml-language-server: $schema=${schemaPath}\n${sections.join("")}`;
}
