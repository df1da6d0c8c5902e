import { useInstalledSite } from "../../support/installed";
import { interruptAtEveryRequest } from "../../support/interrupt";

const site = useInstalledSite("single-node");

test("a VM is shut down and started once, wherever the first try was cut off", async () => {
  const { proxmox, lab } = site;
  const vm = (await proxmox.vms()).find(({ name }) => name === "node-0")!;
  let from = 0;
  const interrupted = await interruptAtEveryRequest({
    prepare: async () => {
      await proxmox.start(vm);
      from = lab.events.length;
    },
    run: (signal) => proxmox.shutDown(vm, { signal }),
    check: async () => {
      expect(lab.events.slice(from).filter(({ kind }) => kind.startsWith("vm-"))).toMatchObject([
        { kind: "vm-stopped" },
      ]);
      expect(await proxmox.isRunning(vm)).toBe(false);
    },
  });
  expect(interrupted).toContain(`POST /api2/json/nodes/${vm.node}/qemu/${vm.vmid}/status/shutdown`);
});
