/** An app may give a token at these keys, because no name, address or script is derived from them at synthesis. */

/** A key names the group of live checks that would test its stand-in in place of the real value. */
export type CheckGroup = "proxmox" | "opnsense" | "network" | "boot";

export interface TokenKey {
  /** The rules see this value in the token's place. Without it, they see the key's default. */
  readonly standIn?: string | number;
  readonly misleads?: CheckGroup;
}

const SOME_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
const SOME_URL = "http://token.invalid";
const POOL = String.raw`(controlPlane|workers|pools\.[^.]+)`;
const NODE = String.raw`(bootstrap|${POOL}\.nodes\.[^.]+\.?)`;

const KEYS: readonly (readonly [pattern: string, key: TokenKey])[] = [
  ["sshKey", { standIn: SOME_KEY }],
  ["release", { standIn: "4.19.0-okd-scos.15", misleads: "network" }],
  [String.raw`pullSecretFile|manifestsDir|timeouts\.\w+`, {}],
  [String.raw`(identityProviders\..+|certificates\.\w+)\.\w+File`, { standIn: "token" }],
  [String.raw`identityProviders\..+\.clientId|admins\.\d+|registry\.storage\.claim`, { standIn: "token" }],
  [String.raw`identityProviders\..+\.issuer`, { standIn: "https://token.invalid" }],
  [String.raw`registry\.storage\.nfs`, { standIn: "token.invalid:/token" }],
  [String.raw`registry\.storage\.sizeGiB`, {}],
  ["trustBundleFile", { misleads: "network" }],
  [String.raw`proxy\.https?Proxy|bootIso\.url`, { standIn: SOME_URL, misleads: "network" }],
  [String.raw`bootIso\.sha256|bootHost\.(imageUrl|imageSha512)`, { misleads: "network" }],
  [String.raw`bootHost\.(sshKeyFile|hostKey)`, { misleads: "boot" }],
  [String.raw`bootHost\.root`, { standIn: "/token", misleads: "boot" }],
  [String.raw`proxmox\.(endpoint|vlan|cpuType|pool)`, { misleads: "proxmox" }],
  [String.raw`proxmox\.(node|datastore|imageDatastore|bridge)`, { standIn: "token", misleads: "proxmox" }],
  [String.raw`(${NODE}|${POOL})\.(cores|memoryMiB|diskGiB)`, { misleads: "proxmox" }],
  [String.raw`(${NODE}|${POOL})\.datastore`, { standIn: "token", misleads: "proxmox" }],
  [String.raw`(${NODE}|${POOL})\.dataDisksGiB\.\d+`, { standIn: 1, misleads: "proxmox" }],
  [String.raw`(${NODE}|bootHost)\.(vmId|proxmoxNode)`, { misleads: "proxmox" }],
  [String.raw`networks\.[^.]+\.bridge`, { standIn: "token", misleads: "proxmox" }],
  [String.raw`opnsense\.(peer\.)?(endpoint|fingerprint|caFile)`, { misleads: "opnsense" }],
  [String.raw`opnsense\.vhid`, { standIn: 1, misleads: "opnsense" }],
  [String.raw`opnsense\.interface`, { standIn: "token", misleads: "opnsense" }],
];

const PATTERNS = KEYS.map(([pattern, key]) => [new RegExp(`^(${pattern})$`), key] as const);

/** Returns undefined for a key that must have a plain value. */
export function findTokenKey(path: string): TokenKey | undefined {
  return PATTERNS.find(([pattern]) => pattern.test(path))?.[1];
}
