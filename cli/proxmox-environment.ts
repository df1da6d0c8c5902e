/** What bpg/proxmox must be told through the environment, because it has no setting for it. */
import { join } from "node:path";
import { shellProxy } from "../model/proxy";
import type { Topology } from "../model/topology";
import { shareAuthorities } from "../systems/proxmox/live/client/bpg-trust";

export function prepareProxmoxEnvironment(topologies: readonly Topology[], stackDir: string): NodeJS.ProcessEnv {
  const caFiles = topologies.flatMap(({ site }) => site.proxmox?.caFile ?? []);
  return { ...directToProxmox(topologies), ...shareAuthorities(caFiles, process.cwd(), join(stackDir, "authorities")) };
}

/** bpg/proxmox follows the shell's proxy, which the site's own endpoints must never do. */
function directToProxmox(topologies: readonly Topology[]): NodeJS.ProcessEnv {
  const hosts = topologies
    .map(({ site }) => site.proxmox?.endpoint ?? process.env.PROXMOX_VE_ENDPOINT ?? "")
    .filter((endpoint) => URL.canParse(endpoint))
    .map((endpoint) => new URL(endpoint).hostname);
  const { httpsProxy, noProxy = [] } = shellProxy(process.env);
  if (!httpsProxy || hosts.length === 0) return {};
  const list = [...noProxy, ...hosts].join(",");
  return { NO_PROXY: list, no_proxy: list };
}
