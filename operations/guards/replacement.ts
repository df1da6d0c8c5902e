/** A plan must pass these guards before it replaces a node's machine with an empty one. */
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { listStates } from "../../project/stacks";
import { type Change, type Planned, UNKNOWN, isKnown } from "../../provider/protocol/types";
import type { Session, SiteContext } from "../../provider/session";
import { admission, type node } from "../../systems/okd/attributes";
import { adviseGeneration, isOnlyMaster } from "../members/plan";
import { guard, isUnfinished } from "./control-plane";
import { isVmGone, requireIdIsFree, requireNoDiskAddedByHand, warnOfDisksAddedByHand } from "./existing-vm";
import { compareGeneration, dataDisksAtStake, storedGeneration } from "./generation";
import { declaredCluster, mayDestroy, storedResources } from "./ownership";

type Node = State<typeof node.attributes>;
type Admission = State<typeof admission.attributes>;

export const dataDisks = ({ vm, role }: Node): number[] =>
  role === "bootstrap" ? [] : (vm?.hardware.disks_gib.slice(1) ?? []);

/** This guards a VM that stays. Its data disks are known by position, so a shorter list always drops the last ones. */
export function requireDisksStay(prior: Node, { hardware }: Planned<NonNullable<Node["vm"]>>): void {
  if (hardware === UNKNOWN || !isKnown<number[]>(hardware.disks_gib)) return;
  const [before, after] = [dataDisks(prior), hardware.disks_gib.slice(1)];
  if (after.length >= before.length || after.every((size, index) => size === before[index])) return;
  throw new SiteError(
    `The dataDisksGiB of ${prior.name} go from [${before.join(", ")}] to [${after.join(", ")}], which would unplug the last disk and resize another. [data-disks]`,
    "A data disk is known by its position. Remove disks only from the end, and grow one in a deploy of its own. " +
      `To start with empty disks instead, set the node's generation to ${storedGeneration(prior) + 1}.`,
  );
}

/** The result completes "because ...". */
function describeCause(prior: Node, planned: Planned<Node>): string {
  const vm = planned.vm === UNKNOWN ? undefined : planned.vm;
  if (planned.installation !== prior.installation) return "the cluster is installed anew";
  if (planned.role !== prior.role) return "its role changes";
  if (Boolean(planned.vm) !== Boolean(prior.vm)) return "its bareMetal changes";
  if (vm && vm.id !== UNKNOWN && vm.id !== prior.vm?.id) return "its vmId changes";
  return planned.admission === prior.admission ? "Terraform replaces its VM" : "its ip or mac changes";
}

/** This guards a node whose VM was deleted outside Terraform, since rebuilding it silently would hide the loss. */
async function checkGoneVm(prior: Node, vmId: number, isRaised: boolean, context: SiteContext): Promise<void> {
  const { provider } = context;
  const isMaster = prior.role === "master";
  const summary = `${prior.name}: its VM is gone. Proxmox has no VM ${vmId}. [vm-gone]`;
  const needsConsent = (isMaster || dataDisks(prior).length > 0) && !isRaised;
  if (!needsConsent || mayDestroy(prior, provider) || (await isUnfinished(prior, provider)))
    return context.warn(summary, "This plan builds the node again, with empty disks.");
  const next = storedGeneration(prior) + 1;
  const rebuild = `To replace it, set its generation to ${next}: the deploy then removes its etcd member and builds it again. That needs most of the control plane to be running.`;
  const ways = isMaster
    ? [
        ...(isOnlyMaster(prior, provider) ? [] : [rebuild]),
        "To give up the cluster, set allowDestroy: true, and destroy it or raise installAttempt.",
      ]
    : [
        `To build it again with empty data disks, set its generation to ${next}.`,
        "To do without it, remove it from the site.",
      ];
  throw new SiteError(
    summary,
    [`If Proxmox has a backup, restore it as the VM ${vmId}, and deploy again.`, ...ways].join("\n"),
  );
}

export async function checkReplacement(
  { planned, replace }: Change<Node>,
  prior: Node,
  context: SiteContext,
): Promise<void> {
  const { provider } = context;
  const vm = planned.vm === UNKNOWN ? null : planned.vm;
  const isRaised = compareGeneration(prior, planned.generation) === "raised";
  const isReinstalled = replace.has("installation");
  // A renamed node is another node, so the file itself has asked to lose the old one's disks.
  const losesData = dataDisks(prior).length > 0 && !isRaised && planned.name === prior.name;

  if (prior.vm && vm) await requireIdIsFree(prior.vm, vm, provider);
  if (prior.vm && (await isVmGone(prior.vm, provider)))
    return isReinstalled ? undefined : checkGoneVm(prior, prior.vm.id, isRaised, context);
  const cause = describeCause(prior, planned);
  // The admission resource has already guarded a reinstall and a new generation.
  if (prior.role === "master" && !isReinstalled && !isRaised)
    await guard(
      prior,
      `replace the machine of the control-plane node ${prior.name} with an empty one, because ${cause}`,
      provider,
      adviseGeneration(prior, provider),
    );
  if (losesData && !(await isUnfinished(prior, provider))) throw dataDisksAtStake(prior, dataDisks(prior), cause);
  if (!prior.vm) return;
  if (isRaised || planned.name !== prior.name) await warnOfDisksAddedByHand(prior.vm, context);
  else await requireNoDiskAddedByHand(prior.vm, storedGeneration(prior), provider);
}

/**
 * This guards a node that gets another address or MAC. It cannot be Ready with one that a running node holds, so a
 * direct swap would take both nodes down at once.
 */
export async function requireAddressIsFree(
  prior: Admission,
  planned: Planned<Admission>,
  session: Session,
): Promise<void> {
  if (planned.ip === prior.ip && planned.mac === prior.mac) return;
  const staying = declaredCluster(prior, session)?.nodes ?? [];
  const others = listStates(await storedResources(session), admission).filter(
    ({ name, role }) => name !== prior.name && role !== "bootstrap" && staying.includes(name),
  );
  for (const key of ["ip", "mac"] as const) {
    const holder = others.find((other) => other[key] === planned[key]);
    if (!holder || (await isUnfinished(prior, session))) continue;
    const summary = `${prior.name} would take the ${key} ${holder[key]} while ${holder.name} still holds it, so both would be wiped at once. [address-held]`;
    // Only the first node of a swap gets the steps, since those for the other would contradict them.
    const first = session.once(["trade", ...[prior.name, holder.name].sort()], () => prior.name);
    if (first !== prior.name) throw new SiteError(summary, `Follow the steps given for ${first}.`);
    throw new SiteError(
      summary,
      [
        "Move them one at a time, with one deploy for each step:",
        `  1. Give ${holder.name} a free ${key}, and leave ${prior.name} at ${prior[key]}.`,
        `  2. Give ${prior.name} ${holder[key]}.`,
        `  3. If ${holder.name} is to have ${prior[key]}, give it that.`,
        "Each step wipes and rebuilds that node. If it has data disks, raise its generation in the same step.",
      ].join("\n"),
    );
  }
}
