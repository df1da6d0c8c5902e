/** Faults of an installed cluster, for `lab --inject`. */
import { SiteError } from "../model/errors";
import type { Node, Topology } from "../model/topology";
import type { Cluster } from "./cluster";
import { ETCD_NAMESPACE } from "./cluster/etcd";
import type { Installation } from "./cluster/installation";
import type { Machines } from "./machines";

interface Lab {
  readonly sites: readonly Topology[];
  readonly machines: Machines;
  cluster(): Cluster;
}

interface Scene {
  readonly lab: Lab;
  readonly installation: Installation;
  /** Only the nodes that run. */
  readonly masters: readonly Node[];
  readonly workers: readonly Node[];
}

interface ClusterFault {
  readonly description: string;
  apply(lab: Lab): void;
}

function fault(description: string, strike: (scene: Scene) => unknown): ClusterFault {
  const apply = (lab: Lab): void => {
    const [site] = lab.sites;
    const { installation } = lab.cluster();
    if (!site || !installation?.installed) {
      throw new SiteError(
        "This fault needs an installed cluster.",
        "Open a lab with `okd-site lab -- bash`, run `okd-site up` there, and then give the fault to `okd-site lab --inject`.",
      );
    }
    const isRunning = ({ fqdn }: Node): boolean => lab.machines.find(fqdn)?.stage === "running";
    strike({ lab, installation, masters: site.masters.filter(isRunning), workers: site.workers.filter(isRunning) });
  };
  return { description, apply };
}

function findLast(nodes: readonly Node[], what: string): string {
  const node = nodes.at(-1);
  if (node) return node.fqdn;
  throw new SiteError(`This fault needs a running ${what}, and the site has none.`, "Choose another fault.");
}

const findMaster = ({ masters }: Scene): string => findLast(masters, "control-plane node");

export const CLUSTER_FAULTS: Readonly<Record<string, ClusterFault>> = {
  "dead-master": fault("The last running control-plane node dies, and no restart brings it back.", (scene) =>
    scene.lab.machines.get(findMaster(scene)).die(),
  ),
  "dead-worker": fault("The last running worker dies, and no restart brings it back.", ({ lab, workers }) =>
    lab.machines.get(findLast(workers, "worker")).die(),
  ),
  "stale-member": fault("The last running control-plane node dies, and someone deletes its Node.", (scene) => {
    const name = findMaster(scene);
    scene.lab.machines.get(name).die();
    scene.installation.store.delete("nodes", name);
  }),
  "degraded-pool": fault("The last running node fails to apply its machine config, until it is rebuilt.", (scene) => {
    const name = findLast([...scene.masters, ...scene.workers], "node");
    scene.installation.pools.degraded.set(name, "unexpected on-disk state: content mismatch for /etc/chrony.conf");
  }),
  "blocked-budget": fault("Each running node gets a pod whose disruption budget refuses its eviction.", (scene) => {
    for (const { name, fqdn } of [...scene.masters, ...scene.workers])
      scene.installation.nodes.addPod({ node: fqdn, name: `database-${name}`, blockedByBudget: true });
  }),
  "drained-master": fault("Someone drains the last running control-plane node, and leaves it cordoned.", (scene) => {
    const { store } = scene.installation;
    const name = findMaster(scene);
    const node = store.get("nodes", name);
    if (node) store.put("nodes", { ...node, spec: { ...node.spec, unschedulable: true } });
    store.delete("pods", `${ETCD_NAMESPACE}/etcd-guard-${name}`);
  }),
  "not-upgradeable": fault("An operator objects to an upgrade to the next minor version.", ({ installation }) =>
    installation.versionOperator.objections.set("network", "a deprecated plugin is still in use"),
  ),
  "stuck-revision": fault("A new revision of etcd never finishes rolling out.", ({ lab, installation }) => {
    lab.cluster().hold("revision");
    installation.etcd.revisions.revise();
  }),
};
