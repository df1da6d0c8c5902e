import { sendOrder } from "../../lab/control";
import { drain, uncordon } from "../../operations/drain";
import { checkHealth, requireHealth, waitForHealth } from "../../operations/health";
import { findHealthProblems } from "../../systems/okd/health";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { ByHand, eventually, startLab, stopLabs, withoutOpnsense } from "./by-hand";

afterEach(stopLabs);

const SITE = withoutOpnsense("opnsense-3x2");
const [M0, M1, M2] = SITE.masters.map(({ fqdn }) => fqdn);
const [W0, W1] = SITE.workers.map(({ fqdn }) => fqdn);

async function installed(site = SITE) {
  const hand = await ByHand.prepare(site);
  await hand.install();
  const client = new KubernetesClient(hand.read("auth/kubeconfig"), site.apiVip, 5000);
  const healthy = (voters?: number) => waitForHealth(client, { timeoutMs: 20_000, voters });
  await healthy();
  const reasons = async (node?: string) =>
    (await checkHealth(client, { node })).problems.map(({ message }) => message).join("\n");
  const cluster = hand.lab.cluster();
  return { hand, client, healthy, reasons, cluster, installation: cluster.installation! };
}

test("a deleted Node leaves its member, which the budget forgets and the gate does not", async () => {
  const { hand, client, healthy, reasons, installation } = await installed();
  await hand.power("master-2", "stop");
  await eventually(async () => expect(await reasons(M0)).toMatch(/2 of 3 members are available, master-2\S+ is unh/));
  expect(await reasons(M2)).toBe("");

  await client.find(`/api/v1/nodes/${M2}`, "DELETE");
  await eventually(() =>
    expect(installation.store.list("poddisruptionbudgets")[0].status).toMatchObject({ disruptionsAllowed: 1 }),
  );
  await expect(requireHealth(client, { node: M0 })).rejects.toThrow(/member at 192.168.50.13, which has no Node/);
  expect(await reasons(M2)).toBe("");

  const { etcd } = installation;
  const id = (name: string) => etcd.members.find((member) => member.name === name)!.id;
  expect(etcd.remove(id(M1))).toBe("unhealthy cluster");
  expect(etcd.remove(id(M2))).toBe("removed");
  await eventually(async () => expect(await reasons(M0)).toBe(`etcd has only two members, so it stops without ${M0}`));

  await hand.power("master-2", "start");
  await healthy(3);
  expect(hand.lab.events.map(({ kind }) => kind)).not.toContain("quorum-lost");
  await hand.power("master-0", "stop");
  await hand.power("master-1", "stop");
  expect(await reasons(M2)).toMatch(/API fails/);
  expect(hand.lab.events.map(({ kind }) => kind)).toContain("quorum-lost");
});

test("a drained master has used the budget, and its guard returns only when it is uncordoned", async () => {
  const { client, healthy, reasons } = await installed();
  await drain(client, M0, 20_000);
  expect(await reasons(M0)).toBe("");
  expect(await reasons(M1)).toBe(`${M0} is cordoned and has no etcd guard`);
  await expect(drain(client, M1, 200)).rejects.toThrow(/etcd-guard-pdb needs 2 healthy pods and has 2/);
  await uncordon(client, M0);
  await healthy();
});

test("rollouts and a degraded pool shut the gate, except for the node that is the trouble", async () => {
  const { hand, healthy, reasons, cluster, installation } = await installed();
  const says = (node: string, text: RegExp) => eventually(async () => expect(await reasons(node)).toMatch(text));
  await sendOrder({ inject: "stuck-revision" }, hand.lab.env);
  await says(W0, /^Revision 8 of etcd has not reached master-0\S+, master-1\S+, master-2\S+$/);
  cluster.release("revision");
  await healthy();

  cluster.hold("pool-update");
  installation.pools.render("worker");
  await says(M0, /pool worker has yet to update worker-0.*\n.*worker-1/);
  // The pool starts with whichever worker joined first.
  const { name: updating } = cluster.nodes.find(
    ({ metadata }) => metadata.annotations?.["machineconfiguration.openshift.io/state"] === "Working",
  )!.metadata;
  expect(await reasons(updating)).toContain(`yet to update ${updating}`);
  cluster.release("pool-update");
  await healthy();

  await sendOrder({ inject: "degraded-pool" }, hand.lab.env);
  await says(W0, /pool worker is degraded on worker-1\S+: unexpected on-disk state/);
  installation.pools.render("worker");
  await says(M0, /yet to update worker-0/);
  expect(await reasons(W1)).toBe("");
  installation.pools.degraded.set(W0, "the same");
  await says(M0, /the same/);
  expect([await reasons(W0), await reasons(W1)]).toEqual(["", ""]);
});

test("a dead node may always go, and an old report of etcd does not hide it", async () => {
  const { hand, client, reasons, cluster } = await installed();
  cluster.hold("etcd-report");
  for (const inject of ["dead-master", "dead-worker"]) await sendOrder({ inject }, hand.lab.env);
  await hand.power("master-2", "stop");
  await hand.power("master-2", "start");
  await eventually(async () => expect(await reasons(M0)).toBe(`${M2} is not Ready\n${W1} is not Ready`));
  expect(await reasons(W1)).toBe("");
  const { problems } = await checkHealth(client, { node: W0, alsoLeaving: [W1, M2] });
  expect(problems.map(({ message }) => message)).toEqual([`${M2} is not Ready`]);
  cluster.release("etcd-report");
  await eventually(async () => expect(await reasons(M2)).toBe(""));
});

test("a single node may restart, and comes back with another boot id", async () => {
  const solo = withoutOpnsense("single-node");
  const { hand, reasons, healthy, cluster } = await installed(solo);
  const bootId = () => cluster.nodes[0].status.nodeInfo.bootID;
  const before = bootId();
  expect(await reasons(solo.masters[0].fqdn)).toBe("");
  await expect(sendOrder({ inject: "dead-worker" }, hand.lab.env)).rejects.toThrow(/needs a running worker/);
  await hand.power(solo.masters[0].name, "stop");
  await hand.power(solo.masters[0].name, "start");
  await healthy();
  expect(bootId()).not.toBe(before);
});

test("a cluster that reports nothing has not passed", () => {
  const problems = findHealthProblems({ nodes: [], guards: [], pools: [] });
  expect(problems.map(({ kind }) => kind)).toEqual(["member", "revision", "revision", "pool"]);
});

test("a fault of a running cluster cannot start a lab", async () => {
  await expect(startLab(SITE, { faults: ["dead-master"] })).rejects.toThrow(/installed cluster\.\n.*--inject/);
});
