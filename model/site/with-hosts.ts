/** Adds listed machines to the answers that an install-config.yaml gave. */
import { toNetwork } from "../ipv4";
import { repeats } from "../rules/repeats";
import { type Carrier, withoutUndefined } from "./carry";
import { type ListedHost, readHosts } from "./carry-hosts";
import * as field from "./fields";
import { MAX_NODES } from "./schema";
import type { Answers, Host } from "./starter";

/** `list` is the dotted key of the hosts. `rendezvous` is the address of one of the control-plane nodes. */
export function withHosts(answers: Answers, from: Carrier, list: string, rendezvous?: string): Answers {
  if (from.items(list).length > MAX_NODES) {
    from.toDo.push(`${list} was left out: a site has at most ${MAX_NODES} nodes.`);
    return answers;
  }
  const listed = readHosts(from, list, answers.cidr);
  if (listed.length === 0) return answers;
  const hosts = placeRendezvous(from, assignRoles(from, listed, answers.masters, rendezvous), rendezvous);
  for (const [host] of repeats(hosts, ({ name }) => name))
    from.toDo.push(`Several hosts are named ${host.name}. The later ones were given other names.`);
  from.toDo.push(
    "The hosts are listed as physical machines, and a deploy wipes each installDisk. For a VM that the site is to make, remove bareMetal and installDisk.",
  );

  /** Returns the value on which all the hosts that give one agree. */
  const agreed = <T>(what: string, values: (T | undefined)[]): T | undefined => {
    const distinct = new Map(values.flatMap((value) => (value ? [[String(value), value]] : [])));
    if (distinct.size > 1) from.toDo.push(`The hosts differ in their ${what}, so none was carried over.`);
    return distinct.size === 1 ? [...distinct.values()][0] : undefined;
  };
  const networks = listed.map(({ network }) => network);
  const cidr =
    answers.cidr ??
    agreed(
      "network",
      networks.map(({ cidr: own }) => own && toNetwork(own)),
    );
  const gateway = agreed(
    "gateway",
    networks.map((each) => each.gateway),
  );
  const dnsServers = agreed(
    "resolvers",
    networks.map((each) => each.dnsServers),
  );
  const count = (role: Host["role"]): number => hosts.filter((host) => host.role === role).length;
  return {
    ...answers,
    cidr,
    gateway,
    network: { ...answers.network, ...withoutUndefined({ dnsServers }) },
    masters: Math.max(answers.masters ?? 0, count("master")) || undefined,
    workers: Math.max(answers.workers ?? 0, count("worker")),
    hosts,
  };
}

/** The installer fills the control plane from the hosts that have no role, and the rendezvous host is always in it. */
function assignRoles(from: Carrier, listed: ListedHost[], masters: number | undefined, rendezvous?: string): Host[] {
  const isRendezvous = ({ ip }: ListedHost): boolean => ip !== undefined && ip === rendezvous;
  const open = listed.filter(({ role }) => !role).sort((a, b) => Number(isRendezvous(b)) - Number(isRendezvous(a)));
  const vacancies = (masters ?? 3) - listed.filter(({ role }) => role === "master").length;
  const chosen = open.slice(0, Math.max(0, vacancies));
  if (chosen.length > 0 && chosen.length < open.length)
    from.toDo.push("Some hosts have no role. The first of them fill the control plane: check that choice.");
  return listed.map((host) => ({ ...host, role: host.role ?? (chosen.includes(host) ? "master" : "worker") }));
}

function placeRendezvous(from: Carrier, hosts: Host[], rendezvous: string | undefined): Host[] {
  if (!rendezvous || hosts.some(({ ip }) => ip === rendezvous)) return hosts;
  const [only, ...others] = hosts.filter(({ role, ip }) => role === "master" && !ip);
  if (only && others.length === 0) return hosts.map((host) => (host === only ? { ...host, ip: rendezvous } : host));
  from.toDo.push(`rendezvousIP ${rendezvous} is one control-plane node's address, and the file does not say whose.`);
  return hosts;
}

const AGENT_KEYS = ["apiVersion", "kind", "metadata", "hosts", "rendezvousIP", "additionalNTPSources"];

export function withAgentConfig(answers: Answers, from: Carrier): Answers {
  from.noteOthers("", AGENT_KEYS);
  const ntpServers = from.read("additionalNTPSources", field.listOf(field.host));
  const own = {
    ...answers,
    name: answers.name ?? from.read("metadata.name", field.domain),
    network: { ...answers.network, ...withoutUndefined({ ntpServers }) },
  };
  return withHosts(own, from, "hosts", from.read("rendezvousIP", field.address));
}
