/** This module says when a plan starts a cluster that is shut down, or finishes such a start. */
import { isJsonObject } from "../model/json";
import { cluster } from "../systems/okd/attributes";
import { shortName } from "../systems/okd/restart";
import { describeClusterStart } from "../systems/okd/returning";
import type { Change } from "./change";
import type { ResourceChange } from "./plan";

export const START_KIND = "start cluster";

/** A single VM that is off needs no line here, since its own says that it is powered on. */
export function listClusterStarts(resources: readonly ResourceChange[]): Change[] {
  return resources.flatMap(({ type, action, before }): Change[] => {
    const away = type === cluster.type && action === "change" ? before?.nodes_away : undefined;
    if (!isJsonObject(away)) return [];
    const domain = Object.keys(away)[0]?.replace(/^[^.]*\./, "") ?? "";
    const common = { group: "Cluster", subject: domain, kind: START_KIND, drift: false } as const;
    const details = describeClusterStart(away);
    // Someone may have stopped it for a reason, such as work on its storage, so a gate on the risk must notice.
    if (details)
      return [{ ...common, risk: "disruptive", summary: `starts the cluster ${domain}, which is shut down`, details }];
    const returning = Object.keys(away).filter((name) => away[name] === "returning");
    if (returning.length === 0) return [];
    return [
      {
        ...common,
        risk: "low",
        summary: `brings ${returning.map(shortName).join(", ")} back into service`,
        details: ["Expired certificates are renewed, and the cordons that `okd-site stop` set are lifted."],
      },
    ];
  });
}
