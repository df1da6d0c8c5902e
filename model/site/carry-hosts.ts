/** This module reads the machines that an agent-config.yaml or the platform baremetal lists, as nodes of a site. */
import { contains, isIpv4 } from "../ipv4";
import { type Carrier, isGiven } from "./carry";
import * as field from "./fields";
import { FILL_IN } from "./prepare";
import type { Host } from "./starter";

export interface ListedHost extends Omit<Host, "role"> {
  /** The role is absent where the file lets the installer choose. */
  readonly role?: Host["role"];
  /** The host's static configuration gives these facts about the machine network. */
  readonly network: { readonly cidr?: string; readonly gateway?: string; readonly dnsServers?: string[] };
}

const UNDERSTOOD = "hostname name role interfaces bootMACAddress bootMode rootDeviceHints networkConfig".split(" ");
const ROLES = { master: "master", "control-plane": "master", worker: "worker", "auto-assign": undefined } as const;

/** `machineCidr` picks the right one of a host's addresses. */
export function readHosts(from: Carrier, list: string, machineCidr: string | undefined): ListedHost[] {
  return from.items(list).map((path) => {
    from.noteOthers(path, UNDERSTOOD);
    const name = from.read(from.at(`${path}.hostname`) ? `${path}.hostname` : `${path}.name`, field.domain);
    const role = from.read(`${path}.role`, field.oneOf("master", "control-plane", "worker", "auto-assign"));
    const { ip, port, network } = readStaticNetwork(from, `${path}.networkConfig`, machineCidr);
    return {
      // The site adds the cluster's domain to the name.
      name: name?.split(".")[0],
      role: role && ROLES[role],
      ip,
      mac: readMac(from, path, port) ?? FILL_IN,
      installDisk: readDisk(from, `${path}.rootDeviceHints`) ?? FILL_IN,
      firmware: from.at(`${path}.bootMode`) === "legacy" ? "bios" : undefined,
      network,
    };
  });
}

/** `port` is the name of the interface that has the host's address. */
function readMac(from: Carrier, host: string, port: unknown): string | undefined {
  if (from.at(`${host}.bootMACAddress`)) return from.read(`${host}.bootMACAddress`, field.mac);
  const all = from.items(`${host}.interfaces`);
  const chosen = all.length === 1 ? all[0] : all.find((each) => port && from.at(`${each}.name`) === port);
  if (all.length > 1 && !chosen)
    from.toDo.push(`${host} has several interfaces. Give the MAC of the one that it boots from.`);
  return chosen && from.read(`${chosen}.macAddress`, field.mac);
}

/** A deploy wipes the disk, so a hint is carried over only if it names exactly one disk. */
function readDisk(from: Carrier, hints: string): string | undefined {
  const key = ["deviceName", "wwnWithExtension", "wwn"].find((each) => isGiven(from.at(`${hints}.${each}`)));
  const value = key && from.at(`${hints}.${key}`);
  const disk = key === "deviceName" ? from.read(`${hints}.${key}`, field.absolutePath) : findDiskByWwn(value);
  const unused = from.others(hints, key && disk ? [key] : []).length > 0;
  if (unused)
    from.toDo.push(
      disk
        ? `Of ${hints}, only ${key} was carried over. See that ${disk} is the disk to wipe.`
        : `${hints} names no device. Set installDisk to the disk's path under /dev/disk/by-id.`,
    );
  return disk;
}

function findDiskByWwn(wwn: unknown): string | undefined {
  if (typeof wwn !== "string") return undefined;
  if (/^0x[0-9a-f]{16}([0-9a-f]{16})?$/i.test(wwn)) return `/dev/disk/by-id/wwn-${wwn.toLowerCase()}`;
  return /^eui\.[0-9a-f]{16,32}$/.test(wwn) ? `/dev/disk/by-id/nvme-${wwn}` : undefined;
}

/** Reads an NMState document. */
function readStaticNetwork(
  from: Carrier,
  path: string,
  machineCidr: string | undefined,
): { ip?: string; port?: unknown; network: ListedHost["network"] } {
  const ports = from.items(`${path}.interfaces`);
  const addresses = ports.flatMap((port) =>
    from.items(`${port}.ipv4.address`).flatMap((entry) => {
      const ip = from.read(`${entry}.ip`, field.address);
      const prefix = from.read(`${entry}.prefix-length`, field.whole(1, 32));
      return ip ? [{ ip, prefix, port: from.at(`${port}.name`) }] : [];
    }),
  );
  const route = from.items(`${path}.routes.config`).find((each) => from.at(`${each}.destination`) === "0.0.0.0/0");
  const gateway = route && from.read(`${route}.next-hop-address`, field.address);
  const candidates = addresses.filter(({ ip, prefix = 32 }) =>
    machineCidr ? contains(machineCidr, ip) : !gateway || contains(`${ip}/${prefix}`, gateway),
  );
  const own = candidates.length === 1 ? candidates[0] : undefined;

  const isPlain = (port: string): boolean =>
    (from.at(`${port}.type`) ?? "ethernet") === "ethernet" && Number(from.at(`${port}.mtu`) ?? 1500) === 1500;
  const hasMore = addresses.length > 1 || from.items(`${path}.routes.config`).length > (route ? 1 : 0);
  if (addresses.length > 0 && !own)
    from.toDo.push(`${path} has no single address in the machine network. Give the node's ip.`);
  if (hasMore || !ports.every(isPlain))
    from.toDo.push(
      `Of ${path}, bonds, VLANs, MTUs, routes and further addresses were left out. The keys bond, vlan, network.mtu and addresses give all but the routes.`,
    );

  const servers = from.items(`${path}.dns-resolver.config.server`).map((each) => String(from.at(each)));
  const dnsServers = servers.filter(isIpv4);
  return {
    ip: own?.ip ?? (addresses.length > 0 ? FILL_IN : undefined),
    port: own?.port,
    network: {
      cidr: own?.prefix ? `${own.ip}/${own.prefix}` : undefined,
      gateway,
      dnsServers: dnsServers.length > 0 ? dnsServers : undefined,
    },
  };
}
