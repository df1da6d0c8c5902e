import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { valueAt } from "../../model/json";
import { AccessError } from "../../net/credentials";
import { generateKeyPair } from "../../net/ssh";
import { takeBackup } from "../../operations/backup";
import { waitForHealth } from "../../operations/health";
import { startCluster } from "../../operations/power/start";
import { describeRestore, planRestore, runRestore } from "../../operations/restore";
import type { StoredBackup } from "../../project/backups";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { eventually } from "../lab/by-hand";
import { useInstalledSite } from "../support/installed";
import { interruptAt, interruptAtEveryRequest, isWrite } from "../support/interrupt";
import { powerContext } from "../support/power";

const site = useInstalledSite();
const LATER = "default/made-later";
let backup: StoredBackup;

const context = (signal = new AbortController().signal) => ({
  client: new KubernetesClient(site.kubeconfig, site.topology.apiVip, 5000),
  proxmox: () => site.proxmox,
  topology: site.topology,
  minutes: { drain: 1, ready: 0.5 },
  signal,
  report: () => undefined,
});
const installation = () => site.lab.cluster().installation!;
const restore = async (signal?: AbortSignal, from = backup.dir) =>
  runRestore(context(signal), await planRestore(context(signal), { from }));
const count = (kind: string) => site.lab.events.filter((event) => event.kind === kind).length;
const makeObject = () =>
  installation().store.put("configmaps", { metadata: { name: "made-later", namespace: "default" }, data: {} });

function expectRestored(voters = 3): void {
  const { store, etcd, members, access } = installation();
  expect(store.get("configmaps", LATER)).toBeUndefined();
  expect(etcd.voters.filter((member) => etcd.isHealthy(member))).toHaveLength(voters);
  expect(JSON.stringify(valueAt(store.get("etcds", "cluster"), "spec"))).not.toContain("Unsafe");
  expect(store.list("pods").filter(({ metadata }) => metadata.name.startsWith("okd-site"))).toEqual([]);
  for (const machine of members.keys()) expect([...access.disk(machine).entries("/home/core").keys()]).toEqual([]);
  expect(count("split-brain")).toBe(0);
}

/** A copy of the backup, with its manifest changed. */
function copyBackup(changes: object = {}): string {
  const dir = mkdtempSync(join(site.lab.dir, "copy-"));
  cpSync(backup.dir, dir, { recursive: true });
  writeFileSync(join(dir, basename(backup.path)), JSON.stringify({ ...backup.manifest, ...changes }));
  return dir;
}

beforeAll(async () => void (backup = await takeBackup(context(), { out: join(site.lab.dir, "backup") })));
afterEach(() => void (installation().access.hook = undefined));

test("a backup that is damaged, or of another cluster, installation or release, changes nothing", async () => {
  const { snapshot, resources } = backup.manifest.files;
  const spoil = (name: string, change: (path: string) => void): string => {
    const dir = copyBackup();
    change(join(dir, name));
    return dir;
  };
  const refusals: [string, RegExp][] = [
    [join(site.lab.dir, "absent"), /Cannot read a backup from .*ENOENT/],
    [mkdtempSync(join(site.lab.dir, "empty-")), /holds no backup/],
    [spoil(basename(backup.path), rmSync), /holds a snapshot but no backup_TIME.json/],
    [spoil(basename(backup.path), (path) => writeFileSync(path, "{")), /is not a manifest/],
    [copyBackup({ files: { snapshot, resources: { ...resources, name: "../other" } } }), /is not a manifest/],
    [spoil(resources.name, rmSync), /is damaged: ENOENT/],
    [spoil(snapshot.name, (path) => appendFileSync(path, "x")), /bytes instead of/],
    [spoil(snapshot.name, (path) => writeFileSync(path, readFileSync(path).reverse())), /another checksum/],
    [copyBackup({ cluster: "other.example.com" }), /holds a backup of other.example.com, but this site is/],
    [copyBackup({ infraId: "okd-12345" }), /is of another installation/],
    [copyBackup({ release: "4.18.0-okd-scos.1" }), /is of the release 4.18.0-okd-scos.1, but master-0 runs 4/],
  ];
  for (const [from, message] of refusals) await expect(restore(undefined, from)).rejects.toThrow(message);

  const sshKeyFile = join(site.lab.dir, "wrong-key");
  writeFileSync(sshKeyFile, generateKeyPair().privateKey);
  await expect(planRestore(context(), { from: backup.dir, sshKeyFile })).rejects.toThrow(
    /refused the SSH login of core[^]*--ssh-key/,
  );
  const answers = [
    ["test -f", { code: 1 }, /came with OKD 4.18/],
    ["dd ", { code: 1, stderr: "dd: No space left on device\n" }, /failed on master-0: dd: No space left/],
    ["dd ", {}, /arrived on master-0 with another checksum/],
  ] as const;
  for (const [start, answer, message] of answers) {
    installation().access.hook = (_, line) => (line.startsWith(start) ? answer : undefined);
    await expect(restore()).rejects.toThrow(message);
  }
  installation().access.hook = (node) => (node.startsWith("master-1") ? "cut" : undefined);
  await expect(restore()).rejects.toThrow(/cannot be stopped on master-1.*the cluster reports Ready/);
  installation().access.hook = (node) => (node.startsWith("master-0") ? undefined : "cut");
  await expect(restore()).rejects.toThrow(/cannot be stopped on master-1, master-2.*the API works/);
  expect(count("etcd-disabled")).toBe(0);
  expectRestored();
});

test("a restore undoes later changes, and an interrupted one carries on without restoring twice", async () => {
  makeObject();
  const windowsCopy = copyBackup();
  writeFileSync(
    join(windowsCopy, basename(backup.path)),
    `\uFEFF${readFileSync(backup.path, "utf8").replaceAll("\n", "\r\n")}`,
  );
  expect(describeRestore(await planRestore(context(), { from: windowsCopy })).join("\n")).toMatch(
    /Stop etcd on master-2 \(SSH host key SHA256:[^]*snapshot back on master-0[^]*last resort/,
  );
  await interruptAt(1, { run: restore, at: ({ method }) => method === "PATCH" });
  await eventually(async () => expect((await planRestore(context(), { from: backup.dir })).kind).toBe("resume"));
  await restore();
  expect(count("etcd-restored")).toBe(1);
  expectRestored();
  await waitForHealth(site.kubernetes, { timeoutMs: 20_000 });
});

test("after a connection that breaks at any command that changes a node, a second run finishes", async () => {
  const changes = /^(install|dd|rm|sudo -n -E)/;
  for (let index = 0, seen = Infinity; index < seen; index++) {
    makeObject();
    seen = 0;
    const plan = await planRestore(context(), { from: backup.dir });
    const abort = new AbortController();
    // From the chosen command on, nothing more gets through, as if the process had been killed.
    installation().access.hook = (node, line) => {
      if (abort.signal.aborted) return { code: 255 };
      const isTidying = line.startsWith("rm") && !node.startsWith("master-0");
      if (!changes.test(line) || isTidying || seen++ < index) return undefined;
      abort.abort();
      return "cut";
    };
    site.lab.requestHook = () => (abort.signal.aborted ? "500" : undefined);
    await runRestore(context(abort.signal), plan).catch(() => undefined);
    site.lab.requestHook = undefined;
    installation().access.hook = undefined;
    if (abort.signal.aborted) [seen] = [Infinity, await restore()];
    expectRestored();
  }
});

test("after a kill at any write to the API, a second run finishes", async () => {
  const operation = { prepare: makeObject, run: restore, at: isWrite, check: () => expectRestored() };
  expect((await interruptAtEveryRequest(operation)).map((request) => request.split(" ")[0])).toEqual([
    "DELETE",
    "PATCH",
    "PATCH",
    "PATCH",
  ]);
});

test("a cluster that has lost its quorum comes back on the node that is left", async () => {
  makeObject();
  const [first, second, last] = site.topology.masters;
  await site.hand.power(first.name, "stop");
  site.lab.machines.get(second.name).die();
  await eventually(() => expect(count("quorum-lost")).toBe(1));
  const plan = await planRestore(context(), { from: backup.dir });
  expect(describeRestore(plan).join("\n")).toMatch(
    /Power off the VM of master-1[^]*back on master-2[^]*Delete the Node master-1[^]*No answer from master-0, master-1/,
  );
  const report = jest.fn();
  const proxmox = () => {
    throw new AccessError("unreachable", "Proxmox does not answer.", "Start it.");
  };
  expect(await planRestore({ ...context(), proxmox, report }, { from: backup.dir })).toEqual({ ...plan, hung: [] });
  expect(report.mock.calls).toEqual([[expect.stringContaining("these are off: master-0, master-1")]]);
  await runRestore(context(), plan);
  expectRestored(1);
  expect(site.lab.events.findLast(({ kind }) => kind === "vm-stopped")?.subject).toBe(second.name);
  expect(installation().nodes.masters.map(({ metadata }) => metadata.name)).toEqual([last.fqdn]);

  await expect(startCluster(powerContext(site), 120)).rejects.toThrow(/master-0\S+ has left.*\[former-member\]/);
  expect(site.lab.machines.get(first.name).stage).toBe("off");
});
