/** The commands `stop` and `start`. */
import { listed, moment } from "../checks/words";
import { SiteError } from "../model/errors";
import { counted } from "../model/text";
import { type Machine, type PowerContext, isOff, listPoweredNodes, readPower } from "../operations/power/machines";
import { startCluster } from "../operations/power/start";
import { type StopPlan, planStop, stopCluster } from "../operations/power/stop";
import { isMaster, shortName } from "../systems/okd/restart";
import { type CommandContext, type OperationOptions, requireConsent, withCluster } from "./operation";
import { colors, printable } from "./output";
import { followOperation } from "./progress/operation";

export interface StopOptions extends OperationOptions {
  readonly force?: boolean;
}

const names = (machines: readonly Machine[]): string => machines.map(({ node }) => shortName(node.name)).join(", ");
const isOn = ({ power }: Machine): boolean => power.state === "on";
const isPhysical = ({ power }: Machine): boolean => power.state === "physical";
const masters = (machines: readonly Machine[]): Machine[] => machines.filter(({ node }) => isMaster(node));
const workers = (machines: readonly Machine[]): Machine[] => machines.filter(({ node }) => !isMaster(node));
const about = (machines: readonly Machine[], sentence: (names: string) => string): string[] =>
  machines.length > 0 ? [sentence(names(machines))] : [];
const numbered = (steps: readonly string[]): string[] => steps.map((step, index) => `  ${index + 1}. ${step}`);

function withNodes(command: CommandContext): CommandContext & PowerContext {
  const { topology, installation, resources } = command;
  if (installation.bootstrapping)
    throw new SiteError(`${topology.domain} is still being installed.`, "Finish that with `okd-site up` first.");
  return { ...command, nodes: listPoweredNodes(resources, installation.id) };
}

export function stop(given: string | undefined, options: StopOptions): Promise<number> {
  return withCluster(given, options, async (command) => {
    const { topology, project, signal } = command;
    const context = withNodes(command);
    const request = { projectDir: project.dir, force: options.force };
    const plan = await planStop(context, request);
    if (!plan.found && !plan.machines.some(isOn)) {
      console.log(printable([`No VM of ${topology.domain} is running.`, ...describeMetal(plan)].join("\n")));
      return 0;
    }
    await requireConsent(describeStop(topology.domain, plan, options), "Stop the cluster?", options, signal);
    const stage = { title: "Stopping the cluster", usualMinutes: 10, shows: "nodes" } as const;
    const done = await followOperation(context, stage, (followed) => stopCluster(followed, request));
    const byHand = describeMetal(done);
    console.log(colors.green(`\n${topology.domain} is ${byHand.length > 0 ? "ready to be switched off" : "stopped"}.`));
    const lines = [
      ...byHand,
      describeDeadline({ ...done, deadline: done.deadline ?? plan.deadline }),
      "`okd-site start` brings it back, and so does `okd-site up`. Run one of them also when a Proxmox host has started the VMs by itself.",
    ];
    console.log(printable(lines.join("\n")));
    return 0;
  });
}

export function describeStop(domain: string, plan: StopPlan, { force }: StopOptions): string[] {
  const { machines, found, isResumed } = plan;
  const running = machines.filter(isOn);
  const steps = [
    ...(found && !isResumed ? ["Back up etcd to this machine."] : []),
    ...(found && machines.length > 1 ? ["Cordon the nodes."] : []),
    ...about(
      found ? workers(machines).filter((each) => !isOff(each)) : [],
      (all) => `Drain ${all}, briefly. A pod without a controller, and what is in an emptyDir, is lost.`,
    ),
    ...about(workers(running), (all) => `Shut down the workers: ${all}.`),
    ...about(masters(running), (all) => `Shut down the control plane: ${all}.`),
    ...about(machines.filter(isPhysical), (all) => `You switch off the physical machines: ${all}.`),
  ];
  return [
    `${domain}: the API, the console and every application go down until the next start.`,
    ...(isResumed ? ["This carries on where an earlier stop ended."] : []),
    ...(!found && !isResumed ? ["The API does not answer, so no backup is taken and no node is drained."] : []),
    ...numbered(steps),
    ...machines.flatMap(({ node, fault }) => (fault ? [`${shortName(node.name)} is left out: ${fault}.`] : [])),
    ...(force ? ["With --force, the health gate is not asked, and a backup that fails does not end the stop."] : []),
    describeDeadline(plan),
  ];
}

function describeDeadline({ deadline, found, isResumed }: StopPlan): string {
  if (deadline !== undefined) return `The cluster must be on again by ${moment(deadline)}.`;
  return isResumed && !found
    ? "The cluster's API is down already. The earlier stop printed the date by which it must be on again."
    : "The cluster does not tell by when it must be on again. That is at most a year from now, and can be much sooner.";
}

/** The workers come first. */
export function describeMetal({ machines }: Pick<StopPlan, "machines">): string[] {
  const metal = machines.filter(isPhysical);
  if (metal.length === 0) return [];
  return [
    "This command cannot switch off a physical machine. Shut these down yourself, in this order:",
    ...[...workers(metal), ...masters(metal)].map(
      ({ node }) => `  ${shortName(node.name)}: ssh core@${node.ip} sudo systemctl poweroff`,
    ),
  ];
}

export function start(given: string | undefined, options: OperationOptions): Promise<number> {
  return withCluster(given, options, async (command) => {
    const { topology, signal } = command;
    const context = withNodes(command);
    const lines = describeStart(topology.domain, await readPower(context));
    await requireConsent(lines, "Start the cluster?", options, signal);
    const { readyMinutes: limitMinutes, csrWindowMinutes } = topology.site.timeouts;
    const stage = {
      title: "Starting the cluster",
      usualMinutes: 15,
      limitMinutes,
      shows: "nodes and findings",
    } as const;
    const { renewed, refusals } = await followOperation(context, stage, (followed) =>
      startCluster(followed, csrWindowMinutes),
    );
    for (const line of refusals) console.log(`${colors.yellow("Left pending:")} ${printable(line)}`);
    if (renewed.length > 0) console.log(`Renewed the certificates of ${listed(renewed.map(shortName))}.`);
    console.log(colors.green(`${topology.domain} is running, with ${counted(context.nodes.length, "node")} Ready.`));
    console.log("`okd-site status` shows the operators as they settle.");
    return 0;
  });
}

export function describeStart(domain: string, machines: readonly Machine[]): string[] {
  const off = machines.filter((each) => each.vm && isOff(each));
  const steps = [
    ...about(machines.filter(isPhysical), (all) => `You power on the physical machines, if they are off: ${all}.`),
    ...about(masters(off), (all) => `Start the control plane: ${all}.`),
    ...about(workers(off), (all) => `Start the workers: ${all}.`),
    "Wait until every node is Ready. A VM whose certificates expired while it was off gets new ones.",
    "Lift the cordons that `okd-site stop` set.",
  ];
  return [
    `${domain}: ${off.length > 0 ? `${counted(off.length, "VM")} to start` : "no VM needs to be started"}.`,
    ...numbered(steps),
    ...machines.flatMap(({ node, fault }) => (fault ? [`${shortName(node.name)} cannot be started: ${fault}.`] : [])),
  ];
}
