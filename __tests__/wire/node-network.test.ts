/** A node's kernel arguments in NetworkManager's own generator, beside the profiles that the installed system gets. */
import { type Profile, readArguments, readProfile } from "../../lab/machines/profiles";
import { resolveSite } from "../../model/site/check";
import { deriveStaticNetwork } from "../../model/topology";
import { renderNodeScript, renderWrapper } from "../../systems/boot-host/boot-files";
import { renderNetworkFiles } from "../../systems/boot-host/network/files";
import { withNetworks } from "../support/networks";
import { Host } from "./support/host";

let tools: Host;
beforeAll(async () => void (tools = await Host.start("tools")));
afterAll(() => tools?.stop());

const RESOLVERS = ["192.168.50.1", "10.0.0.53", "10.0.0.54"];

/** The generator names a port's bond by a random id, so only the fact of having one is compared. */
const comparable = (profiles: readonly Profile[]) =>
  profiles
    .map((profile) => ({ ...profile, master: Boolean(profile.master) }))
    .sort((a, b) => `${a.name} ${a.mac}`.localeCompare(`${b.name} ${b.mac}`));

describe.each([
  ["dnsmasq", 1450],
  ["dnsmasq", undefined],
  ["none", 1450],
  ["none", undefined],
])("with dhcp: %s and network.mtu: %s", (dhcp, mtu) => {
  const site = withNetworks();
  const topology = resolveSite({ ...site, dhcp, network: { ...site.network, mtu, dnsServers: RESOLVERS } });
  const machine = { cidr: site.network.cidr, fixed: deriveStaticNetwork(topology) };
  const nodes = topology.workers.filter(({ network }) => network);

  test.each(nodes)("$name has the same network in the installer and once installed", async (node) => {
    const args = /^kernel \S+ (.*)/m.exec(renderNodeScript(node, topology.bootUrl, machine.fixed))![1].split(" ");
    const program = tools.start(["/opt/usr/libexec/nm-initrd-generator", "--stdout", "--", ...args]);
    const output = await program.result();
    const real = output
      .split(/^\*\*\* Connection .*$/m)
      .slice(1)
      .map(readProfile);
    const files = renderNetworkFiles(node, machine).filter(({ path }) => path.endsWith(".nmconnection"));

    // It warns on the other stream.
    expect(program.output).toBe(output);
    expect(comparable(files.map(({ content }) => readProfile(content)))).toEqual(comparable(real));
    expect(comparable(readArguments(args).profiles)).toEqual(comparable(real));
    const routed = real.filter(({ method, gateway, dnsServers }) => method === "auto" || gateway || dnsServers.length);
    expect(routed).toMatchObject([
      machine.fixed ? { ip: node.ip, gateway: site.network.gateway, dnsServers: RESOLVERS } : { method: "auto" },
    ]);
    expect(routed[0].mtu ?? 1500).toBe(mtu ?? 1500);
    for (const address of node.network!.addresses ?? [])
      expect(real.find(({ ip }) => ip === address.ip)).toMatchObject(address.mtu ? { mtu: address.mtu } : {});

    const wrapper = tools.write("/root/node.ign", renderWrapper(node, topology.bootUrl, "a".repeat(128), [], machine));
    expect(await tools.run("/opt/usr/bin/ignition-validate", wrapper)).toBe("");
  });
});
