import { mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";

export interface Credentials {
  readonly PROXMOX_VE_API_TOKEN: string;
  readonly OPNSENSE_API_KEY: string;
  readonly OPNSENSE_API_SECRET: string;
}

export interface EnvironmentProps {
  readonly dir: string;
  readonly credentials: Credentials;
  readonly ports: Readonly<Record<"seam" | "proxmox" | "opnsense", number> & { peer?: number }>;
  readonly caFile: string;
  /** The fingerprints of existing boot hosts, by HOST:PORT. */
  readonly hostKeys: readonly (readonly [address: string, fingerprint: string])[];
  readonly installerFolder?: string;
  readonly agentSocket: string;
}

const PROXY_VARIABLES = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"].flatMap((name) => [
  name,
  name.toUpperCase(),
]);

/** This process's environment, with everything that could lead to a real site replaced. */
export function labEnvironment(props: EnvironmentProps): NodeJS.ProcessEnv {
  const { dir, credentials, ports, caFile, hostKeys, installerFolder, agentSocket } = props;
  const folder = (name: string): string => {
    mkdirSync(join(dir, name), { recursive: true });
    return join(dir, name);
  };
  const seam = `http://127.0.0.1:${ports.seam};ca=${caFile}`;
  // A host key on the catch-all entry would also be pinned for a created boot host, whose key is its own.
  const entries = [...hostKeys.map(([address, key]) => `${address}=${seam};hostkey=${key}`), `*=${seam};datagrams`];
  const inherited = Object.entries(process.env).filter(([name]) => !/^(PROXMOX_VE|OPNSENSE)_/.test(name));
  return {
    ...Object.fromEntries(inherited),
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, ""])),
    ...credentials,
    PROXMOX_VE_ENDPOINT: `https://127.0.0.1:${ports.proxmox}`,
    OPNSENSE_URI: `https://127.0.0.1:${ports.opnsense}`,
    ...(ports.peer && { OPNSENSE_PEER_URI: `https://127.0.0.1:${ports.peer}` }),
    OKD_SITE_CONNECT_TO: entries.join(),
    PATH: [installerFolder, process.env.PATH].filter(Boolean).join(delimiter),
    XDG_CACHE_HOME: folder("cache"),
    TMPDIR: folder("tmp"),
    SSH_AUTH_SOCK: agentSocket,
  };
}
