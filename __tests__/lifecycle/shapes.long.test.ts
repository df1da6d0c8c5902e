import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TerraformStack } from "cdktf";
import { OkdSite } from "../../constructs/site/okd-site";
import { resolveSite } from "../../model/site/check";
import { applyWithoutFindings } from "../checks/healthy";
import { Rig } from "../support/rig";
import { type Draft, neighbourOf, sample, withWorkers } from "../support/sites";
import { installerRuns, readyNodes, tablesWith, vmNames } from "../support/world";

let rig: Rig;
afterEach(() => rig.stop());

/** Installs the site, retires bootstrap, and returns the first deploy's output. */
async function install(apply = applyWithoutFindings): Promise<string> {
  const { text } = await apply(rig);
  const { masters, workers } = rig.topology;
  expect(readyNodes(rig)).toEqual([...masters, ...workers].map(({ name }) => name).sort());
  await rig.apply();
  expect(vmNames(rig)).not.toContain("bootstrap");
  expect((await rig.plan()).summary).toEqual([]);
  return text;
}

async function expectCleanDestroy(before: ReturnType<Rig["snapshot"]>) {
  rig.site.allowDestroy = true;
  await rig.apply("-destroy");
  expect(rig.snapshot().proxmox).toEqual(before.proxmox);
  expect(rig.snapshot().opnsense.tables).toEqual(before.opnsense.tables);
}

test("compact, with Kea, UEFI, a VLAN and three Proxmox hosts", async () => {
  rig = await Rig.start("compact-kea-uefi");
  const before = rig.snapshot();
  await install();
  expect(tablesWith(rig, "10.40.9.11")).toEqual(["haproxy.server", "kea.reservation", "unbound.host"]);
  expect(rig.lab.opnsense.rows("vip")).toHaveLength((before.opnsense.tables.vip?.length ?? 0) + 1);
  await expectCleanDestroy(before);
});

test("no OPNsense: rendered files, boot ISOs and an existing web server", async () => {
  rig = await Rig.start("external-services");
  for (const name of ["OPNSENSE_URI", "OPNSENSE_API_KEY", "OPNSENSE_API_SECRET"]) delete rig.env[name];
  const { files } = rig.lab.bootHost()!;
  files.write("/var/www/html/okd/index.html", "theirs");
  const before = rig.snapshot();
  await install();
  expect(files.list("/var/www/html/okd")).not.toContain("/var/www/html/okd/bootstrap.ign");
  await expectCleanDestroy(before);
  expect(files.list("/var/www/html/okd")).toEqual(["/var/www/html/okd/index.html"]);
  expect(rig.lab.opnsense.requests).toEqual([]);
});

test("bare metal behind a proxy with a login, whatever proxy the shell has", async () => {
  rig = await Rig.start("proxy-bare-metal");
  Object.assign(rig.env, { OKD_SITE_PROXY_CREDENTIALS: "jo:s3cr3t-w0rd", HTTPS_PROXY: "http://127.0.0.1:9" });

  const text = await install();

  expect(text).toMatch(/Power on master01\S* when .* its disk \/dev\/nvme0n1 will be wiped/);
  expect(vmNames(rig)).toEqual(["boot-host", "nas"]);
  const { proxyLog } = rig.lab;
  expect(proxyLog.map(({ from }) => from)).toEqual(expect.arrayContaining(["100.98.254.5", "100.98.254.21"]));
  expect(proxyLog.filter(({ target }) => /100\.98\.254\.|shared\.example\.com/.test(target))).toEqual([]);
  expect(rig.lab.cluster().installConfig!.proxy!.noProxy).toContain(".ocp4.shared.example.com");
  expect(rig.lab.machines.get("master01").files["/etc/chrony.conf"]).toContain("100.98.254.1");
  expect(rig.log + readFileSync(join(rig.stackDir, "cdk.tf.json"))).not.toContain("s3cr3t-w0rd");
});

test("a single node, with a downloaded installer, a pull secret, a mirror, manifests and an extra field", async () => {
  rig = await Rig.start("single-node");
  const folder = join(rig.lab.dir, "extras");
  mkdirSync(join(folder, "manifests"), { recursive: true });
  const auth = Buffer.from("robot:registry-password").toString("base64");
  writeFileSync(join(folder, "secret.json"), JSON.stringify({ auths: { "mirror.example.com": { auth } } }));
  writeFileSync(join(folder, "manifests", "team.yaml"), "apiVersion: v1\nkind: Namespace\nmetadata: {name: team}\n");
  const imageDigestSources = [{ source: "quay.io/okd", mirrors: ["mirror.example.com/okd"] }];
  Object.assign(rig.site, {
    release: "4.19.0-okd-scos.15",
    pullSecretFile: join(folder, "secret.json"),
    manifestsDir: join(folder, "manifests"),
    trustBundleFile: rig.lab.caFile,
    imageDigestSources,
    installConfig: { capabilities: { baselineCapabilitySet: "v4.16" } },
  });

  await install(() => rig.apply());

  expect(rig.lab.installer.calls.at(-1)).toMatchObject({ program: expect.stringContaining(rig.env.XDG_CACHE_HOME!) });
  expect(rig.lab.cluster().installConfig).toMatchObject({
    imageDigestSources,
    capabilities: { baselineCapabilitySet: "v4.16" },
    additionalTrustBundle: expect.stringContaining("BEGIN CERTIFICATE"),
    pullSecret: expect.stringContaining(auth),
  });
  expect(Object.keys(rig.lab.cluster().manifests).join()).toContain("team.yaml");
  expect(rig.log + readFileSync(join(rig.stackDir, "cdk.tf.json"))).not.toContain(auth);
});

test("DNS on OPNsense, beside someone else's DHCP and load balancer", async () => {
  rig = await Rig.start({ ...sample("single-node"), dhcp: "external", loadBalancer: "external" });
  await rig.apply();
  expect(readyNodes(rig)).toEqual(["node-0"]);
  expect(tablesWith(rig, "192.168.60.11")).toEqual(["unbound.host"]);
});

test("two sites in one stack share OPNsense and Proxmox, and one leaves without touching the other", async () => {
  const first = sample("single-node");
  const second = neighbourOf(first);
  let sites: Draft[] = [first, second];
  rig = await Rig.start(first, { sites: sites.map((site) => resolveSite(site)) });
  rig.build = (app) => {
    const stack = new TerraformStack(app, rig.stack);
    for (const site of sites) new OkdSite(stack, site.name, site);
  };
  await rig.install();
  expect(installerRuns(rig)).toBe(2);
  expect(readyNodes(rig, "duo.example.com")).toEqual(["node-0"]);

  sites = [first];
  await rig.apply();

  expect(JSON.stringify(rig.snapshot())).not.toContain("duo");
  expect(readyNodes(rig, "solo.example.com")).toEqual(["node-0"]);
  expect((await rig.plan()).summary).toEqual([]);
});

test("a hundred workers restart each service once, and an idle plan asks OPNsense at most 25 times", async () => {
  rig = await Rig.start(withWorkers(100));
  const services = [
    "dns_zone.site_dns",
    "dhcp_subnet.site_dhcp",
    "haproxy.site_haproxy",
    "firewall_rules.site_firewall",
  ];
  const targets = services.map((address) => `-target=okdsite_${address}`);

  const restarts = await rig.restartsDuring(() => rig.apply(...targets));

  expect(restarts).toMatchObject({ unbound: 1, dnsmasq: 1, haproxy: 1 });
  expect(tablesWith(rig, "192.168.100.100")).toEqual(["dnsmasq.host", "haproxy.server", "unbound.host"]);
  rig.lab.opnsense.requests.length = 0;
  expect((await rig.plan(...targets)).summary).toEqual([]);
  expect(rig.lab.opnsense.requests.length).toBeLessThanOrEqual(25);
});
