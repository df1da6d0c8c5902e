/** The provider's resources on a CARP pair, called without Terraform. */
import type { Opnsense, OpnsenseOptions } from "../../../lab/opnsense";
import { Pools } from "../../../operations/restart/pools";
import { ALL_KINDS, Firewall, type Kind, type Managed, PRIVILEGES, RELEASES, VIP } from "../../support/firewall";
import { DOMAIN, PAIR_PRIVILEGES, byHand, contentOf, ip, member, record, reservation } from "../../support/firewall";
import { type Draft, sample } from "../../support/sites";

const PAIRED = { peer: "the peer" };
const settingsFor = (kind: Kind) => (kind === "vip" ? { ...PAIRED, vhid: 50 } : PAIRED);

async function startPair(options: Partial<OpnsenseOptions> = {}) {
  const firewall = await Firewall.start(options);
  const peer = await firewall.addPeer();
  const manage = (kind: Kind, changes = {}) => firewall.manage(kind, { ...settingsFor(kind), ...changes });
  return { firewall, primary: firewall.opnsense, peer, manage };
}

const daemonStarts = ({ restarts }: Opnsense) => restarts.unbound + restarts.dnsmasq + restarts.kea + restarts.haproxy;
const hosts = ({ unbound }: Opnsense, name: string) => unbound.resolve(`${name}.${DOMAIN}`);

/** What a firewall runs, as a node would meet it. */
const running = (opnsense: Opnsense) => ({
  files: (["unbound", "dnsmasq", "kea", "haproxy"] as const).map(
    (name) => opnsense[name].running && opnsense.liveConfig(name),
  ),
  shared: opnsense.liveAddresses
    .list()
    .flatMap(({ ip, vhid }) => (vhid ? `${ip} ${vhid}` : []))
    .sort(),
  passes: [6443, 443].map((port) => opnsense.permits("opt9", "10.254.254.9", VIP, port)),
});
/** Each firewall's Unbound also lists its own addresses. */
const comparable = (opnsense: Opnsense) => {
  const { files, ...rest } = running(opnsense);
  return { ...rest, files: files.slice(1), names: ["api", "one", "three"].map((name) => hosts(opnsense, name)) };
};

const EDITS: Record<Kind, (config: Draft) => unknown> = {
  dns: (config) => (config.records.three = record(13)),
  dnsmasq: (config) => (config.reservations.three = reservation(13)),
  kea: (config) => (config.reservations.three = reservation(13)),
  vip: (config) => (config.vhid = 51),
  haproxy: (config) => (config.backends.api.servers.three = member(13)),
  rules: (config) => (config.rules.api.port = 443),
};

const kindsWith = (dhcp: Kind): Kind[] =>
  ALL_KINDS.filter((kind) => kind === dhcp || !["dnsmasq", "kea"].includes(kind));

test.each([
  [RELEASES[0], "dnsmasq"],
  [RELEASES[1], "kea"],
] as const)("on %s with %s, each create, update and destroy reaches both firewalls", async (release, dhcp) => {
  const { firewall, primary, peer, manage } = await startPair({ release, dhcp });
  await byHand(primary).add("vip", {
    interface: "lan",
    mode: "carp",
    network: `${ip(9)}/24`,
    vhid: "51",
    password: "x",
  });
  await byHand(primary).apply("vip");
  await primary.ha.synchronize();
  const privileges = PRIVILEGES.map(([id]) => id);
  firewall.logIn([...privileges, ...PAIR_PRIVILEGES.map(([id]) => id)]);
  peer.addUser({
    name: "okd",
    key: "peer-key",
    secret: "peer-secret",
    privileges,
  });
  Object.assign(process.env, { OPNSENSE_PEER_API_KEY: "peer-key", OPNSENSE_PEER_API_SECRET: "peer-secret" });
  const before = [primary, peer].map(contentOf);
  const all = kindsWith(dhcp).map((kind) => [kind, manage(kind)] as const);

  for (const step of ["create", "update"]) {
    const starts = [primary, peer].map(daemonStarts);
    for (const [kind, ours] of all) {
      if (step === "update") EDITS[kind](ours.config);
      await ours.apply();
      expect(ours.warnings.join()).not.toMatch(/peer/);
    }
    expect([primary, peer].map((each, at) => daemonStarts(each) - starts[at])).toEqual([3, 3]);
    expect(comparable(peer)).toEqual(comparable(primary));
    for (const [, ours] of all) expect((await ours.plan()).isEmpty).toBe(true);
  }
  expect(comparable(peer)).toMatchObject({ shared: expect.arrayContaining([`${VIP} 51`]), passes: [false, true] });
  expect(hosts(peer, "three")).toEqual([ip(13)]);

  for (const [, ours] of all.toReversed()) await ours.destroy();
  expect([primary, peer].map(contentOf)).toEqual(before);
  expect(comparable(peer)).toEqual(comparable(primary));
  expect([peer.haproxy.running, peer.liveAddresses.has(VIP)]).toEqual([false, false]);
});

test("a single firewall gets a peer without a restart, and loses it without one", async () => {
  const firewall = await Firewall.start();
  const all: [Kind, Managed][] = [];
  for (const kind of kindsWith("dnsmasq")) all.push([kind, await firewall.manage(kind).apply()]);
  const [primary, peer] = [firewall.opnsense, await firewall.addPeer()];
  const starts = daemonStarts(primary);
  primary.liveAddresses.onChange(() => expect(primary.liveAddresses.has(VIP)).toBe(true));
  expect(peer.haproxy.running).toBe(false);

  for (const [kind, ours] of all) Object.assign(ours.config, settingsFor(kind));
  for (const [, ours] of all) await ours.apply();
  expect(comparable(peer)).toEqual(comparable(primary));
  expect(peer.haproxy.running).toBe(true);

  firewall.settings.peer = null;
  for (const [, ours] of all) Object.assign(ours.config, { peer: null }, ours.config.vhid && { vhid: null });
  for (const [, ours] of all) expect((await ours.apply()).warnings.join()).toMatch(/keeps the objects that it has/);
  expect(byHand(primary).find("vip", "test/vip").vhid).toBe("");
  expect(daemonStarts(primary)).toBe(starts);
});

test("drift on the peer shows, and its repair restarts nothing on the primary", async () => {
  const { primary, peer, manage } = await startPair();
  const [dns, dhcp] = [await manage("dns").apply(), await manage("dnsmasq").apply()];
  await byHand(peer).edit("unbound.host", ip(11), { server: ip(99) });
  await byHand(peer).remove("dnsmasq.host", ip(12));
  for (const service of ["unbound", "dnsmasq"]) await byHand(peer).apply(service);
  expect(await dns.drift()).toEqual({ "on the peer: one": expect.stringContaining(`server is "${ip(99)}"`) });
  expect(await dhcp.drift()).toEqual({ "on the peer: two": "Dnsmasq host is missing" });

  const starts = daemonStarts(primary);
  // A deploy refreshes both, and is cut short after the first one's sync has saved the second one's objects too.
  const { prior } = await dhcp.plan();
  await dns.apply();
  dhcp.state = prior;
  await dhcp.apply();
  expect(comparable(peer)).toEqual(comparable(primary));
  expect(daemonStarts(primary)).toBe(starts);
  expect((await dhcp.plan()).isEmpty).toBe(true);
});

describe("a change that the pair cannot take", () => {
  type Spoil = (primary: Opnsense, peer: Opnsense) => unknown;
  const camera = { hostname: "cam", domain: "office.internal", server: "10.254.254.40" };

  test.each<[string, Spoil, RegExp]>([
    ["a failover", ({ ha }) => (ha.isInMaintenance = true), /not the CARP master .*\[not-master\]/],
    [
      "an item that is not ticked",
      ({ ha }) => (ha.sync.items = ["rules"]),
      /leaves out "Unbound DNS".*\[sync-settings\]/,
    ],
    ["an outdated password", (_, { ha }) => (ha.rootPassword = "new"), /cannot log in .*\[sync-settings\]/],
    [
      "an override on the peer alone",
      (_, peer) => byHand(peer).add("unbound.host", camera),
      /"cam\.office.*\[sync-deletes\]/,
    ],
    [
      "a pool on the peer alone, though the change is to DNS",
      (_, peer) => byHand(peer).add("haproxy.backend", { name: "shop" }),
      /HAProxy Load Balancer: backend "shop".*\[sync-deletes\]/,
    ],
  ])("is refused before the first write: %s", async (_, spoil, says) => {
    const { firewall, primary, peer, manage } = await startPair();
    await spoil(primary, peer);
    const before = contentOf(peer);
    const message = await firewall.refusal(() => manage("dns").apply());
    expect(message).toMatch(says);
    expect(message).not.toContain(primary.ha.sync.password);
    expect(contentOf(peer)).toEqual(before);
    expect(primary.requests.filter(({ path }) => /set_|start/.test(path))).toEqual([]);
  });

  test("a missing privilege is named", async () => {
    const { firewall, peer, manage } = await startPair();
    expect(PAIR_PRIVILEGES).toHaveLength(2);
    for (const [id, name] of PAIR_PRIVILEGES) {
      const user = {
        name: id,
        key: id,
        secret: "x",
        privileges: [...PRIVILEGES, ...PAIR_PRIVILEGES].map(([each]) => each).filter((each) => each !== id),
      };
      for (const each of [firewall.opnsense, peer]) each.addUser(user);
      Object.assign(process.env, { OPNSENSE_API_KEY: id, OPNSENSE_API_SECRET: "x" });
      expect(await firewall.refusal(() => manage("dns").apply())).toContain(`"${name}"`);
    }
  });

  test("a group that does not exist, and a frontend on an address that is not shared, are refused", async () => {
    const { firewall, manage } = await startPair();
    expect(await firewall.refusal(() => manage("vip", { vhid: 7 }).apply())).toMatch(
      /VHID 7 on lan.*50 \(192\.168\.50\.1\)/s,
    );
    const balancer = manage("haproxy");
    balancer.config.frontends.api.ip = ip(2);
    expect(await firewall.refusal(() => balancer.apply())).toMatch(/192\.168\.50\.2, which the peer does not have/);
  });

  test("a peer that is down stops a change and no idle plan, and the next run converges", async () => {
    const { firewall, primary, peer, manage } = await startPair();
    const dns = await manage("dns").apply();
    peer.ha.isDown = true;
    expect((await dns.plan()).isEmpty).toBe(true);
    expect(dns.warnings).toEqual([expect.stringMatching(/Cannot reach OPNsense's peer/)]);
    expect(await firewall.refusal(() => dns.destroy())).toMatch(/Nothing was changed\. \[peer-unreachable\]/);
    peer.ha.isDown = false;
    await dns.destroy();
    expect([hosts(primary, "one"), hosts(peer, "one")]).toEqual([[], []]);
  });

  test.each<[string, Spoil, RegExp]>([
    [
      "the sync fails in silence",
      ({ ha }) => (ha.losesSyncs = true),
      /sync did not bring it there: three: .* is missing/,
    ],
    [
      "the peer's daemon does not start",
      (_, peer) => peer.failNextStart("unbound", "no memory"),
      /Unbound did not start: no memory/,
    ],
  ])("is undone on both when %s, and the next run converges", async (_, spoil, says) => {
    const { firewall, primary, peer, manage } = await startPair();
    const dns = await manage("dns").apply();
    const before = [contentOf(peer), comparable(peer)];
    spoil(primary, peer);
    EDITS.dns(dns.config);
    const message = await firewall.refusal(() => dns.apply());
    expect(message).toMatch(says);
    expect(message).toMatch(/^The peer at \S+ did not take the change.*previous objects were restored/s);
    expect([contentOf(peer), comparable(peer)]).toEqual(before);

    primary.ha.losesSyncs = false;
    await dns.apply();
    expect(hosts(peer, "three")).toEqual([ip(13)]);
  });
});

test("the plan names what else the sync carries, by field and never by value", async () => {
  const { primary, peer, manage } = await startPair();
  await byHand(primary).add("filter.rule", { interface: "opt9", action: "block", description: "Not ready" });
  await byHand(primary).edit("vip", "Gateway", { network: `${ip(1)}/24`, password: "new-carp-secret" });
  await byHand(peer).set("dnsmasq/settings", { dnsmasq: { dhcp: { authoritative: "1" } } });
  await byHand(peer).add("filter.rule", { interface: "opt9", description: "Stays here", nosync: "1" });
  primary.ha.sync.items.push("users");
  const dns = await manage("dns").apply();
  const said = dns.warnings.join("\n");
  expect(said).toMatch(/Firewall Rules: rule "Not ready" is new/);
  expect(said).toMatch(/Virtual IPs: vip "192\.168\.50\.1" differs in password/);
  expect(said).toMatch(/the setting dhcp\.authoritative differs/);
  expect(said).toMatch(/the primary's Users and Groups in place of its own/);
  expect(said).not.toMatch(new RegExp(`new-carp-secret|Stays here|${primary.ha.sync.password}`));
  byHand(peer).find("filter.rule", "Stays here");
});

test("a restarting node leaves the pools on both firewalls, and on the peer alone when the primary is down", async () => {
  const { firewall, primary, peer, manage } = await startPair();
  primary.memberHealth = () => true;
  for (const kind of ["vip", "haproxy"] as const)
    await manage(kind, kind === "haproxy" && { name_prefix: `${DOMAIN}-` }).apply();
  const site = {
    ...sample(),
    dns: "external",
    dhcp: "external",
    loadBalancer: "opnsense",
    opnsense: firewall.settings,
  };
  const pools = Pools.connect({ site, domain: DOMAIN } as Draft, ".")!;
  const drained = () =>
    [primary, peer].map(({ haproxy }) =>
      haproxy
        .backends(() => true)
        .flatMap(({ members }) => members.flatMap((each) => (each.status === "DRAIN" ? each.ip : []))),
    );
  const { signal } = new AbortController();

  const ids = await pools.listMembers(ip(11));
  await pools.leave(ids, signal);
  expect(drained()).toEqual([[ip(11)], [ip(11)]]);
  primary.ha.isInMaintenance = true;
  await pools.rejoin(ids);
  expect(drained()).toEqual([[], []]);

  primary.ha.isDown = true;
  await pools.leave(await pools.listMembers(ip(12)), signal);
  expect(drained()).toEqual([[], [ip(12)]]);
});
