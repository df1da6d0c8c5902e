/** What a release consists of in the lab: a payload's name, and small boot images that tell what they are. */
import { sha256 } from "../../model/hash";
import { isAtLeast } from "../../model/release";
import { IMAGE_KINDS, type ImageKind } from "../../systems/boot-host/boot-files";

export const REGISTRY_HOST = "quay.io";
/** The registry redirects every layer to one of these. */
export const LAYER_HOSTS = ["cdn01", "cdn02", "cdn03", "cdn04", "cdn05", "cdn06", "cdn"].map(
  (name) => `${name}.quay.io`,
);
export const IMAGE_HOST = "images.okd.example.net";

const IMAGE_BYTES = 48 * 1024;

export interface ImageHeader {
  readonly kind: ImageKind;
  /** Such as scos-10.0.20251023-0. */
  readonly build: string;
  /** An initramfs carries the hash of its rootfs. */
  readonly rootfsSha256?: string;
}

export function releaseImageOf(release: string): string {
  return `${REGISTRY_HOST}/${release.includes("scos") ? "okd/scos-release" : "openshift/okd"}@sha256:${sha256(release)}`;
}

/** The repository of the images that the release image names. */
export function contentRepositoryOf(release: string): string {
  return `${REGISTRY_HOST}/${release.includes("scos") ? "okd/scos-content" : "openshift/okd-content"}`;
}

/** Each with the first minor version of 4.x that boots it. */
const SCOS_BUILDS = [
  [21, "scos-10.0.20260204-0"],
  [20, "scos-10.0.20251023-0"],
  [19, "scos-9.0.20250510-0"],
] as const;
const FCOS_BUILD = "fedora-coreos-39.20231101.3.0";
export const BUILDS = [...SCOS_BUILDS.map(([, build]) => build), FCOS_BUILD];

export function buildOf(release: string): string {
  return SCOS_BUILDS.find(([minor]) => isAtLeast(release, 4, minor))?.[1] ?? FCOS_BUILD;
}

export function cpuLevelOfBuild(build: string): number {
  return build.startsWith("scos-10") ? 3 : 2;
}

export function bootImage(build: string, kind: ImageKind): Buffer {
  const rootfsSha256 = kind === "initramfs" ? sha256(bootImage(build, "rootfs")) : undefined;
  const header = `${JSON.stringify({ kind, build, rootfsSha256 } satisfies ImageHeader)}\n`;
  return Buffer.concat([Buffer.from(header), Buffer.alloc(IMAGE_BYTES, sha256(header), "hex")]);
}

export function headerOf(image: Buffer): ImageHeader | undefined {
  const line = image.subarray(0, image.indexOf("\n")).toString();
  const whole = /^\{"kind":.*\}$/.test(line) && image.length === line.length + 1 + IMAGE_BYTES;
  return whole ? (JSON.parse(line) as ImageHeader) : undefined;
}

export function imageUrl(build: string, kind: ImageKind): string {
  const kernel = build.startsWith("scos") ? "kernel.x86_64" : "kernel-x86_64";
  const file = kind === "kernel" ? kernel : `${kind}.x86_64.img`;
  return `https://${IMAGE_HOST}/builds/x86_64/${build}-live-${file}`;
}

export function streamOf(release: string): object {
  const build = buildOf(release);
  const version = build.replace(/^\D+/, "");
  const pxe = IMAGE_KINDS.map((kind): [string, object] => [
    kind,
    { location: imageUrl(build, kind), sha256: sha256(bootImage(build, kind)) },
  ]);
  return {
    stream: build.startsWith("scos") ? `c${parseInt(version)}s` : "stable",
    metadata: { "last-modified": "2025-10-23T00:00:00Z", generator: "plume cosa2stream" },
    architectures: {
      x86_64: { artifacts: { metal: { release: version, formats: { pxe: Object.fromEntries(pxe) } } }, images: {} },
    },
  };
}
