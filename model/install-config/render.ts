import { type Json, merge } from "../json";
import type { Topology } from "../topology";

/** OKD documents this pull secret for installs without a Red Hat account. */
export const PLACEHOLDER_PULL_SECRET = '{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}';

/** Lists the user's entries, then what OKD does not add itself: the cluster's domain and the site's own hosts. */
export function deriveNoProxy({ site, domain, bootUrl }: Topology): string[] {
  const given = site.proxy?.noProxy ?? [];
  if (given.includes("*")) return ["*"];
  const urls = [bootUrl, site.proxmox?.endpoint, site.opnsense?.endpoint];
  const hosts = urls.flatMap((url) => (url && URL.canParse(url) ? [new URL(url).hostname] : []));
  const mirrors = site.imageDigestSources.flatMap(({ mirrors }) =>
    mirrors.map((mirror) => mirror.replace(/[:/].*/, "")),
  );
  return [...new Set([...given, `.${domain}`, site.network.cidr, ...hosts, ...mirrors])];
}

/** Renders install-config.yaml without the pull secret and the trust bundle, which the provider reads from files. */
export function renderInstallConfig(topology: Topology): Json {
  const { name, baseDomain, network, proxy, sshKey, imageDigestSources, installConfig } = topology.site;
  const generated = {
    apiVersion: "v1",
    baseDomain,
    metadata: { name },
    controlPlane: { name: "master", replicas: topology.masters.length },
    // The installer makes no machines on this platform; workers join by themselves.
    compute: [{ name: "worker", replicas: 0 }],
    networking: {
      networkType: "OVNKubernetes",
      machineNetwork: [{ cidr: network.cidr }],
      clusterNetwork: [{ cidr: network.clusterCidr, hostPrefix: network.hostPrefix }],
      serviceNetwork: [network.serviceCidr],
    },
    platform: { none: {} },
    ...(sshKey && { sshKey }),
    ...(proxy && { proxy: { ...proxy, noProxy: deriveNoProxy(topology).join(",") } }),
    ...(imageDigestSources.length > 0 && { imageDigestSources }),
  };
  return merge(generated, installConfig);
}

export function withFiles(config: Json, pullSecret: string, trustBundle?: string): Json {
  const trust = trustBundle && { additionalTrustBundle: trustBundle, additionalTrustBundlePolicy: "Always" };
  return { ...trust, ...config, pullSecret };
}
