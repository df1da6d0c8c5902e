/** This module puts an upgrade's progress into words. */
import { valueAt } from "../../model/json";
import type { ClusterVersion } from "./cluster-version";
import type { Pool } from "./health";
import { findCondition, holds } from "./kubernetes";

/** `Failing` comes and goes while the nodes restart, so it is only reported and decides nothing. */
export function describeUpgrade(version: ClusterVersion): string {
  const progress = findCondition(version, "Progressing")?.message ?? "no progress is reported";
  const failure = holds(version, "Failing") ? findCondition(version, "Failing")?.message : undefined;
  return `${progress}${failure ? ` (failing: ${failure})` : ""}`.replace(/\s+/g, " ");
}

/**
 * Returns one clause for each pool whose nodes have yet to take its config. A paused pool is left out, since it would
 * be awaited for ever.
 */
export function describePools(pools: readonly Pool[]): string[] {
  return pools.flatMap((pool) => {
    const status = (path: string): unknown => valueAt(pool.status, path);
    // Just after a new config is rendered, the status still speaks of the old one.
    const isCurrent = status("configuration.name") === pool.spec?.configuration?.name;
    if (pool.spec?.paused || (isCurrent && !holds(pool, "Degraded"))) return [];
    const count = `${Number(status("updatedMachineCount") ?? 0)}/${Number(status("machineCount") ?? 0)}`;
    const cause = ["NodeDegraded", "RenderDegraded"].find((type) => holds(pool, type));
    const trouble = cause ? ` and is degraded (${findCondition(pool, cause)?.message})` : "";
    return [`the pool ${pool.metadata.name} has updated ${count} nodes${trouble}`];
  });
}
