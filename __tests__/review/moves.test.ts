import { type Edit, lines, resource, reviewEdit, reviewPlan } from "./support";

test.each<[string, RegExp, Edit]>([
  [
    "low: moves the disks of worker-0: datastore local-lvm → ceph",
    /^It keeps running\.$/,
    (site) => (site.workers.datastore = "ceph"),
  ],
  [
    "disruptive: moves the disks of the boot host: datastore local-lvm → ceph",
    /it is shut down, moved and started again/,
    (site) => (site.proxmox.datastore = "ceph"),
  ],
  [
    "disruptive: migrates master-0: Proxmox host pve → pve2",
    /equal CPUs on both hosts. Otherwise it is drained/,
    (site) => (site.proxmox.node = "pve2"),
  ],
])("two site files: %s", (line, effect, edit) => {
  const report = reviewEdit(edit);
  expect(report.changes[lines(report).indexOf(line)]?.details[0]).toMatch(effect);
  expect([report.risk === "destructive", report.notes.join()]).toEqual([false, expect.not.stringContaining("refuse")]);
});

test("a plan that only puts a moved node back into service says so", () => {
  const address = "proxmox_virtual_environment_vm.a";
  const values = { name: "a", node_name: "pve", disk: [{ interface: "scsi0", datastore_id: "ssd" }] };
  const node = { name: "a", vm: { address, proxmox_node: "pve", hardware: { datastore: "ssd" } }, cold_move: null };
  const misplaced = { host: null, disks: {}, unfinished: true };
  const report = reviewPlan([
    resource(address, "no-op", { before: values, after: values }),
    resource("okdsite_node.a", "update", { before: { ...node, misplaced }, after: { ...node, misplaced: null } }),
  ]);
  expect(lines(report)).toEqual([`disruptive: finishes the interrupted move of the VM a (${address})`]);
});
