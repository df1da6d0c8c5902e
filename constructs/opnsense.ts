import { type ITerraformDependable, TerraformStack } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import { sha256 } from "../model/hash";
import type { firewallAccess } from "../model/provider";
import type { ownedAttributes } from "../systems/opnsense/attributes";
import type { IService } from "./interfaces";
import { type Ordered, terraformName } from "./l1/resource";
import { SiteProvider } from "./l1/site-provider";
import { checkProps } from "./props";

/** The other firewall of a CARP pair. OPNSENSE_PEER_API_KEY and OPNSENSE_PEER_API_SECRET default to the first one's. */
export interface OpnsensePeerProps {
  /** The address of its web GUI, which must not be a CARP address. @default - $OPNSENSE_PEER_URI */
  readonly endpoint?: string;
  /** PEM file of the authority that signed its certificate. @default - the system's authorities */
  readonly caFile?: string;
  /** SHA-256 fingerprint of its certificate. */
  readonly fingerprint?: string;
  /** Skips verification of its certificate. @default false */
  readonly insecure?: boolean;
}

/** The address of an OPNsense, and how its certificate is trusted. */
export interface OpnsenseProps {
  /** The address of its web GUI, such as `https://192.168.1.1:8443`. @default - $OPNSENSE_URI */
  readonly endpoint?: string;
  /** PEM file of the authority that signed the certificate. @default - the system's authorities */
  readonly caFile?: string;
  /** SHA-256 fingerprint of the certificate. */
  readonly fingerprint?: string;
  /** Skips verification of the certificate. @default false */
  readonly insecure?: boolean;
  /** The CARP group that carries each `VirtualIp` that names no other. @default - none */
  readonly vhid?: number;
  /** The firewall to which this one synchronizes. Every change is brought there, and read back. @default - none */
  readonly peer?: OpnsensePeerProps;
}

function toAccess({ endpoint, caFile, fingerprint, insecure }: OpnsensePeerProps): Config<typeof firewallAccess> {
  return { endpoint, ca_file: caFile, fingerprint, insecure };
}

/** How to reach one OPNsense. The credentials come from OPNSENSE_API_KEY and OPNSENSE_API_SECRET. */
export class Opnsense extends Construct {
  /** For each construct that uses this firewall: the service that it needs access to, if any. */
  private readonly needs: (() => string | undefined)[] = [];

  /** Declares the connection. It writes nothing by itself. */
  constructor(
    scope: Construct,
    id: string,
    private readonly props: OpnsenseProps = {},
  ) {
    super(scope, id);
    checkProps(this, {
      endpoint: ["url", props.endpoint],
      vhid: ["vhid", props.vhid],
      "peer.endpoint": ["url", props.peer?.endpoint],
    });
  }

  /** The CARP group that carries its virtual IPs, if it has one. */
  get vhid(): number | undefined {
    return this.props.vhid;
  }

  /** @internal Says where the peer is, if there is one. */
  get peerEndpoint(): string | undefined {
    return this.props.peer && (this.props.peer.endpoint ?? "$OPNSENSE_PEER_URI");
  }

  /** @internal Makes this firewall known to the stack of `user`, and returns its key there. */
  connect(user: Construct, need: () => string | undefined): string {
    const { vhid, peer } = this.props;
    this.needs.push(need);
    return SiteProvider.of(user).configure("opnsense", terraformName(this), () => ({
      ...toAccess(this.props),
      vhid,
      peer: peer && toAccess(peer),
      services: [...new Set(this.needs.flatMap((each) => each() ?? []))].sort(),
    }));
  }
}

/** What every construct that writes to OPNsense accepts. */
export interface OpnsenseOptions extends Ordered {
  /** The firewall to write to. @default - the firewall at $OPNSENSE_URI */
  readonly opnsense?: Opnsense;
  /**
   * Marks the objects as this construct's. Two projects that share a firewall must use different marks. With a fixed
   * owner, the objects stay in place when the construct or its parent is renamed.
   * @default - derived from the stack's name and the construct's path
   */
  readonly owner?: string;
  /**
   * Takes over existing objects that match, instead of stopping at them. They are then deleted on destroy.
   * @default false
   */
  readonly adopt?: boolean;
}

/** A set of objects on OPNsense that is applied, checked and rolled back as a unit. */
export abstract class OpnsenseObjects extends Construct implements IService, ITerraformDependable {
  protected abstract readonly resource: ITerraformDependable;
  protected readonly owned: Config<typeof ownedAttributes>;

  /** `subject` is what the objects are about; it keeps equal paths in two projects apart. */
  protected constructor(scope: Construct, id: string, options: OpnsenseOptions, service: string, subject = "") {
    super(scope, id);
    checkProps(this, { owner: ["owner", options.owner] });
    const stack = TerraformStack.of(this);
    const firewall =
      options.opnsense ??
      (stack.node.tryFindChild("okd-site-opnsense") as Opnsense | undefined) ??
      new Opnsense(stack, "okd-site-opnsense");
    const digest = sha256(`${this.node.path} ${subject.includes("${") ? "" : subject}`).slice(0, 6);
    const name = terraformName(this);
    const opnsense = firewall.connect(this, () => (this.needsAccess ? service : undefined));
    const owner = options.owner ?? `${name.slice(0, 60)}-${digest}`;
    const construct = SiteProvider.of(this).configure("owners", name, () => ({ opnsense, service, owner }));
    this.owned = { opnsense, owner, construct, adopt: options.adopt || undefined, peer: firewall.peerEndpoint };
  }

  /** Whether the provider checks at its start that the API user may use the service. */
  protected get needsAccess(): boolean {
    return true;
  }

  /** The one resource that writes all of its entries. */
  get resources(): readonly ITerraformDependable[] {
    return [this.resource];
  }

  /** Lets other resources name this construct in `dependsOn`. */
  get fqn(): string {
    return this.resource.fqn;
  }
}
