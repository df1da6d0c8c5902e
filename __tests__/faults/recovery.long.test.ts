import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { errorMessage } from "../../model/errors";
import { Rig, succeeded, until } from "../support/rig";
import { installerRuns, readyNodes, vmNames } from "../support/world";
import { WarmProviders } from "./processes";
import { commandsIn, deletionsIn, follow } from "./remedies";

// One site's life, in order. Each test leaves the state as an interruption would, and does what the error says.

const vmOf = (name: string) => `proxmox_virtual_environment_vm.site_${name}`;
const MASTER = vmOf("node_node-0");

let rig: Rig;
let providers: WarmProviders;
let untouched: ReturnType<Rig["snapshot"]>;

const terraform = async (...args: string[]) => succeeded(await rig.terraform(...args).done);
const forget = (...addresses: string[]) => terraform("state", "rm", ...addresses);

async function refusal(...args: string[]) {
  const { status, text } = await rig.tryPlan(...args);
  expect(status).toBe(1);
  return text;
}

async function obey(error: string) {
  expect(commandsIn(error)).toHaveLength(1);
  await follow(rig, commandsIn(error)[0]);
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

test("the very first VM can be taken back, and a destroy does not leave it behind", async () => {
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

  // A disk's import can outlast the deploy that began it, and until then the VM has no name.
  const { config } = vm;
  vm.config = { lock: "create" };
  for (const args of [[], ["-destroy"]]) expect(await refusal(...args)).toContain("[vm-being-created]");
  vm.config = config;

  const error = await refusal();
  expect(error).toMatch(/Proxmox has the VM \d+ \(boot-host\S*\), but Terraform's state does not. \[vm-lost\]/);
  await obey(error);
  await rig.apply();

  expect(readyNodes(rig)).toEqual(["node-0"]);
  expect(rig.lab.events.filter(({ kind }) => kind === "vm-destroyed")).toEqual([]);
});

test("a lost bootstrap VM that has done its work is not left running", async () => {
  await forget(vmOf("node_bootstrap"), "okdsite_node.site_node_bootstrap", "okdsite_cluster.site_cluster");

  const error = await refusal();
  expect(error).toMatch(/\(bootstrap\S*\), but Terraform's state does not, so this plan would leave it behind/);
  await obey(error);
  await rig.apply();

  expect(vmNames(rig)).toEqual(["boot-host", "nas", "node-0"]);
});

test.each([
  ["lost", () => forget(MASTER)],
  ["tainted", () => terraform("taint", MASTER)],
])("a control-plane VM that is %s and has installed itself keeps its disk", async (kind, harm) => {
  await forget("okdsite_node.site_node_node-0", "okdsite_cluster.site_cluster");
  await harm();

  const error = await refusal();
  expect(error).toContain(`[vm-${kind}]`);
  await obey(error);
  await rig.apply();

  expect(rig.lab.machines.get("node-0")).toMatchObject({ stage: "running", installs: 1 });
  expect((await rig.plan()).summary).toEqual([]);
});

test("without any state, no import is offered, since the nodes would meet new certificates", () =>
  withStateRestored(async () => {
    rmSync(rig.stateFile);
    const error = await refusal();
    expect(error).toMatch(/would make a new SSH key, which that VM does not trust.*restore it/);
    expect(deletionsIn(error)).toHaveLength(1);
    expect(commandsIn(error)).toEqual([]);
  }));

test("a state file that a kill has emptied stops synthesis, until its backup is restored", async () => {
  const objection = () => rig.synth().then(() => "", errorMessage);
  const state = readFileSync(rig.stateFile);
  writeFileSync(rig.stateFile, "");
  // So does a kill during the very first plan, which loses nothing.
  rmSync(`${rig.stateFile}.backup`);
  expect(await objection()).toBe("");

  writeFileSync(`${rig.stateFile}.backup`, state);
  await obey(await objection());

  expect(await objection()).toBe("");
  expect(readFileSync(rig.stateFile, "utf8")).toBe(String(state));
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
