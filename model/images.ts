/** This module knows where a release's container images come from, and which of them a site's mirrors cover. */
import { renderInstallConfig } from "./install-config/render";
import { isCentosBased } from "./release";
import { mirrorEntry } from "./site/schema";
import type { Topology } from "./topology";

export interface MirrorEntry {
  readonly source: string;
  readonly mirrors: readonly string[];
}

const QUAY = "quay.io";

export interface ReleaseRepositories {
  /** This repository holds the release image, which only names the other images. */
  readonly release: string;
  readonly content: string;
}

export function releaseRepositories(release: string): ReleaseRepositories {
  return isCentosBased(release)
    ? { release: `${QUAY}/okd/scos-release`, content: `${QUAY}/okd/scos-content` }
    : { release: `${QUAY}/openshift/okd`, content: `${QUAY}/openshift/okd-content` };
}

/** Lists the hosts to which a registry redirects the download of a layer. */
export function layerHosts(registry: string): string[] {
  return registry === QUAY ? ["", "01", "02", "03", "04", "05", "06"].map((number) => `cdn${number}.${QUAY}`) : [];
}

/**
 * Lists the mirrors that the installer gets, which `installConfig` can replace. A malformed entry is left out, since
 * another rule reports it.
 */
export function mirrorEntries(topology: Topology): MirrorEntry[] {
  const { imageDigestSources, imageContentSources } = renderInstallConfig(topology);
  return [imageDigestSources, imageContentSources]
    .flat()
    .flatMap((entry) => (entry ? (mirrorEntry.loose().safeParse(entry).data ?? []) : []));
}

/** As in containers-registries.conf, a source is a repository or a path above one. */
export function isMirrored(repository: string, entries: readonly MirrorEntry[]): boolean {
  const covers = (source: string): boolean => `${repository}/`.startsWith(`${source}/`);
  return entries.some(({ source, mirrors }) => mirrors.length > 0 && covers(source));
}
