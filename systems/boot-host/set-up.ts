import { posix } from "node:path";
import { SiteError } from "../../model/errors";
import { accessSteps } from "./access";
import { BOOT_HOST_ACCESS_LOG, BOOT_HOST_ROOT, BOOT_HOST_USER, TFTP_FILES } from "./layout";
import { nginxSite } from "./nginx";
import { REBUILD, type SetUpStep, asRoot, file } from "./steps";

export interface SetUpOptions {
  /** Only this address may fetch bootstrap.ign. */
  readonly bootstrapIp: string;
  /** If this is true, the host also serves iPXE by TFTP. */
  readonly tftp: boolean;
  readonly proxy?: { readonly httpProxy?: string; readonly httpsProxy?: string };
  /** The host trusts these PEM certificates besides Debian's. */
  readonly trustBundle?: string;
  readonly ntpServers?: readonly string[];
  /** These public keys may log in besides the deploy's own. */
  readonly sshKeys?: readonly string[];
}

const APT_PROXY = "/etc/apt/apt.conf.d/90okd-site-proxy";
const TRUST_BUNDLE = "/usr/local/share/ca-certificates/okd-site.crt";
const TIME_SERVERS = "/etc/systemd/timesyncd.conf.d/okd-site.conf";
export const NGINX_SITE = "/etc/nginx/conf.d/okd-site.conf";
const TFTP_ROOT = "/srv/tftp";
const CLOUD_INIT_WARNED = 2;
const NO_SUCH_UNIT = 5;

/** Lists the commands that turn a Debian 12 or 13 cloud image into the boot host. Running them again is harmless. */
export function setUpSteps(options: SetUpOptions): SetUpStep[] {
  return [
    // These come first, so that the operator can log in to see why a later step failed.
    ...accessSteps(options.sshKeys),
    {
      ...asRoot("finish its first boot", "cloud-init", "status", "--wait"),
      tolerated: [CLOUD_INIT_WARNED],
      remedy: `Log in as ${BOOT_HOST_USER} with the site's sshKey, and read /var/log/cloud-init-output.log. Then ${REBUILD}.`,
    },
    ...timeSteps(options.ntpServers ?? []),
    ...optionalFile("store the trust bundle", TRUST_BUNDLE, "0644", options.trustBundle),
    asRoot("load the trust bundle", "update-ca-certificates", "--fresh"),
    ...optionalFile("store the proxy settings", APT_PROXY, "0600", aptProxy(options.proxy)),
    ...packageSteps(options.tftp ? ["nginx", "tftpd-hpa", "ipxe"] : ["nginx"]),
    ...(options.tftp ? tftpSteps() : []),
    ...nginxSteps(options.bootstrapIp),
  ];
}

function optionalFile(purpose: string, path: string, mode: string, content: string | undefined): SetUpStep[] {
  return content ? file(purpose, path, mode, `${content.trim()}\n`) : [asRoot(purpose, "rm", "-f", path)];
}

function timeSteps(servers: readonly string[]): SetUpStep[] {
  const purpose = "set its time servers";
  const odd = servers.find((server) => !/^[\w.:-]+$/.test(server));
  if (odd !== undefined) {
    throw new SiteError(
      `The time server ${JSON.stringify(odd)} is not a host name or an address.`,
      "List each server on its own, without options.",
    );
  }
  const settings = servers.length > 0 ? `[Time]\nNTP=${servers.join(" ")}` : undefined;
  return [
    ...optionalFile(purpose, TIME_SERVERS, "0644", settings),
    { ...asRoot(purpose, "systemctl", "try-restart", "systemd-timesyncd"), tolerated: [NO_SUCH_UNIT] },
  ];
}

function aptProxy({ httpProxy, httpsProxy }: NonNullable<SetUpOptions["proxy"]> = {}): string {
  // The image decides which scheme its mirrors use, so one proxy stands in for the other.
  const proxies = { http: httpProxy || httpsProxy, https: httpsProxy || httpProxy };
  // apt.conf has no escapes, but apt decodes percent signs in a URL.
  const quoted = (url: string): string => `"${url.replace(/["\\\s]/g, encodeURIComponent)}"`;
  return Object.entries(proxies)
    .flatMap(([scheme, url]) => (url ? [`Acquire::${scheme}::Proxy ${quoted(url)};`] : []))
    .join("\n");
}

function packageSteps(packages: string[]): SetUpStep[] {
  const remedy =
    "The boot host needs Debian's package mirrors once. Check its gateway and DNS server, and the site's proxy and " +
    "trust bundle. Without such access, point bootHost at an existing web server.";
  const apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-o", "DPkg::Lock::Timeout=300"];
  return [
    // Without --error-on, apt reports success when no mirror answers.
    asRoot("fetch the package lists", ...apt, "--error-on=any", "update"),
    asRoot(`install ${packages.join(", ")}`, ...apt, "-y", "--no-install-recommends", "install", ...packages),
  ].map((step) => ({ ...step, remedy }));
}

function tftpSteps(): SetUpStep[] {
  const purpose = "serve iPXE by TFTP";
  return [
    // The files are copied, since the server is confined to its folder and cannot follow a link out of it.
    ...Object.values(TFTP_FILES).map((name) =>
      asRoot(purpose, "install", "-D", "-m", "0644", `/usr/lib/ipxe/${name}`, `${TFTP_ROOT}/${name}`),
    ),
    asRoot(purpose, "systemctl", "start", "tftpd-hpa"),
  ];
}

function nginxSteps(bootstrapIp: string): SetUpStep[] {
  const purpose = "configure nginx";
  return [
    asRoot("create the web root", "install", "-d", "-m", "0755", "-o", BOOT_HOST_USER, BOOT_HOST_ROOT),
    asRoot("create the log folder", "install", "-d", "-m", "0755", posix.dirname(BOOT_HOST_ACCESS_LOG)),
    ...file(purpose, NGINX_SITE, "0644", nginxSite(bootstrapIp)),
    asRoot(purpose, "rm", "-f", "/etc/nginx/sites-enabled/default"),
    asRoot(purpose, "nginx", "-t"),
    asRoot("open the access log for reading", "chmod", "0644", BOOT_HOST_ACCESS_LOG),
    asRoot("reload nginx", "systemctl", "reload-or-restart", "nginx"),
  ];
}
