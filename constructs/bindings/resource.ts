import {
  Fn,
  type IResolvable,
  type ITerraformDependable,
  type TerraformProvider,
  TerraformResource,
  TerraformStack,
  Token,
  dependable,
} from "cdktf";
import type { Construct } from "constructs";
import { sha256 } from "../../model/hash";
import { literal } from "./literal";
import { referenceTo } from "./reference";

/** Whether something exists. A token must be known when planning. */
export type Presence = boolean | IResolvable;

/** What every construct of this library accepts. */
export interface Ordered {
  /** What must be applied first. */
  readonly dependsOn?: readonly ITerraformDependable[];
}

/** A Terraform provider of the stack, from whichever copy of cdktf. */
export interface IProvider {
  readonly fqn: string;
  readonly terraformResourceType: string;
}

export interface Meta extends Ordered {
  readonly present?: Presence;
  readonly provider?: IProvider;
  readonly ignoreChanges?: readonly string[];
  readonly replaceTriggeredBy?: readonly string[];
}

/**
 * A construct's path below its stack as a Terraform name. It carries no hash unless an id could be confused with
 * another, because people read these names in plans.
 */
export function terraformName(construct: Construct): string {
  const depth = TerraformStack.of(construct).node.scopes.length;
  const ids = construct.node.scopes
    .slice(depth)
    .map(({ node }) => node.id)
    .filter((id) => id !== "Default");
  const isPlain = ids.every((id) => /^[A-Za-z0-9-]+$/.test(id));
  const name = isPlain ? ids.join("_") : `${ids.join("_").replace(/[^\w-]/g, "")}_${sha256(ids.join("/")).slice(0, 8)}`;
  return /^[A-Za-z]/.test(name) ? name : `_${name}`;
}

/** One Terraform resource, named after the construct that holds it. Its values are asked for at synthesis. */
export class Binding<V extends object, Output extends string> extends TerraformResource {
  readonly address: string;

  constructor(
    scope: Construct,
    type: string,
    private readonly values: () => V,
    private readonly meta: Meta = {},
  ) {
    const { present, ignoreChanges, replaceTriggeredBy } = meta;
    super(scope, type, {
      terraformResourceType: type,
      count:
        present === undefined
          ? undefined
          : typeof present === "boolean"
            ? Number(present)
            : Token.asNumber(Fn.conditional(present, 1, 0)),
      provider: meta.provider as TerraformProvider | undefined,
      lifecycle: (ignoreChanges ?? replaceTriggeredBy) && {
        ignoreChanges: ignoreChanges?.slice(),
        replaceTriggeredBy: replaceTriggeredBy?.slice(),
      },
    });
    this.overrideLogicalId(terraformName(scope));
    this.address = `${type}.${terraformName(scope)}`;
    this.after(...(meta.dependsOn ?? []));
  }

  /** The address of the one instance, as `terraform import` wants it. */
  get instanceAddress(): string {
    return this.meta.present === undefined ? this.address : `${this.address}[0]`;
  }

  after(...others: readonly ITerraformDependable[]): void {
    // A token costs a stack trace and two passes, and a large site has thousands of dependencies.
    const names = others.map((other) =>
      other instanceof Binding && other.cdktfStack === this.cdktfStack
        ? other.address
        : Token.asString(dependable(other)),
    );
    if (names.length > 0) this.dependsOn = [...new Set([...(this.dependsOn ?? []), ...names])];
  }

  /** An attribute, or something inside one. */
  output(attribute: Output, inside = ""): IResolvable {
    const key = attribute + inside;
    const made =
      this.outputs.get(key) ??
      referenceTo(
        this.meta.present === undefined ? `${this.address}.${key}` : `one(${this.address}[*].${key})`,
        this.cdktfStack,
      );
    this.outputs.set(key, made);
    return made;
  }

  text(attribute: Output, inside = ""): string {
    return Token.asString(this.output(attribute, inside));
  }

  /** For another resource's `replaceTriggeredBy`. */
  trigger(attribute: Output): string {
    return `${this.instanceAddress}.${attribute}`;
  }

  protected override synthesizeAttributes(): Record<string, unknown> {
    return literal(this.values()) as Record<string, unknown>;
  }

  protected override synthesizeHclAttributes(): never {
    throw new Error(`${this.node.path}: cdktf-okd-site synthesizes JSON only. Run cdktf without --hcl.`);
  }

  private readonly outputs = new Map<string, IResolvable>();
}
