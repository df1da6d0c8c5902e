/** Every write of the cluster's settings and of a ClusterManifest, against a real API server with OKD's CRDs. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { type Payload, readPayload } from "../../lab/cluster/payload";
import { filesIn } from "../../lab/ignition";
import { createAuthority } from "../../lab/pki";
import { type Settings, deriveSettings } from "../../model/cluster-settings";
import { Session } from "../../provider/session";
import { objectRef, readSecretKey } from "../../systems/okd/cluster-object";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { ClusterObjects } from "../../systems/okd/live/client/objects";
import { PROXY } from "../../systems/okd/live/client/trust-bundle";
import { manifestResource } from "../../systems/okd/live/resources/manifest";
import { compareSettings, saveRecord } from "../../systems/okd/live/settings";
import { INSTALLED_BUNDLE, MIRRORS, PULL_SECRET, sshConfigRef } from "../../systems/okd/live/settings/shared-objects";
import { STAGES } from "../../systems/okd/live/settings/step";
import { listSiteManifests, machineConfigRef } from "../../systems/okd/settings/manifests";
import { renderFirstRecord } from "../../systems/okd/settings/record";
import { ByHand, startLab, stopLabs, withoutOpnsense } from "../lab/by-hand";
import { configMap, machineConfig, oauth, pullSecret, sshKey } from "../support/settings";
import type { Draft } from "../support/sites";
import { CRDS, readReleaseCrds, standInCrd } from "./support/crds";
import { scratch } from "./support/host";
import { Kubernetes } from "./support/kubernetes";

const releaseCrds = readReleaseCrds();
const INSTALLED = machineConfig("motd", "one", { kernelArguments: ["nosmt"] });
let api: Kubernetes;
let client: KubernetesClient;
let others: ClusterObjects;
let settings: Settings;
let dir: string;

const save = (name: string, content: string | object) =>
  writeFileSync(join(dir, name), typeof content === "string" ? content : stringify(content));
const read = async (ref: Draft): Promise<Draft> => others.get(ref);
const compare = () => compareSettings(client, settings, dir);

/** No operator runs here, so the steps are written without the waits between them. */
async function follow(edit: Partial<Settings> = {}): Promise<void> {
  settings = { ...settings, ...edit };
  const { steps, next, claimBundle } = await compare();
  expect(steps.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
  for (const stage of STAGES) for (const step of steps.filter((each) => each.stage === stage)) await step.write();
  await claimBundle();
  await saveRecord(client, next);
  expect((await compare()).steps).toEqual([]);
}

/** As the bootstrap node does it: by a plain create, under its own manager. */
async function createAsInstaller(object: Draft): Promise<void> {
  const { apiVersion, kind, metadata } = object;
  const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
  const folder = `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}${metadata.namespace ? `/namespaces/${metadata.namespace}` : ""}`;
  await api.waitFor(kind, () => api.call("POST", `${folder}/${plural}?fieldManager=cluster-bootstrap`, object));
}

beforeAll(async () => {
  const hand = new ByHand(await startLab(withoutOpnsense("proxy-bare-metal")));
  await hand.generate();
  const payload: Payload = readPayload(filesIn(JSON.parse(hand.read("bootstrap.ign"))))!;
  client = new KubernetesClient(hand.read("auth/kubeconfig"), "127.0.0.1");
  await stopLabs();
  delete process.env.OKD_SITE_CONNECT_TO;
  api = new Kubernetes(payload);
  await api.startAlone();
  others = new ClusterObjects(client, "someone-else");

  const config = ["Proxy", "ImageDigestMirrorSet", "OAuth"].map((kind) => standInCrd(kind, "config.openshift.io"));
  for (const crd of releaseCrds ?? [...config, standInCrd("MachineConfig", "machineconfiguration.openshift.io")])
    await api.call("POST", CRDS, crd);
  await createAsInstaller({ apiVersion: "v1", kind: "Namespace", metadata: { name: "openshift-config" } });
  dir = mkdtempSync(join(scratch(), "settings-"));
  mkdirSync(join(dir, "manifests"));
  save("manifests/motd.yaml", INSTALLED);
  const own = listSiteManifests(["100.98.254.1"], { "motd.yaml": stringify(INSTALLED) }).map(({ object }) => object);
  const installers = Object.values(payload.manifests)
    .map((text) => parse(text))
    .filter(({ kind }) => /^(Proxy|MachineConfig|Secret|ConfigMap)$/.test(kind));
  for (const object of [
    ...installers,
    ...own,
    oauth("theirs"),
    renderFirstRecord(payload.installConfig.pullSecret, own),
  ])
    await createAsInstaller(object);
  settings = deriveSettings({ ...payload.installConfig }, { ntpServers: ["100.98.254.1"], manifestsDir: "manifests" });
});

afterAll(() => api?.stop());

describe(releaseCrds ? "with OKD's own CRDs" : "with CRDs that accept anything", () => {
  test("what the installer made differs in nothing", async () => {
    expect((await compare()).steps).toEqual([]);
  });

  test("every setting is changed, and then removed", async () => {
    const { cert } = await createAuthority("mirror");
    save("ca.pem", cert);
    save("pull.json", pullSecret({ "a.example.com": "a:1" }));
    process.env.OKD_SITE_PROXY_CREDENTIALS = "me:p@ss/word";
    const mirrors = [{ source: "quay.io/okd", mirrors: ["mirror.example.com:5000/okd"] }];
    const proxy = { http_proxy: null, https_proxy: "http://other.example.com:3128", no_proxy: ".example.com" };
    await follow({
      ssh_key: sshKey("a"),
      proxy,
      mirrors,
      ntp_servers: ["a.example.com"],
      trust_bundle_file: "ca.pem",
      pull_secret_file: "pull.json",
    });
    expect((await read(PROXY)).spec).toEqual({
      httpsProxy: "http://me:p%40ss%2Fword@other.example.com:3128",
      noProxy: ".example.com",
      trustedCA: { name: "user-ca-bundle" },
    });
    expect((await read(sshConfigRef("master"))).spec.config.passwd.users).toEqual([
      { name: "core", sshAuthorizedKeys: [sshKey("a")] },
    ]);
    expect((await read(INSTALLED_BUNDLE)).data["ca-bundle.crt"].trim()).toBe(cert.trim());
    expect(readSecretKey(await read(PULL_SECRET), ".dockerconfigjson")).toBe(pullSecret({ "a.example.com": "a:1" }));
    expect((await read(MIRRORS)).spec.imageDigestMirrors).toEqual(mirrors);

    await follow({ proxy: null, mirrors: [], ntp_servers: [], trust_bundle_file: null, pull_secret_file: null });
    expect((await read(PROXY)).spec).toEqual({ trustedCA: { name: "" } });
    expect((await read(MIRRORS)).spec.imageDigestMirrors).toEqual([]);
    expect(readSecretKey(await read(PULL_SECRET), ".dockerconfigjson")).toContain('{"auths":{"fake"');
    expect(await read(machineConfigRef("99-master-chrony"))).toBeUndefined();
  });

  test("a manifest loses a field that the installer set, shares a list, and may write a value in its own way", async () => {
    const container = (env: string[]) => ({
      name: "app",
      image: "app",
      env: env.map((name) => ({ name })),
      resources: { limits: { cpu: 0.5 } },
    });
    const labels = { app: "app" };
    const deployment = (...env: string[]) => ({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "app", namespace: "team" },
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [container(env)] } },
      },
    });
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "app", namespace: "team" },
      stringData: { a: "1" },
    };
    save("manifests/motd.yaml", machineConfig("motd", "two"));
    save("manifests/oauth.yaml", oauth("ours"));
    save("manifests/app.yaml", deployment("A", "B"));
    save("manifests/secret.yaml", secret);
    save("manifests/team.yaml", { apiVersion: "v1", kind: "Namespace", metadata: { name: "team" } });
    save("manifests/crd.yaml", {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      ...standInCrd("Widget", "example.com"),
    });
    save("manifests/a-widget.yaml", { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" }, size: 1 });
    await follow();
    expect((await read(INSTALLED)).spec).toEqual(machineConfig("motd", "two").spec);
    const providers = async () => (await read(oauth())).spec.identityProviders.map(({ name }: Draft) => name);
    expect(await providers()).toEqual(["theirs", "ours"]);

    save("manifests/app.yaml", deployment("B"));
    for (const name of ["motd", "oauth", "secret"]) rmSync(join(dir, "manifests", `${name}.yaml`));
    await follow();
    expect((await read(deployment())).spec.template.spec.containers[0].env).toEqual([{ name: "B" }]);
    expect([await read(INSTALLED), await read(secret), await providers()]).toEqual([undefined, undefined, ["theirs"]]);
  });

  test("the server's refusal of a manifest is known before any write", async () => {
    save("manifests/typo.yaml", { ...configMap("typo", {}), date: {} });
    save("manifests/name.yaml", configMap("Upper", {}));
    const refusals = (await compare()).steps.map(({ refusal }) => refusal);
    expect(refusals).toEqual([expect.stringContaining("RFC 1123"), expect.stringContaining("field not declared")]);
  });

  test("a ClusterManifest works with a token, refuses another's object, and deletes only its own", async () => {
    await api.call("POST", "/api/v1/namespaces/default/serviceaccounts", { metadata: { name: "deployer" } });
    await api.call("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
      metadata: { name: "deployer" },
      roleRef: { kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", name: "deployer", namespace: "default" }],
    });
    const { token } = (
      await api.call("POST", "/api/v1/namespaces/default/serviceaccounts/deployer/token", { spec: {} })
    ).status;
    const server = `api.${api.payload.domain}:6443`;
    process.env.OKD_SITE_CONNECT_TO = `${server}=127.0.0.1:6443`;
    const kubeconfig = stringify({
      "current-context": "b",
      contexts: [{ name: "b", context: { cluster: "b", user: "b" } }],
      clusters: [
        { name: "a", cluster: {} },
        {
          name: "b",
          cluster: {
            server: `https://${server}`,
            "certificate-authority-data": btoa(api.payload.identity("kube-apiserver-lb-signer").cert),
          },
        },
      ],
      users: [{ name: "b", user: { token } }],
    });
    const context = { provider: new Session({} as never), signal: new AbortController().signal, memo: {}, warn() {} };
    const state = (object: Draft, more: Draft = {}) => ({
      ...{ cluster: null, installation: null, api_address: null, secret_files: null, adopt: null, drift: {} },
      ...{
        kubeconfig,
        construct: "a",
        owner: "manifest-a",
        object: object.metadata.name,
        manifest: JSON.stringify(object),
        ...more,
      },
    });
    const [first, second] = [state(configMap("ours", { a: "1", b: "2" })), state(configMap("ours", { a: "1" }))];
    await api.waitFor("the binding", () => manifestResource.create(first, context));
    await others.edit(configMap("ours", {}), () => ({ data: { a: "drift", c: "3" } }));
    expect((await manifestResource.read!(first, context))!.drift).toEqual({
      "ConfigMap default/ours": "it differs in data.a",
    });
    await manifestResource.update!(second, first, context);
    expect((await read(configMap("ours", {}))).data).toEqual({ a: "1", c: "3" });

    const theirs = configMap("theirs", { a: "1" });
    await createAsInstaller(theirs);
    await expect(manifestResource.create(state(configMap("theirs", { a: "2" })), context)).rejects.toThrow(
      "exists already",
    );
    const adopted = await manifestResource.create(state(configMap("theirs", { a: "2" }), { adopt: true }), context);
    for (const each of [second, adopted]) await manifestResource.delete!(each, context);
    expect([await read(objectRef("v1", "ConfigMap", "ours", "default")), (await read(theirs)).data]).toEqual([
      undefined,
      { a: "2" },
    ]);
  });
});
