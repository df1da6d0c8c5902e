/**
 * This module predicts the plan that Terraform would make between two sites, if the first were installed and untouched.
 * Both are built with the real constructs, so nothing here knows what a site consists of.
 */
import { Construct } from "constructs";
import type { Declaration } from "../model/attributes";
import { withoutCustomBackends } from "../model/backends";
import { onlyErrors } from "../model/findings";
import { type Json, isJsonObject, valueAt } from "../model/json";
import { UNKNOWN, isSame, mapStrings } from "../model/review/values";
import { checkSite } from "../model/site/check";
import type { Topology } from "../model/topology";
import { OkdSiteStack } from "../stacks/okd-site-stack";
import * as hosting from "../systems/boot-host/attributes";
import * as access from "../systems/okd/access/attributes";
import * as install from "../systems/okd/attributes";
import * as opnsense from "../systems/opnsense/attributes";
import { type RuleSet, keepRules } from "../systems/opnsense/kept-rules";
import * as proxmox from "../systems/proxmox/attributes";
import { DOWNLOAD_TYPE, VM_TYPE } from "../systems/proxmox/review";
import { listOpnsenseMoves } from "./endpoints";
import type { Plan, ResourceChange } from "./plan";
import { notesBetween } from "./site-notes";

/** A change at these paths replaces a resource, besides the attributes that are declared with `replaces`. */
const ALSO_REPLACED_BY: Readonly<Record<string, readonly string[]>> = {
  [VM_TYPE]: ["vm_id"],
  [DOWNLOAD_TYPE]: ["node_name", "datastore_id", "url", "file_name", "checksum"],
  [install.node.type]: ["vm.instance"],
  [hosting.bootHost.type]: ["vm.instance"],
};

const DECLARED = Object.values({ ...hosting, ...install, ...access, ...opnsense, ...proxmox }).filter(
  (each): each is typeof each & Declaration => "version" in each,
);

function replacedBy(type: string): string[] {
  const attributes = Object.entries<{ replaces?: boolean }>(
    DECLARED.find((each) => each.type === type)?.attributes ?? {},
  );
  return [
    ...attributes.filter(([, { replaces }]) => replaces).map(([name]) => name),
    ...(ALSO_REPLACED_BY[type] ?? []),
  ];
}

/** Does what `ignore_changes` does for one path. A block that only one side has stays as it is wanted. */
function keepValue(wanted: unknown, before: unknown, [key, ...deeper]: readonly string[]): unknown {
  if (key === undefined) return before;
  const old = valueAt(before, [key]);
  if (Array.isArray(wanted))
    return wanted.map<unknown>((each, at) =>
      `${at}` === key && old !== undefined ? keepValue(each, old, deeper) : each,
    );
  if (!isJsonObject(wanted) || (deeper.length > 0 && wanted[key] === undefined)) return wanted;
  return { ...wanted, [key]: keepValue(wanted[key], old, deeper) };
}

const META = new Set(["//", "count", "depends_on", "lifecycle", "provider"]);
/** The pattern matches an escaped opening, or an expression. */
const TEMPLATE = /\$\$\{|%%\{|\$\{([^}]*)\}/g;
/**
 * The pattern finds TYPE.NAME.ATTRIBUTE, also inside a function: all that matters of most values is whether they are
 * known.
 */
const REFERENCE = /^(?:\w+\()*(\w+\.[\w-]+)(?:\[[*0]\])?\.(\w+)/;

/** Either site may be absent. */
export function predictPlan(base: Topology | undefined, head: Topology | undefined): Plan {
  const installed = new Evaluation(base).resources();
  const planned = new Evaluation(head, installed).resources();
  const removed = [...installed]
    .filter(([key]) => !planned.has(key))
    .map(([, { address, type, after }]): ResourceChange => {
      return { address, type, action: "remove", recorded: after, before: after };
    });
  const resources = [...planned.values(), ...removed];
  const settings = listOpnsenseMoves(base?.site.opnsense, head?.site.opnsense);
  return { resources, secrets: [], notes: notesBetween(base, head, resources), settings };
}

/**
 * An evaluation resolves the references in a site's configuration. With `state` it gives a plan against that state, and
 * without one the site as installed.
 */
class Evaluation {
  private readonly blocks = new Map<string, Json>();
  private readonly outcomes = new Map<string, ResourceChange | undefined>();

  constructor(
    topology: Topology | undefined,
    private readonly state?: ReadonlyMap<string, ResourceChange>,
  ) {
    if (!topology) return;
    // The old site may break a rule that can be skipped, and the construct would refuse it.
    const { site } = topology;
    const broken = onlyErrors(checkSite(site).findings).map(({ rule }) => rule);
    const props = { ...site, skipChecks: [...site.skipChecks, ...broken] };
    // A bare construct is the root, since an App would create its output folder.
    const stack = new OkdSiteStack(new Construct(undefined as never, ""), "review", withoutCustomBackends(props));
    const { resource } = stack.toTerraform() as { resource: Record<string, Record<string, Json>> };
    for (const [type, named] of Object.entries(resource))
      for (const [name, block] of Object.entries(named)) this.blocks.set(`${type}.${name}`, block);
    for (const { safeguards } of this.blocks.values())
      if (isJsonObject(safeguards)) safeguards.skip_checks = site.skipChecks.toSorted();
  }

  /** Returns the resources by TYPE.NAME. */
  resources(): Map<string, ResourceChange> {
    return new Map(
      [...this.blocks.keys()].flatMap((key) => {
        const outcome = this.outcome(key);
        return outcome ? [[key, outcome] as const] : [];
      }),
    );
  }

  private outcome(key: string): ResourceChange | undefined {
    if (!this.outcomes.has(key)) this.outcomes.set(key, this.evaluate(key));
    return this.outcomes.get(key);
  }

  private evaluate(key: string): ResourceChange | undefined {
    const block = this.blocks.get(key);
    if (!block) throw new Error(`The stack refers to ${key}, which it does not hold.`);
    const resolve = (value: unknown): unknown => mapStrings(value, (text) => this.resolve(text));
    if ("count" in block && !resolve(block.count)) return undefined;
    const type = key.slice(0, key.indexOf("."));
    const wanted = resolve(Object.fromEntries(Object.entries(block).filter(([name]) => !META.has(name)))) as Json;
    const address = "count" in block ? `${key}[0]` : key;
    const before = this.state?.get(key)?.after;
    if (!before) return { address, type, action: this.state ? "add" : "keep", after: wanted };

    const lifecycle = (setting: string): string[] => (valueAt(block, ["lifecycle", setting]) ?? []) as string[];
    const existing = { address, type, recorded: before, before };
    const after = lifecycle("ignore_changes").reduce(
      (values, path) => keepValue(values, before, path.split(/[.[\]]+/).filter(Boolean)) as Json,
      { ...wanted },
    );
    const isReplaced =
      replacedBy(type).some((path) => !isSame(valueAt(before, path), valueAt(after, path))) ||
      (type === install.admission.type && Number(wanted.generation ?? 1) > Number(before.generation ?? 1)) ||
      lifecycle("replace_triggered_by").some((trigger) => this.lookUp(trigger) === UNKNOWN);
    if (isReplaced) return { ...existing, action: "replace", after: wanted };
    if (type === opnsense.firewallRules.type) {
      const kept = keepRules({ kept: {}, ...before } as RuleSet, after as RuleSet);
      if (Object.keys(kept).length > 0) after.kept = kept;
    }
    return { ...existing, action: isSame(before, after) ? "keep" : "change", after };
  }

  private resolve(text: string): unknown {
    const found: unknown[] = [];
    const filled = text.replace(TEMPLATE, (match, expression?: string) => {
      if (expression === undefined) return match.slice(1);
      found.push(this.lookUp(expression));
      return String(found.at(-1));
    });
    return found.includes(UNKNOWN) ? UNKNOWN : typeof found[0] === "boolean" ? found[0] : filled;
  }

  private lookUp(expression: string): string | boolean {
    const [, key, attribute] = REFERENCE.exec(expression) ?? [];
    const target = key === undefined ? undefined : this.outcome(key);
    if (!target) throw new Error(`Cannot evaluate ${expression}.`);
    const { action, before, after } = target;
    const isNew = action === "add" || action === "replace";
    // The provider already knows these three computed attributes when it plans.
    if (attribute === "bootstrapping") return isNew;
    if (attribute === "installed_schedulable") return (isNew ? after : (before ?? after))?.masters_schedulable === true;
    if (attribute === "volume_id") return `${String(after?.datastore)}:iso/${String(after?.file_name)}`;
    return isNew ? UNKNOWN : `(${expression})`;
  }
}
