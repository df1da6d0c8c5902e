/** One site's life, in order: what Terraform decides about the cluster's settings, and about a ClusterManifest. */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type App, Fn } from "cdktf";
import { stringify } from "yaml";
import { ClusterManifest, OkdSite, OkdSiteStack } from "../..";
import { readPlan } from "../../review/plan";
import { buildReport } from "../../review/report";
import { status } from "../checks/look";
import { between, lines } from "../review/support";
import { Rig, succeeded } from "../support/rig";
import { configMap, machineConfig, pullSecret, sshKey } from "../support/settings";
import { type Draft, sample } from "../support/sites";
import { UserProject } from "../support/user-project";
import { eventsDuring, readyNodes } from "../support/world";

let rig: Rig;
const path = (name: string) => join(rig.lab.dir, name);
const stored = (resource: string, key: string): Draft =>
  rig.lab.cluster().installation!.store.get(resource as never, key);
const drift = async () => (await status(rig)).drift.map(({ rule }) => rule);
const reboots = (events: string[]) => new Set(events.filter((event) => event.startsWith("node-rebooted"))).size;
const hasTimeRule = () => JSON.stringify(rig.lab.opnsense.snapshot().tables).includes('"123"');
const applyPlan = async () => succeeded(await rig.terraform("apply", "-no-color", "plan").done);

async function review() {
  succeeded(await rig.tryPlan());
  const { stdout } = succeeded(await rig.terraform("show", "-json", "plan").done);
  expect(stdout).not.toMatch(new RegExp(`NEW-SECRET|${btoa("a:NEW-SECRET")}`));
  return buildReport(readPlan(JSON.parse(stdout), "plan"));
}

beforeAll(async () => {
  const site = sample("opnsense-3x2");
  site.network.ntpServers = [site.network.gateway];
  rig = await Rig.start(site);
  mkdirSync(path("manifests"));
  writeFileSync(path("manifests/motd.yaml"), stringify(machineConfig("motd", "one")));
  writeFileSync(path("pull.json"), pullSecret({ "a.example.com": "a:1" }));
  Object.assign(site, { manifestsDir: path("manifests"), pullSecretFile: path("pull.json") });
  await rig.install();
});
afterAll(() => rig.stop());

test("without manageCluster, status shows each difference, also for a manifest that has gone", async () => {
  const before = structuredClone(rig.site);
  expect(await drift()).toEqual([]);
  rmSync(path("manifests/motd.yaml"));
  writeFileSync(path("other.json"), pullSecret({ "a.example.com": "a:2" }));
  Object.assign(rig.site, {
    sshKey: sshKey("a"),
    pullSecretFile: path("other.json"),
    proxy: { httpProxy: "http://proxy.example.com:3128" },
  });
  rig.site.imageDigestSources = [{ source: "quay.io/okd", mirrors: ["mirror.example.com/okd"] }];
  rig.site.network.ntpServers = [];
  expect(await drift()).toEqual([
    "ssh-key-differs",
    "proxy-differs",
    "pull-secret-differs",
    "mirrors-differ",
    "time-servers-differ",
    "manifests-differ",
  ]);
  rig.site = before;
  writeFileSync(path("manifests/motd.yaml"), stringify(machineConfig("motd", "one")));
});

test("turning manageCluster on writes nothing to an unchanged cluster", async () => {
  rig.site.manageCluster = true;
  expect((await review()).risk).toBe("low");
  const { revision } = rig.lab.cluster().installation!.store;
  await applyPlan();
  expect(rig.lab.cluster().installation!.store.revision).toBe(revision);
});

test("a proxy that does not answer is refused by the plan", async () => {
  rig.site.proxy = { httpsProxy: "http://192.168.50.200:3128" };
  rig.lab.world.network.overrides.set("192.168.50.200:3128", "connection refused");
  const { status, text } = await rig.tryPlan();
  rig.lab.world.network.overrides.clear();
  delete rig.site.proxy;
  expect([status, text]).toEqual([1, expect.stringContaining("proxy-down")]);
});

test("`up` says what reboots, rolls it out, and only then removes the old pass rule", async () => {
  const before = structuredClone(rig.site);
  Object.assign(rig.site, { sshKey: sshKey("a"), proxy: { httpsProxy: "http://proxy.example.com:3128" } });
  rig.site.network.ntpServers = ["192.168.50.9"];
  await rig.lab.setSites([rig.topology]);
  const predicted = lines(between(before, rig.site)).filter((line) => line.includes("in the cluster"));
  expect(predicted).toHaveLength(3);
  writeFileSync(path("manifests/motd.yaml"), stringify(machineConfig("motd", "two")));
  writeFileSync(path("pull.json"), pullSecret({ "a.example.com": "a:NEW-SECRET" }));
  const project = new UserProject(path("project"), { ...rig.env, OKD_SITE_PROXY_CREDENTIALS: "me:NEW-SECRET" });
  project.write("site.yaml", rig.site);

  const ruleAtReboot: boolean[] = [];
  const { store } = rig.lab.cluster().installation!;
  const watcher = ({ resource }: Draft) => resource === "machineconfigpools" && ruleAtReboot.push(hasTimeRule());
  store.watchers.add(watcher);
  let text = "";
  const events = await eventsDuring(rig, async () => ({ text } = succeeded(await project.run("up --yes"))));
  store.watchers.delete(watcher);
  for (const line of predicted) expect(text).toContain(line.replace(":", ""));
  expect(text).toContain("changes MachineConfig motd in the cluster, which reboots every worker");
  expect(text).toContain("changes pullSecretFile in the cluster, which reboots no node");
  expect(text).not.toMatch(/does not follow|What differs|NEW-SECRET/);
  expect(readFileSync(rig.stateFile, "utf8")).not.toMatch(new RegExp(`NEW-SECRET|${btoa("a:NEW-SECRET")}`));
  expect([reboots(events), new Set(ruleAtReboot), hasTimeRule()]).toEqual([5, new Set([true]), false]);
});

let manifests: Record<string, Draft> = {};

test("a new worker pulls through today's proxy, and ClusterManifests are written, also by a kubeconfig", async () => {
  writeFileSync(path("kubeconfig"), rig.attributes("okdsite_installation").kubeconfig);
  writeFileSync(path("token"), "NEW-SECRET");
  manifests = {
    config: { manifest: configMap("app", { text: 'a "${b}"\n', token: Fn.lower("X") }) },
    issue: { manifest: machineConfig("issue", "one") },
    secret: {
      manifest: { apiVersion: "v1", kind: "Secret", metadata: { name: "app", namespace: "default" } },
      secretFiles: { token: path("token") },
    },
    outside: { manifest: configMap("outside", { a: "1" }), isOutside: true },
  };
  rig.build = (app: App) => {
    const stack = new OkdSiteStack(app, rig.stack, rig.site);
    const outside = OkdSite.fromKubeconfig(stack, "existing", Fn.file(path("kubeconfig")));
    for (const [id, { isOutside, ...props }] of Object.entries(manifests))
      new ClusterManifest(stack, id, { cluster: isOutside ? outside : stack.site, ...props });
  };
  rig.site.workers.nodes["worker-2"] = "192.168.50.23";
  const events = await eventsDuring(rig, () => rig.apply());
  expect(readyNodes(rig)).toContain("worker-2");
  expect(rig.lab.world.endpoints.proxyLog.map(({ from }) => from)).toContain("192.168.50.23");
  expect(reboots(events)).toBe(3);
  expect(stored("configmaps", "default/app").data).toEqual({ text: 'a "${b}"\n', token: "x" });
  expect(stored("secrets", "default/app").data).toEqual({ token: btoa("NEW-SECRET") });
  expect(stored("configmaps", "default/outside").data).toEqual({ a: "1" });
  expect(readFileSync(rig.stateFile, "utf8")).not.toMatch(new RegExp(`NEW-SECRET|${btoa("NEW-SECRET")}`));
});

test("a silent API leaves the plan empty, and someone else's object is refused", async () => {
  rig.lab.world.network.overrides.set(`${rig.topology.apiVip}:6443`, "connection refused");
  const { summary, text } = await rig.plan().finally(() => rig.lab.world.network.overrides.clear());
  expect([summary, text]).toEqual([[], expect.stringContaining("not compared")]);

  rig.lab.cluster().installation!.store.put("configmaps", configMap("theirs", { a: "1" }));
  manifests.theirs = { manifest: configMap("theirs", { b: "2" }) };
  expect((await rig.tryPlan()).text).toContain("ConfigMap default/theirs exists already");
  manifests.theirs.adopt = true;
});

test("drift shows in the plan and is undone, and a removed ClusterManifest is deleted", async () => {
  const { store } = rig.lab.cluster().installation!;
  store.delete("configmaps", "default/app");
  store.put("machineconfigs", {
    ...stored("machineconfigs", "99-master-ssh"),
    spec: { config: { ignition: { version: "3.2.0" } } },
  });
  delete manifests.outside;
  expect(lines(await review()).sort()).toEqual([
    "disruptive: deletes ConfigMap default/outside",
    "low drift: changes sshKey in the cluster, which reboots no node",
    "low drift: resets ConfigMap default/app",
    "low: adopts or creates ConfigMap default/theirs",
  ]);
  await applyPlan();
  expect(stored("configmaps", "default/outside")).toBeUndefined();
  expect(stored("configmaps", "default/theirs").data).toEqual({ a: "1", b: "2" });
  expect(stored("configmaps", "default/app")).toBeDefined();
  expect(await drift()).toEqual([]);
});

test("a destroy of the whole site deletes no object and reboots no node", async () => {
  rig.site.allowDestroy = true;
  const events = await eventsDuring(rig, () => rig.apply("-destroy"));
  expect(events.filter((event) => /^(object-deleted|node-rebooted)/.test(event))).toEqual([]);
  expect(rig.state().resources).toEqual([]);
});
