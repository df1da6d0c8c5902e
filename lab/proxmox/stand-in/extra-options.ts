/**
 * The two directions between the attributes of extra-schema.ts and a VM's Proxmox options. An attribute that no
 * mapping names is only kept in the state.
 */
import type { Attributes, Type } from "../../../model/attributes";
import { type Json, valueAt } from "../../../model/json";
import { parseProperties, type Properties, splitList } from "../property-string";
import { EXTRA_ATTRIBUTES, findMembers } from "./extra-schema";

interface Mapping {
  /** The block that holds the attributes. Without it, they are the VM's own. */
  readonly block?: string;
  /** The option that they go to. A `#` stands for the item's position in its block. */
  readonly option: string;
  /** The attribute that gives the option's whole name, where an item chooses its own. */
  readonly namedBy?: string;
  /** The option's member for each attribute. An empty member is the option's whole value. */
  readonly members: Readonly<Record<string, string>>;
  /** The block has one item for each such option. */
  readonly isOwnOption?: boolean;
}

const same = (names: string): Record<string, string> =>
  Object.fromEntries(names.split(" ").map((name) => [name, name.replaceAll("_", "-")]));
const whole = (block: string | undefined, options: Record<string, string>): Mapping[] =>
  Object.entries(options).map(([name, option]) => ({ block, option, members: { [name]: "" } }));
const own = (block: string, option: string, members: Mapping["members"], namedBy?: string): Mapping => ({
  block,
  option,
  members,
  namedBy,
  isOwnOption: true,
});

const MAPPINGS: readonly Mapping[] = [
  ...whole(undefined, { acpi: "acpi", hotplug: "hotplug", protection: "protection", tablet_device: "tablet" }),
  ...whole(undefined, { hook_script_file_id: "hookscript", keyboard_layout: "keyboard", kvm_arguments: "args" }),
  ...whole("cpu", { affinity: "affinity", architecture: "arch", hotplugged: "vcpus", limit: "cpulimit" }),
  ...whole("cpu", { numa: "numa", sockets: "sockets", units: "cpuunits" }),
  ...whole("memory", { hugepages: "hugepages", keep_hugepages: "keephugepages" }),
  { block: "cpu", option: "cpu", members: same("flags") },
  { block: "memory", option: "ivshmem", members: { shared: "size" } },
  { block: "agent", option: "agent", members: { trim: "fstrim_cloned_disks", type: "type" } },
  { block: "rng", option: "rng#", members: { max_bytes: "max_bytes", period: "period" } },
  { block: "disk", option: "", namedBy: "interface", members: same("aio backup cache queues replicate") },
  own("amd_sev", "amd-sev", same("type allow_smt kernel_hashes no_debug no_key_sharing")),
  own("audio_device", "audio#", same("device driver")),
  own(
    "hostpci",
    "hostpci#",
    { ...same("mapping mdev pcie rombar"), id: "host", rom_file: "romfile", xvga: "x-vga" },
    "device",
  ),
  own("numa", "numa#", same("cpus hostnodes memory policy"), "device"),
  own("startup", "startup", { order: "order", up_delay: "up", down_delay: "down" }),
  own("usb", "usb#", same("host mapping usb3")),
  own("vga", "vga", same("clipboard memory type")),
  own("virtiofs", "virtiofs#", { ...same("cache direct_io expose_acl expose_xattr"), mapping: "dirid" }),
  own("watchdog", "watchdog", same("action model")),
];

const listItems = (vm: object, { block }: Mapping): Json[] => (block ? (valueAt(vm, block) ?? []) : [vm]) as Json[];
const nameOption = ({ option, namedBy }: Mapping, item: Json, position: number): string =>
  namedBy ? String(item[namedBy]) : option.replace("#", String(position));

function printValue(value: unknown): string | undefined {
  if (Array.isArray(value)) return value.join(";") || undefined;
  if (typeof value === "boolean") return value ? "1" : "0";
  return typeof value === "number" || (typeof value === "string" && value !== "") ? String(value) : undefined;
}

function parseValue(text: string | undefined, { kind }: Type): unknown {
  if (text === undefined) return null;
  return { bool: text === "1", number: Number(text), list: splitList(text) }[kind as string] ?? text;
}

export function addExtraOptions(vm: object, options: Properties): Properties {
  const all = { ...options };
  for (const mapping of MAPPINGS) {
    for (const [position, item] of listItems(vm, mapping).entries()) {
      const option = nameOption(mapping, item, position);
      for (const [name, member] of Object.entries(mapping.members)) {
        const value = printValue(item[name]);
        if (value !== undefined)
          all[option] = [all[option] ?? [], member ? `${member}=${value}` : value].flat().join(",");
      }
    }
  }
  return all;
}

/** Fills in the extra attributes that a read does not give: as they were before, or else unset. */
function carryOver(found: Json, prior: unknown, attributes: Attributes): Json {
  const carried = Object.entries(attributes).map(([name, attribute]): [string, unknown] => {
    const [members, before] = [findMembers(attribute), valueAt(prior, name)];
    if (!members) return [name, found[name] ?? before ?? null];
    const items = (found[name] ?? before ?? []) as Json[];
    return [name, items.map((item, position) => carryOver(item, valueAt(before, [position]), members))];
  });
  return { ...found, ...Object.fromEntries(carried) };
}

/** The known items whose option still exists, and then a new item for each option that someone else has added. */
function findOwnItems(known: Json[], mapping: Mapping, config: Properties, attributes: Attributes): Json[] {
  const pattern = new RegExp(`^${mapping.option.replace("#", "\\d+")}$`);
  const names = known.map((item, position) => nameOption(mapping, item, position));
  const isSent = (item: Json): boolean => Object.keys(mapping.members).some((name) => printValue(item[name]));
  const added = Object.keys(config).filter((option) => pattern.test(option) && !names.includes(option));
  return [
    ...known.filter((item, position) => !isSent(item) || config[names[position] ?? ""] !== undefined),
    ...added.map((option) => carryOver(mapping.namedBy ? { [mapping.namedBy]: option } : {}, undefined, attributes)),
  ];
}

/** Adds the extra attributes to a VM that was read. Where two spellings mean the same, the prior one stays. */
export function readExtraAttributes<Vm extends Json>(found: Vm, prior: Vm, config: Properties): Vm {
  const vm = carryOver(found, prior, EXTRA_ATTRIBUTES);
  for (const mapping of MAPPINGS) {
    const { block, isOwnOption, members } = mapping;
    const attributes = (block && findMembers(EXTRA_ATTRIBUTES[block])) || EXTRA_ATTRIBUTES;
    if (block && isOwnOption) vm[block] = findOwnItems(listItems(vm, mapping), mapping, config, attributes);
    for (const [position, item] of listItems(vm, mapping).entries()) {
      const option = config[nameOption(mapping, item, position)];
      for (const [name, member] of Object.entries(members)) {
        const [text, attribute] = [member ? parseProperties(option)[member] : option, attributes[name]];
        if (attribute && text !== printValue(item[name])) item[name] = parseValue(text, attribute.type);
      }
    }
  }
  return vm as Vm;
}

/** The first attribute that asks for something the lab does not have, such as a template to clone. */
export function findUnsimulated(vm: object): string | undefined {
  const disks = (valueAt(vm, "disk") ?? []) as Json[];
  const asked = {
    clone: valueAt(vm, "clone.0"),
    template: valueAt(vm, "template"),
    "disk.file_id": disks.some(({ file_id }) => file_id),
    "disk.path_in_datastore": disks.some(({ path_in_datastore }) => path_in_datastore),
  };
  return Object.entries(asked).find(([, value]) => value)?.[0];
}
