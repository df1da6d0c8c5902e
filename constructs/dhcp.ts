import { isDeepStrictEqual } from "node:util";
import { Token } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import { contains } from "../model/ipv4";
import type { dhcpSubnet } from "../systems/opnsense/attributes";
import { constructError } from "./errors";
import { ExternalDhcpServer } from "./external";
import type { DhcpNetworkOptions, DhcpReservationOptions, IDhcpServer } from "./interfaces";
import { TfDhcpSubnet } from "./l1/okdsite";
import { addResource } from "./l1/resource";
import { OpnsenseObjects, type OpnsenseOptions } from "./opnsense";
import { Entries, checkProps } from "./props";

/** A network, and the DHCP server on OPNsense that serves it. */
export interface DhcpSubnetProps extends OpnsenseOptions, DhcpNetworkOptions {
  /** The DHCP server that already serves the interface. @default "dnsmasq" */
  readonly server?: "dnsmasq" | "kea";
  /** The interface's identifier, such as `lan` or `opt1`. */
  readonly interface: string;
}

const NETWORK_KEYS = ["cidr", "gateway", "dnsServers", "bootUrl", "tftpServer"] as const;

/** Reservations in one network. However many change, the DHCP server restarts once. */
export class DhcpSubnet extends OpnsenseObjects implements IDhcpServer {
  /** Refers to a DHCP server that someone else runs. No deploy writes to it. */
  static fromExisting(scope: Construct, id: string): ExternalDhcpServer {
    return new ExternalDhcpServer(scope, id);
  }

  /** The network, in which every reservation must lie. */
  readonly cidr: string;
  /** @internal */
  readonly reservations = new Entries<Config<typeof dhcpSubnet.attributes.reservations.type.of.attributes>>();
  protected readonly resource: TfDhcpSubnet;
  private network: DhcpNetworkOptions;

  /** Declares the subnet, with no reservation yet. */
  constructor(scope: Construct, id: string, props: DhcpSubnetProps) {
    const { server = "dnsmasq", cidr } = props;
    super(scope, id, props, server, cidr);
    checkProps(this, { server: ["dhcpServer", server], interface: ["name", props.interface] });
    this.cidr = cidr;
    this.network = { cidr };
    this.serveNetwork(props);
    const values = (): Config<typeof dhcpSubnet.attributes> => ({
      ...this.owned,
      server,
      interface: props.interface,
      cidr,
      gateway: this.network.gateway,
      dns_servers: this.network.dnsServers,
      boot_url: this.network.bootUrl,
      tftp_server: this.network.tftpServer,
      reservations: this.reservations.toRecord(),
    });
    this.resource = addResource(this, TfDhcpSubnet, values, { dependsOn: props.dependsOn });
    this.node.defaultChild = this.resource;
  }

  /** Sets what the props left open. A subnet tells all its machines the same, so a second value for one is refused. */
  serveNetwork(options: DhcpNetworkOptions): void {
    checkProps(this, {
      cidr: ["cidr", options.cidr],
      gateway: ["address", options.gateway],
      dnsServers: ["address", options.dnsServers],
      bootUrl: ["url", options.bootUrl],
      tftpServer: ["address", options.tftpServer],
    });
    const given = NETWORK_KEYS.filter((key) => options[key] !== undefined);
    for (const key of given) {
      const [old, next] = [this.network[key], options[key]];
      if (old === undefined || isDeepStrictEqual(old, next)) continue;
      throw constructError(
        this,
        `${key} is ${JSON.stringify(old)} already, and cannot also be ${JSON.stringify(next)}.`,
        "Give the same value in both places, or use a subnet of its own for each.",
      );
    }
    this.network = { ...this.network, ...Object.fromEntries(given.map((key) => [key, options[key]])) };
  }

  /** Reserves an address for a MAC. */
  addReservation(name: string, options: DhcpReservationOptions): DhcpReservation {
    return new DhcpReservation(this, name, { ...options, subnet: this, name });
  }
}

/** A reservation, and the subnet that it joins. */
export interface DhcpReservationProps extends DhcpReservationOptions {
  /** The subnet that writes the reservation. */
  readonly subnet: DhcpSubnet;
  /** Names the entry in plans and on the firewall. It is not sent as a host name. */
  readonly name: string;
}

/** One reservation of a subnet. */
export class DhcpReservation extends Construct {
  /** Adds the reservation to its subnet. */
  constructor(scope: Construct, id: string, { subnet, name, ip, mac, chainload, present }: DhcpReservationProps) {
    super(scope, id);
    checkProps(this, {
      name: ["name", name],
      ip: ["address", ip],
      mac: ["mac", mac],
      chainload: ["firmware", chainload],
    });
    if (!Token.isUnresolved(ip) && !Token.isUnresolved(subnet.cidr) && !contains(subnet.cidr, ip)) {
      throw constructError(this, `ip ${ip} lies outside the subnet ${subnet.cidr}.`, "Pick an address inside it.");
    }
    subnet.reservations.add(this, name, { ip, mac, chainload, present });
  }
}
