/** The scripts for backup and restore that etcd's operator puts on a control-plane node. */
import { createHash } from "node:crypto";
import { posix } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import type { Filesystem } from "../boot-host/filesystem";
import type { Command, Outcome } from "../boot-host/shell";
import type { Recorder } from "../events";
import type { Etcd } from "./etcd";
import type { Member } from "./nodes";
import { type Objects, RESOURCES, type Resource, holds, keyOf } from "./objects";
import type { Store } from "./store";

export interface ScriptHost {
  readonly machine: Member;
  readonly store: Store;
  readonly etcd: Etcd;
  readonly record: Recorder;
}

type Contents = Partial<Record<Resource, Objects[Resource][]>>;

const OPERATORS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"];
const ALL = Object.keys(RESOURCES) as Resource[];
const HASH_BYTES = 32;

const digest = (data: Buffer): Buffer => createHash("sha256").update(data).digest();
const refuse = (line: string): Outcome => ({ code: 1, stdout: `${line}\n` });

export function etcdScripts(host: ScriptHost): Record<string, Command> {
  const asRoot =
    (script: (host: ScriptHost, args: string[], disk: Filesystem) => Outcome): Command =>
    (args, { disk }) =>
      disk.user === "root" ? script(host, args, disk) : refuse("This script must be run as root");
  return {
    "/usr/local/bin/cluster-backup.sh": asRoot(backUp),
    "/usr/local/bin/disable-etcd.sh": asRoot(disable),
    "/usr/local/bin/cluster-restore.sh": asRoot(restore),
  };
}

function backUp({ machine, store, etcd, record }: ScriptHost, args: string[], disk: Filesystem): Outcome {
  const isForced = args[0] === "--force";
  const dir = args[isForced ? 1 : 0];
  if (!dir) return refuse("Path to backup dir required");
  const rolling = OPERATORS.find((name) => holds(store.get("clusteroperators", name), "Progressing"));
  if (rolling && !isForced) return refuse(`Currently the ${rolling} operator is progressing.`);
  if (!etcd.members.some((member) => member.machine === machine && etcd.isHealthy(member)))
    return { code: 1, stderr: "Error: context deadline exceeded\n" };

  const time = store.now().slice(0, 19).replace("T", "_").replaceAll(":", "");
  const suffix = isForced ? `${time}__POSSIBLY_DIRTY__` : time;
  // Like etcd's own, the snapshot ends with its hash.
  const data = Buffer.from(JSON.stringify(Object.fromEntries(ALL.map((resource) => [resource, store.list(resource)]))));
  disk.put(`${dir}/snapshot_${suffix}.db`, Buffer.concat([data, digest(data)])).mode = 0o600;
  disk.put(`${dir}/static_kuberesources_${suffix}.tar.gz`, gzipSync("static-pod-resources")).mode = 0o600;
  record("backup-taken", machine.hostname);
  return { stdout: `snapshot db and kube resources are successfully saved to ${dir}\n` };
}

function disable({ machine, etcd, record }: ScriptHost): Outcome {
  etcd.disable(machine);
  record("etcd-disabled", machine.hostname);
  return { stdout: "...stopping etcd-pod.yaml\n" };
}

function restore({ machine, store, etcd, record }: ScriptHost, [dir]: string[], disk: Filesystem): Outcome {
  if (!dir || !disk.find(dir)) return refuse("Path to the directory containing backup files is required");
  const readLast = (pattern: RegExp): Buffer | undefined => {
    const name = [...disk.entries(dir).keys()]
      .filter((each) => pattern.test(each))
      .sort()
      .pop();
    return name === undefined ? undefined : disk.read(posix.join(dir, name));
  };
  const snapshot = readLast(/^snapshot.*\.db$/);
  if (!snapshot) return refuse("etcd snapshot  does not exist");
  const data = snapshot.subarray(0, -HASH_BYTES);
  if (!digest(data).equals(snapshot.subarray(-HASH_BYTES))) return refuse("Backup integrity verification failed.");
  etcd.disable(machine);
  gunzipSync(readLast(/^static_kuberesources.*\.tar\.gz$/) ?? "absent");

  // Members that were not stopped go on as a cluster of their own, and the API servers stay with them.
  if (etcd.hasQuorum) record("split-brain", machine.hostname);
  else {
    load(store, JSON.parse(data.toString()) as Contents);
    etcd.restoreOn(machine);
    record("etcd-restored", machine.hostname);
  }
  return { stdout: "starting restore-etcd static pod\n" };
}

function load(store: Store, contents: Contents): void {
  for (const resource of ALL) {
    for (const { metadata } of store.list(resource)) store.delete(resource, keyOf(metadata));
    for (const object of contents[resource] ?? []) store.put(resource, object);
  }
  store.compact();
}
