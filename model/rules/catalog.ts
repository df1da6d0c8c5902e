/**
 * This catalog lists every offline rule by the name that findings carry and `skipChecks` takes. The names are public.
 */
import type { Finding, Severity } from "../findings";

export interface Rule {
  /** With "either", the worse cases are errors and the rest are warnings. */
  readonly severity: Severity | "either";
  /** The meaning says what the rule finds, in one sentence of Markdown. */
  readonly meaning: string;
  /** The rule's errors rest on knowledge that can go out of date, so `skipChecks` switches them off too. */
  readonly overridable?: boolean;
}

const error = (meaning: string): Rule => ({ severity: "error", meaning });
const warning = (meaning: string): Rule => ({ severity: "warning", meaning });
const either = (meaning: string): Rule => ({ severity: "either", meaning });
const overridable = (meaning: string): Rule => ({ ...error(meaning), overridable: true });

export const OFFLINE_RULES = {
  // The file
  file: either("The site file, or a file that it names, cannot be read. A named file that is absent is a warning."),
  "file-limit": error("The file is beyond a limit of size, nodes, nesting or alias expansion."),
  syntax: error("The file is not one YAML or JSON document that holds a map."),
  "duplicate-key": error("A key, a node's name or an entry of `opnsense.clients` is given twice."),
  "unknown-key": error("A key is not one of the site file's."),
  "missing-key": error("A key that the site needs is absent."),
  "ignored-key": warning("A key has no effect in this site."),
  "fill-in": error("A blank that `okd-site init` left is still there."),
  "secret-in-site": error("A private key, a pull secret, a token or a password stands in the site."),
  token: error("In code, a Terraform token stands at a key from which other values are derived."),
  "skip-checks": warning("`skipChecks` misspells a rule, or names one that cannot be switched off."),

  // Single values
  "value-type": error("A value is of the wrong kind, such as a list in place of a number."),
  "value-choice": error("A value is not one of the key's choices."),
  "value-range": error("A number, a list or a text is too small or too large."),
  name: error("A cluster, domain, host or node name is not a DNS name."),
  identifier: error("The name of something on Proxmox or OPNsense holds characters that it cannot have."),
  address: error("A value is not an IPv4 address."),
  cidr: error("A value is not an IPv4 network, or has host bits set."),
  mac: error("A value is not a unicast MAC address."),
  url: error("A URL has the wrong scheme, or characters that are not safe in a boot script."),
  path: error("A path is empty, or is not plain and absolute where it must be."),
  digest: error("A checksum or certificate fingerprint is not hex of the right length."),
  "ssh-target": error("`bootHost.ssh` is not `USER@HOST` or `USER@HOST:PORT`."),
  "host-key": error("`bootHost.hostKey` is not a `SHA256:` fingerprint."),
  "ssh-key": either("`sshKey` is not a whole public key. Having none is a warning."),
  release: error("`release` is not an OKD release tag."),

  // Addresses and networks
  "address-outside-network": error(
    "The gateway, a machine or a VIP on OPNsense lies outside `network.cidr`, or a further address outside its network.",
  ),
  "address-reserved": error("An address is its network's own, or its broadcast address."),
  "address-on-gateway": error("A machine or a VIP on OPNsense has the gateway's address."),
  "address-duplicate": error("Two machines, VIPs or servers that the site names share an address."),
  "address-in-cluster-network": error("A host that pods must reach lies inside the pod or service network."),
  "network-overlap": error(
    "Two of the machine, pod and service networks overlap, or a further network overlaps one of them.",
  ),
  "network-reserved": error("A network overlaps one of OVN's internal ranges, or loopback or multicast."),
  "network-docker": warning("A network overlaps Docker's default bridge, 172.17.0.0/16."),
  "service-network-size": error("The service network is larger than /12."),
  "host-prefix": either("The pod network has no room for every node. Few addresses for each node is a warning."),
  "further-network": error("A node's further address names no network, or the node has no way to carry that network."),
  ipv6: warning("`installConfig` lists an IPv6 network. The site builds IPv4 only."),
  "routed-subnet": warning("`installConfig` lists a second machine network. Every node must be in `network.cidr`."),
  "vlan-boot": error("A BIOS machine with a `vlan` would boot from an ISO whose iPXE cannot set a tag."),
  bond: error("A bond has fewer than two ports, names one twice, or lacks the port that the machine boots from."),

  // Nodes
  "name-length": error("The cluster's name is over 54 characters, or a node's full name over 63."),
  "name-reserved": error("A node has a name that the site uses itself, such as `api` or `apps`."),
  "name-duplicate": error("Two nodes share a name."),
  "name-under-apps": error("A server that the site depends on has a name that the `*.apps` wildcard answers."),
  "domain-local": warning("The base domain ends in `.local`, which some clients resolve by mDNS only."),
  "mac-duplicate": error("Two machines or ports share a MAC address."),
  "vm-id-duplicate": error("Two VMs share an id."),
  "control-plane-count": either(
    "The control plane has no node. An even number is a warning, but from release 4.19 `okd-site validate` refuses two, as the installer does.",
  ),
  "no-router-node": error("There is no node on which the routers may run."),
  "one-router-node": overridable("Only one node can run the routers and monitoring, which need two."),
  "node-size": warning("A VM is smaller than OKD's minimum for its role."),
  "install-disk": either(
    "`installDisk` is a partition, or is not the system disk of a VM. `/dev/sdX` on a physical machine is a warning.",
  ),
  "bare-metal": error("A physical machine lacks its `mac` or its `installDisk`."),
  label: error("A label is not one that Kubernetes accepts, or is one that the cluster sets itself."),
  taint: error("A taint is not `KEY[=VALUE]:EFFECT`, is given twice, or is one that the cluster sets itself."),
  "control-plane-taint": {
    ...either("Taints keep OKD's own operators off the whole control plane. For a part of it, this is a warning."),
    overridable: true,
  },
  "kernel-argument": error("A kernel argument is malformed, is given twice, or is one that the install sets itself."),
  "pool-name": error("A pool's name is not a plain name, or is one of OKD's own roles."),
  "ingress-pool": error("The pools with `ingress` have no node, or another node carries the role label of one."),

  // Services
  "gui-on-443": overridable("OPNsense's web GUI is on a port that the load balancer needs."),
  "trust-conflict": error("`insecure` is set beside a `caFile` or a `fingerprint`."),
  "one-host-majority": warning("The site has several Proxmox hosts, and one of them runs most of the control plane."),
  "one-host-routers": warning("The site has several Proxmox hosts, and one of them runs every node with a router."),
  "pair-keys": either(
    "`opnsense.peer` lacks a `vhid` for the VIPs, or names the first firewall. A `vhid` without a peer is a warning.",
  ),
  "boot-host": error("`bootHost` describes neither a host to create nor an existing server, or both."),
  "tftp-needed": either("A UEFI VM has no TFTP server to load iPXE from. For a physical machine it is a warning."),

  // The install
  "bad-release": overridable("The release is known not to bootstrap."),
  "old-release": warning("The release is older than 4.15, or was published only as an upgrade step."),
  "withdrawn-release": warning("OKD blocks updates to the release, because of a fault in it."),
  "cpu-type": overridable("`proxmox.cpuType` is below the x86-64 level that the release needs."),
  proxy: either("`proxy` names no proxy. Having none for HTTPS is a warning."),
  "no-proxy": error("An entry of `proxy.noProxy` has a form that the installer refuses."),
  mirror: error("An entry of `imageDigestSources` is not a repository, or has no mirror."),
  "mirror-misses-release": warning("The site has mirrors, and none covers a repository of the release's images."),
  "mirror-login": warning("The pull secret has no login for a mirror."),
  "pull-secret": error("The pull secret is not JSON, or an `auth` in it is not `user:password` in base64."),
  "trust-bundle": error("A PEM file holds no usable certificate, or holds a private key."),
  manifest: either("A file in `manifestsDir` is not a Kubernetes manifest. One that would be skipped is a warning."),
  "manifest-release": overridable("A manifest uses an API or an Ignition version that the release does not have."),
  "manifest-site": either("A manifest contradicts the site. One that may not do what it was written for is a warning."),
  "install-config": either(
    "`installConfig` contradicts the site, or sets what the installer would refuse. A field that the installer ignores is a warning. `skipChecks` switches off all but a contradiction.",
  ),

  // Logins, certificates and the registry
  "identity-provider": error(
    "A provider mixes htpasswd and OpenID Connect, or its name, client or secret is unusable.",
  ),
  htpasswd: either(
    "An htpasswd file is empty, or has a name or a hash that OKD refuses. SHA-1 and a repeated user are warnings.",
  ),
  admin: either("An entry of `admins` cannot be a user's name. One that no htpasswd file holds is a warning."),
  certificate: error("A certificate or its key cannot be read, or its key, names, purpose or chain do not fit."),
  "certificate-dates": either("A certificate of the chain is not valid now. An end within 30 days is a warning."),
  registry: error("`registry.storage` is not one kind of storage, or the cluster is installed without a registry."),
} as const satisfies Record<string, Rule>;

export type RuleName = keyof typeof OFFLINE_RULES;

export function ruleNamed(name: string): Rule | undefined {
  return Object.hasOwn(OFFLINE_RULES, name) ? OFFLINE_RULES[name as RuleName] : undefined;
}

/** `skipChecks` switches off any warning, and the errors of overridable rules. */
export function withoutSkipped(findings: readonly Finding[], skipChecks: readonly string[]): Finding[] {
  const skipped = new Set(skipChecks);
  return findings.filter(
    ({ rule, severity }) => !(skipped.has(rule) && (severity === "warning" || ruleNamed(rule)?.overridable)),
  );
}
