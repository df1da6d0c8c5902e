/** The two ways to a shell on a control-plane node: SSH as core, and a privileged pod that mounts the node's root. */
import { sha256 } from "../../model/hash";
import { itemsAt, valueAt } from "../../model/json";
import { shellWord } from "../../model/shell";
import { generateKeyPair } from "../../net/ssh";
import { coreutils } from "../boot-host/coreutils";
import { Filesystem } from "../boot-host/filesystem";
import { type Command, type Outcome, runLine, sudo } from "../boot-host/shell";
import { createSshd } from "../boot-host/sshd";
import type { Recorder } from "../events";
import type { Listener } from "../network/listeners";
import { ETCD_NAMESPACE, type Etcd } from "./etcd";
import { etcdScripts } from "./etcd-scripts";
import type { Program } from "./exec";
import type { MachineConfigs } from "./machine-configs";
import type { Member } from "./nodes";
import { type Pod, keyOf } from "./objects";
import type { Payload } from "./payload";
import type { Store } from "./store";

interface Parts {
  readonly payload: Payload;
  readonly store: Store;
  readonly etcd: Etcd;
  readonly configs: MachineConfigs;
  readonly record: Recorder;
  /** The key in the lab's SSH agent. It stands in for the site's `sshKey`, whose private half the lab lacks. */
  readonly agentKey: string;
}

/** What a test may answer in a node's place. `cut` runs the command, and drops the connection before the reply. */
export type CommandHook = (node: string, line: string) => Outcome | "cut" | undefined;

const USER = "core";

/** Latin-1 carries any byte through a string. */
const TOOLS: Record<string, Command> = {
  ...coreutils,
  sudo,
  cat: (paths, { disk }) => ({ stdout: paths.map((path) => disk.read(path).toString("latin1")).join("") }),
  ls: ([path = "."], { disk }) => ({ stdout: [...disk.entries(path).keys()].map((name) => `${name}\n`).join("") }),
  rmdir: ([path = ""], { disk }) => disk.rmdir(path),
  test: ([, path = ""], { disk }) => ({ code: disk.find(path) ? 0 : 1 }),
};

export const listAuthorizedKeys = (keys: string | undefined, agentKey: string): string[] =>
  keys ? [agentKey, ...keys.split("\n")] : [];

export class NodeAccess {
  hook?: CommandHook;
  private readonly disks = new WeakMap<Member, Filesystem>();
  private readonly hostKeys = new WeakMap<Member, string>();
  /** The emptyDir of each running pod, by the pod's uid. */
  private readonly scratch = new Map<string | undefined, Filesystem>();

  constructor(private readonly parts: Parts) {}

  disk(machine: Member): Filesystem {
    const disk = this.disks.get(machine) ?? this.createDisk(machine);
    this.disks.set(machine, disk);
    return disk;
  }

  /** The keys that the machine's current config gives to core. */
  findSshKeys(machine: Member): string | undefined {
    return this.parts.configs.find(machine)?.sshKeys.join("\n") ?? this.parts.payload.installConfig.sshKey;
  }

  sshd(machine: Member, journalctl: Command): Listener {
    const accept: Listener["accept"] = (socket) => {
      const hostKey = this.hostKeys.get(machine) ?? generateKeyPair().privateKey;
      this.hostKeys.set(machine, hostKey);
      const exec = (line: string, stdin: Buffer): Outcome => {
        const answer = this.hook?.(machine.hostname, line);
        if (typeof answer === "object") return answer;
        const outcome = machine.running
          ? this.run(machine, line, this.disk(machine).as(USER), stdin, { journalctl })
          : {};
        if (answer === "cut" || !machine.running) socket.destroy();
        return outcome;
      };
      const authorizedKeys = (): string[] => listAuthorizedKeys(this.findSshKeys(machine), this.parts.agentKey);
      createSshd({ hostKey, user: USER, authorizedKeys, exec, sftp: (channel) => channel.end() }).injectSocket(
        socket.setNoDelay(),
      );
    };
    return { accept };
  }

  /** `chroot /host COMMAND`, which works only in a pod that has what `oc debug node` gives its own. */
  chroot(findMachine: (node: string) => Member | undefined): Program {
    return ({ pod, command: [name, root = "", ...argv] }) => {
      const machine = findMachine(pod.spec.nodeName);
      if (name !== "chroot" || !machine) return undefined;
      const mounts = itemsAt(pod, "spec.containers.0.volumeMounts").map((mount) => ({
        path: String(valueAt(mount, "mountPath")),
        volume: itemsAt(pod, "spec.volumes").find((volume) => valueAt(volume, "name") === valueAt(mount, "name")),
      }));
      const isPrivileged = ["hostNetwork", "containers.0.securityContext.privileged"].every(
        (path) => valueAt(pod.spec, path) === true,
      );
      if (
        !isPrivileged ||
        !mounts.some(({ path, volume }) => path === root && valueAt(volume, "hostPath.path") === "/")
      )
        return { exitCode: 125, stderr: `chroot: cannot change root directory to '${root}'\n` };
      const isOnScratch = mounts.some(
        ({ path, volume }) => valueAt(volume, "emptyDir") && argv.some((word) => (root + word).startsWith(path)),
      );
      const disk = (isOnScratch && this.scratch.get(pod.metadata.uid)) || this.disk(machine);
      const { code, stdout = "", stderr } = this.run(machine, argv.map(shellWord).join(" "), disk, Buffer.alloc(0));
      return { exitCode: code, stdout: Buffer.from(stdout, "latin1"), stderr };
    };
  }

  /** The kubelets' part: they start the pods that were created for them, and end those past their deadline. */
  reconcile(kubelets: readonly Member[]): void {
    const { store } = this.parts;
    const setPhase = (pod: Pod, phase: string): void => void store.put("pods", { ...pod, status: { phase } });
    const pods = store.list("pods").filter((pod) => keyOf(pod.metadata).startsWith(`${ETCD_NAMESPACE}/`));
    for (const pod of pods.filter(({ spec }) => kubelets.some(({ hostname }) => hostname === spec.nodeName))) {
      const { uid, creationTimestamp = "" } = pod.metadata;
      const ageSeconds = (Date.parse(store.now()) - Date.parse(creationTimestamp)) / 1000;
      if (ageSeconds > Number(valueAt(pod, "spec.activeDeadlineSeconds") ?? Infinity)) setPhase(pod, "Failed");
      else if (pod.status.phase === "Pending") {
        this.scratch.set(uid, new Filesystem());
        setPhase(pod, "Running");
      }
    }
    for (const uid of this.scratch.keys())
      if (!pods.some(({ metadata }) => metadata.uid === uid)) this.scratch.delete(uid);
  }

  private run(
    machine: Member,
    line: string,
    disk: Filesystem,
    stdin: Buffer,
    more: Record<string, Command> = {},
  ): Outcome {
    this.writeIdentity(this.disk(machine));
    const commands = { ...TOOLS, ...more, ...etcdScripts({ ...this.parts, machine }) };
    return runLine(line, new Map(Object.entries(commands)), disk, stdin);
  }

  private createDisk(machine: Member): Filesystem {
    const disk = new Filesystem();
    disk.makeFolders(`/home/${USER}`).owner = USER;
    for (const path of Object.keys(etcdScripts({ ...this.parts, machine }))) disk.put(path, "#!/usr/bin/env bash\n");
    return disk;
  }

  /** A node runs the release that the cluster last completed. */
  private writeIdentity(disk: Filesystem): void {
    const { payload, store } = this.parts;
    const history = itemsAt(store.get("clusterversions", "version"), "status.history");
    const release =
      valueAt(
        history.find((entry) => valueAt(entry, "state") === "Completed"),
        "version",
      ) ?? payload.release;
    const annotations = { "machineconfiguration.openshift.io/release-image-version": release };
    const infraId = `${payload.installConfig.metadata.name}-${sha256(payload.identity("root-ca").cert).slice(0, 5)}`;
    const args = [`exec hyperkube kube-controller-manager --cluster-name=${infraId} --leader-elect=true`];
    const write = (path: string, content: object): void => void (disk.put(path, JSON.stringify(content)).mode = 0o600);
    write("/etc/machine-config-daemon/currentconfig", { metadata: { annotations } });
    write("/etc/kubernetes/manifests/kube-controller-manager-pod.yaml", { spec: { containers: [{ args }] } });
  }
}
