/**
 * This module turns differences into changes. Whatever comes or goes with a node, the boot host or a service is one
 * change.
 */
import type { Kind } from "../model/review/part";
import { byName, groupBy, show } from "../model/review/values";
import { IDENTITY } from "../systems/okd/review";
import { type Change, highest } from "./change";
import { describeMemberChange } from "./control-plane";
import { findCutOffs } from "./cut-off";
import type { Description, Descriptions, Part } from "./describe";
import type { Difference } from "./diff";
import { SYSTEM_DISK, rateRisk } from "./risk";
import { listLoosened } from "./safeguards";
import { listConsequences, formatFacts, chooseGroup, formatSentence, formatValues, withList } from "./wording";

export interface Story {
  readonly head: Difference;
  /** These differences follow from the head. */
  readonly rest: readonly Difference[];
}

const isWhole = ({ action }: Difference): boolean => action !== "change";

export function buildStories(found: readonly Difference[], sides: Descriptions): Story[] {
  const all = withRebuiltNodes(found, sides);
  const wholes = new Map(all.filter(isWhole).map((each) => [each.part.key, each]));
  const findHead = (difference: Difference): Difference => {
    const { owner, address, key } = difference.part;
    const resource = address === key ? undefined : wholes.get(address);
    return wholes.get(owner ?? "") ?? (resource ? findHead(resource) : difference);
  };
  const stories = new Map(all.filter((each) => findHead(each) === each).map((head) => [head, [] as Difference[]]));
  for (const each of all.filter((difference) => !stories.has(difference))) stories.get(findHead(each))?.push(each);
  return [...stories].map(([head, rest]) => ({ head, rest }));
}

/** A node whose machine is swapped is replaced, though its admission to the cluster stays. */
function withRebuiltNodes(found: readonly Difference[], { before, after }: Descriptions): Difference[] {
  const wholes = found.filter(isWhole);
  const known = new Set(wholes.map(({ part }) => part.key));
  const owned = groupBy(wholes, ({ part }) => part.owner ?? "");
  const rebuilt = [...after.values()].flatMap((part): Difference[] => {
    if (part.kind !== "node" || known.has(part.key)) return [];
    const [vm, machine] = ["vm", "machine"].map((kind) => owned.get(part.key)?.find((each) => each.part.kind === kind));
    // A deploy that was interrupted between admission and VM loses nothing.
    if (!vm || (vm.action === "add" && machine?.action !== "replace")) return [];
    return [{ action: "replace", part, before: before.get(part.key), facts: [], rest: [], isDrift: vm.isDrift }];
  });
  return [...rebuilt, ...found];
}

export function explain(stories: readonly Story[], sides: Descriptions): Change[] {
  const site: Description = new Map([...sides.before, ...sides.after]);
  const old = groupBy(sides.before.values(), ({ kind, owner, facts }) =>
    kind === "node" ? `${show(facts.role)} ${show(facts.domain)}` : `${kind} ${owner}`,
  );
  const cutOff = findCutOffs(sides);
  const tell = (story: Story): Change => {
    const { head, rest } = story;
    const { part, action } = head;
    const plain: Change = {
      risk: highest([head, ...rest].map(rateRisk)),
      summary: formatSentence(head, site),
      details: [...listConsequences(head, site), ...listDetails(story, site)],
      group: chooseGroup(part, site),
      subject: part.kind === "disk" ? `${site.get(part.address)?.title} ${part.name}` : part.title,
      kind: `${action} ${part.kind}`,
      drift: head.isDrift || (part.kind === "host" && rest.some((each) => each.part.kind === "vm" && each.isDrift)),
    };
    if (!isWhole(head)) return plain;
    if (part.kind === "cluster") return { ...plain, ...describeCluster(story) };
    if (part.kind !== "node") return plain;
    const disks = old.get(`disk ${part.key}`) ?? [];
    const members = old.get(`master ${show(head.before?.facts.domain)}`) ?? [];
    const told = { ...plain, ...describeNode(story, disks, members.length) };
    return { ...told, details: [...told.details, ...listEtcdDetails(head, sides, stories)] };
  };
  return stories.map((story) => {
    const change = tell(story);
    const all = [story.head, ...story.rest];
    const cuts = new Set(all.flatMap((each) => cutOff(each) ?? []));
    const loosened = new Set(all.flatMap(listLoosened));
    return {
      ...change,
      risk: highest([change.risk, cuts.size > 0 ? "destructive" : loosened.size > 0 ? "disruptive" : "none"]),
      // These come first, because a long list of details is cut short.
      details: [...cuts, ...loosened, ...change.details],
    };
  });
}

/** Only for a control-plane node of a cluster that is neither installed nor destroyed by the same plan. */
function listEtcdDetails(
  { action, part, before = part }: Difference,
  sides: Descriptions,
  all: readonly Story[],
): string[] {
  const { role, domain } = before.facts;
  const isRebuilt = ({ head }: Story): boolean =>
    head.part.kind === "cluster" && isWhole(head) && (head.before ?? head.part).name === domain;
  if (role !== "master" || all.some(isRebuilt)) return [];
  const count = (side: Description): number =>
    [...side.values()].filter(({ kind, facts }) => kind === "node" && facts.role === role && facts.domain === domain)
      .length;
  const counts = { before: count(sides.before), after: count(sides.after) };
  if (counts.before === 0) return [];
  return describeMemberChange(action, action !== "remove" && part.facts.role === "master", counts);
}

/** Lists the entries that come or go with a whole service. Those of nodes are only counted. */
function listDetails({ head, rest }: Story, site: Description): string[] {
  const isNodes = ({ part }: Difference): boolean => site.get(part.owner ?? "")?.kind === "node";
  const isWorthListing = ({ action, part, facts }: Difference): boolean => {
    if (head.part.kind !== "host") return part.kind !== "pool";
    // For the boot host, only its VM is listed, or the reason why it is replaced.
    return action === "add" || action === "remove"
      ? part.kind === "vm"
      : facts.length > 0 && (head.facts.length === 0 || part.kind !== "key");
  };
  const nodes = new Set(rest.filter(isNodes).map(({ part }) => part.owner)).size;
  return [
    ...rest
      .filter((each) => !isNodes(each) && isWorthListing(each))
      .map((each) => formatSentence(each, site))
      .sort(byName),
    ...(nodes > 0 ? [`with the entries of ${nodes} node${nodes === 1 ? "" : "s"}`] : []),
  ];
}

function describeCluster({ head, rest }: Story): Pick<Change, "summary" | "details"> {
  const { action, part, before = part } = head;
  if (action === "add")
    return { summary: `installs the cluster ${part.name}: ${show(part.facts.release)}`, details: [] };
  const loss = "etcd and everything on the nodes' disks is lost.";
  if (action === "remove") return { summary: `destroys the cluster ${part.name}`, details: [loss] };
  const causes = head.facts.filter((fact) => fact in IDENTITY);
  const others = [{ ...head, facts: head.facts.filter((fact) => !causes.includes(fact)) }, ...rest];
  return {
    summary: withList(`reinstalls the cluster ${before.name}`, formatValues({ ...head, facts: causes, rest: [] })),
    details: [loss, ...others.filter(({ part }) => part.kind !== "checks").flatMap(formatValues)],
  };
}

const SHARES: Partial<Record<Kind, string>> = { vm: "VM", iso: "boot ISO", ha: "HA", record: "DNS", lease: "lease" };
const SHARE_ORDER = ["VM", "boot ISO", "HA", "DNS", "lease", "API pools", "ingress pools", "other pools", "boot files"];
const COUNTS = ["two", "three", "four", "five"];

function describeShare({ part: { kind, facts } }: Difference): string | undefined {
  if (kind !== "member") return kind === "file" ? "boot files" : SHARES[kind];
  const port = Number(facts.port);
  return [6443, 22623].includes(port) ? "API pools" : [80, 443].includes(port) ? "ingress pools" : "other pools";
}

function describeNode({ head, rest }: Story, disks: readonly Part[], members: number): Partial<Change> {
  const { action, part, before = part, isDrift } = head;
  const of = (kind: Kind): Difference[] => rest.filter((each) => each.part.kind === kind);
  const [[vm], [machine]] = [of("vm"), of("machine")];
  const shares = SHARE_ORDER.filter((share) => rest.some((each) => describeShare(each) === share));
  const at = `${before.title} at ${show(before.facts.address)}`;
  const installDisk = action === "remove" ? undefined : machine?.part.facts.installDisk;
  const wiped = installDisk ? [`A physical machine: its disk ${show(installDisk)} is wiped when it boots.`] : [];
  const { role } = before.facts;
  if (action === "add") {
    const sizes = of("disk").map((disk) => show(disk.part.facts.GiB));
    const size = vm ? [[...formatFacts(vm.part), `diskGiB ${sizes.join(" + ")}`].join(", ")] : [];
    const as = role === "master" ? ", a control-plane node" : "";
    return { summary: withList(`adds ${at}${as}`, shares), details: [...size, ...wiped] };
  }
  if (role === "bootstrap" && action === "remove")
    return { risk: "low", summary: withList(`retires ${at}`, shares), details: [] };

  const etcd = members > 1 ? `, one of ${COUNTS[members - 2] ?? members} etcd members` : ", the only etcd member";
  const who = role === "master" ? `${before.title}${etcd}` : at;
  const dataDisks = disks.filter(({ name }) => name !== SYSTEM_DISK);
  const lost = dataDisks.map(({ name, facts }) => `Its data disk ${name} (${show(facts.GiB)} GiB) is deleted.`);
  const risk = highest([...[head, ...rest].map(rateRisk), lost.length > 0 ? "destructive" : "low"]);
  if (action === "remove") return { risk, summary: withList(`removes ${who}`, shares), details: lost };
  const values = [head, ...of("vm"), ...of("disk"), ...of("machine")].flatMap((each) =>
    formatValues({ ...each, rest: [] }),
  );
  const why = isDrift && vm?.action === "add" ? ["Its VM was deleted outside Terraform."] : [];
  const system = disks
    .filter(({ name }) => name === SYSTEM_DISK)
    .map(({ facts }) => `Its VM is deleted, with its system disk (${show(facts.GiB)} GiB).`);
  return {
    risk,
    summary: withList(`replaces ${who}, with an empty machine`, [...new Set(values)]),
    details: [...why, ...lost, ...system, ...wiped],
  };
}
