import { configMap, machineConfig, sshKey } from "../support/settings";
import { type Draft, sample } from "../support/sites";
import { type Edit, lines, resource, reviewEdit, reviewPlan } from "./support";

const managed = { ...sample(), manageCluster: true };
const inCluster = (report: Parameters<typeof lines>[0]) =>
  lines(report).filter((line) => line.includes(" in the cluster"));

test.each<[string, Edit]>([
  ["low: changes sshKey in the cluster, which reboots no node", (site) => (site.sshKey = sshKey("a"))],
  ["low: changes pullSecretFile in the cluster, which reboots no node", (site) => (site.pullSecretFile = "a.json")],
  [
    "low: changes trustBundleFile in the cluster, which restarts CRI-O on every node and reboots none",
    (site) => (site.trustBundleFile = "a.pem"),
  ],
  [
    "disruptive: changes proxy in the cluster, which reboots every node",
    (site) => (site.proxy = { httpsProxy: "http://a.example.com:3128" }),
  ],
  [
    "disruptive: changes network.ntpServers in the cluster, which reboots every node",
    (site) => (site.network.ntpServers = ["a.example.com"]),
  ],
  [
    "disruptive: changes manifestsDir in the cluster, which may reboot nodes",
    (site) => (site.manifestsDir = "manifests"),
  ],
  [
    "disruptive: changes imageDigestSources in the cluster, which may drain every node and reboots none",
    (site) => (site.imageDigestSources = [{ source: "quay.io/okd", mirrors: ["a.example.com/okd"] }]),
  ],
])("two site files: %s", (line, edit) => {
  const report = reviewEdit(edit, managed);
  expect(inCluster(report)).toEqual([line]);
  expect(JSON.stringify(report.changes)).not.toContain("does not follow");
});

test("a proxy reaches the cluster only with manageCluster, which the same edit may turn on", () => {
  const proxy = { httpsProxy: "http://a.example.com:3128" };
  expect(inCluster(reviewEdit((site) => Object.assign(site, { proxy })))).toEqual([]);
  expect(inCluster(reviewEdit((site) => Object.assign(site, { proxy, manageCluster: true })))).toHaveLength(1);
});

test("a ClusterManifest is rated by what it does to nodes and to what it holds, and shows no value", () => {
  const values = (object: string, manifest: Draft) => ({ object, manifest: JSON.stringify(manifest), drift: {} });
  const motd = (text: string) =>
    values("MachineConfig.machineconfiguration.openshift.io motd", machineConfig("motd", text));
  const team = values("Namespace team", { apiVersion: "v1", kind: "Namespace", metadata: { name: "team" } });
  const report = reviewPlan([
    resource("okdsite_manifest.a", "create", { after: values("ConfigMap default/a", configMap("a", { a: "VALUE" })) }),
    resource("okdsite_manifest.motd", "update", { before: motd("one"), after: motd("VALUE") }),
    resource("okdsite_manifest.hidden", "create", { after: motd("VALUE"), after_sensitive: { manifest: true } }),
    resource("okdsite_manifest.team", "delete", { before: team }),
  ]);
  expect(lines(report)).toEqual([
    "destructive: deletes Namespace team",
    "disruptive: changes MachineConfig.machineconfiguration.openshift.io motd, which reboots every worker",
    "disruptive: creates MachineConfig.machineconfiguration.openshift.io motd, which reboots every node",
    "low: creates ConfigMap default/a",
  ]);
  expect(JSON.stringify(report)).not.toContain("VALUE");
});
