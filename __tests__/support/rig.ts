/** A lab, a synthesized stack and the real Terraform between them. */
import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { App, TerraformStack } from "cdktf";
import { stringify } from "yaml";
import { repairState } from "../../constructs/l1/repair-state";
import { Lab, type LabProps } from "../../lab";
import { packageRoot, programPath } from "../../model/package";
import { resolveSite } from "../../model/site/check";
import { OkdSiteStack } from "../../stacks/okd-site-stack";
import { takeRepairs } from "../../systems/terraform/repairs";
import { type Draft, sample } from "./sites";

export interface Ran {
  status: number | null;
  /** Both streams, with Terraform's line wrapping undone. */
  text: string;
  stdout: string;
}

export interface Change {
  address: string;
  type: string;
  change: { actions: string[]; before: Draft; after: Draft };
}

export function start(program: string, args: string[], env: NodeJS.ProcessEnv, cwd = packageRoot) {
  const child = spawn(program, args, { env, cwd, stdio: ["ignore", "pipe", "pipe"], detached: true });
  let [text, stdout] = ["", ""];
  child.stdout.on("data", (data) => ((text += data), (stdout += data)));
  child.stderr.on("data", (data) => (text += data));
  const done = new Promise<Ran>((resolve, reject) => {
    child.on("error", reject).on("close", (status) => resolve({ status, stdout, text: text.replace(/[\s│]+/g, " ") }));
  });
  /** Signals the whole process group, as a terminal does. */
  const signal = (name: NodeJS.Signals) => process.kill(-child.pid!, name);
  return { child, done, signal };
}

export function succeeded(ran: Ran): Ran {
  if (ran.status !== 0) throw new Error(`Exit status ${ran.status}: ${ran.text.slice(-3000)}`);
  return ran;
}

export const okdSite = (args: string[], env = process.env, cwd = packageRoot) =>
  start(process.execPath, [programPath("cli"), ...args], env, cwd).done;

export class Rig {
  /** Everything that Terraform has printed. */
  log = "";
  stack = "okd-site";
  /** Builds the app in place of the plain site stack. */
  build?: (app: App) => void;
  env: NodeJS.ProcessEnv;
  private readonly initialised = new Set<string>();

  /** `site` is a sample's name or a site. Edit `rig.site` freely: every command synthesizes it anew. */
  static async start(site: string | Draft = "opnsense-3x2", props: Partial<LabProps> = {}): Promise<Rig> {
    const draft = typeof site === "string" ? sample(site) : site;
    return new Rig(await Lab.start({ sites: [resolveSite(draft)], ...props }), draft, props.sites === undefined);
  }

  /** A stack of single constructs, in the lab of the reference site. */
  static async of(build: (stack: TerraformStack) => void, props: Partial<LabProps> = {}): Promise<Rig> {
    const rig = await Rig.start("opnsense-3x2", props);
    rig.build = (app) => build(new TerraformStack(app, rig.stack));
    return rig;
  }

  private constructor(
    readonly lab: Lab,
    public site: Draft,
    private readonly follows: boolean,
  ) {
    // Both lengthen each start of a provider. The tests of the protocol, of `up` and of the wire keep Terraform's TLS.
    this.env = { ...lab.env, NODE_EXTRA_CA_CERTS: undefined, TF_DISABLE_PLUGIN_TLS: "1" };
  }

  get topology() {
    return resolveSite(this.site);
  }

  get stackDir() {
    return join(this.lab.workspace!.outDir, "stacks", this.stack);
  }

  get stateFile() {
    return join(this.lab.workspace!.stateDir, `${this.stack}.tfstate`);
  }

  state(): Draft {
    return JSON.parse(readFileSync(this.stateFile, "utf8"));
  }

  /** The attributes of the first resource of a type. */
  attributes(type: string): Draft {
    return this.state().resources.find((resource: Draft) => resource.type === type)?.instances[0]?.attributes;
  }

  /** The site as a file, for the command line. */
  siteFile(): string {
    mkdirSync(join(this.lab.dir, "site"), { recursive: true });
    const file = join(this.lab.dir, "site", "site.yaml");
    writeFileSync(file, stringify(this.site));
    return file;
  }

  cli(command: string, ...args: string[]): Promise<Ran> {
    return okdSite([command, ...args], { ...this.env, OKD_SITE: this.siteFile() });
  }

  async synth(): Promise<void> {
    if (this.follows) await this.lab.setSites([this.topology]);
    // The app below would make these repairs in this process's environment, which does not lead to the lab.
    repairState(this.stackDir, this.env);
    const app = new App({ outdir: this.lab.workspace!.outDir, stackTraces: false });
    if (this.build) this.build(app);
    else new OkdSiteStack(app, this.stack, this.site);
    app.synth();
    if (!this.initialised.has(this.stack)) succeeded(await this.terraform("init", "-no-color").done);
    this.initialised.add(this.stack);
  }

  /** Makes the noted repairs. Synthesis would block this process meanwhile, and with it the lab that they may ask. */
  async repair(): Promise<void> {
    for (const args of takeRepairs(this.stackDir).flatMap(({ commands }) => commands))
      succeeded(await this.terraform(...args).done);
  }

  /** Starts Terraform on what was last synthesized. */
  terraform(...args: string[]) {
    const running = start(this.lab.workspace!.engine, args, this.env, this.stackDir);
    return {
      ...running,
      done: running.done.then((ran) => ((this.log += args[0] === "show" || args[0] === "output" ? "" : ran.text), ran)),
    };
  }

  async tryApply(...args: string[]): Promise<Ran> {
    await this.synth();
    return this.terraform("apply", "-auto-approve", "-no-color", "-input=false", ...args).done;
  }

  async apply(...args: string[]): Promise<Ran> {
    return succeeded(await this.tryApply(...args));
  }

  /** Both deploys of an install. */
  async install(): Promise<void> {
    await this.apply();
    await this.apply();
  }

  /** Leaves the plan in the file `plan` of the stack's folder. */
  async tryPlan(...args: string[]): Promise<Ran> {
    await this.synth();
    return this.terraform("plan", "-no-color", "-input=false", "-out=plan", ...args).done;
  }

  async plan(...args: string[]): Promise<Ran & { changes: Change[]; summary: string[] }> {
    const ran = succeeded(await this.tryPlan(...args));
    const shown = ran.text.includes("No changes.")
      ? {}
      : JSON.parse(succeeded(await this.terraform("show", "-json", "plan").done).stdout);
    const changes = (shown.resource_changes ?? []).filter(({ change }: Change) => change.actions[0] !== "no-op");
    return {
      ...ran,
      changes,
      summary: changes.map(({ address, change }: Change) => `${change.actions.join("+")} ${address}`).sort(),
    };
  }

  /** How often each service on OPNsense restarted during `work`. */
  async restartsDuring(work: () => Promise<unknown>): Promise<Record<string, number>> {
    const before: Record<string, number> = this.lab.opnsense.restarts;
    await work();
    const counts = Object.entries(this.lab.opnsense.restarts).map(([service, count]) => [
      service,
      count - before[service],
    ]);
    return Object.fromEntries(counts.filter(([, count]) => count));
  }

  /** Everything that is saved on OPNsense and Proxmox. */
  snapshot() {
    return { opnsense: this.lab.opnsense.snapshot(), proxmox: this.lab.proxmox.snapshot() };
  }

  stop(): Promise<void> {
    return this.lab.stop();
  }
}

/** The summaries of the errors in Terraform's output. */
export const errorCount = ({ text }: Ran) => text.match(/ Error: /g)?.length ?? 0;

export async function until<T>(look: () => T, limitMs = 120_000): Promise<NonNullable<T>> {
  for (const end = Date.now() + limitMs; Date.now() < end; await new Promise((wake) => setTimeout(wake, 25))) {
    const seen = look();
    if (seen) return seen;
  }
  throw new Error(`Never true: ${look}`);
}
