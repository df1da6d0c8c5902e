import { existsSync } from "node:fs";
import { describeMetal, describeStart, describeStop } from "../../cli/power";
import { type PowerContext, readPower } from "../../operations/power/machines";
import { startCluster } from "../../operations/power/start";
import { stopCluster } from "../../operations/power/stop";
import { eventually } from "../lab/by-hand";
import { type InstalledSite, useInstalledSite } from "../support/installed";
import { interruptAt, isWrite } from "../support/interrupt";
import { listLeftovers, powerContext } from "../support/power";
import { DAY } from "../support/world";

type Changes = Partial<PowerContext>;

function operate(site: InstalledSite) {
  const happened = (from: number, ...kinds: string[]) =>
    site.lab.events
      .slice(from)
      .filter(({ kind }) => kinds.includes(kind))
      .map(({ kind, subject }) => `${kind} ${subject.split(/[.]/)[0]}`);
  return {
    happened,
    stop: (changes: Changes = {}, force = false) =>
      stopCluster(powerContext(site, changes), { projectDir: site.lab.dir, force }),
    start: (changes: Changes = {}) => startCluster(powerContext(site, changes), 120),
    running: () =>
      [...site.lab.proxmox.vms.values()].filter((vm) => vm.running && /^(master|worker|node)/.test(vm.name)),
  };
}

describe("three control-plane nodes and two workers", () => {
  const site = useInstalledSite();
  const { stop, start, running, happened } = operate(site);
  const fqdn = (name: string) => `${name}.${site.topology.domain}`;
  const BRIEF = { minutes: { drain: 0.01, ready: 0.03 } };

  test("stop backs up, drains the workers, and shuts the control plane down last; 45 days later start renews", async () => {
    const { lab } = site;
    const lines: string[] = [];
    const report = (line: string) => void lines.push(line);
    lab.cluster().addPod({ node: "worker-0", name: "database-0", blockedByBudget: true });
    await site.kubernetes.request("PATCH", `/api/v1/nodes/${fqdn("worker-1")}`, { spec: { unschedulable: true } });
    const from = lab.events.length;

    const plan = await stop({ report, minutes: { drain: 0.01, ready: 1 } });

    expect(Math.round((plan.deadline! - Date.now()) / DAY)).toBe(365);
    expect(describeStop("x", plan, {}).at(-1)).toMatch(/^The cluster must be on again by 20\d\d-\d\d-\d\d /);
    expect(lines.join("\n")).toMatch(/Backed up[^]*Cordoning[^]*default\/database-0[^]*workers[^]*control plane/);
    const backup = /as (\S+)\.$/m.exec(lines.join("\n"))![1];
    expect(existsSync(backup)).toBe(true);
    expect(happened(from, "cordon", "vm-stopped").map((line) => line.replace(/-\d$/, ""))).toEqual([
      ...Array(3).fill("cordon master"),
      "cordon worker",
      ...Array(2).fill("vm-stopped worker"),
      ...Array(3).fill("vm-stopped master"),
    ]);
    expect(await stop()).toMatchObject({ isResumed: true });

    lab.clock.advance(45 * DAY);
    const { renewed, refusals } = await start();

    expect([renewed.length, refusals]).toEqual([5, []]);
    expect(listLeftovers(site)).toEqual(["worker-1 is cordoned"]);
    lab.cluster().unblockPod("database-0");
    await site.kubernetes.request("PATCH", `/api/v1/nodes/${fqdn("worker-1")}`, { spec: { unschedulable: null } });
  });

  test("an impostor stays pending while the real nodes come back", async () => {
    const { lab } = site;
    await stop();
    lab.clock.advance(45 * DAY);
    const impostors = await Promise.all(
      ["master-0", "worker-0", "stranger"].map((name) => lab.cluster().submitCsr({ node: fqdn(name) })),
    );
    lab.clock.advance(5000);

    const { refusals } = await start();
    impostors.push(await lab.cluster().submitCsr({ node: fqdn("worker-1") }));
    await start();

    expect(refusals).toHaveLength(3);
    expect(listLeftovers(site)).toEqual([]);
    // This node is not Ready, but its VM has run all along.
    lab.machines.get("worker-0").powerOff();
    await eventually(() => expect(listLeftovers(site)).toContain("worker-0 is not Ready"));
    impostors.push(await lab.cluster().submitCsr({ node: fqdn("worker-0") }));
    await expect(start(BRIEF)).rejects.toThrow(/worker-0\S* is not Ready[^]*has not started since it last reported/);
    expect(impostors.filter(({ approvedAt }) => approvedAt)).toEqual([]);
    lab.machines.get("worker-0").powerOn();
    for (const { name } of impostors) lab.cluster().installation!.store.delete("certificatesigningrequests", name);
    await start();
  });

  test("an unhealthy cluster is left as it is, unless the stop is forced", async () => {
    const { lab } = site;
    await site.hand.power("master-2", "stop");
    await eventually(() => expect(listLeftovers(site)).toContain("master-2 is not Ready"));
    const from = lab.events.length;

    await expect(stop()).rejects.toThrow(/not stopped.*master-2[^]*--force/);
    expect(happened(from, "cordon", "vm-stopped")).toEqual([]);

    await stop({}, true);
    expect(running()).toEqual([]);
  });

  test("a VM that cannot start fails the start, after the others are back and no node is cordoned", async () => {
    const vm = site.lab.proxmox.vms.get(site.topology.workers[1].vm!.id)!;
    vm.config.lock = "backup";
    await expect(start()).rejects.toThrow(/not every VM[^]*worker-1.*locked/);
    expect(listLeftovers(site)).toEqual(["worker-1 is not Ready", "worker-1 lacks a certificate"]);
    delete vm.config.lock;
    await start();
    expect(listLeftovers(site)).toEqual([]);
  });

  test("Ctrl-C before the first shutdown puts every node back", async () => {
    const at = ({ path }: { path: string }) => path.endsWith("/eviction");
    expect(await interruptAt(0, { by: "ctrl-c", at, run: (signal) => stop({ signal }) })).toBeDefined();
    expect([running().length, listLeftovers(site)]).toEqual([5, []]);
  });
});

describe("three control-plane nodes and one worker", () => {
  const site = useInstalledSite("opnsense-3x2", { workers: { nodes: { "worker-1": null } } });
  const { stop, start, running, happened } = operate(site);

  test("a stop and a start that are killed after any write finish when they are run again", async () => {
    const { lab } = site;
    const struck: string[] = [];
    for (let index = 0, isOver = false; !isOver; index++) {
      const from = lab.events.length;
      lab.cluster().addPod({ node: "worker-0", name: "web-0" });
      const inStop = await interruptAt(index, { at: isWrite, run: (signal) => stop({ signal }) });
      await stop();
      expect(running()).toEqual([]);
      expect(happened(from, "vm-stopped")[0]).toBe("vm-stopped worker-0");

      lab.clock.advance(31 * DAY);
      const inStart = await interruptAt(index, { at: isWrite, run: (signal) => start({ signal }) });
      await start();
      expect({ inStop, inStart, left: listLeftovers(site) }).toMatchObject({ left: [] });
      // Kubernetes forgets a request an hour after its approval.
      const { store } = lab.cluster().installation!;
      for (const { metadata } of store.list("certificatesigningrequests"))
        store.delete("certificatesigningrequests", metadata.name);
      struck.push(...[inStop, inStart].flatMap((each) => each?.path.split("/").at(-1) ?? []));
      isOver = !inStop && !inStart;
    }
    expect(struck).toEqual(expect.arrayContaining(["pods", "eviction", "shutdown", "start", "approval"]));
  });

  test("a start outlasts lost replies, and one that Ctrl-C ends leaves no node cordoned", async () => {
    const { lab } = site;
    await stop();
    lab.clock.advance(31 * DAY);
    const seen = new Set<string>();
    lab.requestHook = ({ method, path }) =>
      method === "GET" || seen.has(path) || !seen.add(path) ? "pass" : "lose-reply";
    const at = ({ path }: { path: string }) => path.endsWith("/approval");

    await interruptAt(0, { by: "ctrl-c", at, run: (signal) => start({ signal }) });

    expect(listLeftovers(site).filter((line) => line.endsWith("is cordoned"))).toEqual([]);
    await start();
    expect(listLeftovers(site)).toEqual([]);
  });

  test("start also undoes a stop that was killed half-way", async () => {
    const at = ({ path }: { path: string }) => path.endsWith("/shutdown");
    await interruptAt(0, { at, run: (signal) => stop({ signal }) });
    await start();
    expect(listLeftovers(site)).toEqual([]);
  });
});

describe("a single node with a physical worker", () => {
  const metal = { ip: "192.168.60.31", mac: "3c:ec:ef:00:00:31", bareMetal: true, installDisk: "/dev/sda" };
  const site = useInstalledSite("single-node", { workers: { nodes: { "metal-0": metal } } });
  const { stop, start, happened } = operate(site);

  test("the user is told what to do by hand, and the physical machine's request is theirs to approve", async () => {
    const { lab, hand } = site;
    const from = lab.events.length;
    const plan = await stop();
    expect(happened(from, "cordon", "vm-stopped")).toEqual(["cordon metal-0", "vm-stopped node-0"]);
    expect(describeMetal(plan)[1]).toBe("  metal-0: ssh core@192.168.60.31 sudo systemctl poweroff");
    lab.machines.get("metal-0").powerOff();
    lab.clock.advance(45 * DAY);
    expect(describeStart("x", await readPower(powerContext(site)))[1]).toContain("You power on");

    const lines: string[] = [];
    const starting = start({ report: (line) => void lines.push(line) });
    await eventually(() => expect(lines).toContain("metal-0 is a physical machine. Power it on, if it is off."));
    lab.machines.get("metal-0").powerOn();
    await eventually(() =>
      expect(lines.join()).toMatch(/metal-0\S* is a physical machine.*oc adm certificate approve/),
    );
    await hand.approveAll();

    expect((await starting).renewed).toEqual([site.topology.masters[0].fqdn]);
    expect(listLeftovers(site)).toEqual([]);
  });
});
