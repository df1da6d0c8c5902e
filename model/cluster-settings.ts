/** The settings that the installer gives a cluster, and that a managed cluster goes on following. */
import { type State, bool, list, object, optional, required, string } from "./attributes";
import { type Json, isJsonObject, valueAt } from "./json";
import { isSame } from "./review/values";

/** No value is a secret: the files and the proxy's login are read only where they are compared or applied. */
export const settingsAttributes = {
  ssh_key: optional(string),
  proxy: optional(object({ http_proxy: optional(string), https_proxy: optional(string), no_proxy: optional(string) })),
  trust_bundle_file: optional(string),
  /** This is a bundle that install-config holds itself. It takes the file's place. */
  trust_bundle: optional(string),
  /** The cluster's own components use the bundle only while there is a proxy. */
  trust_proxy_only: optional(bool),
  pull_secret_file: optional(string),
  mirrors: required(list(object({ source: required(string), mirrors: required(list(string)) }))),
  ntp_servers: required(list(string)),
  manifests_dir: optional(string),
};

export type Settings = State<typeof settingsAttributes>;

/** Each key of the site file has these attributes. */
const ATTRIBUTES = {
  sshKey: ["ssh_key"],
  proxy: ["proxy"],
  trustBundleFile: ["trust_bundle_file", "trust_bundle", "trust_proxy_only"],
  pullSecretFile: ["pull_secret_file"],
  imageDigestSources: ["mirrors"],
  "network.ntpServers": ["ntp_servers"],
  manifestsDir: ["manifests_dir"],
} as const satisfies Record<string, readonly (keyof Settings)[]>;

export type SettingKey = keyof typeof ATTRIBUTES;
export const SETTING_KEYS = Object.keys(ATTRIBUTES) as SettingKey[];

export interface SettingSources {
  readonly trustBundleFile?: string | null;
  readonly pullSecretFile?: string | null;
  readonly manifestsDir?: string | null;
  readonly ntpServers?: readonly string[];
}

export function deriveSettings(installConfig: Readonly<Json>, sources: SettingSources = {}): Settings {
  const text = (path: string): string | null => {
    const value = valueAt(installConfig, path);
    return typeof value === "string" && value !== "" ? value : null;
  };
  const [http_proxy, https_proxy] = [text("proxy.httpProxy"), text("proxy.httpsProxy")];
  const trust_bundle = text("additionalTrustBundle");
  const policy = text("additionalTrustBundlePolicy") ?? (trust_bundle && !sources.trustBundleFile && "Proxyonly");
  return {
    ssh_key: text("sshKey"),
    proxy: (http_proxy ?? https_proxy) ? { http_proxy, https_proxy, no_proxy: text("proxy.noProxy") } : null,
    trust_bundle_file: sources.trustBundleFile ?? null,
    trust_bundle,
    trust_proxy_only: policy === "Proxyonly" || null,
    pull_secret_file: sources.pullSecretFile ?? null,
    mirrors: [installConfig.imageDigestSources ?? []]
      .flat()
      .filter(isJsonObject)
      .map(({ source, mirrors }) => ({ source: String(source), mirrors: [mirrors ?? []].flat().map(String) })),
    ntp_servers: [...(sources.ntpServers ?? [])],
    manifests_dir: sources.manifestsDir ?? null,
  };
}

/** Either side may come from a plan, and hold unknown values. */
export function listChangedKeys(before: unknown, after: unknown): SettingKey[] {
  return SETTING_KEYS.filter((key) =>
    ATTRIBUTES[key].some((name) => !isSame(valueAt(before, name), valueAt(after, name))),
  );
}
