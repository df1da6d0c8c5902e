/** This module holds what is known about OKD's releases. */

/** `init` proposes the last build of 4.x, from which 5.0 is one upgrade away. docs/site-file.md says why. */
export const DEFAULT_RELEASE = "4.22.0-okd-scos.10";

export function isAtLeast(release: string, major: number, minor: number): boolean {
  const [first = 0, second = 0] = release.split(".").map(Number);
  return first > major || (first === major && second >= minor);
}

/** Returns a release's minor version, such as 4.20. */
export const minorVersion = (release: string): string => release.split(".", 2).join(".");

export const isSameMinor = (release: string, other: string): boolean => minorVersion(release) === minorVersion(other);

/** Orders OKD's tags as the cluster does, by semver. That puts a preview such as scos.ec.3 after scos.10. */
export const isOlder = (release: string, other: string): boolean =>
  release.localeCompare(other, "en", { numeric: true }) < 0;

/** Returns the minor version to which a release can be upgraded. */
export function nextMinorVersion(release: string): string {
  const [major = 0, minor = 0] = release.split(".").map(Number);
  return minorVersion(release) === "4.22" ? "5.0" : `${major}.${minor + 1}`;
}

/** Returns the x86-64 level that the release's node OS needs. */
export function requiredCpuLevel(release: string): 2 | 3 {
  return isAtLeast(release, 4, 20) ? 3 : 2;
}

/** These releases cannot bootstrap, each for the reason given. */
export const BAD_RELEASES: ReadonlyMap<string, string> = new Map([
  ["4.19.0-okd-scos.19", "its payload holds an operator image from 4.17 (okd-project/okd#2293)"],
  ["4.17.0-okd-scos.0", "its bootstrap node tries to pull a placeholder release (okd-project/okd#2231)"],
]);

/** These releases install, but OKD's update service lets no cluster move to them. */
export const WITHDRAWN_RELEASES: readonly string[] = ["4.22.0-okd-scos.4", "4.22.0-okd-scos.5", "4.22.0-okd-scos.6"];

/** Tells whether the nodes run CentOS Stream CoreOS rather than Fedora CoreOS. */
export const isCentosBased = (release: string): boolean => release.includes("scos");

/**
 * Lists the GitHub repositories that may have a release, the likelier first. CentOS-based builds had one of their own,
 * and moved to the main one during 4.18, with exceptions on both sides.
 */
export function listPublishers(release: string): [string, ...string[]] {
  const [main, centos] = ["okd-project/okd", "okd-project/okd-scos"];
  if (!isCentosBased(release)) return [main];
  return isAtLeast(release, 4, 19) || /^4\.18\.0-okd-scos\.(9|10)$/.test(release) ? [main, centos] : [centos, main];
}

export function installerUrls(
  release: string,
  platform: string,
  arch: string,
  publisher = listPublishers(release)[0],
): { archive: string; checksums: string; name: string } {
  const system = `${platform === "darwin" ? "mac" : "linux"}${arch === "arm64" ? "-arm64" : ""}`;
  const folder = `https://github.com/${publisher}/releases/download/${release}`;
  const name = `openshift-install-${system}-${release}.tar.gz`;
  return { name, archive: `${folder}/${name}`, checksums: `${folder}/sha256sum.txt` };
}
