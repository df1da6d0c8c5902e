/** What Terraform decides about a cluster that `stop` has shut down. */
import { readPlan } from "../../review/plan";
import { buildReport } from "../../review/report";
import { useDeployedSite } from "../support/installed";
import { listLeftovers } from "../support/power";
import { succeeded } from "../support/rig";
import { sample } from "../support/sites";

const site = useDeployedSite({ ...sample("single-node"), workers: { nodes: { "worker-0": "192.168.60.31" } } });

async function review() {
  const { text } = await site.rig.plan();
  const shown = JSON.parse(succeeded(await site.rig.terraform("show", "-json", "plan").done).stdout);
  return { text, ...buildReport(readPlan(shown, "The plan")) };
}

test("a deploy says that it starts a stopped cluster, and brings it back after its certificates have expired", async () => {
  const { rig, lab } = site;
  const unasked = await rig.cli("stop");
  expect(unasked).toMatchObject({ status: 2, text: expect.stringContaining("needs --yes") });
  expect(succeeded(await rig.cli("stop", "--yes")).text).toMatch(/is stopped\. The cluster must be on again by 20/);
  succeeded(await rig.cli("lab", "--advance", "45d"));
  const impostor = await lab.cluster().submitCsr({ node: site.topology.workers[0].fqdn });

  const { text, risk, changes } = await review();

  expect(text).toContain("This deploy starts the cluster, which is shut down");
  expect([risk, changes[0].summary]).toEqual(["disruptive", "starts the cluster solo.example.com, which is shut down"]);

  const applied = succeeded(await rig.terraform("apply", "-no-color", "plan").done);

  expect(applied.text).toMatch(/certificates of node-0 and worker-0 had expired/);
  expect(applied.text).toContain(`${impostor.name}: `);
  expect([impostor.approvedAt, listLeftovers(site)]).toEqual([undefined, []]);
  expect((await rig.plan()).summary).toEqual([]);
});

test("the review shows the cordons that are left when Proxmox has started the VMs, and `start` lifts them", async () => {
  const { rig, lab } = site;
  succeeded(await rig.cli("stop", "--yes"));
  lab.clock.advance(60_000);
  await lab.cluster().powerOn();

  const { changes } = await review();

  expect(changes.map(({ summary }) => summary)).toEqual(["brings node-0, worker-0 back into service"]);
  expect(succeeded(await rig.cli("start", "--yes")).text).toContain("is running, with 2 nodes Ready");
  expect(listLeftovers(site)).toEqual([]);
});
