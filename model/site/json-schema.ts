/** This module describes the site file as a JSON Schema, for editors. Only the scripts and the tests load it. */
import * as z from "zod";
import { siteSchema } from "./schema";

export type Schema = z.core.JSONSchema.JSONSchema;

export const isSchema = (value: unknown): value is Schema => typeof value === "object" && value !== null;
export const isNode = (schema: Schema): boolean => schema.required?.includes("ip") ?? false;
const text = (pattern: string): Schema => ({ type: "string", pattern: `^\\s*(${pattern})\\s*$` });
const anyCase = (words: readonly unknown[]): Schema =>
  text(words.join("|").replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`));

/** Returns the schema as zod generates it, which describes the values after fields.ts has tidied them. */
export function tidySchema(): Schema {
  return z.toJSONSchema(siteSchema, {
    io: "input",
    target: "draft-7",
    // zod leaves out the default of any value that is tidied first, so the default is put back.
    override: ({ zodSchema, jsonSchema }) => {
      if (zodSchema instanceof z.ZodDefault) jsonSchema.default = zodSchema.def.defaultValue;
    },
  });
}

/** Lists the other ways to write a value that fields.ts accepts. */
function otherForms(schema: Schema, key: string): Schema[] {
  if (schema.enum) return [anyCase(schema.enum)];
  switch (schema.type) {
    case "integer":
    case "number":
      return [text("\\+?[0-9][0-9_.]*")];
    case "boolean":
      return [anyCase(["true", "false", "yes", "no", "on", "off"])];
    case "string":
      return key === "sshKey"
        ? [{ type: "array", items: { type: "string" } }]
        : schema.pattern
          ? []
          : [{ type: "number" }];
    case "array":
      return isSchema(schema.items) && schema.items.type === "object" ? [] : [{ type: ["string", "number"] }];
    default:
      return isNode(schema) ? [{ ...(schema.properties?.ip as Schema) }] : [];
  }
}

function asWritten(schema: Schema, key: string, isOptional: boolean): Schema {
  const { description, default: fallback, ...shape } = schema;
  if (shape.properties) {
    const properties = Object.entries(shape.properties).map(([name, inner]): [string, Schema] => [
      name,
      asWritten(inner as Schema, name, !shape.required?.includes(name)),
    ]);
    shape.properties = Object.fromEntries(properties);
  }
  if (isSchema(shape.items)) shape.items = asWritten(shape.items, "", false);
  if (isSchema(shape.additionalProperties))
    shape.additionalProperties = asWritten(shape.additionalProperties, "", false);
  const others = [...otherForms(schema, key), ...(isOptional ? [{ type: "null" } as const] : [])];
  return { description, default: fallback, ...(others.length > 0 ? { anyOf: [shape, ...others] } : shape) };
}

export function siteJsonSchema(): Schema {
  return {
    title: "An OKD site, for cdktf-okd-site",
    ...asWritten(tidySchema(), "", false),
    patternProperties: { "^(x-|\\$schema$)": {} },
  };
}

/** Returns a key's meaning and its default, which is a constant or is given in words by its description. */
export function describeKey(schema: Schema): {
  meaning: string;
  constant?: string | number | boolean;
  inWords?: string;
} {
  const [meaning = "", said] = (schema.description ?? "").split(" Default: ");
  const constant = typeof schema.default === "object" ? undefined : (schema.default as string | undefined);
  return { meaning, constant, inWords: said?.replace(/\.$/, "") };
}

/** Renders every key with its default and its meaning as a Markdown table. A node's keys are listed once. */
export function keyTable(): string {
  const rows = (schema: Schema, prefix: string): string[] =>
    Object.entries(schema.properties ?? {}).flatMap(([key, value]) => {
      const inner = value as Schema;
      const path = `${prefix}${key}`;
      const { meaning, constant, inWords } = describeKey(inner);
      const given = constant === undefined ? inWords : `\`${constant}\``;
      const fallback = schema.required?.includes(key) ? "**required**" : (given ?? "none");
      const choices = inner.enum ? ` One of ${inner.enum.map((word) => `\`${word}\``).join(", ")}.` : "";
      const row = `| \`${path}\` | ${fallback} | ${meaning}${choices} |`.replace(/(?<!\*)\*(?!\*)/g, "\\*");
      const map = inner.anyOf?.find((choice) => choice.properties);
      if (map) return [row, ...rows(map, `${path}.`)];
      if (path === "bootstrap") return [row, ...rows(inner, "NODE.")];
      if (isSchema(inner.additionalProperties) && !isNode(inner.additionalProperties))
        return [row, ...rows(inner.additionalProperties, `${path}.NAME.`)];
      return [row, ...(isSchema(inner.items) ? rows(inner.items, `${path}[].`) : rows(inner, `${path}.`))];
    });
  return ["| Key | Default | Meaning |", "| --- | --- | --- |", ...rows(tidySchema(), "")].join("\n");
}
