import { cpuLevelOfType } from "../cpu";
import { type Finding, error, warning } from "../findings";
import { requiredCpuLevel } from "../release";
import type { Topology } from "../topology";

export function* installRules(topology: Topology): Generator<Finding> {
  const { release, proxmox, proxy, sshKey, imageDigestSources } = topology.site;
  const level = proxmox && topology.nodes.some(({ vm }) => vm) ? cpuLevelOfType(proxmox.cpuType) : undefined;
  if (level !== undefined && level < requiredCpuLevel(release)) {
    const needed = `x86-64-v${requiredCpuLevel(release)}`;
    yield error(
      "cpu-type",
      "proxmox.cpuType",
      `${proxmox?.cpuType} is an x86-64-v${level} CPU, and ${release} needs ${needed}.`,
      `Use host or ${needed}.`,
    );
  }
  if (!sshKey)
    yield warning(
      "ssh-key",
      "sshKey",
      "is missing, so nobody can log in to a node to read its logs.",
      "Add your public key.",
    );
  if (proxy && !proxy.httpProxy && !proxy.httpsProxy)
    yield error("proxy", "proxy", "names no proxy.", "Give httpProxy, httpsProxy or both.");
  if (proxy?.httpProxy && !proxy.httpsProxy)
    yield warning(
      "proxy",
      "proxy.httpsProxy",
      "is missing, and images are pulled over HTTPS.",
      "Set it; it is usually the same as httpProxy.",
    );
  if (proxy && proxy.noProxy.length > 1 && proxy.noProxy.includes("*"))
    yield error("no-proxy", "proxy.noProxy", "holds * beside other entries.", "Give * alone, or leave it out.");
  for (const [index, { mirrors }] of imageDigestSources.entries()) {
    if (mirrors.length === 0)
      yield error("mirror", `imageDigestSources.${index}.mirrors`, "is empty.", "List at least one mirror.");
  }
}
