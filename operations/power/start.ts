/** Powers a cluster's VMs on, the control plane first, and brings its nodes back. */
import { listed } from "../../checks/words";
import { SiteError } from "../../model/errors";
import { isMaster, shortName } from "../../systems/okd/restart";
import { requireStillMembers } from "../guards/former-member";
import { type Machine, type PowerContext, forEachVm, isOff, readPower, toWholeSecond } from "./machines";
import { type ReturnOutcome, bringBack } from "./return";

/** A VM that does not start keeps no other node from coming back. It fails the start at the end. */
export async function startCluster(context: PowerContext, windowMinutes: number): Promise<ReturnOutcome> {
  const { proxmox, report, signal, now = Date.now } = context;
  const machines = await readPower(context);
  const failures = machines.flatMap(({ node, fault }) => (fault ? [`${node.name}: ${fault}.`] : []));
  const startedAt = new Map<string, number>();

  async function powerOn(group: string, members: readonly Machine[]): Promise<void> {
    const off = members.filter((each) => each.vm && isOff(each));
    if (off.length > 0) report(`Starting the ${group}: ${listed(off.map(({ node }) => shortName(node.name)))}.`);
    // A VM that runs is not left out, since the shutdown of an interrupted stop may still be under way.
    const failed = await forEachVm(members, async (vm, { name }) => {
      const at = toWholeSecond(now());
      await proxmox().start(vm);
      if (off.some(({ node }) => node.name === name)) startedAt.set(name, at);
    });
    failures.push(...failed);
  }
  const mastersOff = machines.filter((each) => each.vm && isOff(each) && isMaster(each.node)).map(({ node }) => node);
  // The API of a cluster that is shut down could only keep this question waiting.
  if (mastersOff.length < machines.filter(({ node }) => isMaster(node)).length)
    await requireStillMembers(context.client, mastersOff);
  signal.throwIfAborted();
  await powerOn(
    "control plane",
    machines.filter(({ node }) => isMaster(node)),
  );
  await powerOn(
    "workers",
    machines.filter(({ node }) => !isMaster(node)),
  );

  const awaited = machines.filter((each) => !isOff(each) || startedAt.has(each.node.name)).map(({ node }) => node.name);
  const advice = "Mend that, and run `okd-site start` again. For a VM that is gone, `okd-site up` says what to do.";
  let outcome: ReturnOutcome;
  try {
    outcome = await bringBack(context, { awaited, startedAt, windowMinutes });
  } catch (error) {
    if (failures.length === 0 || !(error instanceof SiteError)) throw error;
    throw new SiteError(error.summary, [...failures, advice].join("\n"));
  }
  if (failures.length === 0) return outcome;
  throw new SiteError("The cluster runs, but not every VM could be started.", [...failures, advice].join("\n"));
}
