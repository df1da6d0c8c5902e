import type { Opnsense, TableName } from "../../../lab/opnsense";
import {
  ALL_KINDS,
  DOMAIN,
  Firewall,
  type Kind,
  PRIVILEGES,
  RELEASES,
  VIP,
  byHand,
  contentOf,
  ip,
  mac,
  member,
  record,
  reservation,
} from "../../support/firewall";
import type { Draft } from "../../support/sites";

const leases = ({ reservations }: Draft) => {
  Object.assign(reservations, { one: { ...reservation(11), ip: ip(13) }, three: reservation(14) });
  delete reservations.two;
};
const leased = (opnsense: Opnsense) =>
  [11, 12, 14].flatMap((host) => {
    const offer = opnsense.offer("lan", { mac: mac(host), userClass: "iPXE" });
    return offer?.bootFile ? offer.ip : [];
  });

/** An update, and what the running service shows before it and after it. */
const LIVES: Record<Kind, [(config: Draft) => unknown, (opnsense: Opnsense) => unknown[], unknown[], unknown[]]> = {
  dns: [
    ({ records }) => delete Object.assign(records, { api: record(9), two: record(12) }).one,
    ({ unbound }) => ["api", "console.apps", "one", "two"].flatMap((name) => unbound.resolve(`${name}.${DOMAIN}`)),
    [VIP, VIP, ip(11)],
    [ip(9), VIP, ip(12)],
  ],
  dnsmasq: [leases, leased, [ip(11), ip(12)], [ip(13), ip(14)]],
  kea: [leases, leased, [ip(11), ip(12)], [ip(13), ip(14)]],
  vip: [
    (config) => (config.ip = ip(9)),
    ({ liveAddresses }) => [VIP, ip(9)].filter((address) => liveAddresses.has(address)),
    [VIP],
    [ip(9)],
  ],
  haproxy: [
    ({ backends }) => (backends.api.servers = { one: member(13), three: member(14) }),
    ({ haproxy }) =>
      [11, 12, 13, 14].flatMap((host) => haproxy.route(ip(99), VIP, 6443, (to) => to.ip === ip(host))?.ip ?? []),
    [ip(11), ip(12)],
    [ip(13), ip(14)],
  ],
  rules: [
    ({ rules }) => Object.assign(rules, { web: { ...rules.api, port: 443 }, api: { ...rules.api, port: 80 } }),
    (opnsense) => [80, 443, 6443].filter((port) => opnsense.permits("opt9", "10.254.254.9", VIP, port)),
    [6443],
    [80, 443],
  ],
};

describe.each(RELEASES)("on %s", (release) => {
  test.each(ALL_KINDS)("%s lives on the least privileges, and changes nothing else", async (kind) => {
    const [update, running, created, updated] = LIVES[kind];
    const { firewall, opnsense, ours } = await Firewall.with(kind, { release });
    firewall.logIn(PRIVILEGES.map(([id]) => id));
    const before = contentOf(opnsense);

    for (const expected of [created, updated]) {
      await ours.apply();
      expect(running(opnsense)).toEqual(expected);
      expect((await ours.plan()).isEmpty).toBe(true);
      expect(contentOf(opnsense).rows).toMatchObject(before.rows);
      if (expected === created) update(ours.config);
    }
    await ours.destroy();

    expect(running(opnsense)).toEqual([]);
    expect(contentOf(opnsense)).toEqual(before);
  });

  // Without fields, the row is deleted.
  test.each<[Kind, TableName, string, object | null, string, string]>([
    ["dns", "unbound.host", ip(11), { server: ip(99) }, "one", `server is "${ip(99)}", not "${ip(11)}"`],
    ["dns", "unbound.host", "apps", null, "*.apps", "is missing"],
    ["dns", "unbound.host", ip(11), { description: "Mine now" }, "one", 'description is "Mine now"'],
    ["dnsmasq", "dnsmasq.host", ip(12), { hwaddr: mac(99) }, "two", `hwaddr is "${mac(99)}"`],
    ["dnsmasq", "dnsmasq.boot", "boot.ipxe", null, "(boot-url)", "is missing"],
    ["kea", "kea.reservation", ip(11), { option_data: { boot_file_name: "x" } }, "one", 'boot_file_name is "x"'],
    ["kea", "kea.reservation", ip(12), null, "two", "is missing"],
    ["vip", "vip", VIP, null, VIP, "is missing"],
    ["vip", "vip", VIP, { network: `${VIP}/24`, interface: "lan", nobind: "0" }, VIP, 'nobind is "0"'],
    ["haproxy", "haproxy.server", ip(12), { enabled: "0" }, "server api/two", 'enabled is "0"'],
    ["haproxy", "haproxy.healthcheck", "readyz", { http_uri: "/" }, "backend api", 'http_uri is "/"'],
    ["haproxy", "haproxy.frontend", VIP, null, "frontend api", "is missing"],
    ["rules", "filter.rule", VIP, { interface: "wan" }, "api", 'interface is "wan"'],
    ["rules", "filter.rule", VIP, null, "api", "is missing"],
  ])("%s: %s with %s changed to %j drifts as %s, and is repaired", async (kind, table, text, fields, entry, said) => {
    const { opnsense, ours } = await Firewall.with(kind, { release });
    await ours.apply();
    const intact = contentOf(opnsense);

    await (fields ? byHand(opnsense).edit(table, text, fields) : byHand(opnsense).remove(table, text));

    expect(await ours.drift()).toEqual({ [entry]: expect.stringContaining(said) });
    await ours.apply();
    expect(contentOf(opnsense)).toEqual(intact);
    expect(LIVES[kind][1](opnsense)).toEqual(LIVES[kind][2]);
    expect(await ours.drift()).toEqual({});
  });
});

test.each([
  ["dns", "unbound", "Unbound"],
  ["dnsmasq", "dnsmasq", "Dnsmasq"],
  ["kea", "kea", "Kea"],
  ["haproxy", "haproxy", "HAProxy"],
] as const)("%s: a daemon that has died is drift, and is started again", async (kind, daemon, name) => {
  const { opnsense, ours } = await Firewall.with(kind);
  await ours.apply();
  await opnsense[daemon].stop();

  expect(await ours.drift()).toEqual({ "(service)": `${name} is stopped` });
  await ours.apply();
  expect(opnsense[daemon].running).toBe(true);
});

test.each(ALL_KINDS)("%s: after the state is lost, a create makes no duplicate", async (kind) => {
  const { firewall, opnsense, ours } = await Firewall.with(kind);
  await ours.apply();
  const first = contentOf(opnsense);
  await firewall.manage(kind).apply();
  expect(contentOf(opnsense)).toEqual(first);
});

test.each([
  ["dns", "unbound"],
  ["dnsmasq", "dnsmasq"],
  ["kea", "kea"],
  ["haproxy", "haproxy"],
] as const)("%s: 2 nodes or 100 cost one restart a change, and the same idle plan", async (kind, daemon) => {
  const { opnsense, ours } = await Firewall.with(kind);
  const { records, reservations, backends } = ours.config;
  const entry = records ? record : reservations ? reservation : member;
  const costs = [];

  for (const count of [2, 100]) {
    for (let host = 120; host < 120 + count; host++)
      (records ?? reservations ?? backends.api.servers)[`worker-${host}`] = entry(host);
    const restarts = opnsense.restarts[daemon];
    await ours.apply();
    opnsense.requests.length = 0;
    await ours.apply();
    costs.push({ restarts: opnsense.restarts[daemon] - restarts, idleRequests: opnsense.requests.length });
  }

  expect(costs[0].restarts).toBe(1);
  expect(costs[1]).toEqual(costs[0]);
});
