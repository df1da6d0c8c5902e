import { describe as asText } from "../../model/findings";
import { checkSite } from "../../model/site/check";
import { EXISTING_HOST, type Edits, KEY, METAL, PROXY, brief, findingsWith, siteWith } from "./support";

const node = "workers.nodes.worker-0";

describe("a faulty value gives one error, at its key", () => {
  const around: Edits = { [node]: { ip: "192.168.50.21" }, proxy: PROXY };
  const kinds: [rule: string, path: string, values: unknown[], more?: Edits][] = [
    ["name", "name", ["", "a_b", "-a", "a b", "ü", "a..b", "*", "a".repeat(64)]],
    ["name", "baseDomain", [".example.com", "example.com..", "https://example.com"]],
    ["release", "release", ["4.20", "4.20.0", "latest", "v4.20.0-okd-scos.10", "4.20.0-okd/../x"]],
    ["address", `${node}.ip`, ["192.168.50", "192.168.50.256", "192.168.050.21", "192.168.50.21/24", "fd00::1", "w"]],
    ["address", "network.gateway", ["", 1]],
    ["cidr", "network.cidr", ["192.168.50.0", "192.168.50.1/24", "192.168.50.0/33", "192.168.50.0/255.255.255.0"]],
    ["cidr", "network.clusterCidr", ["10.129.0.0/14", "fd01::/48"]],
    ["mac", `${node}.mac`, ["02:00:00:aa:00", "02:00:00:aa:00:0g", "01:00:5e:00:00:01", "00:00:00:00:00:00"]],
    ["identifier", "proxmox.bridge", ["vmbr0,tag=5", "a b", ""]],
    ["identifier", "opnsense.interface", ["LAN 2", "igb0.40"]],
    [
      "url",
      "proxmox.endpoint",
      ["pve:8006", "http://pve:8006", "https://pve:99999", "https://192.168.1", "https://pve/#v1"],
    ],
    ["url", "proxy.httpProxy", ["https://proxy.example.com", "proxy.example.com:3128"]],
    ["url", "bootHost.url", ["https://boot.example.com", "http://boot/a b"], { bootHost: EXISTING_HOST }],
    ["path", "bootHost.root", ["srv", "/srv/../etc", "/", "/a b"], { bootHost: EXISTING_HOST }],
    ["path", "trustBundleFile", ["", "-----BEGIN CERTIFICATE-----\nMII"]],
    ["ssh-target", "bootHost.ssh", ["host", "-o@host", "a@b c"], { bootHost: EXISTING_HOST }],
    ["host-key", "bootHost.hostKey", ["MD5:00", KEY], { bootHost: EXISTING_HOST }],
    ["digest", "opnsense.fingerprint", ["ab".repeat(20), "zz".repeat(32)]],
    ["ssh-key", "sshKey", ["~/.ssh/id.pub", KEY.slice(0, 60), `${KEY}\nrest`, KEY.replace("ed25519", "rsa")]],
    ["value-type", "workers.memoryMiB", ["16G", "8.192", 8192.5, true, [8192], NaN]],
    ["value-type", "allowDestroy", ["maybe", 1]],
    ["value-type", "workers.nodes", [["192.168.50.21"], 2]],
    ["value-type", "network", ["192.168.50.0/24"]],
    ["value-choice", "dhcp", ["isc", false]],
    ["value-range", "workers.memoryMiB", [16, 2 ** 30]],
    ["value-range", "proxmox.vlan", [0, 4095]],
    ["value-range", `${node}.vmId`, [99, 1e9]],
    ["value-range", "name", ["a.".repeat(3000)]],
    ["fill-in", "network.cidr", ["<fill in>"]],
    ...[
      "name",
      "baseDomain",
      "release",
      "network",
      "network.apiVip",
      "bootHost",
      "bootstrap",
      "controlPlane",
      `${node}.ip`,
    ].map((path): [string, string, unknown[]] => ["missing-key", path, [undefined, null]]),
  ];

  test.each(kinds)("%s at %s", (rule, path, values, more = {}) => {
    const found = values.map((value) => brief(findingsWith({ ...around, ...more, [path]: value })));
    expect(found).toEqual(values.map(() => [`${rule} ${path}`]));
  });

  test.each([
    ["no-proxy", "proxy.noProxy", ["*.example.com", "host:8080", "http://host", "10.0.0.0/33"]],
    ["name", "network.ntpServers", ["ntp:123", "10.0.0.300"]],
  ])("%s in %s", (rule, path, values) => {
    const found = findingsWith({ proxy: PROXY, [path]: values });
    expect(brief(found)).toEqual(values.map((_, index) => `${rule} ${path}.${index}`));
  });

  test.each(["mirror.example.com/okd:4.20", "mirror.example.com/okd@sha256:00", "https://mirror.example.com/okd"])(
    "the mirror %s",
    (mirror) => {
      const imageDigestSources = [{ source: "source.example.com/okd", mirrors: [mirror] }];
      expect(brief(findingsWith({ imageDigestSources }))).toEqual(["mirror imageDigestSources.0.mirrors.0"]);
    },
  );

  test.each(["worker_0", "w.example.com", "*", "__proto__", "a".repeat(64)])("the node name %s", (name) => {
    const site = siteWith();
    site.workers.nodes = { ...site.workers.nodes, [name]: "192.168.50.40" };
    expect(checkSite(site).findings.map(({ rule }) => rule)).toEqual(["name"]);
  });
});

test("a finding has the key, the value, the rule and the remedy", () => {
  expect(findingsWith({ "network.cidr": "192.168.50.1/24", "proxmox.bridge": "vmbr–0" }).map(asText)).toEqual([
    'network.cidr: "192.168.50.1/24" has host bits set. [cidr]\n  Write 192.168.50.0/24.',
    'proxmox.bridge: "vmbr–0" is not a plain name. It holds U+2013, which is not ASCII. [identifier]\n' +
      "  Use letters, digits, dots, hyphens and underscores, as the system's own page shows it.",
  ]);
});

test("faults of every stage are reported in one run", () => {
  const edits = {
    release: "4.20",
    "proxmox.brige": "vmbr1",
    "network.gateway": undefined,
    "network.serviceCidr": "10.128.0.0/16",
    "workers.nodes.WORKER-0": "192.168.50.23",
    "workers.nodes.worker-1": "192.168.50.11",
    "workers.nodes.metal": { ...METAL, mac: "x", installDisk: undefined },
  };
  expect(brief(findingsWith(edits)).sort()).toEqual([
    "address-duplicate workers.nodes.worker-1.ip",
    "bare-metal workers.nodes.metal.installDisk",
    "duplicate-key workers.nodes.WORKER-0",
    "mac workers.nodes.metal.mac",
    "missing-key network.gateway",
    "network-overlap network.serviceCidr",
    "release release",
    "unknown-key proxmox.brige",
  ]);
});

test.each([
  ["basedomain", "Did you mean baseDomain?"],
  ["network.ingress_vip", "Did you mean ingressVip?"],
  ["workers.memory", "Did you mean memoryMiB?"],
  ["bootstrap.cpus", "Did you mean cores?"],
  ["masters", "Did you mean controlPlane?"],
  ["vlan", "vlan belongs under proxmox or under bootstrap: check its indentation."],
  ["network.dhcp", "dhcp belongs at the top level: check its indentation."],
  ["workers.worker-2", "Nodes go under nodes. The keys here are nodes, cores, memoryMiB, diskGiB, datastore"],
  ["proxmox.vlan:40", "Put a colon and a space between the key and its value."],
  ["proxmox.secureBoot", "Secure Boot is always off"],
  ["fcosStream", "others, such as FCOS, cannot bootstrap it."],
  ["bootImage", "Boot images always come from the release's own installer"],
  ["proxmox.apiToken", "Credentials come from the environment"],
  ["pullSecret", "give its path as pullSecretFile"],
])("the unknown key %s gets: %s", (path, advice) => {
  expect(findingsWith({ [path]: 1 })).toMatchObject([{ rule: "unknown-key", fix: expect.stringContaining(advice) }]);
});

describe.each([
  ["a private key", "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n-----END OPENSSH PRIVATE KEY-----"],
  ["a pull secret", '{"auths":{"hunter2.example.com":{"auth":"hunter2"}}}'],
  ["a Proxmox token", "root@pam!hunter2=12345678-1234-1234-1234-123456789abc"],
  ["a URL with a login", "http://me:hunter2@proxy.example.com:3128"],
])("%s", (kind, secret) => {
  test.each(["sshKey", "pullSecretFile", "proxy.httpsProxy", "installConfig.note"])("is refused at %s", (path) => {
    expect(findingsWith({ [path]: secret })).toMatchObject([
      { rule: "secret-in-site", path, message: `holds ${kind}.` },
    ]);
  });

  test("is never repeated, as a value or as a key", () => {
    const site = siteWith({ name: secret, dhcp: secret, "network.ntpServers": secret, "workers.cores": secret });
    for (const map of [site, site.proxmox, site.workers.nodes, (site.installConfig = {})])
      map[secret] = "192.168.50.40";
    const { findings } = checkSite(site);
    expect(findings.length).toBeGreaterThanOrEqual(8);
    expect(JSON.stringify(findings)).not.toContain("hunter2");
  });
});

test("installConfig cannot carry a pull secret or a password into the synthesized output", () => {
  const installConfig = { pullSecret: "hunter2", other: { password: "hunter2" } };
  expect(brief(findingsWith({ installConfig }))).toEqual([
    "secret-in-site installConfig.pullSecret",
    "secret-in-site installConfig.other.password",
    "install-config? installConfig.other",
  ]);
});
