import { writeFileSync } from "node:fs";
import { generateKeyPair, withSsh } from "../../net/ssh";
import { renderAccessFiles } from "../../systems/boot-host";
import { listen } from "../net/ssh/hosts";
import { Rig } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { eventsDuring, readyNodes } from "../support/world";

const [first, second] = [generateKeyPair(), generateKeyPair()];
let rig: Rig;
const host = () => rig.lab.bootHost()!;

beforeAll(async () => {
  const site = { ...sample("single-node"), sshKey: first.publicKey };
  // This gives the lab a second Proxmox host.
  site.bootstrap.proxmoxNode = "pve2";
  rig = await Rig.start(site);
});
afterAll(() => rig.stop());

async function logIn({ privateKey }: typeof first): Promise<string> {
  const target = await listen((socket) => host().acceptSsh(socket));
  return withSsh({ ...target, privateKey }, async ({ hostKey }) => hostKey);
}

function removeAccessFiles(): void {
  for (const path of Object.keys(renderAccessFiles())) host().files.delete(path);
}

async function migrateAndRestart(to: string): Promise<void> {
  const { proxmox } = rig.lab;
  const { id } = rig.topology.bootVm!.vm;
  proxmox.migrate(id, to);
  for (const action of ["stop", "start"]) await proxmox.call("POST", `/nodes/${to}/qemu/${id}/status/${action}`);
}

test("an image that takes a quarter of an hour arrives, unless timeouts says otherwise", async () => {
  rig.lab.proxmox.downloadSeconds = 900;
  rig.site.timeouts = { imageMinutes: 10 };
  expect((await rig.tryApply()).text).toContain("timeout while waiting for task");

  delete rig.site.timeouts;
  await rig.install();

  expect(await logIn(first)).toBe(rig.attributes("okdsite_boot_host").host_key);
});

test("a boot host of 0.1.0 gets the keys in place and without a package mirror, and an old key leaves", async () => {
  removeAccessFiles();
  const state = rig.state();
  for (const { attributes } of state.resources.flatMap(({ instances }: Draft) => instances)) {
    delete attributes.authorized_keys;
    delete attributes.upload_timeout;
  }
  writeFileSync(rig.stateFile, JSON.stringify(state));
  const [before, commands] = [host(), host().commandLog.length];

  const { text } = await rig.apply();

  expect(text).toContain("0 added, 1 changed, 0 destroyed");
  expect(host()).toBe(before);
  expect(await logIn(first)).toBe(before.hostKeyFingerprint);

  rig.site.sshKey = second.publicKey;
  await rig.apply();

  expect(await logIn(second)).toBe(before.hostKeyFingerprint);
  await expect(logIn(first)).rejects.toThrow("refused the SSH login");
  expect(host().commandLog.slice(commands).join()).not.toContain("apt-get");
});

test("after a migration and a restart it is the same host, and no plan replaces it", async () => {
  const [before, hostKey] = [host(), host().hostKeyFingerprint];
  await migrateAndRestart("pve2");
  expect((await rig.tryPlan()).text).toMatch(/moves back from pve2 to pve.*proxmoxNode/);

  rig.site.bootHost.proxmoxNode = "pve2";
  const { text } = await rig.apply();

  expect(text).not.toContain("could not be checked");
  expect(host()).toBe(before);
  expect(await logIn(second)).toBe(hostKey);
});

test("a changed host key stops a new worker, and the remedy lets it join", async () => {
  removeAccessFiles();
  await migrateAndRestart("pve");
  rig.site.bootHost.proxmoxNode = "pve";
  rig.site.controlPlane.schedulable = true;
  rig.site.workers = { nodes: { "worker-0": "192.168.60.21" } };

  const { status, text } = await rig.tryApply();
  expect(status).toBe(1);
  expect(text).toMatch(/Error: \S+ presented the SSH host key .* raise bootHost\.generation/);

  rig.site.bootHost.generation = 2;
  const events = await eventsDuring(rig, () => rig.apply());

  expect(events.filter((event) => event.startsWith("vm-destroyed"))).toEqual([expect.stringContaining("boot")]);
  expect(readyNodes(rig)).toEqual(["node-0", "worker-0"]);
  expect(await logIn(second)).toBe(rig.attributes("okdsite_boot_host").host_key);
});
