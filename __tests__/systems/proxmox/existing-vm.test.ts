import { Lab } from "../../../lab";
import { resolveSite } from "../../../model/site/check";
import { UNKNOWN } from "../../../provider/protocol/types";
import { Session } from "../../../provider/session";
import { bootHostResource } from "../../../systems/boot-host/live/resources/boot-host";
import { nodeResource } from "../../../systems/okd/live/resources/node";
import { type Draft, sample } from "../../support/sites";

const site = sample("compact-kea-uefi");
const MAC = "02:00:00:AA:00:01";
const hardware = {
  cores: 4,
  cpu_type: "host",
  memory_mib: 8192,
  firmware: "bios",
  boot_order: ["scsi0", "net0"],
  datastore: "ssd",
  disks_gib: [120, 50],
  bridge: "vmbr0",
  vlan: null,
  mac: MAC,
};
const vm = {
  instance: "202",
  id: 202,
  name: "worker",
  proxmox_node: "pve1",
  proxmox: "pve",
  address: "vm.a",
  hardware,
};
const kubeconfig = "clusters: [{ cluster: { server: 'https://api.lab.example.com:6443' } }]";
const prior: Draft = { name: "worker", role: "worker", cluster: "lab", kubeconfig, allow_destroy: false, vm };

const outside = process.env;
let lab: Lab;
let addresses: string[];
let warnings: string[];

const onProxmox = (method: string, path: string, parameters = {}) =>
  lab.proxmox.call(method, `/nodes/pve1/qemu${path}`, parameters);

function context(): Draft {
  const provider = new Session({ proxmox: { pve: { endpoint: site.proxmox.endpoint, insecure: null } } } as Draft);
  provider.once(["state"], async () => addresses);
  provider.once(["resources"], async () => []);
  provider.once(["bootstrap", kubeconfig, undefined], async () => ({ state: "unknown" }));
  return { provider, memo: {}, warn: (summary: string) => warnings.push(summary) };
}

const change = (next: object, from = prior): Draft => ({
  prior: from,
  planned: { ...from, vm: { ...vm, ...next } },
  replace: new Set(),
});
const plan = (next: object = {}, from = prior) => nodeResource.plan!(change(next, from), context());
const planHardware = (next: object) => plan({ hardware: { ...hardware, ...next } });

beforeAll(async () => {
  lab = await Lab.start({ sites: [resolveSite(site)] });
  process.env = lab.env;
});
afterAll(async () => {
  process.env = outside;
  await lab.stop();
});
beforeEach(async () => {
  [addresses, warnings] = [[vm.address], []];
  await onProxmox("POST", "", {
    vmid: 202,
    name: "worker",
    cores: 4,
    cpu: "host",
    memory: 8192,
    scsi0: "ssd:120",
    scsi1: "ssd:50",
    net0: `virtio=${MAC},bridge=vmbr0`,
    start: true,
  });
});
afterEach(async () => {
  const path = `/nodes/${lab.proxmox.vms.get(202)!.host}/qemu/202`;
  await lab.proxmox.call("POST", `${path}/status/stop`);
  await lab.proxmox.call("DELETE", path);
});

test("an unchanged VM passes in silence, and a resize or a dropped disk with a warning", async () => {
  await plan();
  expect(warnings).toEqual([]);
  await planHardware({ cores: 6, disks_gib: [120] });
  expect(warnings).toEqual([
    "The resize of worker waits for a restart",
    "The disk scsi1 of worker (50 GiB) is unplugged at once, and not deleted",
  ]);
});

test("a larger disk with new cores is refused only while the VM runs", async () => {
  const next = { disks_gib: [200, 50], cores: 6 };
  await expect(planHardware(next)).rejects.toThrow("resize-in-two-steps");
  await onProxmox("POST", "/202/status/stop");
  await expect(planHardware(next)).resolves.toBeUndefined();
});

test("not even a stopped VM's disk shrinks", async () => {
  await onProxmox("POST", "/202/status/stop");
  await expect(planHardware({ disks_gib: [100, 50] })).rejects.toThrow("cannot shrink to 100");
});

test("a disk that was added by hand is wiped with its VM only for a new generation", async () => {
  const noDataDisks = { ...prior, vm: { ...vm, hardware: { ...hardware, disks_gib: [120] } } };
  const replacement = change({ instance: UNKNOWN }, noDataDisks);
  await expect(nodeResource.plan!(replacement, context())).rejects.toThrow("added by hand: scsi1 (50 GiB)");

  replacement.planned.generation = 2;
  await nodeResource.plan!(replacement, context());
  expect(warnings).toEqual([expect.stringContaining("goes with a disk that was added by hand: scsi1")]);
});

test.each<Draft>([nodeResource, bootHostResource])(
  "$declaration.type neither overwrites nor destroys a guest that has inherited its VM's id",
  async (resource) => {
    await onProxmox("PUT", "/202/config", { name: "mail", net0: "virtio=BC:24:11:00:00:99,bridge=vmbr0" });
    const refusal = {
      message: expect.stringContaining("now belongs to mail"),
      remedy: expect.stringMatching(/state rm 'vm.a'$/),
    };
    await expect(resource.plan(change({}), context())).rejects.toMatchObject(refusal);
    await expect(resource.planDelete(prior, context())).rejects.toMatchObject(refusal);

    addresses = [];
    await expect(resource.planDelete(prior, context())).resolves.toBeUndefined();
  },
);
