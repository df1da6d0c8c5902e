/** Renders model/site/props.ts: the site's schema as interfaces, so that an editor shows each meaning and default. */
import { type Schema, describeKey, isNode, isSchema, tidySchema } from "../model/site/json-schema";

const HEADER = `// Generated from schema.ts by \`npm run schema\`. Edit that file instead.

/** A node: its address alone, or its details. */
export type NodeProps = string | NodeOptions;`;

const WIDTH = 115;

function renderComment(indent: string, ...paragraphs: string[]): string {
  const wrap = new RegExp(`\\S.{0,${WIDTH - 1}}(?= |$)|\\S+`, "g");
  const lines = paragraphs.flatMap((text) => text.replaceAll("*/", "*\\/").match(wrap) ?? []);
  if (lines.length === 1 && lines.join().length < WIDTH - 4) return `${indent}/** ${lines.join()} */`;
  return [`${indent}/**`, ...lines.map((line) => `${indent} * ${line}`), `${indent} */`].join("\n");
}

function renderDefault(schema: Schema): string {
  const { constant, inWords } = describeKey(schema);
  if (constant !== undefined) return `@default ${JSON.stringify(constant)}`;
  const hasOwnDefaults = Object.values(schema.properties ?? {}).length > 0 && schema.default !== undefined;
  return `@default - ${inWords ?? (hasOwnDefaults ? "the default of each of its keys" : "none")}`;
}

class Interfaces {
  readonly rendered = new Map<string, string>();

  /** Adds the interface for a map of keys, and those of the maps inside it. */
  add(name: string, meaning: string, schema: Schema, path: readonly string[]): string {
    if (this.rendered.has(name)) return name;
    // Taking the place first keeps a parent above its children.
    this.rendered.set(name, "");
    const members = Object.entries(schema.properties ?? {}).map(([key, value]) => {
      const inner = value as Schema;
      const isRequired = schema.required?.includes(key) ?? false;
      const comment = renderComment("  ", describeKey(inner).meaning, isRequired ? "" : renderDefault(inner));
      return `${comment}\n  readonly ${key}${isRequired ? "" : "?"}: ${this.renderType(inner, [...path, key])};`;
    });
    this.rendered.set(name, [renderComment("", meaning), `export interface ${name} {`, ...members, "}"].join("\n"));
    return name;
  }

  private renderType(schema: Schema, path: readonly string[]): string {
    if (schema.enum) return schema.enum.map((word) => JSON.stringify(word)).join(" | ");
    if (schema.anyOf) return schema.anyOf.map((choice) => this.renderType(choice, path)).join(" | ");
    if (path.at(-1) === "sshKey") return "string | readonly string[]";
    if (schema.type === "integer") return "number";
    if (schema.type === "array") return this.renderList(schema.items as Schema, path);
    if (schema.type === "object") return this.renderMap(schema, path);
    return [schema.type ?? "unknown"].flat().join(" | ");
  }

  /** A list of plain values may also be one string, with commas or spaces between the items. */
  private renderList(item: Schema, path: readonly string[]): string {
    const type = this.renderType(item, path);
    const list = type.includes(" ") ? `readonly (${type})[]` : `readonly ${type}[]`;
    return item.type === "object" ? list : `${list} | string`;
  }

  private renderMap(schema: Schema, path: readonly string[]): string {
    if (isNode(schema)) {
      this.add("NodeOptions", "One node of a site.", schema, ["NODE"]);
      return "NodeProps";
    }
    if (!schema.properties) {
      const entry = isSchema(schema.additionalProperties) ? schema.additionalProperties : {};
      return `Readonly<Record<string, ${this.renderType(entry, path)}>>`;
    }
    const words = path.map((key) => (key === "NODE" ? "Node" : key.charAt(0).toUpperCase() + key.slice(1)));
    return this.add(`Site${words.join("")}Props`, `The keys under a site's \`${path.join(".")}\`.`, schema, path);
  }
}

export function renderSiteProps(): string {
  const interfaces = new Interfaces();
  interfaces.add("SiteProps", "A site as it is written. These are also the keys of a site file.", tidySchema(), []);
  return `${[HEADER, ...interfaces.rendered.values()].join("\n\n")}\n`;
}
