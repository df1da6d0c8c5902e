import type { Construct } from "constructs";
import { constructError } from "./errors";
import { TfVirtualIp } from "./l1/okdsite";
import { addResource } from "./l1/resource";
import { OpnsenseObjects, type OpnsenseOptions } from "./opnsense";
import { checkProps } from "./props";

/** The address of a `VirtualIp`, and the interface that carries it. */
export interface VirtualIpProps extends OpnsenseOptions {
  /** The interface's identifier, such as `lan` or `opt1`. */
  readonly interface: string;
  /** The address, without a prefix length. */
  readonly ip: string;
  /** The CARP group on that interface that carries the address. @default - the `vhid` of `opnsense`, or none */
  readonly vhid?: number;
}

/** An IP alias on one of the firewall's interfaces. The firewall's own services do not bind it. */
export class VirtualIp extends OpnsenseObjects {
  /** The alias's address. */
  readonly ip: string;
  protected readonly resource: TfVirtualIp;

  /** Declares the alias. */
  constructor(scope: Construct, id: string, props: VirtualIpProps) {
    super(scope, id, props, "vip");
    checkProps(this, { interface: ["name", props.interface], ip: ["address", props.ip], vhid: ["vhid", props.vhid] });
    const vhid = props.vhid ?? props.opnsense?.vhid;
    if (vhid === undefined && this.owned.peer)
      throw constructError(
        this,
        "vhid is missing, and OPNsense gives its peer only the virtual IPs that a CARP group carries.",
        "Set vhid here or on the Opnsense construct.",
      );
    this.ip = props.ip;
    this.resource = addResource(
      this,
      TfVirtualIp,
      () => ({ ...this.owned, interface: props.interface, ip: props.ip, vhid }),
      {
        dependsOn: props.dependsOn,
      },
    );
    this.node.defaultChild = this.resource;
  }
}
