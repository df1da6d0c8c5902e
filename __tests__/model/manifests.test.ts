import { stringify } from "yaml";
import { manifestRules } from "../../model/rules/manifests";
import { resolveSite } from "../../model/site/check";
import { decode } from "../../model/text";
import { type Edits, siteWith } from "./support";

/** Names the files a.yaml, b.yaml and so on. */
function check(contents: (string | object)[], edits: Edits = {}) {
  const files = contents.map((each, index) => [
    `${"abc"[index]}.yaml`,
    typeof each === "string" ? each : stringify(each),
  ]);
  const findings = manifestRules(Object.fromEntries(files), resolveSite(siteWith(edits)));
  return findings.map(({ severity, rule, message, fix }) => `${severity} ${rule}: ${message} ${fix}`);
}
const matching = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

const MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
const latin1 = (text: string) => decode(Buffer.from(text, "latin1"));
const object = (apiVersion: string, kind: string, spec = {}) => ({
  apiVersion,
  kind,
  metadata: { name: "cluster" },
  spec,
});
const machineConfig = (role: string | undefined, version: unknown = "3.2.0", files: object[] = []) => ({
  ...object("machineconfiguration.openshift.io/v1", "MachineConfig", {
    config: { ignition: { version }, storage: { files } },
  }),
  metadata: { name: `99-${role}`, labels: { "machineconfiguration.openshift.io/role": role } },
});
const network = (spec: object) => object("operator.openshift.io/v1", "Network", spec);
const ovn = (ovnKubernetesConfig: object) =>
  network({ defaultNetwork: { type: "OVNKubernetes", ovnKubernetesConfig } });
const scheduler = (mastersSchedulable: boolean) =>
  object("config.openshift.io/v1", "Scheduler", { mastersSchedulable });
const COMPACT = { workers: undefined };

test.each<[string, ...RegExp[]]>([
  [`---\n${MAP}---\n`],
  [MAP.replaceAll("\n", "\r")],
  [latin1(`# Büro\n${MAP}`)],
  [`${MAP}  labels: &l { a: b }\n  annotations: { <<: *l }\ndata: { a: "10\u00a0km" }\n`],
  ["variant: openshift\n", /^error manifest: a.yaml lacks apiVersion or kind/],
  [MAP.replace("ConfigMap", "Configmap"), /^error manifest: .*Spell it ConfigMap/],
  [MAP.replace("ConfigMap", "ConfigMap."), /^error manifest: .*a kind that no cluster serves/],
  [`\`\`\`yaml\n${MAP}\`\`\`\n`, /^error manifest: .*Markdown fence/],
  ["text\n", /^error manifest: a.yaml lacks apiVersion or kind/],
  [MAP.replace("  name", "name"), /^error manifest: .*lacks metadata.name/],
  [`${MAP}\ta: 1\n`, /^error manifest: .*not valid YAML on line 5/],
  [`${MAP}  name: b\n`, /^error manifest: .*a second time on line 5/],
  [`${MAP}data: *hunter2\n`, /^error manifest: (?!.*hunter2).*alias/],
  [latin1(`${MAP}data:\n  city: Zürich\n`), /^error manifest: .*not UTF-8 text on line 6/],
  [decode(Buffer.from(MAP, "utf16le")), /^error manifest: .*Save it as UTF-8/],
  [`${MAP}data:\n\u00a0\u00a0a: b\n`, /^error manifest: .*no-break .* line 6/],
  ["apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", /^error manifest: .*kustomize build/],
  [`${MAP}---\n${MAP.replace("name: a", "name: b")}`, /^warning manifest: .*2 objects/],
  ["# later\n", /^warning manifest: .*no object/],
])("the file %j", (text, ...expected) => expect(check([text])).toEqual(matching(...expected)));

test.each<[string, object, ...RegExp[]]>([
  ["4.18.0-okd-scos.10", machineConfig("master", "3.4.0")],
  ["4.18.0-okd-scos.10", machineConfig("master", "3.5.0"), /^error manifest-release: .*"3.5.0".* to 3.4.0/],
  ["4.19.0-okd-scos.15", machineConfig("master", "3.5.0")],
  ["5.0.0-okd-scos.8", machineConfig("master", "3.6.0"), /^error manifest-release/],
  ["5.1.0-okd-scos.1", machineConfig("master", "3.6.0"), /^warning manifest-release/],
  ["4.20.0-okd-scos.10", machineConfig("master", "2.2.0")],
  ["4.20.0-okd-scos.10", machineConfig("master", 3.2), /^error manifest-release/],
  ["4.20.0-okd-scos.10", machineConfig("master", "3.5.0-experimental"), /^error manifest-release/],
  ["4.20.0-okd-scos.10", { ...machineConfig("master"), spec: { kernelArguments: ["nosmt"] } }],
  ["4.20.0-okd-scos.10", object("batch/v1beta1", "CronJob"), /^error manifest-release: .*Use batch\/v1\./],
  ["4.20.0-okd-scos.10", object("networking.k8s.io/v1beta1", "ServiceCIDR")],
  ["4.18.0-okd-scos.10", object("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema")],
  ["4.19.0-okd-scos.15", object("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema"), /^error manifest-release/],
])("on %s, case %#", (release, manifest, ...expected) => {
  expect(check([manifest], { release })).toEqual(matching(...expected));
});

const CHRONY = machineConfig("master", "3.2.0", [{ path: "/etc/chrony.conf", mode: 420 }]);

test.each<[string, (object | string)[], Edits, ...RegExp[]]>([
  ["an MTU that fits", [ovn({ mtu: 1400, ipsecConfig: { mode: "Disabled" } })], {}],
  ["an MTU that does not", [ovn({ mtu: 1500 })], {}, /^warning manifest-site: .*MTU of 1600/],
  ["an MTU that fits network.mtu", [ovn({ mtu: 8900 })], { "network.mtu": 9000 }],
  ["an MTU above network.mtu", [ovn({ mtu: 1400 })], { "network.mtu": 1450 }, /^error .*is 1450.*at most 1350/],
  ["an MTU with IPsec", [ovn({ mtu: 1400, ipsecConfig: { mode: "Full" } })], {}, /MTU of 1546.*at most 1354/],
  ["another network type", [network({ defaultNetwork: { type: "OpenShiftSDN" } })], {}, /^error manifest-site/],
  ["the site's pod network", [network({ clusterNetwork: [{ cidr: "10.128.0.0/14", hostPrefix: 23 }] })], {}],
  ["another service network", [network({ serviceNetwork: ["172.31.0.0/16"] })], {}, /^error .*network.serviceCidr/],
  ["another domain", [object("config.openshift.io/v1", "Ingress", { domain: "apps.x.example" })], {}, /^error /],
  [
    "a number of routers beside a pool with ingress",
    [{ ...object("operator.openshift.io/v1", "IngressController", { replicas: 3 }), metadata: { name: "default" } }],
    { "pools.infra": { ingress: true, nodes: { "infra-0": "192.168.50.31" } } },
    /^error manifest-site: .*follows the pools with ingress/,
  ],
  ["a scheduler that agrees", [scheduler(false)], {}],
  ["one that adds nodes", [scheduler(true)], {}, /^warning manifest-site/],
  ["one that leaves none", [scheduler(false)], COMPACT, /^error manifest-site: .*never finish/],
  ["no role", [machineConfig(undefined)], {}, /^warning .*no role/],
  ["a role without a pool", [machineConfig("infra")], {}, /^warning .*"infra"/],
  [
    "a role with one",
    [machineConfig("infra"), object("machineconfiguration.openshift.io/v1", "MachineConfigPool")],
    {},
  ],
  ["a config for absent workers", [machineConfig("worker")], COMPACT, /^warning .*the site has none/],
  ["the same for both roles", [machineConfig("worker"), machineConfig("master")], COMPACT],
  ["chrony", [CHRONY], {}],
  ["chrony twice", [CHRONY], { "network.ntpServers": ["192.168.50.1"] }, /^warning .*network.ntpServers/],
  ["an octal mode", [stringify(CHRONY).replace("420", "0644")], {}],
  ["a mode that only looks octal", [stringify(CHRONY).replace("420", "644")], {}, /^warning .*Write 420/],
  ["one object twice", [MAP, MAP], {}, /^warning .*b.yaml names the same object as a.yaml/],
])("%s", (_, manifests, edits, ...expected) => expect(check(manifests, edits)).toEqual(matching(...expected)));
