import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Program } from "../../lab/cluster/exec";
import { condition } from "../../lab/cluster/objects";
import { sha256 } from "../../model/hash";
import { takeBackup } from "../../operations/backup";
import { findAutomaticFolder, openBackup } from "../../project/backups";
import { eventually } from "../lab/by-hand";
import { useInstalledSite } from "../support/installed";
import { interruptAtEveryRequest } from "../support/interrupt";

const site = useInstalledSite();
let lines: string[] = [];
const context = (signal = new AbortController().signal, ready = 0.5) => ({
  client: site.kubernetes,
  minutes: { drain: 1, ready },
  signal,
  report: (line: string) => void lines.push(line),
});
const installation = () => site.lab.cluster().installation!;
const newFolder = () => mkdtempSync(join(site.lab.dir, "backups-"));
const backupPods = () => site.lab.cluster().pods.filter(({ metadata }) => metadata.name.startsWith("okd-site"));

function setProgressing(isProgressing: boolean): void {
  const { store } = installation();
  const operator = store.get("clusteroperators", "etcd")!;
  store.put("clusteroperators", { ...operator, status: { conditions: [condition("Progressing", isProgressing)] } });
}

async function whilePlaying<T>(program: Program, work: () => Promise<T>): Promise<T> {
  installation().exec.programs.unshift(program);
  return work().finally(() => installation().exec.programs.shift());
}

beforeEach(() => void (lines = []));

test("a backup is private and checked, overwrites nothing, and leaves nothing in the cluster", async () => {
  const out = join(newFolder(), "new folder");
  const first = await takeBackup(context(), { out });
  expect(first.manifest).toMatchObject({
    cluster: site.topology.domain,
    release: site.topology.site.release,
    isPossiblyDirty: false,
  });
  const second = await takeBackup(context(), { out });
  expect(readdirSync(out).map((name) => name.replace(/\d{4}-\d\d-\d\d_\d{6}/, "T"))).toEqual([
    ".gitignore",
    ...["backup_T.json", "snapshot_T.db", "static_kuberesources_T.tar.gz"].flatMap((name) => [name, name]),
  ]);
  expect(statSync(out).mode & 0o777).toBe(0o700);
  for (const name of readdirSync(out)) expect(statSync(join(out, name)).mode & 0o777).toBe(0o600);
  for (const file of Object.values(first.manifest.files))
    expect(sha256(readFileSync(join(out, file.name)))).toBe(file.sha256);
  expect(await openBackup(out, site.topology.domain)).toEqual(second);
  expect(await openBackup(first.path, site.topology.domain)).toEqual(first);
  expect(backupPods()).toEqual([]);
  for (const machine of installation().members.keys())
    expect(installation().access.disk(machine).walk("/").join()).not.toContain("snapshot");
});

test("automatic backups keep out of git, and a rehearsal's out of the project", async () => {
  const projectDir = newFolder();
  process.env.OKD_SITE_BACKUP_DIR = join(projectDir, "elsewhere");
  process.env.OKD_SITE_LAB_STATE = newFolder();
  const rehearsed = await takeBackup(context(), { projectDir });
  expect(rehearsed.dir).toBe(join(process.env.OKD_SITE_LAB_STATE, "okd-backups", site.topology.domain));
  expect(readdirSync(projectDir)).toEqual([]);

  delete process.env.OKD_SITE_LAB_STATE;
  expect(findAutomaticFolder(projectDir, "a.example")).toBe(join(projectDir, "elsewhere", "a.example"));
  delete process.env.OKD_SITE_BACKUP_DIR;
  const { dir, manifest } = await takeBackup(context(), { projectDir, reason: "before the upgrade" });
  expect([dir, manifest.reason]).toEqual([join(projectDir, "okd-backups", site.topology.domain), "before the upgrade"]);
  const git = (...args: string[]) => spawnSync("git", args, { cwd: projectDir, encoding: "utf8" });
  git("init");
  expect(git("status", "--porcelain")).toMatchObject({ status: 0, stdout: "" });
});

test("a folder that cannot be written is refused before the cluster is asked", async () => {
  const file = join(newFolder(), "file");
  writeFileSync(file, "mine");
  site.lab.requestHook = jest.fn();
  await expect(takeBackup(context(), { out: file })).rejects.toThrow(/Cannot write a backup into .*file: EEXIST/);
  expect(site.lab.requestHook).not.toHaveBeenCalled();
  expect(readFileSync(file, "utf8")).toBe("mine");
});

test.each([
  ["damaged", "/snapshot", { stdout: "other bytes" }, /snapshot_.* arrived from .* with another checksum/],
  ["cut off", "/static", { stdout: "half", isCutOff: true }, /closed before the command had ended/],
  ["refused", "cluster-backup.sh", { exitCode: 1, stderr: "no space left on device\n" }, /failed on .*: no space left/],
])("a copy that is %s is tried on the other nodes, and never kept", async (_, word, outcome, message) => {
  const out = newFolder();
  const spoil =
    (isBad: (node: string) => boolean): Program =>
    ({ pod, command }) =>
      isBad(pod.spec.nodeName) && command[2] !== "sha256sum" && command.join().includes(word) ? outcome : undefined;
  const backUp = () => takeBackup(context(), { out });
  await expect(
    whilePlaying(
      spoil(() => true),
      backUp,
    ),
  ).rejects.toThrow(message);
  expect([readdirSync(out), backupPods()]).toEqual([[], []]);
  const good = site.topology.masters[2].fqdn;
  expect(
    (
      await whilePlaying(
        spoil((node) => node !== good),
        backUp,
      )
    ).manifest.node,
  ).toBe(good);
});

test.each(["kill", "ctrl-c"] as const)("after a %s at any request, the next run finishes and tidies up", async (by) => {
  let out = "";
  const interrupted = await interruptAtEveryRequest({
    by,
    prepare: () => (out = newFolder()),
    run: (signal) => takeBackup(context(signal), { out }),
    afterInterruption() {
      if (by === "ctrl-c") expect(backupPods()).toEqual([]);
      // A real kill would not have removed it.
      else writeFileSync(join(out, `.okd-site-${site.topology.domain}-resources.part`), "half");
    },
    async check() {
      await openBackup(out, site.topology.domain);
      expect(readdirSync(out).filter((name) => name.startsWith("."))).toEqual([]);
      expect(backupPods()).toEqual([]);
    },
  });
  expect(interrupted.filter((request) => request.includes("/exec"))).toHaveLength(8);
});

test("a backup waits for a rollout, unless it is forced or a dead node holds the rollout up", async () => {
  const out = newFolder();
  setProgressing(true);
  await expect(takeBackup(context(undefined, 0.001), { out })).rejects.toThrow(/etcd did not finish rolling out/);
  const forced = await takeBackup(context(), { out, force: true });
  expect(forced.manifest.files.snapshot.name).toContain("__POSSIBLY_DIRTY__");

  lines = [];
  const waiting = takeBackup(context(), { out });
  await eventually(() => expect(lines).toEqual(["Waiting with the backup until the rollout of etcd has ended."]));
  setProgressing(false);
  expect((await waiting).manifest.isPossiblyDirty).toBe(false);

  const [dead, next] = site.topology.masters;
  await site.hand.power(dead.name, "stop");
  await eventually(() => expect(site.lab.events.at(-1)).toMatchObject({ kind: "node-lost" }));
  setProgressing(true);
  const { manifest, path } = await takeBackup(context(), { out });
  expect([manifest.isPossiblyDirty, manifest.node, existsSync(path)]).toEqual([true, next.fqdn, true]);
});
