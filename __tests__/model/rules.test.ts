import { createAuthority, issueServer } from "../../lab/pki";
import { PLACEHOLDER_PULL_SECRET } from "../../model/install-config/render";
import { caFileRules, pullSecretRules, trustBundleRules } from "../../model/rules/files";
import { deriveIdentity } from "../../model/topology";
import { EXISTING_HOST, type Edits, METAL, PROXY, brief, findingsWith } from "./support";

/** An edit of a sound site, and every finding that it must give: none marks the other side of a boundary. */
type Case = [edits: Edits, ...findings: string[]];

function rules(kind: string, cases: Case[]): void {
  describe(kind, () => {
    test.each(cases.map(([edits, ...findings]) => [edits, findings] as const))("%j gives %j", (edits, findings) => {
      expect(brief(findingsWith(edits))).toEqual(findings);
    });
  });
}

const W0 = "workers.nodes.worker-0";
const ONE_MASTER = { "controlPlane.nodes": { solo: "192.168.50.11" } };
const EXTERNAL = { dns: "external", dhcp: "external", loadBalancer: "external" };

const on = (proxmoxNode: string, last: number) => ({ ip: `192.168.50.${last}`, proxmoxNode });
const SPREAD = { "controlPlane.nodes.master-1": on("pve2", 12), "controlPlane.nodes.master-2": on("pve3", 13) };

rules("Proxmox", [
  [{ "proxmox.caFile": "ca.pem", "proxmox.insecure": true }, "trust-conflict proxmox.insecure"],
  [{ "proxmox.pool": "prod/okd", "proxmox.ha": "yes" }],
  [{ "proxmox.pool": "my pool" }, "identifier proxmox.pool"],
  [{ ...SPREAD, [W0]: on("pve2", 21) }],
  [SPREAD, "one-host-routers? workers.nodes.worker-1.proxmoxNode"],
  [{ ...SPREAD, [W0]: METAL }],
  [{ [W0]: on("pve2", 21) }, "one-host-majority? controlPlane.nodes.master-2.proxmoxNode"],
  [
    { ...SPREAD, "controlPlane.nodes.master-2": on("pve2", 13), [W0]: on("pve2", 21) },
    "one-host-majority? controlPlane.nodes.master-2.proxmoxNode",
  ],
  [{ ...ONE_MASTER, [W0]: on("pve2", 21) }],
]);

const CLAIMS = {
  "network.apiVip": "network.apiVip",
  "network.ingressVip": "network.ingressVip",
  "bootHost.ip": "bootHost.ip",
  bootstrap: "bootstrap.ip",
  "controlPlane.nodes.master-0": "controlPlane.nodes.master-0.ip",
  [W0]: `${W0}.ip`,
};

rules("addresses", [
  ...Object.entries(CLAIMS).flatMap(([key, path]): Case[] => [
    [{ [key]: "192.168.51.1" }, `address-outside-network ${path}`],
    [{ [key]: "192.168.50.0" }, `address-reserved ${path}`],
    [{ [key]: "192.168.50.255" }, `address-reserved ${path}`],
    [{ [key]: "192.168.50.1" }, `address-on-gateway ${path}`],
    [{ [key]: "192.168.50.2" }, `address-duplicate ${path}`],
    [{ [key]: "192.168.50.22" }, "address-duplicate workers.nodes.worker-1.ip"],
  ]),
  [{ "network.gateway": "192.168.49.1" }, "address-outside-network network.gateway"],
  [{ "network.cidr": "192.168.50.0/23", [W0]: "192.168.50.255" }],
  [{ "network.cidr": "192.168.50.0/27", [W0]: "192.168.50.31" }, `address-reserved ${W0}.ip`],
  [{ "network.ingressVip": "192.168.50.10" }],
  [{ "network.dnsServers": ["192.168.50.21"] }, `address-duplicate ${W0}.ip`],
  [{ loadBalancer: "external", "network.apiVip": "10.9.9.9", "network.ingressVip": "192.168.50.1" }],
  [{ loadBalancer: "external", "network.apiVip": "172.30.0.9" }, "address-in-cluster-network network.apiVip"],
  [{ proxy: { ...PROXY, httpProxy: "http://10.128.0.9:3128" } }, "address-in-cluster-network proxy.httpProxy"],
  [{ "network.dnsServers": ["172.30.0.53"] }, "address-in-cluster-network network.dnsServers"],
]);

const JOIN = "installConfig.networking.ovnKubernetesConfig.ipv4.internalJoinSubnet";

rules("networks", [
  [{ "network.clusterCidr": "192.168.0.0/16" }, "network-overlap network.clusterCidr"],
  [{ "network.serviceCidr": "192.168.50.128/25" }, "network-overlap network.serviceCidr"],
  [{ "network.serviceCidr": "10.131.0.0/16" }, "network-overlap network.serviceCidr"],
  [{ "network.serviceCidr": "10.132.0.0/16" }],
  [{ "network.clusterCidr": "100.64.0.0/14" }, "network-reserved network.clusterCidr"],
  [{ "network.clusterCidr": "100.64.0.0/14", [JOIN]: "100.99.0.0/16" }],
  [{ [JOIN]: "172.30.0.0/16" }, "network-reserved network.serviceCidr"],
  [{ [JOIN]: "100.99.0.1/16" }, `install-config ${JOIN}`],
  [{ "network.serviceCidr": "100.88.4.0/24" }, "network-reserved network.serviceCidr"],
  [{ "network.serviceCidr": "100.65.0.0/16" }],
  [{ "network.serviceCidr": "169.254.1.0/24" }, "network-reserved network.serviceCidr"],
  [{ "network.serviceCidr": "169.254.1.0/24", release: "4.15.0-0.okd-2024-03-10-010116" }],
  [
    { "network.serviceCidr": "169.254.169.0/24", release: "4.15.0-0.okd-2024-03-10-010116" },
    "network-reserved network.serviceCidr",
  ],
  [{ "network.serviceCidr": "127.1.0.0/16" }, "network-reserved network.serviceCidr"],
  [{ "network.serviceCidr": "172.17.0.0/16" }, "network-docker? network.serviceCidr"],
  [{ "network.serviceCidr": "10.0.0.0/11" }, "service-network-size network.serviceCidr"],
  [{ "network.serviceCidr": "10.0.0.0/12" }],
  [{ "network.hostPrefix": 13 }, "host-prefix network.hostPrefix"],
  [{ "network.clusterCidr": "10.128.0.0/21" }, "host-prefix network.hostPrefix"],
  [{ "network.clusterCidr": "10.128.0.0/20" }],
  [{ "network.hostPrefix": 26 }, "host-prefix? network.hostPrefix"],
]);

rules("names and identities", [
  [{ name: "a".repeat(55), baseDomain: "b" }, "name-length name"],
  [{ [`workers.nodes.${"w".repeat(44)}`]: "192.168.50.40" }],
  [{ [`workers.nodes.${"w".repeat(45)}`]: "192.168.50.40" }, `name-length workers.nodes.${"w".repeat(45)}`],
  [{ name: "okd.site", baseDomain: "lan" }],
  [{ baseDomain: "corp.local" }, "domain-local? baseDomain"],
  [{ baseDomain: "notlocal" }],
  ...["api", "api-int", "apps", "localhost", "boot-host"].map((name): Case => [
    { [`workers.nodes.${name}`]: "192.168.50.40" },
    `name-reserved workers.nodes.${name}`,
  ]),
  [{ "workers.nodes.constructor": "192.168.50.40" }],
  [{ "workers.nodes.master-0": "192.168.50.40" }, "name-duplicate workers.nodes.master-0"],
  [{ "workers.nodes.bootstrap": "192.168.50.40" }, "name-duplicate workers.nodes.bootstrap"],
  [{ "network.ntpServers": ["ntp.apps.prod02.example.com"] }, "name-under-apps network.ntpServers"],
  [{ "network.ntpServers": ["ntp.myapps.prod02.example.com"] }],
  [{ "bootHost.mac": "02-00-00-AA-00-01", "bootstrap.mac": "02:00:00:aa:00:01" }, "mac-duplicate bootstrap.mac"],
  [{ "bootstrap.mac": deriveIdentity("worker-0.prod02.example.com").mac }, `mac-duplicate ${W0}.mac`],
  [{ "bootHost.vmId": 200, "bootstrap.vmId": "200" }, "vm-id-duplicate bootstrap.vmId"],
]);

rules("counts, sizes and disks", [
  [{ "controlPlane.nodes": {} }, "control-plane-count controlPlane.nodes"],
  [{ "controlPlane.nodes.master-2": undefined }, "control-plane-count? controlPlane.nodes"],
  [{ workers: undefined }],
  [{ workers: undefined, "controlPlane.schedulable": false }, "no-router-node controlPlane.schedulable"],
  [{ ...ONE_MASTER, "controlPlane.schedulable": false }, "no-router-node controlPlane.schedulable"],
  [{ [W0]: undefined }],
  [{ [W0]: undefined, "controlPlane.schedulable": false }, "one-router-node controlPlane.schedulable"],
  [{ [W0]: undefined, "controlPlane.schedulable": true }],
  [{ "workers.cores": 2, "workers.diskGiB": 100 }],
  [{ "workers.cores": 1, "workers.memoryMiB": 8191 }, "node-size? workers.cores", "node-size? workers.memoryMiB"],
  [
    { "bootstrap.memoryMiB": 8192, "controlPlane.diskGiB": 99 },
    "node-size? bootstrap.memoryMiB",
    "node-size? controlPlane.diskGiB",
  ],
  [{ ...ONE_MASTER, "controlPlane.cores": 4 }, "node-size? controlPlane.cores"],
  [{ ...ONE_MASTER, "controlPlane.cores": 4, release: "4.22.0-okd-scos.1" }],
  [{ "bootstrap.dataDisksGiB": Array(30).fill(1) }, "value-range bootstrap.dataDisksGiB"],
  [{ "bootstrap.installDisk": "/dev/vda" }, "install-disk bootstrap.installDisk"],
  [{ [W0]: { ip: METAL.ip, installDisk: "/dev/sda", dataDisksGiB: [10] } }, `install-disk ${W0}.installDisk`],
  [{ [W0]: METAL }],
  [{ [W0]: { ip: METAL.ip, bareMetal: true } }, `bare-metal ${W0}.mac`, `bare-metal ${W0}.installDisk`],
  ...["/dev/sda1", "/dev/nvme0n1p2", "/dev/disk/by-id/wwn-0x5-part1"].map((installDisk): Case => [
    { [W0]: { ...METAL, installDisk } },
    `install-disk ${W0}.installDisk`,
  ]),
  [{ [W0]: { ...METAL, cores: 4 } }, `ignored-key? ${W0}.cores`],
]);

rules("releases and CPUs", [
  [{ release: "4.19.0-okd-scos.19" }, "bad-release release"],
  [{ release: "4.17.0-okd-scos.0" }, "bad-release release"],
  [{ release: "4.19.0-okd-scos.19", skipChecks: "bad-release" }],
  [{ release: "4.9.0-0.okd-2022-02-12-140851" }, "old-release? release"],
  [{ release: "4.16.0-okd-scos.1" }, "old-release? release"],
  [{ release: "5.0.0-okd-scos.ec.1" }],
  ...["kvm64", "qemu64"].map((type): Case => [{ "proxmox.cpuType": type }, "cpu-type proxmox.cpuType"]),
  [{ "proxmox.cpuType": "x86-64-v2-AES" }],
  ...["4.20.0-okd-scos.1", "4.100.0-okd-scos.1", "5.0.0-okd-scos.1"].flatMap((release): Case[] => [
    [{ release, "proxmox.cpuType": "x86-64-v2-AES" }, "cpu-type proxmox.cpuType"],
    [{ release, "proxmox.cpuType": "IvyBridge-IBRS" }, "cpu-type proxmox.cpuType"],
    [{ release, "proxmox.cpuType": "x86-64-v3" }],
  ]),
]);

rules("services", [
  [{ proxmox: undefined }, "missing-key proxmox"],
  [{ opnsense: undefined }, "missing-key opnsense"],
  [{ opnsense: undefined, ...EXTERNAL, dhcp: "kea" }, "missing-key opnsense"],
  [{ opnsense: undefined, ...EXTERNAL }],
  [EXTERNAL, "ignored-key? opnsense"],
  [{ bootIso: { url: "https://example.com/ipxe.iso" } }, "ignored-key? bootIso"],
  ...["", ":443", ":80", ":6443"].map((port): Case => [
    { "opnsense.endpoint": `https://192.168.50.1${port}` },
    "gui-on-443 opnsense.endpoint",
  ]),
  [{ "opnsense.endpoint": "https://192.168.50.1", loadBalancer: "external" }],
  [{ "opnsense.insecure": true, "opnsense.caFile": "ca.pem" }, "trust-conflict opnsense.insecure"],
  [
    { "opnsense.clients": Array(2).fill({ interface: "opt1", cidr: "10.1.0.0/24" }) },
    "duplicate-key opnsense.clients.1",
  ],
  [{ bootHost: {} }, "boot-host bootHost"],
  [{ bootHost: { url: EXISTING_HOST.url } }, "boot-host bootHost"],
  [{ bootHost: { ...EXISTING_HOST, ip: "192.168.50.5" } }, "boot-host bootHost"],
  [{ bootHost: EXISTING_HOST, "proxmox.firmware": "uefi" }, "tftp-needed bootHost.tftpServer"],
  [{ bootHost: EXISTING_HOST, "proxmox.firmware": "uefi", dhcp: "none" }],
  [{ bootHost: { ...EXISTING_HOST, tftpServer: "192.168.50.7" }, "proxmox.firmware": "uefi" }],
  [{ bootHost: EXISTING_HOST, [W0]: METAL }, "tftp-needed? bootHost.tftpServer"],
  [{ sshKey: undefined }, "ssh-key? sshKey"],
  [{ proxy: { noProxy: ".example.com" } }, "proxy proxy"],
  [{ proxy: { httpProxy: PROXY.httpProxy } }, "proxy? proxy.httpsProxy"],
  [{ proxy: { ...PROXY, noProxy: "*" } }],
  [{ proxy: { ...PROXY, noProxy: "*,.example.com" } }, "no-proxy proxy.noProxy"],
  [{ imageDigestSources: [{ source: "example.com/okd", mirrors: [] }] }, "mirror imageDigestSources.0.mirrors"],
]);

rules("skipChecks", [
  [{ sshKey: undefined, skipChecks: ["ssh-key"] }],
  [{ skipChecks: ["bad-relase"] }, "skip-checks? skipChecks.0"],
  [
    { [W0]: "10.0.0.1", skipChecks: ["address-outside-network"] },
    `address-outside-network ${W0}.ip`,
    "skip-checks? skipChecks.0",
  ],
]);

const overriding = (path: string, value: unknown, ...faulty: string[]): Case => [
  { [`installConfig.${path}`]: value },
  ...faulty.map((each) => `install-config installConfig.${each}`),
];
/** The second entry of the list is an IPv6 network. */
const withIpv6 = (path: string, list: unknown[], ...faults: string[]): Case => [
  ...overriding(path, list, ...faults),
  `ipv6? installConfig.${path}.1`,
];
const refused = (path: string, value: unknown): Case => overriding(path, value, path);
const PODS = { cidr: "10.128.0.0/14", hostPrefix: 23 };
const MIRRORS = [{ source: "quay.io/okd", mirrors: ["mirror.example.com/okd"] }];

rules("installConfig is judged as the installer would, after the merge", [
  refused("capabilities", { baselineCapabilitySet: "None" }),
  refused("apiVersion", "v2"),
  refused("metadata.name", "other"),
  refused("baseDomain", null),
  refused("platform", { vsphere: {} }),
  refused("platform", { none: null }),
  overriding("platform", { none: null, external: {} }),
  [{ "installConfig.controlPlane.name": "control" }, "install-config? installConfig.controlPlane.name"],
  refused("controlPlane.replicas", 0),
  refused("controlPlane.architecture", "arm64"),
  refused("compute", [{ name: "infra", replicas: 0 }]),
  overriding("compute", [{ name: "worker", replicas: 0, architecture: "arm64" }], "compute.0.architecture"),
  [{ "installConfig.compute": [{ name: "worker", replicas: 2 }] }, "install-config? installConfig.compute"],
  ...["OpenShiftSDN", "Kuryr", "OVNKubernetes."].map((type) => refused("networking.networkType", type)),
  [{ "installConfig.networking.networkType": "Cilium" }, "install-config? installConfig.networking.networkType"],
  [
    {
      "installConfig.networking.networkType": "Cilium",
      manifestsDir: "cilium",
      "network.clusterCidr": "100.64.0.0/14",
    },
  ],
  overriding("networking.machineNetwork", null, "networking.machineNetwork.0.cidr"),
  withIpv6(
    "networking.serviceNetwork",
    ["172.30.0.0/16", "fd02::/112"],
    "networking.machineNetwork",
    "networking.clusterNetwork",
  ),
  overriding("networking.serviceNetwork", ["172.30.0.0/16", "172.31.0.0/16"], "networking.serviceNetwork.1"),
  ...["fd69::/112", "fd02::1/112"].map((second) =>
    withIpv6("networking.serviceNetwork", ["172.30.0.0/16", second], "networking.serviceNetwork.1"),
  ),
  withIpv6("networking.clusterNetwork", [PODS, { cidr: "fd01::/48", hostPrefix: 64 }]),
  withIpv6("networking.clusterNetwork", [PODS, { cidr: "fd01::/48", hostPrefix: 56 }], "networking.clusterNetwork.1"),
  ...[
    { cidr: "10.0.0.0/14", hostPrefix: 24 },
    { cidr: "192.168.0.0/16", hostPrefix: 23 },
  ].map((second) => overriding("networking.clusterNetwork", [PODS, second], "networking.clusterNetwork.1")),
  refused("networking.clusterNetworkMTU", 1400),
  refused("fips", true),
  refused("sshKey", "ssh-rsa AAAA"),
  refused("additionalTrustBundlePolicy", "Never"),
  [{ "installConfig.additionalTrustBundle": "text" }, "trust-bundle installConfig.additionalTrustBundle"],
  refused("bootstrapInPlace", { installationDisk: "/dev/sda" }),
  refused("proxy", { noProxy: ".example.com" }),
  refused("proxy.httpProxy", "https://proxy.example.com"),
  overriding("proxy", { ...PROXY, noProxy: "a.example.com, b.example.com" }, "proxy.noProxy"),
  [
    { imageDigestSources: MIRRORS, "installConfig.imageContentSources": MIRRORS },
    "install-config installConfig.imageContentSources",
  ],
]);

describe("the pull secret", () => {
  const secretOf = (entry: object) => JSON.stringify({ auths: { "registry.example.com": entry } });
  const base64 = (text: string) => Buffer.from(text).toString("base64");

  test.each([PLACEHOLDER_PULL_SECRET, secretOf({ auth: base64("me:pass") }), secretOf({ credsStore: "pass" })])(
    "%s is accepted",
    (text) => expect(pullSecretRules(text)).toEqual([]),
  );

  test.each([
    "",
    "hunter2",
    "null",
    '{"auths":{}}',
    secretOf({}),
    ...["bar", "hunter2:hunter2", base64("hunter2"), base64("me:hunter2").replace(/=/g, "")].map((auth) =>
      secretOf({ auth }),
    ),
  ])("%j is refused, and not quoted", (text) => {
    const findings = pullSecretRules(text);
    expect(brief(findings)).toEqual(["pull-secret pullSecretFile"]);
    expect(JSON.stringify(findings)).not.toMatch(/hunter2|aHVudGVy/);
  });

  test("a mirror without a login is a warning", () => {
    const mirrors = ["registry.example.com/okd", "registry.example.com:5000/okd"];
    expect(pullSecretRules(secretOf({ auth: base64("me:pass") }), mirrors)).toMatchObject([
      {
        rule: "mirror-login",
        severity: "warning",
        message: "The file has no login for the mirror registry.example.com:5000.",
      },
    ]);
  });
});

test("a trust bundle needs an authority and no key, while OPNsense's own certificate will do as caFile", async () => {
  const authority = await createAuthority("test");
  const server = await issueServer(["opnsense.example.com"], authority);
  const damaged = authority.cert.replace(/\n.{8}/, "\n");
  const texts = [
    `# ours\n${authority.cert}`.replaceAll("\n", "\r\n"),
    server.cert,
    `${authority.cert}\n${authority.key}`,
    damaged,
  ];
  expect(texts.map((text) => trustBundleRules(text)[0]?.message)).toEqual([
    undefined,
    "holds no certificate of an authority.",
    "holds a private key.",
    "holds a damaged certificate.",
  ]);
  expect([server.cert, "text", damaged].map((text) => caFileRules(text, "opnsense.caFile").length)).toEqual([0, 1, 1]);
});
