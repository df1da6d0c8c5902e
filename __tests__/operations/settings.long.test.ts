/** One cluster, installed with no record as 0.1.0 did, whose settings are edited in turn. */
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { createAuthority } from "../../lab/pki";
import { SETTING_KEYS, type SettingKey, type Settings, deriveSettings } from "../../model/cluster-settings";
import { renderInstallConfig } from "../../model/install-config/render";
import { checkWayOut } from "../../operations/guards/way-out";
import { followSettings } from "../../operations/settings";
import { Session } from "../../provider/session";
import { ClusterObjects } from "../../systems/okd/live/client/objects";
import { setTrusted } from "../../systems/okd/live/client/trust-bundle";
import { compareSettings } from "../../systems/okd/live/settings";
import { eventually } from "../lab/by-hand";
import { useInstalledSite } from "../support/installed";
import { configMap, identityProvider, machineConfig, oauth, pullSecret, sshKey } from "../support/settings";
import type { Draft } from "../support/sites";

const site = useInstalledSite("opnsense-3x2");
const installation = () => site.lab.cluster().installation!;
const stored = (resource: string, key: string): Draft => installation().store.get(resource as never, key);
const other = () => new ClusterObjects(site.kubernetes, "someone-else");
const nodeConfigs = () =>
  [...installation().members.keys()]
    .filter(({ running }) => running)
    .map((each) => installation().machineConfigs.find(each)!);

let settings: Settings;
let warnings: string[];
beforeAll(async () => {
  settings = deriveSettings(renderInstallConfig(site.topology));
  mkdirSync(join(site.lab.dir, "manifests"));
  await eventually(() => expect(nodeConfigs().filter(Boolean)).toHaveLength(5));
});

const save = (name: string, content: string | object) =>
  writeFileSync(join(site.lab.dir, name), typeof content === "string" ? content : stringify(content));
const differences = async () =>
  (await compareSettings(site.kubernetes, settings, site.lab.dir)).steps.map(({ difference }) => difference);

/** Returns the nodes that rebooted. */
async function follow(
  edit: Partial<Settings> = {},
  { planned = SETTING_KEYS as string[], ready = 1, signal = new AbortController().signal } = {},
) {
  settings = { ...settings, ...edit };
  warnings = [];
  const from = site.lab.events.length;
  const context = {
    client: site.kubernetes,
    minutes: { ready, upgrade: 1 },
    signal,
    report() {},
    warn: (text: string) => warnings.push(text),
  };
  await followSettings({ settings, planned, projectDir: site.lab.dir, checkWayOut: async () => {} }, context);
  return site.lab.events
    .slice(from)
    .flatMap(({ kind, subject }) => (kind === "node-rebooted" ? subject.split(".")[0] : []))
    .sort();
}

/** The real operator waits seconds before it renders. The lab's shorter wait can end between two writes on a busy machine. */
async function followInOneRender(edit: Partial<Settings>) {
  const { machineConfigs } = installation();
  machineConfigs.isHeld = true;
  const following = follow(edit);
  await eventually(async () => expect(await differences()).toEqual([]));
  machineConfigs.isHeld = false;
  return following;
}

const ALL = ["master-0", "master-1", "master-2", "worker-0", "worker-1"];

test("an unchanged cluster differs in nothing, and gets no new config", async () => {
  const before = stored("machineconfigpools", "master").spec;
  expect(await differences()).toEqual([]);
  expect(await follow()).toEqual([]);
  expect(stored("machineconfigpools", "master").spec).toEqual(before);
});

test("a replaced key loses access on every node without a reboot, and another owner's key stays", async () => {
  await other().edit(stored("machineconfigs", "99-worker-ssh"), (current: Draft) => {
    const [{ sshAuthorizedKeys }] = current.spec.config.passwd.users;
    return {
      spec: {
        config: { passwd: { users: [{ name: "core", sshAuthorizedKeys: [...sshAuthorizedKeys, sshKey("x")] }] } },
      },
    };
  });
  await eventually(() => expect(nodeConfigs().filter(({ sshKeys }) => sshKeys.length === 2)).toHaveLength(2));
  expect(await differences()).toEqual([]);
  expect(await follow({ ssh_key: sshKey("a") })).toEqual([]);
  expect(
    nodeConfigs()
      .map(({ sshKeys }) => sshKeys.map((key) => key.split(" ")[2][0]).join(""))
      .sort(),
  ).toEqual(["a", "a", "a", "xa", "xa"]);

  await expect(follow({ ssh_key: null })).rejects.toThrow("last SSH key");
  settings.ssh_key = sshKey("a");
});

test("the pull secret and the bundle follow their files, and keep what others have added", async () => {
  const [first, second, theirs] = await Promise.all(["first", "second", "theirs"].map((name) => createAuthority(name)));
  save("pull.json", pullSecret({ "a.example.com": "a:MARKER", "b.example.com": "b:1" }));
  save("ca.pem", first.cert);
  await follow({ pull_secret_file: "pull.json", trust_bundle_file: "ca.pem" });
  await setTrusted(other(), theirs.cert);
  await other().edit(stored("secrets", "openshift-config/pull-secret"), () => ({
    data: {
      ".dockerconfigjson": btoa(
        pullSecret({ "a.example.com": "a:MARKER", "b.example.com": "b:1", "c.example.com": "c:1" }),
      ),
    },
  }));
  await eventually(() =>
    expect(nodeConfigs().filter((each) => each.pullSecret.includes("c.example.com"))).toHaveLength(5),
  );

  save("pull.json", pullSecret({ "a.example.com": "a:2" }));
  save("ca.pem", second.cert.replaceAll("\n", "\r\n"));
  expect(await differences()).toEqual([
    "The cluster does not trust 1 certificate that the site's bundle holds",
    "The cluster still trusts 1 certificate that the site's bundle no longer holds",
    "The cluster's pull secret has another login for a.example.com",
    "The cluster's pull secret still has the login for b.example.com",
  ]);
  expect(await follow()).toEqual([]);
  for (const config of nodeConfigs()) {
    expect(config.pullSecret).toBe(pullSecret({ "a.example.com": "a:2", "c.example.com": "c:1" }));
    expect(
      [first, second, theirs].map(({ cert }) => config.additionalTrustBundle!.includes(cert.split("\n")[3])),
    ).toEqual([false, true, true]);
  }
  expect(await differences()).toEqual([]);
});

test("a proxy, mirrors and time servers together reboot each node once, and no message or record holds the login", async () => {
  const url = "http://proxy.example.com:3128";
  process.env.OKD_SITE_PROXY_CREDENTIALS = "me:MARKER";
  const mirrors = [{ source: "quay.io/okd", mirrors: ["mirror.example.com/okd"] }];
  const proxy = { http_proxy: url, https_proxy: url, no_proxy: ".a,.b" };
  expect(await followInOneRender({ proxy, mirrors, ntp_servers: ["192.168.50.1"] })).toEqual(ALL);
  for (const config of nodeConfigs()) {
    expect(config).toMatchObject({
      proxy: { httpsProxy: "http://me:MARKER@proxy.example.com:3128" },
      imageDigestSources: mirrors,
    });
    expect(config.files["/etc/chrony.conf"]).toContain("server 192.168.50.1");
  }
  expect(JSON.stringify(stored("configmaps", "openshift-config/okd-site-settings"))).not.toContain("MARKER");

  process.env.OKD_SITE_PROXY_CREDENTIALS = "me:OTHER";
  expect((await differences()).join()).toMatch(/^(?!.*(MARKER|OTHER)).*httpProxy has another login/);
  // Neither a machine without the variable nor another order of the list is a change.
  delete process.env.OKD_SITE_PROXY_CREDENTIALS;
  settings.proxy = { ...proxy, no_proxy: ".b, .a" };
  expect(await differences()).toEqual([]);

  const theirs = { source: "example.com/theirs", mirrors: ["mirror.example.com/theirs"] };
  await other().edit(stored("imagedigestmirrorsets", "image-digest-mirror"), () => ({
    spec: { imageDigestMirrors: [...mirrors, theirs] },
  }));
  expect(await followInOneRender({ proxy: null, mirrors: [], ntp_servers: [] })).toEqual(ALL);
  expect(nodeConfigs()[0]).toMatchObject({ proxy: undefined, imageDigestSources: [theirs] });
  expect(stored("machineconfigs", "99-master-chrony")).toBeUndefined();
});

test("manifests are added, edited and removed, and only what the site made is deleted", async () => {
  await other().apply(configMap("theirs", { a: "1" }));
  await other().apply(oauth("theirs"), { force: true });
  save("manifests/a-config.yaml", configMap("app", { a: "1", b: "2" }, "team"));
  save("manifests/motd.yaml", machineConfig("motd", "one", { kernelArguments: ["nosmt"] }));
  save("manifests/oauth.yaml", oauth("ours"));
  save("manifests/team.yaml", { apiVersion: "v1", kind: "Namespace", metadata: { name: "team" } });
  save("manifests/theirs.yaml", configMap("theirs", { a: "2" }));
  await expect(follow({ manifests_dir: "manifests" })).rejects.toThrow("ConfigMap default/theirs exists already");
  expect(stored("machineconfigs", "motd")).toBeUndefined();
  save("manifests/theirs.yaml", configMap("theirs", { a: "1" }));
  expect(await follow()).toEqual(["worker-0", "worker-1"]);
  expect(stored("oauths", "cluster").spec.identityProviders).toEqual(["theirs", "ours"].map(identityProvider));

  await other().edit(configMap("app", {}, "team"), () => ({ data: { a: "drift", c: "theirs" } }));
  save("manifests/a-config.yaml", configMap("app", { a: "1" }, "team"));
  save("manifests/motd.yaml", machineConfig("motd", "one"));
  expect(await differences()).toEqual([
    "ConfigMap team/app differs in data.a, data.b",
    "MachineConfig motd differs in spec.kernelArguments",
  ]);
  // The plan showed only the ConfigMap, so no node may reboot.
  expect(await follow({}, { planned: ["ConfigMap team/app"] })).toEqual([]);
  expect(warnings).toEqual([expect.stringContaining("the plan did not show")]);
  expect(stored("configmaps", "team/app").data).toEqual({ a: "1", c: "theirs" });
  expect(await follow()).toEqual(["worker-0", "worker-1"]);

  for (const name of ["a-config", "motd", "oauth", "team", "theirs"])
    rmSync(join(site.lab.dir, "manifests", `${name}.yaml`));
  expect(await follow()).toEqual(["worker-0", "worker-1"]);
  const left = [
    ["configmaps", "team/app"],
    ["machineconfigs", "motd"],
    ["namespaces", "team"],
    ["configmaps", "default/theirs"],
  ];
  expect(left.map(([resource, key]) => stored(resource, key) !== undefined)).toEqual([false, false, true, true]);
  expect(stored("oauths", "cluster").spec.identityProviders).toEqual([identityProvider("theirs")]);
  expect(await differences()).toEqual([]);
});

test("a manifest that the server refuses, or an unhealthy cluster, changes nothing", async () => {
  save("manifests/motd.yaml", machineConfig("motd", "one", { kernelArgument: [] }));
  await expect(follow()).rejects.toThrow(/refuses MachineConfig motd.*kernelArgument/);
  save("manifests/motd.yaml", machineConfig("motd", "one"));
  installation().pools.degraded.set(`worker-0.${site.topology.domain}`, "disk full");
  await eventually(() => expect(stored("machineconfigpools", "worker").status.degradedMachineCount).toBe(1));
  await expect(follow()).rejects.toThrow(/manifestsDir is not rolled out.*disk full/);
  expect(stored("machineconfigs", "motd")).toBeUndefined();
  installation().pools.degraded.clear();
  await eventually(() => expect(stored("machineconfigpools", "worker").status.degradedMachineCount).toBe(0));
});

test("a run that is interrupted before the new config is rendered is finished by the next", async () => {
  const stop = new AbortController();
  installation().machineConfigs.isHeld = true;
  const first = follow({}, { signal: stop.signal });
  await eventually(() => expect(stored("machineconfigs", "motd")).toBeDefined());
  stop.abort();
  await expect(first).rejects.toThrow("interrupted: no new config is rendered yet for worker");
  expect(await differences()).toEqual([]);
  const second = follow();
  installation().machineConfigs.isHeld = false;
  expect(await second).toEqual(["worker-0", "worker-1"]);
  expect((await compareSettings(site.kubernetes, settings, site.lab.dir)).record.rollout).toBeUndefined();
});

test("a change that degrades a pool fails, and the gate lets the next one through to mend it", async () => {
  const { pools } = installation();
  const worker = `worker-0.${site.topology.domain}`;
  const failsOn = (text: string) => JSON.stringify(stored("machineconfigs", "motd")).includes(text);
  const daemon = () => (failsOn("data:,bad") ? pools.degraded.set(worker, "bad file") : pools.degraded.clear());
  installation().store.watchers.add(daemon);
  save("manifests/motd.yaml", machineConfig("motd", "bad", { kernelArguments: ["bad"] }));
  await expect(follow({}, { ready: 0.01 })).rejects.toThrow(/has stopped.*bad file/);
  save("manifests/motd.yaml", machineConfig("motd", "good"));
  await follow();
  expect(nodeConfigs().filter(({ files }) => files["/etc/motd"] === "good")).toHaveLength(2);
  expect(stored("machineconfigs", "motd").spec).toEqual(machineConfig("motd", "good").spec);
});

test("an installation that belongs to no site refuses a proxy and a mirror that take no connection", async () => {
  const dead = `${site.topology.apiVip}:3128`;
  const proxy = { http_proxy: null, https_proxy: `http://${dead}`, no_proxy: null };
  const changed = { ...settings, proxy, mirrors: [{ source: "quay.io/okd", mirrors: [`${dead}/okd`] }] };
  const context = { provider: new Session({} as never), signal: new AbortController().signal, memo: {}, warn() {} };
  const check = (...keys: SettingKey[]) => checkWayOut({ cluster: "alone", settings: changed, keys }, context);
  await expect(check("proxy", "imageDigestSources")).rejects.toThrow(/proxy-down[^]*mirror-down/);
  await expect(check("sshKey")).resolves.toBeUndefined();
});
