/** One site on real Terraform: its names come from the DNS backend of the example, and its VM has overrides. */
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { TerraformResource } from "cdktf";
import type { OkdSite } from "../../index";
import { packageRoot } from "../../model/package";
import { resolveSite } from "../../model/site/check";
import { readPlan } from "../../review/plan";
import { buildReport } from "../../review/report";
import { buildExample } from "../support/examples";
import { Rig, succeeded } from "../support/rig";
import { sample, sampleFile } from "../support/sites";

const site = { ...sample("single-node"), dns: "custom" };
const topology = resolveSite(site);
const overrides: Record<string, unknown> = { "cpu.numa": true, hostpci: [{ device: "hostpci0", mapping: "gpu" }] };
let rig: Rig;
let reloader: NodeJS.Timeout;

const unbound = () => rig.lab.world.services.external.dns;
const vm = () => rig.lab.proxmox.vms.get(topology.masters[0].vm!.id)!;

beforeAll(async () => {
  rig = await Rig.start(site, { sites: [topology] });
  const file = join(rig.lab.dir, "okd.conf");
  // The lab's resolver knows nothing but what the backend writes, and reads it when the backend asks.
  await unbound().start("server:\n");
  reloader = setInterval(async () => {
    if (!existsSync(`${file}.reload`)) return;
    await unbound().start(readFileSync(file, "utf8"));
    rmSync(`${file}.reload`, { force: true });
  }, 100);
  rig.build = (app) => {
    buildExample(join(packageRoot, "examples", "typescript", "own-dns.ts"), app, {
      OKD_SITE: sampleFile("single-node"),
      UNBOUND_FILE: file,
      UNBOUND_RELOAD: 'touch "$FILE.reload" && while [ -e "$FILE.reload" ]; do sleep 0.1; done',
    });
    const built = app.node.findChild("okd-site").node.findChild("site") as OkdSite;
    const resource = built.getNode("node-0").vm!.node.defaultChild as TerraformResource;
    for (const [path, value] of Object.entries(overrides)) resource.addOverride(path, value);
  };
});

afterAll(async () => {
  clearInterval(reloader);
  await rig.stop();
});

test("the site installs on the user's own DNS, and bootstrap's name goes with bootstrap", async () => {
  await rig.apply();
  expect(unbound().resolve("bootstrap.solo.example.com")).toEqual(["192.168.60.14"]);
  await rig.apply();

  expect(unbound().resolve("bootstrap.solo.example.com")).toEqual([]);
  expect(unbound().resolve("shop.apps.solo.example.com")).toEqual(["192.168.60.10"]);
  expect(rig.attributes("okdsite_dns_zone")).toBeUndefined();
  expect(vm().config).toMatchObject({ cores: "8", numa: "1", hostpci0: expect.stringContaining("mapping=gpu") });
});

test("a disk grows by override: the review shows it, and the next plan is empty", async () => {
  overrides["disk.size"] = 200;
  succeeded(await rig.tryPlan());
  const { stdout } = succeeded(await rig.terraform("show", "-json", "plan").done);
  expect(JSON.stringify(buildReport(readPlan(JSON.parse(stdout), "plan")).changes)).toMatch(/scsi0.*120.*200/);
  succeeded(await rig.terraform("apply", "-no-color", "plan").done);

  expect(vm().disks.get("scsi0")?.sizeBytes).toBe(200 * 2 ** 30);
  expect((await rig.plan()).summary).toEqual([]);
});

test("the guards refuse an override that would fail half-way", async () => {
  overrides["disk.size"] = 150;
  expect((await rig.tryPlan()).text).toContain("has 200 GiB, and cannot shrink to 150. [disk-shrink]");
  Object.assign(overrides, { "disk.size": 250, "cpu.numa": false });
  expect((await rig.tryPlan()).text).toMatch(/change its NUMA true -> false while it runs. \[resize-in-two-steps\]/);
});
