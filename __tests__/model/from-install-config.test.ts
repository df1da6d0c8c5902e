import fc from "fast-check";
import { parse } from "yaml";
import { checkSite } from "../../model/site/check";
import { fromInstallConfig } from "../../model/site/from-install-config";
import { starterFile } from "../../model/site/starter";
import { KEY, PROXY, brief } from "./support";

const BASE = { apiVersion: "v1", baseDomain: "example.com", metadata: { name: "okd" } };

function carried(config: object) {
  const { answers, repaired, toDo } = fromInstallConfig({ ...BASE, ...config });
  return { site: parse(starterFile(answers, "site.schema.json")), notes: [...repaired, ...toDo].join("\n") };
}

const MIRRORS = [{ source: "example.com/okd", mirrors: ["mirror.example.com/okd"] }];

test.each([
  [{ networking: { machineCIDR: "10.1.0.9/24" } }, { network: { cidr: "10.1.0.0/24" } }, "had host bits set"],
  [
    { networking: { machineNetwork: [{ cidr: "fd00::/64" }, { cidr: "10.1.0.0/24" }] } },
    { network: { cidr: "10.1.0.0/24" } },
    "Only the first IPv4 entry",
  ],
  [
    { platform: { baremetal: { apiVIPs: ["10.1.0.50"], ingressVIP: "10.1.0.51" } } },
    { network: { apiVip: "10.1.0.50", ingressVip: "10.1.0.51" } },
    "platform.baremetal is now none",
  ],
  [
    { proxy: { ...PROXY, noProxy: "*.a.example.com, b:8080,c" } },
    { proxy: { noProxy: [".a.example.com", "c"] } },
    "Entry 2 of proxy.noProxy was left out",
  ],
  [{ imageContentSources: MIRRORS }, { imageDigestSources: MIRRORS }, "imageContentSources is deprecated"],
  [{ metadata: { name: "my cluster" } }, { name: "<fill in>" }, "metadata.name was left out"],
  [{ sshKey: "-----BEGIN RSA PRIVATE KEY-----" }, { sshKey: "<fill in>" }, "it holds a private key"],
  [{ sshKeys: "x" }, { sshKey: "<fill in>" }, "Did you mean sshKey?"],
  [
    { sshkey: KEY, FeatureSet: "TechPreviewNoUpgrade" },
    { sshKey: KEY, installConfig: { featureSet: "TechPreviewNoUpgrade" } },
    "",
  ],
  [
    { networking: { clusterNetworks: [{ cidr: "10.254.0.0/16", hostSubnetLength: 8 }], serviceCIDR: "172.31.0.0/16" } },
    { network: { clusterCidr: "10.254.0.0/16", hostPrefix: 24, serviceCidr: "172.31.0.0/16" } },
    "hostSubnetLength 8 is now hostPrefix 24",
  ],
  [
    { networking: { machineNetwork: [], machineCIDR: "10.1.0.0/24" } },
    { network: { cidr: "10.1.0.0/24" } },
    "old form",
  ],
  [
    { networking: { serviceNetwork: ["172.31.0.0/16"], serviceCIDR: "172.29.0.0/16" } },
    { network: { serviceCidr: "172.31.0.0/16" } },
    "serviceCIDR was left out",
  ],
  [{ networking: { type: "Calico" } }, { installConfig: { networking: { networkType: "Calico" } } }, "old form"],
  [{ platform: { ovirt: { api_vip: "10.1.0.50" } } }, { network: { apiVip: "10.1.0.50" } }, "is now none"],
  [
    { networking: { clusterNetwork: [{ cidr: "fd01::/48", hostPrefix: 64 }], serviceNetwork: ["172.30"] } },
    { network: { clusterCidr: "<fill in>", hostPrefix: "<fill in>", serviceCidr: "<fill in>" } },
    "networking.clusterNetwork was left out",
  ],
  [{ networking: { clusterNetwork: [{ cidr: "10.8.0.0/14", hostPrefx: 24 }] } }, {}, "Did you mean hostPrefix?"],
  [
    {
      compute: [
        { name: "edge", replicas: 9 },
        { name: "worker", replicas: 1 },
      ],
    },
    { workers: { nodes: { "worker-0": "<fill in>" } } },
    "only compute.1 was carried over",
  ],
  [
    { compute: { name: "worker", replicas: "1" } },
    { workers: { nodes: { "worker-0": "<fill in>" } } },
    "replicas was 1",
  ],
  [{ controlPlane: { architecture: "arm64" } }, { name: "okd" }, "nodes boot x86-64 images"],
  [{ pullSecret: "" }, { name: "okd" }, "OKD's placeholder is used instead"],
])("%j", (config, site, note) => {
  expect(carried(config)).toMatchObject({ site, notes: expect.stringContaining(note) });
});

test.each(["OpenShiftSDN", "Kuryr", "OVNKubernetes.", "ovnkubernetes"])(
  "the network type %s is repaired",
  (networkType) => {
    const { site, notes } = carried({ networking: { networkType } });
    expect([site.installConfig, notes]).toEqual([undefined, expect.stringContaining("is now OVNKubernetes")]);
  },
);

test("what only the installer understands goes to installConfig", () => {
  const kept = {
    cpuPartitioningMode: "AllNodes",
    capabilities: { baselineCapabilitySet: "vCurrent" },
    networking: { networkType: "Cilium" },
  };
  const { site } = carried({ ...kept, compute: [{ name: "worker", replicas: 3, hyperthreading: "Disabled" }] });
  expect(site.installConfig).toEqual({
    ...kept,
    compute: [{ name: "worker", replicas: 0, hyperthreading: "Disabled" }],
  });
});

test.each<[string, object]>([
  ["publish", { publish: "Internal" }],
  ["bootstrapInPlace", { bootstrapInPlace: { installationDisk: "/dev/vda" } }],
  ["credentialsMode", { credentialsMode: "Manual" }],
  ["fips", { fips: true }],
  ["capabilities", { capabilities: { baselineCapabilitySet: "None" } }],
  ["featureGates", { featureSet: "Custom", featureGates: ["A=true"] }],
  ["networking.clusterNetworkMTU", { networking: { clusterNetworkMTU: 1400 } }],
  ["controlPlane.fencing", { controlPlane: { fencing: { credentials: [{ password: "hunter2" }] } } }],
  ["token", { token: "hunter2" }],
])("%s is named as unusable, since validate would not pass it", (key, config) => {
  const { site, notes } = carried(config);
  expect([site.installConfig, notes]).toEqual([undefined, expect.stringContaining(`${key} cannot be used`)]);
  expect(notes).not.toContain("hunter2");
});

test("defaults that the installer wrote out draw no note", () => {
  const pool = { architecture: "amd64", hyperthreading: "Enabled", platform: {} };
  const defaults = { kind: "InstallConfig", publish: "External", fips: false, featureSet: "", controlPlane: pool };
  expect(carried(defaults)).toEqual(carried({}));
});

test("a network that is too small leaves blanks, and no wrong address", () => {
  const { site } = carried({ networking: { machineNetwork: [{ cidr: "10.1.0.0/29" }] } });
  expect(brief(checkSite(site).findings).filter((each) => !each.startsWith("fill-in"))).toEqual([]);
  expect([site.network.ingressVip, site.bootHost.ip]).toEqual(["10.1.0.6", "<fill in>"]);
});

test("a field of any kind gives a file, not a crash", () => {
  const paths =
    "baseDomain metadata.name compute controlPlane.replicas platform.x.apiVIPs networking networking.clusterNetwork networking.networkType proxy proxy.httpProxy pullSecret sshKey imageDigestSources additionalTrustBundle fips";
  const field = fc.tuple(fc.constantFrom(...paths.split(" ")), fc.jsonValue({ maxDepth: 2 }));
  fc.assert(
    fc.property(field, ([path, value]) => {
      const config = path.split(".").reduceRight<unknown>((inner, key) => ({ [key]: inner }), value) as object;
      expect(carried(config).site.dhcp).toBe("dnsmasq");
    }),
    { seed: 5, numRuns: 60 },
  );
});
