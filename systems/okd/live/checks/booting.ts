/** These checks follow a node from its VM's start to its Ignition config. */
import { type Check, NotYet, fault, faultIf, risk } from "../../../../checks/check";
import { type Survey, needsBootstrap } from "../../../../checks/survey";
import { duration, listed } from "../../../../checks/words";
import { isManual } from "../../../../model/backends";
import type { Machine } from "../../../../model/topology";
import { imagePath, rolePath, scriptPath, wrapperPath } from "../../../boot-host/boot-files";
import { ownGuests } from "../../../proxmox/live/checks/guests";
import { createWaitRater } from "./patience";
import { type Booting, bootingNodes, progress, startedNodes } from "./questions";

export const hasFetched = ({ asked }: Booting, file: string): boolean =>
  asked.some(({ method, path, status }) => method === "GET" && path === `/${file}` && status < 400);

export const hasScript = (node: Booting): boolean => hasFetched(node, scriptPath(node.mac));
/** The installed system fetches its role's config at its first boot. */
export const hasIgnition = (node: Booting): boolean => hasFetched(node, rolePath(node.role));

/** Keeps the machines that are not known to be switched off. */
export async function powered<M extends Machine>(survey: Survey, machines: readonly M[]): Promise<M[]> {
  const own = machines.some(({ vm }) => vm) ? await survey.ask(ownGuests).catch(() => undefined) : undefined;
  return machines.filter(({ vm }) => !vm || !own || own.get(vm.id)?.status === "running");
}

export const vmStopped: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    const [started, { vmIds }] = await Promise.all([survey.ask(startedNodes), survey.deployment()]);
    const deployed = [survey.topology.bootVm ?? [], started].flat().filter(({ vm }) => vm && vmIds.has(vm.id));
    if (deployed.length === 0) throw new NotYet();
    const own = await survey.ask(ownGuests);
    for (const { name, path, vm } of deployed) {
      const guest = own.get(vm?.id ?? 0);
      // Proxmox says "unknown" of the guests of a host that is offline.
      if (guest && guest.status !== "stopped") continue;
      yield faultIf(
        path !== "bootHost" || (await survey.ask(needsBootstrap)),
        path,
        `The VM ${vm?.id} of ${name} is ${guest ? `stopped on ${guest.node}` : "gone"}.`,
        guest
          ? "Start it: `okd-site start` does so for nodes, and renews their certificates. If it will not start, its task log on Proxmox says why."
          : "Restore it, or see what `cdktf diff` would do about it.",
      );
    }
  },
};

const findRefusedRequest = ({ asked }: Booting): Booting["asked"][number] | undefined =>
  asked.slice(-1).find(({ status }) => status >= 400);

export const bootFileRefused: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    for (const node of await survey.ask(bootingNodes)) {
      const last = findRefusedRequest(node);
      if (!last) continue;
      yield fault(
        node.path,
        `The boot host answered the last request of ${node.name}, for ${last.path}, with ${last.status}.`,
        "Deploy again, which repairs the files, and reset the machine: it does not ask twice.",
      );
    }
  },
};

export const nodeNotBooting: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    const [nodes, rateWait] = await Promise.all([survey.ask(bootingNodes), survey.ask(createWaitRater)]);
    const { proxmox } = survey.topology.site;
    const { dhcp } = survey.topology.backends;
    const suspects = [
      `that ${proxmox?.bridge}${proxmox?.vlan ? ` with VLAN ${proxmox.vlan}` : ""} carries the machine network`,
      ...(!dhcp
        ? []
        : [
            isManual(dhcp)
              ? "that the DHCP server has what `okd-site render` writes"
              : "that no second DHCP server answers there",
          ]),
    ];
    for (const node of await powered(survey, nodes)) {
      // Nobody knows when a physical machine is powered on.
      const wait = rateWait(node.startedAt, [3, node.vm ? 10 : Infinity]);
      if (!wait || hasScript(node) || hasIgnition(node) || findRefusedRequest(node)) continue;
      yield faultIf(
        wait.isError,
        node.path,
        `In ${duration(wait.ms)}, the boot host has had no request for the script of ${node.name} from ${node.ip}.`,
        node.vm
          ? `Read its console on Proxmox, and see ${listed(suspects)}.`
          : `Power it on, and start it from ${dhcp ? "the network" : "its boot ISO"} on the port with the MAC ${node.mac}.`,
      );
    }
  },
};

function nextStep(node: Booting): string {
  if (hasFetched(node, wrapperPath(node.name)))
    return `The installer ran, and the installed system has not come up. Read its console: is ${node.installDisk} there and first in the boot order, and does the system get its address?`;
  if (hasFetched(node, imagePath("rootfs"))) return "The live system has not started the installer. Read its console.";
  return "The kernel has not reached the network. Read its console, for a panic, a CPU that is too old, or a port without an address.";
}

export const nodeBootStuck: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    const [nodes, rateWait] = await Promise.all([survey.ask(bootingNodes), survey.ask(createWaitRater)]);
    for (const node of await powered(survey, nodes)) {
      const last = node.asked.at(-1);
      const wait = last && rateWait(last.at, [10, 20]);
      if (!wait || !hasScript(node) || hasIgnition(node) || findRefusedRequest(node)) continue;
      yield faultIf(
        wait.isError,
        node.path,
        `${node.name} fetched ${last.path} ${duration(wait.ms)} ago, and nothing since.`,
        nextStep(node),
      );
    }
  },
};

export const bootstrapLeftOver: Check = {
  gates: [],
  async *findProblems(survey) {
    const vm = survey.topology.nodes.find(({ role }) => role === "bootstrap")?.vm;
    if (!vm || (await survey.ask(progress)).phase !== "installed") throw new NotYet();
    if (!(await survey.ask(ownGuests)).has(vm.id)) return;
    yield risk(
      "bootstrap",
      `The cluster is installed, and the bootstrap VM ${vm.id} is still there.`,
      "Deploy once more, which retires it.",
    );
  },
};
