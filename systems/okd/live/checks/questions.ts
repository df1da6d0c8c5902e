/** These questions gather the evidence of how far an install has come. */
import { CannotTell, NotYet } from "../../../../checks/check";
import { type Survey, bootstrap, kubernetes, needed } from "../../../../checks/survey";
import { briefSsh } from "../../../../checks/survey/probes";
import { MINUTE_MS } from "../../../../model/time";
import type { Node } from "../../../../model/topology";
import type { AccessLogEntry } from "../../../boot-host";
import { readAccessLog } from "../../../boot-host/live/set-up";
import { ownGuests } from "../../../proxmox/live/checks/guests";
import {
  type Csr,
  type KubeNode,
  type KubeObject,
  NODE_PREFIX,
  PATHS,
  SERVING_SIGNER,
  findCondition,
  holds,
  isKubeletRequest,
  isPending,
} from "../../kubernetes";
import { type Progress, readProgress } from "./progress";

export async function progress(survey: Survey): Promise<Progress> {
  const client = await survey.ask(kubernetes);
  if (!client) throw new NotYet();
  return readProgress(client, await survey.ask(bootstrap));
}

/** Returns the progress of a cluster whose API answers. Another rule reports a silent API. */
export async function cluster(survey: Survey): Promise<Progress> {
  const found = await survey.ask(progress);
  if (found.phase === "waiting for the API") throw new NotYet();
  return found;
}

/** Returns when bootstrap ended, as near as the cluster tells it, or undefined until it has. */
export async function bootstrapEnd(survey: Survey): Promise<number | undefined> {
  if ((await survey.ask(bootstrap)).state !== "complete") return undefined;
  const etcd = await (await survey.ask(kubernetes))?.find<KubeObject>(PATHS.etcd);
  return Date.parse(findCondition(etcd, "EtcdBootstrapMemberRemoved")?.lastTransitionTime ?? "") || 0;
}

export interface Started extends Node {
  readonly startedAt: number;
}

/**
 * Lists the nodes that a deploy has started, or has asked to be started. While it waits, the stored state can lack the
 * last resources that it made. So a running VM counts too, and the physical machines count once the bootstrap VM runs.
 */
export async function startedNodes(survey: Survey): Promise<Started[]> {
  const [nodes, { install, started }] = await Promise.all([needed(survey, survey.topology.nodes), survey.deployment()]);
  const isLagging = install && nodes.some(({ fqdn }) => !started.has(fqdn));
  const own = isLagging ? await survey.ask(ownGuests).catch(() => undefined) : undefined;
  const findStart = ({ fqdn, vm, role }: Node): number | undefined => {
    if (started.has(fqdn)) return Date.parse(started.get(fqdn) ?? "");
    if (!vm) return role !== "bootstrap" && nodes[0]?.role === "bootstrap" ? findStart(nodes[0]) : undefined;
    const guest = own?.get(vm.id);
    return guest?.status === "running" ? survey.now() - (guest.uptime ?? 0) * 1000 : undefined;
  };
  return nodes.flatMap((node) => {
    const startedAt = findStart(node);
    return startedAt === undefined ? [] : [{ ...node, startedAt }];
  });
}

export async function kubeNodes(survey: Survey): Promise<Map<string, KubeNode>> {
  return new Map((await survey.ask(progress)).nodes.map((node) => [node.metadata.name, node]));
}

/** Tells whether the cluster has been installed, and every node that was started is Ready. */
export async function isComplete(survey: Survey): Promise<boolean> {
  const [{ version }, nodes, started] = await Promise.all([
    survey.ask(progress),
    survey.ask(kubeNodes),
    survey.ask(startedNodes),
  ]);
  return holds(version, "Available") && started.every(({ fqdn }) => holds(nodes.get(fqdn), "Ready"));
}

/** Tells whether the install, or a node that was added since, is past the site's time limit. */
export async function isOverdue(survey: Survey): Promise<boolean> {
  if (survey.props.timedOut) return true;
  const [{ phase, version }, nodes, started] = await Promise.all([
    survey.ask(progress),
    survey.ask(kubeNodes),
    survey.ask(startedNodes),
  ]);
  const { bootstrapMinutes, readyMinutes } = survey.topology.site.timeouts;
  const isPast = (starts: readonly number[], minutes: number): boolean =>
    starts.length > 0 && survey.now() - Math.max(...starts) > minutes * MINUTE_MS;
  const end = await survey.ask(bootstrapEnd);
  if (end === undefined) {
    const isInstalling = phase === "bootstrapping" || (await survey.deployment()).install?.bootstrapping === true;
    return (
      isInstalling &&
      isPast(
        started.map(({ startedAt }) => startedAt),
        bootstrapMinutes,
      )
    );
  }
  const awaited = holds(version, "Available") ? started.filter(({ fqdn }) => !nodes.has(fqdn)) : started;
  return isPast(
    awaited.map(({ startedAt }) => Math.max(startedAt, end)),
    readyMinutes,
  );
}

export interface Request {
  readonly csr: Csr;
  readonly node: string;
  readonly kind: "client" | "serving";
  readonly state: "pending" | "approved" | "issued" | "denied";
}

/**
 * Reads the name by its DER length prefix, since an X.509 parser is slow to load. Show the result, but never approve by
 * it.
 */
function claimedNode({ spec }: Csr): string {
  const der = Buffer.from(
    Buffer.from(spec.request, "base64")
      .toString()
      .replace(/-----.*?-----/g, ""),
    "base64",
  );
  const start = der.indexOf(NODE_PREFIX);
  return start < 1 ? "" : der.toString("utf8", start + NODE_PREFIX.length, start + der.readUInt8(start - 1));
}

/** Lists the kubelets' certificate requests, oldest first. */
export async function requests(survey: Survey): Promise<Request[]> {
  await survey.ask(cluster);
  const all = (await (await survey.ask(kubernetes))?.list<Csr>(PATHS.csrs)) ?? [];
  return all
    .filter(isKubeletRequest)
    .sort((a, b) => Date.parse(a.metadata.creationTimestamp) - Date.parse(b.metadata.creationTimestamp))
    .map((csr) => ({
      csr,
      node: claimedNode(csr),
      kind: csr.spec.signerName === SERVING_SIGNER ? "serving" : "client",
      state: csr.status?.certificate
        ? "issued"
        : isPending(csr)
          ? "pending"
          : holds(csr, "Approved") && !holds(csr, "Failed")
            ? "approved"
            : "denied",
    }));
}

/** Lists the started nodes of which the cluster has not heard. The bootstrap node is heard of when the API answers. */
export async function listSilentNodes(survey: Survey): Promise<Started[]> {
  const [{ phase }, nodes, started] = await Promise.all([
    survey.ask(progress),
    survey.ask(kubeNodes),
    survey.ask(startedNodes),
  ]);
  if (phase === "waiting for the API") return (await survey.deployment()).install?.bootstrapping ? started : [];
  const absent = started.filter(({ role, fqdn }) => role !== "bootstrap" && !nodes.has(fqdn));
  const asking = new Set(absent.length > 0 ? (await survey.ask(requests)).map(({ node }) => node) : []);
  return absent.filter(({ fqdn }) => !asking.has(fqdn));
}

export interface Booting extends Started {
  /** The node has made these requests to the boot host, oldest first. */
  readonly asked: readonly AccessLogEntry[];
}

/** This margin allows for clocks that differ, and for a VM that ran before its start was recorded. */
const EARLY_MS = 10 * MINUTE_MS;

/** Lists the nodes of which the cluster has not heard, each with its requests from the boot host's log. */
export async function bootingNodes(survey: Survey): Promise<Booting[]> {
  const [nodes, { bootHost }] = await Promise.all([survey.ask(listSilentNodes), survey.deployment()]);
  if (nodes.length === 0) return [];
  if (!survey.topology.bootVm) throw new NotYet();
  if (!bootHost) throw new CannotTell("The key to the boot host is not at hand.");
  const log = await briefSsh(bootHost, readAccessLog, 3 * survey.probeMs);
  const byAddress = new Map(nodes.map(({ ip }) => [ip, [] as AccessLogEntry[]]));
  for (const entry of log) byAddress.get(entry.ip)?.push(entry);
  return nodes.map((node) => ({
    ...node,
    asked: (byAddress.get(node.ip) ?? []).filter(({ at }) => at > node.startedAt - EARLY_MS),
  }));
}
