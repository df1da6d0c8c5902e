import {
  Fn,
  type IResolvable,
  type ITerraformDependable,
  type TerraformProvider,
  TerraformResource,
  TerraformStack,
  Token,
  dependable,
  ref,
} from "cdktf";
import type { Construct } from "constructs";
import { sha256 } from "../../model/hash";
import type { Json } from "../../model/json";
import { constructError } from "../errors";
import { literal } from "./literal";
import { type Blocks, OverrideMismatch, applyOverride, splitPath } from "./overrides";

/** Whether something exists. A token must be known when planning. */
export type Presence = boolean | IResolvable;

/** What every construct of this library accepts. */
export interface Ordered {
  /** What must be applied first. */
  readonly dependsOn?: readonly ITerraformDependable[];
}

/** A Terraform provider of the stack, from whichever copy of cdktf. */
export interface IProvider {
  /** How a resource names this provider. */
  readonly fqn: string;
  /** The provider's name, such as `proxmox`. */
  readonly terraformResourceType: string;
}

/** Terraform's meta-arguments for an L1 resource. */
export interface TfResourceOptions extends Ordered {
  /**
   * Whether the resource exists. Giving it adds `[0]` to the resource's address.
   * @default - it always exists
   */
  readonly present?: Presence;
  /**
   * The provider that manages the resource.
   * @default - the stack's default provider for its type
   */
  readonly provider?: IProvider;
  /** Attributes whose changes Terraform ignores. */
  readonly ignoreChanges?: readonly string[];
  /** Terraform references. The resource is replaced when one of them changes. */
  readonly replaceTriggeredBy?: readonly string[];
}

/** A resource's attributes by their Terraform names, or a function that returns them at synthesis. */
export type TfValues<V> = V | (() => V);

/** cdktf itself merges overrides into these, since they are no attributes. */
const META_ARGUMENTS = ["//", "connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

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

function renderCount(present: Presence | undefined): number | undefined {
  if (present === undefined) return undefined;
  return typeof present === "boolean" ? Number(present) : Token.asNumber(Fn.conditional(present, 1, 0));
}

/**
 * The base of every L1 class: exactly one Terraform resource. It is named after its construct path. A resource whose
 * id is its own type is named after its parent, so the resources of one construct share a name.
 */
export abstract class TfResource<V extends object, Output extends string> extends TerraformResource {
  /** @internal */
  protected readonly blocks: Blocks = {};
  private overrides: { readonly path: string; readonly value: unknown }[] = [];
  private readonly predecessors = new Set<string>();

  protected constructor(
    scope: Construct,
    id: string,
    type: string,
    private readonly values: TfValues<V>,
    private readonly options: TfResourceOptions = {},
  ) {
    const { present, ignoreChanges, replaceTriggeredBy } = options;
    super(scope, id, {
      terraformResourceType: type,
      count: renderCount(present),
      provider: options.provider as TerraformProvider | undefined,
      lifecycle: (ignoreChanges ?? replaceTriggeredBy) && {
        ignoreChanges: ignoreChanges?.slice(),
        replaceTriggeredBy: replaceTriggeredBy?.slice(),
      },
    });
    this.overrideLogicalId(terraformName(id === type ? scope : this));
    this.addDependency(...(options.dependsOn ?? []));
  }

  /** The resource's address, such as `okdsite_dns_zone.site_dns`. */
  get address(): string {
    return `${this.terraformResourceType}.${this.friendlyUniqueId}`;
  }

  /** The address of its one instance, as `terraform import` wants it. */
  get instanceAddress(): string {
    return this.options.present === undefined ? this.address : `${this.address}[0]`;
  }

  /** Applies this resource only after the others. */
  addDependency(...others: readonly ITerraformDependable[]): void {
    for (const other of others) {
      if (this.predecessors.has(other.fqn)) continue;
      this.predecessors.add(other.fqn);
      (this.dependsOn ??= []).push(Token.asString(dependable(other)));
    }
  }

  /**
   * Sets one attribute by its dotted Terraform path, and keeps the rest of its block: `cpu.numa` and `cpu.0.numa` mean
   * the same. A map is merged, a list is appended, and `undefined` removes.
   */
  override addOverride(path: string, value: unknown): void {
    const [attribute = "", ...inside] = splitPath(path);
    if (META_ARGUMENTS.includes(attribute)) {
      super.addOverride(path, value);
      return;
    }
    this.validateOverride?.([attribute, ...inside], value);
    // A later override of a path takes the earlier one's place. A removal stays, so that a list can be replaced.
    this.overrides = this.overrides.filter((earlier) => earlier.path !== path || earlier.value === undefined);
    this.overrides.push({ path, value });
  }

  /** A reference to an attribute, or with `inside` to something in it. It is null while the resource is absent. */
  output(attribute: Output, inside: string = ""): IResolvable {
    const key = attribute + inside;
    const expression = this.options.present === undefined ? `${this.address}.${key}` : `one(${this.address}[*].${key})`;
    return ref(expression, this.cdktfStack);
  }

  /** The same reference as `output` gives, as a string token. */
  text(attribute: Output, inside: string = ""): string {
    return Token.asString(this.output(attribute, inside));
  }

  /** Names an attribute for another resource's `replaceTriggeredBy`. */
  trigger(attribute: Output): string {
    return `${this.instanceAddress}.${attribute}`;
  }

  /** @internal The attributes as Terraform will read them: plain text is escaped, and the overrides are applied. */
  renderValues(): Json {
    const declared = literal(typeof this.values === "function" ? this.values() : this.values) as Json;
    return this.overrides.reduce((values, { path, value }) => {
      try {
        return applyOverride(values, splitPath(path), value, this.blocks);
      } catch (error) {
        if (!(error instanceof OverrideMismatch)) throw error;
        throw constructError(this, `the override of ${path} does not fit, since ${error.message}.`, error.remedy);
      }
    }, declared);
  }

  /** @internal A class that knows its attributes refuses an override of any other. */
  protected validateOverride?(keys: readonly string[], value: unknown): void;

  protected override synthesizeAttributes(): Json {
    return this.renderValues();
  }

  protected override synthesizeHclAttributes(): never {
    throw constructError(this, "cdktf-okd-site synthesizes JSON only.", "Run cdktf without --hcl.");
  }
}

/** An L1 class whose instances are `R`, and take the values `V`. */
export interface TfResourceClass<V, R> {
  new (scope: Construct, id: string, values: TfValues<V>, options?: TfResourceOptions): R;
  /** The Terraform resource type. */
  readonly tfResourceType: string;
}

/** Adds a resource that is named after the construct which holds it. */
export function addResource<V, R>(
  scope: Construct,
  Resource: TfResourceClass<V, R>,
  values: TfValues<NoInfer<V>>,
  options?: TfResourceOptions,
): R {
  return new Resource(scope, Resource.tfResourceType, values, options);
}
