import { FAULTS } from "../../lab";
import { save } from "../../lab/surroundings/firewall";
import { markFor } from "../../systems/opnsense/ownership";
import { Rig } from "../support/rig";
import { type Draft, sample } from "../support/sites";
import { doctor, lines } from "./look";

let rig: Rig;
const start = async (site: Draft = sample()) => (rig = await Rig.start(site, { engine: false })).lab.opnsense;
afterEach(() => rig.stop());

describe("a CARP pair", () => {
  test("is an error on a site that only takes DNS from it, and skipChecks lets it through", async () => {
    await start({ ...sample(), dhcp: "external", loadBalancer: "external" });
    await FAULTS["carp-pair"].apply(rig.lab);
    expect(lines(await doctor(rig))).toEqual([expect.stringMatching(/^error carp-pair/)]);
    expect((await doctor(rig)).findings[0].fix).toMatch(/opnsense\.peer\.endpoint .* opnsense\.vhid to 1\./);

    rig.site.skipChecks = ["carp-pair"];
    expect(lines(await doctor(rig))).toEqual([]);
  });

  test("is found while its addresses are off the interfaces", async () => {
    const opnsense = await start();
    const vip = { interface: "wan", mode: "carp", network: "192.0.2.9/24", vhid: "2", password: "shared" };
    await save(opnsense, "interfaces/vip_settings/add_item", { vip });
    expect(lines(await doctor(rig))).toEqual([expect.stringMatching(/^error carp-pair: .*192\.0\.2\.9\/24 on wan/)]);
  });
});

describe("Dnsmasq behind the packet filter", () => {
  const ALL = { interface: "" };
  const NO_RULES = { dhcp: { default_fw_rules: "0" } };
  const PASS = { interface: "lan", protocol: "UDP", source_port: "68", destination_port: "67" };

  test.each<[string, string, Draft, RegExp | undefined]>([
    ["all interfaces", "25.7.4", { settings: ALL }, /all interfaces, for which OPNsense 25\.7\.4/],
    ["all interfaces", "25.7.5", { settings: ALL }, undefined],
    ["all interfaces and ranges for any", "26.7.2", { settings: ALL, ranges: ALL }, /none of its ranges names lan/],
    ["a named interface", "25.7", { settings: {} }, undefined],
    ["no automatic rules", "26.7.2", { settings: NO_RULES }, /register firewall rules" is off/],
    ["a rule by hand", "26.7.2", { settings: NO_RULES, rule: PASS }, undefined],
    ["a rule by hand", "25.7", { settings: ALL, rule: PASS }, undefined],
    [
      "a rule for the LAN's addresses",
      "26.7.2",
      { settings: NO_RULES, rule: { ...PASS, source_net: "lan" } },
      /is off/,
    ],
  ])("with %s on %s, doctor agrees with what a client gets", async (_, release, { settings, ranges, rule }, says) => {
    const opnsense = await start();
    opnsense.release = release;
    await save(opnsense, "dnsmasq/settings/set", { dnsmasq: settings });
    for (const { uuid } of ranges ? opnsense.rows("dnsmasq.range") : [])
      await save(opnsense, `dnsmasq/settings/set_range/${uuid}`, { range: ranges });
    if (rule) await save(opnsense, "firewall/filter/add_rule", { rule });
    await opnsense.call("POST", "dnsmasq/service/reconfigure");

    const found = await doctor(rig);

    expect(lines(found)).toEqual(says ? [expect.stringMatching(says)] : []);
    expect(found.passed.includes("dhcp-blocked")).toBe(!says);
    expect(opnsense.offer("lan", { mac: "02:00:00:00:00:99" }) === undefined).toBe(says !== undefined);
  });

  test("where clients hold leases, the check cannot tell", async () => {
    const opnsense = await start();
    opnsense.offer("lan", { mac: "02:00:00:00:00:99" });
    await FAULTS["dhcp-blocked"].apply(rig.lab);

    const { findings, unchecked } = await doctor(rig);

    expect(findings).toEqual([]);
    expect(unchecked).toContainEqual({ rule: "dhcp-blocked", reason: expect.stringContaining("legacy rule") });
  });
});

test("records that rebind protection strips are told from records that are missing", async () => {
  await start(sample("external-services"));
  const fixes = async () =>
    (await doctor(rig)).findings.filter(({ rule }) => /^dns-(record|wildcard)/.test(rule)).map(({ fix }) => fix);
  rig.site.workers.nodes["worker-3"] = "192.168.7.44";
  expect(await fixes()).toEqual([expect.stringMatching(/^Enter the records/)]);

  delete rig.site.workers.nodes["worker-3"];
  rig.lab.world.services.rebindProtection = true;
  expect([...new Set(await fixes())]).toEqual([
    expect.stringMatching(/^If the record exists .* Exempt okd\.home\.example\.com: .* Private Domains/),
  ]);
});

test("a site's own alias does not put an interface on the machine network", async () => {
  const opnsense = await start();
  const uuid = "11111111-1111-4111-8111-111111111111";
  const descr = markFor(`${rig.topology.domain}/api-vip`, "address", uuid);
  const vip = { interface: "opt9", network: `${rig.topology.apiVip}/24`, descr };
  await save(opnsense, `interfaces/vip_settings/set_item/${uuid}`, { vip });
  await opnsense.call("POST", "interfaces/vip_settings/reconfigure");
  rig.site.opnsense.interface = "opt9";

  expect(lines(await doctor(rig))).toContainEqual(
    expect.stringMatching(/^error interface-network: The interface opt9/),
  );
});
