import { type KubeNode, type KubeObject, PATHS, isInstalled } from "../../kubernetes";
import type { KubernetesClient } from "../client/client";
import { type Bootstrap, readBootstrap } from "../client/progress";

export type Phase = "waiting for the API" | "bootstrapping" | "installing" | "installed";

export interface Progress {
  readonly phase: Phase;
  readonly nodes: readonly KubeNode[];
  readonly operators: readonly KubeObject[];
  readonly version?: KubeObject;
}

/** Reads where an install stands from its API. */
export async function readProgress(client: KubernetesClient, bootstrap?: Bootstrap): Promise<Progress> {
  const silent = { phase: "waiting for the API", nodes: [], operators: [] } as const;
  const { state } = bootstrap ?? (await readBootstrap(client));
  if (state === "unknown") return silent;
  try {
    const [nodes, operators, version] = await Promise.all([
      client.list<KubeNode>(PATHS.nodes),
      client.list<KubeObject>(PATHS.operators),
      client.find<KubeObject>(PATHS.version),
    ]);
    return {
      phase: state !== "complete" ? "bootstrapping" : isInstalled(version) ? "installed" : "installing",
      nodes,
      operators,
      version,
    };
  } catch {
    return silent;
  }
}
