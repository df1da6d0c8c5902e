/** Lets a site's props hold tokens at the keys from which nothing else is derived. */
import { Token } from "cdktf";
import { isJsonObject, merge, valueAt } from "../../model/render/install-config";
import type { Site } from "../../model/site/schema";

/** What the rules see in a token's place. */
const STAND_INS: Readonly<Record<string, string | number | null>> = {
  sshKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
  pullSecretFile: null,
  "proxmox.endpoint": null,
  "proxmox.node": "token",
  "proxmox.datastore": "token",
  "proxmox.imageDatastore": "token",
  "proxmox.bridge": "token",
  "proxmox.vlan": null,
  "opnsense.endpoint": null,
  "opnsense.fingerprint": null,
  "opnsense.interface": "token",
};

export interface WithoutTokens {
  readonly plain: object;
  /** Puts the tokens back. */
  readonly restore: (site: Site) => Site;
  /** Keys whose token was replaced. */
  readonly replaced: readonly string[];
  /** Keys that hold a token and may not. */
  readonly misplaced: readonly string[];
}

const patchAt = (path: string, value: unknown): Record<string, unknown> =>
  path.split(".").reduceRight<unknown>((inner, key) => ({ [key]: inner }), value) as Record<string, unknown>;

export function withoutTokens(props: Record<string, unknown>): WithoutTokens {
  const paths = [...tokenPaths(props, [])];
  const allowed = paths.filter((path) => path in STAND_INS);
  return {
    plain: allowed.reduce((site, path) => merge(site, patchAt(path, STAND_INS[path])), props),
    restore: (site) => allowed.reduce((whole, path) => merge(whole, patchAt(path, valueAt(props, path))) as Site, site),
    replaced: allowed,
    misplaced: paths.filter((path) => !(path in STAND_INS)),
  };
}

function* tokenPaths(value: unknown, path: string[]): Generator<string> {
  if (value === undefined || value === null) return;
  if (Token.isUnresolved(value)) yield path.join(".");
  else if (isJsonObject(value) || Array.isArray(value)) {
    for (const [key, inner] of Object.entries(value)) yield* tokenPaths(inner, [...path, key]);
  }
}
