import type { TableName } from "../../../lab/opnsense";
import { HAPROXY_RULES, findReferrers } from "../../../systems/opnsense/dependents";
import { TABLES } from "../../../systems/opnsense/tables";
import { DOMAIN, Firewall, type Kind, PRIVILEGES, VIP, byHand, ip } from "../../support/firewall";
import type { Draft } from "../../support/sites";

type Hand = ReturnType<typeof byHand>;
const frontend = (more: object) => ({ name: "shop", bind: "127.0.0.1:8080", ssl_clientAuthVerify: "none", ...more });
const server = (address: string) => ({ name: "shop", address, port: "6443" });
const ourPool = (hand: Hand) => hand.find("haproxy.backend", "okd-api").uuid;

const moveVip = (config: Draft) => (config.ip = ip(20));
function replacePool(config: Draft): void {
  config.backends = { other: config.backends.api };
  config.frontends.api.backend = "other";
}

test.each<[string, Kind, TableName, (hand: Hand) => object, (config: Draft) => unknown]>([
  [`listens on our virtual IP ${VIP}`, "vip", "haproxy.frontend", () => frontend({ bind: `${VIP}:8443` }), moveVip],
  [`uses our virtual IP ${VIP}`, "vip", "haproxy.server", () => server(VIP), moveVip],
  [`uses our virtual IP ${VIP}`, "vip", "nat.rule", () => ({ descr: "shop", target: VIP, disabled: "1" }), moveVip],
  [
    "uses our HAProxy backend pool okd-api",
    "haproxy",
    "haproxy.frontend",
    (hand) => frontend({ mode: "tcp", defaultBackend: ourPool(hand) }),
    replacePool,
  ],
  [
    "uses our HAProxy backend pool okd-api",
    "haproxy",
    "haproxy.frontend",
    () => frontend({ mode: "tcp", customOptions: "default_backend okd-api" }),
    (config) => (config.name_prefix = "new-"),
  ],
  [
    "uses our HAProxy real server okd-api-one",
    "haproxy",
    "haproxy.backend",
    (hand) => ({ name: "shop", linkedServers: hand.find("haproxy.server", ip(11)).uuid }),
    (config) => delete config.backends.api.servers.one,
  ],
  [
    "uses our HAProxy public service okd-api-in",
    "haproxy",
    "haproxy.server",
    () => server(VIP),
    (config) => (config.frontends.api.port = 6444),
  ],
  [
    `uses our DNS record one.${DOMAIN}`,
    "dns",
    "haproxy.server",
    () => server(`One.${DOMAIN}`),
    (config) => delete config.records.one,
  ],
  [
    `uses our DNS record *.apps.${DOMAIN}`,
    "dns",
    "haproxy.server",
    () => server(`shop.apps.${DOMAIN}`),
    (config) => delete config.records["*.apps"],
  ],
])("what %s stops an edit and a destroy of the %s (%s), until it is gone", async (said, kind, table, fields, edit) => {
  const { firewall, opnsense, ours } = await Firewall.with(kind);
  await ours.apply();
  const hand = byHand(opnsense);
  const uuid = await hand.add(table, fields(hand));
  edit(ours.config);

  for (const change of [() => ours.plan(), () => ours.destroy()])
    expect(await firewall.refusal(change)).toContain(`shop (uuid ${uuid}) ${said}.`);

  await hand.remove(table, uuid);
  await ours.apply();
  await ours.destroy();
});

test("a Dnsmasq host that sets our tag stops a destroy", async () => {
  const { firewall, opnsense, ours } = await Firewall.with("dnsmasq");
  await ours.apply();
  const hand = byHand(opnsense);
  await hand.add("dnsmasq.host", { host: "tv", ip: ip(99), set_tag: hand.find("dnsmasq.tag", "nodes").uuid });
  expect(await firewall.refusal(() => ours.destroy())).toMatch(/Dnsmasq host tv .* uses our Dnsmasq tag/);
});

test("an HAProxy rule that switches to our pool depends on it", () => {
  const pool = { uuid: "1", name: "okd-api" };
  const steps = [{ table: TABLES.backend, uuid: pool.uuid, entry: "api", before: pool }];
  const rule = { table: HAPROXY_RULES[0], row: { uuid: "2", name: "by-sni", use_backend: pool.uuid } };
  expect(findReferrers(steps, [rule])).toEqual([
    "The HAProxy rule by-sni (uuid 2) uses our HAProxy backend pool okd-api.",
  ]);
});

test("a disabled listener, a longer address and a record that only moves stop nothing", async () => {
  const { firewall, opnsense, ours: vip } = await Firewall.with("vip");
  const zone = await firewall.manage("dns").apply();
  await vip.apply();
  const hand = byHand(opnsense);
  await hand.add("haproxy.frontend", frontend({ bind: `${VIP}:8443`, enabled: "0" }));
  await hand.add("haproxy.server", server(`${VIP}0`));
  await hand.add("haproxy.server", { ...server(`one.${DOMAIN}`), name: "by-name" });
  zone.config.records.one.ip = ip(31);

  await zone.apply();
  await vip.destroy();

  expect([zone.warnings, vip.warnings]).toEqual([[], []]);
});

test("a user without the optional privileges is told what was not checked", async () => {
  const { firewall, ours } = await Firewall.with("vip");
  firewall.logIn(PRIVILEGES.map(([id]) => id));
  await ours.apply();
  await ours.destroy();
  expect(ours.warnings).toEqual([expect.stringContaining("may not list listening programs, port forwards")]);
});
