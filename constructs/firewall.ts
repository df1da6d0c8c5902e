import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import type { firewallRules } from "../systems/opnsense/attributes";
import { TfFirewallRules } from "./l1/okdsite";
import { addResource } from "./l1/resource";
import { OpnsenseObjects, type OpnsenseOptions } from "./opnsense";
import { Entries, checkProps } from "./props";

/** Pass rules that change together, with one reload of the filter. */
export class FirewallRules extends OpnsenseObjects {
  /** @internal */
  readonly rules = new Entries<Config<typeof firewallRules.attributes.rules.type.of.attributes>>();
  /** @internal */
  lasting?: Config<typeof firewallRules.attributes.lasting.type.attributes>;
  protected readonly resource: TfFirewallRules;

  /** Declares the set, with no rule yet. */
  constructor(scope: Construct, id: string, props: OpnsenseOptions = {}) {
    super(scope, id, props, "filter");
    const values = (): Config<typeof firewallRules.attributes> => ({
      ...this.owned,
      rules: this.rules.toRecord(),
      lasting: this.lasting,
    });
    this.resource = addResource(this, TfFirewallRules, values, { dependsOn: props.dependsOn });
    this.node.defaultChild = this.resource;
  }

  protected override get needsAccess(): boolean {
    return Object.keys(this.rules.toRecord()).length > 0;
  }
}

/** The traffic that a `FirewallRule` lets pass. */
export interface FirewallRuleProps extends OpnsenseOptions {
  /** The set that the rule joins; its OPNsense options then apply. @default - a set of its own */
  readonly rules?: FirewallRules;
  /** Names the rule in plans and on the firewall. @default - the construct's id */
  readonly name?: string;
  /** Where the traffic comes in, such as `lan` or `opt1`. */
  readonly interface: string;
  /** The protocol that may pass. @default "TCP" */
  readonly protocol?: "TCP" | "UDP" | "TCP/UDP";
  /** Where the traffic comes from: an address, a network or `any`. */
  readonly source: string;
  /** Where the traffic goes: an address, a network or `any`. */
  readonly destination: string;
  /** The destination port. */
  readonly port: number;
}

/** One IPv4 pass rule, in the firewall's API-managed rule list. */
export class FirewallRule extends Construct implements ITerraformDependable {
  private readonly set: FirewallRules;

  /** Adds the rule to its set, or makes a set for it. */
  constructor(scope: Construct, id: string, props: FirewallRuleProps) {
    super(scope, id);
    const { name = id, protocol = "TCP", source, destination, port } = props;
    checkProps(this, {
      name: ["owner", name],
      protocol: ["protocol", protocol],
      interface: ["name", props.interface],
      source: ["source", source],
      destination: ["source", destination],
      port: ["port", port],
    });
    this.set = props.rules ?? new FirewallRules(this, "Default", props);
    if (!props.rules) this.node.defaultChild = this.set.node.defaultChild;
    this.set.rules.add(this, name, { interface: props.interface, protocol, source, destination, port });
  }

  /** Lets other resources name this construct in `dependsOn`. */
  get fqn(): string {
    return this.set.fqn;
  }
}
