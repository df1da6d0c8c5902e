/** The settings of a cluster's nodes, between the props, the resource's attribute and what the provider works with. */
import type { State } from "../../../model/attributes";
import { checked } from "../../../model/formats";
import { mapValues } from "../../../model/json";
import { type NodeSettingsOptions, deriveNodeSettings } from "../../../model/node-settings";
import { type Taint, mergeTaints, parseTaints, roleLabel } from "../../../model/taints";
import type { Role, Topology } from "../../../model/topology";
import type { nodeSettingsAttributes } from "../attributes";

type Stored = State<typeof nodeSettingsAttributes>;

/** This is the attribute `node_settings`, in which an absent value is null or is left out. */
export type StoredSettings = Readonly<Record<string, Partial<Stored>>>;

export interface WantedNode {
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly Taint[];
  readonly kernelArguments: readonly string[];
}

/** Where the routers are to run. */
export interface WantedRouters {
  /** Exactly the nodes for the routers have this label. */
  readonly label: string;
  readonly taints: readonly Taint[];
  readonly nodes: readonly string[];
}

export interface Wanted {
  /** It holds every node of the cluster, by its full name. */
  readonly nodes: ReadonlyMap<string, WantedNode>;
  /** It is absent where no node has `ingress`. */
  readonly routers?: WantedRouters;
}

/** In the attribute `settings_drift`, this key stands for the routers. */
export const ROUTERS = "routers";

/** The routers' selector cannot say "either role", so nodes of several pools get this label in common. */
const SHARED_LABEL = "okd-site.invalid/ingress";

/** Returns undefined if no node has a setting, so that such a cluster shows no attribute. */
export function renderNodeSettings(
  nodes: readonly { readonly fqdn: string; readonly role: Role; readonly settings: NodeSettingsOptions }[],
): Record<string, { role: Role } & { [K in keyof Stored]?: NonNullable<Stored[K]> }> | undefined {
  const entries = nodes.flatMap(({ fqdn, role, settings: { pool, taints = [], kernelArguments = [], ...own } }) => {
    const labels = { ...(pool && { [roleLabel(pool)]: "" }), ...own.labels };
    const stored = {
      ...(pool && { pool }),
      ...(Object.keys(labels).length > 0 && { labels }),
      ...(taints.length > 0 && { taints: [...taints] }),
      ...(kernelArguments.length > 0 && { kernel_arguments: [...kernelArguments] }),
      ...(own.ingress && { ingress: true }),
    };
    return Object.keys(stored).length > 0 ? [[fqdn, { role, ...stored }] as const] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function chooseRouterLabel(all: readonly Partial<Stored>[]): string {
  const pool = all.find(({ ingress }) => ingress)?.pool;
  if (!pool) return SHARED_LABEL;
  const label = roleLabel(pool);
  return all.every(({ ingress, labels }) => Boolean(ingress) === (labels?.[label] === "")) ? label : SHARED_LABEL;
}

/** `names` are all nodes of the cluster. The values are checked again, since a token may have stood for one. */
export function resolveWanted(names: readonly string[], stored: StoredSettings | null | undefined): Wanted {
  const label = chooseRouterLabel(Object.values(stored ?? {}));
  const resolve = (name: string): WantedNode => {
    const { labels, taints, kernel_arguments, ingress } = stored?.[name] ?? {};
    return {
      labels: {
        ...mapValues(labels ?? {}, (value) => checked("labelValue", value, `A label of ${name}`)),
        ...(ingress && { [label]: "" }),
      },
      taints: mergeTaints(parseTaints((taints ?? []).map((each) => checked("taint", each, `A taint of ${name}`)))),
      kernelArguments: [...new Set(kernel_arguments)].map((each) =>
        checked("kernelArgument", each, `A kernel argument of ${name}`),
      ),
    };
  };
  const nodes = new Map(names.map((name) => [name, resolve(name)]));
  const hosts = names.filter((name) => stored?.[name]?.ingress);
  const taints = mergeTaints(hosts.flatMap((name) => nodes.get(name)?.taints ?? []));
  return { nodes, routers: hosts.length > 0 ? { label, taints, nodes: hosts } : undefined };
}

export function resolveSiteWanted({ masters, workers }: Topology): Wanted {
  const nodes = [...masters, ...workers].map((node) => ({ ...node, settings: deriveNodeSettings(node) }));
  return resolveWanted(
    nodes.map(({ fqdn }) => fqdn),
    renderNodeSettings(nodes),
  );
}
