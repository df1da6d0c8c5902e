/** Which nodes a plan restarts under manageCluster, in which order, and what users will notice. */
import { type Json, isJsonObject, valueAt } from "../model/json";
import { cluster, installation, node } from "../systems/okd/attributes";
import { type NamedNode, listRestartEffects, orderRestarts, shortName } from "../systems/okd/restart";
import { haproxy } from "../systems/opnsense/attributes";
import { ownerMark } from "../systems/opnsense/site";
import { type VmSize, describeResize } from "../systems/proxmox/pending";
import type { Change } from "./change";
import { listKernelCauses } from "./node-settings";
import type { ResourceChange } from "./plan";

export const RESTART_KIND = "restart nodes";

type Size = Record<keyof VmSize, unknown>;

const readSize = (values: unknown): Size => ({
  cores: valueAt(values, "cores"),
  sockets: valueAt(values, "sockets") ?? 1,
  memory_mib: valueAt(values, "memory_mib"),
});

/** Why the plan restarts a node. Empty when it does not. `waiting` is what the refresh found on Proxmox. */
function listCauses(
  { action, before, after }: ResourceChange,
  waiting: unknown,
  all: readonly ResourceChange[],
): string[] {
  if ((action !== "keep" && action !== "change") || !after?.vm) return [];
  // A VM that is off takes its new size when it is powered on.
  const isOff = all.find(({ address }) => address === valueAt(after, "vm.address"))?.before?.started === false;
  const running = readSize(waiting ?? valueAt(before, "vm.hardware"));
  return [
    ...(valueAt(waiting, "unfinished") === true ? ["carries on where an earlier run stopped"] : []),
    ...(isOff ? [] : describeResize(running, readSize(valueAt(after, "vm.hardware")))),
  ];
}

function describeRestarts(
  { before, after }: ResourceChange,
  machines: Json,
  resources: readonly ResourceChange[],
): Change[] {
  const nodes: NamedNode[] = Object.entries(machines).map(([name, each]) => ({
    name,
    role: String(valueAt(each, "role")),
  }));
  const byName = new Map(resources.filter(({ type }) => type === node.type).map((each) => [each.after?.name, each]));
  const changing = resources.filter(({ action }) => action === "change");
  const due = orderRestarts(nodes).flatMap((each) => {
    const [resource, waiting] = [byName.get(each.name), valueAt(before, ["restarts_waiting", each.name])];
    const isKeptVm = resource && ["keep", "change"].includes(resource.action) && resource.after?.vm;
    const causes = [
      ...(resource ? listCauses(resource, waiting, changing) : []),
      ...(isKeptVm ? listKernelCauses({ before, after }, each.name) : []),
    ];
    return causes.length > 0 ? [{ ...each, causes, isUnfinished: valueAt(waiting, "unfinished") === true }] : [];
  });
  const queue = due.toSorted((a, b) => Number(b.isUnfinished) - Number(a.isUnfinished));
  const domain = queue[0]?.name.replace(/^[^.]*\./, "");
  if (domain === undefined) return [];

  const installed = resources.find(
    ({ type, after }) => type === installation.type && valueAt(after, "identity.domain") === domain,
  )?.after;
  const effects = listRestartEffects(queue, {
    nodes,
    mastersSchedulable: (installed?.installed_schedulable ?? installed?.masters_schedulable) === true,
    ingressNodes: Object.keys(machines).filter((name) => valueAt(after, ["node_settings", name, "ingress"]) === true),
    ownsBalancer: resources.some(
      ({ type, after }) => type === haproxy.type && after?.owner === ownerMark(domain, "haproxy"),
    ),
  });
  const names = queue.map(({ name }) => shortName(name));
  return [
    {
      risk: "disruptive",
      summary: `restarts ${names.join(", then ")}${names.length > 1 ? ", one at a time" : ""}, behind the health gate`,
      details: [...effects, ...queue.map(({ name, causes }) => `${shortName(name)}: ${causes.join(", ")}`)],
      group: "Nodes",
      subject: domain,
      kind: RESTART_KIND,
      drift: false,
    },
  ];
}

export function listNodeRestarts(resources: readonly ResourceChange[]): Change[] {
  return resources.flatMap((resource) =>
    resource.type === cluster.type && resource.action === "change" && isJsonObject(resource.after?.machines)
      ? describeRestarts(resource, resource.after.machines, resources)
      : [],
  );
}
