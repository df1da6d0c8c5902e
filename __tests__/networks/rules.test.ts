import { resolveSite } from "../../model/site/check";
import { renderFiles } from "../../systems/external/rendered-files";
import { type Edits, METAL, brief, findingsWith, siteWith } from "../model/support";
import { NETWORKS, WORKERS } from "../support/networks";

const W0 = "workers.nodes.worker-0";
const vm = (keys: object): Edits => ({ networks: NETWORKS, [W0]: { ip: "192.168.50.21", ...keys } });
const metal = (keys: object): Edits => ({ networks: NETWORKS, [W0]: { ...METAL, ...keys } });
const storage = (ip = "10.41.0.21") => ({ addresses: { storage: ip } });
const OTHER = "3c:ec:ef:00:00:02";

test.each<[Edits, ...string[]]>([
  [{ networks: NETWORKS, "network.mtu": "1450", "workers.nodes": WORKERS }],
  [{ "network.mtu": 675 }, "value-range network.mtu"],
  [{ "network.mtu": 65_521 }, "value-range network.mtu"],
  [{ networks: { Storage: NETWORKS.storage } }, "name networks.Storage"],
  [{ networks: { a: { cidr: "192.168.0.0/16" } } }, "network-overlap networks.a.cidr"],
  [{ networks: { a: { cidr: "10.129.0.0/24" } } }, "network-overlap networks.a.cidr"],
  [{ networks: { a: { cidr: "100.64.1.0/24" } } }, "network-reserved networks.a.cidr"],
  [{ ...vm(storage()), "networks.storage.cidr": "10.41.0.5/24" }, "cidr networks.storage.cidr"],
  [{ ...vm(storage()), "networks.storage.cidr": undefined }, "missing-key networks.storage.cidr"],
  [{ ...vm(storage()), "networks.storage.bridge": undefined }, "missing-key networks.storage.bridge"],
  [{ ...vm(storage()), "networks.storage.bridge": "a b" }, "identifier networks.storage.bridge"],
  [{ ...metal({ ...storage(), vlan: 40 }), "networks.storage.bridge": undefined }],
  [vm({ addresses: { storag: "10.41.0.21" } }), `further-network ${W0}.addresses.storag`],
  [vm({ addresses: { constructor: "10.41.0.21" } }), `further-network ${W0}.addresses.constructor`],
  [vm({ addresses: ["10.41.0.21"] }), `value-type ${W0}.addresses`],
  [vm(storage("10.41.0.21/24")), `address ${W0}.addresses.storage`],
  [vm(storage("10.41.1.21")), `address-outside-network ${W0}.addresses.storage`],
  [vm(storage("10.41.0.255")), `address-reserved ${W0}.addresses.storage`],
  [{ ...vm(storage()), bootstrap: { ip: "192.168.50.14", ...storage() } }, `address-duplicate ${W0}.addresses.storage`],
  [{ ...vm(storage()), "network.ntpServers": ["10.41.0.21"] }, `address-duplicate ${W0}.addresses.storage`],
  // The same range under a second name is how nodes move to other settings one at a time.
  [{ ...vm(storage()), "networks.next": NETWORKS.storage }],
  [
    { ...vm({ addresses: { storage: "10.41.0.21", next: "10.41.0.22" } }), "networks.next": NETWORKS.storage },
    `further-network ${W0}.addresses.storage`,
  ],
  [vm({ macs: { storage: OTHER } }), `ignored-key? ${W0}.macs.storage`],
  [vm({ vlan: 4, bond: { macs: [OTHER] } }), `ignored-key? ${W0}.bond`, `ignored-key? ${W0}.vlan`],
  [metal({ bond: { macs: [METAL.mac] } }), `bond ${W0}.bond.macs`],
  [metal({ bond: { macs: [METAL.mac, OTHER, OTHER] } }), `bond ${W0}.bond.macs`],
  [metal({ bond: { macs: [OTHER, "3c:ec:ef:00:00:03"] } }), `bond ${W0}.bond.macs`],
  [metal({ bond: { macs: `${METAL.mac}, ${OTHER.toUpperCase()}`, mode: "802.3AD" } })],
  [metal({ bond: { macs: [METAL.mac, "nonsense"] } }), `mac ${W0}.bond.macs.1`],
  [metal({ bond: { macs: [METAL.mac, OTHER], mode: "lacp" } }), `value-choice ${W0}.bond.mode`],
  [metal({ mac: undefined, bond: { macs: [METAL.mac, OTHER] } }), `bare-metal ${W0}.mac`],
  [metal({ ...storage(), macs: { storage: METAL.mac } }), `mac-duplicate ${W0}.macs.storage`],
  [metal({ ...storage(), macs: { storage: "nonsense" } }), `mac ${W0}.macs.storage`],
  [{ ...metal({ vlan: 40, firmware: "bios" }), dhcp: "none" }, `vlan-boot ${W0}.vlan`],
  [{ ...metal({ vlan: 40, firmware: "bios" }), dhcp: "none", "bootIso.url": "https://example.com/ipxe.iso" }],
  [metal(storage()), `further-network ${W0}.addresses.storage`],
  [metal({ ...storage(), vlan: 41 }), `further-network ${W0}.addresses.storage`],
  [metal({ ...storage(), vlan: 5000 }), `value-range ${W0}.vlan`],
  [
    { ...metal({ ...storage(), vlan: 40 }), "networks.storage.vlan": undefined },
    `further-network ${W0}.addresses.storage`,
  ],
])("%j", (edits, ...findings) => {
  expect(brief(findingsWith(edits))).toEqual(findings);
});

test("a further port's MAC and slot follow from the names alone", () => {
  const ports = (addresses: object) => resolveSite(siteWith(vm({ addresses }))).workers[0].vm!.furtherPorts;
  const both = ports({ storage: "10.41.0.21", backup: "10.42.0.21" });

  expect(both).toEqual([
    { bridge: "vmbr2", vlan: 42, mac: expect.stringMatching(/^02:/) },
    { bridge: "vmbr1", vlan: 41, mtu: 9000, mac: "02:3d:ee:5c:73:65" },
  ]);
  expect(ports({ backup: "10.42.0.99", storage: "10.41.0.99" })).toEqual(both);
  expect(ports({ storage: "10.41.0.21" })).toEqual([both[1]]);
});

test("a node has at most twelve further addresses, whose arguments fit the kernel's command line", () => {
  const edits = (count: number): Edits => {
    const numbers = Array.from({ length: count }, (_, index) => 200 + index);
    const named = (make: (n: number) => unknown) => Object.fromEntries(numbers.map((n) => [`n${n}`, make(n)]));
    return {
      ...metal({ vlan: 4094, bond: { macs: [METAL.mac, OTHER] }, addresses: named((n) => `192.168.${n}.200`) }),
      networks: named((n) => ({ cidr: `192.168.${n}.0/24`, vlan: 3000 + n, mtu: 9000 })),
      dhcp: "none",
    };
  };
  const script = renderFiles(resolveSite(siteWith(edits(12))), { bootstrap: false })[
    "boot/hosts/3c-ec-ef-00-00-01.ipxe"
  ];

  expect(script.length).toBeLessThan(2048);
  expect(brief(findingsWith(edits(13)))).toEqual([`further-network ${W0}.addresses`]);
});

test("a further VLAN without an MTU does not inherit the machine network's jumbo frames", () => {
  const site = resolveSite(siteWith({ ...metal({ addresses: { backup: "10.42.0.21" } }), "network.mtu": 9000 }));
  expect(renderFiles(site, { bootstrap: false })["boot/hosts/3c-ec-ef-00-00-01.ipxe"]).toContain("port0.42:none:1500");
});

describe("the limits are named where a site asks for", () => {
  const machineNetwork = (cidr: string) => [{ cidr: "192.168.50.0/24" }, { cidr }];

  test("IPv6", () => {
    const networking = {
      machineNetwork: machineNetwork("fd00:50::/64"),
      clusterNetwork: [
        { cidr: "10.128.0.0/14", hostPrefix: 23 },
        { cidr: "fd01::/48", hostPrefix: 64 },
      ],
      serviceNetwork: ["172.30.0.0/16", "fd02::/112"],
    };
    expect(brief(findingsWith({ installConfig: { networking } }))).toEqual([
      "ipv6? installConfig.networking.machineNetwork.1",
    ]);
    for (const edits of [{ [W0]: "fd00::21" }, { "network.cidr": "fd00::/64" }, vm(storage("fd41::21"))])
      expect(findingsWith(edits)).toMatchObject([{ fix: expect.stringMatching(/^IPv6 is not supported/) }]);
  });

  test("a routed subnet", () => {
    const installConfig = { networking: { machineNetwork: machineNetwork("192.168.51.0/24") } };
    expect(brief(findingsWith({ installConfig }))).toEqual([
      "routed-subnet? installConfig.networking.machineNetwork.1",
    ]);
    expect(findingsWith({ [W0]: "192.168.51.21" })[0].fix).toMatch(/Routed node subnets are not supported/);
  });
});
