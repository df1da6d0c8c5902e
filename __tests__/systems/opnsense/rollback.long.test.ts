import type { TableName } from "../../../lab/opnsense";
import {
  DOMAIN,
  Firewall,
  type Kind,
  RELEASES,
  VIP,
  byHand,
  ip,
  member,
  record,
  reservation,
} from "../../support/firewall";
import type { Draft } from "../../support/sites";

const RESTORED = "The previous objects were restored.";

const leases = (config: Draft) => (config.reservations = { one: reservation(13), three: reservation(14) });
/** Each edits an object, deletes one and adds one. */
const UPDATES = {
  dns: ({ records }: Draft) => delete Object.assign(records, { api: record(9), two: record(12) }).one,
  dnsmasq: leases,
  kea: leases,
  haproxy: ({ backends }: Draft) => (backends.api.servers = { one: member(13), three: member(14) }),
};

describe.each(RELEASES)("on %s", (release) => {
  test.each([
    ["dns", "unbound", "Unbound"],
    ["dnsmasq", "dnsmasq", "Dnsmasq"],
    ["kea", "kea", "Kea"],
    ["haproxy", "haproxy", "HAProxy"],
  ] as const)(
    "%s: a daemon that does not start gets its objects back, and its log is quoted",
    async (kind, daemon, name) => {
      const { firewall, opnsense, ours } = await Firewall.with(kind, { release });
      await ours.apply();
      UPDATES[kind](ours.config);
      opnsense.failNextStart(daemon, "out of memory");

      const message = await firewall.refusal(() => ours.apply());

      expect(message).toContain(`${name} did not start: out of memory\n${RESTORED}`);
      expect(await ours.drift()).toEqual({});
    },
  );

  test("a delete that someone blocks with a reference meanwhile is taken back, and names the referrer", async () => {
    const { firewall, opnsense, ours } = await Firewall.with("haproxy", { release });
    await ours.apply();
    const hand = byHand(opnsense);
    const linkedServers = hand.find("haproxy.server", ip(11)).uuid;
    firewall.requestHook = ({ path }) => {
      if (path.includes("/del_frontend")) void hand.edit("haproxy.backend", "wiki", { linkedServers });
      return undefined;
    };

    await expect(ours.destroy()).rejects.toThrow(
      /in use by.*wiki.*\nThe previous objects were restored.\n.*Remove that reference/,
    );

    expect(hand.find("haproxy.frontend", `${VIP}:6443`).enabled).toBe("1");
    expect(opnsense.haproxy.route(ip(99), VIP, 6443, () => true)).toBeDefined();
  });

  test("a virtual IP whose new address is rejected keeps its old one, also at the next reconfigure", async () => {
    const { firewall, opnsense, ours } = await Firewall.with("vip", { release });
    await ours.apply();
    ours.config.ip = ip(9);
    let saves = 0;
    firewall.requestHook = ({ path }) => {
      if (path.includes("/set_item/")) opnsense.rejectField("vip", "network", ++saves === 1 ? "Not that one." : "");
      return undefined;
    };

    expect(await firewall.refusal(() => ours.apply())).toContain(RESTORED);

    await byHand(opnsense).apply("vip");
    expect(opnsense.liveAddresses.has(VIP)).toBe(true);
  });

  test("a virtual IP's delete whose answer is lost still counts", async () => {
    const { firewall, opnsense, ours } = await Firewall.with("vip", { release });
    await ours.apply();
    let deletes = 0;
    firewall.requestHook = ({ path }) => (path.includes("/del_item/") && ++deletes === 1 ? "lose-reply" : undefined);

    await ours.destroy();

    expect(deletes).toBeGreaterThan(1);
    expect(opnsense.liveAddresses.has(VIP)).toBe(false);
  });
});

test.each<[Kind, TableName, string, string]>([
  ["dns", "unbound.host", "ttl", 'Unbound host override api-int. ttl = ""'],
  ["dnsmasq", "dnsmasq.boot", "filename", 'Dnsmasq boot option (boot-url). filename = "http://192.168.50.5/boot.ipxe"'],
  ["kea", "kea.reservation", "ip_address", 'Kea reservation one. ip_address = "192.168.50.11"'],
  ["haproxy", "haproxy.frontend", "bind", 'HAProxy public service frontend api. bind = "192.168.50.10:6443"'],
  ["vip", "vip", "nobind", 'virtual IP 192.168.50.10. nobind = "1"'],
  ["rules", "filter.rule", "protocol", 'firewall rule api. protocol = "TCP"'],
])("%s: a rejected field is named with its value, and nothing restarts", async (kind, table, field, said) => {
  const { firewall, opnsense, ours } = await Firewall.with(kind);
  const { restarts } = opnsense;
  opnsense.rejectField(table, field, "Not today.");

  expect(await firewall.refusal(() => ours.apply())).toContain(
    `OPNsense rejected the ${said}: Not today.\n${RESTORED}`,
  );
  expect(opnsense.restarts).toEqual(restarts);
});

test("a restart that leaves the old records running is not taken for success", async () => {
  const { firewall, opnsense, ours } = await Firewall.with("dns");
  const old = opnsense.liveConfig("unbound");
  const start = opnsense.unbound.start.bind(opnsense.unbound);
  jest.spyOn(opnsense.unbound, "start").mockImplementation(() => start(old));

  expect(await firewall.refusal(() => ours.apply())).toMatch(
    /does not run it: .*one: Unbound does not answer with 192.168.50.11.*\nThe previous objects were restored/,
  );
});

test("when the previous objects do not run either, the error says so", async () => {
  const { firewall, opnsense, ours } = await Firewall.with("dns");
  jest.spyOn(opnsense.unbound, "start").mockResolvedValue();
  expect(await firewall.refusal(() => ours.apply())).toContain("do not run either, so look at the firewall now");
});

test("a failed first deploy leaves HAProxy switched off, and quotes the port that the web GUI holds", async () => {
  const { firewall, ours } = await Firewall.with("haproxy", { guiPorts: [6443] });
  expect(await firewall.refusal(() => ours.apply())).toMatch(/HAProxy did not start: .*192.168.50.10:6443/);
});

test("HAProxy is not reloaded on a file that fails its check, nor on an address that the firewall lacks", async () => {
  const { firewall, opnsense, ours } = await Firewall.with("haproxy");
  await ours.apply();
  const { restarts } = opnsense;

  ours.config.frontends.api.ip = ip(77);
  expect(await firewall.refusal(() => ours.apply())).toContain(`listen on ${ip(77)}, which the firewall does not have`);

  ours.config.frontends.api.ip = VIP;
  UPDATES.haproxy(ours.config);
  await byHand(opnsense).edit("haproxy.backend", "wiki", { customOptions: "nonsense" });
  expect(await firewall.refusal(() => ours.apply())).toMatch(/HAProxy refuses the configuration: .*nonsense/);
  expect(opnsense.restarts).toEqual(restarts);
});

test("a run that was cut off between saving and applying is finished by the next", async () => {
  const { opnsense, ours } = await Firewall.with("dns");
  await ours.apply();
  await byHand(opnsense).edit("unbound.host", ip(11), { server: ip(12) });
  ours.config.records.one = record(12);

  await ours.apply();

  expect(opnsense.unbound.resolve(`one.${DOMAIN}`)).toEqual([ip(12)]);
});
