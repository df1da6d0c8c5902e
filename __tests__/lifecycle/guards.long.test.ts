import { Rig, errorCount } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { DAY, eventsDuring, installerRuns, readyNodes, vmNames } from "../support/world";

const OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGhsLcAGqbKKr9vn8DBTOvMUx8jUS2tVzE1LJpFqS4Rh other@example.com";

let rig: Rig;

async function expectRefusal(harm: string, ...args: string[]) {
  const { status, text } = await rig.tryPlan(...args);
  expect(text).toContain(`This plan would ${harm}`);
  expect(text).toContain("allowDestroy: true");
  expect(status).toBe(1);
}

beforeAll(async () => {
  rig = await Rig.start();
  await rig.apply();
});
beforeEach(() => void (rig.site = sample()));
afterAll(() => rig.stop());

describe("deployed once, switched off, and three days later", () => {
  beforeAll(async () => {
    await rig.lab.cluster().powerOff();
    rig.lab.clock.advance(3 * DAY);
  });

  test("the plan destroys nothing, and warns of the certificates", async () => {
    const { changes, text } = await rig.plan();
    expect(changes.filter(({ change }) => change.actions.join() !== "update")).toEqual([]);
    expect(text).toContain("The install's certificates are 72 hours old");
  });

  test("a silent API does not lift the guards", async () => {
    await expectRefusal("destroy the", "-destroy");
    rig.site.installAttempt = 2;
    await expectRefusal("reinstall the cluster");
  });

  test("no node boots on the expired certificates", async () => {
    rig.site.workers.nodes["worker-2"] = "192.168.50.23";
    const ran = await rig.tryApply();
    expect(ran.text).toMatch(/certificates expired at .* worker-2\S* is not started/);
    expect(vmNames(rig)).not.toContain("worker-2");
  });

  test("switched on again, it retires bootstrap and keeps its certificates", async () => {
    await rig.lab.cluster().powerOn();
    await rig.apply();
    expect(vmNames(rig)).not.toContain("bootstrap");
    expect(installerRuns(rig)).toBe(1);
  });
});

describe("on an installed cluster", () => {
  test("cdktf destroy is refused", () => expectRefusal("destroy the", "-destroy"));

  test("-replace of a control-plane VM is refused", () =>
    expectRefusal(
      "replace the machine of the control-plane node master-1",
      "-replace=proxmox_virtual_environment_vm.site_node_master-1",
    ));

  test.each<[string, (site: Draft) => unknown, string]>([
    [
      "a deleted control-plane node",
      (site) => delete site.controlPlane.nodes["master-1"],
      "destroy the control-plane node master-1",
    ],
    [
      "a new address",
      (site) => (site.controlPlane.nodes["master-1"] = "192.168.50.31"),
      "replace the control-plane node master-1",
    ],
    [
      "a new VM id",
      (site) => (site.controlPlane.nodes["master-1"] = { ip: "192.168.50.12", vmId: 777 }),
      "replace the machine",
    ],
    ["a new pod network", (site) => (site.network.clusterCidr = "10.132.0.0/14"), "reinstall the cluster"],
  ])("%s is refused", (_, edit, harm) => {
    edit(rig.site);
    return expectRefusal(harm);
  });

  test("another cluster's file is refused once, whatever it allows for itself, unless it names this cluster", async () => {
    const held = rig.topology.domain;
    Object.assign(rig.site, { name: "dev", allowDestroy: true });
    for (const args of [[], ["-destroy"]]) {
      const ran = await rig.tryPlan(...args);
      expect(ran.text).toContain(`This state holds ${held}, this file is ${rig.topology.domain}.`);
      expect(ran.text).toContain("OKD_SITE_STACK");
      expect(errorCount(ran)).toBe(1);
    }

    rig.site.allowDestroy = held;
    expect((await rig.plan()).summary).toContain("delete+create okdsite_installation.site_cluster");
  });

  test("even with allowDestroy, a control-plane node is not replaced while another is removed", async () => {
    rig.site.allowDestroy = true;
    rig.site.controlPlane.nodes["master-1"] = "192.168.50.31";
    delete rig.site.controlPlane.nodes["master-2"];
    expect((await rig.tryPlan()).text).toContain("out of the control plane together. [one-at-a-time]");
  });

  test("a new release, key, proxy or size only warns, and says what it does not change", async () => {
    Object.assign(rig.site, {
      release: "4.20.0-okd-scos.10",
      sshKey: OTHER_KEY,
      proxy: { httpsProxy: "http://proxy.example.com:3128" },
    });
    rig.site.controlPlane.nodes["master-0"] = { ip: "192.168.50.11", cores: 8 };

    const { changes, text } = await rig.plan();

    expect(new Set(changes.flatMap(({ change }) => change.actions))).toEqual(new Set(["update"]));
    for (const key of ["release", "sshKey", "proxy"]) expect(text).toContain(`The changed ${key} does not reinstall`);
    expect(text).toMatch(/The resize of master-0\S* waits for a restart/);
  });

  test("a drain that cannot finish stops the apply with the pod's name, and the VM stays", async () => {
    rig.lab.cluster().addPod({ node: "worker-0", name: "database-0", blockedByBudget: true });
    delete rig.site.workers.nodes["worker-0"];
    rig.site.timeouts = { drainMinutes: 0.01 };
    const hung = rig.lab.machines.get("master-2");
    // It hangs once the health gate has passed.
    rig.lab.requestHook = ({ path }) => (path.endsWith("/eviction") && hung.powerOff(), "pass");

    const ran = await rig.tryApply().finally(() => ((rig.lab.requestHook = undefined), hung.powerOn()));

    expect(ran.text).toMatch(/worker-0\S* could not be drained, so it stays. Blocked by default\/database-0/);
    expect(ran.text).toMatch(/master-2 has not been Ready .*\[node-not-ready\]/);
    expect(errorCount(ran)).toBe(1);
    expect(vmNames(rig)).toContain("worker-0");
    expect(readyNodes(rig)).toContain("worker-0");
    expect(rig.lab.opnsense.rows("unbound.host").map(({ hostname }) => hostname)).toContain("worker-0");
  });

  test("once it is unreachable, bootstrap does not come back and a worker is not dropped undrained", async () => {
    await rig.lab.cluster().powerOff();
    expect((await rig.plan()).summary.filter((line) => !/^update (proxmox|okdsite_cluster)/.test(line))).toEqual([]);

    delete rig.site.workers.nodes["worker-1"];
    const ran = await rig.tryApply("-target=okdsite_node.site_node_worker-1");
    expect(ran.text).toMatch(/worker-1\S* cannot be taken out of the cluster/);
    expect(vmNames(rig)).toContain("worker-1");
  });

  test("starting over is explicit, and gives new certificates and fresh VMs together", async () => {
    Object.assign(rig.site, { installAttempt: 2, allowDestroy: true });

    const events = await eventsDuring(rig, () => rig.apply());

    const of = (kind: string) => events.filter((event) => event.startsWith(kind)).map((event) => event.split(" ")[1]);
    const nodes = ["master-0", "master-1", "master-2", "worker-0", "worker-1"];
    expect(of("vm-destroyed").sort()).toEqual(nodes);
    expect(of("disk-written").sort()).toEqual(["bootstrap", ...nodes]);
    expect(installerRuns(rig)).toBe(2);
    expect(readyNodes(rig)).toEqual(nodes);
  });
});
