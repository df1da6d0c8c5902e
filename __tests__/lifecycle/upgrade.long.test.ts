/** One site's life, in order: what Terraform decides about an upgrade, and what new nodes boot afterwards. */
import { join } from "node:path";
import { bootImage, buildOf } from "../../lab/installer/release";
import { sha256 } from "../../model/hash";
import { useDeployedSite } from "../support/installed";
import { until } from "../support/rig";
import { UserProject } from "../support/user-project";
import { eventsDuring, readyNodes } from "../support/world";

const [FIRST, SECOND, THIRD] = ["4.19.0-okd-scos.15", "4.20.0-okd-scos.10", "4.20.0-okd-scos.11"];
const GATE = "ack-4.19-admissionregistration-v1beta1-api-removals-in-4.20";

const site = useDeployedSite("opnsense-3x2");
const operator = () => site.lab.cluster().installation!.versionOperator;

test("without manageCluster, a new release upgrades nothing", async () => {
  site.rig.site.release = SECOND;
  expect((await site.rig.apply()).text).toContain("Set manageCluster: true");
  expect(operator().history.map(({ version }) => version)).toEqual([FIRST]);
});

test("with it, the plan names everything that blocks the upgrade", async () => {
  const { rig } = site;
  rig.site.manageCluster = true;
  operator().objections.set("etcd", "the database is nearly full");
  const { status, text } = await rig.tryPlan();
  operator().objections.clear();
  expect(status).toBe(1);
  expect(text).toContain("Upgradeable=False: etcd: the database is nearly full");
  expect(text).toMatch(new RegExp(`v1beta1 API is removed.*add ${GATE} to upgrade.acknowledge`));
});

test("a host whose CPU is below the new level is refused, even with force", async () => {
  const { rig, lab } = site;
  const [host] = [...lab.proxmox.hosts.values()];
  const { cpuFlags } = host;
  Object.assign(host, { cpuFlags: cpuFlags.filter((flag) => flag !== "avx2") });
  rig.site.upgrade = { force: SECOND };
  const { text } = await rig.tryPlan();
  Object.assign(host, { cpuFlags });
  expect(text).toMatch(/cannot be upgraded to 4.20.*lacks avx2.*does not waive/);
});

test("`up` reviews, backs up, upgrades, and renews the boot images", async () => {
  const { rig } = site;
  rig.site.upgrade = { acknowledge: [GATE] };
  const project = new UserProject(join(rig.lab.dir, "project"), rig.env);
  project.write("site.yaml", rig.site);
  rig.lab.cluster().hold("upgrade");
  const terminal = project.onTerminal("up --yes");
  const events = await eventsDuring(rig, async () => {
    await terminal.shows(`upgrading to ${SECOND}: Working towards`).finally(() => rig.lab.cluster().release("upgrade"));
    await terminal.done;
  });
  const { status, screen } = await terminal.done;
  expect(screen).toMatch(/upgrades the cluster \S+ to 4.20[^]*It runs 4.19[^]*gives new nodes the boot images/);
  expect(status).toBe(0);
  expect(events.filter((event) => /^(backup|upgrade)/.test(event)).map((event) => event.split(" ")[0])).toEqual([
    "backup-taken",
    "upgrade-started",
    "upgrade-completed",
  ]);
  expect(rig.attributes("okdsite_installation").images.rootfs.sha256).toBe(
    sha256(bootImage(buildOf(SECOND), "rootfs")),
  );
});

test("a cluster that is off blocks only a plan that changes the release", async () => {
  const { rig, lab } = site;
  await lab.cluster().powerOff();
  const { summary, text } = await rig.plan();
  // The plan starts the cluster, and keeps what it knows of the release and its images.
  expect(summary.filter((line) => line.includes("okdsite_"))).toEqual(["update okdsite_cluster.site_cluster"]);
  expect(text).toContain("This deploy starts the cluster");
  rig.site.release = THIRD;
  expect((await rig.tryPlan()).text).toContain(`The upgrade to ${THIRD} cannot be checked`);
  rig.site.release = SECOND;
  await lab.cluster().powerOn();
  await until(() => readyNodes(rig).length === 5);
});

test("after an upgrade by `oc`, the cluster stays ahead of the file, and a new worker boots its images", async () => {
  const { rig } = site;
  operator().request("4.21.0-okd-scos.1");
  await until(() => operator().history.length === 3 && operator().history[0].state === "Completed");
  rig.site.workers.nodes["worker-9"] = { ip: "192.168.50.29" };
  expect((await rig.apply()).text).toContain(
    `The cluster runs 4.21.0-okd-scos.1, which is newer than the site's ${SECOND}`,
  );
  expect(readyNodes(rig)).toContain("worker-9");
  expect(operator().history).toHaveLength(3);
  expect(rig.attributes("okdsite_installation").images.rootfs.url).toContain(buildOf("4.21.0-okd-scos.1"));
  expect(JSON.parse(rig.attributes("okdsite_installation").ignition.worker).ignition.version).toBe("3.5.0");
});
