import { Token } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import { contains } from "../model/ipv4";
import type { dhcpSubnet } from "../model/resources/opnsense";
import { constructError } from "./errors";
import { TfDhcpSubnet } from "./l1/okdsite";
import { type Presence, addResource } from "./l1/resource";
import { OpnsenseObjects, type OpnsenseOptions } from "./opnsense";
import { Entries, checkProps } from "./props";

export interface DhcpSubnetProps extends OpnsenseOptions {
  /** The DHCP server that already serves the interface. @default "dnsmasq" */
  readonly server?: "dnsmasq" | "kea";
  /** The interface's identifier, such as `lan` or `opt1`. */
  readonly interface: string;
  readonly cidr: string;
  /** @default - what the server tells everyone */
  readonly gateway?: string;
  /** @default - what the server tells everyone */
  readonly dnsServers?: readonly string[];
  /** The iPXE script for these machines. Other DHCP clients never see it. @default - no network boot */
  readonly bootUrl?: string;
  /** Serves ipxe.efi and undionly.kpxe to machines with `chainload`. */
  readonly tftpServer?: string;
}

/** Reservations in one network. However many change, the DHCP server restarts once. */
export class DhcpSubnet extends OpnsenseObjects {
  readonly cidr: string;
  /** @internal */
  readonly reservations = new Entries<Config<typeof dhcpSubnet.attributes.reservations.type.of.attributes>>();
  protected readonly resource: TfDhcpSubnet;

  constructor(scope: Construct, id: string, props: DhcpSubnetProps) {
    const { server = "dnsmasq", cidr, gateway, dnsServers, bootUrl, tftpServer } = props;
    super(scope, id, props, server, cidr);
    checkProps(this, {
      server: ["dhcpServer", server],
      interface: ["name", props.interface],
      cidr: ["cidr", cidr],
      gateway: ["address", gateway],
      dnsServers: ["address", dnsServers],
      bootUrl: ["url", bootUrl],
      tftpServer: ["address", tftpServer],
    });
    this.cidr = cidr;
    const settings = {
      server,
      interface: props.interface,
      cidr,
      gateway,
      dns_servers: dnsServers,
      boot_url: bootUrl,
      tftp_server: tftpServer,
    };
    this.resource = addResource(
      this,
      TfDhcpSubnet,
      () => ({ ...this.owned, ...settings, reservations: this.reservations.toRecord() }),
      { dependsOn: props.dependsOn },
    );
    this.node.defaultChild = this.resource;
  }

  /** Reserves an address for a MAC. */
  addReservation(name: string, options: DhcpReservationOptions): DhcpReservation {
    return new DhcpReservation(this, name, { ...options, subnet: this, name });
  }
}

export interface DhcpReservationOptions {
  readonly ip: string;
  readonly mac: string;
  /** The firmware of a machine that must first fetch iPXE by TFTP. @default - its network port runs iPXE */
  readonly chainload?: "bios" | "uefi";
  /** @default true */
  readonly present?: Presence;
}

export interface DhcpReservationProps extends DhcpReservationOptions {
  readonly subnet: DhcpSubnet;
  /** Names the entry in plans and on the firewall. It is not sent as a host name. */
  readonly name: string;
}

/** One reservation of a subnet. */
export class DhcpReservation extends Construct {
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
