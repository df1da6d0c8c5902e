import type { Checks } from "../../../../checks/check";
import type { STATUS_RULES } from "../../../../model/rules/live-catalog";
import { apiDown, foreignCluster, poolMissesMember } from "./api";
import * as booting from "./booting";
import { clusterUnhealthy } from "./health";
import * as joining from "./joining";
import { stateLost } from "./lost-state";
import { etcdDegraded, operatorDegraded, versionFailing } from "./operators";

/** The rule `stalled` is not listed, since it is reported only when these checks have found no error. */
export const statusChecks: Checks<Omit<typeof STATUS_RULES, "stalled">> = {
  "state-lost": stateLost,
  "vm-stopped": booting.vmStopped,
  "boot-file-refused": booting.bootFileRefused,
  "node-not-booting": booting.nodeNotBooting,
  "node-boot-stuck": booting.nodeBootStuck,
  "foreign-cluster": foreignCluster,
  "pool-misses-member": poolMissesMember,
  "api-down": apiDown,
  "csr-localhost": joining.csrLocalhost,
  "csr-unissued": joining.csrUnissued,
  "csr-pending": joining.csrPending,
  "etcd-degraded": etcdDegraded,
  "node-not-joined": joining.nodeNotJoined,
  "no-cni": joining.noCni,
  "node-not-ready": joining.nodeNotReady,
  "operator-degraded": operatorDegraded,
  "version-failing": versionFailing,
  "cluster-unhealthy": clusterUnhealthy,
  "bootstrap-left-over": booting.bootstrapLeftOver,
};
