import type { Finding } from "../../model/findings";
import { doctor, lines, status } from "../checks/look";
import { eventually } from "../lab/by-hand";
import { useDeployedSite } from "../support/installed";
import { succeeded, until } from "../support/rig";
import { sample } from "../support/sites";
import { DAY, eventsDuring, vmNames } from "../support/world";

const draft = sample("opnsense-3x2");
Object.assign(draft.workers.nodes, { "worker-2": "192.168.50.23", "worker-3": "192.168.50.24" });
const site = useDeployedSite(draft);

const inject = async (fault: string) => succeeded(await site.rig.cli("lab", "--inject", fault));
const drift = async (look = {}) => lines({ findings: (await status(site.rig, look)).drift });
const takenAway = (events: string[]) => events.filter((event) => /^(cordon|evict|vm-stopped|vm-destroyed)/.test(event));

test("certificates near their end are listed, and a cluster that is as declared has no drift", async () => {
  expect(await status(site.rig)).toMatchObject({ findings: [], drift: [], unchecked: [] });
  expect(await drift({ now: () => Date.now() + 350 * DAY })).toEqual([
    expect.stringMatching(/^warning certificate-ending: kube-apiserver-to-kubelet-signer ends in 15 days/),
  ]);
  expect((await drift({ now: () => Date.now() + 3600 * DAY })).join("\n")).toMatch(
    /admin kubeconfig's certificate ends in 50 days.*\n.*routers' certificate ended 2870 days ago/,
  );
});

test("without manageCluster, `up` and every later `status` list the release and the restarts that wait", async () => {
  const { rig } = site;
  rig.site.release = "4.20.0-okd-scos.10";
  rig.site.controlPlane.cores = 6;

  const { stdout } = succeeded(await rig.cli("up", "--yes"));

  expect(stdout).toContain("Note: The image registry has no storage");
  const tail = stdout.slice(stdout.indexOf("What differs"));
  expect(tail).toMatch(/release-differs .* asks for 4.20.0-okd-scos.10, and the cluster runs 4.19.0-okd-scos.15/);
  expect(tail).toMatch(/restart-pending +master-0, master-1 and master-2 wait for a restart: cores 4 → 6/);
  const [text, json] = await Promise.all([rig.cli("status"), rig.cli("status", "--json")]);
  expect(succeeded(text).stdout).toContain(`${tail}\nNo errors, but 2 differences.`);
  const report = JSON.parse(succeeded(json).stdout) as Record<string, Finding[]>;
  expect([report.findings, report.drift.map(({ rule }) => rule)]).toEqual([[], ["release-differs", "restart-pending"]]);

  rig.site.release = "4.18.0-okd-scos.10";
  expect((await status(rig)).drift[0].fix).toBe("Set release: 4.19.0-okd-scos.15. A cluster cannot go back.");
  rig.site.release = "4.19.0-okd-scos.15";
});

test("a worker's removal waits for a rollout, and touches nothing until that has ended", async () => {
  const { rig, lab } = site;
  await inject("stuck-revision");
  delete rig.site.workers.nodes["worker-3"];
  let asked = 0;
  lab.requestHook = ({ path }) => ((asked += Number(path.endsWith("/machineconfigpools"))), "pass");

  const deploy = rig.apply();
  const early = await eventsDuring(rig, () => Promise.race([deploy, until(() => asked > 5)]));
  lab.cluster().release("revision");
  await deploy;

  expect(takenAway(early)).toEqual([]);
  expect(vmNames(rig)).not.toContain("worker-3");
});

test("an unhealthy cluster keeps its live workers and says why, but lets a dead one go", async () => {
  const { rig } = site;
  await inject("degraded-pool");
  expect(lines(await doctor(rig))[0]).toMatch(/^warning cluster-unhealthy: .*pool worker is degraded on worker-2/);
  await inject("stale-member");
  await eventually(async () =>
    expect((await drift()).join("\n")).toMatch(/stale-etcd-member: .* at 192.168.50.13 .* no Node master-2/),
  );
  const before = structuredClone(rig.site);
  rig.site.workers.nodes["worker-0"] = { ip: "192.168.50.21", generation: 2 };
  delete rig.site.workers.nodes["worker-1"];

  let text = "";
  const events = await eventsDuring(rig, async () => ({ text } = await rig.tryApply()));

  for (const name of ["worker-0", "worker-1"])
    expect(text).toMatch(new RegExp(`${name}\\S+ stays as it is, .*? has no Node\\. \\[cluster-unhealthy\\]`));
  expect(text).toContain("content mismatch");
  expect(takenAway(events)).toEqual([]);

  rig.site = before;
  await inject("dead-worker");
  delete rig.site.workers.nodes["worker-2"];
  await rig.apply();
  expect(vmNames(rig)).not.toContain("worker-2");
});
