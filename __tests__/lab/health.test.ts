import { checkHealth, requireHealth, waitForHealth } from "../../operations/health";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { ByHand, eventually, stopLabs, withoutOpnsense } from "./by-hand";

afterEach(stopLabs);

const SITE = withoutOpnsense("opnsense-3x2");
const [M0, M1, M2] = SITE.masters.map(({ fqdn }) => fqdn);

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
