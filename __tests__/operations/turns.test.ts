/** Workers that are rebuilt in turns, on a site with further networks, pools and HA. */
import { resolveSite } from "../../model/site/check";
import { hasSharedChange, watchForChanges } from "../../operations/rollout/shared-changes";
import { issueTicket, takeTurn } from "../../operations/rollout/turns";
import { Session } from "../../provider/session";
import { vmGuard, vmHa } from "../../systems/proxmox/attributes";
import { useInstalledSite } from "../support/installed";
import { NETWORKS } from "../support/networks";
import type { Draft } from "../support/sites";

const site = useInstalledSite();

test("the next worker leaves once the one before has its labels, and a certificate for its further address", async () => {
  const [first, second] = site.topology.workers;
  const declared: Draft = structuredClone(site.topology.site);
  declared.networks = NETWORKS;
  declared.workers.nodes[first.name] = { ip: first.ip, addresses: { storage: "10.41.0.21" }, labels: { a: "b" } };
  const settings = { site: JSON.stringify(resolveSite(declared).site), minutes: { ready: 0.1, csr_window: 10 } };
  const member: Draft = { cluster: "c", name: second.fqdn, kubeconfig: site.kubeconfig };
  const absentees = [{ name: first.fqdn, ip: first.ip, startedAt: new Date().toISOString() }];
  const { csrs, store } = site.lab.cluster().installation!;
  async function takeSecondTurn(): Promise<void> {
    const provider = new Session({ clusters: { c: settings } } as Draft);
    const run: Draft = { provider, signal: new AbortController().signal, memo: {} };
    issueTicket({ ip: second.ip, absentees }, run);
    await takeTurn({ ...member, api_address: site.topology.apiVip }, run, () => Promise.resolve());
  }

  await takeSecondTurn();
  expect(store.get("nodes", first.fqdn)!.metadata.labels).toMatchObject({ a: "b" });

  const request = await csrs.submit({ node: first.fqdn, kind: "serving", altNames: [first.fqdn, "10.41.0.21"] });
  await takeSecondTurn();
  expect(request.approvedAt).toBeDefined();
});

test.each([
  [vmHa, "worker-0", false],
  [vmGuard, "database", false],
  [vmHa, "master-0", true],
  [vmHa, "boot-host", true],
])("%#: only what the workers depend on keeps them from taking turns", async (declaration, name, isShared) => {
  const provider = new Session({} as Draft);
  const stored = ["worker", "master"].map((role) => ({
    type: "okdsite_node",
    attributes: { role, name: `${role}-0` },
  }));
  void provider.once(["resources"], async () => stored);
  const change: Draft = { prior: { instance: "1" }, planned: { instance: "2" }, config: { name } };
  await watchForChanges({ declaration } as Draft).plan?.(change, { provider } as Draft);
  expect(hasSharedChange(provider)).toBe(isShared);
});
