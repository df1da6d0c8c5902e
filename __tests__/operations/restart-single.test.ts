import { STOPPED } from "../../operations/power/marks";
import { restartNodes } from "../../operations/restart";
import type { NodeVm, RestartNode } from "../../operations/restart/machines";
import { useInstalledSite } from "../support/installed";
import { interruptAtEveryRequest, isWrite } from "../support/interrupt";

const site = useInstalledSite("single-node");

function restart(signal: AbortSignal, changes: Partial<NodeVm> = {}) {
  const [{ fqdn, name, ip, mac, vm }] = site.topology.masters;
  const machine = { id: vm!.id, name, proxmox_node: vm!.proxmoxNode, hardware: { mac }, ...changes } as NodeVm;
  const nodes: RestartNode[] = [{ name: fqdn, role: "master", ip, vm: machine }];
  const minutes = { drain: 0.5, ready: 0.5 };
  const context = { client: site.kubernetes, proxmox: () => site.proxmox, minutes, signal, report: () => {}, nodes };
  return restartNodes(context, nodes);
}

test("a single node is not drained, and a second run starts it although its API is gone", async () => {
  const { lab } = site;
  const interrupted = await interruptAtEveryRequest({
    at: isWrite,
    run: restart,
    check() {
      expect(lab.machines.get("node-0").stage).toBe("running");
      expect(JSON.stringify(lab.cluster().nodes)).not.toMatch(/okd-site.invalid|unschedulable/);
    },
  });
  expect(interrupted.map((line) => line.replace(/ .*\/(\w+)$|\s.*/, " $1").trim())).toEqual([
    "PATCH",
    "POST shutdown",
    "POST start",
    "PATCH",
  ]);
});

test("another guest under the node's VM id is left alone", async () => {
  const from = site.lab.events.length;
  const { vmid } = (await site.proxmox.vms()).find(({ name }) => name === "nas")!;
  await expect(restart(new AbortController().signal, { id: vmid })).rejects.toThrow(/belongs to nas.*vm-id-taken/);
  expect(site.lab.events.slice(from)).toEqual([]);
});

test("a cluster that stop has shut down is left to start", async () => {
  await STOPPED.write(site.kubernetes, site.topology.masters[0].fqdn, { at: Date.now() });
  await expect(restart(new AbortController().signal)).rejects.toThrow(/not back from `okd-site stop`/);
});
