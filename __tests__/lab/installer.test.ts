import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Lab } from "../../lab";
import { readPayload } from "../../lab/cluster/payload";
import { filesIn } from "../../lab/ignition";
import { readInstallConfig } from "../../lab/installer/install-config";
import { PLACEHOLDER_PULL_SECRET, renderInstallConfig, withFiles } from "../../model/install-config/render";
import { merge } from "../../model/json";
import { chronyManifests } from "../../systems/okd/chrony";
import { openshiftInstall, sample, startLab, stopLabs } from "./by-hand";

const SITE = sample("opnsense-3x2");
const config = (changes = {}) =>
  stringify(merge(withFiles(renderInstallConfig(SITE), PLACEHOLDER_PULL_SECRET), changes));

let lab: Lab;
let dir: string;
beforeEach(async () => {
  lab = await startLab(SITE);
  dir = mkdtempSync(join(lab.dir, "install-"));
});
afterEach(stopLabs);

const create = (asset: string) => openshiftInstall(lab, "create", asset, "--dir", dir);
const visible = () => readdirSync(dir).filter((name) => !name.startsWith("."));
const payload = () => readPayload(filesIn(JSON.parse(readFileSync(join(dir, "bootstrap.ign"), "utf8"))))!;

test("it is on PATH as the site's release", async () => {
  expect((await openshiftInstall(lab, "version")).stdout).toMatch(
    /install 4.19.0-okd-scos.15\n.*\nrelease image \S+@sha256:/,
  );
});

test("each step consumes its input, and edits reach bootstrap.ign", async () => {
  writeFileSync(join(dir, "install-config.yaml"), config());
  expect((await create("manifests")).stderr).toContain("Making control-plane schedulable");
  expect(visible()).toEqual(["manifests", "openshift"]);
  const scheduler = join(dir, "manifests/cluster-scheduler-02-config.yml");
  writeFileSync(scheduler, readFileSync(scheduler, "utf8").replace("true", "false"));
  writeFileSync(
    join(dir, "openshift/chrony.yaml"),
    stringify(chronyManifests(["ntp.example.com"])["99-worker-chrony.yaml"]),
  );

  await create("ignition-configs");
  expect(visible()).toEqual(["auth", "bootstrap.ign", "master.ign", "metadata.json", "worker.ign"]);
  const { mastersSchedulable, validity, machineConfig } = payload();
  expect(mastersSchedulable).toBe(false);
  expect(validity.notAfter.getTime() - validity.notBefore.getTime()).toBe(86_400_000);
  expect(filesIn(machineConfig("worker"))["/etc/chrony.conf"]).toContain("ntp.example.com");
  expect(Object.keys(filesIn(machineConfig("master")))).not.toContain("/etc/chrony.conf");
});

test("a folder that only looks empty gives the old certificates", async () => {
  writeFileSync(join(dir, "install-config.yaml"), config());
  await create("ignition-configs");
  const { validity } = payload();
  for (const name of visible()) rmSync(join(dir, name), { recursive: true });
  lab.clock.advance(25 * 3_600_000);
  writeFileSync(join(dir, "install-config.yaml"), config());
  expect((await create("ignition-configs")).stderr).toContain("aggregator-ca.crt expired");
  expect(payload().validity).toEqual(validity);
});

test("an unknown field is only a warning, and a bad install-config ends with status 3", async () => {
  writeFileSync(join(dir, "install-config.yaml"), config({ colour: "red" }));
  expect((await create("manifests")).stderr).toMatch(/level=warning .* unknown field "colour"/);
  writeFileSync(join(dir, "install-config.yaml"), config({ publish: "Internal" }));
  await expect(create("manifests")).rejects.toMatchObject({
    code: 3,
    stderr: expect.stringContaining('publish: Invalid value: "Internal"'),
  });
});

test.each([
  [{ networking: { networkType: "OpenShiftSDN" } }, /networkType/],
  [{ networking: { serviceNetwork: ["192.168.0.0/16"] } }, /must not overlap with machine network/],
  [{ networking: { machineNetwork: [{ cidr: "192.168.50.1/24" }] } }, /invalid network address/],
  [{ metadata: { name: "Upper" } }, /metadata.name/],
  [{ controlPlane: { replicas: 0 } }, /must be positive/],
  [{ pullSecret: "" }, /pullSecret/],
  [{ sshKey: "not a key" }, /no key found/],
  [{ proxy: { httpProxy: "http://proxy:3128", noProxy: "*.example.com" } }, /noProxy/],
])("it rejects %j", (changes, fault) => {
  expect(() => readInstallConfig(config(changes), SITE.site.release, () => undefined)).toThrow(fault);
});
