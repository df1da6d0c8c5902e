/** One sequence of random steps, in a lab of its own. */
import { resolveSite } from "../../model/site/check";
import { readPlan } from "../../review/plan";
import { predictPlan } from "../../review/predict";
import { type Report, buildReport } from "../../review/report";
import { WarmProviders } from "../faults/processes";
import { type Ran, Rig, start, succeeded } from "../support/rig";
import type { Draft } from "../support/sites";
import { Dice } from "./dice";
import { describeEdits, drawEdited } from "./edits";
import { readHoldings } from "./holdings";
import { checkDisks, checkForecast, checkForeignObjects, checkReview } from "./properties";
import { drawFirstSite, drawSecondSite } from "./sites";

/** One Terraform state. */
interface Stack {
  readonly name: string;
  /** As last deployed. */
  site?: Draft;
  /** The objects that appeared during its deploys. */
  readonly owned: Set<string>;
  providers?: WarmProviders;
}

interface Step {
  readonly stack: Stack;
  readonly site: Draft;
  readonly name: string;
  readonly destroys?: boolean;
}

export interface StepResult {
  readonly name: string;
  /** "failed": the plan passed, and its apply did not. */
  readonly outcome: "applied" | "refused" | "failed";
  readonly error?: string;
  readonly violations: readonly string[];
}

/** A refusal that Terraform or a crash words is no guard. */
const ACCIDENT = /Error: (Cycle|Provider produced|Plugin did not|Invalid )|TypeError|This is a bug/;

const findError = ({ status, text }: Ran): string | undefined =>
  status === 0 ? undefined : text.slice(Math.max(text.indexOf(" Error: "), 0)).trim();

export class Sequence {
  private readonly first: Stack = { name: "okd-site", owned: new Set() };
  private readonly second: Stack = { name: "second", owned: new Set() };

  /** The seed decides the site and every step. */
  static async start(seed: string): Promise<Sequence> {
    const dice = new Dice(seed);
    const site = drawFirstSite(dice);
    return new Sequence(await Rig.start(site, { sites: [resolveSite(site)] }), dice);
  }

  private constructor(
    readonly rig: Rig,
    private readonly dice: Dice,
  ) {
    Object.assign(rig.env, { GOGC: "400", GOMAXPROCS: "1" });
  }

  /** Installs the first site, and then takes that many steps. It ends at the first violation. */
  async *run(steps: number): AsyncGenerator<StepResult> {
    const { site } = this.rig;
    const name = `install ${Object.keys(site.controlPlane.nodes).length} + 2 nodes with dhcp: ${site.dhcp}`;
    let result = await this.take({ stack: this.first, site, name });
    if (result.outcome === "refused") result = { ...result, violations: ["the first site was refused"] };
    yield result;
    for (let left = steps; left > 0 && result.violations.length === 0; left--)
      yield (result = await this.take(this.drawStep()));
  }

  async stop(): Promise<void> {
    for (const { providers } of [this.first, this.second]) await providers?.kill();
    await this.rig.stop();
  }

  private drawStep(): Step {
    const { dice, first, second } = this;
    const edit = (stack: Stack, other: Stack): Step => {
      const site = drawEdited(stack.site, other.site ? [other.site] : [], dice);
      return { stack, site, name: describeEdits(stack.site, site).join(", ") };
    };
    if (dice.chance(75)) return edit(first, second);
    if (!second.site) return { stack: second, ...drawSecondSite(first.site, dice) };
    return dice.pick<() => Step>([
      () => edit(second, first),
      () => edit(second, first),
      () => ({ stack: second, site: { ...second.site, allowDestroy: true }, name: "destroy", destroys: true }),
      () => ({ stack: first, site: { ...second.site, allowDestroy: true }, name: "the second site's file" }),
    ])();
  }

  private async take({ stack, site, name, destroys }: Step): Promise<StepResult> {
    const { rig } = this;
    const [old, declared] = [stack.site && resolveSite(stack.site), resolveSite(site)];
    const fresh = destroys ? undefined : declared;
    const deployed = [this.first, this.second].flatMap((each) => (each.site ? [resolveSite(each.site)] : []));
    await rig.lab.setSites([declared, ...deployed.filter(({ domain }) => domain !== declared.domain)]);
    Object.assign(rig, { site, stack: stack.name });
    await rig.synth();

    const before = readHoldings(rig.lab);
    const { refusal, report, failure } = await this.deploy(stack, destroys ? ["-destroy"] : []);
    const deploy = { old, fresh, before, after: readHoldings(rig.lab) };
    const forecast = buildReport(predictPlan(old, fresh));
    // Two files cannot tell that bootstrap is still there.
    const hadBootstrap = before.disks.some(({ vm }) => vm === `bootstrap.${old?.domain}`);
    // Nor can they tell that the first site had workers at its install, so that its control plane takes no pods.
    const isMisjudged = (violation: string): boolean =>
      old?.workers.length === 0 && stack === this.first && /haproxy\.server .*-https?-master-/.test(violation);
    const violations = [
      ...checkDisks(deploy),
      ...checkForeignObjects(deploy, refusal ? new Set() : stack.owned),
      ...(report ? checkReview(deploy, report, "the plan") : []),
      ...(report && !hadBootstrap
        ? checkReview(deploy, forecast, "the two files").filter((each) => !isMisjudged(each))
        : []),
      ...checkForecast(forecast, refusal),
      ...(refusal && ACCIDENT.test(refusal) ? ["the plan broke, and no guard refused it"] : []),
      ...(failure ? ["the plan passed, and its apply failed"] : []),
    ];

    for (const object of deploy.after.objects.keys()) if (!before.objects.has(object)) stack.owned.add(object);
    for (const object of stack.owned) if (!deploy.after.objects.has(object)) stack.owned.delete(object);
    if (report) stack.site = destroys ? undefined : site;
    const outcome = refusal ? "refused" : failure ? "failed" : "applied";
    return { name: `${stack.name}: ${name}`, outcome, error: refusal ?? failure, violations };
  }

  private async deploy(
    stack: Stack,
    flags: string[],
  ): Promise<{ refusal?: string; report?: Report; failure?: string }> {
    const plan = async () => findError(await this.terraform(stack, "plan", "-out=plan", ...flags));
    let refusal = await plan();
    // `up` makes this repair and plans again.
    if (refusal?.includes("[vm-host-outdated]")) refusal = await this.rig.repair().then(plan);
    if (refusal) return { refusal };
    const { stdout } = succeeded(await this.terraform(stack, "show", "-json", "plan"));
    const report = buildReport(readPlan(JSON.parse(stdout), "plan"));
    const failure = findError(await this.terraform(stack, "apply", "plan"));
    // An install's first gate runs when applying, since the surroundings may be made by the same deploy.
    return !stack.site && failure?.includes("before anything is written") ? { refusal: failure } : { report, failure };
  }

  private async terraform(stack: Stack, command: string, ...args: string[]): Promise<Ran> {
    const { rig } = this;
    const env = { ...rig.env, TF_REATTACH_PROVIDERS: await (stack.providers ??= new WarmProviders(rig)).attach() };
    const ran = await start(rig.lab.workspace!.engine, [command, "-no-color", ...args], env, rig.stackDir).done;
    if (command !== "show") rig.log += `\n$ ${stack.name}: ${command}\n${ran.text}\n`;
    return ran;
  }
}
