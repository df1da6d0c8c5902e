/** The checks ask Proxmox these questions, which take a few calls for the cluster and a few for each host. */
import { CannotTell, NotYet } from "../../../../checks/check";
import { type Question, type Survey, needed } from "../../../../checks/survey";
import { groupBy } from "../../../../model/review/values";
import type { Site } from "../../../../model/site/schema";
import { type Machine, type Topology, type Vm, listMachines } from "../../../../model/topology";
import { ProxmoxClient, type VmSummary } from "../client";

export type Virtual = Machine & { readonly vm: Vm };

export const isVirtual = <M extends Machine>(machine: M): machine is M & Virtual => machine.vm !== undefined;
export const hasVms = (topology: Topology): boolean => listMachines(topology).some(isVirtual);

export function proxmoxSettings({ topology }: Survey): NonNullable<Site["proxmox"]> {
  if (!topology.site.proxmox || !hasVms(topology)) throw new NotYet();
  return topology.site.proxmox;
}

/** Every other call waits for this one, so that a wrong token is tried once. */
export async function login(survey: Survey): Promise<{ client: ProxmoxClient; version: string }> {
  const client = new ProxmoxClient({ ...proxmoxSettings(survey), impatientMs: survey.callMs }, survey.props.projectDir);
  return { client, version: (await client.get<{ version: string }>("/version")).version };
}

const calls = (): Map<string, Promise<unknown>> => new Map();

export function get<T>(survey: Survey, path: string): Promise<T> {
  const made = survey.ask(calls);
  if (!made.has(path))
    made.set(
      path,
      survey.ask(login).then(({ client }) => client.get(path)),
    );
  return made.get(path) as Promise<T>;
}

export const resources = (survey: Survey): Promise<VmSummary[]> => get(survey, "/cluster/resources");

export async function hostStates(survey: Survey): Promise<Map<string, string>> {
  const hosts = (await resources(survey)).filter(({ type }) => type === "node");
  return new Map(hosts.map(({ node, status }) => [node, status]));
}

export interface Placement {
  readonly host: string;
  /** This key of the site file places the first of the machines on the host. */
  readonly path: string;
  readonly machines: readonly Virtual[];
}

/**
 * A VM under HA stays where HA has put it. A plan that builds machines goes by the site alone, since a rebuilt VM is
 * made on its declared host.
 */
async function findHaHosts(survey: Survey): Promise<Map<number, string>> {
  if (!proxmoxSettings(survey).ha || survey.props.handover) return new Map();
  const managed = (await survey.ask(resources)).filter(({ type, hastate }) => type === "qemu" && hastate);
  return new Map(managed.map(({ vmid, node }) => [vmid, node]));
}

/** Groups the VMs that the site still needs by the host that runs them. */
export async function placements(survey: Survey): Promise<Placement[]> {
  const machines = (await needed(survey, listMachines(survey.topology))).filter(isVirtual);
  const haHosts = await survey.ask(findHaHosts);
  return [...groupBy(machines, ({ vm }) => haHosts.get(vm.id) ?? vm.proxmoxNode)].map(([host, there]) => {
    const path = host === proxmoxSettings(survey).node ? "proxmox.node" : `${there[0]?.path}.proxmoxNode`;
    return { host, path, machines: there };
  });
}

/** Makes one call to each of the site's hosts that is online. `at` is this machine's time, midway through that call. */
export function onHosts<T>(path: string): Question<Promise<(Placement & { answer: T; at: number; tookMs: number })[]>> {
  return async (survey) => {
    const [placed, states] = await Promise.all([survey.ask(placements), survey.ask(hostStates)]);
    const online = placed.filter(({ host }) => states.get(host) === "online");
    if (placed.length === 0) throw new NotYet();
    if (online.length === 0) throw new CannotTell("None of the site's Proxmox hosts is online.");
    return Promise.all(
      online.map(async (placement) => {
        const start = survey.now();
        const answer = await get<T>(survey, `/nodes/${placement.host}/${path}`);
        const tookMs = survey.now() - start;
        return { ...placement, answer, at: start + tookMs / 2, tookMs };
      }),
    );
  };
}

export const hostClocks = onHosts<{ time: number }>("time");

/** In place of a path, this asks whether the token has the privilege anywhere. */
export const ANY_PATH = Symbol("any path");

/** Tells whether the token has a privilege on a path. */
export type May = (path: string | typeof ANY_PATH, privilege: string) => boolean;

/** Proxmox lists the paths that have a grant. The deepest one counts, and a 0 marks a grant that is not inherited. */
export async function permissions(survey: Survey): Promise<May> {
  const granted = await get<Record<string, Record<string, number>>>(survey, "/access/permissions");
  const inherits = (path: string, privilege: string): boolean => {
    const parent = path.replace(/\/[^/]*$/, "") || "/";
    const entry = granted[parent]?.[privilege];
    if (entry === 0 || !granted[parent]) return parent !== "/" && inherits(parent, privilege);
    return entry !== undefined;
  };
  return (path, privilege) => {
    if (path === ANY_PATH) return Object.values(granted).some((privileges) => privilege in privileges);
    return granted[path] ? privilege in granted[path] : inherits(path, privilege);
  };
}
