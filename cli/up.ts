import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SiteError } from "../model/errors";
import { siteSchema } from "../model/site/schema";
import type { Topology } from "../model/topology";
import type { Stack } from "../project/app";
import { findInstallation, listStates, readResources } from "../project/stacks";
import { rank } from "../review/change";
import type { Plan } from "../review/plan";
import type { Report } from "../review/report";
import { TIME_SERVERS_KIND } from "../review/settings";
import { UPGRADE_KIND } from "../review/upgrades";
import { installation } from "../systems/okd/attributes";
import { firewallRules } from "../systems/opnsense/attributes";
import { isTimeRule } from "../systems/opnsense/kept-rules";
import { confirm } from "./confirm";
import { type SavedPlan, deployReviewed } from "./deploy";
import { printDrift } from "./drift";
import { type ApplyListener, Engine } from "./engine";
import { formatChanged, formatNextSteps } from "./up-summary";
import { type Interrupts, withInterrupts } from "./interrupts";
import { createSurvey } from "./live";
import { requireStateIsNotLost } from "./lost-state";
import { colors, printable } from "./output";
import { followApply } from "./progress/deploy";
import { stamp } from "./progress/screen";
import type { Purpose } from "./progress/stages";
import { SiteWatch } from "./progress/watch";
import { prepareProxmoxEnvironment } from "./proxmox-environment";
import { requireReadyNodes } from "./readiness";
import { checkFingerprint, requireExpected } from "./review";
import { skippedRules } from "./skip";
import { type Target, prepareTarget } from "./target";
import { printMessage, printWrapped } from "./wrap";

export interface UpOptions {
  readonly yes?: boolean;
  readonly stack?: string;
  readonly skip?: string[];
  readonly expect?: string;
  readonly verbose?: boolean;
}

const say = (news: string): void => console.log(stamp(news));

/** Each second deploy has its announcement, and its purpose. */
const TIDYING = {
  install: ["Retiring the bootstrap node", "retires bootstrap"],
  upgrade: ["Fetching the boot images of the new release", "renews the boot images"],
  rollout: ["Removing the pass rule to the old time server", "removes the old pass rule"],
} as const;

export async function up(given: string | undefined, options: UpOptions): Promise<number> {
  checkFingerprint(options.expect);
  const skip = skippedRules(options.skip ?? []);
  const { project, sites, deployed } = await withInterrupts(async (interrupts) => {
    const target = await prepareTarget(given, options.stack, interrupts.stop);
    return { ...target, deployed: await deploy(target, { ...options, skip }, interrupts) };
  });
  for (const site of sites) await requireReadyNodes(createSurvey(project, site, { skip, timedOut: true }));
  const isOneOfSeveral = sites.length > 1 || options.stack !== undefined;
  printWrapped(formatChanged(deployed.report));
  for (const { topology } of sites)
    console.log(formatNextSteps(topology, { given, isOneOfSeveral, isInstall: deployed.isInstall }));
  for (const site of sites) await printDrift(createSurvey(project, site, { skip }), site);
  return 0;
}

interface Deployed {
  /** This is the review that the user approved. */
  readonly report: Report;
  readonly isInstall: boolean;
}

/** The deploy that the user approves, and the one that tidies up after an install or an upgrade. */
async function deploy(target: Target, options: UpOptions, interrupts: Interrupts): Promise<Deployed> {
  const { project, stack, sites } = target;
  const topologies = sites.map(({ topology }) => topology);
  const domains = topologies.map(({ domain }) => domain).join(" and ");
  const env = { ...prepareProxmoxEnvironment(topologies, stack.dir), OKD_SITE_SKIP_CHECKS: options.skip?.join() };
  const engine = new Engine({ stackDir: stack.dir, env, interrupts, say, isVerbose: options.verbose });
  const configFile = join(stack.dir, "cdk.tf.json");
  const config = readFileSync(configFile);
  const follow = (saved: SavedPlan, purpose: Purpose): Promise<ApplyListener> =>
    followApply(saved, {
      purpose,
      timeouts: topologies[0]?.site.timeouts ?? siteSchema.shape.timeouts.parse({}),
      watches: sites.map((site) => new SiteWatch(() => createSurvey(project, site, { skip: options.skip ?? [] }))),
      isVerbose: options.verbose,
      interrupt: interrupts.stop,
    });

  for (const warning of stack.warnings) printMessage(`${colors.yellow("Warning:")} ${printable(warning)}\n`);
  say(colors.bold(`Planning ${domains}`));
  await engine.init();
  await requireStateIsNotLost(target, options.skip ?? []);
  let isUpgrade = false;
  let movesTimeServers = false;
  const approved = await deployReviewed(engine, {
    async approve(report) {
      isUpgrade = report.changes.some(({ kind }) => kind === UPGRADE_KIND);
      movesTimeServers = report.changes.some(({ kind }) => kind === TIME_SERVERS_KIND);
      requireExpected(report, options.expect);
      const isAsking = !options.yes && process.stdin.isTTY && report.risk !== "none";
      if (isAsking && !(await confirm("Deploy this?", interrupts.stop)))
        throw new SiteError("Nothing was deployed.", "Answer y, or pass --yes.");
    },
    follow(saved) {
      say(colors.bold(`Deploying ${domains}`));
      return follow(saved, isUpgrade ? "upgrade" : isInstalling(saved.plan) ? "install" : "change");
    },
  });
  const isInstall = await isBootstrapping(stack, topologies);
  const hasOldRule = movesTimeServers && (await keepsTimeRule(stack));
  if (!isInstall && !isUpgrade && !hasOldRule) return { report: approved, isInstall };

  const [news, purpose] = TIDYING[isInstall ? "install" : isUpgrade ? "upgrade" : "rollout"];
  say(colors.bold(news));
  // Another run may have synthesized an edit meanwhile, which nobody has approved here.
  if (existsSync(configFile)) writeFileSync(configFile, config);
  await deployReviewed(engine, {
    approve: (report) => requireLowRisk(report, purpose),
    follow: (saved) => follow(saved, "change"),
  });
  if (await isBootstrapping(stack, topologies))
    throw new SiteError(
      "The bootstrap node is still there, because the cluster's API did not confirm that it is done.",
      "See `okd-site status`, then run `okd-site up` again.",
    );
  return { report: approved, isInstall };
}

const isInstalling = ({ resources }: Plan): boolean =>
  resources.some(({ type, after }) => type === installation.type && after?.bootstrapping === true);

async function isBootstrapping(stack: Stack, topologies: readonly Topology[]): Promise<boolean> {
  const resources = await readResources(stack.dir);
  return topologies.some(({ domain }) => {
    const found = findInstallation(resources, domain);
    if (found) return found.bootstrapping;
    throw new SiteError(
      `The deploy made no installation of ${domain}.`,
      "Check that the app in cdktf.json builds the site of this file.",
    );
  });
}

async function keepsTimeRule(stack: Stack): Promise<boolean> {
  return listStates(await readResources(stack.dir), firewallRules).some(({ kept }) =>
    Object.values(kept).some(isTimeRule),
  );
}

/** Nobody has agreed to the second deploy, and the site may have drifted during the hour that the first took. */
function requireLowRisk(report: Report, purpose: string): void {
  if (rank(report.risk) <= rank("low")) return;
  throw new SiteError(
    `The plan that ${purpose} is ${report.risk}, so it was not applied.`,
    "Read the review above. If it is what you want, run `okd-site up` again.",
  );
}
