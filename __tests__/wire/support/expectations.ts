/** What must hold on every site. */
import { parseAllDocuments } from "yaml";
import { ROLE_FILE } from "../../../lab/cluster/payload";
import type { DhcpOffer, DhcpRequest } from "../../../lab/daemons";
import { filesIn } from "../../../lab/ignition";
import type { Firmware, Node, Topology } from "../../../model/topology";
import { TFTP_FILES } from "../../../systems/boot-host";
import { download, ignitionComplaints, lease } from "./clients";
import type { Host } from "./host";
import type { Wire } from "./wire";

/** The node was started with its own arguments, and Ignition gave it its own name and role. */
export function expectInstalledAs(wire: Wire, name: string): void {
  const { node, install, config } = wire.node(name);
  const { bootUrl } = wire.rig.topology;
  expect(install.kernelArguments).toEqual(
    expect.arrayContaining([
      `coreos.live.rootfs_url=${bootUrl}/images/rootfs`,
      `coreos.inst.install_dev=${node.installDisk}`,
      `coreos.inst.ignition_url=${bootUrl}/nodes/${name}.ign`,
    ]),
  );
  const files = filesIn(config);
  expect(files["/etc/hostname"]).toBe(`${node.fqdn}\n`);
  expect(JSON.parse(files[ROLE_FILE]).role).toBe(node.role);
}

/** Every node's wrapper, every role's config, and the config in every MachineConfig. Returns their names. */
export async function expectValidIgnition(wire: Wire): Promise<string[]> {
  const { nodes, bootUrl } = wire.rig.topology;
  const { host } = wire.node("bootstrap");
  const configs = new Map<string, string>();
  for (const path of new Set(nodes.flatMap(({ name, role }) => [`nodes/${name}.ign`, `${role}.ign`])))
    configs.set(path, await download(host, `${bootUrl}/${path}`));
  for (const text of Object.values(wire.api.payload.manifests)) {
    for (const { kind, metadata, spec } of parseAllDocuments(text).map((document) => document.toJS()))
      if (kind === "MachineConfig") configs.set(metadata.name, JSON.stringify(spec.config));
  }
  for (const [name, config] of configs) expect([name, await ignitionComplaints(host, config)]).toEqual([name, ""]);
  // Silence means something only if a warning would be heard.
  expect(await ignitionComplaints(host, '{"ignition":{"version":"3.2.0"},"storge":{}}')).toMatch(/warning/);
  return [...configs.keys()];
}

type Simulated = (client: Omit<DhcpRequest, "network" | "device">) => DhcpOffer | undefined;

/** Linux, iPXE and the firmwares each get the node's address and their own boot file, from both servers alike. */
export async function expectLeases(host: Host, node: Node, topology: Topology, simulated: Simulated): Promise<void> {
  const { bootUrl, tftpServer, dnsServers, site } = topology;
  const script = { bootFile: `${bootUrl}/boot.ipxe` };
  const loader = (firmware: Firmware) => ({ bootFile: TFTP_FILES[firmware], nextServer: tftpServer });
  const clients = [
    [{}, {}],
    [{ userClass: "iPXE", architecture: 0 }, script],
    [{ userClass: "iPXE", architecture: 7 }, script],
    // With Kea the loader follows the node's declared firmware, and not what the client says.
    [{ architecture: 0 }, loader(site.dhcp === "kea" ? node.firmware : "bios")],
    [{ architecture: 7 }, loader("uefi")],
    [{ architecture: 9 }, loader("uefi")],
  ] as const;
  for (const [client, boot] of clients) {
    const { prefix, ...real } = await lease(host, client);
    expect({ client, ...real }).toMatchObject({ ip: node.ip, router: site.network.gateway, dnsServers, ...boot });
    expect(prefix).toBe(site.network.cidr.split("/")[1]);
    expect({ client, ...simulated({ ...client, mac: node.mac }) }).toEqual({ client, ...real });
  }
}

export function expectLeasesAsSimulated(wire: Wire, name: string): Promise<void> {
  const { host, node } = wire.node(name);
  const { lab, topology, site } = wire.rig;
  return expectLeases(host, node, topology, (client) => lab.opnsense.offer(site.opnsense.interface, client));
}
