/** One site in one lab, taken through its life again and again with a fault in each operation. */
import { existsSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { repairState } from "../../constructs/l1/repair-state";
import type { Verdict } from "../../lab";
import { errorMessage } from "../../model/errors";
import { packageRoot } from "../../model/package";
import { takeRepairs } from "../../systems/terraform/repairs";
import { type Ran, Rig, start } from "../support/rig";
import { sample } from "../support/sites";
import { type Case, type Fault, OPERATIONS, type Operation, describeRequest, describeSshRequest } from "./cases";
import { differences, inventoryOf, watchCertificates, watchOthers } from "./invariants";
import { type Running, WarmProviders, interrupt } from "./processes";

export interface Outcome {
  /** False when the request did not come this time, as with a late round of a poll. */
  readonly injected: boolean;
  /** Whether the run with the fault still succeeded. */
  readonly absorbed: boolean;
  /** What synthesis and `okd-site up` mended in the state by themselves. */
  readonly repairs: string[];
  readonly violations: string[];
}

/** What a life without faults looks like. */
export interface Reference {
  readonly requests: Record<Operation, string[]>;
  readonly inventories: Record<Operation, string[]>;
}

/** A call and its three retries. */
const LASTING = 4;
/** Longer than any step of the lab takes. */
const QUIET_ROUNDS = 16;
const VERDICTS: Partial<Record<Fault, Verdict>> = {
  "500": "500",
  "lasting-500": "500",
  "time-out": "hang",
  "lost-reply": "lose-reply",
};

/** The smallest site that has every part, as each operation wants it. A wait that cannot end must fail a case soon. */
function siteFor(operation: Operation) {
  return {
    ...sample("single-node"),
    timeouts: { configServerMinutes: 1.5, bootstrapMinutes: 1.5, readyMinutes: 1.5, drainMinutes: 1 },
    ...(operation === "scale-out" && { workers: { nodes: { "worker-0": "192.168.60.21" } } }),
    ...(operation === "destroy" && { allowDestroy: true }),
  };
}

export class Harness {
  /** Gets everything that Terraform and cdktf print. */
  log: (text: string) => void = () => undefined;
  private readonly providers: WarmProviders;
  private readonly others: () => string[];
  private readonly configurations = new Map<Operation, Buffer>();
  private certificates: ReturnType<typeof watchCertificates>;
  private running?: Running;
  private onRequest?: (request: string) => Verdict | undefined;

  static async start(): Promise<Harness> {
    const harness = new Harness(await Rig.start(siteFor("deploy")));
    // The lab starts with someone's unapplied edit, which our first restart would bring into force.
    await harness.rig.lab.opnsense.call("POST", "dnsmasq/service/reconfigure");
    for (const operation of OPERATIONS) {
      harness.rig.site = siteFor(operation);
      await harness.rig.synth();
      harness.configurations.set(operation, readFileSync(join(harness.rig.stackDir, "cdk.tf.json")));
    }
    return harness;
  }

  private constructor(readonly rig: Rig) {
    const { lab } = rig;
    Object.assign(rig.env, { OKD_SITE_REQUEST_SECONDS: "6", GOGC: "400", GOMAXPROCS: "1" });
    this.providers = new WarmProviders(rig);
    this.others = watchOthers(rig);
    this.certificates = watchCertificates(rig);
    lab.requestHook = (request) => this.onRequest?.(describeRequest(request));
    lab.proxmox.on("start", () => {
      const host = lab.bootHost();
      if (host) host.onRequest = (line) => void (this.onRequest?.(describeSshRequest(line)) && host.dropConnections());
    });
  }

  /** Goes through one life without faults. */
  async survey(): Promise<Reference> {
    const reference = { requests: {}, inventories: {} } as Reference;
    const untouched = inventoryOf(this.rig);
    for (const operation of OPERATIONS) {
      const requests: string[] = (reference.requests[operation] = []);
      this.onRequest = numbered((request) => void requests.push(request));
      await this.advance(operation);
      reference.inventories[operation] = inventoryOf(this.rig);
    }
    this.onRequest = undefined;
    // The lab as it was found is a better yardstick than what a destroy leaves.
    reference.inventories.destroy = untouched;
    return reference;
  }

  /** Does an operation without a fault. */
  async advance(operation: Operation): Promise<void> {
    await this.prepare(operation);
    const { status, text } = await this.perform(operation);
    if (status !== 0) throw new Error(`The ${operation} fails without any fault: ${text.slice(-3000)}`);
  }

  /** The site must be where the operation before has left it. With `isMidWrite`, a kill also empties the state. */
  async run({ operation, fault, request }: Case, reference: Reference, isMidWrite = false): Promise<Outcome> {
    await this.prepare(operation);
    const readState = (): string => (existsSync(this.rig.stateFile) ? readFileSync(this.rig.stateFile, "utf8") : "");
    const stateBefore = readState();
    const violations = new Set<string>();
    const watch = (): undefined => {
      this.certificates.look();
      for (const violation of this.others()) violations.add(violation);
    };
    const [kind, round] = request.split(" #");
    const rounds = Array.from({ length: fault === "lasting-500" ? LASTING : 1 }, (_, more) => Number(round) + more);
    let injected = false;
    let dying: Promise<unknown> | undefined;
    this.onRequest = numbered((seen) => {
      watch();
      if (!rounds.some((each) => seen === `${kind} #${each}`)) return undefined;
      injected = true;
      // The server goes on to act on the request, and nobody is left to hear of it.
      if (fault === "kill-terraform") dying = this.killTerraform();
      if (fault === "kill-cdktf") dying = interrupt(this.running!);
      return VERDICTS[fault];
    });
    const faulted = await this.perform(operation, fault === "kill-cdktf", () => dying !== undefined);
    await dying;
    // Only a run that has begun to write the state can be killed in the middle of that.
    if (fault === "kill-terraform" && isMidWrite && dying && readState() !== stateBefore)
      writeFileSync(this.rig.stateFile, "");

    this.onRequest = watch;
    if (dying || faulted.status !== 0) await this.settle();
    const repairs: string[] = [];
    const failure = await this.recover(operation, repairs).catch(errorMessage);
    this.onRequest = undefined;
    watch();
    const found = failure
      ? [failure]
      : [...differences(reference.inventories[operation], inventoryOf(this.rig)), ...this.certificates.judge()];
    return { injected, absorbed: !dying && faulted.status === 0, repairs, violations: [...violations, ...found] };
  }

  async stop(): Promise<void> {
    await this.providers.kill();
    await this.rig.stop();
  }

  /** Nobody is back at once. Meanwhile Proxmox ends its tasks, and machines that have booted carry on installing. */
  private async settle(): Promise<void> {
    const { events, machines } = this.rig.lab;
    const progress = (): string => [events.length, ...[...machines].map(({ stage }) => stage)].join();
    for (let seen = "", quiet = 0; quiet < QUIET_ROUNDS; await sleep(25)) {
      quiet = progress() === seen ? quiet + 1 : 0;
      seen = progress();
    }
  }

  /** Repeats the operation, and runs no command by hand. Returns what is wrong if that does not converge. */
  private async recover(operation: Operation, repairs: string[]): Promise<string | undefined> {
    const { rig } = this;
    // This is all that the skipped synthesis would do to the state.
    const { news, fault } = repairState(rig.stackDir, rig.env);
    if (fault) return fault;
    repairs.push(...news);
    let ran = await this.perform(operation);
    // Up to a refusal `okd-site up` does the same as Terraform alone, which is much quicker.
    if (operation !== "destroy" && ran.text.includes("Repeat the command")) {
      takeRepairs(rig.stackDir);
      ran = await rig.cli("up", "--yes");
      this.log(`\n$ okd-site up\n${ran.stdout}`);
      repairs.push(...(ran.stdout.match(/(Took the VM|Kept|The state has lost) .*/g) ?? []));
    }
    const fails = (what: string): string => `${what}: ${ran.text.replace(/.*? Error: /, "").slice(0, 900)}`;
    if (ran.status !== 0) return fails("one more deploy failed");
    if (operation === "destroy") return rig.state().resources.length > 0 ? fails("state is left") : undefined;
    // A deploy that found nothing to do has shown the empty plan already.
    if (!ran.text.includes("No changes.")) ran = await this.terraform("plan");
    return ran.text.includes("No changes.") ? undefined : fails("the plan is not empty");
  }

  private async prepare(operation: Operation): Promise<void> {
    const { rig } = this;
    rig.site = siteFor(operation);
    await rig.lab.setSites([rig.topology]);
    const file = join(rig.stackDir, "cdk.tf.json");
    writeFileSync(file, this.configurations.get(operation)!);
    // Spares the lab's wrapper from writing the same override again.
    utimesSync(file, 0, 0);
    if (operation === "deploy") this.certificates = watchCertificates(rig);
    if (operation === "scale-in") rig.lab.cluster().addPod({ node: "worker-0", name: "shop" });
  }

  /** Like `okd-site up`, this deploys a second time when there is a bootstrap node to retire. */
  private async perform(operation: Operation, throughCdktf = false, isKilled = () => false): Promise<Ran> {
    const command = operation === "destroy" ? "destroy" : "deploy";
    const once = (): Promise<Ran> =>
      throughCdktf
        ? this.execute(join(packageRoot, "node_modules/.bin/cdktf"), [command, "--auto-approve", "--skip-synth"], true)
        : this.terraform(command === "deploy" ? "apply" : command, "-auto-approve");
    const ran = await once();
    return !isKilled() && ran.status === 0 && this.rig.attributes("okdsite_installation")?.bootstrapping ? once() : ran;
  }

  private terraform(...args: string[]): Promise<Ran> {
    return this.execute(this.rig.lab.workspace!.engine, [...args, "-no-color", "-input=false"]);
  }

  /** Under cdktf, Terraform starts its own providers: what becomes of them at Ctrl-C is under test. */
  private async execute(program: string, args: string[], isCdktf = false): Promise<Ran> {
    const env = { ...this.rig.env, TF_REATTACH_PROVIDERS: isCdktf ? undefined : await this.providers.attach() };
    this.log(`\n$ ${program} ${args.join(" ")}\n`);
    this.running = start(program, args, env, isCdktf ? packageRoot : this.rig.stackDir);
    for (const stream of [this.running.child.stdout, this.running.child.stderr])
      stream.on("data", (data) => this.log(String(data)));
    return this.running.done;
  }

  /** With its providers and without warning, like a loss of power. */
  private killTerraform(): Promise<void> {
    this.running!.signal("SIGKILL");
    return this.providers.kill();
  }
}

/** Tells requests that look alike apart by their order. */
function numbered<T>(hear: (request: string) => T): (request: string) => T {
  const counts = new Map<string, number>();
  return (request) => {
    counts.set(request, (counts.get(request) ?? 0) + 1);
    return hear(`${request} #${counts.get(request)}`);
  };
}
