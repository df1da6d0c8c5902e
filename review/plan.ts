/** This module reads what a deploy would do to each resource from Terraform's or OpenTofu's JSON plan. */
import * as z from "zod";
import { SiteError } from "../model/errors";
import { type Json, isJsonObject, valueAt } from "../model/json";
import { UNKNOWN, changedKeys, concealed, mapStrings, show } from "../model/review/values";
import type { Change } from "./change";
import { listWarningsOfPlan } from "./warnings";

export type Action = "keep" | "add" | "change" | "replace" | "remove" | "forget" | "read";

export interface ResourceChange {
  readonly address: string;
  readonly type: string;
  readonly action: Action;
  /** These values were last applied. They differ from `before` where someone has made a change outside Terraform. */
  readonly recorded?: Json;
  readonly before?: Json;
  readonly after?: Json;
  readonly movedFrom?: string;
  readonly isImported?: boolean;
  /** A deposed object is left from an earlier replacement, and shares an address with its successor. */
  readonly isDeposed?: boolean;
  /** These are the commands of the provisioners in the resource's configuration. */
  readonly provisioners?: readonly string[];
}

export interface Plan {
  readonly resources: readonly ResourceChange[];
  /** These texts are marked sensitive somewhere, and must also be hidden where a copy of them is not marked. */
  readonly secrets: readonly string[];
  /** The notes tell the reader what matters although it changes no resource. */
  readonly notes: readonly string[];
  /** No real plan shows these changes. They count towards the risk, and stay out of the fingerprint. */
  readonly settings?: readonly Change[];
}

const values = z.custom<Json>(isJsonObject).nullish();
const marks = z.unknown().optional();

const resourceChange = z.object({
  address: z.string(),
  type: z.string(),
  previous_address: z.string().optional(),
  deposed: z.string().optional(),
  change: z.object({
    actions: z.array(z.string()).min(1),
    before: values,
    after: values,
    after_unknown: marks,
    before_sensitive: marks,
    after_sensitive: marks,
    importing: z.unknown().optional(),
  }),
});

const planSchema = z.object({
  format_version: z.string(),
  resource_changes: z.array(resourceChange).nullish(),
  resource_drift: z.array(resourceChange).nullish(),
  output_changes: z.record(z.string(), z.custom<Json>(isJsonObject)).nullish(),
  errored: z.boolean().optional(),
  complete: z.boolean().optional(),
});

const ACTIONS = new Map<string, Action>([
  ["no-op", "keep"],
  ["create", "add"],
  ["update", "change"],
  ["delete", "remove"],
  ["create delete", "replace"],
  ["create forget", "replace"],
  ["forget", "forget"],
  ["read", "read"],
  // OpenTofu gives this action to an ephemeral resource.
  ["open", "keep"],
]);

export const HOW_TO_PLAN =
  "Give the file that `cdktf diff` leaves in cdktf.out/stacks/STACK/plan, or the output of `terraform show -json` for it.";

/** `name` only names the file in errors, which quote no value from it. */
export function readPlan(document: unknown, name: string): Plan {
  const plan = checked(document, name);
  const secrets = secretsOutsideChanges(document);
  const read = (value: Json | null | undefined, sensitive: unknown, unknown?: unknown): Json | undefined => {
    if (!value) return undefined;
    // A resource that is marked as a whole still has attributes.
    const each = sensitive === true ? Object.fromEntries(Object.keys(value).map((key) => [key, true])) : sensitive;
    return redacted(value, each, isJsonObject(unknown) ? unknown : undefined, secrets) as Json;
  };
  const drifted = new Map(
    (plan.resource_drift ?? []).map(({ address, change }) => [address, read(change.before, change.before_sensitive)]),
  );
  const provisioners = new Map(readProvisioners(valueAt(document, "configuration.root_module"), ""));
  const resources = (plan.resource_changes ?? []).map(({ change, ...resource }): ResourceChange => {
    const { address, type, previous_address, deposed } = resource;
    const action = ACTIONS.get(change.actions.toSorted().join(" "));
    if (!action) throw new SiteError(`${name} plans an action that is unknown here.`, "Upgrade cdktf-okd-site.");
    const before = read(change.before, change.before_sensitive);
    return {
      address,
      type,
      action,
      recorded: drifted.get(address) ?? before,
      before,
      after: read(change.after, change.after_sensitive, change.after_unknown),
      movedFrom: previous_address === address ? undefined : previous_address,
      isImported: isJsonObject(change.importing),
      isDeposed: deposed !== undefined,
      provisioners: provisioners.get(address.replace(INSTANCE_KEYS, "")),
    };
  });
  const warnings = listWarningsOfPlan(document, resources);
  return { resources, secrets: [...secrets], notes: [...listNotes(plan, resources), ...warnings] };
}

/** count and for_each add these keys to an address. */
const INSTANCE_KEYS = /\[(?:\d+|"(?:[^"\\]|\\.)*")\]/g;

/**
 * Lists the commands by the resource's address in the configuration. The plan omits one that refers to other values.
 */
function readProvisioners(module: unknown, prefix: string): [string, string[]][] {
  const entries = (from: unknown, key: string): [string, unknown][] => Object.entries(valueAt(from, key) ?? {});
  const readCommand = (provisioner: unknown): string => {
    const command = valueAt(provisioner, "expressions.command.constant_value");
    return typeof command === "string" ? command : UNKNOWN;
  };
  return [
    ...entries(module, "resources").map(([, resource]): [string, string[]] => [
      `${prefix}${show(valueAt(resource, "address"))}`,
      entries(resource, "provisioners").map(([, provisioner]) => readCommand(provisioner)),
    ]),
    ...entries(module, "module_calls").flatMap(([name, call]) =>
      readProvisioners(valueAt(call, "module"), `${prefix}module.${name}.`),
    ),
  ];
}

function checked(document: unknown, name: string): z.output<typeof planSchema> {
  const has = (key: string): boolean => isJsonObject(document) && key in document;
  if (!has("format_version") || !(has("planned_values") || has("resource_changes"))) {
    const isState = has("lineage") || has("values") || has("format_version");
    const kind = isState ? "Terraform's state" : has("resource") ? "Terraform's configuration" : "JSON";
    throw new SiteError(`${name} is ${kind}, not a plan.`, HOW_TO_PLAN);
  }
  const { data: plan, error } = planSchema.safeParse(document);
  if (!plan)
    throw new SiteError(`${name} is not a plan: ${error.issues[0]?.path.join(".")} is malformed.`, HOW_TO_PLAN);
  if (!/^[01]\./.test(plan.format_version))
    throw new SiteError(`${name} is a plan in a newer format than 1.x.`, "Upgrade cdktf-okd-site.");
  if (plan.errored) {
    throw new SiteError(
      `${name} is a plan that failed, so it lists only some of the changes.`,
      "Mend the error that Terraform gave, and plan again. `okd-site review --base OLD --head NEW` needs no plan.",
    );
  }
  return plan;
}

/** Copies a value, with placeholders for the parts that Terraform marks. The marks mirror the value's shape. */
function redacted(value: unknown, sensitive: unknown, unknown: unknown, secrets: Set<string>): unknown {
  if (unknown === true) return UNKNOWN;
  if (sensitive === true) {
    mapStrings(value, (text) => secrets.add(text));
    return value === null ? null : concealed(value);
  }
  if (!sensitive && !unknown) return value;
  const inner = (key: string | number): unknown =>
    redacted(valueAt(value, [key]), valueAt(sensitive, [key]), valueAt(unknown, [key]), secrets);
  if (Array.isArray(value)) return value.map((_, index) => inner(index));
  if (!isJsonObject(value)) return value;
  const keys = Object.keys({ ...value, ...(isJsonObject(unknown) && unknown) });
  return Object.fromEntries(keys.map((key) => [key, inner(key)]));
}

/** Collects the sensitive values of variables, outputs and data sources. */
function secretsOutsideChanges(document: unknown): Set<string> {
  const secrets = new Set<string>();
  const entries = (from: unknown, path: string): [string, unknown][] => Object.entries(valueAt(from, path) ?? {});
  const collect = (from: unknown, value: string, mark: string): unknown =>
    redacted(valueAt(from, value), valueAt(from, mark), false, secrets);
  const search = (module: unknown): void => {
    for (const [, resource] of entries(module, "resources"))
      if (valueAt(resource, "mode") === "data") collect(resource, "values", "sensitive_values");
    for (const [, child] of entries(module, "child_modules")) search(child);
  };
  search(valueAt(document, "prior_state.values.root_module"));
  for (const [name, variable] of entries(document, "configuration.root_module.variables"))
    redacted(valueAt(document, ["variables", name, "value"]), valueAt(variable, "sensitive"), false, secrets);
  for (const [, output] of entries(document, "output_changes"))
    for (const side of ["before", "after"]) collect(output, side, `${side}_sensitive`);
  return secrets;
}

/** bpg/proxmox sees these attributes of a VM change when the bundled provider has moved it. */
const PLACE_KEYS = ["node_name", "disk", "efi_disk", "initialization"];

function listNotes(plan: z.output<typeof planSchema>, resources: readonly ResourceChange[]): string[] {
  const acting = new Set(resources.filter(({ action }) => action !== "keep").map(({ address }) => address));
  const isInPlace = (address: string, host: unknown): boolean =>
    resources.some(
      ({ after }) => valueAt(after, "vm.address") === address && valueAt(after, "vm.proxmox_node") === host,
    );
  const accepted = (plan.resource_drift ?? [])
    // The bundled provider's resources are left out: it records progress in a refresh, and plans a repair for all real
    // drift.
    .filter(({ address, type }) => !acting.has(address) && !type.startsWith("okdsite_"))
    .filter(({ address, change: { before, after } }) =>
      changedKeys(before ?? {}, after ?? {}).some(
        (key) => !(PLACE_KEYS.includes(key) && isInPlace(address, after?.node_name)),
      ),
    )
    .map(({ address }) => address);
  const outputs = Object.entries(plan.output_changes ?? {})
    .filter(([, output]) => acting.size === 0 && valueAt(output, "actions.0") !== "no-op")
    .map(([name]) => name);
  return [
    ...(plan.complete === false ? ["This plan is partial, as with -target: a later one may change more."] : []),
    ...(accepted.length > 0 ? [`Changed outside Terraform, and left that way: ${accepted.join(", ")}.`] : []),
    ...(outputs.length > 0 ? [`Only outputs change: ${outputs.join(", ")}.`] : []),
  ];
}
