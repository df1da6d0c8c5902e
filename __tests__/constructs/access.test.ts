import { App, TerraformStack, TerraformVariable, Testing } from "cdktf";
import { ClusterHook, OkdInstallation, OkdSite } from "../../index";
import { renderInstallConfig } from "../../model/install-config/render";
import { resolveSite } from "../../model/site/check";
import { predictPlan } from "../../review/predict";
import { buildReport } from "../../review/report";
import { type Draft, sample } from "../support/sites";

const base = sample("single-node");
const SSO = { issuer: "https://sso.example.com", clientId: "okd", clientSecretFile: "secret" };
const KEYS = {
  identityProviders: { local: { htpasswdFile: "users" }, sso: SSO },
  admins: ["ann"],
  certificates: { api: { certFile: "api.crt", keyFile: "api.key" } },
  registry: { storage: { claim: "images" } },
};

function synthesize(build: (stack: TerraformStack) => unknown): Draft {
  const stack = new TerraformStack(new App(), "stack");
  build(stack);
  return JSON.parse(Testing.synth(stack)).resource;
}

test("a site without the keys has none of the resources", () => {
  const resources = synthesize((stack) => new OkdSite(stack, "site", { ...base, identityProviders: {}, admins: [] }));
  expect(Object.keys(resources).join()).not.toMatch(/logins|certificates|registry/);
  expect(resources.okdsite_cluster.site_cluster).not.toHaveProperty("certificates");
});

test("what follows the site waits for its certificates, and may provide an issuer or the registry's claim", () => {
  const resources = synthesize(
    (stack) =>
      new ClusterHook(stack, "hook", { cluster: new OkdSite(stack, "site", { ...base, ...KEYS }), command: "true" }),
  );
  expect(resources.terraform_data.hook.depends_on).toEqual(["okdsite_certificates.site_cluster_certificates"]);
});

test("a path, a client and an admin may be tokens", () => {
  const resources = synthesize((stack) => {
    const given = new TerraformVariable(stack, "given", {}).stringValue;
    const sso = { issuer: given, clientId: given, clientSecretFile: given };
    const certificates = { api: { certFile: given, keyFile: given } };
    new OkdSite(stack, "site", { ...base, identityProviders: { sso }, admins: [given], certificates });
  });
  const token = "${var.given}";
  expect(resources.okdsite_logins.site_cluster_logins.settings).toMatchObject({
    admins: [token],
    providers: { sso: { open_id: { issuer: token, client_id: token, client_secret_file: token } } },
  });
  expect(resources.okdsite_certificates.site_cluster_certificates.settings.api.key_file).toBe(token);
});

test("an installation alone takes the same keys, and refuses half a provider", () => {
  const props = {
    release: base.release,
    installConfig: renderInstallConfig(resolveSite(base)),
    apiAddress: "10.0.0.1",
  };
  const resources = synthesize((stack) => new OkdInstallation(stack, "okd", { ...props, ...KEYS, admins: "bob, ann" }));
  expect(resources.okdsite_logins.okd_logins).toMatchObject({
    settings: { admins: ["ann", "bob"] },
    depends_on: ["okdsite_cluster.okd"],
  });
  const identityProviders = { sso: { issuer: SSO.issuer } };
  expect(() => synthesize((stack) => new OkdInstallation(stack, "okd", { ...props, identityProviders }))).toThrow(
    "stack/okd: identityProviders.sso.clientId: is missing.",
  );
});

test("the review of two site files names each change", () => {
  const review = (before: Draft, after: Draft) =>
    buildReport(predictPlan(resolveSite({ ...base, ...before }), resolveSite({ ...base, ...after }))).changes.map(
      ({ risk, summary }) => `${risk}: ${summary}`,
    );
  expect(review(KEYS, KEYS)).toEqual([]);
  expect(review({}, KEYS)).toEqual([
    "low: adds the site's own certificates",
    "low: adds the logins",
    "low: adds the image registry: storage claim images",
  ]);
  const edited = {
    identityProviders: { sso: { ...SSO, clientId: "new" } },
    admins: ["bob"],
    registry: { storage: "emptyDir" },
  };
  expect(review(KEYS, { ...KEYS, ...edited })).toEqual([
    "disruptive: changes the image registry: storage claim images → emptyDir",
    "disruptive: removes the cluster admin ann",
    "disruptive: removes the identity provider local",
    "low: adds the cluster admin bob",
    "low: changes the identity provider sso: clientId okd → new",
  ]);
});
