import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { X509Certificate } from "node:crypto";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { parse } from "yaml";
import { createAuthority, issueServer } from "../../lab/pki";
import { save } from "../../lab/surroundings/firewall";
import { checkSite } from "../../model/site/check";
import { proposeCounts, spreadVms } from "../../model/site/spread";
import { doctor, lines } from "../checks/look";
import { Rig, okdSite } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { onTerminal } from "./terminal";

let rig: Rig;
const open = async (site: string | Draft) => void (rig = await Rig.start(site, { engine: false }));
const folder = () => mkdtempSync(join(rig.lab.dir, "project-"));
const read = (dir: string): Draft => parse(readFileSync(join(dir, "site.yaml"), "utf8"));
afterEach(() => rig?.stop());

async function discover(args: string[] = [], env: NodeJS.ProcessEnv = {}) {
  const dir = folder();
  const ran = await okdSite(["init", "--discover", ...args], { ...rig.env, ...env }, dir);
  return { ...ran, dir, site: existsSync(join(dir, "site.yaml")) ? read(dir) : undefined };
}

const completed = (site: Draft): Draft => ({
  ...site,
  name: "found",
  baseDomain: "example.com",
  sshKey: sample().sshKey,
});

test.each(["opnsense-3x2", "compact-kea-uefi", "production"])(
  "on the hardware of %s it changes nothing, and its file passes doctor",
  async (name) => {
    await open(name);
    const before = rig.snapshot();
    const { status, text, site } = await discover();
    expect([status, text]).toEqual([0, expect.stringContaining("Replace each <fill in>: name, baseDomain, sshKey.")]);
    expect(rig.snapshot()).toEqual(before);
    expect(rig.lab.proxmox.requests.filter(({ method }) => method !== "GET")).toEqual([]);

    const { network, proxmox, opnsense, dhcp = "dnsmasq" } = sample(name);
    expect(site).toMatchObject({
      dhcp,
      network: { cidr: network.cidr, gateway: network.gateway },
      proxmox: { datastore: proxmox.datastore, bridge: proxmox.bridge },
      opnsense: { interface: opnsense.interface },
    });
    expect([site.proxmox.vlan, site.opnsense.vhid]).toEqual([proxmox.vlan, opnsense.vhid]);
    rig.site = completed(site);
    const hosts = new Set(rig.topology.masters.map(({ vm }) => vm?.proxmoxNode));
    expect(hosts.size).toBe(Math.min(rig.lab.proxmox.hosts.size, 3));
    expect(checkSite(rig.site).findings.filter(({ rule }) => rule !== "one-host-majority")).toEqual([]);
    expect(lines(await doctor(rig))).toEqual([]);
  },
);

test("no address is proposed that a range, a lease, a reservation, a name or the ARP table holds", async () => {
  await open("opnsense-3x2");
  const { opnsense } = rig.lab;
  const range = { interface: "lan", start_addr: "192.168.50.5", end_addr: "192.168.50.7" };
  await save(opnsense, "dnsmasq/settings/add_range", { range });
  await save(opnsense, "dnsmasq/settings/add_host", { host: { host: "camera", ip: "192.168.50.8" } });
  await save(opnsense, "unbound/settings/add_host_override", {
    host: { hostname: "nas", domain: "home.arpa", server: "192.168.50.9" },
  });
  opnsense.dnsmasq.leases.take("00:11:32:00:00:01", [["192.168.50.10", "192.168.50.10"]], []);
  opnsense.kea.leases.take("00:11:32:00:00:02", [["192.168.50.11", "192.168.50.11"]], []);
  opnsense.arp.push({ ip: "192.168.50.13", mac: "00:11:32:00:00:03" });
  const { site } = await discover();
  expect([site.network.apiVip, site.network.ingressVip]).toEqual(["192.168.50.12", "192.168.50.14"]);
});

test("with two networks that hand out addresses it does not guess, and --interface decides", async () => {
  await open("opnsense-3x2");
  await save(rig.lab.opnsense, "dnsmasq/settings/set", { dnsmasq: { interface: "lan,opt9" } });
  const range = { interface: "opt9", start_addr: "10.254.254.100", end_addr: "10.254.254.200" };
  await save(rig.lab.opnsense, "dnsmasq/settings/add_range", { range });
  const { site, text } = await discover();
  expect([site.opnsense.interface, site.network.cidr, site.network.apiVip]).toEqual(Array(3).fill("<fill in>"));
  expect(text).toContain("lan (LAN, 192.168.50.0/24, DHCP by dnsmasq)");
  expect((await discover(["--interface", "OPT9"])).site.network.cidr).toBe("10.254.254.0/24");
  expect(await discover(["--interface", "wan"])).toMatchObject({ status: 1, site: undefined });
});

test("a refused or missing credential writes nothing", async () => {
  await open("opnsense-3x2");
  const refused = await discover([], { OPNSENSE_API_SECRET: "hunter2" });
  expect(refused).toMatchObject({ status: 1, site: undefined, text: expect.stringContaining("refused the API key") });
  const missing = await discover([], { OPNSENSE_API_KEY: "", PROXMOX_VE_API_TOKEN: "" });
  expect(missing).toMatchObject({ status: 1, site: undefined, text: expect.stringContaining("pveum user token add") });
});

test("a certificate that no authority vouches for gets no credential until the user confirms it", async () => {
  await open("opnsense-3x2");
  const authority = await createAuthority("Proxmox Virtual Environment");
  const identity = await issueServer(["127.0.0.1"], authority);
  const fingerprint = new X509Certificate(identity.cert).fingerprint256;
  rig.lab.proxmox.authority = authority.cert;
  let requests = 0;
  const servers = [rig.lab.apis.proxmox, rig.lab.apis.opnsense].map((api) =>
    createServer(identity, (request, response) => (requests++, api(request, response))).listen(0, "127.0.0.1"),
  );
  await Promise.all(servers.map((server) => once(server, "listening")));
  const [proxmox, opnsense] = servers.map((server) => `https://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const env = { OKD_SITE_CONNECT_TO: "", PROXMOX_VE_ENDPOINT: proxmox, OPNSENSE_URI: opnsense };
  try {
    const unconfirmed = await discover([], env);
    expect([requests, unconfirmed.site.opnsense.fingerprint, unconfirmed.site.proxmox.caFile]).toEqual([
      0,
      "<fill in>",
      "<fill in>",
    ]);
    expect(unconfirmed.text).toContain(`--trust ${fingerprint}`);

    const confirmed = await discover(["--trust", fingerprint], env);
    expect(confirmed.site).toMatchObject({ opnsense: { fingerprint }, proxmox: { caFile: "pve-root-ca.pem" } });
    expect(readFileSync(join(confirmed.dir, "pve-root-ca.pem"), "utf8")).toBe(authority.cert);
    expect(JSON.stringify(confirmed.site)).not.toContain("insecure");

    const dir = folder();
    const { status } = await onTerminal(
      "init --discover",
      { cwd: dir, env: { ...rig.env, ...env, HOME: dir, NO_COLOR: "1" } },
      [
        ["Is it the same?", "y\r"],
        ["Is it the same?", "y\r"],
        ["Cluster name", "\r"],
        ["Base domain", "example.com\r"],
        ["OKD release", "\r"],
        ["SSH public key", `${sample().sshKey}\r`],
        ["Control-plane nodes", "\r"],
        ["Workers", "\r"],
      ],
    );
    expect([status, checkSite(read(dir)).findings]).toEqual([0, []]);
  } finally {
    for (const server of servers) server.close().closeAllConnections();
  }
});

test("the VMs are spread by role, and the proposed cluster is the largest that fits", () => {
  const hosts = (...gib: number[]) => gib.map((free, at) => ({ name: `pve${at + 1}`, freeMiB: free * 1024 }));
  expect(spreadVms(hosts(256, 32, 32), { masters: 3, workers: 2 })).toMatchObject({
    masters: ["pve1", "pve2", "pve3"],
    workers: ["pve1", "pve2"],
    bootstrap: "pve1",
    fits: true,
  });
  expect(spreadVms(hosts(128, 8), { masters: 3, workers: 0 }).masters).toEqual(["pve1", "pve1", "pve1"]);
  expect([hosts(81), hosts(80), hosts(64)].map(proposeCounts)).toEqual([
    { masters: 3, workers: 2 },
    { masters: 3, workers: 0 },
    { masters: 1, workers: 0 },
  ]);
});
