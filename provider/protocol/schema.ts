import type { Attribute, Attributes, Type } from "../../model/attributes";
import type { Syntax } from "./types";

const NESTING = { object: 1, list: 2, map: 4 } as const;

/** Returns the attributes of an object, or of the objects in a list or map, with how they nest. */
export function describeNesting(type: Type): { attributes: Attributes; nesting: number } | undefined {
  if (type.kind === "object") return { attributes: type.attributes, nesting: NESTING.object };
  if ("of" in type && type.of.kind === "object") return { attributes: type.of.attributes, nesting: NESTING[type.kind] };
  return undefined;
}

function typeExpression(type: Type): unknown {
  if ("of" in type) return [type.kind, typeExpression(type.of)];
  if (type.kind !== "object") return type.kind;
  const members = Object.entries(type.attributes).map(([name, member]) => [name, typeExpression(member.type)]);
  return ["object", Object.fromEntries(members)];
}

function describeAttribute(name: string, { type, mode, sensitive }: Attribute, syntax?: Syntax): object {
  const nested = syntax === "value" ? undefined : describeNesting(type);
  const members = Object.entries(nested?.attributes ?? {}).map((member) => describeAttribute(...member));
  return {
    name,
    sensitive,
    required: mode === "required",
    optional: mode === "optional" || mode === "either",
    computed: mode === "computed" || mode === "either",
    ...(nested
      ? { nestedType: { nesting: nested.nesting, attributes: members } }
      : { type: Buffer.from(JSON.stringify(typeExpression(type))) }),
  };
}

/** Describes a resource's or the provider's attributes as the protocol's schema block. */
export function describeBlock(attributes: Attributes, findSyntax: (name: string) => Syntax | undefined): object {
  const block = { attributes: [] as object[], blockTypes: [] as object[] };
  for (const [name, attribute] of Object.entries(attributes)) {
    const nested = findSyntax(name) === "blocks" ? describeNesting(attribute.type) : undefined;
    if (nested) {
      const inner = describeBlock(nested.attributes, () => "blocks");
      block.blockTypes.push({ typeName: name, nesting: nested.nesting, block: inner });
    } else {
      block.attributes.push(describeAttribute(name, attribute, findSyntax(name)));
    }
  }
  return block;
}
