/** `oc login` talks to a route, whose certificate the installer's kubeconfig does not trust. */
import { parseDocument } from "yaml";
import { PATHS } from "../../kubernetes";
import { splitBundle } from "../../trust-bundle";
import type { KubernetesClient } from "./client";

const AUTHORITY = ["clusters", 0, "cluster", "certificate-authority-data"];

/** Returns the authority as PEM, or undefined until the ingress operator has published it. */
export async function routerAuthority(client: KubernetesClient): Promise<string | undefined> {
  return (await client.find<{ data?: Record<string, string> }>(PATHS.routerAuthority))?.data?.["ca-bundle.crt"];
}

/** Adds the certificates that the kubeconfig does not trust yet. */
export function withAuthority(kubeconfig: string, authority: string): string {
  const document = parseDocument(kubeconfig);
  const trusted = Buffer.from(String(document.getIn(AUTHORITY)), "base64").toString();
  const held = splitBundle(trusted);
  const missing = [...splitBundle(authority)].flatMap(([id, block]) => (held.has(id) ? [] : block));
  if (missing.length === 0) return kubeconfig;
  document.setIn(AUTHORITY, Buffer.from(missing.join("") + trusted).toString("base64"));
  return document.toString({ lineWidth: 0 });
}
