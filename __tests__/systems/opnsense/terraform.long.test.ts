/** What Terraform decides: how often an error is shown, what a plan says, and what state a failure leaves. */
import { listDnsEntries, listPools } from "../../../model/services";
import { listPassRules } from "../../../systems/opnsense/site";
import { byHand, contentOf } from "../../support/firewall";
import { type Ran, Rig, errorCount } from "../../support/rig";

const TARGETS = [
  "dns_zone.site_dns",
  "dhcp_subnet.site_dhcp",
  "haproxy.site_haproxy",
  "firewall_rules.site_firewall",
].map((address) => `-target=okdsite_${address}`);

let rig: Rig;
let pristine: ReturnType<typeof contentOf>;
beforeAll(async () => {
  rig = await Rig.start();
  pristine = contentOf(rig.lab.opnsense);
});
afterAll(() => rig.stop());

function expectOneError(ran: Ran, said: RegExp): void {
  expect(ran.text).toMatch(said);
  expect([ran.status, errorCount(ran)]).toEqual([1, 1]);
}

test("a wrong credential is one error, which does not quote it", async () => {
  const { env } = rig;
  rig.env = { ...env, OPNSENSE_API_SECRET: "wr0ng-s3cret" };
  const ran = await rig.tryPlan().finally(() => (rig.env = env));
  expectOneError(ran, /refused the API key and secret.*Export OPNSENSE_API_KEY/);
  expect(ran.text).not.toContain("wr0ng-s3cret");
});

test("a missing HAProxy plugin is one error, before anything is written", async () => {
  const { opnsense } = rig.lab;
  opnsense.haproxyPlugin = false;
  const ran = await rig.tryApply().finally(() => (opnsense.haproxyPlugin = true));
  expectOneError(ran, /no HAProxy plugin.*Install os-haproxy/);
  expect(contentOf(opnsense)).toEqual(pristine);
});

describe("a site that was first made by hand", () => {
  let handMade: string[];
  const uuids = () => Object.keys(contentOf(rig.lab.opnsense).rows);

  beforeAll(async () => {
    const { topology } = rig;
    const { domain, nodes, apiVip, ingressVip } = topology;
    const hand = byHand(rig.lab.opnsense);
    for (const { name, ip } of listDnsEntries(topology)) {
      const [hostname, ...rest] = `${name}.${domain}`.split(".");
      await hand.add("unbound.host", { hostname, domain: rest.join("."), server: ip });
    }
    for (const [index, { name, ip }] of nodes.entries())
      await hand.add("dnsmasq.host", { host: name, ip, hwaddr: `52:54:00:00:00:0${index}` });
    for (const ip of [apiVip, ingressVip]) await hand.add("vip", { interface: "lan", network: `${ip}/24` });
    for (const { name, vip, port, roles } of listPools(topology)) {
      const servers = [];
      for (const node of nodes.filter(({ role }) => roles.includes(role)))
        servers.push(await hand.add("haproxy.server", { name: `${node.name}-${port}`, address: node.ip, port }));
      const healthCheck = await hand.add("haproxy.healthcheck", { name, type: "tcp" });
      const pool = { name, mode: "tcp", linkedServers: servers.join(), healthCheck };
      const defaultBackend = await hand.add("haproxy.backend", pool);
      await hand.add("haproxy.frontend", {
        name: `${name}-front`,
        mode: "tcp",
        bind: `${vip}:${port}`,
        defaultBackend,
      });
    }
    for (const { source, destination, port, ...rule } of listPassRules(topology))
      await hand.add("filter.rule", {
        ...rule,
        source_net: source,
        destination_net: destination,
        destination_port: port,
      });
    await hand.set("haproxy/settings", { haproxy: { general: { enabled: "1" } } });
    for (const service of ["vip", "unbound", "dnsmasq", "haproxy"]) await hand.apply(service);
    handMade = uuids().filter((uuid) => !(uuid in pristine.rows));
  });

  test("stops the plan, which names what is in the way and the setting", async () => {
    const before = rig.snapshot();
    const { status, text } = await rig.tryApply();

    expect(status).toBe(1);
    for (const said of [`api.${rig.topology.domain}`, "192.168.50.10", "opnsense.adopt"]) expect(text).toContain(said);
    expect(rig.snapshot()).toEqual(before);
  });

  test("is adopted: every object stays, and only Dnsmasq's tag and options are new", async () => {
    const { opnsense } = rig.lab;
    const [before, addresses] = [uuids(), opnsense.liveAddresses.list()];
    rig.site.opnsense.adopt = true;

    const restarts = await rig.restartsDuring(() => rig.apply(...TARGETS));

    expect(opnsense.requests.filter(({ path }) => path.includes("/del_"))).toEqual([]);
    const grown = Object.entries(opnsense.snapshot().tables).filter(([, rows]) =>
      rows.some(({ uuid }) => !before.includes(uuid)),
    );
    expect(grown.map(([table]) => table).sort()).toEqual(["dnsmasq.boot", "dnsmasq.option", "dnsmasq.tag"]);
    expect(opnsense.liveAddresses.list()).toEqual(addresses);
    expect(restarts).toMatchObject({ unbound: 1, dnsmasq: 1, haproxy: 1 });
    const { rows } = contentOf(opnsense);
    for (const uuid of handMade) expect(JSON.stringify(rows[uuid])).toContain(`okd-site ${rig.topology.domain}/`);
  });

  test("edits show as diffs of those entries, and a rejected repair is one error that leaves them so", async () => {
    const { opnsense } = rig.lab;
    const intact = contentOf(opnsense);
    await byHand(opnsense).edit("haproxy.server", "api-master-1", { port: "6444" });
    await byHand(opnsense).remove("unbound.host", "worker-1");
    opnsense.rejectField("haproxy.server", "port", "Not today.");

    const failed = await rig.tryApply(...TARGETS);

    expect(failed.text).toContain("Plan: 0 to add, 2 to change, 0 to destroy.");
    expect(failed.text).toMatch(/"server api\/master-1" = "HAProxy real server was edited: port is \\"6444\\"/);
    expect(failed.text).toContain('"worker-1" = "Unbound host override is missing"');
    expectOneError(failed, /rejected the HAProxy real server .*port = "6443": Not today.*Correct that value/);

    opnsense.rejectField("haproxy.server", "port");
    expect((await rig.apply(...TARGETS)).text).toContain("Plan: 0 to add, 1 to change, 0 to destroy.");
    expect(byHand(opnsense).find("haproxy.server", "api-master-1").port).toBe("6443");
    expect(uuids()).toHaveLength(Object.keys(intact.rows).length);
  });
});
