/** This module finds a stack's machines on the running site, and refuses whatever is not provably that site's. */
import { SiteError, describeCause } from "../../model/errors";
import { Untrusted } from "../../net/http";
import { type ClusterVersion, findCompletedRelease, findReleaseUnderWay } from "../../systems/okd/cluster-version";
import { WHERE_TO_FIND } from "../../systems/okd/given-kubeconfig";
import { type KubeNode, PATHS, isControlPlane } from "../../systems/okd/kubernetes";
import { type KubernetesClient, KubernetesError } from "../../systems/okd/live/client/client";
import { readBootstrap } from "../../systems/okd/live/client/progress";
import { isReserved } from "../../systems/okd/node-settings/node";
import type { ProxmoxClient, VmSummary } from "../../systems/proxmox/live/client";
import { type VmConfig, hasMac, member } from "../../systems/proxmox/vm-changes";
import type { DeclaredCluster, DeclaredNode, DeclaredVm } from "./stack";

export interface FoundVm extends VmSummary {
  readonly config: VmConfig;
}

export interface FoundNode extends DeclaredNode {
  /** Whether the cluster has its Node. */
  readonly hasJoined: boolean;
  readonly found?: FoundVm;
}

export interface FoundCluster {
  readonly domain: string;
  readonly release: string;
  readonly nodes: readonly FoundNode[];
  /** The cluster has these Nodes besides the declared ones. */
  readonly undeclared: readonly string[];
}

/** Gives the client for a key of the provider's `proxmox` map. */
export type Hypervisors = (key: string) => ProxmoxClient;

const AS_IT_RUNS = "Recover with the site file that was last deployed, and make your changes afterwards.";

const notThisSite = (summary: string, remedy = AS_IT_RUNS): SiteError =>
  new SiteError(`${summary} [not-this-site]`, remedy);

async function readRelease({ domain, apiAddress }: DeclaredCluster, client: KubernetesClient): Promise<string> {
  const version = await client.find<ClusterVersion>(PATHS.version).catch((error: unknown) => {
    const api = `The API of ${domain} at ${apiAddress}:6443`;
    if (error instanceof Untrusted || (error instanceof KubernetesError && error.status === 401)) {
      throw new SiteError(
        `${api} and the kubeconfig do not trust each other (${error.message}). It may be that of an earlier install, or of another cluster with this name. [other-cluster]`,
        WHERE_TO_FIND,
      );
    }
    if (error instanceof KubernetesError && error.status === 403)
      throw new SiteError(`The kubeconfig's user is no admin of ${domain}: ${error.message}`, WHERE_TO_FIND);
    throw new SiteError(
      `${api} does not answer (${describeCause(error)}).`,
      "A recovery reads the running cluster. Check network.apiVip, and start the control plane if it is off.",
    );
  });
  const release = version && findCompletedRelease(version);
  if (!release || (await readBootstrap(client)).state !== "complete") {
    throw new SiteError(
      `${domain} has not finished its install, so it cannot tell what new nodes must boot.`,
      "Run this again once `oc get clusterversion` shows it as available. If it never does, delete the site's VMs and deploy anew.",
    );
  }
  const next = findReleaseUnderWay(version);
  if (!next) return release;
  throw new SiteError(
    `${domain} is being upgraded to ${next}, so what it publishes for new nodes does not fit it yet.`,
    "Run this again once `oc adm upgrade` shows that the upgrade has ended.",
  );
}

/** Returns undefined if Proxmox has no such VM, and throws if a stranger has its id or its name. */
export async function findOwnVm(vm: DeclaredVm, proxmox: ProxmoxClient): Promise<FoundVm | undefined> {
  const all = await proxmox.vms();
  const named = all.filter(({ name }) => name === vm.name);
  if (vm.id === undefined && named.length > 1)
    throw notThisSite(
      `Proxmox has ${named.length} VMs named ${vm.name}.`,
      "Set the vmId of the right one in the site.",
    );
  const summary = vm.id === undefined ? named[0] : all.find(({ vmid }) => vmid === vm.id);
  if (!summary && named[0])
    throw notThisSite(`${vm.name} is the VM ${named[0].vmid} on Proxmox, and the site gives it the id ${vm.id}.`);
  if (!summary) return undefined;
  const config = await proxmox.config(summary);
  if (config.name === vm.name && (!vm.mac || hasMac(config, vm.mac))) return { ...summary, config };
  const holder =
    config.name === vm.name
      ? `a VM of that name without the MAC ${vm.mac}`
      : String(config.name ?? config.hostname ?? "another guest");
  throw notThisSite(
    `The VM id ${summary.vmid} of ${vm.name} belongs to ${holder} on ${summary.node}.`,
    "If that is the site's VM, give it its name and MAC back. If the site's own is gone, set another vmId for it.",
  );
}

function requireSameMachine(node: DeclaredNode, joined: KubeNode, vm: FoundVm | undefined): void {
  const addresses = (joined.status?.addresses ?? []).flatMap(({ type, address }) =>
    type === "InternalIP" ? address : [],
  );
  if (node.ip && addresses.length > 0 && !addresses.includes(node.ip))
    throw notThisSite(`The cluster has ${node.name} at ${addresses.join(" and ")}, and the site has it at ${node.ip}.`);
  if (isControlPlane(joined) !== (node.role === "master"))
    throw notThisSite(`${node.name} has another role in the cluster than in the site.`);
  // A kubelet reports the UUID of its machine's firmware, which Proxmox makes up for each VM.
  const [reported, own] = [joined.status?.nodeInfo?.systemUUID, member(vm?.config.smbios1, "uuid")];
  if (!vm || !reported || !own || reported.toLowerCase() === own.toLowerCase()) return;
  throw notThisSite(
    `The Node ${node.name} does not run on the VM ${vm.vmid}: it reports the system UUID ${reported}, and that VM has ${own}.`,
    "Check proxmox.endpoint. If that VM is a copy, or an unfinished replacement of the node, remove it and run this again.",
  );
}

/** A VM that the state left out would keep running, while the next deploy took away its records. */
async function requireAllDeclared(
  cluster: DeclaredCluster,
  others: KubeNode[],
  proxmox?: ProxmoxClient,
): Promise<void> {
  const master = others.find(isControlPlane);
  if (master) throw notThisSite(`The site does not declare the control-plane node ${master.metadata.name}.`);
  const declared = cluster.nodes.map(({ name }) => name);
  for (const vm of (await proxmox?.vms()) ?? []) {
    if (!vm.name?.endsWith(`.${cluster.domain}`) || declared.includes(vm.name)) continue;
    if (String((await proxmox?.config(vm))?.description).includes(`node of ${cluster.domain}, managed by`))
      throw notThisSite(`A deploy made the VM ${vm.vmid} (${vm.name}), and the site does not declare that node.`);
  }
}

export async function proveCluster(
  cluster: DeclaredCluster,
  client: KubernetesClient,
  hypervisors: Hypervisors,
): Promise<FoundCluster> {
  const release = await readRelease(cluster, client);
  const registered = (await client.list<KubeNode>(PATHS.nodes)).filter((node) => !isReserved(node));
  const joined = new Map(registered.map((node) => [node.metadata.name, node]));
  const nodes: FoundNode[] = [];
  for (const node of cluster.nodes) {
    const found = node.vm && (await findOwnVm(node.vm, hypervisors(node.vm.proxmox)));
    const running = joined.get(node.name);
    if (running) requireSameMachine(node, running, found);
    nodes.push({ ...node, found, hasJoined: joined.delete(node.name) });
  }
  const virtual = nodes.filter(({ vm, hasJoined }) => vm && hasJoined);
  if (virtual.length > 1 && !virtual.some(({ found }) => found)) {
    throw notThisSite(
      `Proxmox shows none of the VMs that ${cluster.domain} runs on.`,
      "Check proxmox.endpoint, and that the API token has VM.Audit on them.",
    );
  }
  const key = nodes.find(({ vm }) => vm)?.vm?.proxmox;
  await requireAllDeclared(cluster, [...joined.values()], key === undefined ? undefined : hypervisors(key));
  return { domain: cluster.domain, release, nodes, undeclared: [...joined.keys()] };
}
