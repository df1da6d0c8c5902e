/** The three resources are called as Terraform calls them, against a simulated cluster. */
import { rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { findDrift, findNotes } from "../../../checks";
import { Survey } from "../../../checks/survey";
import { NOT_DEPLOYED } from "../../../checks/survey/deployment";
import { DAY_MS } from "../../../lab/pki";
import { resolveSite } from "../../../model/site/check";
import { Unfinished } from "../../../provider/protocol/types";
import { Session } from "../../../provider/session";
import { API_SERVER, ROUTERS, SECRETS, renderTlsSecret } from "../../../systems/okd/access/certificates";
import { ADMINS, OAUTH, renderAdmins, secretRef } from "../../../systems/okd/access/logins";
import { REGISTRY, claimRef } from "../../../systems/okd/access/registry";
import { deriveCertificates, deriveLogins, deriveStorage } from "../../../systems/okd/access/settings";
import { objectRef } from "../../../systems/okd/cluster-object";
import { listDifferences } from "../../../systems/okd/live/access/subject";
import { ClusterObjects } from "../../../systems/okd/live/client/objects";
import { readTrusted, setTrusted } from "../../../systems/okd/live/client/trust-bundle";
import { accessResources } from "../../../systems/okd/live/resources/access";
import { readBundle } from "../../../systems/okd/trust-bundle";
import { manifestResource } from "../../../systems/okd/live/resources/manifest";
import { type Company, bcrypt, createCompany, htpasswd, useFiles } from "../../support/access";
import { useInstalledSite } from "../../support/installed";
import { powerContext } from "../../support/power";
import { until } from "../../support/rig";
import type { Draft } from "../../support/sites";

const site = useInstalledSite();
const write = useFiles();
const installation = () => site.lab.cluster().installation!;
const stored = (resource: string, key: string): Draft => installation().store.get(resource as never, key);
const other = () => new ClusterObjects(site.kubernetes, "someone-else");
let warnings: string[] = [];
beforeEach(() => void ((warnings = []), jest.spyOn(console, "error").mockImplementation()));

/** Holds one resource's state, and takes it through refresh, plan and apply. */
class Deployer {
  state: Draft = null;
  /** The limits of the waits. */
  minutes = { ready: 1, upgrade: 1 };

  constructor(
    private readonly resource: Draft,
    private readonly derive: (keys: Draft) => object | undefined,
  ) {}

  context(cluster: Draft = {}): Draft {
    const provider = new Session({ clusters: { c: { minutes: this.minutes, ...cluster } } } as never);
    return { provider, signal: new AbortController().signal, memo: {}, warn: (text: string) => warnings.push(text) };
  }

  async plan(keys: Draft) {
    const prior = (this.state &&= await this.resource.read(this.state, this.context()));
    const member = { cluster: "c", installation: "i", api_address: site.topology.apiVip, kubeconfig: site.kubeconfig };
    const planned: Draft = { ...member, settings: this.derive(keys) };
    this.resource.plan({ prior, planned }, this.context());
    const differences = listDifferences(prior?.in_effect ?? {}, planned.in_effect).sort();
    return { planned, differences, isIdle: isDeepStrictEqual(prior, planned) };
  }

  async deploy(keys: Draft): Promise<string[]> {
    const { planned, differences } = await this.plan(keys);
    try {
      const { state, resource } = this;
      this.state = await (state
        ? resource.update(planned, state, this.context())
        : resource.create(planned, this.context()));
    } catch (error) {
      if (!(error instanceof Unfinished)) throw error;
      this.state = error.state;
      throw error.cause;
    }
    expect(await this.plan(keys)).toMatchObject({ differences: [], isIdle: true });
    return differences;
  }

  async remove(cluster?: Draft): Promise<void> {
    await this.resource.delete(this.state, this.context(cluster));
    this.state = null;
  }

  /** Deploys with a limit so short that the first wait under it runs out. Without keys, it removes the resource. */
  async expectStuck(keys: Draft, message: RegExp, limit: "ready" | "upgrade" = "ready"): Promise<void> {
    this.minutes[limit] = 0.005;
    await expect(keys ? this.deploy(keys) : this.remove()).rejects.toThrow(message);
    this.minutes[limit] = 1;
  }
}

const survey = (keys: Draft, now?: () => number) =>
  new Survey({
    topology: resolveSite({ ...site.topology.site, ...keys }),
    projectDir: ".",
    deployment: () => ({
      ...NOT_DEPLOYED,
      install: { bootstrapping: false, boot_deadline: "", kubeconfig: site.kubeconfig },
    }),
    now,
  });
const drift = async (rule: string, ...args: Parameters<typeof survey>) =>
  (await findDrift(survey(...args))).findings
    .filter((each) => each.rule === rule)
    .map(({ path, message }) => `${path}: ${message}`);

describe("logins", () => {
  const logins = new Deployer(accessResources[0], deriveLogins);
  const server = () => installation().accessOperators.authentication;
  const names = () => stored("oauths", "cluster").spec.identityProviders.map(({ name }: Draft) => name);
  const LDAP = { name: "ldap", type: "LDAP", ldap: { url: "ldaps://ldap.example.com" } };
  const local = (...users: string[]) => ({ htpasswdFile: write("users", htpasswd(...users)) });
  const sso = (issuer = "https://sso.example.com") => ({
    issuer,
    clientId: "okd",
    clientSecretFile: write("secret", "s3cret\n"),
  });

  test("are added beside another owner's, whose name is refused", async () => {
    await other().edit(OAUTH, () => ({ spec: { identityProviders: [LDAP] } }));
    await other().own({ ...renderAdmins(["root"]), metadata: { name: "theirs" } });
    await expect(logins.deploy({ identityProviders: { ldap: sso() }, admins: ["ann"] })).rejects.toThrow(
      /belongs to someone else/,
    );
    expect(stored("clusterrolebindings", ADMINS.metadata.name)).toBeUndefined();

    await logins.deploy({ identityProviders: { local: local("ann", "bob"), sso: sso() }, admins: ["ann"] });
    expect(names()).toEqual(["ldap", "local", "sso"]);
    const tokens = [server().logIn("local", "ann"), server().logIn("local", "bob"), server().logIn("local", "eve")];
    expect(tokens.map((token) => server().findRights(token))).toEqual(["admin", "user", "none"]);
    expect(atob(stored("secrets", `openshift-config/${secretRef("sso").metadata.name}`).data.clientSecret)).toBe(
      "s3cret",
    );
  });

  test("follow a file's content, and a removed user or admin loses the access that a token gave", async () => {
    const [ann, bob, sue] = [
      server().logIn("local", "ann"),
      server().logIn("local", "bob"),
      server().logIn("sso", "sue"),
    ];
    const keys = { identityProviders: { local: local(), sso: sso() } };
    write("users", `ann:${bcrypt("another")}\n`);
    write("secret", "renewed");
    expect(await drift("access-differs", keys)).toEqual([expect.stringContaining("differ in the logins")]);
    expect(await logins.deploy(keys)).toEqual(["admin ann", "provider sso", "user local:ann", "user local:bob"]);
    expect([ann, bob, sue].map((token) => server().findRights(token))).toEqual(["user", "none", "user"]);
    const left = [stored("users", "bob"), stored("identities", "local:bob"), stored("oauthaccesstokens", bob!)];
    expect([...left, server().logIn("local", "bob")].filter(Boolean)).toEqual([]);
    expect(await drift("access-differs", keys)).toEqual([]);

    await logins.deploy({ identityProviders: { local: local("ann"), sso: sso("https://other.example.com") } });
    expect(server().findRights(sue)).toBe("none");
  });

  test("revoke a user who logs in again before the server has restarted, also after a deploy that gave up", async () => {
    await logins.deploy({ identityProviders: { local: local("ann", "bob") } });
    const keys = { identityProviders: { local: local("ann") } };
    site.lab.cluster().hold("access");
    await logins.expectStuck(keys, /has not taken effect: the OAuth server has not got local/);
    const late = server().logIn("local", "bob");
    expect(server().findRights(late)).toBe("user");
    site.lab.cluster().release("access");
    expect(await logins.deploy(keys)).toEqual(["user local:bob"]);
    expect(server().findRights(late)).toBe("none");
  });

  test("fail with the operator's words for an issuer that it cannot reach, until that is taken out", async () => {
    const keys = { identityProviders: { local: local("ann"), sso: sso("https://sso.invalid") } };
    await logins.expectStuck(keys, /keeps its old providers .*no such host/);
    expect((await logins.plan(keys)).isIdle).toBe(false);
    await logins.deploy({ identityProviders: { local: local("ann") }, admins: ["ann"] });
  });

  test("undo what was changed by hand", async () => {
    const secret = secretRef("local");
    await other().edit(secret, () => ({
      metadata: { labels: null },
      data: { htpasswd: btoa(htpasswd("ann", "eve")) },
    }));
    await other().edit(ADMINS, () => ({ subjects: [{ kind: "Group", name: "all" }] }));
    const keys = { identityProviders: { local: local("ann") }, admins: ["ann"] };
    expect(await logins.deploy(keys)).toEqual(["admin Group all", "admin ann", "user local:eve"]);
    await other().edit(OAUTH, () => ({ spec: { identityProviders: [LDAP] } }));
    expect(await logins.deploy(keys)).toContain("provider local");
  });

  test("read as before while the API fails or a file is absent, and are then not removed in silence", async () => {
    const keys = { identityProviders: { local: local("ann") }, admins: ["ann"] };
    site.lab.requestHook = ({ service }) => (service === "kubernetes" ? "500" : "pass");
    expect((await logins.plan(keys)).isIdle).toBe(true);
    await expect(logins.remove()).rejects.toThrow(/cannot be made, because the cluster's API fails/);
    site.lab.requestHook = undefined;
    rmSync(keys.identityProviders.local.htpasswdFile);
    expect((await logins.plan(keys)).isIdle).toBe(true);
    expect(warnings).toEqual([
      expect.stringContaining("was not checked"),
      expect.stringContaining("were not compared"),
    ]);
  });

  test("are adopted without a state, and leave only what is another owner's", async () => {
    logins.state = null;
    await logins.deploy({ identityProviders: { local: local("ann", "bob") }, admins: ["ann"] });
    const [ann, bob, lee] = [
      server().logIn("local", "ann"),
      server().logIn("local", "bob"),
      server().logIn("ldap", "lee"),
    ];
    await other().edit(objectRef("user.openshift.io/v1", "User", "bob"), () => ({
      identities: ["local:bob", "ldap:bob"],
    }));
    await logins.remove();
    expect([ann, bob, lee].map((token) => server().findRights(token))).toEqual(["none", "none", "user"]);
    expect([stored("oauths", "cluster").spec.identityProviders, stored("users", "bob").identities]).toEqual([
      [LDAP],
      ["ldap:bob"],
    ]);
    expect(
      installation()
        .store.list("clusterrolebindings")
        .map(({ metadata }) => metadata.name),
    ).toEqual(["theirs"]);
    expect(
      installation()
        .store.list("secrets")
        .filter(({ metadata }) => metadata.name.startsWith("okd-site")),
    ).toEqual([]);
  });
});

describe("certificates", () => {
  const certificates = new Deployer(accessResources[1], (keys) => deriveCertificates(keys, site.topology.domain));
  const serving = () => installation().accessOperators.certificates;
  const trusted = async () => readBundle(await readTrusted(other()));
  const bundlesOnNodes = () => {
    const { members, machineConfigs } = installation();
    const nodes = [...members.keys()].filter(({ role }) => role !== "bootstrap");
    return [...new Set(nodes.map((node) => machineConfigs.find(node)?.additionalTrustBundle))];
  };
  const expectOnEveryNode = (bundle: string) => expect(bundlesOnNodes()).toEqual([bundle]);
  const isUpdating = () => stored("machineconfigpools", "worker").status.updatedMachineCount === 0;
  const THEIRS = { names: ["k8s.example.com"], servingCertificate: { name: "theirs" } };
  const UNFINISHED = /rollout of the trust in the ingress certificate is not done/;
  let first: Company;
  let second: Company;
  let proxy: string;

  async function issueBoth(company: Company, days?: number, from?: Date) {
    const { domain } = site.topology;
    const [ingress, api] = [
      await company.issue(`*.apps.${domain}`, days, from),
      await company.issue(`api.${domain}`, days, from),
    ];
    const files = (use: string, { chain, key }: typeof api) => ({
      certFile: write(`${use}.crt`, chain),
      keyFile: write(`${use}.key`, key),
    });
    return { ingress, api, keys: { certificates: { ingress: files("ingress", ingress), api: files("api", api) } } };
  }

  beforeAll(async () => {
    [first, second] = [await createCompany("First"), await createCompany("Second")];
    proxy = (await createCompany("Proxy")).root.cert;
  });

  test("are served only once their authority is trusted, beside another owner's", async () => {
    await setTrusted(other(), proxy);
    await until(() => bundlesOnNodes().join() === proxy);
    await other().edit(API_SERVER, () => ({ spec: { servingCerts: { namedCertificates: [THEIRS] } } }));
    const { ingress, api, keys } = await issueBoth(first);
    site.lab.cluster().hold("access");
    await certificates.expectStuck(keys, /has not published the new trust bundle/);
    expect(stored("ingresscontrollers", "openshift-ingress-operator/default").spec.defaultCertificate).toBeUndefined();
    site.lab.cluster().release("access");
    await certificates.deploy(keys);
    expect([serving().routers?.cert, serving().findNamed(`api.${site.topology.domain}`)?.cert]).toEqual([
      ingress.chain,
      api.chain,
    ]);
    expect(await trusted()).toBe(proxy + first.root.cert);
    expectOnEveryNode(proxy + first.root.cert);
  });

  test("are renewed from the same files, by another authority, without a restart of the API", async () => {
    const revision = installation().apiServers.status.latestAvailableRevision;
    const { ingress, keys } = await issueBoth(second, 40);
    expect(await certificates.deploy(keys)).toEqual(["api", "api key", "ingress", "ingress authority", "ingress key"]);
    expect([serving().routers?.cert, await trusted()]).toEqual([ingress.chain, proxy + second.root.cert]);
    expect(installation().apiServers.status.latestAvailableRevision).toBe(revision);
    expectOnEveryNode(proxy + second.root.cert);

    const after = (days: number) => drift("certificate-ending", keys, () => Date.now() + days * DAY_MS);
    expect([await after(9), await after(11)]).toEqual([
      [],
      [
        expect.stringMatching(/^certificates.ingress: .* ends in/),
        expect.stringMatching(/^certificates.api: .* ends in/),
      ],
    ]);
  });

  test("that have ended are not deployed", async () => {
    const { keys } = await issueBoth(second, 1, new Date(Date.now() - 2 * DAY_MS));
    await expect(certificates.plan(keys)).rejects.toThrow(/ended at/);
  });

  test("come back after an edit by hand, and give the routers their former certificate when they go", async () => {
    const { ingress, keys } = await issueBoth(second);
    await certificates.deploy(keys);
    await other().own({
      ...renderTlsSecret("ingress", ingress),
      metadata: { ...SECRETS.ingress.metadata, name: "theirs" },
    });
    await other().edit(ROUTERS, () => ({ spec: { defaultCertificate: { name: "theirs" } } }));
    await other().remove((await other().get(SECRETS.api))!);
    expect(await certificates.deploy(keys)).toEqual(["api", "api key", "ingress"]);
    expect(warnings).toEqual(["The routers no longer use the Secret theirs"]);

    await setTrusted(other(), proxy + second.root.cert);
    await certificates.deploy((await issueBoth(first)).keys);
    await certificates.remove();
    expect([serving().routers?.cert, await trusted()]).toEqual([ingress.chain, proxy + second.root.cert]);
    expect(stored("apiservers", "cluster").spec.servingCerts.namedCertificates).toEqual([THEIRS]);
    expect([await other().get(SECRETS.api), await other().get(SECRETS.ingress)]).toEqual([undefined, undefined]);
    await setTrusted(other(), "");
    expect(stored("proxies", "cluster").spec.trustedCA.name).toBe("");
  });

  test("are not done until every node has the new trust bundle, also after a deploy that gave up", async () => {
    const cluster = site.lab.cluster();
    const { ingress } = (await issueBoth(first)).keys.certificates;
    const keys = { certificates: { ingress } };
    await other().edit(ROUTERS, () => ({ spec: { defaultCertificate: null } }));
    await until(() => bundlesOnNodes().join() === "");

    for (const wanted of [keys, undefined]) {
      cluster.hold("pool-update");
      await certificates.expectStuck(wanted, UNFINISHED, "upgrade");
      await until(isUpdating);
      await certificates.expectStuck(wanted, UNFINISHED, "upgrade");
      cluster.release("pool-update");
      await (wanted ? certificates.deploy(wanted) : certificates.remove());
      expectOnEveryNode(wanted ? first.root.cert : "");
    }
    expect(warnings).toEqual([]);
  });

  test("wait for the nodes when the API goes away just after it took the new trust bundle", async () => {
    const { ingress } = (await issueBoth(first)).keys.certificates;
    const keys = { certificates: { ingress } };
    // The client tries a request four times before it gives up.
    let repliesToLose = 4;
    site.lab.requestHook = ({ method, path }) =>
      method === "PATCH" && path.includes("/user-ca-bundle?") && repliesToLose-- > 0 ? "lose-reply" : "pass";
    site.lab.cluster().hold("pool-update");
    await certificates.expectStuck(keys, UNFINISHED, "upgrade");
    expect(repliesToLose).toBeLessThanOrEqual(0);
    site.lab.requestHook = undefined;
    site.lab.cluster().release("pool-update");
    await certificates.deploy(keys);
    expectOnEveryNode(first.root.cert);
    await certificates.remove();
  });

  test("are renewed under the same root while another rollout is stuck", async () => {
    const renew = async () => {
      const { ingress, keys } = await issueBoth(first);
      await certificates.deploy({ certificates: { ingress: keys.certificates.ingress } });
      expect(serving().routers?.cert).toBe(ingress.chain);
    };
    await renew();
    site.lab.cluster().hold("pool-update");
    await setTrusted(other(), proxy);
    await until(isUpdating);
    await renew();
    site.lab.cluster().release("pool-update");
    await certificates.remove();
    expectOnEveryNode(proxy);
  });

  test("do not replace another owner's for the API's name", async () => {
    const namedCertificates = [{ ...THEIRS, names: [`api.${site.topology.domain}`] }];
    await other().edit(API_SERVER, () => ({ spec: { servingCerts: { namedCertificates } } }));
    await expect(certificates.deploy((await issueBoth(first)).keys)).rejects.toThrow(
      /in the Secret theirs, which belongs/,
    );
    await certificates.remove();
    expect(stored("apiservers", "cluster").spec.servingCerts.namedCertificates).toEqual(namedCertificates);
  });
});

describe("the registry", () => {
  const registry = new Deployer(accessResources[2], deriveStorage);
  const deploy = (storage: unknown) => registry.deploy({ registry: { storage } });
  const spec = () => stored("configs", "cluster").spec;
  const volumes = (): Draft[] => installation().store.list("persistentvolumes");
  const notes = async () => (await findNotes(survey({}))).map(({ rule }) => rule);

  test("is mentioned until it has storage, and moves from one kind to the next", async () => {
    expect(await notes()).toEqual(["registry-off"]);
    await deploy("emptyDir");
    expect([spec().managementState, spec().storage.emptyDir, await notes()]).toEqual(["Managed", {}, []]);
    await deploy({ nfs: "nas.example.com:/registry" });
    await deploy({ nfs: "nas.example.com:/registry", sizeGiB: 200 });
    const nfs = { server: "nas.example.com", path: "/registry" };
    expect(volumes()).toMatchObject([
      { spec: { nfs, capacity: { storage: "200Gi" }, persistentVolumeReclaimPolicy: "Retain" } },
    ]);
    await other().remove((await other().get(claimRef(spec().storage.pvc.claim)))!);
    expect(await deploy({ nfs: "nas.example.com:/registry", sizeGiB: 200 })).toEqual(["storage"]);
  });

  test("takes a claim only once it exists, and never deletes it", async () => {
    await expect(deploy({ claim: "images" })).rejects.toThrow(/has no claim images/);
    expect(volumes()).toHaveLength(1);
    await other().own({ ...claimRef("images"), spec: { accessModes: ["ReadWriteOnce"], volumeName: "disk" } });
    await registry.expectStuck({ registry: { storage: { claim: "images" } } }, /the claim images has no volume/);
    await other().own({ ...objectRef("v1", "PersistentVolume", "disk"), spec: {} });
    await other().edit(REGISTRY, () => ({ spec: { replicas: 2, storage: { managementState: "Managed" } } }));
    await deploy({ claim: "images" });
    await registry.remove();
    expect([spec().managementState, volumes().length, await notes()]).toEqual(["Removed", 1, ["registry-off"]]);
    expect(await other().get(claimRef("images"))).toBeDefined();
  });

  test("leaves another owner's object storage alone", async () => {
    await deploy("emptyDir");
    await other().edit(REGISTRY, () => ({ spec: { storage: { emptyDir: null, s3: { bucket: "images" } } } }));
    await until(() => stored("configs", "cluster").status.storage.s3);
    await expect(deploy("emptyDir")).rejects.toThrow(/has given the registry s3 storage/);
    await registry.remove();
    expect(spec()).toMatchObject({ managementState: "Managed", storage: { s3: { bucket: "images" } } });
  });
});

test("a plan that would take something off a cluster that is shut down is refused, and a destroy is not", async () => {
  const state: Draft = {
    cluster: "c",
    installation: "i",
    api_address: site.topology.apiVip,
    kubeconfig: site.kubeconfig,
  };
  const stored = [
    { type: "okdsite_cluster", attributes: state },
    ...powerContext(site).nodes.map((node) => ({ type: "okdsite_node", attributes: { ...state, ...node } })),
  ];
  const planRemoval = (resource: Draft, cluster: Draft = {}): Promise<void> => {
    const provider = new Session({ clusters: { c: { minutes: {}, ...cluster } } } as never);
    void provider.once(["resources"], async () => stored);
    return resource.planDelete({ ...state, object: "ConfigMap default/a" }, { provider });
  };
  await planRemoval(accessResources[0]);

  for (const { name } of site.topology.masters) await site.hand.power(name, "stop");

  await expect(planRemoval(accessResources[0])).rejects.toThrow("remove the logins from a cluster that is shut down");
  await expect(planRemoval(manifestResource)).rejects.toThrow("remove ConfigMap default/a from a cluster");
  await planRemoval(accessResources[0], { keeps: ["okdsite_logins"] });
  await planRemoval(accessResources[0], { allow_destroy: true });
  await planRemoval(manifestResource, { manifests: ["ConfigMap default/a"] });
});
