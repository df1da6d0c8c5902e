import { readFileSync } from "node:fs";
import { join } from "node:path";
import { standIn } from "../../lab/proxmox/stand-in/provider";
import { PROXMOX_VERSION } from "../../model/provider";
import { type Draft, SAMPLES, sample } from "../support/sites";
import { VM, synthesizedSite } from "../support/synth";

const META = ["//", "alias", "count", "depends_on", "lifecycle", "provider"];

function typeFaults(value: Draft, type: Draft, path: string): string[] {
  if (value === null || (typeof value === "string" && value.startsWith("${"))) return [];
  if (typeof type === "string") return typeof value === type.replace("bool", "boolean") ? [] : [`${path}: no ${type}`];
  const [kind, inner] = type;
  if (kind === "object") {
    return Object.keys({ ...value, ...inner }).flatMap((key) =>
      key in value && key in inner
        ? typeFaults(value[key], inner[key], `${path}.${key}`)
        : [`${path}.${key}: ${key in inner ? "missing" : "unknown"}`],
    );
  }
  if (Array.isArray(value) === (kind === "map")) return [`${path}: no ${kind}`];
  return Object.values(value).flatMap((item) => typeFaults(item, inner, path));
}

/** Holds a block of Terraform JSON against its part of `terraform providers schema -json`. */
function faultsOf(values: Draft, { attributes = {}, block_types: blocks = {} }: Draft, path: string): string[] {
  return Object.keys({ ...attributes, ...blocks, ...values }).flatMap((key) => {
    const [value, attribute, nested, at] = [values[key], attributes[key], blocks[key], `${path}.${key}`];
    if (value === undefined) return attribute?.required || nested?.min_items ? [`${at}: missing`] : [];
    if (!attribute && !nested) return [`${at}: unknown`];
    if ((attribute ?? nested.block).deprecated) return [`${at}: deprecated`];
    if (attribute)
      return attribute.required || attribute.optional ? typeFaults(value, attribute.type, at) : [`${at}: read-only`];
    if (value.length > (nested.max_items ?? Infinity)) return [`${at}: too many`];
    return value.flatMap((item: Draft) => faultsOf(item, nested.block, at));
  });
}

test("the check finds each kind of fault", () => {
  const block = {
    attributes: {
      name: { type: "string", required: true },
      id: { type: "string", computed: true },
      old: { type: "bool", optional: true, deprecated: true },
      nics: { type: ["list", ["object", { mtu: "number", mac: "string" }]], optional: true },
    },
    block_types: { cpu: { max_items: 1, block: {} }, disk: { block: {} } },
  };
  const values = { id: "1", old: true, nics: [{ mtu: "big" }], cpu: [{}, {}], disk: [{ sise: 1 }] };
  expect(faultsOf(values, block, "vm")).toEqual([
    "vm.name: missing",
    "vm.id: read-only",
    "vm.old: deprecated",
    "vm.nics.mtu: no number",
    "vm.nics.mac: missing",
    "vm.cpu: too many",
    "vm.disk.sise: unknown",
  ]);
});

function typeOf({ kind, of, attributes }: Draft): Draft {
  if (of) return [kind, typeOf(of)];
  if (!attributes) return kind;
  return [kind, Object.fromEntries(Object.entries<Draft>(attributes).map(([key, { type }]) => [key, typeOf(type)]))];
}

/** Attributes of the stand-in, in the form of `terraform providers schema -json`. */
function schemaOf(declared: Draft, isBlock: (key: string, type: Draft) => boolean): Draft {
  const block: Draft = { attributes: {}, block_types: {} };
  for (const [key, { type, mode }] of Object.entries<Draft>(declared)) {
    if (isBlock(key, type)) block.block_types[key] = schemaOf(type.of.attributes, (_, { of }) => of?.attributes);
    else block.attributes[key] = { type: typeOf(type), [mode === "either" ? "optional" : mode]: true };
  }
  return { block };
}

const standInSchema = () => ({
  provider: schemaOf(standIn.attributes, () => false),
  resource_schemas: Object.fromEntries(
    standIn.resources.map(({ declaration, syntax }) => [
      declaration.type,
      schemaOf(declaration.attributes, (key) => syntax?.[key] === "blocks"),
    ]),
  ),
});

function realSchema(folder: string): Draft {
  const file = join(folder, `bpg-proxmox-${PROXMOX_VERSION}.schema.json`);
  return Object.values(JSON.parse(readFileSync(file, "utf8")).provider_schemas)[0];
}

const reference = process.env.OKD_SITE_REFERENCE;
const schema = reference ? realSchema(reference) : standInSchema();

/** The dotted names of all that a configuration may set in a block. */
function settableNames({ attributes = {}, block_types: blocks = {} }: Draft): string[] {
  return [
    ...Object.keys(attributes).filter((key) => key !== "id" && (attributes[key].optional || attributes[key].required)),
    ...Object.keys(blocks).flatMap((key) => settableNames(blocks[key].block).map((inner) => `${key}.${inner}`)),
  ].sort();
}

if (reference) {
  test("the stand-in takes every attribute of the real provider's VM, and no other", () => {
    expect(settableNames(standInSchema().resource_schemas[VM].block)).toEqual(
      settableNames(schema.resource_schemas[VM].block),
    );
  });
}

function hasPath(block: Draft, [key = "", ...deeper]: string[]): boolean {
  const inner = block.block_types?.[key];
  return deeper.length > 0 ? Boolean(inner) && hasPath(inner.block, deeper) : Boolean(block.attributes[key] ?? inner);
}

function blockFaults(path: string, given: Draft, { block }: Draft): string[] {
  const values = Object.fromEntries(Object.entries(given).filter(([key]) => !META.includes(key)));
  const ignored: string[] = given.lifecycle?.ignore_changes ?? [];
  return [
    ...(block.deprecated ? [`${path}: deprecated`] : []),
    ...ignored.filter((key) => !hasPath(block, key.split(/\[\d+\]\./))).map((key) => `${path}: ignores ${key}`),
    ...faultsOf(values, block, path),
  ];
}

const withEveryOption = sample("compact-kea-uefi");
withEveryOption.proxmox.insecure = true;
withEveryOption.network.mtu = 1450;
withEveryOption.networks = { storage: { cidr: "10.41.0.0/24", bridge: "vmbr1", vlan: 41, mtu: 9000 } };
withEveryOption.controlPlane.nodes["cp-a"].addresses = { storage: "10.41.0.11" };
withEveryOption.bootHost.imageSha512 = "5a".repeat(64);
withEveryOption.controlPlane.nodes["cp-a"].dataDisksGiB = Array(29).fill(10);

test.each([...SAMPLES.map((name) => [name, sample(name)]), ["a site with every option", withEveryOption]])(
  `%s fits the schema of the ${reference ? "real provider" : "stand-in"}`,
  (_, site) => {
    const { resource, provider } = synthesizedSite(site);
    const faults = Object.keys(resource)
      .filter((type) => type.startsWith("proxmox_"))
      .flatMap((type) =>
        Object.entries(resource[type]).flatMap(([name, values]) =>
          blockFaults(`${type}.${name}`, values, schema.resource_schemas[type]),
        ),
      );
    expect(Object.keys(resource[VM]).length).toBeGreaterThan(1);
    expect(provider.proxmox).toHaveLength(1);
    expect([...faults, ...blockFaults("provider", provider.proxmox[0], schema.provider)]).toEqual([]);
  },
);
