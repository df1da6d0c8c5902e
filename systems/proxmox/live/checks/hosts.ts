/** These checks look at the Proxmox hosts: their presence, CPU, memory and clock. */
import { BOTH_GATES, CannotTell, type Check, fault, faultIf } from "../../../../checks/check";
import { duration, gibibytes, listed, moment } from "../../../../checks/words";
import { requiredCpuLevel } from "../../../../model/release";
import type { HostStatus } from "../../host";
import { guests, ownGuests } from "./guests";
import { hostClocks, hostStates, onHosts, placements } from "./questions";

const statuses = onHosts<HostStatus>("status");

/** The flags are spelt as in /proc/cpuinfo. */
const V2_FLAGS = ["cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"];
const LEVEL_FLAGS = {
  2: V2_FLAGS,
  3: [...V2_FLAGS, "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"],
};

function cpuFlags({ cpuinfo }: HostStatus): string[] {
  if (!cpuinfo.flags) throw new CannotTell("Proxmox does not tell its CPU's flags.");
  return cpuinfo.flags.split(/\s+/);
}

export const missingHost: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const states = await survey.ask(hostStates);
    for (const { host, path } of await survey.ask(placements)) {
      if (!states.has(host))
        yield fault(path, `Proxmox has no host ${host}.`, `Use one of its hosts: ${listed([...states.keys()], 12)}.`);
    }
  },
};

export const hostOffline: Check = {
  gates: BOTH_GATES,
  async *findProblems(survey) {
    const states = await survey.ask(hostStates);
    for (const { host, path, machines } of await survey.ask(placements)) {
      if ((states.get(host) ?? "online") === "online") continue;
      yield fault(
        path,
        `The Proxmox host ${host} is ${states.get(host) === "offline" ? "offline" : "not online"}, and is to run ${listed(machines.map(({ name }) => name))}.`,
        "Start it and see that `pvecm status` counts it, or place those VMs on another host.",
      );
    }
  },
};

export const noKvm: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    for (const { host, path, answer } of await survey.ask(statuses)) {
      if (cpuFlags(answer).some((flag) => flag === "vmx" || flag === "svm")) continue;
      yield fault(
        path,
        `The CPU of ${host} shows neither vmx nor svm, so no VM starts there.`,
        "Switch on VT-x or AMD-V in its firmware. If it is a VM itself, give it nested virtualization.",
      );
    }
  },
};

export const oldCpu: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const { release } = survey.topology.site;
    const level = requiredCpuLevel(release);
    for (const { host, path, answer, machines } of await survey.ask(statuses)) {
      const lacking = LEVEL_FLAGS[level].filter((flag) => !cpuFlags(answer).includes(flag));
      if (lacking.length === 0 || machines.every((machine) => machine.path === "bootHost")) continue;
      const isV2 = lacking.every((flag) => !V2_FLAGS.includes(flag));
      yield fault(
        path,
        `The CPU of ${host} (${answer.cpuinfo.model}) lacks ${listed(lacking, 6)}, and ${release} needs x86-64-v${level}.`,
        `Place the nodes on a newer host${isV2 ? ", or install OKD 4.19, which needs only x86-64-v2" : ""}. No CPU type adds what the hardware lacks.`,
      );
    }
  },
};

export const tooFewCpus: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    for (const { host, answer, machines } of await survey.ask(statuses)) {
      const { cpus } = answer.cpuinfo;
      const large = machines.filter(({ vm }) => vm.cores > cpus);
      if (!large[0]) continue;
      yield fault(
        `${large[0].path}.cores`,
        `${host} has ${cpus} CPUs, fewer than the cores of ${listed(large.map(({ name, vm }) => `${name} (${vm.cores})`))}.`,
        `Proxmox starts no VM with more cores than its host. Set cores to ${cpus} or fewer.`,
      );
    }
  },
};

export const lowMemory: Check = {
  gates: ["surroundings"],
  twice: true,
  async *findProblems(survey) {
    const [hosts, all, own] = await Promise.all([survey.ask(statuses), survey.ask(guests), survey.ask(ownGuests)]);
    for (const { host, path, answer, machines } of hosts) {
      const waiting = machines.filter(({ vm }) => own.get(vm.id)?.status !== "running");
      const wanted = waiting.reduce((sum, { vm }) => sum + vm.memoryMiB * 2 ** 20, 0);
      const { total, free, available = free } = answer.memory;
      // A node counts with all its memory, which it soon fills. The host's own use is left out, since ZFS's cache
      // shrinks on demand.
      const taken = all
        .filter(({ node, status }) => node === host && status === "running")
        .reduce((sum, guest) => sum + ((own.has(guest.vmid) ? guest.maxmem : guest.mem) ?? 0), 0);
      const fits = wanted <= total - taken;
      if (wanted === 0 || (fits && wanted <= available)) continue;
      yield faultIf(
        !fits,
        path,
        `Starting ${listed(waiting.map(({ name }) => name))} takes ${gibibytes(wanted)} of memory, and ${host} has ${gibibytes(Math.min(available, total - taken))} free of ${gibibytes(total)}.`,
        fits
          ? "They fit if the host gives up its caches. Limit ZFS's ARC, or stop other guests."
          : "Stop other guests, lower memoryMiB, spread the nodes with proxmoxNode, or add the workers once bootstrap is gone.",
      );
    }
  },
};

export const clockSkew: Check = {
  gates: BOTH_GATES,
  async *findProblems(survey) {
    for (const { host, path, answer, at, tookMs } of await survey.ask(hostClocks)) {
      const offset = answer.time * 1000 - at;
      const certain = Math.abs(offset) - tookMs / 2;
      if (certain <= 15_000) continue;
      yield faultIf(
        certain > 120_000,
        path,
        `The clock of ${host} is ${duration(offset)} ${offset < 0 ? "behind" : "ahead of"} this machine's: ${moment(answer.time * 1000)} against ${moment(at)}.`,
        "Set the wrong one by NTP. Certificates are dated here, and a new node judges them by its host's clock.",
      );
    }
  },
};
