/** This module words one difference as a sentence. */
import type { Kind } from "../model/review/part";
import { show } from "../model/review/values";
import { LATE_EFFECTS, isFollowed } from "../systems/okd/late-changes";
import { ACCESS_WORDS, describeAccess } from "./access";
import { nameAttribute } from "./attribute-words";
import type { Group } from "./change";
import type { Description, Part } from "./describe";
import type { Difference } from "./diff";
import { describeMove, isMove, listMoveEffects } from "./move-words";
import { NEEDS_RESTART, SYSTEM_DISK, shrinks } from "./risk";

interface Words {
  /** The group is absent for a part that is listed in its owner's group. */
  readonly group?: Group;
  /** `of` is the title of the resource that holds the part. */
  readonly noun: (part: Part, of: string) => string;
  /** These facts describe the part when it is added or removed. */
  readonly about?: readonly string[];
}

const WORDS: Readonly<Record<Kind, Words>> = {
  ...ACCESS_WORDS,
  cluster: { group: "Cluster", noun: ({ name }) => `the cluster ${name}` },
  wait: { group: "Cluster", noun: () => "the wait for the cluster" },
  checks: { group: "Cluster", noun: ({ name }) => `the ${name} checks` },
  node: { group: "Nodes", noun: ({ title }) => title },
  machine: { group: "Nodes", noun: ({ title }) => `the cluster membership of ${title}` },
  vm: {
    noun: ({ title, owner }) => `the VM ${owner ? "of " : ""}${title}`,
    about: ["Proxmox host", "cores", "memoryMiB"],
  },
  disk: {
    noun: ({ name }, of) => `the ${name === SYSTEM_DISK ? "system" : "data"} disk ${name} of ${of}`,
    about: ["GiB", "datastore"],
  },
  ha: { noun: ({ name }) => `Proxmox HA for ${name}` },
  iso: { noun: ({ name }) => `the boot ISO ${name}` },
  zone: { group: "DNS", noun: ({ name }) => `the DNS zone ${name}` },
  record: { group: "DNS", noun: ({ name }, of) => `the DNS record ${name}.${of}`, about: ["address"] },
  subnet: { group: "DHCP", noun: ({ name }) => `DHCP for ${name}`, about: ["server", "interface"] },
  lease: { group: "DHCP", noun: ({ name }) => `the lease of ${name}`, about: ["address", "MAC"] },
  vip: { group: "Load balancer", noun: ({ name }) => `the VIP ${name}`, about: ["interface"] },
  balancer: { group: "Load balancer", noun: ({ name }) => `the HAProxy objects of ${name}` },
  pool: { group: "Load balancer", noun: ({ name }) => `the pool ${name}` },
  member: {
    group: "Load balancer",
    noun: ({ name, pool }) => `the member ${name} of the pool ${pool}`,
    about: ["address", "port"],
  },
  listener: { group: "Load balancer", noun: ({ name }) => `the listener ${name}`, about: ["address", "port"] },
  rules: { group: "Firewall", noun: ({ name }) => `the pass rules of ${name}` },
  rule: {
    group: "Firewall",
    noun: ({ name }) => `the pass rule ${name}`,
    about: ["interface", "source", "destination", "port"],
  },
  host: { group: "Boot host", noun: ({ name }) => `the boot host at ${name}` },
  key: { group: "Boot host", noun: () => "the boot host's SSH key" },
  image: { noun: ({ name, owner, address }) => `the image ${name}${owner ? "" : ` (${address})`}` },
  files: { group: "Boot host", noun: ({ name }) => `the boot files on ${name}` },
  file: { group: "Boot host", noun: ({ name }) => `the file ${name}` },
};

const VERBS = { add: "adds", remove: "removes", replace: "replaces", change: "changes" } as const;

export function chooseGroup({ kind, owner }: Part, site: Description): Group {
  const ownerKind = site.get(owner ?? "")?.kind;
  return WORDS[kind].group ?? (ownerKind && WORDS[ownerKind].group) ?? "Other resources";
}

/** Words each changed value, as in "cores 4 → 8". */
export function formatValues({ part, before, facts, rest }: Difference): string[] {
  // Whoever wrote a VM of their own knows its attributes by bpg/proxmox's names.
  const isUsersOwn = (part.kind === "vm" || part.kind === "disk") && !part.owner;
  return [
    ...facts.map((fact) => `${fact} ${show(before?.facts[fact])} → ${show(part.facts[fact])}`),
    ...new Set(isUsersOwn ? rest : rest.map(nameAttribute)),
  ];
}

export const formatFacts = (part: Part, labels = WORDS[part.kind].about ?? []): string[] =>
  labels.map((label) => `${label} ${show(part.facts[label])}`);

export const withList = (sentence: string, items: readonly string[]): string =>
  items.length > 0 ? `${sentence}: ${items.join(", ")}` : sentence;

export const formatNoun = (part: Part, site: Description): string =>
  WORDS[part.kind].noun(part, site.get(part.address)?.title ?? "");

export function formatSentence(difference: Difference, site: Description): string {
  const { action, part, before, facts, isDrift } = difference;
  const noun = formatNoun(before ?? part, site);
  const values = action === "add" || action === "remove" ? formatFacts(part) : formatValues(difference);
  if (action === "change" && part.kind === "vm") return describeVmChange(difference, noun);
  if (isDrift && action !== "remove")
    return withList(`${action === "change" ? "resets" : "recreates"} ${noun}`, values);
  if (action === "add" && part.kind === "wait") return "carries on waiting for the cluster";
  if (action === "add" && part.kind === "checks") return `runs ${noun}`;
  if (action !== "change") return withList(`${VERBS[action]} ${noun}`, values);
  if (part.kind === "wait") return withList("changes the guard against destruction", values);
  if (part.kind === "machine") return withList(`changes ${part.title}`, values);
  if (part.kind === "checks" && !facts.includes("domain")) return withList("changes the safeguards", values);
  return withList(`${part.kind === "vip" && facts.includes("address") ? "moves" : "changes"} ${noun}`, values);
}

/** To Proxmox a reset is a forced restart, so that word is never used of a VM. */
function describeVmChange(difference: Difference, noun: string): string {
  const { part, facts, isDrift } = difference;
  const values = formatValues(difference);
  const isOnly = (...labels: string[]): boolean => facts.length > 0 && facts.every((fact) => labels.includes(fact));
  if (isMove(difference)) {
    const shown = facts.filter((fact) => fact !== "unfinished move");
    return withList(describeMove(difference), formatValues({ ...difference, facts: shown }));
  }
  if (facts.includes("running") && typeof part.facts.running === "boolean") {
    const others = formatValues({ ...difference, facts: facts.filter((fact) => fact !== "running") });
    const power = `powers ${part.facts.running ? "on" : "off"} ${noun}`;
    return others.length > 0 ? withList(`${power}, and changes it`, others) : power;
  }
  if (isDrift) return withList(`undoes a change to ${noun}`, values);
  if (isOnly("cores", "memoryMiB")) return withList(`resizes ${part.title}`, values);
  return withList(isOnly("firmware") ? `changes the firmware of ${part.title}` : `changes ${noun}`, values);
}

/** Lists the consequences of a change that its values do not show. */
export function listConsequences(difference: Difference, site: Description): string[] {
  const { action, part, facts, rest } = difference;
  const access = describeAccess(difference);
  if (access) return [...access.details];
  if (action === "replace" && part.kind === "machine") return ["It is drained, and then awaited again."];
  if (action === "remove" && part.kind === "disk")
    return ["It is unplugged at once. Proxmox keeps it as an unused disk, and declaring it again makes an empty one."];
  if (action !== "change") return [];
  const when = (condition: boolean, text: string): string[] => (condition ? [text] : []);
  const has = (...labels: string[]): boolean => labels.some((label) => facts.includes(label));
  switch (part.kind) {
    case "cluster":
      return [...facts, ...rest].flatMap((key) =>
        when(
          key in LATE_EFFECTS && !(difference.isManaged && isFollowed(key)),
          `The running cluster does not follow ${key}. ${LATE_EFFECTS[key]}`,
        ),
      );
    case "vm":
      return [
        ...(isMove(difference) ? listMoveEffects(difference, site) : []),
        ...when(
          has(...NEEDS_RESTART) && !has("running") && part.facts.running !== false,
          "It takes effect when the VM is next shut down and started.",
        ),
        ...when(has("bridge", "VLAN", "MAC"), "Its network link is interrupted."),
      ];
    case "disk":
      return [
        ...when(shrinks(difference), "Proxmox cannot shrink a disk, so this cannot be deployed."),
        ...when(
          has("datastore"),
          "bpg/proxmox moves a disk only while its VM is off. A ClusterVm that is `guarded` moves it live.",
        ),
      ];
    case "vip":
      return when(has("address"), "Clients fail until their cached DNS answer for the old address expires.");
    default:
      return [];
  }
}
