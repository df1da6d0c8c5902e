/** What each resource stands for, in the operator's words. */
import { type Inputs, inputsByKey } from "../model/late-changes";
import { type Json, isJsonObject, valueAt } from "../model/render/install-config";
import * as hosting from "../model/resources/hosting";
import * as install from "../model/resources/install";
import * as opnsense from "../model/resources/opnsense";
import { parseWithinLimits } from "./limits";
import { mapValues, show } from "./values";

export const VM_TYPE = "proxmox_virtual_environment_vm";
export const DOWNLOAD_TYPE = "proxmox_download_file";

export type Kind =
  | ("cluster" | "wait" | "checks")
  | ("node" | "machine" | "vm" | "disk" | "iso")
  | ("zone" | "record" | "subnet" | "lease" | "rules" | "rule")
  | ("vip" | "balancer" | "pool" | "member" | "listener")
  | ("host" | "key" | "image" | "files" | "file");

/** One thing that a person would name. */
export interface Draft {
  readonly kind: Kind;
  readonly name: string;
  /** Shown with their values. Nothing becomes a fact that could hold a secret. */
  readonly facts: Json;
  /** Compared, and shown by name alone. */
  readonly rest: Json;
  /** For a pool's member: that pool. */
  readonly pool?: string;
}

/** By label: where the fact stands in the resource. */
type Labels = Readonly<Record<string, string>>;

function without(value: unknown, [key, ...deeper]: readonly string[]): unknown {
  if (Array.isArray(value))
    return value.map<unknown>((inner, at) => (`${at}` === key ? without(inner, deeper) : inner));
  if (key === undefined) return undefined;
  if (!isJsonObject(value)) return value;
  return { ...value, [key]: deeper.length > 0 ? without(value[key], deeper) : undefined };
}

/** Whatever is neither labelled nor skipped is the rest, so that no attribute can change unseen. */
function part(kind: Kind, name: unknown, values: Json, labels: Labels, skip: readonly string[] = []): Draft {
  const described = [...Object.values(labels), ...skip, "present"];
  return {
    kind,
    name: show(name),
    facts: mapValues(labels, (path) => valueAt(values, path)),
    rest: described.reduce<unknown>((left, path) => without(left, path.split(".")), values) as Json,
  };
}

/** For a resource whose other attributes only repeat those of others. */
const follower = (...args: Parameters<typeof part>): Draft => ({ ...part(...args), rest: {} });

/** A collection that is sensitive, or unknown, as a whole. */
export class Unreadable extends Error {}

function entries(collection: unknown): [string, Json][] {
  const all = Object.entries(collection ?? {}) as [string, unknown][];
  if (typeof collection === "string" || !all.every((entry): entry is [string, Json] => isJsonObject(entry[1])))
    throw new Unreadable();
  return all.filter(([, entry]) => entry.present !== false);
}

/** Of the resources on OPNsense: what never reaches the firewall. */
const OWNED = ["drift", "opnsense", "switched_on", "construct", "state_id"];
const SSH = { server: "host", "SSH port": "port", "SSH user": "user" };
const SSH_KEYS = ["host_key", "private_key", "drift"];

export const IDENTITY: Labels = {
  domain: "identity.domain",
  "network.cidr": "identity.machine_cidr",
  "network.clusterCidr": "identity.cluster_cidr",
  "network.hostPrefix": "identity.host_prefix",
  "network.serviceCidr": "identity.service_cidr",
  installAttempt: "identity.attempt",
};

function cluster(values: Json): Draft[] {
  const { facts, name } = part("cluster", valueAt(values, "identity.domain"), values, {
    ...IDENTITY,
    "API address": "api_address",
    "ingress address": "ingress_address",
    release: "release",
    "controlPlane.schedulable": "masters_schedulable",
    "network.ntpServers": "ntp_servers",
    pullSecretFile: "pull_secret_file",
    manifestsDir: "manifests_dir",
    trustBundleFile: "egress.trust_bundle_file",
  });
  // A token in it makes the whole text sensitive or unknown.
  if (typeof values.install_config !== "string" || !isJsonObject(parseWithinLimits(values.install_config).value))
    return [{ kind: "cluster", name, facts, rest: { installConfig: values.install_config } }];
  const { sshKey, proxy, imageDigestSources, installConfig } = inputsByKey(values as Inputs);
  return [{ kind: "cluster", name, facts: { ...facts, sshKey, proxy, imageDigestSources }, rest: { installConfig } }];
}

/** Gives facts the value that their absence stands for. */
const withDefaults = (draft: Draft, defaults: Json): Draft => ({
  ...draft,
  facts: mapValues(draft.facts, (value, label) => value ?? defaults[label]),
});

function checks(values: Json): Draft[] {
  if (typeof values.safeguards === "string") throw new Unreadable();
  const draft = follower("checks", values.stage, values, {
    domain: "identity.domain",
    "proxmox.insecure": "safeguards.proxmox_insecure",
    "opnsense.insecure": "safeguards.opnsense_insecure",
    "opnsense.fingerprint": "safeguards.opnsense_fingerprint",
    "opnsense.caFile": "safeguards.opnsense_ca_file",
    skipChecks: "safeguards.skip_checks",
    "allowDestroy for another cluster": "safeguards.unlocked_cluster",
  });
  return [withDefaults(draft, { "proxmox.insecure": false, "opnsense.insecure": false })];
}

function node(values: Json): Draft[] {
  const labels = { address: "ip", MAC: "mac", role: "role", domain: "identity.domain", generation: "generation" };
  return [withDefaults(follower("node", values.name, values, labels), { generation: 1 })];
}

/** A resource on OPNsense. */
function owned(kind: Kind, name: unknown, values: Json, labels: Labels, entries: readonly string[] = []): Draft {
  const draft = part(kind, name, values, { ...labels, "opnsense.adopt": "adopt" }, [...OWNED, ...entries]);
  return withDefaults(draft, { "opnsense.adopt": false });
}

function vm(values: Json): Draft[] {
  const machine = part(
    "vm",
    values.name,
    values,
    {
      "Proxmox host": "node_name",
      "VM id": "vm_id",
      cores: "cpu.0.cores",
      memoryMiB: "memory.0.dedicated",
      cpuType: "cpu.0.type",
      firmware: "bios",
      bridge: "network_device.0.bridge",
      VLAN: "network_device.0.vlan_id",
      MAC: "network_device.0.mac_address",
      "link down": "network_device.0.disconnected",
      running: "started",
    },
    ["id", "disk"],
  );
  const { VLAN, MAC, firmware } = machine.facts;
  const facts = {
    ...machine.facts,
    // Proxmox's spellings: 0 for no tag, and upper case.
    VLAN: VLAN === 0 ? undefined : VLAN,
    "link down": machine.facts["link down"] || undefined,
    MAC: typeof MAC === "string" ? MAC.toLowerCase() : MAC,
    firmware: firmware === "ovmf" ? "uefi" : firmware === "seabios" ? "bios" : firmware,
  };
  const disks = entries(values.disk).map(([, disk]) =>
    part("disk", disk.interface, disk, { GiB: "size", datastore: "datastore_id" }, ["interface", "import_from"]),
  );
  return [{ ...machine, facts }, ...disks];
}

function haproxy(values: Json): Draft[] {
  const pools = entries(values.backends).flatMap(([pool, backend]) => [
    part("pool", pool, backend, { balance: "balance", "idle timeout": "idle_timeout", check: "check" }, ["servers"]),
    ...entries(backend.servers).map(([name, server]) => ({
      ...part("member", name, server, { address: "ip", port: "port", backup: "backup" }),
      pool,
    })),
  ]);
  const labels = { address: "ip", port: "port", pool: "backend", "allowed from": "allow_from" };
  return [
    owned("balancer", values.owner, values, {}, ["backends", "frontends"]),
    ...pools,
    ...entries(values.frontends).map(([name, frontend]) => part("listener", name, frontend, labels)),
  ];
}

export const isInstallerFile = (path: string): boolean =>
  /^(images\/(kernel|initramfs|rootfs)|(bootstrap|master|worker)\.ign)$/.test(path);

function file(path: string, values: Json): Draft {
  // The installer's own output changes only with the installation, and two site files cannot foretell it.
  if (isInstallerFile(path)) return follower("file", path, values, {});
  const content = typeof values.content === "string" ? values.content.replace(/"sha512-[^"]*"/g, "") : undefined;
  return part("file", path, { ...values, content }, { checksum: "download.sha256" });
}

/** By resource type: the resource itself, then its entries. */
export const READERS = new Map<string, (values: Json) => Draft[]>(
  Object.entries({
    [install.installation.type]: cluster,
    [install.cluster.type]: (v) => [follower("wait", "", v, { allowDestroy: "allow_destroy" })],
    [install.preflight.type]: checks,
    [install.configServer.type]: (v) => [follower("checks", "config server", v, { domain: "domain" })],
    [install.admission.type]: node,
    [install.node.type]: (v) => [follower("machine", v.name, v, { installDisk: "bare_metal.install_disk" })],
    [VM_TYPE]: vm,
    [DOWNLOAD_TYPE]: (v) => [
      follower("image", v.file_name, v, { "image URL": "url", checksum: "checksum", datastore: "datastore_id" }),
    ],
    [hosting.bootIso.type]: (v) => [
      part(
        "iso",
        v.file_name,
        v,
        { "Proxmox host": "proxmox_node", datastore: "datastore", checksum: "stock.sha256" },
        ["volume_id", "proxmox"],
      ),
    ],
    [hosting.sshKey.type]: (v) => [follower("key", "", v, { "cloud-init": "keepers" })],
    [hosting.bootHost.type]: (v) => [
      part(
        "host",
        v.host,
        v,
        {
          ...SSH,
          "bootHost.hostKey": "expected_host_key",
          "time servers": "set_up.ntp_servers",
          "bootstrap address": "set_up.bootstrap_ip",
          TFTP: "set_up.tftp",
        },
        [...SSH_KEYS, "vm"],
      ),
    ],
    [hosting.bootFiles.type]: (v) => [
      part("files", v.host, v, { folder: "root" }, [...Object.values(SSH), ...SSH_KEYS, "files", "built"]),
      ...entries(v.files).map(([path, values]) => file(path, values)),
    ],
    [opnsense.dnsZone.type]: (v) => [
      owned("zone", v.domain, v, { domain: "domain" }, ["records"]),
      ...entries(v.records).map(([name, record]) =>
        part("record", name, record, { address: "ip", PTR: "ptr", TTL: "ttl" }),
      ),
    ],
    [opnsense.dhcpSubnet.type]: (v) => [
      owned(
        "subnet",
        v.cidr,
        v,
        {
          server: "server",
          interface: "interface",
          network: "cidr",
          gateway: "gateway",
          "DNS servers": "dns_servers",
          "boot URL": "boot_url",
          "TFTP server": "tftp_server",
        },
        ["reservations"],
      ),
      ...entries(v.reservations).map(([name, lease]) =>
        part("lease", name, lease, { address: "ip", MAC: "mac", chainload: "chainload" }),
      ),
    ],
    [opnsense.haproxy.type]: haproxy,
    [opnsense.virtualIp.type]: (v) => [owned("vip", v.ip, v, { address: "ip", interface: "interface" })],
    [opnsense.firewallRules.type]: (v) => [
      owned("rules", v.owner, v, {}, ["rules", "lasting", "kept"]),
      ...[...entries(v.kept), ...entries(v.rules)].map(([name, rule]) =>
        part("rule", name, rule, {
          interface: "interface",
          protocol: "protocol",
          source: "source",
          destination: "destination",
          port: "port",
        }),
      ),
    ],
  } satisfies Record<string, (values: Json) => Draft[]>),
);
