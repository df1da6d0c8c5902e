/** The command `recover`. It reads the running site, and writes nothing but the state. */
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { listed, moment } from "../checks/words";
import { SiteError } from "../model/errors";
import { valueAt } from "../model/json";
import { locate } from "../model/locate";
import { shellWord } from "../model/shell";
import { type FoundStack, renderRecoveryConfig } from "../operations/recovery/config";
import { type FoundCluster, type FoundNode, findOwnVm, proveCluster } from "../operations/recovery/proof";
import { type DeclaredCluster, type StackConfig, listClusters, listCreatedHosts } from "../operations/recovery/stack";
import { readNamedFile } from "../project/local-files";
import { findInstallation, makeStatePrivate, readJson, readResources } from "../project/stacks";
import { RECOVERABLE_TYPES } from "../provider/recovery";
import { Session, known } from "../provider/session";
import { buildReport } from "../review/report";
import { node } from "../systems/okd/attributes";
import { type AdminKubeconfig, extractAdminKubeconfig } from "../systems/okd/given-kubeconfig";
import { LOST_PASSWORD } from "../systems/okd/lost-password";
import { shortName } from "../systems/okd/restart";
import { findLocalStateFile } from "../systems/terraform/local-state";
import { withPlan } from "./deploy";
import { Engine, type EngineProps } from "./engine";
import { withInterrupts } from "./interrupts";
import { requireConsent } from "./operation";
import { colors, printable } from "./output";
import { prepareProxmoxEnvironment } from "./proxmox-environment";
import { withRecoveredState } from "./recovery-stack";
import { formatReview } from "./review";
import { prepareTarget } from "./target";

export interface RecoverOptions {
  readonly kubeconfig: string;
  readonly yes?: boolean;
  readonly stack?: string;
}

type Kubeconfigs = ReadonlyMap<string, AdminKubeconfig>;

export function recover(given: string | undefined, options: RecoverOptions): Promise<number> {
  return withInterrupts(async (interrupts) => {
    const text = readNamedFile("--kubeconfig", options.kubeconfig, process.cwd());
    const { project, stack, sites } = await prepareTarget(given, options.stack, interrupts.stop);
    const declared = readJson(join(stack.dir, "cdk.tf.json")) as StackConfig;
    const clusters = listClusters(declared);
    if (clusters.length === 0)
      throw new SiteError(`The stack ${stack.name} declares no cluster.`, "Name the site's stack with --stack.");
    const kubeconfigs = readKubeconfigs(options.kubeconfig, text, clusters);
    const env = prepareProxmoxEnvironment(
      sites.map(({ topology }) => topology),
      stack.dir,
    );
    const props = { stackDir: stack.dir, env, interrupts, say: (news: string) => console.log(news) };
    const engine = new Engine(props);
    await engine.init();

    if (await isRecovered(stack.dir, clusters))
      console.log("An earlier run has recovered the state, so it stays as it is.");
    else {
      console.log(colors.bold(`Reading ${listed(clusters.map(({ domain }) => domain))} from the running site`));
      const found = await proveStack(declared, clusters, kubeconfigs, project.dir);
      await storeState(props, declared, found, kubeconfigs, options);
      console.log(colors.green("The state is recovered."));
    }
    return reviewNextDeploy(engine, `okd-site up${given ? ` ${shellWord(given)}` : ""}`);
  }, "Stopping. The state is stored whole or not at all.");
}

function readKubeconfigs(name: string, text: string, clusters: readonly DeclaredCluster[]): Kubeconfigs {
  const folder = dirname(locate(name, process.cwd()));
  const file = { name, text, readLinked: (path: string) => readNamedFile(`A file in ${name}`, path, folder) };
  return new Map(clusters.map(({ domain }) => [domain, extractAdminKubeconfig(file, domain, new Date())]));
}

/** Throws for a state that holds anything else. Only a recovered installation lacks kubeadmin's password. */
async function isRecovered(stackDir: string, clusters: readonly DeclaredCluster[]): Promise<boolean> {
  const resources = await readResources(stackDir);
  if (resources.length === 0) return false;
  if (clusters.every(({ domain }) => findInstallation(resources, domain)?.kubeadmin_password === LOST_PASSWORD))
    return true;
  throw new SiteError(
    `The state already holds ${resources.length === 1 ? "a resource" : `${resources.length} resources`}, and a recovery never overwrites one. [state-not-empty]`,
    "If a deploy was interrupted, run `okd-site up`. If this state is wrong or out of date, move it away and run this again.",
  );
}

async function proveStack(
  declared: StackConfig,
  clusters: readonly DeclaredCluster[],
  kubeconfigs: Kubeconfigs,
  projectDir: string,
): Promise<FoundStack> {
  const proxmox = valueAt(declared, "provider.okdsite.0.proxmox");
  if (JSON.stringify(proxmox ?? {}).includes("${"))
    throw new SiteError("Only Terraform knows how to reach Proxmox.", "Give its settings as plain values to recover.");
  const session = new Session({ project_dir: projectDir, proxmox } as ConstructorParameters<typeof Session>[0]);
  const hypervisors: Parameters<typeof proveCluster>[2] = (key) => known(session.proxmox(key));
  const prove = (cluster: DeclaredCluster): Promise<FoundCluster> => {
    const kubeconfig = known(kubeconfigs.get(cluster.domain)).text;
    return proveCluster(cluster, session.kubernetes({ kubeconfig, api_address: cluster.apiAddress }), hypervisors);
  };
  const proven = await Promise.all(clusters.map(prove));
  const hosts = listCreatedHosts(declared).map(async (host) => ({
    ...host,
    found: await findOwnVm(host.vm, hypervisors(host.vm.proxmox)),
  }));
  return { clusters: proven, hosts: await Promise.all(hosts) };
}

async function storeState(
  props: EngineProps,
  declared: StackConfig,
  found: FoundStack,
  given: Kubeconfigs,
  options: RecoverOptions,
): Promise<void> {
  const { config: reduced, foreign } = renderRecoveryConfig(declared, found, RECOVERABLE_TYPES);
  const kubeconfigs = Object.fromEntries([...given].map(([domain, { text }]) => [domain, text]));
  await withRecoveredState({ ...props, declared, reduced, found, kubeconfigs }, async (stateFile) => {
    const lines = [...describeRecovery(found, given, foreign), ...describeBackup(props.stackDir)];
    await requireConsent(["", ...lines], "Store this state?", options, props.interrupts.stop);
    // Terraform takes the lock, and refuses a state that someone has filled since it was read above.
    await new Engine(props).push(stateFile);
    makeStatePrivate(props.stackDir);
  });
}

function describeBackup(stackDir: string): string[] {
  const backup = `${findLocalStateFile(stackDir)}.backup`;
  if (!existsSync(backup) || statSync(backup).size === 0) return [];
  return [`${backup} is an earlier state, which may still hold what is lost here. A deploy overwrites it.`];
}

function describeNodes({ domain, release, nodes, undeclared }: FoundCluster): string[] {
  const members = nodes.filter(({ role }) => role !== "bootstrap");
  const about = (some: readonly Pick<FoundNode, "name">[], sentence: string): string[] =>
    some.length > 0 ? [`  ${sentence}: ${some.map(({ name }) => shortName(name)).join(", ")}.`] : [];
  const [joined, absent] = [members.filter((each) => each.hasJoined), members.filter((each) => !each.hasJoined)];
  return [
    `${domain} runs ${release}, and accepts this kubeconfig.`,
    ...about(
      joined.filter(({ found }) => found),
      "Nodes on the site's own VMs",
    ),
    ...about(
      joined.filter(({ vm }) => !vm),
      "Physical nodes",
    ),
    ...about(
      joined.filter(({ vm, found }) => vm && !found),
      "Nodes whose VM is gone",
    ),
    ...about(
      absent.filter(({ found }) => found),
      "VMs that have not joined, for which the next deploy waits",
    ),
    ...about(
      absent.filter(({ found }) => !found),
      "Not in the cluster, and built by the next deploy",
    ),
    ...about(
      nodes.filter(({ role, found }) => role === "bootstrap" && found),
      "Left over, and removed by the next deploy",
    ),
    ...about(
      undeclared.map((name) => ({ name })),
      "Not in the site, so the next deploy drops any entries that it made for them",
    ),
  ];
}

function describeRecovery({ clusters, hosts }: FoundStack, given: Kubeconfigs, foreign: readonly string[]): string[] {
  const end = Math.min(...[...given.values()].map(({ endsAt }) => endsAt.getTime()));
  return [
    ...clusters.flatMap(describeNodes),
    "This stores a new state. It changes nothing in the cluster, on Proxmox or on the firewall.",
    `From now on, deploys log in with the kubeconfig's certificate, which ends at ${moment(end)}.`,
    "If the old state still exists somewhere, use that one instead: both would manage this site.",
    "What cannot come back:",
    "  kubeadmin's password. The cluster keeps only its hash, so a copy of yours still works.",
    ...hosts.map(
      ({ vm }) => `  The SSH key to ${vm.name}. The next deploy rebuilds that VM, which no running node needs.`,
    ),
    ...(foreign.length > 0
      ? [
          `  The app's other resources, which the next deploy makes anew unless you import them: ${listed(foreign, 20)}.`,
        ]
      : []),
  ];
}

async function reviewNextDeploy(engine: Engine, command: string): Promise<number> {
  console.log(colors.bold("\nPlanning the next deploy"));
  return withPlan(engine, ({ plan }) => {
    console.log(`\n${formatReview(buildReport(plan))}`);
    const replaced = plan.resources
      .filter(({ type, action }) => type === node.type && (action === "replace" || action === "remove"))
      .filter(({ before }) => before?.role !== "bootstrap")
      .map(({ before }) => shortName(String(before?.name)));
    if (replaced.length > 0) {
      throw new SiteError(
        `The state is recovered, but the next deploy would replace ${listed(replaced)}.`,
        "Unless you want that, correct the site file by the review above.",
      );
    }
    const isDue = plan.resources.some(({ action }) => action !== "keep");
    console.log(printable(`The plan replaces no node.${isDue ? ` \`${command}\` applies it.` : ""}`));
    return 0;
  });
}
