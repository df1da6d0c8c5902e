/** Where a release's container images come from, and which of them a site's mirrors stand in for. */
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
  /** Holds the release image, which only names the other images. */
  readonly release: string;
  readonly content: string;
}

export function releaseRepositories(release: string): ReleaseRepositories {
  return isCentosBased(release)
    ? { release: `${QUAY}/okd/scos-release`, content: `${QUAY}/okd/scos-content` }
    : { release: `${QUAY}/openshift/okd`, content: `${QUAY}/openshift/okd-content` };
}

/** The hosts to which a registry redirects the download of a layer. */
export function layerHosts(registry: string): string[] {
  return registry === QUAY ? ["", "01", "02", "03", "04", "05", "06"].map((number) => `cdn${number}.${QUAY}`) : [];
}

/** The entries that the installer gets, which `installConfig` can replace. Another rule reports a malformed one. */
export function mirrorEntries(topology: Topology): MirrorEntry[] {
  const { imageDigestSources, imageContentSources } = renderInstallConfig(topology);
  return [imageDigestSources, imageContentSources]
    .flat()
    .flatMap((entry) => (entry ? (mirrorEntry.loose().safeParse(entry).data ?? []) : []));
}

/** As in containers-registries.conf, a source is a repository, a path above one, or `*.DOMAIN`. */
export function isMirrored(repository: string, entries: readonly MirrorEntry[]): boolean {
  const [registry = ""] = repository.split("/");
  const covers = (source: string): boolean =>
    source.startsWith("*.") ? registry.endsWith(source.slice(1)) : `${repository}/`.startsWith(`${source}/`);
  return entries.some(({ source, mirrors }) => mirrors.length > 0 && covers(source));
}
