/** Ignition, and the pull of the release that follows it. */
import { X509Certificate } from "node:crypto";
import { sha256, sha512 } from "../../model/hash";
import { valueAt } from "../../model/json";
import { BAD_RELEASES } from "../../model/release";
import type { Payload } from "../cluster/payload";
import { type IgnitionConfig, filesIn, fromDataUrl } from "../ignition";
import { buildOf, releaseImageOf } from "../installer/release";
import { isSignedBy } from "../pki";
import type { Link } from "./link";
import { requirePrivateProfiles } from "./profiles";
import { pullImages } from "./pull";
import { Stall } from "./stall";

const MAX_DEPTH = 10;

/** The files of a config and of all that it merges. On a conflict the merged child wins. */
export function runIgnition(text: string, link: Link, inherited: string[] = [], depth = 0): Record<string, string> {
  const config = parseConfig(text);
  if (depth > MAX_DEPTH) throw new Stall("Ignition: the configs merge each other", true);
  const own = config.ignition?.security?.tls?.certificateAuthorities ?? [];
  const authorities = [...inherited, ...own.map(({ source }) => fromDataUrl(source))];
  requirePrivateProfiles(config.storage?.files ?? []);
  const files = filesIn(config);
  for (const { source, verification } of config.ignition?.config?.merge ?? []) {
    const trusts = (certificate: string): boolean =>
      authorities.some((authority) => isSignedBy(certificate, authority)) &&
      new X509Certificate(certificate).checkHost(new URL(source).hostname) !== undefined;
    const body = source.startsWith("data:") ? fromDataUrl(source) : link.download(source, { trusts }).toString();
    const hash = verification?.hash;
    if (hash && hash !== (hash.startsWith("sha256-") ? `sha256-${sha256(body)}` : `sha512-${sha512(body)}`)) {
      throw new Stall(`Ignition: hash verification failed for ${source}`, true);
    }
    Object.assign(files, runIgnition(body, link, authorities, depth + 1));
  }
  return files;
}

/** Ignition ignores a key that the config's version does not have, and refuses a list with a duplicate. */
export function readKernelArguments(text: string): string[] {
  const config = parseConfig(text);
  const given = (valueAt(config, "kernelArguments.shouldExist") ?? []) as string[];
  if (new Set(given).size < given.length) throw new Stall("Ignition: duplicate entry defined in kernelArguments", true);
  return (config.ignition?.version ?? "") < "3.3.0" ? [] : given;
}

function parseConfig(text: string): IgnitionConfig {
  let config: IgnitionConfig | null;
  try {
    config = JSON.parse(text) as IgnitionConfig | null;
  } catch {
    throw new Stall("Ignition: the config is not valid JSON", true);
  }
  if (config && /^3\.[0-5]\.0$/.test(config.ignition?.version ?? "")) return config;
  throw new Stall("Ignition: unsupported config version", true);
}

/** Stricter than a real cluster, which lets a somewhat older image in, so that a stale boot host always shows. */
export function requireBootImage(build: string, releases: readonly string[]): void {
  if (!releases.some((release) => buildOf(release) === build))
    throw new Stall(`node-image-pull: ${build} is not the boot image of ${releases.join(" or ")}`);
}

/** Reaches the release's registry or a mirror of it, by the route that the install-config sets. */
export function pullRelease(payload: Payload, link: Link, systemAuthority: string): void {
  const { release, releaseImage, installConfig } = payload;
  const { additionalTrustBundle, pullSecret } = installConfig;
  const auths = Object.values(valueAt(JSON.parse(pullSecret), "auths") ?? {}).map((entry) => valueAt(entry, "auth"));
  if (auths.some((auth) => typeof auth === "string" && !Buffer.from(auth, "base64").includes(":"))) {
    throw new Stall("the pull secret has illegal base64 data");
  }
  const authorities = [
    systemAuthority,
    ...(additionalTrustBundle?.match(/-----BEGIN[^]+?END CERTIFICATE-----/g) ?? []),
  ];
  const trusts = (certificate: string): boolean => authorities.some((authority) => isSignedBy(certificate, authority));
  pullImages(payload, link, trusts);
  if (releaseImage !== releaseImageOf(release)) throw new Stall(`cannot pull ${releaseImage}: manifest unknown`);
  if (BAD_RELEASES.has(release)) throw new Stall(`bootkube loops: ${BAD_RELEASES.get(release)}`);
}
