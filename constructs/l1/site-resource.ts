/** Makes an L1 class from the declaration that also gives the bundled provider its schema. */
import type { Construct } from "constructs";
import type { Attributes, Config, Declaration, Type } from "../../model/attributes";
import type { Json } from "../../model/json";
import { mapSecrets } from "../../model/secret-attributes";
import { constructError } from "../errors";
import { hasFields, isPosition } from "./overrides";
import { TfResource, type TfResourceClass, type TfResourceOptions, type TfValues } from "./resource";
import { keepSealed } from "./sealed";
import { SiteProvider } from "./site-provider";

export type SiteResource<A extends Attributes> = TfResource<Config<A>, keyof A & string>;

interface StrayKey {
  readonly key: string;
  /** The keys that may stand in its place. */
  readonly known: readonly string[];
}

/** The first key, in an override's path or inside its value, that the type does not have. */
function findStrayKey(type: Type, keys: readonly string[], value: unknown): StrayKey | undefined {
  const [key, ...rest] = keys;
  if (key === undefined) {
    const entries: [string, unknown][] = hasFields(value) || Array.isArray(value) ? Object.entries(value) : [];
    return entries.map(([name, inner]) => findStrayKey(type, [name], inner)).find(Boolean);
  }
  if ("of" in type) return findStrayKey(type.of, type.kind === "map" || isPosition(key) ? rest : keys, value);
  const settable = Object.entries("attributes" in type ? type.attributes : {}).filter(([, a]) => a.mode !== "computed");
  const attribute = new Map(settable).get(key);
  return attribute ? findStrayKey(attribute.type, rest, value) : { key, known: settable.map(([name]) => name) };
}

export function siteResourceClass<A extends Attributes>({
  type,
  attributes,
}: Declaration<A>): TfResourceClass<Config<A>, SiteResource<A>> {
  return class extends TfResource<Config<A>, keyof A & string> {
    static readonly tfResourceType = type;

    constructor(scope: Construct, id: string, values: TfValues<Config<A>>, options?: TfResourceOptions) {
      super(scope, id, type, values, options);
      SiteProvider.of(this);
    }

    /** The provider opens a sealed text itself, so the state need not hold the secret in the clear. */
    override renderValues(): Json {
      return mapSecrets(attributes, super.renderValues(), keepSealed);
    }

    /** Terraform would drop a stray key inside a nested attribute without a word. */
    protected override validateOverride(keys: readonly string[], value: unknown): void {
      const stray = findStrayKey({ kind: "object", attributes }, keys, value);
      if (!stray) return;
      const choices = stray.known.length > 0 ? `The attributes there are ${stray.known.join(", ")}. ` : "";
      throw constructError(
        this,
        `the override of ${keys.join(".")} names ${stray.key}, which ${type} does not take.`,
        `${choices}Write a dot inside a name as \\. in the path.`,
      );
    }
  };
}
