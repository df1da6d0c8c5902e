/** Ways to break the simulated world. Each shows from outside, through an API or the network. */
import { SiteError } from "../model/errors";
import { toRange, toAddress, toNumber } from "../model/ipv4";
import { type Topology, listMachines } from "../model/topology";
import type { Cluster } from "./cluster";
import { CLUSTER_FAULTS } from "./cluster-faults";
import type { Installer } from "./installer";
import type { Machines } from "./machines";
import { registry } from "./network/internet";
import { PLAIN_HTTP, SSH_BANNER, portOf, webListener } from "./network/listeners";
import type { Opnsense, OpnsenseOptions } from "./opnsense";
import { PAIR_FAULTS } from "./pair-faults";
import { HOUR_MS, createAuthority, issueServer } from "./pki";
import { type Host, type Proxmox, SITE_PRIVILEGES, type Storage } from "./proxmox";
import type { World } from "./surroundings";
import { mirrorsOf, proxiesOf } from "./surroundings/endpoints";
import { addHostOverride, save } from "./surroundings/firewall";

/** The parts of a lab that a fault may break. */
interface Lab {
  readonly sites: readonly Topology[];
  readonly opnsense: Opnsense;
  readonly proxmox: Proxmox;
  readonly installer: Installer;
  readonly machines: Machines;
  readonly world: World;
  cluster(): Cluster;
}

export interface Fault {
  readonly description: string;
  /** How OPNsense must be built, for a fault that cannot be brought about on a running one. */
  readonly opnsense?: Partial<OpnsenseOptions>;
  apply(lab: Lab): unknown;
}

const GIB = 2 ** 30;

/** A fault that strikes the first site. */
function fault(description: string, apply: (lab: Lab, site: Topology) => unknown): Fault {
  return { description, apply: (lab) => apply(lab, needed(lab.sites[0], "a site")) };
}

function onHosts(description: string, change: (host: Host, site: Topology) => unknown): Fault {
  return fault(description, (lab, site) => lab.proxmox.hosts.forEach((host) => change(host, site)));
}

function onStorage(
  description: string,
  key: "datastore" | "imageDatastore",
  change: (storage: Storage) => unknown,
): Fault {
  return onHosts(description, (host, { site }) =>
    change(needed(host.storages.get(site.proxmox?.[key] ?? ""), "Proxmox")),
  );
}

function needed<T>(value: T | undefined, what: string): T {
  if (value !== undefined) return value;
  throw new SiteError(`This fault needs ${what}, and the site has none.`, "Choose another fault or another site file.");
}

const firstMaster = ({ masters }: Topology): Topology["masters"][number] => needed(masters[0], "a control plane");
const interfaceOf = ({ site }: Topology): string => needed(site.opnsense, "OPNsense").interface;
/** An address of someone else's, in the office network. */
const ELSEWHERE = "10.254.254.30";

async function overlapDhcpRange({ opnsense }: Lab, site: Topology): Promise<void> {
  const first = toNumber(firstMaster(site).ip);
  const [from, to] = [first, Math.min(first + 2, toRange(site.site.network.cidr).last - 1)].map(toAddress);
  if (site.site.dhcp === "kea") {
    const subnet = needed(opnsense.rows("kea.subnet")[0], "a Kea subnet");
    await save(opnsense, `kea/dhcpv4/set_subnet/${subnet.uuid}`, { subnet4: { pools: `${from}-${to}` } });
    await opnsense.call("POST", "kea/service/reconfigure");
    return;
  }
  const range = opnsense.rows("dnsmasq.range").find((row) => row.interface === interfaceOf(site));
  const path = `dnsmasq/settings/set_range/${needed(range, "DHCP on OPNsense").uuid}`;
  await save(opnsense, path, { range: { start_addr: from, end_addr: to } });
  await opnsense.call("POST", "dnsmasq/service/reconfigure");
}

function reserveByHand({ opnsense }: Lab, site: Topology): Promise<string> {
  const [{ ip }, mac] = [firstMaster(site), "00:11:32:00:00:98"];
  if (site.site.dhcp !== "kea") {
    needed(site.site.dhcp === "dnsmasq" || undefined, "DHCP on OPNsense");
    return save(opnsense, "dnsmasq/settings/add_host", { host: { host: "camera", ip, hwaddr: mac } });
  }
  const subnet = needed(opnsense.rows("kea.subnet")[0], "a Kea subnet").uuid;
  const reservation = { subnet, hostname: "camera", ip_address: ip, hw_address: mac };
  return save(opnsense, "kea/dhcpv4/add_reservation", { reservation });
}

export const FAULTS: Readonly<Record<string, Fault>> = {
  "old-cpu": onHosts("The hosts' CPUs are below x86-64-v2.", (host) => {
    host.cpuFlags = host.cpuFlags.filter((flag) => !/^(sse4_2|popcnt|avx2?|bmi\d|fma|f16c|movbe|abm)$/.test(flag));
  }),
  "no-kvm": onHosts("The hosts have no hardware virtualization.", (host) => {
    host.cpuFlags = host.cpuFlags.filter((flag) => flag !== "vmx" && flag !== "svm");
  }),
  "low-memory": onHosts("The hosts have too little memory for the site.", (host) => (host.memoryBytes = 12 * GIB)),
  "slow-disk": onHosts("The datastore lies on a spinning disk.", (host) => {
    for (const disk of host.physicalDisks) Object.assign(disk, { type: "hdd", devpath: "/dev/sda" });
  }),
  "clock-skew": onHosts("The hosts' clocks are six hours slow.", (host) => (host.clockOffsetMs = -6 * HOUR_MS)),
  "missing-bridge": onHosts("The site's bridge does not exist.", (host) => {
    host.bridges = [{ name: "vmbr99", vlanAware: true }];
  }),
  "host-offline": onHosts("The Proxmox hosts are offline in their cluster.", (host) => (host.online = false)),
  "missing-datastore": onHosts("The site's datastore does not exist.", (host, { site }) =>
    host.storages.delete(site.proxmox?.datastore ?? ""),
  ),
  "full-datastore": onStorage("The datastore has 1 GiB left.", "datastore", (storage) => {
    Object.assign(storage, { totalBytes: 500 * GIB, usedBytes: 499 * GIB });
  }),
  "no-import-content": onStorage("The image datastore does not take disk images.", "imageDatastore", (storage) => {
    storage.content = storage.content.filter((type) => type !== "import");
  }),
  "missing-privilege": fault("The Proxmox token lacks SDN.Use.", ({ proxmox }) => {
    proxmox.privileges = { "/": SITE_PRIVILEGES.filter((privilege) => privilege !== "SDN.Use") };
  }),
  "old-proxmox": fault("Proxmox VE is at 7.4.", ({ proxmox }) => (proxmox.version = "7.4.3")),
  "vm-id-taken": fault("Someone else's VM has the id of one of the site's.", ({ world }, site) => {
    const { id } = needed(listMachines(site).findLast(({ vm }) => vm)?.vm, "a VM");
    return world.hypervisor.addForeignVm(id, "build-server", "BC:24:11:00:90:02");
  }),
  "mac-taken": fault("Someone else's VM has a control-plane node's MAC.", ({ world }, site) =>
    world.hypervisor.addForeignVm(9003, "old-attempt", firstMaster(site).mac),
  ),

  "gui-on-443": fault("OPNsense's web page also holds ports 443 and 80.", ({ opnsense }) =>
    opnsense.guiPorts.push(443, 80),
  ),
  "no-haproxy-plugin": fault(
    "The os-haproxy plugin is not installed.",
    ({ opnsense }) => (opnsense.haproxyPlugin = false),
  ),
  "old-opnsense": fault("OPNsense is at 24.7.", ({ opnsense }) => (opnsense.release = "24.7.12")),
  "carp-pair": fault("OPNsense shares an address with a second firewall through CARP.", async ({ opnsense }, site) => {
    const { last, prefix } = toRange(site.site.network.cidr);
    const network = `${toAddress(last - 1)}/${prefix}`;
    const vip = { interface: interfaceOf(site), mode: "carp", network, vhid: "1", password: "shared" };
    await save(opnsense, "interfaces/vip_settings/add_item", { vip });
    await opnsense.call("POST", "interfaces/vip_settings/reconfigure");
  }),
  "dhcp-blocked": fault("Dnsmasq registers no firewall rules for DHCP.", async ({ opnsense }, { site }) => {
    needed(site.dhcp === "dnsmasq" || undefined, "Dnsmasq on OPNsense");
    await save(opnsense, "dnsmasq/settings/set", { dnsmasq: { dhcp: { default_fw_rules: "0" } } });
    await opnsense.call("POST", "dnsmasq/service/reconfigure");
  }),
  "parent-wildcard": fault("Unbound has a wildcard on the base domain.", ({ opnsense }, { site }) =>
    addHostOverride(opnsense, "*", site.baseDomain, ELSEWHERE),
  ),
  "dhcp-range-overlap": fault("The DHCP range covers a control-plane node's address.", overlapDhcpRange),
  "dhcp-without-api": {
    ...fault("ISC DHCP, which has no API, serves the machine network.", (_lab, site) => interfaceOf(site)),
    opnsense: { dhcp: "isc" },
  },
  "clashing-record": fault("An override made by hand points the API's name elsewhere.", ({ opnsense }, { domain }) =>
    addHostOverride(opnsense, "api", domain, ELSEWHERE),
  ),
  "clashing-reservation": fault("A reservation made by hand has a control-plane node's address.", reserveByHand),
  "clashing-pool": fault(
    "A frontend made by hand binds the API's address and port.",
    async ({ opnsense }, { apiVip }) => {
      const defaultBackend = await save(opnsense, "haproxy/settings/add_backend", {
        backend: { name: "old_api", mode: "tcp" },
      });
      const frontend = { name: "old_api_in", bind: `${apiVip}:6443`, mode: "tcp", defaultBackend };
      await save(opnsense, "haproxy/settings/add_frontend", { frontend });
    },
  ),
  "clashing-vip": fault("A virtual IP made by hand has the API's address.", async ({ opnsense }, site) => {
    const vip = { interface: interfaceOf(site), mode: "ipalias", network: `${site.apiVip}/32`, descr: "By hand" };
    await save(opnsense, "interfaces/vip_settings/add_item", { vip });
    await opnsense.call("POST", "interfaces/vip_settings/reconfigure");
  }),

  "address-in-use": fault("Another machine has a control-plane node's address.", ({ world, opnsense }, site) => {
    const { ip } = firstMaster(site);
    opnsense.arp.push({ ip, mac: "00:11:32:00:00:99" });
    world.network.attach((address) => (address === ip ? (port) => (port === 22 ? SSH_BANNER : undefined) : undefined));
    for (const port of [6443, 22623]) world.network.overrides.set(`${ip}:${port}`, "connection refused");
  }),
  "search-domain-wildcard": fault(
    "A server upstream answers every name under the cluster's domain.",
    ({ world }, site) => world.services.wildcards.set(site.domain, ELSEWHERE),
  ),
  "no-outside-dns": fault(
    "The resolvers fail on names outside the site.",
    ({ world }) => (world.services.outsideDns = false),
  ),
  "mcs-port-closed": fault("Port 22623 of the API's address refuses connections.", ({ world }, { apiVip }) =>
    world.network.overrides.set(`${apiVip}:22623`, "connection refused"),
  ),
  "http-mode-on-443": fault("Port 443 of the ingress address is handled as plain HTTP.", ({ world }, { ingressVip }) =>
    world.network.overrides.set(`${ingressVip}:443`, PLAIN_HTTP),
  ),
  "tls-terminated": fault(
    "The load balancer ends TLS on port 443 with a certificate of its own.",
    async ({ world }, { ingressVip }) => {
      const identity = await issueServer(["balancer.internal"], await createAuthority("the load balancer's authority"));
      world.network.overrides.set(
        `${ingressVip}:443`,
        webListener(() => ({ status: 503 }), identity),
      );
    },
  ),
  "proxy-down": fault("The site's proxy refuses connections.", ({ world: { network } }, site) => {
    needed(proxiesOf(site)[0], "a proxy");
    for (const url of proxiesOf(site)) {
      network.overrides.set(`${network.register(url.hostname)}:${portOf(url)}`, "connection refused");
    }
  }),
  "mirror-untrusted": fault(
    "The mirrors' certificates come from an unknown authority.",
    async ({ world: { network } }, site) => {
      needed(mirrorsOf(site)[0], "a mirror");
      const authority = await createAuthority("someone's own authority");
      for (const url of mirrorsOf(site)) {
        const listener = webListener(registry, await issueServer([url.hostname], authority));
        network.overrides.set(`${network.register(url.hostname)}:${portOf(url)}`, listener);
      }
    },
  ),
  "corrupt-rootfs": fault("The boot host serves a damaged rootfs.", ({ world }) => {
    world.bootHosts.tamper = (path, body) => (path.endsWith("rootfs") ? Buffer.from(body).reverse() : body);
  }),

  "expired-ignition": fault("The installer's 24-hour certificates have already expired.", ({ installer }) => {
    installer.lagMs = 30 * HOUR_MS;
  }),
  "csr-unissued": fault("Approved certificate requests are never signed.", (lab) =>
    lab.cluster().defects.add("signer"),
  ),
  "etcd-degraded": fault("etcd's members time out, and bootstrap never completes.", (lab) =>
    lab.cluster().defects.add("etcd"),
  ),
};

export const ALL_FAULTS: Readonly<Record<string, Fault>> = { ...FAULTS, ...CLUSTER_FAULTS, ...PAIR_FAULTS };

export function faultNamed(name: string): Fault {
  const found = Object.hasOwn(ALL_FAULTS, name) ? ALL_FAULTS[name] : undefined;
  if (!found) throw new SiteError(`The lab has no fault named ${name}.`, "`okd-site lab --list-faults` lists them.");
  return found;
}
