/** This module describes a site as a set of parts, and says which belongs to which. */
import { type Draft, Unreadable } from "../model/review/part";
import { show } from "../model/review/values";
import { isoPath, rolePath, scriptPath, wrapperPath } from "../systems/boot-host/boot-files";
import { READERS } from "./parts";
import type { ResourceChange } from "./plan";

export interface Part extends Draft {
  /** The key is the same before and after a change. For a whole resource, it is the address. */
  readonly key: string;
  readonly address: string;
  /** This is the key of the node, boot host or cluster that the part serves. */
  readonly owner?: string;
  /** The report calls the part by this title. */
  readonly title: string;
}

/** A description holds the parts by key. */
export type Description = ReadonlyMap<string, Part>;

export interface Descriptions {
  readonly recorded: Description;
  readonly before: Description;
  readonly after: Description;
  /** The descriptions leave these resources out. */
  readonly others: readonly ResourceChange[];
}

const SIDES = ["recorded", "before", "after"] as const;

export function describe(resources: readonly ResourceChange[]): Descriptions {
  const described: Part[][][] = [];
  const others: ResourceChange[] = [];
  for (const resource of resources) {
    const parts = readParts(resource);
    if (parts) described.push(parts);
    else others.push(resource);
  }
  const [recorded = [], before = [], after = []] = SIDES.map((_, at) => described.flatMap((sides) => sides[at] ?? []));
  return { recorded: linked(recorded), before: linked(before), after: linked(after), others };
}

function readParts(resource: ResourceChange): Part[][] | undefined {
  const { address, type, action, isDeposed } = resource;
  const read = READERS.get(type);
  if (!read || isDeposed || action === "forget" || action === "read") return undefined;
  const place = (draft: Draft, index: number): Part => ({
    ...draft,
    address,
    key: index === 0 ? address : [address, draft.kind, draft.pool, draft.name].join("\n"),
    title: draft.name,
  });
  try {
    return SIDES.map((side) => (resource[side] ? read(resource[side]).map(place) : []));
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}

/** A construct gives all its resources one name. */
const constructPath = (address: string): string => address.replace(/\w+\.([\w-]+)(\[[^\]]*\])?$/, "$1");

function linked(parts: readonly Part[]): Description {
  const clusters = parts.filter(({ kind }) => kind === "cluster");
  const heads = parts
    .filter(({ kind }) => kind === "node" || kind === "host" || kind === "cluster")
    .map((head) => ({ ...head, title: formatTitle(head, clusters.length) }));
  const claims = new Map(heads.flatMap((head) => listClaims(head).map((claim) => [claim, head] as const)));
  const byKey = new Map<string, Part>(heads.map((head) => [head.key, head]));
  for (const part of parts.filter(({ key }) => !byKey.has(key))) {
    const owner = claims.get(claimFor(part, byKey.get(part.address))) ?? claims.get(constructPath(part.address));
    const isMachine = part.kind === "vm" || part.kind === "machine";
    const title = isMachine ? (owner?.title ?? `${part.name} (${part.address})`) : part.title;
    byKey.set(part.key, { ...part, owner: owner?.key, title });
  }
  return byKey;
}

const shortName = ({ name, facts }: Part): string => name.replace(`.${show(facts.domain)}`, "");

function formatTitle(head: Part, clusters: number): string {
  if (head.kind === "host") return "the boot host";
  return head.kind === "node" && clusters < 2 ? shortName(head) : head.name;
}

/** Lists the keys by which a node, a boot host or a cluster recognises its own parts. */
function listClaims(head: Part): string[] {
  const { kind, name, address, facts } = head;
  if (kind !== "node") return [constructPath(address), `${kind} ${name}`];
  const [short, mac] = [shortName(head), show(facts.MAC)];
  const files = [scriptPath(mac), wrapperPath(short), isoPath(short)];
  return [
    constructPath(address),
    `record ${name}`,
    `lease ${mac}`,
    `member ${short} ${show(facts.address)}`,
    `iso okd-site-${name}.iso`,
    ...[...files, ...(facts.role === "bootstrap" ? [rolePath("bootstrap")] : [])].map((path) => `file ${path}`),
  ];
}

function claimFor({ kind, name, facts }: Part, resource?: Part): string {
  if (kind === "record") return `record ${name}.${resource?.name}`;
  if (kind === "lease") return `lease ${show(facts.MAC)}`;
  if (kind === "member") return `member ${name} ${show(facts.address)}`;
  if (kind === "checks") return `cluster ${show(facts.domain)}`;
  return `${kind} ${name}`;
}
