/** These gates run the live checks before a deploy's first write, and before each new machine. */
import { CHECKS, gate } from "../../checks";
import { examine } from "../../checks/examine";
import type { Handover, SurveyProps } from "../../checks/survey";
import { NOT_DEPLOYED, deploymentAtBoot, deploymentAtStart } from "../../checks/survey/deployment";
import { SiteError } from "../../model/errors";
import { type Finding, describe, onlyErrors } from "../../model/findings";
import type { LiveRule } from "../../model/rules/live-catalog";
import { counted } from "../../model/text";
import { PROBE_MS } from "../../model/time";
import { type Topology, listMachines } from "../../model/topology";
import { type Stored, findInstallation, listStates } from "../../project/stacks";
import type { SiteContext } from "../../provider/session";
import { bootHost } from "../../systems/boot-host/attributes";
import { admission, node } from "../../systems/okd/attributes";
import { NO_DEADLINE } from "../../systems/okd/certificates";
import { followBootSource } from "../../systems/okd/live/client/boot-source";
import { createSurvey } from "../diagnosis";
import { hasSharedChange } from "../rollout/shared-changes";
import { storedResources } from "./ownership";

/** These rules tell whether a VM can exist on a host at all, whatever else runs there. */
const PLACEMENT: readonly LiveRule[] = [
  "missing-host",
  "host-offline",
  "missing-bridge",
  "vlan-not-on-bridge",
  "bridge-mtu",
  "missing-datastore",
  "no-images-content",
  "no-import-content",
  "no-iso-content",
  "missing-pool",
  "missing-pci-device",
  "pci-device-taken",
  "no-kvm",
  "old-cpu",
  "too-few-cpus",
];

/** Fails on the errors among a gate's findings, and warns of the rest. `moment` completes "The checks before ...". */
export function requirePassed(
  findings: readonly Finding[],
  moment: string,
  cluster: string,
  context: SiteContext,
): void {
  const errors = onlyErrors(findings);
  if (errors.length > 0) {
    throw new SiteError(
      `The checks before ${moment} found ${counted(errors.length, "error")}.`,
      [
        ...findings.map(describe),
        "Then deploy again. To switch off a check that is wrong here, add its name to skipChecks.",
      ].join("\n"),
    );
  }
  // Each warning is given once, although some checks run at both gates.
  const warned = context.provider.once(["warned", cluster], () => new Set<string>());
  for (const { rule, message, fix } of findings.filter((finding) => !warned.has(finding.message))) {
    warned.add(message);
    context.warn(`${message} [${rule}]`, fix);
  }
}

/** Checks for a plan cover the whole site, so the first resource to ask runs them and reports for all. */
async function checkOnce(
  kind: string,
  cluster: string,
  context: SiteContext,
  look: (topology: Topology) => Promise<Finding[]>,
): Promise<void> {
  const topology = context.provider.topology(cluster);
  const done = context.provider.once(["gates", cluster], () => new Set<string>());
  if (!topology || done.has(kind)) return;
  done.add(kind);
  requirePassed(await look(topology), "a machine is added, replaced or changed", cluster, context);
}

async function examinePlacement(topology: Topology, { provider }: SiteContext): Promise<Finding[]> {
  const install = findInstallation(await storedResources(provider), topology.domain);
  const survey = createSurvey(provider, topology, { deployment: () => ({ ...deploymentAtStart(topology), install }) });
  return (
    await examine(
      survey,
      CHECKS.filter(([rule]) => PLACEMENT.includes(rule)),
    )
  ).findings;
}

function findHandover(resources: readonly Stored[], topology: Topology): Handover {
  const isOwn = (name = ""): boolean => name.endsWith(`.${topology.domain}`);
  const hosts = listStates(resources, bootHost).filter(({ vm }) => isOwn(vm?.name));
  const vms = [...hosts, ...listStates(resources, node)].flatMap(({ vm }) => (vm && isOwn(vm.name) ? [vm] : []));
  const wanted = new Map(listMachines(topology).flatMap(({ vm }) => (vm ? [[vm.id, vm.proxmoxNode]] : [])));
  const admitted = listStates(resources, admission).filter(({ identity }) => identity.domain === topology.domain);
  const held = new Map([
    ...hosts.map(({ vm, host }) => [vm?.name, host] as const),
    ...admitted.map(({ name, ip }) => [name, ip] as const),
  ]);
  const moving = listMachines(topology).filter(({ fqdn, ip }) => held.has(fqdn) && held.get(fqdn) !== ip);
  return {
    vmIds: new Set(vms.filter(({ id, proxmox_node }) => wanted.get(id) !== proxmox_node).map(({ id }) => id)),
    addresses: new Set(held.values()),
    moving: new Set(moving.map(({ fqdn }) => fqdn)),
  };
}

/** Runs the placement checks, for a plan that changes a VM and keeps it. */
export function checkPlacement(cluster: string, context: SiteContext): Promise<void> {
  return checkOnce("placement", cluster, context, (topology) => examinePlacement(topology, context));
}

/** Runs the checks of the surroundings, for a plan that adds a machine to a site that has passed its first gate. */
export function checkSurroundings(cluster: string, context: SiteContext): Promise<void> {
  const { provider } = context;
  return checkOnce("surroundings", cluster, context, async (topology) => {
    const resources = await storedResources(provider);
    const install = findInstallation(resources, topology.domain);
    // Only placement is checked, since another cluster holds the addresses and the memory until this deploy destroys
    // it.
    if (!install) return examinePlacement(topology, context);
    // No record or file counts as due, since this deploy may be about to write or repair it.
    const deployment = { ...NOT_DEPLOYED, install, vmIds: deploymentAtStart(topology).vmIds };
    const handover = findHandover(resources, topology);
    return (await gate(createSurvey(provider, topology, { deployment: () => deployment, handover }), "surroundings"))
      .findings;
  });
}

/**
 * Checks the surroundings for a plan that replaces a boot host. Its resource names no cluster, so that is looked up.
 */
export async function checkBootHostSurroundings(fqdn: string, context: SiteContext): Promise<void> {
  const { provider } = context;
  const cluster = provider.clusterKeys().find((key) => provider.topology(key)?.bootVm?.fqdn === fqdn);
  if (cluster) await checkSurroundings(cluster, context);
}

async function examineBootChain(
  topology: Topology,
  { provider }: SiteContext,
  props: Pick<SurveyProps, "patient" | "deep">,
): Promise<Finding[]> {
  const stored = findInstallation(await storedResources(provider), topology.domain);
  if (!stored) return [];
  // The stored state may be from before the refresh that saw bootstrap complete, or an upgrade.
  const install = await followBootSource(provider.kubernetes(stored, PROBE_MS), stored).catch(() => stored);
  const deployment = deploymentAtBoot(topology, { ...install, bootstrapping: false, boot_deadline: NO_DEADLINE });
  return (await gate(createSurvey(provider, topology, { ...props, deployment: () => deployment }), "boot")).findings;
}

/**
 * Checks the boot chain for a plan that replaces a node of an installed cluster, unless the plan changes that chain.
 */
export async function checkBootChain(cluster: string, context: SiteContext): Promise<void> {
  if (hasSharedChange(context.provider)) return;
  await checkOnce("boot", cluster, context, (topology) => examineBootChain(topology, context, {}));
}

/** Runs the boot gate just before a machine of an installed cluster starts, when its records and files are in place. */
export async function passBootGate(cluster: string, name: string, context: SiteContext): Promise<void> {
  const { provider } = context;
  const topology = provider.topology(cluster);
  if (!topology) return;
  const look = provider.once(["boot gate", cluster], () => ({
    first: name,
    findings: examineBootChain(topology, context, { patient: true, deep: true }),
  }));
  const findings = await look.findings;
  if (look.first === name) return requirePassed(findings, `${name} starts`, cluster, context);
  if (onlyErrors(findings).length > 0)
    throw new SiteError(`${name} is not started either.`, `Mend what the checks before ${look.first} found.`);
}
