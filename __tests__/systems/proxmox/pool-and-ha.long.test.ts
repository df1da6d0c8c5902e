/** With OKD_SITE_LAB_PROXMOX_PROVIDER, this runs the real bpg/proxmox. */
import { TerraformStack } from "cdktf";
import { ClusterVm, type ClusterVmProps } from "../../..";
import { FOREIGN_VM_ID } from "../../../lab/surroundings/hypervisor";
import { ProxmoxClient } from "../../../systems/proxmox/live/client";
import { spreadSite } from "../../checks/proxmox-cases";
import { Rig } from "../../support/rig";

let rig: Rig;
const original = { ...process.env };
beforeAll(async () => void (rig = await Rig.start(spreadSite())));
afterAll(() => ((process.env = original), rig.stop()));

function declare(vms: Record<string, Partial<ClusterVmProps>>) {
  rig.build = (app) => {
    const stack = new TerraformStack(app, rig.stack);
    for (const [name, props] of Object.entries(vms))
      new ClusterVm(stack, name, {
        name,
        proxmoxNode: "pve1",
        datastore: "ceph-vm",
        bridge: "vmbr0",
        pool: "okd",
        ha: true,
        ...props,
      });
  };
}

test("a VM on its own gets its pool, its devices and its HA entry, and loses only what is ours", async () => {
  const { proxmox } = rig.lab;
  const vms = {
    gpu: { vmId: 201, pciDevices: ["a4000"] },
    local: { vmId: 202, datastore: "local" },
    theirs: { vmId: 203, ha: false },
  };
  proxmox.host("pve1").storages.get("local")!.content.push("images");
  declare(vms);
  const first = await rig.apply();
  expect(first.text).toContain("local stays out of HA, since no other host shares local.");
  expect([...proxmox.ha.keys()]).toEqual([201]);
  expect(proxmox.vms.get(201)).toMatchObject({ pool: "okd", running: true });
  expect(proxmox.vms.get(201)!.config.hostpci0).toMatch(/^(?=.*mapping=a4000)(?=.*pcie=1)(?=.*rombar=1)/);
  expect((await rig.plan()).summary).toEqual([]);

  // HA acts after its task has ended, so the client must wait for the VM itself.
  process.env = { ...rig.env };
  const [client, summary] = [new ProxmoxClient({}), { vmid: 201, node: "pve1", type: "qemu", status: "running" }];
  await client.shutDown(summary);
  expect(proxmox.vms.get(201)!.running).toBe(false);
  await client.start(summary);
  expect(proxmox.vms.get(201)!.running).toBe(true);
  process.env = { ...original };

  await proxmox.call("DELETE", "/cluster/ha/resources/vm:201");
  await proxmox.call("POST", "/cluster/ha/resources", { sid: "vm:203", comment: "by hand" });
  proxmox.pools.add("other");
  proxmox.privileges["/pool/other"] = ["Pool.Allocate", "Pool.Audit"];
  declare({ ...vms, gpu: { ...vms.gpu, pool: "other" }, theirs: { vmId: 203 } });
  await rig.apply();
  expect(proxmox.vms.get(201)!.pool).toBe("other");
  expect(Object.fromEntries(proxmox.ha)).toMatchObject({ 201: { state: "started" }, 203: { comment: "by hand" } });

  declare({ gpu: { ...vms.gpu, pool: undefined, ha: false }, theirs: vms.theirs });
  await rig.apply();
  expect([...proxmox.ha.keys()]).toEqual([203]);
  expect([...proxmox.vms.values()].map(({ id, running, pool }) => [id, running, pool]).sort()).toEqual([
    [201, true, "other"],
    [203, true, "okd"],
    [FOREIGN_VM_ID, false, undefined],
  ]);
});
