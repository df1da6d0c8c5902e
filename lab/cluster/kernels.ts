/** The kernel arguments of each node, as `rpm-ostree kargs` in its machine config daemon's pod shows and changes them. */
import type { Recorder } from "../events";
import type { Outcome, Program } from "./exec";
import { DAEMON, type Member } from "./nodes";

const BASE = ["rw", "ignition.platform.id=metal", "ostree=/ostree/boot.0/scos/0"];

interface Kernel {
  readonly bootId: string;
  readonly running: readonly string[];
  /** A staged deployment has these, and the next boot takes it. */
  next: readonly string[];
}

export class Kernels {
  private readonly kernels = new WeakMap<Member, Kernel>();

  constructor(private readonly record: Recorder) {}

  read(member: Member): Kernel {
    const known = this.kernels.get(member);
    if (known?.bootId === member.bootId) return known;
    const running = known?.next ?? [...BASE, ...(member.firstKernelArguments ?? [])];
    const kernel = { bootId: member.bootId, running, next: running };
    this.kernels.set(member, kernel);
    return kernel;
  }

  program(findMachine: (node: string) => Member | undefined): Program {
    return ({ pod, container, command: [name, root, tool, first, ...options] }) => {
      const member = findMachine(pod.spec.nodeName);
      if (!member || container !== DAEMON || name !== "chroot" || root !== "/rootfs") return undefined;
      if (tool === "cat" && first === "/proc/cmdline") return { stdout: `${this.read(member).running.join(" ")}\n` };
      return tool === "rpm-ostree" && first === "kargs" ? this.runKargs(member, options) : undefined;
    };
  }

  private runKargs(member: Member, options: readonly string[]): Outcome {
    const kernel = this.read(member);
    if (options.length === 0) return { stdout: `${kernel.next.join(" ")}\n` };
    const next = [...kernel.next];
    for (const option of options) {
      const [, verb, argument = ""] = /^--(append|delete)=(.+)$/.exec(option) ?? [];
      if (verb === "append") next.push(argument);
      else if (verb && next.includes(argument)) next.splice(next.indexOf(argument), 1);
      else
        return {
          exitCode: 1,
          stderr: verb ? `error: No karg '${argument}' found\n` : `error: Unknown option ${option}\n`,
        };
    }
    kernel.next = next;
    this.record("kernel-staged", member.hostname);
    return { stdout: 'Changes queued for next boot. Run "systemctl reboot" to start a reboot\n' };
  }
}
