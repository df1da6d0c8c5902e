import { errorMessage } from "../../model/errors";
import type { Filesystem } from "./filesystem";
import { Nginx } from "./nginx";
import { getopt, sudo, type Command, type Outcome, type Process } from "./shell";

/** Whether Debian's mirrors can be reached through this proxy, trusting these PEM certificates. */
export type FetchPackages = (proxy: string | undefined, trusted: string[]) => boolean;

const TFTP_ROOT = "/srv/tftp";
const SOURCE = "mirror+file:/etc/apt/mirrors/debian.list";
const FOLDERS = [
  "/etc/apt/apt.conf.d",
  "/etc/cloud/cloud.cfg.d",
  "/etc/systemd",
  "/usr/local/share/ca-certificates",
  "/srv",
  "/var/log",
];

/** A Debian machine: its packages, its services and the commands that administer them. */
export class Debian {
  readonly nginx: Nginx;
  private readonly installed = new Set<string>();
  private trusted: string[] = [];
  private hasPackageLists = false;
  private tftpRunning = false;

  constructor(
    private readonly disk: Filesystem,
    private readonly fetchPackages: FetchPackages,
  ) {
    this.nginx = new Nginx(disk);
    for (const folder of FOLDERS) disk.makeFolders(folder);
  }

  /** What the cloud image's user can run, besides coreutils. */
  commands(): Record<string, Command> {
    return {
      sudo,
      "cloud-init": (args) => {
        if (getopt(args, { wait: { type: "boolean" } }).positionals.join() !== "status") throw new Error("bad usage");
        // Proxmox writes the deprecated `user` key, which cloud-init counts as a recoverable error.
        return { code: 2, stdout: "status: done\n" };
      },
      "update-ca-certificates": forRoot((args) => this.updateCertificates(args)),
      "apt-get": (args, process) => this.aptGet(args, process),
      systemctl: forRoot((args) => this.systemctl(args)),
      nginx: (args, { disk }) => {
        // /usr/sbin is not on an ordinary user's PATH.
        if (!this.installed.has("nginx") || disk.user !== "root") return { code: 127, stderr: "nginx: not found\n" };
        if (args.join() !== "-t") throw new Error(`invalid option: "${args.join(" ")}"`);
        this.nginx.check();
        return { stderr: "nginx: configuration file /etc/nginx/nginx.conf test is successful\n" };
      },
    };
  }

  /** tftpd-hpa is confined to its folder, and hands out only what everyone may read. */
  tftp(file: string): Buffer | undefined {
    const path = `${TFTP_ROOT}/${file.replace(/^\/+/, "")}`;
    if (!this.tftpRunning || !this.disk.walk(TFTP_ROOT).includes(path)) return undefined;
    return this.disk.get(path).mode & 0o004 ? Buffer.from(this.disk.read(path)) : undefined;
  }

  private updateCertificates(args: string[]): void {
    getopt(args, { fresh: { type: "boolean", short: "f" } });
    this.trusted = this.disk
      .walk("/usr/local/share/ca-certificates")
      .filter((path) => path.endsWith(".crt"))
      .flatMap((path) => this.text(path).match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n?/g) ?? []);
  }

  private aptGet(args: string[], { disk, env }: Process): Outcome {
    const { values, positionals } = getopt(args, {
      quiet: { type: "boolean", short: "q" },
      yes: { type: "boolean", short: "y" },
      option: { type: "string", short: "o", multiple: true },
      "error-on": { type: "string" },
      "no-install-recommends": { type: "boolean" },
    });
    const [action, ...names] = positionals;
    const fail = (message: string): Outcome => ({ code: 100, stderr: `E: ${message}\n` });
    if (disk.user !== "root") return fail("Could not open lock file - open (13: Permission denied)");
    const settings = this.disk.walk("/etc/apt/apt.conf.d").flatMap((path) => this.text(path).split("\n"));
    if (settings.some((line) => !/^([\w:-]+ "[^"]*";)?$/.test(line))) return fail("Syntax error in apt.conf.d");
    // The cloud image's mirrors use HTTPS, whose settings default to those of HTTP.
    const proxyFor = (scheme: string): string | undefined =>
      settings.findLast((line) => line.startsWith(`Acquire::${scheme}::Proxy `))?.split('"')[1];
    const proxy = proxyFor("https") ?? proxyFor("http");
    const online = (): boolean => this.fetchPackages(proxy, this.trusted);
    // The cloud image reads its mirrors from a list, and then only standard output has the reason.
    const attempt = `Ign:1 ${SOURCE}\n  Could not connect${proxy ? ` through ${proxy}` : ""}\n`;
    const offline = { ...fail(`Failed to fetch ${SOURCE}`), stdout: `${attempt.repeat(16)}Reading package lists...\n` };

    if (action === "update") {
      if (!online()) return values["error-on"] === "any" ? offline : { stderr: `W: Failed to fetch ${SOURCE}\n` };
      this.hasPackageLists = true;
      return {};
    }
    if (action !== "install") return fail(`Invalid operation ${action}`);
    const missing = names.filter((name) => !this.installed.has(name));
    const unknown = missing.find((name) => !this.hasPackageLists || !this.packages.has(name));
    if (unknown) return fail(`Unable to locate package ${unknown}`);
    if (missing.length === 0) return {};
    if (!values.yes) return { code: 1, stdout: "Do you want to continue? [Y/n] Abort.\n" };
    if (!online()) return offline;
    for (const name of missing) this.install(name);
    return { stderr: env.DEBIAN_FRONTEND ? "" : "debconf: unable to initialize frontend: Dialog\n" };
  }

  /** Debian starts a service as soon as it is installed. */
  install(name: string): void {
    this.packages.get(name)?.();
    this.installed.add(name);
  }

  private readonly packages = new Map<string, () => void>(
    Object.entries({
      nginx: () => {
        for (const folder of ["/etc/nginx/conf.d", "/var/www/html", "/var/log/nginx"]) this.disk.makeFolders(folder);
        this.disk.put("/etc/nginx/sites-enabled/default", "server { listen 80 default_server; root /var/www/html; }\n");
        this.nginx.load();
      },
      "tftpd-hpa": () => {
        this.disk.makeFolders(TFTP_ROOT);
        this.tftpRunning = true;
      },
      ipxe: () => {
        for (const name of ["ipxe.efi", "undionly.kpxe"]) this.disk.put(`/usr/lib/ipxe/${name}`, `iPXE ${name}\n`);
      },
    }),
  );

  private systemctl([verb = "", unit = "", ...rest]: string[]): Outcome {
    const verbs = ["start", "stop", "restart", "try-restart", "reload", "reload-or-restart"];
    if (!verbs.includes(verb) || rest.length > 0) throw new Error(`Unknown command verb '${verb}'.`);
    if (unit === "systemd-timesyncd") return {};
    if (unit === "ipxe" || !this.installed.has(unit)) {
      return { code: 5, stderr: `Failed to ${verb} ${unit}.service: Unit ${unit}.service not found.\n` };
    }
    const running = unit === "nginx" ? this.nginx.running : this.tftpRunning;
    if (verb === "reload" && !running) throw new Error(`${unit}.service is not active, cannot reload.`);
    if (verb === (running ? "start" : "try-restart")) return {};
    try {
      if (unit === "tftpd-hpa") this.tftpRunning = verb !== "stop";
      else if (verb === "stop") this.nginx.stop();
      else this.nginx.load();
      return {};
    } catch (error) {
      return { code: 1, stderr: `Job for ${unit}.service failed: ${errorMessage(error)}\n` };
    }
  }

  private text(path: string): string {
    return this.disk.read(path).toString();
  }
}

function forRoot(command: Command): Command {
  return (args, process) => {
    if (process.disk.user !== "root") throw new Error("Permission denied");
    return command(args, process);
  };
}
