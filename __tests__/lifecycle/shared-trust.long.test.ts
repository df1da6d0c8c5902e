/** trustBundleFile and the ingress certificate share the cluster's one trust bundle, also across a lost state. */
import { rmSync } from "node:fs";
import { valueAt } from "../../model/json";
import { splitBundle } from "../../systems/okd/trust-bundle";
import { type Company, createCompany, useFiles } from "../support/access";
import { Rig, succeeded } from "../support/rig";

const write = useFiles();
let rig: Rig;

const installation = () => rig.lab.cluster().installation!;
const identify = (pem: string) => [...splitBundle(pem).keys()].sort();
const renderedConfig = () =>
  valueAt(installation().store.get("machineconfigpools", "master"), "spec.configuration.name");

function expectNodeToTrust(...companies: Company[]) {
  const { members, machineConfigs } = installation();
  const node = [...members.keys()].find(({ role }) => role === "master")!;
  expect(identify(machineConfigs.find(node)!.additionalTrustBundle!)).toEqual(
    identify(companies.map(({ root }) => root.cert).join("")),
  );
}

/** Gives the bundle and the certificate a new authority each. */
async function writeAuthorities(): Promise<Company[]> {
  const [proxy, company] = [await createCompany("Proxy"), await createCompany()];
  const { chain, key } = await company.issue(`*.apps.${rig.topology.domain}`);
  rig.site.trustBundleFile = write("bundle.pem", proxy.root.cert);
  rig.site.certificates = { ingress: { certFile: write("apps.crt", chain), keyFile: write("apps.key", key) } };
  return [proxy, company];
}

beforeAll(async () => {
  rig = await Rig.start("single-node");
  rig.site.manageCluster = true;
});
afterAll(() => rig.stop());

test("an install ends with both authorities on the node", async () => {
  const authorities = await writeAuthorities();
  await rig.install();
  expectNodeToTrust(...authorities);
});

test("the deploy after a recovery gives the node no new config", async () => {
  const before = renderedConfig();
  const kubeconfig = write("admin.kubeconfig", rig.attributes("okdsite_cluster").admin_kubeconfig);
  for (const path of [rig.stateFile, `${rig.stateFile}.backup`]) rmSync(path);
  succeeded(await rig.cli("recover", "--kubeconfig", kubeconfig, "--yes"));
  succeeded(await rig.cli("up"));
  expect(renderedConfig()).toBe(before);
  expect((await rig.plan()).summary).toEqual([]);
});

test("one deploy then replaces both authorities, and leaves neither old one", async () => {
  const authorities = await writeAuthorities();
  const { text } = await rig.apply();
  expectNodeToTrust(...authorities);
  expect(text).not.toContain("no new config");
});
