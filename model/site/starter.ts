/** The commented site file that `okd-site init` writes. */
import { Document } from "yaml";
import { contains, rangeOf, toAddress } from "../ipv4";
import { DEFAULT_RELEASE } from "../release";
import type { Json } from "../render/install-config";
import { FILL_IN } from "./prepare";

export interface Answers {
  readonly name?: string;
  readonly baseDomain?: string;
  readonly release?: string;
  readonly sshKey?: string;
  readonly cidr?: string;
  readonly apiVip?: string;
  readonly ingressVip?: string;
  readonly proxmoxEndpoint?: string;
  readonly opnsenseEndpoint?: string;
  readonly masters?: number;
  readonly workers?: number;
  /** More keys of `network`. */
  readonly network?: Json;
  /** More top-level keys. */
  readonly more?: Json;
}

const COMMENTS: Readonly<Record<string, string>> = {
  name: "The cluster's names lie under NAME.BASEDOMAIN. Neither can change after the install.",
  release: "A tag from https://github.com/okd-project/okd/releases",
  sshKey: "Your public key, for the user core on every node.",
  network: "The machine network. Every address here must be free, and outside the DHCP pool.",
  proxmox: "The token comes from PROXMOX_VE_API_TOKEN. With Proxmox's own certificate, add insecure: true.",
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

/** Proposes the network's addresses from the fifth on, one after the other, around those that are known to be taken. */
function addressesOf(cidr: string | undefined, taken: readonly (string | undefined)[]): () => string {
  const { first, last } = cidr ? rangeOf(cidr) : { first: 0, last: 0 };
  let next = first + 5;
  return () => {
    while (taken.includes(toAddress(next))) next++;
    return next < last ? toAddress(next++) : FILL_IN;
  };
}

function gatewayOf(cidr: string | undefined, firewall = ""): string {
  if (!cidr) return FILL_IN;
  return contains(cidr, firewall) ? firewall : toAddress(rangeOf(cidr).first + 1);
}

export function starterFile(answers: Answers, schemaPath: string): string {
  const { cidr, apiVip, ingressVip, masters = 3, workers = 2 } = answers;
  const [firewall, hypervisor] = [answers.opnsenseEndpoint, answers.proxmoxEndpoint].map(
    (url) => url && new URL(url).hostname,
  );
  const free = addressesOf(cidr, [firewall, hypervisor, apiVip, ingressVip]);
  const nodes = (prefix: string, count: number): Json =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}-${index}`, free()]));
  const site = {
    name: answers.name ?? FILL_IN,
    baseDomain: answers.baseDomain ?? FILL_IN,
    release: answers.release ?? DEFAULT_RELEASE,
    sshKey: answers.sshKey ?? FILL_IN,
    network: {
      cidr: cidr ?? FILL_IN,
      gateway: gatewayOf(cidr, firewall),
      apiVip: apiVip ?? free(),
      ingressVip: ingressVip ?? free(),
      ...answers.network,
    },
    proxmox: { endpoint: answers.proxmoxEndpoint ?? FILL_IN, node: "pve", datastore: "local-lvm", bridge: "vmbr0" },
    opnsense: { endpoint: answers.opnsenseEndpoint ?? FILL_IN, interface: "lan" },
    dhcp: "dnsmasq",
    bootHost: { ip: free() },
    bootstrap: { ip: free() },
    controlPlane: { nodes: nodes("master", masters) },
    workers: { nodes: nodes("worker", workers) },
    ...answers.more,
  };
  const sections = Object.entries(site).map(([key, value]) => {
    const comment =
      COMMENTS[key]
        ?.split("\n")
        .map((line) => `# ${line.trim()}\n`)
        .join("") ?? "";
    return `${key === "baseDomain" ? "" : "\n"}${comment}${new Document({ [key]: value }, { aliasDuplicateObjects: false }).toString({ lineWidth: 0 })}`;
  });
  return `# yaml-language-server: $schema=${schemaPath}\n${sections.join("")}`;
}
