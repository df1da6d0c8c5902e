import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { programPath } from "../../model/package";
import { Rig, start, succeeded } from "../support/rig";
import { eventsDuring, installerRuns, readyNodes } from "../support/world";

// One site loses its state. It is recovered under another stack's name, so the new state is kept in another place.

let rig: Rig;
let kubeconfig: string;
let clientKey: string;

const recover = (...flags: string[]) => rig.cli("recover", "--kubeconfig", kubeconfig, ...flags);
const hasState = () => existsSync(rig.stateFile) && readFileSync(rig.stateFile, "utf8") !== "";
const vmEvents = (events: string[]) => events.filter((event) => /^vm-(started|destroyed)/.test(event));

beforeAll(async () => {
  rig = await Rig.start("opnsense-3x2");
  await rig.install();
  kubeconfig = join(rig.lab.dir, "admin.kubeconfig");
  writeFileSync(kubeconfig, rig.attributes("okdsite_cluster").admin_kubeconfig);
  clientKey = /client-key-data: (.{80})/.exec(readFileSync(kubeconfig, "utf8"))![1];
});
afterAll(() => rig.stop());

test("a state that holds something is never overwritten", async () => {
  const before = readFileSync(rig.stateFile, "utf8");
  expect(await recover("--yes")).toMatchObject({ status: 1, text: expect.stringContaining("[state-not-empty]") });
  expect(readFileSync(rig.stateFile, "utf8")).toBe(before);
});

test("without the state, status and up say that the site exists, and name recover", async () => {
  for (const path of [rig.stateFile, `${rig.stateFile}.backup`, rig.stackDir]) rmSync(path, { recursive: true });
  rig.stack = rig.env.OKD_SITE_STACK = "elsewhere";
  rig.env.OKD_SITE_PASSPHRASE = "correct horse battery staple";

  const status = await rig.cli("status", "--json");
  expect(status.status).toBe(1);
  expect(JSON.parse(status.stdout)).toMatchObject({ phase: "state lost", findings: [{ rule: "state-lost" }] });
  expect(status.text).toMatch(/its API answers at .* Proxmox has the VMs of master-0.*okd-site recover/);
  expect(await rig.cli("up")).toMatchObject({ status: 1, text: expect.stringMatching(/\[state-lost\].*recover/) });
});

test("objects of the same name with other addresses are refused", async () => {
  const { opnsense } = rig.lab;
  const { uuid, server } = opnsense.rows("unbound.host").find(({ hostname }) => hostname === "api")!;
  const point = (to: string) =>
    opnsense.call("POST", `unbound/settings/set_host_override/${uuid}`, { host: { server: to } });
  await point("192.168.50.99");
  const { status, text } = await recover("--yes").finally(() => point(server));
  expect(status).toBe(1);
  expect(text).toMatch(/\[not-this-site\].* api has 192.168.50.99, and the site has 192.168.50.10/);
  expect(hasState()).toBe(false);
});

test("a run that is killed stores nothing, and the next one shows its work and wants consent", async () => {
  const env = { ...rig.env, OKD_SITE: rig.siteFile() };
  const running = start(process.execPath, [programPath("cli"), "recover", "--kubeconfig", kubeconfig, "-y"], env);
  rig.lab.requestHook = ({ service }) => {
    if (service !== "kubernetes") return undefined;
    rig.lab.requestHook = undefined;
    return void running.signal("SIGKILL");
  };
  expect((await running.done).status).toBeNull();

  const { status, text } = await recover();
  expect(status).toBe(2);
  expect(text).toContain("Nodes on the site's own VMs: master-0, master-1, master-2, worker-0, worker-1.");
  expect(text).toMatch(/kubeadmin's password.* The SSH key to boot-host.* needs --yes/);
  expect(hasState()).toBe(false);
});

test("the recovery only reads the site, seals the state, and ends with a plan that replaces no node", async () => {
  const before = rig.snapshot();
  const writes: string[] = [];
  rig.lab.requestHook = ({ method, path }) => void (method !== "GET" && !/search|get/.test(path) && writes.push(path));

  const { text } = succeeded(await recover("--yes"));

  rig.lab.requestHook = undefined;
  expect(text).toMatch(/The state is recovered\..* The plan replaces no node\./);
  expect(writes).toEqual([]);
  expect(rig.snapshot()).toEqual(before);
  expect(readFileSync(rig.stateFile, "utf8") + text).not.toContain(clientKey);
  expect(readdirSync(join(rig.lab.workspace!.outDir, "recovery"))).toEqual([]);
  expect((await rig.cli("kubeconfig", "--password")).text).toContain("kubeadmin's password was lost");
});

test("the next deploy rebuilds the boot host and adds a worker, and a master can then be replaced", async () => {
  rig.site.workers.nodes["worker-2"] = "192.168.50.23";
  const added = await eventsDuring(rig, () => rig.apply());
  expect(vmEvents(added)).toEqual(["vm-destroyed boot-host", "vm-started boot-host", "vm-started worker-2"]);

  rig.site.controlPlane.nodes["master-1"] = { ip: "192.168.50.12", generation: 2 };
  const replaced = await eventsDuring(rig, () => rig.apply());
  expect(vmEvents(replaced)).toEqual(["vm-destroyed master-1", "vm-started master-1"]);
  expect(readyNodes(rig)).toHaveLength(6);
  expect(installerRuns(rig)).toBe(1);

  const again = succeeded(await recover());
  expect(again.text).toMatch(/An earlier run has recovered the state.* No changes/i);
});
