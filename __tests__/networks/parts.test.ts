/** The keys as props of single constructs, and what `render` makes of them. */
import { TerraformVariable } from "cdktf";
import { ClusterVm, type ClusterVmProps, IgnitionHost, type NodeNetwork, OkdInstallation, OkdSite } from "../..";
import { renderInstallConfig } from "../../model/install-config/render";
import { resolveSite } from "../../model/site/check";
import { renderFiles } from "../../systems/external/rendered-files";
import { NETWORKS, withNetworks } from "../support/networks";
import { type Draft, sample } from "../support/sites";
import { VM, synthesized, synthesizedSite } from "../support/synth";

const PLACE = { proxmoxNode: "pve", datastore: "local-lvm", bridge: "vmbr0" };
const only = (stack: Draft, type: string): Draft => Object.values(stack.resource[type])[0];

describe("ClusterVm", () => {
  const vm = (props: Partial<ClusterVmProps>) =>
    only(
      synthesized((stack) => new ClusterVm(stack, "vm", { ...PLACE, name: "vm", ...props })),
      VM,
    );

  test("has its MTU and further ports, and boots from the first", () => {
    const furtherPorts = [{ bridge: "vmbr1", vlan: 41, mtu: 9000, mac: "02:00:00:aa:00:02" }, { bridge: "vmbr2" }];
    expect(vm({ mtu: 1450, furtherPorts })).toMatchObject({
      boot_order: ["scsi0", "net0"],
      network_device: [
        { bridge: "vmbr0", mtu: 1450 },
        { bridge: "vmbr1", vlan_id: 41, mtu: 9000, mac_address: "02:00:00:AA:00:02", model: "virtio" },
        { bridge: "vmbr2", vlan_id: null, mtu: null, mac_address: null },
      ],
    });
  });

  test.each<[Partial<ClusterVmProps>, RegExp]>([
    [{ mtu: 1 }, /mtu is 1, which is not an MTU from 576/],
    [{ furtherPorts: [{ bridge: "vmbr1", vlan: 5000 }] }, /furtherPorts.0.vlan is 5000/],
    [{ furtherPorts: Array(32).fill({ bridge: "vmbr1" }) }, /more than 31 ports/],
  ])("refuses bad props: %#", (props, message) => {
    expect(() => vm(props)).toThrow(message);
  });
});

describe("IgnitionHost", () => {
  const mac = "3c:ec:ef:00:00:01";
  const storage = { name: "storage", ip: "10.41.0.21", cidr: "10.41.0.0/24" };
  const serve = (network: NodeNetwork) =>
    synthesized((stack) => {
      const topology = resolveSite(sample());
      const installation = new OkdInstallation(stack, "cluster", {
        release: topology.site.release,
        installConfig: renderInstallConfig(topology),
        apiAddress: topology.apiVip,
      });
      const server = { ...PLACE, name: "boot", ip: "192.168.50.5", prefixLength: 24, gateway: "192.168.50.1" };
      const host = new IgnitionHost(stack, "host", { server: { ...server, mtu: 1450 } });
      const node = { name: "a", fqdn: "a.example.com", ip: "192.168.50.21", installDisk: "/dev/sda" };
      host.addNode(installation, { ...node, role: "worker", mac, network });
    });

  test("has its own MTU, and serves a node's network", () => {
    const stack = serve({ mtu: 1450, vlan: 40, addresses: [{ ...storage, vlan: 41, mtu: 9000 }] });
    const { files } = only(stack, "okdsite_boot_files");
    const written = JSON.parse(files["nodes/a.ign"].content).storage.files.map(({ path, contents }: Draft) => [
      path.split("/").at(-1),
      decodeURIComponent(contents.source.slice("data:,".length)),
    ]);

    expect(only(stack, VM).network_device).toMatchObject([{ mtu: 1450 }]);
    expect(only(stack, "okdsite_ssh_key").keepers).toContain("MTU 1450");
    expect(/a\.ign (.*)/.exec(files["hosts/3c-ec-ef-00-00-01.ipxe"].content)![1].split(" ")).toEqual([
      `ifname=port0:${mac}`,
      "vlan=port0.40:port0",
      "vlan=port0.41:port0",
      "ip=port0:off:9000",
      "ip=port0.40:dhcp:1450",
      "ip=10.41.0.21:::255.255.255.0::port0.41:none:9000",
    ]);
    expect(Object.fromEntries(written)).toMatchObject({
      "10-okd-site-port0.link": `[Match]\nPermanentMACAddress=${mac}\n\n[Link]\nName=port0\n`,
      "okd-site-network-storage.nmconnection": expect.stringContaining(
        "[ipv4]\nmethod=manual\naddress1=10.41.0.21/24\nnever-default=true\n\n",
      ),
      "nodeip-configuration": "NODEIP_HINT=192.168.50.0\n",
    });
  });

  test.each<[NodeNetwork, RegExp]>([
    [{ addresses: [storage] }, /exactly one of mac and vlan/],
    [{ addresses: [{ ...storage, mac }] }, /names 3c:ec:ef:00:00:01 twice/],
    [{ addresses: [{ ...storage, name: "../x", vlan: 41 }] }, /network.addresses.0.name is "..\/x"/],
    [{ addresses: [{ ...storage, vlan: 41, mtu: 9000 }] }, /lies on the untagged machine network/],
    [{ bond: { macs: [mac], mode: "802.3ad" } }, /fewer than two ports/],
  ])("refuses %j", (network, message) => {
    expect(() => serve(network)).toThrow(message);
  });
});

test("a further network's bridge may be a token, and what boot files are made of may not", () => {
  const withToken = (key: "bridge" | "mtu") =>
    synthesized((stack) => {
      const [site, variable] = [withNetworks(), new TerraformVariable(stack, "given", {})];
      site.networks.storage[key] = key === "mtu" ? variable.numberValue : variable.stringValue;
      new OkdSite(stack, "site", site);
    });
  expect(JSON.stringify(withToken("bridge").resource[VM])).toContain('"bridge":"${var.given}"');
  expect(() => withToken("mtu")).toThrow(/networks.storage.mtu.*\[token\]/);
});

test("a network that no node is on changes no resource", () => {
  expect(synthesizedSite({ ...sample(), networks: NETWORKS }).resource).toEqual(synthesizedSite(sample()).resource);
});

test("render lists each port, and writes the files of the nodes that have any", () => {
  const site = withNetworks();
  const files = renderFiles(resolveSite({ ...site, network: sample().network }), { bootstrap: false });
  const rows = files["router.txt"].replace(/ {2,}/g, " | ");

  expect(rows).toContain(
    "trunk | storage | 10.41.0.31 | 802.3ad bond of 3c:ec:ef:00:01:01 3c:ec:ef:00:01:02 | 41 | 9000",
  );
  expect(rows).toMatch(/worker-0 \| backup \| 10.42.0.21 \| 02:\S+ on vmbr2 \| 42 \| the bridge's/);
  expect(Object.keys(files).filter((name) => /^nodes\/(tagged|worker-1)/.test(name))).toEqual([
    "nodes/tagged/etc/systemd/network/10-okd-site-port0.link",
    "nodes/tagged/etc/NetworkManager/system-connections/okd-site-port0.nmconnection",
    "nodes/tagged/etc/NetworkManager/system-connections/okd-site-machine.nmconnection",
  ]);
});
