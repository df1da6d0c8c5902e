/** Logins, certificates and the registry through the real Terraform, from the install to the destroy. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readPlan } from "../../review/plan";
import { buildReport } from "../../review/report";
import { type Company, checkTrust, createCompany, htpasswd, useFiles } from "../support/access";
import { type Markers, findLeaks, findLeaksInFolders, readUnpacked } from "../support/leaks";
import { Rig, succeeded } from "../support/rig";
import type { Draft } from "../support/sites";

const write = useFiles();
const markers: Markers = { hash: "HashMarker", clientSecret: "ClientSecretMarker" };
const TRUSTED = { api: true, route: true };
let rig: Rig;

const server = () => rig.lab.cluster().installation!.accessOperators.authentication;
const kubeconfig = (): string => rig.attributes("okdsite_cluster").admin_kubeconfig;

async function writeCertificates(company: Company, label: string): Promise<Draft> {
  const { domain } = rig.topology;
  const issue = async (use: string, name: string) => {
    const { chain, key } = await company.issue(name);
    markers[`${label} ${use} key`] = key.split("\n")[2];
    return { certFile: write(`${use}.crt`, chain), keyFile: write(`${use}.key`, key) };
  };
  return { ingress: await issue("ingress", `*.apps.${domain}`), api: await issue("api", `api.${domain}`) };
}

/** Plans, and returns the review's lines with the kubeconfig that the plan would store. */
async function review() {
  succeeded(await rig.tryPlan());
  const { stdout } = succeeded(await rig.terraform("show", "-json", "plan").done);
  expect(findLeaks(stdout + readUnpacked(join(rig.stackDir, "plan")), markers)).toEqual([]);
  const plan = JSON.parse(stdout);
  const { changes } = buildReport(readPlan(plan, "The plan"));
  return {
    lines: changes.map(({ risk, drift, summary }) => `${risk}${drift ? " drift" : ""}: ${summary}`),
    kubeconfig: plan.resource_changes.find(({ type }: Draft) => type === "okdsite_cluster").change.after
      .admin_kubeconfig,
  };
}

const applyPlan = async () => succeeded(await rig.terraform("apply", "-no-color", "plan").done);

beforeAll(async () => {
  rig = await Rig.start("single-node");
  process.env.OKD_SITE_CONNECT_TO = rig.env.OKD_SITE_CONNECT_TO;
  Object.assign(rig.site, {
    identityProviders: {
      local: { htpasswdFile: write("users", htpasswd("ann", "bob")) },
      sso: {
        issuer: "https://sso.example.com",
        clientId: "okd",
        clientSecretFile: write("secret", markers.clientSecret),
      },
    },
    admins: ["ann"],
    certificates: await writeCertificates(await createCompany("First"), "first"),
    registry: { storage: "emptyDir" },
  });
});
afterAll(() => rig.stop());

test("one deploy installs a cluster that people can use, and the next changes none of it", async () => {
  await rig.apply();
  expect(server().findRights(server().logIn("local", "ann"))).toBe("admin");
  expect(await checkTrust(kubeconfig(), rig.topology)).toEqual(TRUSTED);
  expect(await checkTrust(rig.attributes("okdsite_installation").kubeconfig, rig.topology)).toEqual({
    api: false,
    route: false,
  });
  expect((await rig.apply()).text).not.toMatch(/okdsite_(logins|certificates|registry|cluster)\S* (will|must) be/);
  const { stdout } = succeeded(await rig.cli("status", "--json"));
  expect(JSON.parse(stdout)).toMatchObject({ findings: [], drift: [], notes: [], unchecked: [] });
});

test("new content in the files and an edit by hand are reviewed and deployed, and the kubeconfig never fails", async () => {
  const bob = server().logIn("local", "bob");
  const file = join(rig.lab.dir, "kubeconfig");
  succeeded(await rig.cli("kubeconfig", "--out", file));
  write("users", htpasswd("ann"));
  await writeCertificates(await createCompany("Second"), "second");
  rig.lab.cluster().installation!.store.delete("clusterrolebindings", "okd-site-admins");
  const planned = await review();
  expect(planned.lines).toEqual([
    expect.stringMatching(/^disruptive: changes the ingress certificate: certificate .* → .*trust in its authority/),
    "disruptive: removes the user bob of local",
    expect.stringMatching(/^low: changes the API certificate: certificate \w+ until \S+ → /),
    "low drift: recreates the cluster admin ann",
  ]);
  expect(await checkTrust(planned.kubeconfig, rig.topology)).toEqual(TRUSTED);
  await applyPlan();
  expect(server().findRights(bob)).toBe("none");
  succeeded(await rig.cli("kubeconfig", "--out", file));
  expect(await checkTrust(readFileSync(file, "utf8"), rig.topology)).toEqual(TRUSTED);
});

test("removed keys are taken off the cluster", async () => {
  Object.assign(rig.site, { certificates: undefined, registry: undefined });
  expect((await review()).lines).toEqual([
    "destructive: removes the image registry: storage emptyDir",
    "disruptive: removes the site's own certificates",
  ]);
  await applyPlan();
  expect(rig.lab.cluster().installation!.accessOperators.certificates).toMatchObject({ routers: undefined, named: [] });
  expect(await checkTrust(kubeconfig(), rig.topology)).toEqual(TRUSTED);
  expect((await rig.cli("status")).text).toContain("The image registry has no storage");
});

test("no secret is in any file or output", () => {
  expect(findLeaks(readFileSync(rig.site.identityProviders.local.htpasswdFile, "base64"), markers)).toEqual(["hash"]);
  expect([...findLeaks(rig.log, markers), ...findLeaksInFolders([rig.lab.dir], markers)]).toEqual([]);
});

test("a cluster that is off is not taken for deleted, and does not hold up a destroy", async () => {
  await rig.lab.cluster().powerOff();
  const { summary, text } = await rig.plan();
  expect(summary.filter((line) => line.includes("logins"))).toEqual([]);
  expect(text).toContain("Whether the logins changed on the cluster was not checked");
  rig.site.allowDestroy = true;
  expect((await rig.apply("-destroy")).text).not.toContain("The cluster keeps");
  expect(rig.state().resources).toEqual([]);
});
