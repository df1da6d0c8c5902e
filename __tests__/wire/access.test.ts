/** Every write of logins, certificates and the registry, against a real API server with OKD's CRDs. */
import { readPayload } from "../../lab/cluster/payload";
import { filesIn } from "../../lab/ignition";
import { API_SERVER, ROUTERS, SECRETS } from "../../systems/okd/access/certificates";
import { OAUTH } from "../../systems/okd/access/logins";
import { REGISTRY, claimRef } from "../../systems/okd/access/registry";
import { deriveCertificates, deriveLogins, deriveStorage } from "../../systems/okd/access/settings";
import { objectRef } from "../../systems/okd/cluster-object";
import { certificatesSubject } from "../../systems/okd/live/access/certificates";
import { loginsSubject } from "../../systems/okd/live/access/logins";
import { registrySubject } from "../../systems/okd/live/access/registry";
import { type Subject, createDigest } from "../../systems/okd/live/access/subject";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { ClusterObjects } from "../../systems/okd/live/client/objects";
import { PROXY, readTrusted } from "../../systems/okd/live/client/trust-bundle";
import { readBundle } from "../../systems/okd/trust-bundle";
import { ByHand, startLab, stopLabs, withoutOpnsense } from "../lab/by-hand";
import { createCompany, htpasswd, useFiles } from "../support/access";
import type { Draft } from "../support/sites";
import { CRDS, readReleaseCrds, standInCrd } from "./support/crds";
import { Kubernetes } from "./support/kubernetes";

const USER = objectRef("user.openshift.io/v1", "User", "bob");
/** A custom resource's name cannot hold the colon that a real Identity's does. */
const IDENTITY = objectRef("user.openshift.io/v1", "Identity", "local.bob");
const TOKEN = objectRef("oauth.openshift.io/v1", "OAuthAccessToken", "bobs");
const LDAP = { name: "ldap", type: "LDAP", ldap: { url: "ldaps://ldap.example.com" } };
const NAMED = { names: ["k8s.example.com"], servingCertificate: { name: "theirs" } };
const write = useFiles();
const digest = createDigest("key");
let api: Kubernetes;
let client: KubernetesClient;
let others: ClusterObjects;

const read = async (ref: Draft): Promise<Draft> => others.get(ref);

/** No operator runs here, so the waits for them are left out. What was written must then read back as it was wanted. */
async function converge<S, W>(subject: Subject<S, W>, settings: S, isRemoval = false): Promise<void> {
  const objects = new ClusterObjects(client, subject.owner);
  const wanted = isRemoval ? subject.withdraw(settings) : subject.load(settings, ".");
  const pass = async (): Promise<void> => undefined;
  const steps = {
    objects,
    isDue: () => true,
    adopt: false,
    passGate: pass,
    rollOut: (_: string, write: () => Promise<void>) => write(),
    resumeRollout: pass,
    awaitEffect: pass,
    readServed: async () => "",
    warn() {},
  };
  // The second run finds everything in place, and must be accepted too.
  await subject.converge(wanted, steps);
  await subject.converge(wanted, steps);
  expect(await subject.observe(objects, settings, digest)).toEqual(subject.summarize(wanted, digest));
}

function standIn({ apiVersion, kind, metadata }: Draft): Draft {
  const group = apiVersion.split("/")[0];
  const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
  const { spec } = standInCrd(kind, group);
  const scope = metadata.namespace ? "Namespaced" : "Cluster";
  return { metadata: { name: `${plural}.${group}` }, spec: { ...spec, scope, names: { kind, plural } } };
}

beforeAll(async () => {
  const hand = new ByHand(await startLab(withoutOpnsense("opnsense-3x2")));
  await hand.generate();
  api = new Kubernetes(readPayload(filesIn(JSON.parse(hand.read("bootstrap.ign"))))!);
  client = new KubernetesClient(hand.read("auth/kubeconfig"), "127.0.0.1");
  await stopLabs();
  delete process.env.OKD_SITE_CONNECT_TO;
  await api.start();
  others = new ClusterObjects(client, "someone-else");

  const singletons = [
    { ...OAUTH, spec: { identityProviders: [LDAP] } },
    { ...API_SERVER, spec: { servingCerts: { namedCertificates: [NAMED] } } },
    { ...PROXY, spec: { trustedCA: { name: "" } } },
    { ...ROUTERS, spec: { replicas: 2 } },
    { ...REGISTRY, spec: { managementState: "Removed", replicas: 2, rolloutStrategy: "RollingUpdate", storage: {} } },
  ];
  const released = readReleaseCrds()?.filter(({ spec }) => singletons.some(({ kind }) => kind === spec.names.kind));
  // OKD serves users and tokens from a server of its own, so no release has definitions for them.
  for (const crd of [...(released ?? singletons.map(standIn)), ...[USER, IDENTITY, TOKEN].map(standIn)])
    await api.call("POST", CRDS, crd);
  for (const name of ["config", "ingress", "ingress-operator", "image-registry"])
    await api.call("POST", "/api/v1/namespaces", { metadata: { name: `openshift-${name}` } });
  for (const object of singletons) await api.waitFor(object.kind, () => others.apply(object));
});
afterAll(() => api?.stop());

test("providers and admins are added, changed and removed, and another owner's provider stays", async () => {
  const isAdmin = async (user: string) => {
    const spec = { user, resourceAttributes: { verb: "delete", resource: "nodes" } };
    return (await api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).status.allowed;
  };
  const sso = { issuer: "https://sso.example.com", clientId: "okd", clientSecretFile: write("secret", "one") };
  const caFile = write("ca", (await createCompany()).root.cert);
  const local = { htpasswdFile: write("users", htpasswd("ann", "bob")) };
  const identityProviders = { local, "My_SSO.": { ...sso, caFile, claims: { groups: ["groups"] } } };
  await converge(loginsSubject, deriveLogins({ identityProviders, admins: ["ann", "bob"] })!);
  await api.waitFor("bob's rights", () => isAdmin("bob"));

  const { uid } = (await api.waitFor("User", () => others.apply({ ...USER, identities: ["local.bob"] })))!.metadata;
  await others.apply({ ...IDENTITY, providerName: "local", providerUserName: "bob", user: { name: "bob", uid } });
  await api.waitFor("OAuthAccessToken", () => others.apply({ ...TOKEN, userName: "bob", userUID: uid }));
  write("users", htpasswd("ann"));
  await converge(loginsSubject, deriveLogins({ identityProviders: { local, "My_SSO.": sso }, admins: ["ann"] })!);
  expect(await Promise.all([USER, IDENTITY, TOKEN].map(read))).toEqual([undefined, undefined, undefined]);
  await api.waitFor("the end of bob's rights", async () => !(await isAdmin("bob")));

  const swapped = deriveLogins({
    identityProviders: { local: sso, "My_SSO.": { htpasswdFile: write("none", "# nobody") } },
  })!;
  await converge(loginsSubject, swapped);
  await converge(loginsSubject, swapped, true);
  expect((await read(OAUTH)).spec.identityProviders).toEqual([LDAP]);
  expect(await api.list("/api/v1/namespaces/openshift-config/secrets")).toEqual([]);
});

test("certificates are added, renewed and removed with their authority, and another owner's stays", async () => {
  const { domain } = client;
  let settings: Draft;
  for (const name of ["First", "Second"]) {
    const company = await createCompany(name);
    const files = async (use: string, host: string) => {
      const { chain, key } = await company.issue(host);
      return { certFile: write(`${use}.crt`, chain), keyFile: write(`${use}.key`, key) };
    };
    const certificates = {
      ingress: await files("ingress", `*.apps.${domain}`),
      api: await files("api", `api.${domain}`),
    };
    settings = deriveCertificates({ certificates }, domain);
    await converge(certificatesSubject, settings);
    expect(readBundle(await readTrusted(others))).toBe(company.root.cert);
  }
  await converge(certificatesSubject, settings, true);
  expect((await read(API_SERVER)).spec.servingCerts.namedCertificates).toEqual([NAMED]);
  const left = [(await read(ROUTERS)).spec.defaultCertificate, await readTrusted(others), await read(SECRETS.api)];
  expect(left).toEqual([undefined, undefined, undefined]);
});

test("the registry takes each kind of storage in turn, and the user's claim stays", async () => {
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  await others.apply({ ...claimRef("images"), spec });
  const kinds = [
    { nfs: "nas.example.com:/registry" },
    "emptyDir",
    { nfs: "10.0.0.9:/a", sizeGiB: 5 },
    { claim: "images" },
  ] as const;
  for (const storage of kinds) await converge(registrySubject, deriveStorage({ registry: { storage } })!);
  expect((await read(REGISTRY)).spec).toMatchObject({ replicas: 1, rolloutStrategy: "Recreate" });
  await converge(registrySubject, deriveStorage({ registry: { storage: kinds[3] } })!, true);
  expect((await read(REGISTRY)).spec.storage).toEqual({ managementState: "Unmanaged" });
  expect((await read(claimRef("images"))).metadata.deletionTimestamp).toBeUndefined();
});
