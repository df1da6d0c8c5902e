/** NetworkManager's profiles, as it makes them from the kernel's arguments or reads them from the disk. */
import { isIpv4, toNetmask } from "../../model/ipv4";
import type { IgnitionFile } from "../ignition";
import { Stall } from "./stall";

export interface Profile {
  type: string;
  /** A profile finds its device by name or by MAC. */
  name?: string;
  mac?: string;
  clonedMac?: string;
  mtu?: number;
  /** The bond that the port belongs to. */
  master?: string;
  bondMode?: string;
  parent?: string;
  vlan?: number;
  method: string;
  ip?: string;
  netmask?: string;
  gateway?: string;
  dnsServers: string[];
}

export interface NetworkSetup {
  readonly profiles: readonly Profile[];
  /** The MAC of each port that was given a name. */
  readonly names: ReadonlyMap<string, string>;
  readonly hostname?: string;
}

export function valuesOf(args: readonly string[], name: string): string[] {
  return args.filter((arg) => arg.startsWith(`${name}=`)).map((arg) => arg.slice(name.length + 1));
}

/** The part of nm-initrd-generator that these arguments need. The wire lab holds it against the real one. */
export function readArguments(args: readonly string[]): NetworkSetup {
  const profiles = new Map<string, Profile>();
  const update = (device: string, change: Partial<Profile>): Profile => {
    const match = /^(\w\w-){5}\w\w$/.test(device)
      ? { mac: device.replaceAll("-", ":") }
      : { name: device || undefined };
    const profile = profiles.get(device) ?? { type: "ethernet", method: "auto", dnsServers: [], ...match };
    profiles.set(device, profile);
    return Object.assign(profile, change);
  };
  const fields = (name: string): string[][] => valuesOf(args, name).map((value) => value.split(":"));

  for (const [name = "", ports = "", options = ""] of fields("bond")) {
    update(name, { type: "bond", bondMode: /mode=([^,]+)/.exec(options)?.[1] });
    for (const port of ports.split(",")) update(port, { master: name, method: "disabled" });
  }
  for (const [name = "", parent = ""] of fields("vlan")) {
    update(name, { type: "vlan", parent, vlan: Number(/\d+$/.exec(name)?.[0]) });
    update(parent, { method: "disabled" });
  }
  let hostname: string | undefined;
  for (const given of fields("ip")) {
    const isShort = given[0] !== "" && !isIpv4(given[0] ?? "");
    const padding = isShort ? Array<string>(given.length === 1 ? 6 : 5).fill("") : [];
    const [ip, , gateway, netmask, host, device = "", method = "", ...rest] = [...padding, ...given];
    const profile = update(device, ip ? { ip, netmask, gateway: gateway || undefined } : {});
    profile.method = ["none", "off"].includes(method) ? (profile.ip ? "manual" : "disabled") : "auto";
    hostname = host || hostname;
    if (isIpv4(rest[0] ?? "")) profile.dnsServers.push(...rest);
    else
      update(device, {
        ...(rest[0] && { mtu: Number(rest[0]) }),
        ...(rest[1] && { clonedMac: rest.slice(1).join(":") }),
      });
  }
  for (const profile of profiles.values())
    if (profile.method !== "disabled") profile.dnsServers.push(...valuesOf(args, "nameserver"));
  const names = new Map(fields("ifname").map(([name = "", ...mac]) => [name, mac.join(":")]));
  return { profiles: [...profiles.values()], names, hostname };
}

/** Reads a file of sections and `key=value` lines. Its keys are SECTION.KEY. */
function readSections(text: string): Record<string, string | undefined> {
  let section = "";
  const entries: Record<string, string> = {};
  for (const line of text.split("\n")) {
    section = /^\[(.+)\]$/.exec(line)?.[1] ?? section;
    const [, key, value = ""] = /^([\w-]+)=(.*)$/.exec(line) ?? [];
    if (key) entries[`${section}.${key}`] = value;
  }
  return entries;
}

export function readProfile(text: string): Profile {
  const keys = readSections(text);
  const count = (key: string): number | undefined => (keys[key] ? Number(keys[key]) : undefined);
  const [master, address] = [keys["connection.master"] ?? keys["connection.controller"], keys["ipv4.address1"]];
  return {
    type: keys["connection.type"] ?? "",
    name: keys["connection.interface-name"],
    mac: keys["ethernet.mac-address"]?.toLowerCase(),
    clonedMac: keys["ethernet.cloned-mac-address"]?.toLowerCase(),
    mtu: count("ethernet.mtu"),
    master,
    bondMode: keys["bond.mode"],
    parent: keys["vlan.parent"],
    vlan: count("vlan.id"),
    method: master ? "disabled" : (keys["ipv4.method"] ?? "auto"),
    ip: address?.split("/")[0],
    netmask: address && toNetmask(address),
    gateway: keys["ipv4.gateway"],
    dnsServers: keys["ipv4.dns"]?.split(";").filter(Boolean) ?? [],
  };
}

const PROFILE_PATH = /^\/etc\/NetworkManager\/system-connections\/[^/]+\.nmconnection$/;
const LINK_PATH = /^\/etc\/systemd\/network\/[^/]+\.link$/;

/** NetworkManager passes over a profile that others may read, which here stops the boot so that it shows. */
export function requirePrivateProfiles(files: readonly IgnitionFile[]): void {
  const open = files.find(({ path, mode = 0o644 }) => PROFILE_PATH.test(path) && (mode & 0o077) !== 0);
  if (open) throw new Stall(`NetworkManager: ${open.path} has insecure permissions`, true);
}

/** The first boot's profiles are saved only if Ignition has written none. Only a .link file keeps a port's name. */
export function readInstalled(files: Readonly<Record<string, string>>, args: readonly string[]): NetworkSetup {
  const matching = (pattern: RegExp): string[] =>
    Object.entries(files).flatMap(([path, text]) => (pattern.test(path) ? [text] : []));
  const written = matching(PROFILE_PATH).map(readProfile);
  const names = matching(LINK_PATH)
    .map(readSections)
    .map((keys) => [keys["Link.Name"] ?? "", keys["Match.PermanentMACAddress"] ?? ""] as const);
  const firstBoot = readArguments(args);
  return { ...firstBoot, profiles: written.length > 0 ? written : firstBoot.profiles, names: new Map(names) };
}
