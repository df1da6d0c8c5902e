/** This module reads where an install stands, node by node. A field is absent where there is no evidence. */
import { type Survey, needed } from "../../../../checks/survey";
import { excerpt } from "../../../../checks/words";
import { listPools } from "../../../../model/services";
import type { Node, Role } from "../../../../model/topology";
import { type PairStatus, readPairStatus } from "../../../opnsense/live/checks/pair";
import { memberHealth } from "../../../opnsense/live/checks/questions";
import { ownGuests } from "../../../proxmox/live/checks/guests";
import { findCondition, holds } from "../../kubernetes";
import { hasIgnition, hasScript } from "./booting";
import { latestRequests } from "./joining";
import type { Phase, Progress } from "./progress";
import { type Request, bootingNodes, progress, startedNodes } from "./questions";

export interface NodeStatus {
  readonly name: string;
  readonly role: Role;
  /** This is the VM's status as Proxmox gives it, or "absent", or "bare metal". */
  readonly vm?: string;
  readonly script?: boolean;
  readonly ignition?: boolean;
  /** The node is healthy in the pools of these ports. */
  readonly pools?: readonly number[];
  /** This is the node's furthest certificate request, such as "serving pending". */
  readonly csr?: `${Request["kind"]} ${Request["state"]}`;
  readonly ready?: boolean;
  /** This names what the node waits for, when that wait is normal. */
  readonly waitingFor?: string;
}

export interface SiteStatus {
  readonly phase: Phase | "not deployed" | "state lost" | "preparing";
  readonly nodes: readonly NodeStatus[];
  readonly operators?: { readonly available: number; readonly total: number };
  /** This is the cluster version's own progress message. */
  readonly progress?: string;
  /** A site on a CARP pair has each firewall's role here. */
  readonly firewalls?: PairStatus;
}

function derivePhase(cluster: Progress | undefined, isStarted: boolean): SiteStatus["phase"] {
  if (!cluster) return "not deployed";
  if (cluster.phase === "waiting for the API" && !isStarted) return "preparing";
  // The version stays available through an upgrade, and through trouble that comes later.
  return cluster.phase === "installing" && holds(cluster.version, "Available") ? "installed" : cluster.phase;
}

export async function readSiteStatus(survey: Survey): Promise<SiteStatus> {
  const maybe = <T>(question: (survey: Survey) => Promise<T>): Promise<T | undefined> =>
    survey.ask(question).catch(() => undefined);
  const { balanced } = await survey.deployment();
  const [nodes, started, cluster, own, logged, health, requests, firewalls] = await Promise.all([
    needed(survey, survey.topology.nodes),
    survey.ask(startedNodes),
    maybe(progress),
    maybe(ownGuests),
    maybe(bootingNodes),
    balanced.size > 0 ? maybe(memberHealth) : undefined,
    maybe(latestRequests),
    readPairStatus(survey),
  ]);
  const answers = cluster !== undefined && cluster.phase !== "waiting for the API";
  const isBootstrapAlone = started.length > 0 && started.every(({ role, vm }) => role === "bootstrap" || !vm);
  const ports = listPools(survey.topology).map(({ port }) => port);
  const describeNode = ({ name, fqdn, role, ip, vm }: Node): NodeStatus => {
    const joined = cluster?.nodes.find(({ metadata }) => metadata.name === fqdn);
    const request = ["serving", "client"].flatMap(
      (kind) => requests?.find((each) => each.node === fqdn && each.kind === kind) ?? [],
    )[0];
    const log = logged?.find((node) => node.name === name);
    const hasBooted = Boolean(joined ?? request) || (role === "bootstrap" && answers) || undefined;
    const isHeldBack =
      role === "worker" &&
      !hasBooted &&
      log &&
      hasIgnition(log) &&
      cluster?.phase !== "installing" &&
      cluster?.phase !== "installed";
    const awaitsBootstrap = role === "master" && vm !== undefined && !answers && isBootstrapAlone;
    return {
      name,
      role,
      vm: vm ? own && (own.get(vm.id)?.status ?? "absent") : "bare metal",
      script: hasBooted ?? (log && hasScript(log)),
      ignition: hasBooted ?? (log && hasIgnition(log)),
      pools: health && ports.filter((port) => health.get(`${ip}:${port}`)),
      csr: request && `${request.kind} ${request.state}`,
      ready: answers && role !== "bootstrap" ? holds(joined, "Ready") : undefined,
      waitingFor: isHeldBack ? "the control plane" : awaitsBootstrap ? "bootstrap" : undefined,
    };
  };
  const operators = cluster?.operators ?? [];
  return {
    phase: derivePhase(cluster, started.length > 0),
    nodes: nodes.map(describeNode),
    operators: answers
      ? { available: operators.filter((each) => holds(each, "Available")).length, total: operators.length }
      : undefined,
    progress: excerpt(findCondition(cluster?.version, "Progressing")?.message, 120) || undefined,
    firewalls,
  };
}
