import { status } from "../checks/look";
import { Rig, errorCount, until } from "../support/rig";
import { HOUR, eventsDuring, installerRuns, readyNodes, vmNames } from "../support/world";

describe("an install that takes several deploys", () => {
  let rig: Rig;
  const bootstrap = () => rig.lab.machines.get("bootstrap");
  const has = (kind: string) => rig.lab.events.some((event) => event.kind === kind);

  beforeAll(async () => {
    rig = await Rig.start();
    for (const stage of ["bootstrap", "etcd-member-removal", "operators"] as const) rig.lab.cluster().hold(stage);
  });
  afterAll(() => rig.stop());

  test("no other VM starts until bootstrap serves configs, and the time-out says why it does not", async () => {
    rig.lab.proxmox.once("start", () => rig.lab.proxmox.once("start", () => bootstrap().powerOff()));
    rig.site.timeouts = { configServerMinutes: 0.01 };

    const ran = await rig.tryApply();

    expect(ran.text).toMatch(/bootstrap does not answer at 192.168.50.10:22623.*\[node-not-booting\]/);
    expect(ran.text).toContain("raise timeouts.configServerMinutes");
    expect(errorCount(ran)).toBe(1);
    expect(vmNames(rig)).toEqual(["boot-host", "bootstrap", "nas"]);
    const { nodes } = await status(rig);
    expect(nodes[1]).toMatchObject({ name: "master-0", vm: "absent", waitingFor: "bootstrap" });
  });

  test("from where 22623 is closed, the API starts them; a time-out says what is missing and how to carry on", async () => {
    const { overrides } = rig.lab.world.network;
    overrides.set("192.168.50.10:22623", "connection refused");
    bootstrap().powerOn();
    rig.site.timeouts = { bootstrapMinutes: 0.01 };

    const ran = await rig.tryApply();

    overrides.clear();
    // The next test moves the clock there and back, and no node may join in between.
    await until(() => rig.lab.cluster().csrs.filter(({ issued }) => issued).length === 6);
    expect(ran.text).toMatch(/After 0.01 minutes, .*deploy again to carry on waiting/);
    expect(errorCount(ran)).toBe(1);
  });

  test("certificates over 12 hours old draw a warning, and the plan only resumes the wait", async () => {
    rig.lab.clock.advance(13 * HOUR);
    const { text, summary } = await rig.plan();
    expect(text).toContain("The install's certificates are 13 hours old");
    expect(summary).toEqual(["create okdsite_cluster.site_cluster"]);
    rig.lab.clock.advance(-13 * HOUR);
  });

  test("bootstrap stays while it is a member of etcd", async () => {
    rig.lab.cluster().release("bootstrap");
    await until(() => has("bootstrap-complete"));
    const { text } = await rig.tryApply();
    expect(text).toContain("bootstrap is still a member of etcd");
    expect(vmNames(rig)).toContain("bootstrap");
  });

  test("Ctrl-C ends the wait", async () => {
    delete rig.site.timeouts;
    await rig.synth();
    const running = rig.terraform("apply", "-auto-approve", "-no-color");
    let seen = "";
    running.child.stdout.on("data", (data) => (seen += data));
    await until(() => seen.includes("okdsite_cluster.site_cluster: Creating"));
    running.signal("SIGINT");
    expect((await running.done).status).toBe(1);
  });

  test("the next deploy carries on, and leaves every forged request pending and reported", async () => {
    const cluster = rig.lab.cluster();
    const [worker, other] = rig.topology.workers.map(({ fqdn }) => fqdn);
    const forged = await Promise.all([
      cluster.submitCsr({ name: "stranger", node: `intruder.${rig.topology.domain}` }),
      cluster.submitCsr({ name: "nameless", node: "localhost" }),
      cluster.submitCsr({ name: "requester", node: worker, kind: "serving", username: `system:node:${other}` }),
      cluster.submitCsr({ name: "extra-san", node: worker, kind: "serving", altNames: [worker, "api.example.com"] }),
    ]);
    cluster.release("etcd-member-removal");
    cluster.release("operators");

    let text = "";
    const events = await eventsDuring(rig, async () => ({ text } = await rig.apply()));

    expect(readyNodes(rig)).toHaveLength(5);
    expect(events.filter((event) => event.startsWith("vm-started"))).toEqual([]);
    expect(installerRuns(rig)).toBe(1);
    expect(forged.map(({ approvedAt }) => approvedAt)).toEqual([undefined, undefined, undefined, undefined]);
    expect(text).toContain("4 certificate requests were left pending");
    for (const reason of ["is not a declared node", "calls itself localhost", "it was requested by", "the extra name"])
      expect(text).toContain(reason);
  });
});

test("a node's first request after its window stays pending, until the window is widened", async () => {
  const rig = await Rig.start("single-node");
  try {
    await rig.apply();
    rig.site.workers = { nodes: { late: "192.168.60.21" } };
    rig.site.timeouts = { readyMinutes: 0.02 };
    rig.lab.proxmox.on("start", ({ name }) => name.startsWith("late") && rig.lab.machines.get("late").powerOff());
    expect((await rig.tryApply()).text).toMatch(/late\S* has not joined/);
    rig.lab.clock.advance(3 * HOUR);
    rig.lab.machines.get("late").powerOn();

    delete rig.site.timeouts;
    expect((await rig.tryApply()).text).toMatch(/waiting cannot help.*it was made outside the window for late/);
    expect(readyNodes(rig)).toEqual(["node-0"]);

    rig.site.timeouts = { csrWindowMinutes: 240 };
    await rig.apply();
    expect(readyNodes(rig)).toEqual(["late", "node-0"]);
  } finally {
    await rig.stop();
  }
});
