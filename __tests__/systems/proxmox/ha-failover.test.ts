import { NOT_DEPLOYED } from "../../../checks/survey/deployment";
import { ProxmoxClient } from "../../../systems/proxmox/live/client";
import { doctor, lines, status } from "../../checks/look";
import { spreadSite } from "../../checks/proxmox-cases";
import { Rig } from "../../support/rig";

test("after a failover, a VM is checked where HA runs it, and two members on one host are named", async () => {
  const site = spreadSite();
  delete site.workers.pciDevices;
  const rig = await Rig.start(site, { engine: false });
  try {
    const { proxmox } = rig.lab;
    const { fqdn, vm } = rig.topology.masters[2];
    await proxmox.call("POST", "/nodes/pve1/qemu", { vmid: vm!.id, name: fqdn });
    await proxmox.call("POST", "/cluster/ha/resources", { sid: `vm:${vm!.id}`, state: "stopped" });
    proxmox.host("pve3").online = false;
    proxmox.samples.take();

    const deployment = () => ({ ...NOT_DEPLOYED, install: { bootstrapping: false, boot_deadline: "" } });
    expect((await doctor(rig, { deployment })).passed).toContain("host-offline");
    expect(lines({ findings: (await status(rig, { deployment })).drift })).toEqual([
      expect.stringContaining("master-2 has been moved to pve1, which now runs 2 of the 3"),
    ]);
  } finally {
    await rig.stop();
  }
});

test("a start is followed to the host on which HA carries it out", async () => {
  const rig = await Rig.start(spreadSite(), { engine: false });
  const original = process.env;
  process.env = { ...rig.lab.env };
  try {
    const { proxmox } = rig.lab;
    await proxmox.call("POST", "/nodes/pve1/qemu", { vmid: 300, name: "roaming" });
    await proxmox.call("POST", "/cluster/ha/resources", { sid: "vm:300", state: "stopped" });
    rig.lab.requestHook = ({ path }) => void (path.includes("hastart") && proxmox.migrate(300, "pve2"));

    await new ProxmoxClient({}).start({ vmid: 300, node: "pve1", type: "qemu", status: "stopped" });

    expect(proxmox.vms.get(300)).toMatchObject({ host: "pve2", running: true });
  } finally {
    process.env = original;
    await rig.stop();
  }
});
