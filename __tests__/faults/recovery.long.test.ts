import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { programPath } from "../../model/package";
import { takeRepairs } from "../../systems/terraform/repairs";
import { Rig, start, succeeded, until } from "../support/rig";
import { installerRuns, readyNodes, vmNames } from "../support/world";
import { WarmProviders } from "./processes";
import { commandsIn, deletionsIn, follow } from "./remedies";

// One site's life, in order. Each test leaves the state as an interruption would, and repeats the deploy.

const vmOf = (name: string) => `proxmox_virtual_environment_vm.site_${name}`;
const MASTER = vmOf("node_node-0");

let rig: Rig;
let providers: WarmProviders;
let untouched: ReturnType<Rig["snapshot"]>;

const terraform = async (...args: string[]) => succeeded(await rig.terraform(...args).done);
const forget = (...addresses: string[]) => terraform("state", "rm", ...addresses);

/** A plan by Terraform alone, with no synthesis before it that would repair the state. */
async function refusal(...args: string[]) {
  takeRepairs(rig.stackDir);
  const { status, text } = await rig.terraform("plan", "-no-color", "-input=false", ...args).done;
  expect(status).toBe(1);
  return text;
}

async function obey(error: string) {
  expect(commandsIn(error)).toHaveLength(1);
  await follow(rig, commandsIn(error)[0]);
}

/** The real app's synthesis, as `cdktf deploy` runs it. Returns its warnings and errors. */
async function synthesize(): Promise<string[]> {
  const { outDir } = rig.lab.workspace!;
  const env = {
    ...rig.env,
    OKD_SITE: rig.siteFile(),
    CDKTF_OUTDIR: outDir,
    CDKTF_CONTINUE_SYNTH_ON_ERROR_ANNOTATIONS: "true",
  };
  succeeded(await start(process.execPath, [programPath("app")], env).done);
  const { annotations } = JSON.parse(readFileSync(join(outDir, "manifest.json"), "utf8")).stacks[rig.stack];
  return annotations.map(({ message }: { message: string }) => message);
}

async function withStateRestored(work: () => Promise<void>) {
  const state = readFileSync(rig.stateFile);
  await work().finally(() => writeFileSync(rig.stateFile, state));
}

beforeAll(async () => {
  rig = await Rig.start("single-node");
  untouched = rig.snapshot();
  await rig.synth();
  providers = new WarmProviders(rig);
  rig.env.TF_REATTACH_PROVIDERS = await providers.attach();
});
afterAll(async () => {
  await providers.kill();
  await rig.stop();
});

test("the very first VM is not left behind, and is built again if an emptied state has lost its key", async () => {
  let wasInstallerDone = false;
  rig.lab.requestHook = ({ method, path }) => {
    if (method !== "POST" || !path.endsWith("/qemu")) return undefined;
    // Terraform imports nothing before then.
    wasInstallerDone = installerRuns(rig) === 1;
    return "lose-reply";
  };
  expect((await rig.tryApply()).status).toBe(1);
  rig.lab.requestHook = undefined;
  expect(wasInstallerDone).toBe(true);
  const vm = rig.lab.proxmox.vms.get(rig.topology.bootVm!.vm.id)!;
  await until(() => vm.config.name);
  expect(await refusal("-destroy")).toContain("[vm-lost]");

  // A first deploy has no backup, so a kill during a write is mended from the provider's own copy.
  const { id } = rig.attributes("okdsite_installation");
  writeFileSync(rig.stateFile, "");
  rmSync(`${rig.stateFile}.backup`, { force: true });
  takeRepairs(rig.stackDir);
  expect(await synthesize()).toEqual([expect.stringMatching(/was empty.* restored from \S+\.checkpoint/)]);
  expect(rig.attributes("okdsite_installation").id).toBe(id);
  expect(existsSync(`${rig.stateFile}.checkpoint`)).toBe(false);

  // A disk's import can outlast the deploy that began it, and until then the VM has no name.
  const { config } = vm;
  vm.config = { lock: "create" };
  for (const args of [[], ["-destroy"]]) expect(await refusal(...args)).toContain("[vm-being-created]");
  vm.config = config;

  expect(await refusal()).toContain("[boot-host-key-lost]");
  expect(await synthesize()).toEqual([expect.stringMatching(/lost the SSH key to boot-host/)]);
  await rig.apply();

  expect(readyNodes(rig)).toEqual(["node-0"]);
  expect(installerRuns(rig)).toBe(1);
});

test("a lost bootstrap VM that has done its work is not left running", async () => {
  await forget(vmOf("node_bootstrap"), "okdsite_node.site_node_bootstrap", "okdsite_cluster.site_cluster");

  const error = await refusal();
  expect(error).toMatch(/\(bootstrap\S*\), but Terraform's state does not, so this plan would leave it behind/);
  await obey(error);
  takeRepairs(rig.stackDir);
  await rig.apply();

  expect(vmNames(rig)).toEqual(["boot-host", "nas", "node-0"]);
});

test.each([
  ["lost", () => forget(MASTER), /Took the VM \d+ \(node-0\S*\) back/],
  ["tainted", () => terraform("taint", MASTER), /Kept node-0/],
])("up heals a control-plane VM that is %s and has installed itself, with its disk", async (_, harm, news) => {
  await forget("okdsite_node.site_node_node-0", "okdsite_cluster.site_cluster");
  await harm();

  const { text } = succeeded(await rig.cli("up", "--yes"));

  expect(text).toMatch(news);
  expect(text).not.toContain("Error:");
  expect(rig.lab.machines.get("node-0")).toMatchObject({ stage: "running", installs: 1 });
  expect((await rig.plan()).summary).toEqual([]);
});

test("without any state, no import is offered, since the nodes would meet new certificates", () =>
  withStateRestored(async () => {
    rmSync(rig.stateFile);
    const error = await refusal();
    expect(error).toMatch(/would make a new SSH key, which that VM does not trust.*okd-site recover/);
    expect(takeRepairs(rig.stackDir)).toEqual([]);
    expect(deletionsIn(error)).toHaveLength(1);
    expect(commandsIn(error)).toEqual([]);
  }));

test("a VM with the site's name and another MAC is not taken into the state unasked", () =>
  withStateRestored(async () => {
    await forget(MASTER, "okdsite_node.site_node_node-0", "okdsite_cluster.site_cluster");
    const { config } = rig.lab.proxmox.vms.get(rig.topology.masters[0].vm!.id)!;
    const { net0 } = config;
    config.net0 = "virtio=02:00:00:00:00:01,bridge=vmbr0";
    const error = await refusal().finally(() => (config.net0 = net0));
    expect(error).toMatch(/\[vm-lost\].* does not have the MAC/);
    expect(takeRepairs(rig.stackDir)).toEqual([]);
  }));

test("synthesis restores a state file that a kill has emptied, and says how where it cannot", async () => {
  const { resources } = rig.state();
  const state = readFileSync(rig.stateFile);
  writeFileSync(rig.stateFile, "");
  // So does a kill during the very first plan, which loses nothing.
  rmSync(`${rig.stateFile}.backup`);
  expect(await synthesize()).toEqual([]);

  writeFileSync(`${rig.stateFile}.backup`, state.subarray(0, 100));
  expect(await synthesize()).toEqual([expect.stringMatching(/\[state-emptied\][^]* cp '/)]);

  writeFileSync(`${rig.stateFile}.backup`, state);
  expect(await synthesize()).toEqual([expect.stringMatching(/restored from \S+\.backup/)]);
  expect(rig.state().resources).toEqual(resources);
});

test("a VM is not kept under new certificates", () =>
  withStateRestored(async () => {
    await forget(
      "okdsite_installation.site_cluster",
      "okdsite_admission.site_node_node-0",
      "okdsite_node.site_node_node-0",
    );
    expect(await refusal()).toMatch(/would keep the VM of node-0\S*, but make new certificates.* taint '\S+node-0'/);
  }));

test("HAProxy ends switched off although the run that switched it on stored nothing", async () => {
  await forget("okdsite_haproxy.site_haproxy");
  await rig.apply();
  rig.site.allowDestroy = true;

  await rig.apply("-destroy");

  expect(rig.snapshot()).toEqual(untouched);
});
