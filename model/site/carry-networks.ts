/**
 * This module carries over the networks and VIPs of an install-config.yaml. It also reads the old keys that the
 * installer's pkg/types/conversion does.
 */
import { isIpv4 } from "../ipv4";
import { toIpv6Range } from "../ipv6";
import { isJsonObject } from "../json";
import { type Carrier, isGiven, withoutUndefined } from "./carry";
import * as field from "./fields";
import { FILL_IN } from "./prepare";
import { dotted } from "./secrets";
import type { Answers } from "./starter";

interface Entry {
  readonly path: string;
  /** The CIDR is undefined when the entry cannot be used. */
  readonly cidr?: string;
}

/** Reads the first IPv4 entry of a list of networks. */
function readEntry(from: Carrier, key: string, oldKey: string, understood = ["cidr"]): Entry | undefined {
  const list = from.choose(`networking.${key}`, `networking.${oldKey}`);
  const paths = isGiven(from.at(list)) ? from.items(list) : [];
  const written = (path: string): unknown => (isJsonObject(from.at(path)) ? from.at(`${path}.cidr`) : from.at(path));
  const path = paths.find((each) => !toIpv6Range(String(written(each)))) ?? paths[0];
  if (path === undefined) return undefined;
  if (paths.length > 1) from.toDo.push(`Only the first IPv4 entry of ${list} was carried over.`);
  from.noteOthers(path, understood);
  return { path, cidr: from.cidr(list, written(path) ?? "") };
}

function readHostPrefix(from: Carrier, entry: string): number | string | undefined {
  const [prefix, hostBits] = [`${entry}.hostPrefix`, `${entry}.hostSubnetLength`];
  if (from.at(prefix)) return from.read(prefix, field.whole(1, 30)) ?? FILL_IN;
  if (!from.at(hostBits)) {
    from.repaired.push(`${entry} had no hostPrefix, and gets the site's default.`);
    return undefined;
  }
  const bits = from.read(hostBits, field.whole(2, 31));
  if (bits === undefined) return FILL_IN;
  from.repaired.push(`hostSubnetLength ${bits} is now hostPrefix ${32 - bits}.`);
  return 32 - bits;
}

/** A network that is given and cannot be used becomes a blank, since the default would be another network. */
export function carryNetworks(from: Carrier): Pick<Answers, "cidr" | "network"> {
  const machines = readEntry(from, "machineNetwork", "machineCIDR");
  if (!machines)
    from.repaired.push(
      "There was no machineNetwork, so the installer would have assumed 10.0.0.0/16. It now comes from network.cidr.",
    );
  const pods = readEntry(from, "clusterNetwork", "clusterNetworks", ["cidr", "hostPrefix", "hostSubnetLength"]);
  const services = readEntry(from, "serviceNetwork", "serviceCIDR");
  const network = withoutUndefined({
    clusterCidr: pods && (pods.cidr ?? FILL_IN),
    hostPrefix: pods && readHostPrefix(from, pods.path),
    serviceCidr: services && (services.cidr ?? FILL_IN),
  });
  return { cidr: machines?.cidr, network };
}

/** Other platforms name their VIPs, and DNS already points at them. */
export function carryVips(from: Carrier): Pick<Answers, "apiVip" | "ingressVip"> {
  const platform = from.at("platform");
  const others = Object.keys(isJsonObject(platform) ? platform : {}).filter((name) => name.toLowerCase() !== "none");
  for (const name of others) {
    const kept = isGiven(from.at(`platform.${name}.hosts`)) && /^baremetal$/i.test(name) ? " and the hosts" : "";
    from.repaired.push(
      `${dotted(["platform", name])} is now none. Of its settings, only the VIPs${kept} were carried over.`,
    );
  }
  const findVip = (name: string): string | undefined => {
    // oVirt spells these keys its own way.
    const keys = [`${name}VIPs`, `${name}VIP`, `${name}_vips`, `${name}_vip`];
    const given = others
      .flatMap((each) => keys.flatMap((key) => from.items(`platform.${each}.${key}`)))
      .map((path) => String(from.at(path)).trim());
    const vip = given.find(isIpv4);
    if (given.some((each) => each !== vip))
      from.toDo.push(`Of the ${name} VIPs, ${vip ? `only ${vip} was carried over` : "none is an IPv4 address"}.`);
    return vip ?? (given.length > 0 ? FILL_IN : undefined);
  };
  return { apiVip: findVip("api"), ingressVip: findVip("ingress") };
}
