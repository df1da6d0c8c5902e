/** Without DHCP, each machine starts from its ISO, and gets its whole network from the boot host. */
import { eventually } from "../lab/by-hand";
import { useInstalledSite } from "../support/installed";
import { withNetworks } from "../support/networks";

const { network, networks, workers } = withNetworks();
const site = useInstalledSite("opnsense-3x2", { dhcp: "none", network, networks, workers });

test("bonds, VLANs, MTUs and further addresses are there after the install, and after a restart", async () => {
  const { machines } = site.lab;
  const read = () =>
    site.topology.workers.map(({ name }) => [
      name,
      ...machines.get(name).interfaces.map(({ ip, mtu }) => `${ip} ${mtu}`),
    ]);
  const expected = [
    ["bonded", "192.168.50.32 1450", "10.41.0.32 9000"],
    ["native", "192.168.50.34 1450", "10.42.0.34 1450"],
    ["tagged", "192.168.50.33 1450"],
    ["trunk", "192.168.50.31 1450", "10.42.0.31 1500", "10.41.0.31 9000"],
    ["worker-0", "192.168.50.21 1450", "10.42.0.21 1500", "10.41.0.21 9000"],
    ["worker-1", "192.168.50.22 1450"],
  ];
  expect(read()).toEqual(expected);

  const restarted = site.topology.workers.map(({ name }) => machines.get(name));
  for (const machine of restarted) {
    machine.powerOff();
    machine.interfaces = [];
    machine.powerOn();
  }
  await eventually(() => expect(restarted.filter(({ stage }) => stage !== "running")).toEqual([]));
  expect(read()).toEqual(expected);
});

test("a bond does not come up again once the file that names its port is gone", async () => {
  const machine = site.lab.machines.get("trunk");
  delete machine.files["/etc/systemd/network/10-okd-site-port1.link"];
  machine.powerOff();
  machine.powerOn();
  await eventually(() => expect(machine.stall).toMatch(/port1, which it does not have/));
});

test("Proxmox starts no VM whose MTU is above its bridge's", async () => {
  const [host] = site.lab.proxmox.hosts.values();
  await site.hand.power("worker-0", "stop");
  host.bridges.find(({ name }) => name === "vmbr1")!.mtu = undefined;
  await expect(site.hand.power("worker-0", "start")).rejects.toThrow(/net2: MTU '9000' is bigger .* '1500'/);
});
