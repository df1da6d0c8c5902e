/** `okd-site up` in a folder that starts with nothing but a site file. */
import { chmodSync, existsSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { resolveSite } from "../../model/site/check";
import { Rig, errorCount, succeeded, until } from "../support/rig";
import { neighbourOf } from "../support/sites";
import { UserProject } from "../support/user-project";
import { installerRuns, readyNodes, vmNames } from "../support/world";

let rig: Rig;
let project: UserProject;

const planFolders = () =>
  readdirSync(rig.env.TMPDIR!)
    .filter((name) => name.startsWith("okd-site-plan-"))
    .map((name) => join(rig.env.TMPDIR!, name));
const modeOf = (file: string) => statSync(file).mode & 0o777;
const withWorkers = (nodes: object) => ({ ...rig.site, workers: { nodes } });

beforeAll(async () => {
  rig = await Rig.start("single-node", { paceMs: 200 });
  project = new UserProject(join(rig.lab.dir, "project"), rig.env);
  project.write("site.yaml", rig.site);
});
afterAll(() => rig.stop());

test("a terminal that closes during the install stops it in order", async () => {
  const { stdout } = await project.run("review --base /dev/null --head site.yaml --format json");
  const terminal = project.onTerminal(`up --yes --verbose --expect ${JSON.parse(stdout).fingerprint}`);
  await terminal.shows("created okdsite_installation");

  terminal.close();
  await until(() => planFolders().length === 0);

  expect((await terminal.done).screen).toMatch(
    /installs the cluster[^]*\d\d:\d\d:\d\d {2}Deploying solo\.example\.com/,
  );
  expect(rig.attributes("okdsite_installation").kubeconfig).toContain("api.solo.example.com");
  expect(rig.attributes("okdsite_cluster")).toBeUndefined();
  // A killed engine would have left its lock's record.
  expect(readdirSync(rig.lab.workspace!.stateDir).filter((name) => name.includes("lock"))).toEqual([]);
  expect(modeOf(rig.stateFile)).toBe(0o600);
});

test("the next run ends with a cluster without bootstrap, and says how to log in", async () => {
  const { text } = succeeded(await project.run("up", { TF_DISABLE_PLUGIN_TLS: undefined }));

  expect(readyNodes(rig)).toEqual(["node-0"]);
  expect(vmNames(rig)).toEqual(["boot-host", "nas", "node-0"]);
  expect(installerRuns(rig)).toBe(1);
  expect(text).toMatch(
    /Deploying.*nodes.*operators.*Retiring the bootstrap node.*retires bootstrap.*Removed the VM of bootstrap/,
  );
  expect(text).toMatch(/Forming the control plane \(usually 20 min, limit 70 min\).*node-0: Ready.*first 24 hours/);
  expect(text).not.toMatch(/okdsite_|proxmox_virtual/);
  expect(text).not.toContain("\u001b");
  expect(text).toContain("Console https://console-openshift-console.apps.solo.example.com");
  expect([rig.stateFile, `${rig.stateFile}.backup`].map(modeOf)).toEqual([0o600, 0o600]);
  expect(planFolders()).toEqual([]);
  const { stdout } = succeeded(await project.run("kubeconfig --password"));
  expect(stdout.trim()).toBe(rig.attributes("okdsite_installation").kubeadmin_password);
  expect(text).not.toContain(stdout.trim());
});

test("piped into tee it asks, and applies the plan that it showed whatever cdktf does meanwhile", async () => {
  const grown = withWorkers({ "worker-0": "192.168.60.21" });
  await rig.lab.setSites([resolveSite(grown)]);
  project.write("site.yaml", grown);
  const terminal = project.onTerminal("up | tee up.log");
  await terminal.shows("Deploy this? [y/N]");
  expect(planFolders().flatMap((folder) => [folder, join(folder, "plan")].map(modeOf))).toEqual([0o700, 0o600]);

  project.write("site.yaml", withWorkers({ "worker-9": "192.168.60.29" }));
  chmodSync(rig.stateFile, 0o644);
  succeeded(await project.cdktf("diff"));
  expect([rig.stateFile, rig.stackDir].map(modeOf)).toEqual([0o600, 0o700]);
  project.write("site.yaml", grown);
  terminal.type("y\n");

  expect((await terminal.done).screen).toMatch(
    /adds worker-0[^]*Waiting for the nodes \(usually[^]*worker-0: Ready[^]*this deploy adds worker-0[^]*is installed/,
  );
  expect(vmNames(rig)).toEqual(["boot-host", "nas", "node-0", "worker-0"]);
});

test("Ctrl-C at the question deploys nothing, and leaves no plan", async () => {
  project.write("fewer.yaml", rig.site);
  const terminal = project.onTerminal("up fewer.yaml");
  await terminal.shows("Deploy this? [y/N]");

  terminal.type("\x03");

  expect((await terminal.done).screen).toContain("The run was interrupted.");
  expect(planFolders()).toEqual([]);
  expect(readyNodes(rig)).toEqual(["node-0", "worker-0"]);
});

test("an error is shown once and unwrapped", async () => {
  const ran = await project.run("up", { OPNSENSE_API_SECRET: "wrong" });

  expect([ran.status, errorCount(ran)]).toEqual([1, 1]);
  expect(ran.stdout).toMatch(/^Error: .*OPNsense.*\n.*OPNSENSE_API_KEY/m);
  expect(ran.text).toContain("plan failed. Mend the error above");
});

test("after cdktf has run on a second site file, the first still reads its own state", async () => {
  project.write("staging.yaml", neighbourOf(rig.site));
  succeeded(await project.cdktf("synth", { OKD_SITE: "staging.yaml", OKD_SITE_STACK: "staging" }));
  expect(existsSync(rig.stackDir)).toBe(false);

  expect(JSON.parse((await project.run("status --json")).stdout).phase).toBe("installed");
  expect(await project.run("kubeconfig staging.yaml --out -")).toMatchObject({ status: 1, stdout: "" });
  expect((await project.run("kubeconfig --out -")).stdout).toBe(rig.attributes("okdsite_cluster").admin_kubeconfig);
});

test("kubeconfig fetches the routers' authority for a state of 0.1.0, which lacks it", async () => {
  const [saved, state] = [readFileSync(rig.stateFile), rig.state()];
  const { attributes } = state.resources.find(({ type }: { type: string }) => type === "okdsite_cluster").instances[0];
  const whole = attributes.admin_kubeconfig;
  delete attributes.admin_kubeconfig;
  writeFileSync(rig.stateFile, JSON.stringify(state));

  const ran = await project.run("kubeconfig");
  writeFileSync(rig.stateFile, saved);

  expect(ran.text.trim()).toBe("Wrote kubeconfig.");
  expect(readFileSync(join(project.dir, "kubeconfig"), "utf8")).toBe(whole);
  expect(parse(whole).clusters).not.toEqual(parse(attributes.kubeconfig).clusters);
});

test("with nothing to deploy and a node down, it names the node and the cause", async () => {
  rig.lab.machines.get("worker-0").powerOff();
  await until(() => !readyNodes(rig).includes("worker-0"));

  const { status, text } = await project.run("up");

  expect(status).toBe(1);
  expect(text).toMatch(/Risk: none.*worker-0 is not Ready\. worker-0: Kubelet stopped posting.*\[node-not-ready\]/);
  expect(text).not.toContain("is installed");
});
