import fc from "fast-check";
import { checkSite } from "../../model/site/check";
import { fromAgentConfig, fromInstallConfig } from "../../model/site/from-install-config";
import { starterSite } from "../../model/site/starter";
import type { Draft } from "../support/sites";
import { KEY } from "./support";

const INSTALL = { baseDomain: "example.com", metadata: { name: "okd" }, sshKey: KEY, platform: { none: {} } };
const mac = (number: number) => `3c:ec:ef:00:00:${number}`;
const port = (name: string, ip: string, more = {}) => ({
  name,
  ipv4: { address: [{ ip, "prefix-length": 24 }] },
  ...more,
});
const host = (number: number, more = {}) => ({
  hostname: `Node${number}.okd.example.com`,
  interfaces: [{ name: "eno1", macAddress: mac(number).toUpperCase() }],
  rootDeviceHints: { deviceName: "/dev/nvme0n1" },
  networkConfig: {
    interfaces: [port("eno1", `10.1.0.${number}`)],
    routes: { config: [{ destination: "0.0.0.0/0", "next-hop-address": "10.1.0.254" }] },
    "dns-resolver": { config: { server: ["10.1.0.254"] } },
  },
  ...more,
});

function carried(agent: object, install: object = {}) {
  const { answers, repaired, toDo } = fromAgentConfig({ ...agent }, fromInstallConfig({ ...INSTALL, ...install }));
  const endpoints = { proxmoxEndpoint: "https://10.1.0.2:8006", opnsenseEndpoint: "https://10.1.0.254:8443" };
  return { site: starterSite({ ...answers, ...endpoints }) as Draft, notes: [...repaired, ...toDo].join("\n") };
}

test("whole hosts give a valid site, with the rendezvous host in the control plane", () => {
  const hosts = [10, 11, 12, 13, 14].map((number) => host(number));
  const { site, notes } = carried({ hosts, rendezvousIP: "10.1.0.14", additionalNTPSources: ["10.1.0.254"] });

  expect(checkSite(site).findings).toEqual([]);
  expect(site.network).toMatchObject({ cidr: "10.1.0.0/24", gateway: "10.1.0.254", ntpServers: ["10.1.0.254"] });
  expect(Object.keys(site.controlPlane.nodes)).toEqual(["node10", "node11", "node14"]);
  expect(site.workers.nodes.node12).toEqual({
    ip: "10.1.0.12",
    mac: mac(12),
    bareMetal: true,
    installDisk: "/dev/nvme0n1",
  });
  expect(notes).toContain("check that choice");
  expect(notes).not.toContain("declares no workers");
});

const TWO_PORTS = [
  { name: "eno1", macAddress: mac(20) },
  { name: "eno2", macAddress: mac(21) },
];

test.each<[object, object, string]>([
  [{ rootDeviceHints: { wwn: "0x5000C500A1B2C3D4" } }, { installDisk: "/dev/disk/by-id/wwn-0x5000c500a1b2c3d4" }, ""],
  [{ rootDeviceHints: { minSizeGigabytes: 200 } }, { installDisk: "<fill in>" }, "names no device"],
  [{ rootDeviceHints: { deviceName: "/dev/vda", model: "x" } }, { installDisk: "/dev/vda" }, "only deviceName"],
  [{ interfaces: TWO_PORTS, networkConfig: { interfaces: [port("eno2", "10.1.0.9")] } }, { mac: mac(21) }, ""],
  [
    { interfaces: TWO_PORTS, networkConfig: { interfaces: [port("bond0", "10.1.0.9", { type: "bond" })] } },
    { mac: "<fill in>", ip: "10.1.0.9" },
    "bonds, VLANs",
  ],
  [
    { networkConfig: { interfaces: [port("eno1", "10.1.0.9"), port("eno2", "10.2.0.9")] } },
    { ip: "<fill in>" },
    "no single address",
  ],
  [{ bmc: { password: "hunter2" } }, { ip: "10.1.0.10" }, "hosts.0.bmc was left out"],
])("a host with %j", (more, node, note) => {
  const { site, notes } = carried({ hosts: [host(10, more)] });
  expect([site.controlPlane.nodes.node10, notes]).toMatchObject([node, expect.stringContaining(note)]);
  expect(JSON.stringify([site, notes])).not.toContain("hunter2");
});

test("no host is lost to a repeated name, and an address is not guessed", () => {
  const hosts = [10, 11, 12].map((number) => host(number, { hostname: "master-0", networkConfig: undefined }));
  const { site, notes } = carried({ hosts, rendezvousIP: "10.1.0.50" });
  expect(Object.keys(site.controlPlane.nodes)).toEqual(["master-0", "master-1", "master-2"]);
  expect(notes).toMatch(/does not say whose.*Several hosts are named master-0/s);
});

test("the hosts of the platform baremetal are carried over too", () => {
  const hosts = [{ name: "iron", role: "worker", bootMACAddress: mac(30), bootMode: "legacy" }];
  const { site } = carried({}, { platform: { baremetal: { hosts } } });
  expect(site.workers.nodes).toMatchObject({ iron: { mac: mac(30), firmware: "bios", bareMetal: true } });
});

test("a field of any kind gives a site, not a crash", () => {
  const paths =
    "hostname role interfaces rootDeviceHints networkConfig.interfaces.ipv4.address networkConfig.routes.config";
  const field = fc.tuple(fc.constantFrom(...paths.split(" ")), fc.jsonValue({ maxDepth: 2 }));
  fc.assert(
    fc.property(field, ([path, value]) => {
      const more = path.split(".").reduceRight<unknown>((inner, key) => ({ [key]: inner }), value) as object;
      expect(Object.keys(carried({ hosts: [host(10, more), value] }).site.controlPlane.nodes)).not.toEqual([]);
    }),
    { seed: 6, numRuns: 60 },
  );
});
