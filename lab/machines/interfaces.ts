/** Brings a machine's interfaces up from its profiles, on the ports and the switch that it has. */
import { toNetmask } from "../../model/ipv4";
import { ETHERNET_MTU } from "../../model/node-network";
import { type Hardware, segmentOf } from "./firmware";
import { Link } from "./link";
import type { NetworkSetup, Profile } from "./profiles";
import { Stall } from "./stall";

/** An interface that has an address. */
export interface Interface {
  readonly ip: string;
  readonly mtu: number;
}

export interface Connected {
  readonly link: Link;
  readonly hostname?: string;
  /** The interface on the machine network comes first. */
  readonly interfaces: readonly Interface[];
}

/** What lies under a profile's device. */
interface Carrier {
  readonly ports: readonly string[];
  /** Its frames come from this address. */
  readonly mac: string;
  readonly mtu: number;
  readonly vlan?: number;
  readonly bondMode?: string;
}

const ASKS_DHCP: Profile = { type: "ethernet", method: "auto", dnsServers: [] };

function findCarrier(profile: Profile, setup: NetworkSetup, hardware: Hardware): Carrier {
  const { type, name, clonedMac, mtu } = profile;
  const beneath = (each?: Profile): Carrier => {
    if (!each) throw new Stall(`${name} has nothing to run on`);
    return findCarrier(each, setup, hardware);
  };
  if (type === "vlan") {
    const parent = beneath(setup.profiles.find((each) => each.name === profile.parent));
    if (mtu && mtu > parent.mtu) throw new Stall(`the MTU of ${name} is above its parent's, ${parent.mtu}`);
    return { ...parent, vlan: profile.vlan, mtu: mtu ?? parent.mtu };
  }
  if (type === "bond") {
    const members = setup.profiles.filter(({ master }) => master === name);
    // A bond takes the MAC of the port that comes up first. Here that is always the last one.
    const mac = clonedMac ?? beneath(members.at(-1)).mac;
    const ports = members.flatMap((member) => beneath(member).ports);
    return { ports, mac, mtu: mtu ?? ETHERNET_MTU, bondMode: profile.bondMode };
  }
  const wanted = name ? setup.names.get(name) : (profile.mac ?? hardware.mac);
  const port = hardware.ports.find(({ mac }) => mac === wanted);
  if (!port) throw new Stall(`ip= names ${name ?? wanted?.replaceAll(":", "-")}, which it does not have`);
  if (mtu && port.mtu && mtu > port.mtu) throw new Stall(`the port ${port.mac} takes no MTU above ${port.mtu}`);
  return { ports: [port.mac], mac: clonedMac ?? port.mac, mtu: mtu ?? port.mtu ?? ETHERNET_MTU };
}

/** Without any profile, the boot port asks DHCP. */
export function connect(hardware: Hardware, setup: NetworkSetup): Connected {
  const segment = segmentOf(hardware);
  const addressed = (setup.profiles.length > 0 ? setup.profiles : [ASKS_DHCP])
    .filter(({ method }) => method !== "disabled")
    .map((profile) => ({ profile, ...findCarrier(profile, setup, hardware) }));
  const machine = addressed.find(({ ports, vlan }) => ports.includes(hardware.mac) && vlan === hardware.vlan);
  if (!machine) throw new Stall("none of its interfaces is on the machine network");
  if (hardware.hasLacp && machine.bondMode !== "802.3ad") throw new Stall("the switch expects LACP on its ports");
  if (segment.mtu && machine.mtu > segment.mtu)
    throw new Stall(`its MTU is ${machine.mtu}, and the machine network drops frames above ${segment.mtu}`);
  const further = addressed.filter((each) => each !== machine);
  if (further.some(({ profile }) => profile.gateway)) throw new Stall("a further network takes its default route");

  const { method, ip = "", netmask, gateway: router, dnsServers } = machine.profile;
  const offer = method === "auto" ? segment.offer({ mac: machine.mac }) : undefined;
  if (method === "auto" && !offer) throw new Stall("Linux got no DHCP offer, and has no ip= argument");
  if (!offer && netmask !== toNetmask(segment.cidr))
    throw new Stall(`ip= has the netmask ${netmask}, which is not the network's`);
  const addressing = offer ?? { ip, router, dnsServers };
  return {
    link: new Link(segment, addressing),
    hostname: (offer ? offer.hostname : setup.hostname) || undefined,
    interfaces: [
      { ip: addressing.ip, mtu: machine.mtu },
      ...further.flatMap(({ profile, mtu }) => (profile.ip ? [{ ip: profile.ip, mtu }] : [])),
    ],
  };
}
