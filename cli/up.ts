import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isManual } from "../model/backends";
import { SiteError } from "../model/errors";
import { shellWord } from "../model/shell";
import { type Topology, clusterUrls } from "../model/topology";
import type { Stack } from "../project/app";
import { findInstallation, listStates, readResources } from "../project/stacks";
import { rank } from "../review/change";
import type { Report } from "../review/report";
import { TIME_SERVERS_KIND } from "../review/settings";
import { UPGRADE_KIND } from "../review/upgrades";
import { firewallRules } from "../systems/opnsense/attributes";
import { isTimeRule } from "../systems/opnsense/kept-rules";
import { confirm } from "./confirm";
import { deployReviewed } from "./deploy";
import { printDrift } from "./drift";
import { Engine } from "./engine";
import { followInstall } from "./follow";
import { type Interrupts, withInterrupts } from "./interrupts";
import { createSurvey } from "./live";
import { requireStateIsNotLost } from "./lost-state";
import { colors, printable } from "./output";
import { prepareProxmoxEnvironment } from "./proxmox-environment";
import { requireReadyNodes } from "./readiness";
import { checkFingerprint, requireExpected } from "./review";
import { skippedRules } from "./skip";
import { type Target, prepareTarget } from "./target";

export interface UpOptions {
  readonly yes?: boolean;
  readonly stack?: string;
  readonly skip?: string[];
  readonly expect?: string;
}

type Say = (news: string) => void;

/** Each second deploy has its announcement, and its purpose. */
const TIDYING = {
  install: ["Retiring the bootstrap node", "retires bootstrap"],
  upgrade: ["Fetching the boot images of the new release", "renews the boot images"],
  rollout: ["Removing the pass rule to the old time server", "removes the old pass rule"],
} as const;

export async function up(given: string | undefined, options: UpOptions): Promise<number> {
  checkFingerprint(options.expect);
  const skip = skippedRules(options.skip ?? []);
  const { project, sites } = await withInterrupts(async (interrupts) => {
    const target = await prepareTarget(given, options.stack, interrupts.stop);
    await deploy(target, { ...options, skip }, interrupts);
    return target;
  });
  for (const site of sites) await requireReadyNodes(createSurvey(project, site, { skip, timedOut: true }));
  const isOneOfSeveral = sites.length > 1 || options.stack !== undefined;
  for (const { topology } of sites) console.log(loginHelp(topology, given, isOneOfSeveral));
  for (const site of sites) await printDrift(createSurvey(project, site, { skip }), site);
  return 0;
}

/** The deploy that the user approves, and the one that tidies up after an install or an upgrade. */
async function deploy(target: Target, options: UpOptions, interrupts: Interrupts): Promise<void> {
  const { stack, sites } = target;
  const topologies = sites.map(({ topology }) => topology);
  const domains = topologies.map(({ domain }) => domain).join(" and ");
  const say = startClock();
  const env = { ...prepareProxmoxEnvironment(topologies, stack.dir), OKD_SITE_SKIP_CHECKS: options.skip?.join() };
  const engine = new Engine({ stackDir: stack.dir, env, interrupts, say });
  const configFile = join(stack.dir, "cdk.tf.json");
  const config = readFileSync(configFile);

  for (const warning of stack.warnings) console.log(`${colors.yellow("Warning:")} ${printable(warning)}\n`);
  say(colors.bold(`Planning ${domains}`));
  await engine.init();
  await requireStateIsNotLost(target, options.skip ?? []);
  let isUpgrade = false;
  let movesTimeServers = false;
  await deployReviewed(engine, {
    async approve(report) {
      isUpgrade = report.changes.some(({ kind }) => kind === UPGRADE_KIND);
      movesTimeServers = report.changes.some(({ kind }) => kind === TIME_SERVERS_KIND);
      requireExpected(report, options.expect);
      const isAsking = !options.yes && process.stdin.isTTY && report.risk !== "none";
      if (isAsking && !(await confirm("Deploy this?", interrupts.stop)))
        throw new SiteError("Nothing was deployed.", "Answer y, or pass --yes.");
    },
    async around(apply) {
      say(colors.bold(`Deploying ${domains}`));
      const done = new AbortController();
      const following = topologies.map((topology) => followInstall(stack.dir, topology, say, done.signal));
      await apply().finally(() => {
        done.abort();
        return Promise.all(following);
      });
    },
  });
  const isInstall = await isBootstrapping(stack, topologies);
  const hasOldRule = movesTimeServers && (await keepsTimeRule(stack));
  if (!isInstall && !isUpgrade && !hasOldRule) return;

  const [news, purpose] = TIDYING[isInstall ? "install" : isUpgrade ? "upgrade" : "rollout"];
  say(colors.bold(news));
  // Another run may have synthesized an edit meanwhile, which nobody has approved here.
  if (existsSync(configFile)) writeFileSync(configFile, config);
  await deployReviewed(engine, { approve: (report) => requireLowRisk(report, purpose) });
  if (await isBootstrapping(stack, topologies))
    throw new SiteError(
      "The bootstrap node is still there, because the cluster's API did not confirm that it is done.",
      "See `okd-site status`, then run `okd-site up` again.",
    );
}

/** Returns a printer that puts the time since now before each line. */
function startClock(): Say {
  const start = performance.now();
  return (news) =>
    console.log(`${colors.dim(new Date(performance.now() - start).toISOString().slice(11, 19))}  ${news}`);
}

async function isBootstrapping(stack: Stack, topologies: readonly Topology[]): Promise<boolean> {
  const resources = await readResources(stack.dir);
  return topologies.some(({ domain }) => {
    const installation = findInstallation(resources, domain);
    if (installation) return installation.bootstrapping;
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

function loginHelp({ domain, backends }: Topology, given: string | undefined, isOneOfSeveral: boolean): string {
  const { apiUrl, consoleUrl } = clusterUrls(domain);
  const file = given ? ` ${shellWord(given)}` : "";
  const kubeconfig = `npx okd-site kubeconfig${file}${isOneOfSeveral ? ` --cluster ${domain}` : ""}`;
  const external = [backends.dns, backends.dhcp, backends.loadBalancer].some(isManual);
  return [
    "",
    colors.green(`${domain} is installed, and its bootstrap node is gone.`),
    `  Console  ${consoleUrl}`,
    `           user kubeadmin; the password: ${kubeconfig} --password`,
    `  API      ${apiUrl}`,
    `           ${kubeconfig} && export KUBECONFIG=$PWD/kubeconfig && oc get nodes`,
    ...(external
      ? [`  To do    take bootstrap out of your own services: npx okd-site render${file} --no-bootstrap --out rendered`]
      : []),
  ].join("\n");
}
