import { DOMAIN, Firewall, RELEASES, VIP, byHand, ip, record } from "../../support/firewall";

describe("no record set that would stop Unbound is written", () => {
  test.each<[string, object, string]>([
    ["a wildcard over our names", { hostname: "*", domain: "example.com" }, "*.example.com covers"],
    ["a name inside our wildcard", { hostname: "shop", domain: `apps.${DOMAIN}` }, `shop.apps.${DOMAIN} lies inside`],
    ["the same in upper case", { hostname: "Shop", domain: `APPS.${DOMAIN}` }, `shop.apps.${DOMAIN} lies inside`],
    [
      "a mail record inside our wildcard",
      { hostname: "mail", domain: `apps.${DOMAIN}`, rr: "MX", mx: "mx.example.com", mxprio: "10" },
      `mail.apps.${DOMAIN} lies inside`,
    ],
    [
      "an unapplied record with the wrong kind of address",
      { hostname: "six", domain: "example.net", server: "2001:db8::1" },
      "six.example.net is an A record with the address 2001:db8::1",
    ],
  ])("beside %s", async (_, host, said) => {
    const { firewall, opnsense, ours } = await Firewall.with("dns");
    await byHand(opnsense).add("unbound.host", { server: ip(99), ...host });
    expect(await firewall.refusal(() => ours.plan())).toContain(said);
  });

  test("beside an alias inside our wildcard", async () => {
    const { firewall, opnsense, ours } = await Firewall.with("dns");
    const hand = byHand(opnsense);
    await hand.add("unbound.alias", { host: hand.find("unbound.host", "nas").uuid, domain: `apps.${DOMAIN}` });
    expect(await firewall.refusal(() => ours.plan())).toContain(`host alias nas.apps.${DOMAIN} lies inside`);
  });

  test.each<[string, object, string]>([
    ["a name inside its own wildcard", { records: { "*": record(9, false), a: record(8) } }, `a.${DOMAIN} lies inside`],
    [
      "a wildcard over the firewall's name",
      { domain: "internal", records: { "*": record(9, false) } },
      "opnsense.internal",
    ],
    ["an IPv6 address", { records: { a: { ip: "2001:db8::1", ptr: false } } }, "2001:db8::1"],
    ["a label of 64 letters", { records: { ["a".repeat(64)]: record(9) } }, "a".repeat(20)],
    [
      "a name of over 253 letters",
      { domain: `${"d".repeat(60)}.`.repeat(4) + "com", records: { ["a".repeat(60)]: record(9) } },
      "253",
    ],
  ])("from a zone with %s", async (_, zone, said) => {
    const firewall = await Firewall.start();
    expect(await firewall.refusal(() => firewall.manage("dns", zone).plan())).toContain(said);
  });

  test("also when the wildcard appears between the plan and the apply", async () => {
    const { opnsense, ours } = await Firewall.with("dns");
    const plan = await ours.plan();
    await byHand(opnsense).add("unbound.host", { hostname: "*", domain: "example.com", server: ip(99) });
    jest.spyOn(ours, "plan").mockResolvedValue(plan);

    await expect(ours.apply()).rejects.toThrow("*.example.com covers");
    expect(opnsense.requests.filter(({ path }) => /set_|reconfigure/.test(path))).toEqual([]);
  });

  test("but a disabled wildcard and a nested one are no obstacle", async () => {
    const { opnsense, ours } = await Firewall.with("dns");
    await byHand(opnsense).add("unbound.host", { hostname: "*", domain: "example.com", server: ip(98), enabled: "0" });
    await byHand(opnsense).add("unbound.host", { hostname: "*", domain: `test.apps.${DOMAIN}`, server: ip(99) });
    await ours.apply();
    expect(opnsense.unbound.resolve(`a.apps.${DOMAIN}`)).toEqual([VIP]);
  });
});

test.each(["25.7.8", "26.1.3", "26.7.2"])("on %s the PTR goes to the name that asks for it", async (release) => {
  const { opnsense, ours } = await Firewall.with("dns", { release });
  await ours.apply();
  expect(opnsense.unbound.reverse(VIP)).toEqual([`api-int.${DOMAIN}`]);

  Object.assign(ours.config.records, { api: record(10), "api-int": record(10, false) });
  await ours.apply();

  expect(opnsense.unbound.reverse(VIP)).toEqual([`api.${DOMAIN}`]);
  expect(await ours.drift()).toEqual({});
});

test("25.7 gives an address a PTR for each of its names, and the plan says so", async () => {
  const { opnsense, ours } = await Firewall.with("dns", { release: "25.7" });
  await ours.apply();
  expect(opnsense.unbound.reverse(VIP).sort()).toEqual([`api-int.${DOMAIN}`, `api.${DOMAIN}`]);
  expect(ours.warnings).toEqual([expect.stringMatching(/25\.7 .*PTR.* api\.okd.*25\.7\.8/)]);
});

test.each(RELEASES)("on %s another name that holds a node's PTR stops the plan", async (release) => {
  const { firewall, opnsense, ours } = await Firewall.with("dns", { release });
  await byHand(opnsense).add("unbound.host", { hostname: "old", domain: "example.net", server: ip(11) });
  expect(await firewall.refusal(() => ours.plan())).toContain(`old.example.net holds the PTR of ${ip(11)}`);
});

test("a record is not deleted while someone's alias hangs on it", async () => {
  const { firewall, opnsense, ours } = await Firewall.with("dns");
  await ours.apply();
  const hand = byHand(opnsense);
  await hand.add("unbound.alias", { host: hand.find("unbound.host", ip(11)).uuid, hostname: "git" });
  expect(await firewall.refusal(() => ours.destroy())).toContain(`git.${DOMAIN} would be deleted along with one.`);
});

test("Unbound is neither switched on nor, by someone's unapplied edit, off", async () => {
  const { firewall, opnsense, ours } = await Firewall.with("dns");
  await byHand(opnsense).set("unbound/settings", { unbound: { general: { enabled: "0" } } });
  expect(await firewall.refusal(() => ours.plan())).toContain("someone has saved it as switched off");
  await byHand(opnsense).apply("unbound");
  expect(await firewall.refusal(() => ours.plan())).toContain("Unbound is switched off");
});
