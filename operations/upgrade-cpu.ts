/** The cluster does not check its CPUs. A node that restarts into an OS which they cannot run does not come back. */
import { CHECKS } from "../checks";
import { examine } from "../checks/examine";
import { deploymentAtStart } from "../checks/survey/deployment";
import { cpuLevelOfType } from "../model/cpu";
import { SiteError } from "../model/errors";
import { describe, onlyErrors } from "../model/findings";
import { requiredCpuLevel } from "../model/release";
import type { SiteContext } from "../provider/session";
import { type VmConfig, member } from "../systems/proxmox/vm-changes";
import type { OperationContext } from "./context";
import { createSurvey } from "./diagnosis";

const needsNewerCpu = (from: string, to: string): boolean => requiredCpuLevel(to) > requiredCpuLevel(from);

/** When planning: refuses a Proxmox host whose CPU is too old, and names the machines that nobody can ask. */
export async function checkHostCpus(from: string, to: string, cluster: string, context: SiteContext): Promise<void> {
  if (!needsNewerCpu(from, to)) return;
  const level = `x86-64-v${requiredCpuLevel(to)}`;
  const topology = context.provider.topology(cluster);
  const warnOf = (machines: string): void =>
    context.warn(
      `${to} needs ${level}, and the CPU of ${machines} could not be checked`,
      `A node without it does not start again. On a node, \`/lib64/ld-linux-x86-64.so.2 --help\` must call ${level} supported.`,
    );
  if (!topology) return warnOf("the nodes");
  const survey = createSurvey(context.provider, topology, { deployment: () => deploymentAtStart(topology) });
  const { findings, unchecked } = await examine(
    survey,
    CHECKS.filter(([rule]) => rule === "old-cpu"),
  );
  if (onlyErrors(findings).length > 0)
    throw new SiteError(
      `The cluster runs ${from}, and cannot be upgraded to ${to}, which needs ${level}.`,
      [...findings.map(describe), "upgrade.force does not waive this."].join("\n"),
    );
  const unknown = [...topology.masters, ...topology.workers].filter(({ vm }) => !vm || unchecked.length > 0);
  if (unknown.length > 0) warnOf(unknown.map(({ name }) => name).join(", "));
}

/** Just before the upgrade. A VM keeps the CPU type that it was started with, also when its guest restarts. */
export async function requireRunningCpus(from: string, to: string, context: OperationContext): Promise<void> {
  const { masters = [], workers = [] } = context.topology ?? {};
  const nodes = [...masters, ...workers].filter(({ vm }) => vm);
  if (!needsNewerCpu(from, to) || nodes.length === 0) return;
  const proxmox = context.proxmox();
  const vms = await proxmox.vms();
  for (const { name, vm } of nodes) {
    const host = vms.find(({ vmid }) => vmid === vm?.id)?.node ?? vm?.proxmoxNode;
    const { cpu } = await proxmox.get<VmConfig>(`/nodes/${host}/qemu/${vm?.id}/config?current=1`);
    const type = member(cpu, "cputype", true) ?? "qemu64";
    const level = cpuLevelOfType(type);
    if (level === undefined || level >= requiredCpuLevel(to)) continue;
    throw new SiteError(
      `${name} runs with the CPU type ${type}, which is x86-64-v${level}, and ${to} needs x86-64-v${requiredCpuLevel(to)}. [cpu-type]`,
      "The upgrade is not started. Set proxmox.cpuType to host, run `okd-site restart --pending`, and deploy again.",
    );
  }
}
