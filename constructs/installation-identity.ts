import { Token } from "cdktf";
import type { Construct } from "constructs";
import type { Config } from "../model/attributes";
import { type Json, valueAt } from "../model/json";
import type { identityAttributes } from "../systems/okd/attributes";
import { constructError } from "./errors";

/** Reads from an install-config what cannot change without a new cluster. */
export function readIdentity(
  construct: Construct,
  { installConfig, attempt = 1 }: { readonly installConfig: Json; readonly attempt?: number },
): Config<typeof identityAttributes> {
  const text = (path: string, fallback?: string): string => {
    const value = valueAt(installConfig, path) ?? fallback;
    if (typeof value === "string" && !Token.isUnresolved(value)) return value;
    throw constructError(
      construct,
      `installConfig needs ${path} as a plain string.`,
      "Set it, and give no token there.",
    );
  };
  if ("pullSecret" in installConfig) {
    throw constructError(
      construct,
      "installConfig.pullSecret would put a secret into the synthesized output.",
      "Use pullSecretFile.",
    );
  }
  return {
    domain: `${text("metadata.name")}.${text("baseDomain").replace(/\.$/, "")}`,
    // Left out, the installer assumes 10.0.0.0/16, and the install stalls.
    machine_cidr: text("networking.machineNetwork.0.cidr"),
    cluster_cidr: text("networking.clusterNetwork.0.cidr", "10.128.0.0/14"),
    host_prefix: Number(valueAt(installConfig, "networking.clusterNetwork.0.hostPrefix") ?? 23),
    service_cidr: text("networking.serviceNetwork.0", "172.30.0.0/16"),
    attempt,
  };
}
