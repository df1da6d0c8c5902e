import { findOpnsenseServices } from "../backends";
import { type Finding, error, warning } from "../findings";
import { listPools } from "../services";
import type { Site } from "../site/schema";
import { type Topology, listMachines, needsChainloading } from "../topology";
import { repeats } from "./repeats";

const CREATED_KEYS = ["ip", "mac", "vmId", "proxmoxNode", "imageUrl", "imageSha512", "generation"] as const;
const EXISTING_KEYS = ["url", "ssh", "root", "sshKeyFile", "hostKey"] as const;

export const GUI_PORT_FIX =
  "Under System: Settings: Administration, move the web GUI to a port such as 8443 and disable its HTTP redirect.";

export function* serviceRules(topology: Topology): Generator<Finding> {
  const { site } = topology;
  const onOpnsense = findOpnsenseServices(site);
  if (!site.proxmox && listMachines(topology).some(({ vm }) => vm)) {
    yield error(
      "missing-key",
      "proxmox",
      "is missing, and the site has VMs.",
      "Add proxmox with node, datastore and bridge.",
    );
  }
  if (!site.opnsense && onOpnsense.any) {
    yield error(
      "missing-key",
      "opnsense",
      "is missing, and dns, dhcp or loadBalancer uses it.",
      "Add opnsense with its interface, or set those three to external.",
    );
  }
  if (site.opnsense) {
    yield* accessRules(topology, "opnsense", site.opnsense);
    if (site.opnsense.peer) yield* accessRules(topology, "opnsense.peer", site.opnsense.peer);
    const clients = site.opnsense.clients.map((client, index) => ({
      index,
      name: `${client.cidr} on ${client.interface}`,
    }));
    for (const [{ index, name }] of repeats(clients, (client) => client.name))
      yield error("duplicate-key", `opnsense.clients.${index}`, `${name} is listed twice.`, "Keep one of them.");
  }
  yield* bootHostRules(topology);
  yield* ignoredKeys(topology);
}

type Access = NonNullable<NonNullable<Site["opnsense"]>["peer"]>;

function* accessRules(
  topology: Topology,
  path: string,
  { endpoint, insecure, caFile, fingerprint }: Access,
): Generator<Finding> {
  const port = endpoint && (new URL(endpoint).port || "443");
  const pool =
    findOpnsenseServices(topology.site).loadBalancer &&
    listPools({ ...topology, nodes: [] }).find((each) => String(each.port) === port);
  if (pool) {
    yield error(
      "gui-on-443",
      `${path}.endpoint`,
      `${endpoint} puts the web GUI on port ${port}, which the load balancer needs on ${pool.name.startsWith("http") ? "the ingress" : "the API"} VIP.`,
      GUI_PORT_FIX,
    );
  }
  if (insecure && (caFile ?? fingerprint)) {
    yield error(
      "trust-conflict",
      `${path}.insecure`,
      "is true, though a caFile or fingerprint is given.",
      "Remove insecure.",
    );
  }
}

function* ignoredKeys(topology: Topology): Generator<Finding> {
  const { site, backends } = topology;
  const onOpnsense = findOpnsenseServices(site);
  const reasons = {
    proxmox: site.proxmox && !listMachines(topology).some(({ vm }) => vm) && "the site has no VM",
    opnsense: site.opnsense && !onOpnsense.any && "no service uses it",
    "opnsense.clients":
      site.opnsense?.clients.length && !onOpnsense.loadBalancer && `loadBalancer is ${site.loadBalancer}`,
    bootIso: site.bootIso && backends.dhcp && "only dhcp: none boots from an ISO",
    "bootHost.tftpServer": site.bootHost.tftpServer && !backends.dhcp && "dhcp: none boots from an ISO",
  };
  for (const [path, reason] of Object.entries(reasons))
    if (reason) yield warning("ignored-key", path, `has no effect, since ${reason}.`, "Remove it.");
}

function* bootHostRules({ site, nodes, chainloads, tftpServer }: Topology): Generator<Finding> {
  const given = (key: keyof typeof site.bootHost): boolean => site.bootHost[key] !== undefined;
  const fix = "Give ip to create a boot host, or url, ssh and root for an existing web server.";
  const missing = EXISTING_KEYS.slice(0, 3).filter((key) => !given(key));
  if (CREATED_KEYS.some(given) && EXISTING_KEYS.some(given)) {
    yield error("boot-host", "bootHost", "mixes keys of a created host and of an existing one.", fix);
  } else if (!given("ip") && missing.length > 0) {
    yield error("boot-host", "bootHost", `lacks ${missing.length === 3 ? "ip" : missing.join(" and ")}.`, fix);
  } else if (chainloads && !tftpServer) {
    const node = nodes.find((each) => each.vm && needsChainloading(each));
    const remedy =
      "Set bootHost.tftpServer to a server that offers ipxe.efi and undionly.kpxe, let the site create its boot host, or use dhcp: none.";
    yield node
      ? error(
          "tftp-needed",
          "bootHost.tftpServer",
          `is missing, and the UEFI firmware of ${node.name} must load iPXE by TFTP.`,
          remedy,
        )
      : warning(
          "tftp-needed",
          "bootHost.tftpServer",
          "is missing, so physical machines boot only if their network port runs iPXE.",
          remedy,
        );
  }
}
