import { execFile } from "node:child_process";
import { mkdirSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { SiteError } from "../../model/errors";
import { programPath } from "../../model/package";
import type { Clock } from "../clock";
import { findEngine, findProgram, kindOf, PLATFORM } from "./engine";
import { launcherScript, wrapperScript } from "./scripts";

export { type EngineKind, findEngine } from "./engine";

const PROXMOX = { source: "bpg/proxmox", version: "0.111.1" };
const BUNDLED_SOURCE = "cdktf-okd-site.invalid/okd/okdsite";

/** A registry provider that is served from this machine. */
export interface LocalProvider {
  /** Such as `hashicorp/null`. */
  readonly source: string;
  readonly version: string;
  readonly binary: string;
}

export interface WorkspaceProps {
  /** Holds everything that the run writes. */
  readonly dir: string;
  /** The HTTP CONNECT proxy that is the Proxmox provider's only way out. */
  readonly proxyUrl: string;
  /** The CA that the Proxmox provider trusts. */
  readonly caFile: string;
  readonly clock: Clock;
  /** The path of Terraform or OpenTofu. @default - what `findEngine` finds */
  readonly engine?: string;
  /** @default - other providers come from their registry */
  readonly providers?: readonly LocalProvider[];
  /** The environment to build on. @default process.env */
  readonly env?: NodeJS.ProcessEnv;
}

export interface Workspace {
  /** A whole environment, under which `cdktf` and the engine work on the lab. */
  readonly env: NodeJS.ProcessEnv;
  readonly proxmoxProvider: "real" | "stand-in";
  /** The engine's wrapper. */
  readonly engine: string;
  /** Takes the place of `cdktf.out`. */
  readonly outDir: string;
  /** Holds `<stack>.tfstate`. */
  readonly stateDir: string;
}

function write(path: string, content: string, mode = 0o644): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, content, { mode });
  renameSync(`${path}.new`, path);
  return path;
}

/** The host that the engine puts before a short provider address. Terraform's and OpenTofu's differ. */
async function defaultRegistry(engine: string, scratch: string, env: NodeJS.ProcessEnv): Promise<string> {
  write(join(scratch, "main.tf.json"), JSON.stringify({ terraform: { required_providers: { proxmox: PROXMOX } } }));
  const { stdout } = await promisify(execFile)(engine, ["providers", "-no-color"], { cwd: scratch, env });
  const host = /provider\[([^/\]]+)\//.exec(stdout)?.[1];
  if (!host)
    throw new SiteError(`${engine} does not answer like Terraform or OpenTofu.`, "Check TERRAFORM_BINARY_NAME.");
  return host;
}

function cliConfig(mirror: string, sources: readonly string[]): string {
  return `provider_installation {
  filesystem_mirror {
    path    = ${JSON.stringify(mirror)}
    include = ${JSON.stringify(sources)}
  }
  filesystem_mirror {
    path    = "terraform.d/plugins"
    include = ["${BUNDLED_SOURCE}"]
  }
  direct {
    exclude = ${JSON.stringify([...sources, BUNDLED_SOURCE])}
  }
}
`;
}

function realProxmoxProvider(env: NodeJS.ProcessEnv): string | undefined {
  const named = env.OKD_SITE_LAB_PROXMOX_PROVIDER;
  const path = named ? findProgram(resolve(named), env) : undefined;
  if (named && !path) {
    throw new SiteError(
      `OKD_SITE_LAB_PROXMOX_PROVIDER is ${named}, which is not a program.`,
      `Point it at the binary of ${PROXMOX.source} ${PROXMOX.version}, or unset it to use the lab's stand-in.`,
    );
  }
  return path;
}

/** The variables that make Node processes follow the clock. */
function shareClock(clock: Clock, file: string, nodeOptions = ""): NodeJS.ProcessEnv {
  write(file, String(clock.now().getTime() - Date.now()));
  clock.onAdvance((offsetMs) => write(file, String(offsetMs)));
  const preload = JSON.stringify(programPath("lab-clock"));
  return { OKD_SITE_LAB_CLOCK: file, NODE_OPTIONS: `${nodeOptions} --require ${preload}`.trim() };
}

/** Prepares a folder in which deploys run against the lab, apart from the project's state, output and plugins. */
export async function createWorkspace(props: WorkspaceProps): Promise<Workspace> {
  const { env: base = process.env, providers = [] } = props;
  const realEngine = props.engine ?? (await findEngine(undefined, { env: base }));
  const real = realProxmoxProvider(base);
  mkdirSync(props.dir, { recursive: true });
  const dir = realpathSync(props.dir);
  const folder = (name: string): string => {
    mkdirSync(join(dir, name), { recursive: true });
    return join(dir, name);
  };
  const [outDir, stateDir, mirror] = [folder("cdktf.out"), folder("state"), folder("providers")];
  const wrapper = wrapperScript(realEngine, dir, stateDir);
  const engine = write(join(dir, "bin", kindOf(realEngine)), wrapper, 0o755);
  // cdktf hands TERRAFORM_BINARY_NAME to a shell unquoted, so it gets a bare name, and one that no real engine has.
  const alias = basename(write(join(dir, "bin", `lab-${kindOf(realEngine)}`), wrapper, 0o755));

  const network = {
    HTTPS_PROXY: props.proxyUrl,
    HTTP_PROXY: props.proxyUrl,
    NO_PROXY: "",
    no_proxy: "",
    SSL_CERT_FILE: resolve(props.caFile),
  };
  const proxmox = real ? [real] : [process.execPath, programPath("lab-proxmox-provider")];
  const served = [
    { ...PROXMOX, script: launcherScript(proxmox, network) },
    ...providers.map((provider) => ({ ...provider, script: launcherScript([resolve(provider.binary)]) })),
  ];
  const env = {
    ...base,
    ...shareClock(props.clock, join(dir, "clock"), base.NODE_OPTIONS),
    PATH: [dirname(engine), base.PATH].filter(Boolean).join(delimiter),
    TERRAFORM_BINARY_NAME: alias,
    CDKTF_OUTPUT: outDir,
    OKD_SITE_LAB_STATE: stateDir,
    TF_PLUGIN_CACHE_DIR: folder("plugin-cache"),
    TF_CLI_CONFIG_FILE: write(
      join(dir, "cli.tfrc"),
      cliConfig(
        mirror,
        served.map(({ source }) => source),
      ),
    ),
    CHECKPOINT_DISABLE: "1",
    DISABLE_VERSION_CHECK: "1",
  };
  const registry = await defaultRegistry(engine, folder("probe"), env);
  for (const { source, version, script } of served) {
    const name = `terraform-provider-${source.split("/").at(-1)}_v${version}`;
    write(join(mirror, registry, source, version, PLATFORM, name), script, 0o755);
  }
  return { env, proxmoxProvider: real ? "real" : "stand-in", engine, outDir, stateDir };
}
