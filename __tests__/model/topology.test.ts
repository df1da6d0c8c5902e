import { listDnsEntries, listPools } from "../../model/services";
import { resolveSite } from "../../model/site/check";
import { deriveIdentity, listMachines } from "../../model/topology";
import { listPassRules } from "../../systems/opnsense/site";
import { withWorkers } from "../support/sites";
import { type Edits, METAL, siteWith } from "./support";

const derived = (edits: Edits = {}) => resolveSite(siteWith(edits));
const sizes = (edits: Edits) =>
  Object.fromEntries(
    listMachines(derived(edits)).map(({ name, vm }) => [name, `${vm?.cores} ${vm?.memoryMiB} ${vm?.diskGiB}`]),
  );

test("the defaults of a site that gives only what it must", () => {
  const topology = derived({ "network.ingressVip": undefined, workers: undefined });
  expect(topology.site).toMatchObject({
    network: { clusterCidr: "10.128.0.0/14", hostPrefix: 23, serviceCidr: "172.30.0.0/16", ntpServers: [] },
    proxmox: { cpuType: "host", firmware: "bios", insecure: false, imageDatastore: "local" },
    opnsense: { insecure: false, adopt: false },
    dns: "opnsense",
    dhcp: "dnsmasq",
    loadBalancer: "opnsense",
    installAttempt: 1,
    allowDestroy: false,
  });
  expect(topology).toMatchObject({
    domain: "prod02.example.com",
    ingressVip: "192.168.50.10",
    dnsServers: ["192.168.50.1"],
    mastersSchedulable: true,
    bootUrl: "http://192.168.50.5",
    tftpServer: undefined,
  });
});

test("a size comes from the node, then from its pool, then from OKD's recommendation", () => {
  const edits = {
    "controlPlane.nodes": { solo: "192.168.50.11" },
    "workers.cores": 6,
    "workers.nodes.worker-1": { ip: "192.168.50.22", cores: 2, diskGiB: 200 },
  };
  expect(sizes(edits)).toEqual({
    "boot-host": "1 1024 16",
    bootstrap: "4 16384 120",
    solo: "8 16384 120",
    "worker-0": "6 8192 120",
    "worker-1": "2 8192 200",
  });
  expect(sizes({})["master-0"]).toBe("4 16384 120");
});

test("a physical machine has no VM, boots by UEFI, and makes the boot host serve TFTP", () => {
  const { workers, tftpServer } = derived({ "workers.nodes.metal": METAL });
  expect(workers[0]).toMatchObject({ name: "metal", vm: undefined, firmware: "uefi", installDisk: "/dev/nvme0n1" });
  expect(tftpServer).toBe("192.168.50.5");
});

describe("ids and MACs", () => {
  // From `printf NAME | sha256sum`. Changing the derivation would replace every VM of every site.
  test("are fixed for good", () => {
    expect(deriveIdentity("master-0.prod02.example.com")).toEqual({ mac: "02:c0:b2:75:89:18", vmId: 558408965 });
  });

  test("do not follow the address or the spelling, and yield to given ones", () => {
    const [moved, given] = derived({
      name: "PROD02.",
      "controlPlane.nodes": { "Master-0": "192.168.50.99", z: { ip: "192.168.50.98", vmId: 200, mac: METAL.mac } },
    }).masters;
    expect({ mac: moved!.mac, vmId: moved!.vm!.id }).toEqual(deriveIdentity("master-0.prod02.example.com"));
    expect([given!.mac, given!.vm!.id]).toEqual([METAL.mac, 200]);
  });

  test("differ between two large sites with the same node names", () => {
    const machines = ["one", "two"].flatMap((name) => listMachines(resolveSite({ ...withWorkers(200), name })));
    expect(new Set(machines.map(({ mac }) => mac)).size).toBe(410);
    expect(new Set(machines.map(({ vm }) => vm!.id)).size).toBe(410);
  });
});

test.each([
  [{}, "worker-0 worker-1"],
  [{ workers: undefined }, "master-0 master-1 master-2"],
  [{ "controlPlane.schedulable": true }, "master-0 master-1 master-2 worker-0 worker-1"],
  [{ "controlPlane.nodes": { solo: "192.168.50.11" } }, "solo worker-0 worker-1"],
])("with %j, ingress goes to %s", (edits, members) => {
  const ingress = listPools(derived(edits)).filter(({ vip }) => vip === "192.168.50.6");
  expect(ingress.map((pool) => `${pool.port} ${pool.members.map(({ name }) => name).join(" ")}`)).toEqual([
    `443 ${members}`,
    `80 ${members}`,
  ]);
});

test("someone else's load balancer keeps its own reverse name", () => {
  expect(listDnsEntries(derived({ loadBalancer: "external" }))[0]).toEqual({
    name: "api",
    ip: "192.168.50.10",
    ptr: false,
  });
});

test("other networks get the API and ingress, and never port 22623", () => {
  const rules = listPassRules(derived({ "opnsense.clients": [{ interface: "opt1", cidr: "10.1.0.0/24" }] }));
  const portsFrom = (cidr: string) => rules.filter(({ source }) => source === cidr).map(({ port }) => port);
  expect(portsFrom("10.1.0.0/24")).toEqual([6443, 443, 80]);
  expect(portsFrom("192.168.50.0/24")).toEqual([6443, 22623, 443, 80, 53]);
});
