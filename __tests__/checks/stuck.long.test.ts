import { readDeployment } from "../../checks/survey/deployment";
import { FAULTS } from "../../lab";
import { readResources } from "../../project/stacks";
import { Rig, errorCount, until } from "../support/rig";
import { sample } from "../support/sites";
import { installerRuns, vmNames } from "../support/world";
import { expectFirst } from "./cases";
import { BOOTSTRAPPING, UNATTENDED } from "./deployed-cases";
import { PATIENT, lines, status } from "./look";

describe("an install in which one thing after another goes wrong", () => {
  let rig: Rig;
  beforeAll(async () => {
    const site = sample("single-node");
    Object.assign(site, { workers: { nodes: { "worker-0": "192.168.60.21" } }, allowDestroy: true });
    site.controlPlane.schedulable = true;
    rig = await Rig.start(site, { faults: ["gui-on-443", "slow-disk", "expired-ignition", "csr-unissued"] });
    Object.assign(rig.env, PATIENT);
  });
  afterAll(() => rig.stop());

  test("the first gate refuses before anything is written", async () => {
    const before = rig.snapshot();
    const ran = await rig.tryApply();
    expect(ran.text).toMatch(/before anything is written found 1 error.*\[gui-on-443\].*\[slow-disk\].*skipChecks/);
    expect(errorCount(ran)).toBe(1);
    expect(rig.snapshot()).toEqual(before);
    expect(installerRuns(rig)).toBe(0);
    rig.lab.opnsense.guiPorts = [8443];
  });

  test("a warning passes, so does a check that is switched off, and the second gate starts no node", async () => {
    await FAULTS["mcs-port-closed"].apply(rig.lab);
    await FAULTS["corrupt-rootfs"].apply(rig.lab);
    rig.site.skipChecks = ["mcs-port-closed"];
    rig.env.OKD_SITE_SKIP_CHECKS = "corrupt-rootfs";

    const { text } = await rig.tryApply();

    expect(text).toMatch(/Warning: .*spinning disk.*\[slow-disk\]/);
    expect(text).toMatch(/before the first node starts found 1 error.*\[expired-ignition\]/);
    expect(vmNames(rig)).toEqual(["boot-host", "nas"]);
    const found = await status(rig);
    expect(found.phase).toBe("preparing");
    expect(found.findings.map(({ rule }) => rule)).toEqual(["expired-ignition", "corrupt-rootfs", "slow-disk"]);
  });

  test("a wait that runs out says what `status` says: csr-unissued", async () => {
    rig.lab.installer.lagMs = 0;
    rig.lab.world.bootHosts.tamper = undefined;
    rig.lab.world.network.overrides.clear();
    for (const { physicalDisks } of rig.lab.proxmox.hosts.values()) physicalDisks[0].type = "ssd";
    Object.assign(rig.site, { installAttempt: 2, skipChecks: [], timeouts: { bootstrapMinutes: 0.05 } });

    const { text } = await rig.tryApply();
    const ran = await rig.cli("status", "--json");

    const { phase, nodes, findings } = JSON.parse(ran.stdout);
    expect(ran.status).toBe(1);
    expect(findings).toEqual([
      {
        severity: "error",
        rule: "csr-unissued",
        path: "",
        message: expect.stringMatching(/of node-0, has been approved/),
        fix: expect.any(String),
      },
    ]);
    expect(text).toMatch(
      /After 0.05 minutes, bootstrap has not completed.* of node-0, has been approved .*\[csr-unissued\]/,
    );
    expect(text).toContain(findings[0].fix);
    expect(phase).toBe("bootstrapping");
    const booted = { vm: "running", script: true, ignition: true };
    expect(nodes).toEqual([
      { name: "bootstrap", role: "bootstrap", ...booted, pools: [6443, 22623] },
      { name: "node-0", role: "master", ...booted, pools: [], csr: "client approved", ready: false },
      { name: "worker-0", role: "worker", ...booted, pools: [], ready: false, waitingFor: "the control plane" },
    ]);
    delete rig.site.timeouts;
  });

  test("etcd-degraded comes before what follows from it, and MultipleErrors is unfolded", async () => {
    const cluster = rig.lab.cluster();
    cluster.hold("bootstrap");
    await FAULTS["etcd-degraded"].apply(rig.lab);
    cluster.defects.delete("signer");
    await until(() => cluster.csrs.filter(({ issued }) => issued).length === 2);

    expect(lines(await status(rig))).toEqual([
      expect.stringMatching(
        /^error etcd-degraded: .*request timed out\. openshift-apiserver and authentication need it/,
      ),
      expect.stringMatching(
        /^warning version-failing: .*MultipleErrors, which stands for etcd \(.*openshift-apiserver \(.*authentication \(/,
      ),
    ]);
    cluster.defects.delete("etcd");
  });

  test("nodes that the stored state still lacks are known by their running VMs", async () => {
    const resources = (await readResources(rig.stackDir)).filter(({ type }) => type !== "okdsite_node");
    const { phase, nodes } = await status(rig, { deployment: () => readDeployment(resources, rig.topology) });
    expect([phase, nodes[2].waitingFor]).toEqual(["bootstrapping", "the control plane"]);
  });

  test("a worker that waits for the control plane is no finding", async () => {
    expect(lines(await status(rig))).toEqual([]);
    // Its retries would add to the boot host's log, which the next cases rewrite.
    rig.lab.machines.get("worker-0").powerOff();
  });

  test.each(BOOTSTRAPPING)("$rule: $says", (each) => expectFirst(rig, each, status));

  describe("once bootstrap completes with no deploy waiting", () => {
    beforeAll(async () => {
      const cluster = rig.lab.cluster();
      cluster.release("bootstrap");
      rig.lab.machines.get("worker-0").powerOn();
      await until(
        () => cluster.installation!.bootstrapMemberRemoved && cluster.csrs.at(-1)!.node.startsWith("worker-0"),
      );
    });

    test.each(UNATTENDED)("$rule: $says", (each) => expectFirst(rig, each, status));
  });
});
