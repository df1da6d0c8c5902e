import { buffer } from "node:stream/consumers";
import { FAULTS, type Lab } from "../../lab";
import { bootImage, buildOf, imageUrl } from "../../lab/installer/release";
import { sha256 } from "../../model/hash";
import { installerUrls } from "../../model/release";
import { connect } from "../../net/connect";
import { withSsh } from "../../net/ssh";
import { ByHand, dig, fetchText, open, sample, startLab, stopLabs, withoutOpnsense } from "./by-hand";

afterEach(stopLabs);

const SITE = sample("opnsense-3x2");
const PROXY = "http://proxy.example.com:3128";

test("it tells an unknown address from a closed port", async () => {
  await startLab(SITE);
  await expect(connect("192.168.50.77", 22, 9000)).rejects.toThrow("502 no such address in the lab");
  await expect(connect("192.168.50.2", 81, 9000)).rejects.toThrow("502 connection refused");
});

test("both APIs answer at the site's endpoints and at the exported ones", async () => {
  const lab = await startLab(SITE);
  const { PROXMOX_VE_ENDPOINT, PROXMOX_VE_API_TOKEN, OPNSENSE_URI, OPNSENSE_API_KEY, OPNSENSE_API_SECRET } = lab.env;
  for (const origin of [SITE.site.proxmox?.endpoint, PROXMOX_VE_ENDPOINT]) {
    const headers = { authorization: `PVEAPIToken=${PROXMOX_VE_API_TOKEN}` };
    expect((await fetchText(lab, `${origin}/api2/json/nodes/pve/qemu`, { headers })).body).toContain('"nas"');
  }
  for (const origin of [SITE.site.opnsense?.endpoint, OPNSENSE_URI]) {
    const headers = { authorization: `Basic ${btoa(`${OPNSENSE_API_KEY}:${OPNSENSE_API_SECRET}`)}` };
    const { body } = await fetchText(lab, `${origin}/api/unbound/settings/search_host_override`, { headers });
    expect(body).toContain("office.internal");
  }
});

test("the resolver knows the site's names and the Internet's, and no others", async () => {
  await startLab(withoutOpnsense("opnsense-3x2"));
  const ask = (name: string, type?: "PTR") => dig("192.168.50.1", name, type);
  expect(await ask(`any.apps.${SITE.domain}`)).toEqual(["192.168.50.6"]);
  expect(await ask("11.50.168.192.in-addr.arpa", "PTR")).toEqual([`master-0.${SITE.domain}`]);
  expect(await ask("github.com")).toHaveLength(1);
  expect(await ask(`any.${SITE.domain}`)).toBe("NXDOMAIN");
});

test("a release downloads through a redirect, and boot images in parts", async () => {
  const lab = await startLab(SITE);
  const download = async (url: string) => buffer(await open(lab, (await open(lab, url)).headers.location!));
  const { archive, checksums, name } = installerUrls("4.21.0-okd-scos.1", "linux", "x64");
  expect(String(await download(checksums))).toContain(`${sha256(await download(archive))}  ${name}`);
  const build = buildOf(SITE.site.release);
  const part = await open(lab, imageUrl(build, "rootfs"), { headers: { range: "bytes=100-" } });
  expect([part.statusCode, sha256(await buffer(part))]).toEqual([
    206,
    sha256(bootImage(build, "rootfs").subarray(100)),
  ]);
});

test("behind a proxy the Internet is reached through it alone, and the site never", async () => {
  const lab = await startLab(sample("proxy-bare-metal"));
  const registry = "https://quay.io/v2/";
  await expect(fetchText(lab, registry)).rejects.toThrow("502");
  expect(await dig("100.98.254.1", "github.com")).toBe("NXDOMAIN");
  expect((await fetchText(lab, registry, { proxy: PROXY })).status).toBe(401);
  await expect(fetchText(lab, "https://100.98.254.2:8006", { proxy: PROXY })).rejects.toThrow("503");
  expect(lab.proxyLog.map(({ target, status }) => `${target} ${status}`)).toEqual([
    "quay.io:443 200",
    "100.98.254.2:8006 503",
  ]);
});

test("an existing boot host takes the agent's key, under the host key in the address map", async () => {
  const lab = await startLab(sample("external-services"));
  process.env.SSH_AUTH_SOCK = lab.env.SSH_AUTH_SOCK;
  await withSsh({ host: "192.168.7.21", port: 22, user: "deploy" }, async () => undefined);
  expect(lab.env.OKD_SITE_CONNECT_TO).toContain(`hostkey=${lab.bootHost()?.hostKeyFingerprint}`);
});

test("a created boot host exists while its VM runs, and a new VM is a new host", async () => {
  const hand = new ByHand(await startLab(withoutOpnsense("single-node")));
  const hostKey = await hand.createBootHost();
  const path = `/nodes/pve/qemu/${hand.site.bootVm?.vm.id}`;
  await hand.lab.proxmox.call("POST", `${path}/status/stop`);
  await expect(connect("192.168.60.5", 22, 9000)).rejects.toThrow("no such address");
  await hand.lab.proxmox.call("DELETE", path);
  expect(await hand.createBootHost()).not.toBe(hostKey);
});

test("sites on different interfaces share one OPNsense, each with its DHCP server", async () => {
  const sites = [SITE, sample("compact-kea-uefi"), sample("single-node", { opnsense: { interface: "opt1" } })];
  const { opnsense } = await startLab(SITE, { sites });
  const leases = ["lan", "opt2", "opt1"].map((key) => opnsense.offer(key, { mac: "02:00:00:00:00:01" })?.ip);
  expect(leases).toEqual(["192.168.50.242", "10.40.11.242", "192.168.60.242"]);
  await expect(startLab(SITE, { sites: [SITE, sample("single-node")] })).rejects.toThrow("its own opnsense.interface");
});

describe("faults", () => {
  const site = sample("opnsense-3x2", {
    proxy: { httpProxy: PROXY },
    imageDigestSources: [{ source: "source.example.net/okd", mirrors: ["mirror.example.com/okd"] }],
  });
  const shownWhileInstalling = /ignition|csr|etcd|mcs|rootfs|http-mode|tls-terminated/;

  /** What a client can learn before a deploy. */
  async function observe(lab: Lab): Promise<string> {
    const { PROXMOX_VE_API_TOKEN } = lab.env;
    const pve = async (path: string) =>
      fetchText(lab, `https://192.168.50.2:8006/api2/json${path}`, {
        headers: { authorization: `PVEAPIToken=${PROXMOX_VE_API_TOKEN}` },
      });
    const tables = ["unbound.host", "dnsmasq.range", "dnsmasq.host", "haproxy.frontend", "vip"] as const;
    const seen = await Promise.allSettled([
      ...["/version", "/access/permissions"].map(pve),
      ...["status", "storage", "network", "qemu", "disks/list"].map((path) => pve(`/nodes/pve/${path}`)),
      pve("/nodes/pve/time").then(({ body }) => JSON.parse(body).data.time < Date.now() / 1000 - 3600),
      lab.opnsense.call("GET", "haproxy/service/status"),
      lab.opnsense.offer("lan", { mac: "02:00:00:00:00:99" }),
      [lab.opnsense.release, ...tables.map((table) => lab.opnsense.rows(table).map((row) => ({ ...row, uuid: "" })))],
      ...["github.com", `any.${site.domain}`].map((name) => dig("192.168.50.1", name)),
      ...["192.168.50.1:443", "192.168.50.11:22", "proxy.example.com:3128"].map(async (address) => {
        (await connect(address.split(":")[0], Number(address.split(":")[1]), 9000)).destroy();
      }),
      fetchText(lab, "https://mirror.example.com/v2/"),
    ]);
    return JSON.stringify(seen).replace(/uptime\\":\d+/g, "");
  }

  let healthy: string;
  beforeAll(async () => (healthy = await observe(await startLab(site))));

  test("two healthy labs look alike", async () => {
    expect(await observe(await startLab(site))).toBe(healthy);
  });

  test.each(Object.keys(FAULTS).filter((name) => !shownWhileInstalling.test(name)))(
    "%s shows from outside",
    async (name) => {
      expect(await observe(await startLab(site, { faults: [name] }))).not.toBe(healthy);
    },
  );

  test("an unknown one, or one that the site has no part for, is refused", async () => {
    await expect(startLab(SITE, { faults: ["gremlins"] })).rejects.toThrow("no fault named gremlins");
    await expect(startLab(SITE, { faults: ["proxy-down"] })).rejects.toThrow("needs a proxy");
  });
});
