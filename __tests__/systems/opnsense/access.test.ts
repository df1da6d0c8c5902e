import { Firewall, PRIVILEGES } from "../../support/firewall";

const IDS = PRIVILEGES.map(([id]) => id);

/** The check that the provider makes when Terraform starts it, so that a failure is one error for all resources. */
function start(firewall: Firewall): Promise<void> {
  firewall.settings.services = ["unbound", "dnsmasq", "kea", "haproxy", "vip", "filter"];
  return firewall.session().checkFirewalls();
}

test.each(PRIVILEGES)("without %s the provider stops at its start, and asks for %s", async (missing, name) => {
  const firewall = await Firewall.start();
  firewall.logIn(IDS.filter((id) => id !== missing));
  await expect(start(firewall)).rejects.toThrow(`give it the privilege "${name}`);
});

test("a release before 25.7 is refused by name, also to a user with few privileges", async () => {
  const firewall = await Firewall.start({ release: "25.1.12" });
  firewall.logIn(IDS);
  await expect(start(firewall)).rejects.toThrow(/OPNsense 25.1.12 is too old: 25.7 or later.*\nUpgrade it/);
});

test("an endpoint that does not answer is named", async () => {
  const firewall = await Firewall.start();
  firewall.stop();
  await expect(start(firewall)).rejects.toThrow(
    /Cannot reach OPNsense at https:\/\/127.0.0.1:\d+: .*\nCheck the endpoint/,
  );
});

test("a read-only user is told so, and nothing needs restoring", async () => {
  const { firewall, ours } = await Firewall.with("dns");
  firewall.logIn([...IDS, "user-config-readonly"]);
  const message = await firewall.refusal(() => ours.apply());
  expect(message).toContain('"System: Deny config write"');
  expect(message).not.toContain("look at the firewall");
});

test("the fingerprint that an untrusted endpoint's error shows makes it trusted, and no other does", async () => {
  const firewall = await Firewall.start();
  const connect = () => start(firewall);
  firewall.settings.insecure = false;
  const [, fingerprint] = /is not trusted.*\n.*set opnsense.fingerprint to it: (\S+)/.exec(
    await firewall.refusal(connect),
  )!;

  firewall.settings.fingerprint = Array(32).fill("00").join(":");
  await expect(connect()).rejects.toThrow("is not trusted");
  expect(firewall.opnsense.requests).toEqual([]);

  firewall.settings.fingerprint = fingerprint;
  await expect(connect()).resolves.toBeUndefined();
});

test("a set without pass rules needs no privilege for them, and keeps a last one that nodes use", async () => {
  const firewall = await Firewall.start();
  const lasting = { rules: ["api"], install: "first", interface: "opt9" };
  const keeping = await firewall.manage("rules", { owner: "keeping", lasting }).apply();
  const saved = firewall.opnsense.rows("filter.rule");
  keeping.config.rules = {};
  await keeping.apply();
  expect(firewall.opnsense.rows("filter.rule")).toEqual(saved);

  firewall.logIn(IDS.filter((id) => id !== "page-filter-api"));
  const empty = await firewall.manage("rules", { rules: {}, lasting }).apply();
  expect(await empty.drift()).toEqual({});
  await empty.destroy();
});
