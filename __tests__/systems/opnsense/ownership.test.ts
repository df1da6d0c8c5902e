import type { TableName } from "../../../lab/opnsense";
import { DOMAIN, Firewall, type Kind, RELEASES, VIP, byHand, contentOf, ip, mac } from "../../support/firewall";

type Case = [Kind, TableName, object, string];

async function beside([kind, table, fields]: Case, release?: string) {
  const { firewall, opnsense, ours } = await Firewall.with(kind, { release });
  const subnet = opnsense.rows("kea.subnet")[0]?.uuid;
  const uuid = await byHand(opnsense).add(table, { ...fields, ...(kind === "kea" && { subnet }) });
  return { firewall, opnsense, ours, uuid };
}

const FRONTEND = { name: "k8s", bind: `${VIP}:6443`, ssl_clientAuthVerify: "none" };

describe.each(RELEASES)("on %s", (release) => {
  test.each<Case>([
    ["dns", "unbound.host", { hostname: "one", domain: DOMAIN, server: ip(11) }, `one.${DOMAIN} exists`],
    ["dnsmasq", "dnsmasq.host", { host: "one", ip: ip(11), hwaddr: mac(99) }, `one reserves ${ip(11)}`],
    ["kea", "kea.reservation", { ip_address: ip(11), hw_address: mac(11).toUpperCase() }, `reserves ${ip(11)}`],
    ["vip", "vip", { interface: "lan", network: `${VIP}/24` }, `${VIP}/24 exists on lan`],
    ["haproxy", "haproxy.frontend", FRONTEND, `k8s listens on ${VIP}:6443`],
  ])("%s: a matching %s stops the plan, until adopt takes it over in place", async (...given) => {
    const { firewall, opnsense, ours, uuid } = await beside(given, release);

    const message = await firewall.refusal(() => ours.plan());
    for (const part of [given[3], uuid, "opnsense.adopt: true"]) expect(message).toContain(part);

    ours.config.adopt = true;
    await ours.apply();
    expect(opnsense.requests.filter(({ path }) => path.includes("/del_"))).toEqual([]);
    expect(byHand(opnsense).find(given[1], uuid)).toMatchObject({ uuid });

    ours.config.adopt = null;
    await ours.apply();
    expect(await ours.drift()).toEqual({});
    await ours.destroy();
    expect(contentOf(opnsense).rows).not.toHaveProperty(uuid);
  });
});

test.each<Case>([
  ["dns", "unbound.host", { hostname: "one", domain: DOMAIN, server: ip(99) }, `points at ${ip(99)}`],
  ["dnsmasq", "dnsmasq.host", { host: "tv", ip: ip(11), hwaddr: mac(99) }, `tv reserves ${ip(11)}`],
  ["dnsmasq", "dnsmasq.host", { host: "one", ip: ip(11), hwaddr: `${mac(11)},${mac(99)}` }, mac(99)],
  ["kea", "kea.reservation", { hostname: "tv", ip_address: ip(99), hw_address: mac(11) }, `tv reserves ${ip(99)}`],
  ["vip", "vip", { interface: "opt9", network: `${VIP}/32` }, "exists on opt9"],
  ["haproxy", "haproxy.frontend", { ...FRONTEND, bind: `${VIP}:6443,${VIP}:8080` }, "k8s listens on"],
  ["haproxy", "haproxy.backend", { name: "okd-api" }, "okd-api has the name that ours needs"],
])("%s: a %s of %j is not adopted", async (...given) => {
  const { firewall, opnsense, ours, uuid } = await beside(given);
  await byHand(opnsense).set("haproxy/settings", { haproxy: { general: { enabled: "1" } } });
  ours.config.adopt = true;

  const message = await firewall.refusal(() => ours.plan());

  for (const part of [given[3], uuid]) expect(message).toContain(part);
  expect(message).not.toContain("adopt");
});

test.each(["dns", "dnsmasq", "kea", "vip", "haproxy"] as const)(
  "%s: another owner's is never adopted",
  async (kind) => {
    const { firewall, ours } = await Firewall.with(kind);
    await ours.apply();
    const rival = firewall.manage(kind, { owner: "rival", adopt: true });
    expect(await firewall.refusal(() => rival.plan())).toContain(`It belongs to test/${kind}.`);
  },
);

test("a copy made with the GUI's clone button outlives a destroy", async () => {
  const { opnsense, ours } = await Firewall.with("dns");
  await ours.apply();
  const hand = byHand(opnsense);
  const copy = await hand.add("unbound.host", { ...hand.find("unbound.host", ip(11)), hostname: "x", server: ip(99) });

  expect(await ours.drift()).toEqual({});
  await ours.destroy();
  expect(contentOf(opnsense).rows).toHaveProperty(copy);
});

test("a failed deploy gives an adopted object back as it was", async () => {
  const host = { host: "one", ip: ip(11), hwaddr: mac(99), descr: "By hand" };
  const { firewall, opnsense, ours } = await beside(["dnsmasq", "dnsmasq.host", host, ""]);
  ours.config.adopt = true;
  opnsense.rejectField("dnsmasq.boot", "filename", "No.");
  expect(await firewall.refusal(() => ours.apply())).toContain("The previous objects were restored.");
});

test.each<Case>([
  ["dns", "unbound.host", { hostname: "tv", domain: "example.net", server: ip(99) }, "host override tv.example.net"],
  ["vip", "vip", { interface: "lan", network: `${ip(99)}/32` }, `virtual IP ${ip(99)}/32`],
])("%s: the plan warns of someone's unapplied %s", async (...given) => {
  const { ours } = await beside(given);
  await ours.plan();
  expect(ours.warnings).toEqual([expect.stringContaining(given[3])]);
});

test("HAProxy is not switched on under someone's dormant service, nor off under a live one", async () => {
  const theirs = { ...FRONTEND, name: "shop", bind: "127.0.0.1:8080" };
  const { firewall, opnsense, ours } = await beside(["haproxy", "haproxy.frontend", theirs, ""]);
  const hand = byHand(opnsense);
  expect(await firewall.refusal(() => ours.plan())).toContain("would also start the public service shop");

  await hand.edit("haproxy.frontend", "shop", { enabled: "0" });
  await ours.apply();
  await hand.edit("haproxy.frontend", "shop", { enabled: "1" });
  await ours.destroy();

  expect(ours.warnings).toEqual([expect.stringContaining("public service shop")]);
  expect(opnsense.haproxy.frontends.map(({ name }) => name)).toEqual(["shop"]);
});

test("the firewall's own address is not made a virtual IP", async () => {
  const { firewall, ours } = await Firewall.with("vip");
  ours.config.ip = ip(1);
  expect(await firewall.refusal(() => ours.plan())).toContain("is the firewall's own address on lan");
});
