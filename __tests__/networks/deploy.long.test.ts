/** A site with every kind of node network, through the real Terraform. */
import { writeFileSync } from "node:fs";
import { doctor, lines } from "../checks/look";
import { useDeployedSite } from "../support/installed";
import { withNetworks } from "../support/networks";
import { until } from "../support/rig";
import type { Draft } from "../support/sites";

const site = useDeployedSite(withNetworks());
const interfaces = (name: string) => site.lab.machines.get(name).interfaces.map(({ ip, mtu }) => `${ip} ${mtu}`);
const vm = (name: string) => [...site.lab.proxmox.vms.values()].find((each) => each.name.startsWith(`${name}.`))!;

test("each machine has its MTUs and addresses, a VM boots from its first port, and nothing is left to do", async () => {
  expect(interfaces("master-0")).toEqual(["192.168.50.11 1450"]);
  expect(interfaces("worker-0")).toEqual(["192.168.50.21 1450", "10.42.0.21 1500", "10.41.0.21 9000"]);
  expect(interfaces("trunk")).toEqual(["192.168.50.31 1450", "10.42.0.31 1500", "10.41.0.31 9000"]);
  expect(interfaces("bonded")).toEqual(["192.168.50.32 1450", "10.41.0.32 9000"]);
  expect(interfaces("native")).toEqual(["192.168.50.34 1450", "10.42.0.34 1450"]);
  expect(vm("boot-host").nics).toMatchObject([{ mtu: 1450 }]);
  expect(vm("worker-0").nics).toMatchObject([
    { bridge: "vmbr0", mtu: 1450 },
    { bridge: "vmbr2", vlan: 42 },
    { bridge: "vmbr1", vlan: 41, mtu: 9000 },
  ]);
  expect(vm("worker-0").bootOrder).toEqual(["scsi0", "net0"]);
  expect(site.lab.machines.get("worker-0").files["/etc/default/nodeip-configuration"]).toBe(
    "NODEIP_HINT=192.168.50.0\n",
  );
  // A machine runs only once its serving request, which names its further addresses, has been approved.
  await until(() => [...site.lab.machines].every(({ stage }) => stage === "running"));
  expect((await site.rig.plan()).summary).toEqual([]);
});

test("doctor holds each network against its bridge", async () => {
  const [host] = site.lab.proxmox.hosts.values();
  const { bridges } = host;
  expect(lines(await doctor(site.rig)).filter((line) => /bridge/.test(line))).toEqual([]);

  host.bridges = [
    { name: "vmbr0", vlanAware: true, mtu: 1400 },
    { name: "vmbr1", vlanAware: true, vlans: "2-40" },
  ];
  const { findings } = await doctor(site.rig).finally(() => (host.bridges = bridges));
  expect(findings.filter(({ rule }) => /bridge/.test(rule)).map(({ path, message }) => `${path}: ${message}`)).toEqual([
    "networks.backup.bridge: pve has no bridge vmbr2.",
    "networks.storage.vlan: vmbr1 on pve carries the VLANs 2-40, and not 41.",
    "network.mtu: vmbr0 on pve has an MTU of 1400, so no VM starts there with 1450.",
    "networks.storage.mtu: vmbr1 on pve has an MTU of 1500, so no VM starts there with 9000.",
  ]);
});

test("a new machine MTU is refused, even where the cluster may be destroyed", async () => {
  const { rig } = site;
  rig.site = { ...withNetworks(), allowDestroy: true };
  rig.site.network.mtu = 1500;
  expect(await rig.tryPlan()).toMatchObject({
    status: 1,
    text: expect.stringMatching(/network.mtu from 1450 to 1500. \[machine-mtu\].* once, at install.* Keep it at 1450/),
  });
});

test("a further address is refused on an installed node, and comes with a new generation", async () => {
  const { rig } = site;
  rig.site = withNetworks();
  rig.site.workers.nodes["worker-1"] = { ip: "192.168.50.22", addresses: { storage: "10.41.0.22" } };
  expect(await rig.tryPlan()).toMatchObject({
    status: 1,
    text: expect.stringMatching(/addresses of worker-1\S+ from none to storage 10.41.0.22.*\[node-network\].* to 2 /),
  });

  rig.site.workers.nodes["worker-1"].generation = 2;
  await rig.apply();
  expect(interfaces("worker-1")).toEqual(["192.168.50.22 1450", "10.41.0.22 9000"]);
});

test("a site may state the MTU that its VMs were given by hand, and no other", async () => {
  const { rig, lab } = site;
  // This makes the state that of a cluster which was installed without network.mtu.
  const state = rig.state();
  const admissions = state.resources.filter(({ type }: Draft) => type === "okdsite_admission");
  for (const { attributes } of admissions.flatMap(({ instances }: Draft) => instances))
    if (attributes.vm) attributes.network.mtu = null;
  writeFileSync(rig.stateFile, JSON.stringify(state));
  expect((await rig.plan()).summary.filter((line) => !line.startsWith("update okdsite_"))).toEqual([]);

  const master = vm("master-0");
  await lab.proxmox.call("PUT", `/nodes/pve/qemu/${master.id}/config`, {
    net0: master.config.net0!.replace("mtu=1450", "mtu=1400"),
  });
  expect((await rig.tryPlan()).text).toMatch(/network.mtu from none to 1450. \[machine-mtu\]/);
});
