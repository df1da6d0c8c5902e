/** The steps of a control-plane node's replacement, called in the order in which Terraform calls them. */
import type { OperationContext } from "../../operations/context";
import { undoDrain } from "../../operations/drain";
import { checkHealth } from "../../operations/health";
import { awaitMembers } from "../../operations/members/join";
import { checkDeparture, prepareDeparture } from "../../operations/members/leave";
import { retireMember } from "../../operations/members/retire";
import { PATHS } from "../../systems/okd/kubernetes";
import { eventually } from "../lab/by-hand";
import { useInstalledSite } from "../support/installed";
import { interruptAtEveryRequest, isWrite } from "../support/interrupt";

const site = useInstalledSite();
const NAME = "master-1";

const cluster = () => site.lab.cluster();
const installation = () => cluster().installation!;
const node = () => ({ name: site.hand.node(NAME).fqdn, ip: site.hand.node(NAME).ip });
const overrides = () =>
  (installation().store.get("etcds", "cluster")!.spec as Record<string, unknown>).unsupportedConfigOverrides;
const cordoned = () => cluster().nodes.filter(({ spec }) => spec.unschedulable);
const healthy = () => eventually(async () => expect((await checkHealth(site.kubernetes)).problems).toEqual([]));

function context(signal = new AbortController().signal, minutes = 1): OperationContext {
  const { kubernetes: client, proxmox } = site;
  return { client, proxmox: () => proxmox, minutes: { drain: minutes, ready: minutes }, signal, report() {} };
}

function departure() {
  const staying = site.topology.masters.filter(({ name }) => name !== NAME).map(({ fqdn }) => fqdn);
  return { name: node().name, alsoLeaving: [], staying };
}

const leave = (operation = context()) => prepareDeparture(operation, departure(), site.lab.dir);

async function destroyVm(): Promise<void> {
  const { id, proxmoxNode } = site.hand.node(NAME).vm!;
  await site.hand.power(NAME, "stop");
  await site.lab.proxmox.call("DELETE", `/nodes/${proxmoxNode}/qemu/${id}`);
}

async function createVm(): Promise<void> {
  await site.hand.boot(NAME);
  await eventually(async () => {
    await site.hand.approveAll();
    expect(site.lab.machines.get(NAME).stage).toBe("running");
  });
}

async function expectWhole(): Promise<void> {
  const { etcd } = installation();
  expect(etcd.voters.filter(({ machine }) => machine.running)).toHaveLength(3);
  expect(etcd.members).toHaveLength(3);
  expect([overrides(), cordoned()]).toEqual([undefined, []]);
  expect(site.lab.events.filter(({ kind }) => kind === "quorum-lost")).toEqual([]);
  await healthy();
}

beforeEach(healthy);

test("a gate that says no after the backup puts the drained node back", async () => {
  installation().exec.programs.unshift(({ command }) => {
    if (command.some((word) => word.endsWith("cluster-backup.sh"))) {
      installation().exec.programs.shift();
      cluster().hold("revision");
      installation().apiServers.revise();
    }
    return undefined;
  });
  await expect(leave(context(undefined, 0.03))).rejects.toThrow("[cluster-unhealthy]");
  await expect(checkDeparture(site.kubernetes, departure())).rejects.toThrow("[cluster-unhealthy]");
  cluster().release("revision");
  await expectWhole();
});

test("a member that has just died is seen before its operator reports it", async () => {
  cluster().hold("etcd-report");
  await site.hand.power("master-2", "stop");
  await expect(leave()).rejects.toThrow("[quorum-at-stake]");
  await site.hand.power("master-2", "start");
  cluster().release("etcd-report");
  await eventually(expectWhole);
});

test("a member that restarts unreported after the backup is waited for", async () => {
  const other = installation().etcd.members.find(({ name }) => name.startsWith("master-2."))!;
  let isBackedUp = false;
  let backAt = Infinity;
  installation().exec.programs.unshift(({ command }) => {
    if (command.some((word) => word.endsWith("cluster-backup.sh"))) isBackedUp = true;
    else if (isBackedUp && command.includes("health")) {
      installation().exec.programs.shift();
      backAt = other.upAt = site.lab.clock.now().getTime() + 1000;
    }
    return undefined;
  });
  cluster().hold("etcd-report");

  await leave();

  expect(site.lab.clock.now().getTime()).toBeGreaterThanOrEqual(backAt);
  cluster().release("etcd-report");
  await undoDrain(site.kubernetes, node().name);
  await expectWhole();
});

test("the member of a machine that still runs is not removed", async () => {
  await expect(retireMember(context(undefined, 0), node())).rejects.toThrow(/is still running.\n.*switch it off/);
  await expectWhole();
});

test("the steps before the power-off can be killed at any write", async () => {
  const killed = await interruptAtEveryRequest({
    at: isWrite,
    run: (signal) => leave(context(signal)),
    async check() {
      expect(cordoned().map(({ metadata }) => metadata.name)).toEqual([node().name]);
      await undoDrain(site.kubernetes, node().name);
      await expectWhole();
    },
  });
  expect(killed).toContainEqual(expect.stringMatching(/etcd-guard-master-1.*eviction/));
});

test("the steps after it can be killed at any request that follows a change", async () => {
  let [oldId, isRebuilt] = ["", false];
  const killed = await interruptAtEveryRequest({
    // The member is removed through a WebSocket, and the next request reads the Etcd object.
    at: (request) => isWrite(request) || (request.path === PATHS.etcd && !isRebuilt),
    async prepare() {
      [oldId, isRebuilt] = [installation().etcd.members.find(({ name }) => name === node().name)!.id, false];
      await destroyVm();
    },
    async run(signal) {
      if (!isRebuilt) await retireMember(context(signal), node()).then(createVm);
      isRebuilt = true;
      await awaitMembers(context(signal), [node().name]);
    },
    async check() {
      expect(installation().etcd.members.map(({ id }) => id)).not.toContain(oldId);
      await expectWhole();
    },
  });
  expect(killed.filter((request) => !request.startsWith("GET"))).toEqual([
    `PATCH ${PATHS.etcd}`,
    `DELETE ${PATHS.nodes}/${node().name}`,
    ...["peer", "serving", "serving-metrics"].map((use) => expect.stringContaining(`secrets/etcd-${use}-${NAME}`)),
    `PATCH ${PATHS.etcd}`,
  ]);
});

test("a dead node is backed up around and not drained, and an override of the operator's own stays", async () => {
  const theirs = { useUnsupportedUnsafeNonHANonProductionUnstableEtcd: true };
  await site.kubernetes.request("PATCH", PATHS.etcd, { spec: { unsupportedConfigOverrides: theirs } });
  cluster().addPod({ node: NAME, name: "database-0", blockedByBudget: true });
  await destroyVm();
  const lines: string[] = [];

  await leave({ ...context(), report: (line) => lines.push(line) });
  await retireMember(context(), node());
  await createVm();
  await awaitMembers(context(), [node().name]);

  expect(lines).toContainEqual(expect.stringMatching(/^Backed up/));
  expect([installation().etcd.voters.length, overrides()]).toEqual([3, theirs]);
});
