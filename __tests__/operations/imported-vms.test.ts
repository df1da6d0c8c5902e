import { completeImportedVms } from "../../operations/recovery/imported-vms";
import type { Draft } from "../support/sites";

test("a recovered state leaves out a disk that was added by hand, so that no deploy unplugs it", () => {
  const type = "proxmox_virtual_environment_vm";
  const attributes = { disk: [{ interface: "scsi0" }, { interface: "scsi7" }] };
  const stack: Draft = { resource: { [type]: { a: { disk: [{ interface: "scsi0" }] } } } };
  const found: Draft = { clusters: [{ nodes: [{ vm: { address: `${type}.a` }, found: { config: {} } }] }], hosts: [] };
  completeImportedVms({ resources: [{ type, name: "a", instances: [{ attributes }] }] }, stack, found);
  expect(attributes.disk).toEqual([{ interface: "scsi0" }]);
});
