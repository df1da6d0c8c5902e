import { type Attributes, type Type, object } from "./attributes";
import { isJsonObject, mapValues } from "./json";

type Change = (text: string, path: readonly string[]) => unknown;

/** Copies a resource's values, and changes each text that is in a sensitive attribute, at any depth. */
export function mapSecrets<T>(attributes: Attributes, values: T, change: Change): T {
  function visit(type: Type | undefined, value: unknown, isSecret: boolean, path: readonly string[]): unknown {
    if (!type) return value;
    if (typeof value === "string") return isSecret ? change(value, path) : value;
    const visitMember = (member: unknown, key: string | number): unknown => {
      const attribute = type.kind === "object" ? type.attributes[key] : undefined;
      const inner = "of" in type ? type.of : attribute?.type;
      return visit(inner, member, isSecret || attribute?.sensitive === true, [...path, String(key)]);
    };
    if (Array.isArray(value)) return value.map(visitMember);
    // In a construct's values, a cdktf token can stand for a whole collection.
    return isJsonObject(value) && typeof value.resolve !== "function" ? mapValues(value, visitMember) : value;
  }
  return visit(object(attributes), values, false, []) as T;
}
