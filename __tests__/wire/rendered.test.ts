/** The files that `render` writes for services that someone else runs, in the real daemons. */
import { Resolver } from "node:dns/promises";
import { Dnsmasq } from "../../lab/daemons";
import { listDnsEntries } from "../../model/services";
import { resolveSite } from "../../model/site/check";
import { renderFiles } from "../../systems/external/rendered-files";
import { SAMPLES, sample } from "../support/sites";
import { RealDaemon } from "./support/daemons";
import { expectLeases } from "./support/expectations";
import { Host } from "./support/host";
import { Network } from "./support/network";

const SOA = "$TTL 300\n@ IN SOA ns.example.net. admin.example.net. 1 1h 1h 1w 1h\n@ IN NS ns.example.net.\n";

let server: Host;
beforeAll(async () => {
  await Network.addSwitches();
  server = await Host.start("server", false);
});
afterAll(async () => {
  for (const host of Host.running) await host.stop();
  await Network.removeSwitches();
});

describe.each(SAMPLES)("%s", (name) => {
  const topology = resolveSite(sample(name));
  const files = renderFiles(topology, { bootstrap: true });
  const entries = listDnsEntries(topology).map((entry) => ({ ...entry, fqdn: `${entry.name}.${topology.domain}` }));

  test("HAProxy accepts haproxy.cfg without a warning", async () => {
    const program = server.start([
      "haproxy",
      "-dW",
      "-c",
      "-f",
      server.write("/root/haproxy.cfg", files["haproxy.cfg"]),
    ]);
    expect([await program.exited, program.output]).toEqual([0, ""]);
  });

  test.each(["unbound", "dnsmasq"] as const)("%s answers every query", async (kind) => {
    const daemon = new RealDaemon(server, kind);
    const resolver = new Resolver();
    resolver.setServers(["127.0.0.1"]);
    await daemon.mustStart(files[`dns/${kind}.conf`]);
    try {
      for (const { fqdn, ip, ptr } of entries) {
        expect(await resolver.resolve4(fqdn.replace("*", "any.name"))).toEqual([ip]);
        if (ptr) expect(await resolver.reverse(ip)).toEqual([fqdn]);
      }
    } finally {
      await daemon.stop();
    }
  });

  test("BIND loads every record of both zones", async () => {
    const load = async (origin: string, file: string, type: string) => {
      const zone = server.write("/root/zone", `${SOA}$INCLUDE ${server.write("/root/included", files[file])}\n`);
      const dump = await server.run("named-checkzone", "-i", "local", "-k", "fail", "-o", "-", origin, zone);
      return dump.match(new RegExp(`IN ${type}\\s`, "g"));
    };
    expect(await load(topology.site.baseDomain, "dns/forward.zone", "A")).toHaveLength(entries.length);
    expect(await load("in-addr.arpa", "dns/reverse.zone", "PTR")).toHaveLength(entries.filter(({ ptr }) => ptr).length);
  });
});

test("dnsmasq on dhcp/dnsmasq.conf answers each kind of client as the embedded lab's does", async () => {
  const topology = resolveSite({ ...sample("compact-kea-uefi"), dhcp: "external" });
  const config = renderFiles(topology, { bootstrap: true })["dhcp/dnsmasq.conf"];
  const [node, network] = [topology.masters[0], "10.40.8.1/22"];
  const [router, client] = await Promise.all([Host.start("router"), Host.start("client")]);
  await Promise.all([router.plug("lan"), client.plug("lan", "eth0", node.mac)]);
  await router.configure({ address: network });
  const simulated = new Dnsmasq();
  await Promise.all([new RealDaemon(router, "dnsmasq").mustStart(config), simulated.start(config)]);

  await expectLeases(client, node, topology, (asking) => simulated.offer({ ...asking, network, device: "eth0" }));
});
