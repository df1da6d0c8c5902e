import type { Config } from "../model/attributes";
import type { egressAttributes } from "../systems/boot-host/attributes";

/** The way out to the Internet. Without a proxy here, downloads follow the shell's proxy variables. */
export interface Egress {
  /** The proxy for HTTP URLs. */
  readonly httpProxy?: string;
  /** The proxy for HTTPS URLs. */
  readonly httpsProxy?: string;
  /** The addresses, networks and domains that are reached directly. */
  readonly noProxy?: readonly string[];
  /** PEM file of extra authorities, read when applying. */
  readonly trustBundleFile?: string;
}

export function renderEgress(egress: Egress = {}): Config<typeof egressAttributes> | undefined {
  const { httpProxy, httpsProxy, noProxy, trustBundleFile } = egress;
  if (!httpProxy && !httpsProxy && !trustBundleFile) return undefined;
  return { http_proxy: httpProxy, https_proxy: httpsProxy, no_proxy: noProxy, trust_bundle_file: trustBundleFile };
}
