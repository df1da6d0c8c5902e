import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { findEngine } from "../../lab/workspace";
import { BOOT_HOST_ROOT } from "../../systems/boot-host/layout";
import { Rig } from "../support/rig";
import { DAY, eventsDuring, hostedFiles, installerRuns, readyNodes, tablesWith, vmNames } from "../support/world";

const MASTERS = ["master-0", "master-1", "master-2"];
const ENTRIES = ["dnsmasq.host", "haproxy.server", "unbound.host"];

/** Declares the tests that take the reference site through its whole life, in order. */
export function testLife(kind: "terraform" | "tofu"): void {
  let rig: Rig;
  let before: ReturnType<Rig["snapshot"]>;
  const secrets: string[] = [];

  const debugLog = () => join(rig.lab.dir, "debug.log");
  async function logged<T>(work: () => Promise<T>): Promise<T> {
    const { env } = rig;
    rig.env = { ...env, TF_LOG: "debug", TF_LOG_PATH: debugLog() };
    return work().finally(() => (rig.env = env));
  }

  beforeAll(async () => {
    rig = await Rig.start("opnsense-3x2", { engine: await findEngine(kind) });
    before = rig.snapshot();
  });
  afterAll(() => rig.stop());

  test("one deploy returns with an installed cluster, and restarts each service once", async () => {
    const restarts = await rig.restartsDuring(() => logged(() => rig.apply()));

    expect(rig.lab.cluster().installed).toBe(true);
    expect(readyNodes(rig)).toEqual([...MASTERS, "worker-0", "worker-1"]);
    expect(rig.lab.events.map(({ kind }) => kind)).toContain("etcd-member-removed");
    expect(restarts).toMatchObject({ unbound: 1, dnsmasq: 1, haproxy: 1 });
    for (const { name, role, fqdn } of rig.topology.nodes)
      expect(rig.lab.machines.get(name)).toMatchObject({ role, hostname: fqdn, installs: 1 });

    const { kubeconfig, kubeadmin_password } = rig.attributes("okdsite_installation");
    const { OPNSENSE_API_KEY, OPNSENSE_API_SECRET, PROXMOX_VE_API_TOKEN } = rig.env;
    secrets.push(
      kubeadmin_password,
      /client-key-data: (.{60})/.exec(kubeconfig)![1],
      rig.attributes("okdsite_ssh_key").private_key.split("\n")[3],
      ...[OPNSENSE_API_KEY!, OPNSENSE_API_SECRET!, PROXMOX_VE_API_TOKEN!.split("=")[1]],
    );
  });

  test("the boot host gives bootstrap.ign to the bootstrap address alone, and lists no folder", () => {
    const status = (from: string, path: string) => rig.lab.bootHost()!.http(from, 80, "GET", path)?.status;
    expect(status("192.168.50.14", "/bootstrap.ign")).toBe(200);
    expect(status("192.168.50.21", "/bootstrap.ign")).toBe(403);
    expect(status("192.168.50.21", "/nodes/")).toBeGreaterThanOrEqual(403);
    expect(readdirSync(rig.env.TMPDIR!).filter((name) => name.startsWith("okd-site-install"))).toEqual([]);
  });

  test("the next deploy retires bootstrap, with no edit, though the cluster's first reply is lost", async () => {
    expect(tablesWith(rig, "192.168.50.14")).toEqual(ENTRIES);
    rig.lab.requestHook = ({ service }) => {
      if (service !== "kubernetes") return undefined;
      rig.lab.requestHook = undefined;
      return "lose-reply";
    };

    const events = await eventsDuring(rig, () => rig.apply());

    expect(rig.lab.requestHook).toBeUndefined();
    expect(events.filter((event) => event.startsWith("vm-"))).toEqual([
      "vm-stopped bootstrap",
      "vm-destroyed bootstrap",
    ]);
    expect(tablesWith(rig, "192.168.50.14")).toEqual([]);
    expect(hostedFiles(rig).filter((path) => path.includes("bootstrap"))).toEqual([]);
  });

  test("then a deploy changes nothing and restarts nothing", async () => {
    rig.lab.opnsense.requests.length = 0;
    const restarts = await rig.restartsDuring(async () => {
      expect((await rig.plan()).text).toContain("No changes.");
      expect(rig.lab.opnsense.requests.length).toBeLessThanOrEqual(25);
      expect((await rig.terraform("apply", "-no-color", "plan").done).text).toContain("0 added, 0 changed");
    });
    expect(restarts).toEqual({});
  });

  test("a month later, with its own certificate on the API, an added worker joins, and only its own VM and entries change", async () => {
    rig.lab.clock.advance(30 * DAY);
    rig.lab.cluster().defects.add("named-certificate");
    rig.lab.cluster().installation!.dropConnections();
    rig.site.workers.nodes["worker-2"] = "192.168.50.23";
    const old = rig.snapshot();

    const events = await eventsDuring(rig, () => rig.apply());

    expect(readyNodes(rig)).toContain("worker-2");
    expect(events.filter((event) => event.startsWith("vm-"))).toEqual(["vm-started worker-2"]);
    const now = rig.snapshot();
    expect(now.proxmox.vms).toMatchObject(old.proxmox.vms);
    expect(tablesWith(rig, "192.168.50.23")).toEqual(ENTRIES);
    for (const [table, rows] of Object.entries(old.opnsense.tables)) {
      // A pool lists its members.
      if (table !== "haproxy.backend") expect(now.opnsense.tables[table]).toEqual(expect.arrayContaining(rows));
    }
    expect(installerRuns(rig)).toBe(1);
  });

  test("a worker from the middle is cordoned and drained before its VM, its Node and its entries go", async () => {
    rig.lab.cluster().addPod({ node: "worker-1", name: "shop" });
    delete rig.site.workers.nodes["worker-1"];

    const events = await eventsDuring(rig, () => rig.apply());

    const order = ["cordon worker-1", "evict default/shop", "vm-destroyed worker-1", "node-deleted worker-1"];
    const entriesGo = "service-restarted unbound";
    expect(events.filter((event) => [...order, entriesGo].includes(event))).toEqual([...order, entriesGo]);
    expect(vmNames(rig)).toEqual(["boot-host", ...MASTERS, "nas", "worker-0", "worker-2"]);
    expect(tablesWith(rig, "192.168.50.22")).toEqual([]);
    expect(hostedFiles(rig)).not.toContain("nodes/worker-1.ign");
  });

  test("edits behind Terraform's back show as diffs of those entries, and a deploy repairs them", async () => {
    const { opnsense } = rig.lab;
    const intact = rig.snapshot();
    const record = opnsense.rows("unbound.host").find(({ hostname }) => hostname === "worker-0")!;
    await opnsense.call("POST", `unbound/settings/del_host_override/${record.uuid}`);
    const { files } = rig.lab.bootHost()!;
    const wrapper = `${BOOT_HOST_ROOT}/nodes/worker-0.ign`;
    const content = files.read(wrapper);
    files.write(wrapper, "{}");

    const { text } = await rig.apply();

    expect(text).toContain("Plan: 0 to add, 2 to change, 0 to destroy.");
    expect(text).toMatch(/okdsite_dns_zone.site_dns will be updated[^#]*"worker-0"/);
    expect(text).toContain('"nodes/worker-0.ign" = "was edited"');
    expect(files.read(wrapper)).toEqual(content);
    expect(opnsense.rows("unbound.host")).toEqual(expect.arrayContaining(intact.opnsense.tables["unbound.host"]!));
  });

  test("TF_LOG shows the provider's requests, and the source line of a refusal", async () => {
    expect((await logged(() => rig.tryPlan("-destroy"))).status).toBe(1);

    const log = readFileSync(debugLog(), "utf8");
    expect(log).toContain("ApplyResourceChange okdsite_dns_zone");
    expect(log).toMatch(/POST https:\S+\/api\/unbound\/service\/reconfigure: 200/);
    expect(log).toMatch(/SiteError was thrown[^]* at .*\.ts:\d+/);
  });

  test("with allowDestroy a dead cluster is destroyed, leaving nothing of ours and all that was there before", async () => {
    await rig.lab.cluster().powerOff();
    rig.site.allowDestroy = true;

    await rig.apply("-destroy");

    const after = rig.snapshot();
    expect(after.proxmox).toEqual(before.proxmox);
    expect(after.opnsense.tables).toEqual(before.opnsense.tables);
    expect(rig.lab.opnsense.unbound.running).toBe(true);
    expect(rig.state().resources).toEqual([]);
  });

  test("no secret was synthesized, printed or logged, and there is no provisioner", () => {
    const synthesized = readFileSync(join(rig.stackDir, "cdk.tf.json"), "utf8");
    expect(secrets).toHaveLength(6);
    const written = synthesized + rig.log + readFileSync(debugLog(), "utf8");
    expect(secrets.filter((secret) => written.includes(secret))).toEqual([]);
    expect(synthesized).not.toContain("provisioner");
  });
}
