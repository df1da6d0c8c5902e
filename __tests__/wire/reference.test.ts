import { Resolver } from "node:dns/promises";
import { statSync } from "node:fs";
import { join } from "node:path";
import { save } from "../../lab/surroundings/firewall";
import { onlyErrors } from "../../model/findings";
import { sha512 } from "../../model/hash";
import { generateKeyPair, withSsh } from "../../net/ssh";
import { BOOT_HOST_ROOT, BOOT_HOST_USER } from "../../systems/boot-host";
import { PATHS, holds, isPending } from "../../systems/okd/kubernetes";
import { PATIENT } from "../checks/look";
import type { Draft } from "../support/sites";
import { type Lease, download, lease, runIgnition, statusOf } from "./support/clients";
import { expectInstalledAs, expectLeasesAsSimulated, expectValidIgnition } from "./support/expectations";
import { reportHealthy } from "./support/healthy";
import { Host } from "./support/host";
import { Kubelet } from "./support/kubelet";
import { Program, conda, eventually } from "./support/programs";
import { Wire } from "./support/wire";

const DOMAIN = "prod02.okd.core.eu-north.local";
const [API_VIP, INGRESS_VIP, BOOT_URL] = ["192.168.50.10", "192.168.50.6", "http://192.168.50.5"];
const MASTERS = ["master-0", "master-1", "master-2"];
const NODES = [...MASTERS, "worker-0", "worker-1"];
const fqdn = (name: string) => `${name}.${DOMAIN}`;

const OPERATOR = generateKeyPair();
const BYSTANDER_MAC = "02:00:00:00:b7:01";

let wire: Wire;
/** Someone's laptop on the LAN, and the lease that it got before the first deploy. */
let bystander: Host;
let firstLease: Lease;
const resolver = new Resolver();
const timesAsked = (path: string) => wire.api.audit().filter((call) => call.path === path).length;
const nodeNamed = (name: string) => wire.api.call("GET", `${PATHS.nodes}/${fqdn(name)}`);

beforeAll(async () => {
  wire = await Wire.start("opnsense-3x2", (site) => (site.sshKey = OPERATOR.publicKey));
  resolver.setServers(["192.168.50.1"]);
  bystander = await Host.start("bystander");
  await bystander.plug("lan", "eth0", BYSTANDER_MAC);
  firstLease = await lease(bystander);
});
beforeEach(() => wire.requireWhole());
afterAll(() => wire?.stop());

describe("the first deploy, against kube-apiserver", () => {
  let strangers: string[];
  let printed: string;

  test("waits for bootstrap, then for etcd, then for the cluster version", async () => {
    wire.emulated.set("worker-0", {});
    const deploy = wire.rig.apply();
    const keepsAsking = (path: string, before = timesAsked(path)) =>
      wire.during(deploy, `it had asked again for ${path}`, () => timesAsked(path) >= before + 2);

    await wire.untilJoined(deploy, wire.rig.topology.masters);
    await keepsAsking(PATHS.bootstrap);
    await wire.completeBootstrap();
    await wire.untilJoined(deploy, wire.rig.topology.workers);
    const { host, kubelet } = wire.node("worker-1");
    const requests = [
      await new Kubelet(wire.api, host, fqdn("stranger")).ask(wire.api.bootstrapper),
      await kubelet!.ask(wire.api.bootstrapper),
      await kubelet!.ask(kubelet!.identity!, `DNS:${fqdn("worker-1")},IP:192.168.50.11`),
    ];
    strangers = requests.map(({ csr }) => csr);

    await keepsAsking(PATHS.etcd);
    await wire.api.removeBootstrapMember();
    await keepsAsking(PATHS.version);
    await wire.api.completeInstall();
    printed = (await wire.guard(deploy)).text;

    expect(printed).toContain("Apply complete!");
  });

  test("approves both requests of each node, which the real signer then fulfils", async () => {
    const csrs = (await wire.api.list(PATHS.csrs)).filter((csr) => holds(csr, "Approved"));
    expect(csrs).toHaveLength(2 * NODES.length);
    for (const { status } of csrs)
      expect(status).toMatchObject({ certificate: expect.any(String), conditions: [{ reason: "DeclaredNode" }] });
    expect(wire.api.audit().map(({ verb }) => verb)).toContain("watch");
  });

  test("leaves pending, and names, an unknown node, a second of one name, and another's address", async () => {
    const pending = (await wire.api.list(PATHS.csrs)).filter(isPending).map(({ metadata }) => metadata.name);
    expect(pending.sort()).toEqual([...strangers].sort());
    for (const name of strangers) expect(printed).toContain(name);
  });
});

describe("Unbound", () => {
  test("answers every A and PTR query", async () => {
    for (const name of ["api", "api-int"]) expect(await resolver.resolve4(fqdn(name))).toEqual([API_VIP]);
    expect(await resolver.reverse(API_VIP)).toEqual([fqdn("api")]);
    for (const node of wire.rig.topology.nodes) {
      expect(await resolver.resolve4(node.fqdn)).toEqual([node.ip]);
      expect(await resolver.reverse(node.ip)).toEqual([node.fqdn]);
    }
  });

  test("answers any name under apps, and none beside it", async () => {
    for (const name of ["console-openshift-console.apps", "two.labels.apps"])
      expect(await resolver.resolve4(fqdn(name))).toEqual([INGRESS_VIP]);
    await expect(resolver.resolve4(fqdn("github.com"))).rejects.toMatchObject({ code: "ENOTFOUND" });
  });
});

describe("network boot on BIOS", () => {
  test("iPXE gets its lease from dnsmasq, follows our scripts and starts the kernel with our arguments", () => {
    expectInstalledAs(wire, "worker-0");
    expect(wire.node("worker-0").install.screen).toContain(`Filename: ${BOOT_URL}/boot.ipxe`);
    expect(wire.daemons.dnsmasq.log).toMatch(`192.168.50.21 ${wire.node("worker-0").node.mac}`);
  });
});

describe("nginx, set up over sshd", () => {
  const from = (name: string, path: string) => statusOf(wire.node(name).host, BOOT_URL + path);

  test("gives bootstrap.ign to the bootstrap address alone, however the path is spelled", async () => {
    for (const path of ["/bootstrap.ign", "//bootstrap.ign", "/nodes/../bootstrap.ign", "/%62ootstrap.ign?x"])
      expect([path, await from("bootstrap", path), await from("worker-1", path)]).toEqual([path, 200, 403]);
  });

  test("has a configuration that the owner of the site's sshKey can check there, as root", async () => {
    const target = {
      host: new URL(BOOT_URL).hostname,
      port: 22,
      user: BOOT_HOST_USER,
      privateKey: OPERATOR.privateKey,
    };
    expect(await withSsh(target, (ssh) => ssh.run(["sudo", "-n", "nginx", "-t"]))).toMatchObject({ code: 0 });
  });

  test("lists no folder, and answers HEAD for the rootfs", async () => {
    expect([await from("worker-1", "/"), await from("worker-1", "/nodes/")]).toEqual([403, 403]);
    expect(await statusOf(wire.tools, `${BOOT_URL}/images/rootfs`, "--head")).toBe(200);
  });
});

describe("Ignition", () => {
  test("ignition-validate accepts every config without a warning", async () => {
    expect(await expectValidIgnition(wire)).toEqual(expect.arrayContaining(["bootstrap.ign", "nodes/worker-1.ign"]));
  });

  test("follows a wrapper to its role's config, and from there through HAProxy to the config server", () => {
    for (const name of NODES) expectInstalledAs(wire, name);
  });

  test("refuses a role's config that differs from the wrapper's hash", async () => {
    const { host, install } = wire.node("worker-1");
    const hash = sha512(await download(host, `${BOOT_URL}/worker.ign`));
    const stale = install.ignition.replace(hash, sha512("an earlier attempt's config"));
    await expect(runIgnition(host, stale)).rejects.toThrow("hash verification failed");
  });
});

describe("the live checks", () => {
  beforeAll(() => void Object.assign(wire.rig.env, PATIENT));
  const ask = async (command: string) => JSON.parse((await wire.rig.cli(command, "--json")).stdout);
  const errorsOf = ({ findings }: Draft) => [...new Set(onlyErrors(findings).map(({ rule }) => rule))].sort();

  test("doctor passes the real daemons", async () => {
    // HAProxy needs two rounds of checks to take up a router that has just started.
    const routers = async () => Object.values(await wire.daemons.haproxy.members(443));
    await eventually("the routers", async () => (await routers()).join() === "UP,UP");

    const report = await ask("doctor");

    expect(errorsOf(report)).toEqual([]);
    for (const rule of ["dns-record", "dns-wildcard", "dns-ptr", "tls-terminated", "boot-script"])
      expect(report.passed).toContain(rule);
  });

  test("doctor notices a record that Unbound lacks, and a script that nginx may not read", async () => {
    const { unbound } = wire.daemons;
    const records = unbound.config;
    await unbound.mustStart(records.replace(/.*"api-int\..*/, ""));
    await wire.bootHost.run("chmod", "o-r", `${BOOT_HOST_ROOT}/boot.ipxe`);

    const report = await ask("doctor");

    await unbound.mustStart(records);
    await wire.bootHost.run("chmod", "o+r", `${BOOT_HOST_ROOT}/boot.ipxe`);
    expect(errorsOf(report)).toEqual(["boot-script", "dns-record"]);
  });

  test("status reads the cluster from the real API", async () => {
    const { phase, nodes } = await ask("status");
    expect(phase).toBe("installed");
    expect(nodes.filter(({ ready }: Draft) => ready)).toHaveLength(NODES.length);
  });
});

describe("HAProxy", () => {
  const members = (port: number) => wire.daemons.haproxy.members(port);
  const masters = ["192.168.50.11", "192.168.50.12", "192.168.50.13"];

  test("passes TLS through on both VIPs, and plain HTTP on the ingress VIP", async () => {
    const { host } = wire.node("worker-1");
    const fetch = (url: string, signer?: Parameters<typeof wire.api.payload.identity>[0]) => {
      const trust = signer ? ["--cacert", host.write(`/root/ca.crt`, wire.api.payload.identity(signer).cert)] : [];
      return eventually(url, () => download(host, url, ...trust));
    };
    expect(await fetch(`https://api.${DOMAIN}:6443/readyz`, "kube-apiserver-lb-signer")).toBe("ok");
    expect(await fetch(`https://api-int.${DOMAIN}:22623/config/master`, "root-ca")).toContain("ignition");
    expect(await fetch(`https://shop.apps.${DOMAIN}`, "root-ca")).toMatch(/^https:.* on worker-[01]$/);
    expect(await fetch(`http://shop.apps.${DOMAIN}`)).toMatch(/^http:.* on worker-[01]$/);
  });

  test("lets another network reach the API, but not the config server", async () => {
    const { internet } = wire.network;
    await eventually("the API", () => download(internet, `https://${API_VIP}:6443/readyz`, "--insecure"));
    const askFrom = (host: Host) => statusOf(host, `https://${API_VIP}:22623/healthz`, "--insecure");
    await eventually("the config server", async () => (await askFrom(wire.tools)) === 200);
    // The reset reaches curl as it connects, or in its handshake.
    await expect(askFrom(internet)).rejects.toThrow(/curl: \((7|35)\)/);
  });

  test("drops a member within 30 seconds' worth of failed /readyz checks, and takes it back", async () => {
    const member = wire.node("master-1");
    const becomes = (status: string) =>
      eventually(`master-1 to be ${status}`, async () => (await members(6443))[member.node.ip] === status);
    await becomes("UP");

    member.ready = false;
    await becomes("DOWN");

    const intervals = [...wire.daemons.haproxy.config.matchAll(/:6443 check inter (\d+)s/g)].map(([, s]) => Number(s));
    expect(intervals).toHaveLength(4);
    expect(member.refusedChecks).toBeGreaterThan(0);
    expect(member.refusedChecks * Math.max(...intervals)).toBeLessThanOrEqual(30);
    for (let turn = 0; turn < 6; turn++)
      expect(await download(wire.tools, `https://${API_VIP}:6443/version`, "--insecure")).toContain("gitVersion");

    member.ready = true;
    await becomes("UP");
  });

  test("sends nothing to bootstrap's address after its retirement", async () => {
    expect(Object.keys(await members(6443)).sort()).toEqual([...masters, "192.168.50.14"]);

    await wire.guard(wire.rig.apply());

    const successor = await wire.network.addHost("successor", "192.168.50.14");
    let connections = 0;
    for (const port of [6443, 22623]) await successor.listen(port, (socket) => (connections++, socket.destroy()));
    const before = wire.node("master-0").apiConnections;
    await eventually("two rounds of checks", () => wire.node("master-0").apiConnections >= before + 2);
    expect(connections).toBe(0);
    for (const port of [6443, 22623]) expect(Object.keys(await members(port)).sort()).toEqual(masters);
    expect(await statusOf(successor, `${BOOT_URL}/bootstrap.ign`)).toBeGreaterThanOrEqual(403);
    await expect(resolver.resolve4(fqdn("bootstrap"))).rejects.toMatchObject({ code: "ENOTFOUND" });
  });
});

describe("a bystander on the LAN", () => {
  const VIP_URLS = [`https://${API_VIP}:6443/readyz`, `http://${INGRESS_VIP}/`];

  /** Takes the lease as dhclient does, with its broadcast address. */
  async function renew(): Promise<Lease> {
    const offer = await lease(bystander);
    await bystander.run("ip", "-4", "address", "flush", "dev", "eth0");
    await bystander.configure({ address: `${offer.ip}/${offer.prefix}`, broadcast: offer.broadcast });
    return offer;
  }

  async function expectUndisturbed(): Promise<void> {
    expect(await renew()).toEqual(firstLease);
    for (const url of VIP_URLS) expect(await statusOf(bystander, url, "--insecure")).toBe(200);
  }

  test("gets the same offer as before the deploy, and reaches both VIPs", async () => {
    expect(firstLease.broadcast).toBe("192.168.50.255");
    await expectUndisturbed();
  });

  test("loses a VIP to the /32 aliases of 0.1.0, until a deploy repairs them in place", async () => {
    const { opnsense } = wire.rig.lab;
    for (const address of [API_VIP, INGRESS_VIP]) {
      const { uuid } = opnsense.rows("vip").find(({ subnet }) => subnet === address)!;
      await save(opnsense, `interfaces/vip_settings/set_item/${uuid}`, { vip: { network: `${address}/32` } });
      await opnsense.call("POST", "interfaces/vip_settings/reconfigure");
    }
    expect((await renew()).broadcast).toBe(INGRESS_VIP);
    expect(opnsense.offer("lan", { mac: BYSTANDER_MAC })?.broadcast).toBe(INGRESS_VIP);
    await expect(statusOf(bystander, VIP_URLS[1])).rejects.toThrow("curl: (7)");
    const before = opnsense.restarts;

    const { text } = await wire.guard(wire.rig.apply());

    expect(text).toContain("0 added, 2 changed, 0 destroyed");
    expect(opnsense.restarts).toEqual({ ...before, vip: before.vip + 2 });
    await expectUndisturbed();
  });
});

test("oc works with the kubeconfig that we output, by name and through the VIP", async () => {
  const file = join(wire.rig.lab.dir, "kubeconfig");
  expect(await wire.rig.cli("kubeconfig", "--out", file)).toMatchObject({ status: 0 });
  const oc = (...args: string[]) =>
    eventually("oc", () => new Program([conda("oc"), ...args], { KUBECONFIG: file }).result());

  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await oc("whoami", "--show-server")).toBe(`https://api.${DOMAIN}:6443\n`);
  expect(await oc("get", "nodes", "-o", "name")).toBe(NODES.map((name) => `node/${fqdn(name)}\n`).join(""));
});

describe("a worker that comes and goes", () => {
  async function addReplica(name: string, node: string): Promise<void> {
    const pods = "/api/v1/namespaces/default/pods";
    const spec = { nodeName: fqdn(node), containers: [{ name: "shop", image: "shop" }] };
    await wire.api.call("POST", pods, { metadata: { name, labels: { app: "shop" } }, spec });
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    await wire.api.call("PATCH", `${pods}/${name}/status`, { status });
  }

  test("boots on UEFI, by way of ipxe.efi from the boot host's TFTP server, and joins", async () => {
    wire.rig.site.workers.nodes["worker-2"] = { ip: "192.168.50.23", firmware: "uefi", dataDisksGiB: [10] };
    wire.emulated.set("worker-2", {});

    await wire.guard(wire.rig.apply());

    expectInstalledAs(wire, "worker-2");
    expect(wire.node("worker-2").install.screen).toMatch(/Server IP address is 192\.168\.50\.5[^]*is ipxe\.efi/);
    expect(holds(await nodeNamed("worker-2"), "Ready")).toBe(true);
  });

  test("dnsmasq answers each kind of client as the embedded lab's does", () =>
    expectLeasesAsSimulated(wire, "worker-2"));

  test("stays, uncordoned, while a disruption budget holds its pod", async () => {
    const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    await reportHealthy(wire.api);
    await addReplica("shop-1", "worker-2");
    const spec = { minAvailable: 1, selector: { matchLabels: { app: "shop" } } };
    await wire.api.call("POST", budgets, { metadata: { name: "shop" }, spec });
    await eventually("the budget", async () => (await wire.api.list(budgets))[0].status.currentHealthy);
    delete wire.rig.site.workers.nodes["worker-2"];
    wire.rig.site.timeouts = { drainMinutes: 0.02 };

    const { status, text } = await wire.guard(wire.rig.tryApply());

    expect(text).toMatch(/could not be drained, so it stays. Blocked by default\/shop-1: .*disruption budget/);
    expect(status).toBe(1);
    expect((await nodeNamed("worker-2")).spec.unschedulable).toBeUndefined();
    expect(wire.node("worker-2").isOn).toBe(true);
  });

  test("is drained and removed as soon as the budget allows", async () => {
    const eviction = "/api/v1/namespaces/default/pods/shop-1/eviction";
    const before = timesAsked(eviction);
    delete wire.rig.site.timeouts;
    const deploy = wire.rig.apply();
    await wire.during(deploy, "an eviction was refused", () => timesAsked(eviction) > before);
    expect((await nodeNamed("worker-2")).spec.unschedulable).toBe(true);

    await addReplica("shop-2", "worker-1");
    await wire.guard(deploy);

    const names = async (path: string) => (await wire.api.list(path)).map(({ metadata }: Draft) => metadata.name);
    expect(await names("/api/v1/namespaces/default/pods")).toEqual(["shop-2"]);
    expect(await names(PATHS.nodes)).toEqual(NODES.map(fqdn));
    expect(wire.node("worker-2").isOn).toBe(false);
  });
});

test("a destroy leaves Unbound and dnsmasq running, and nothing of the site answering", async () => {
  const { rig, daemons, network } = wire;
  rig.site.allowDestroy = true;

  await wire.guard(rig.apply("-destroy"));

  expect([daemons.unbound.running, daemons.dnsmasq.running]).toEqual([true, true]);
  for (const name of ["api", "shop.apps", "master-0"])
    await expect(resolver.resolve4(fqdn(name))).rejects.toMatchObject({ code: "ENOTFOUND" });
  expect(await network.router.run("ss", "-Hltn")).not.toMatch(/:(6443|22623|443|80) /);
  expect(await network.router.run("ip", "-4", "address")).not.toMatch(/192\.168\.50\.(10|6)\//);
});
