import { TFTP_FILES } from "../../../systems/boot-host/layout";
import { BOOT_URL, Firewall, RELEASES, byHand, contentOf, ip, mac, reservation } from "../../support/firewall";

const CHAINLOADING = {
  tftp_server: ip(5),
  reservations: { one: reservation(11, "bios"), two: reservation(12, "uefi") },
};

test.each([
  ["dnsmasq", "25.7"],
  ["dnsmasq", "26.7.2"],
  ["kea", "26.1.9"],
  ["kea", "26.7.2"],
] as const)("%s on %s gives firmware iPXE, iPXE the URL, and other clients what they got", async (kind, release) => {
  const { opnsense, ours } = await Firewall.with(kind, { release });
  const stranger = () => opnsense.offer("lan", { mac: mac(99), userClass: "iPXE" });
  const [before, offered] = [contentOf(opnsense), stranger()];
  Object.assign(ours.config, CHAINLOADING, { dns_servers: [ip(53), ip(54)] });

  await ours.apply();

  const told = { router: ip(1), dnsServers: [ip(53), ip(54)], nextServer: ip(5) };
  expect(opnsense.offer("lan", { mac: mac(11), architecture: 0 })).toMatchObject({
    ...told,
    bootFile: TFTP_FILES.bios,
  });
  expect(opnsense.offer("lan", { mac: mac(12), architecture: 7 })).toMatchObject({
    ...told,
    bootFile: TFTP_FILES.uefi,
  });
  expect(opnsense.offer("lan", { mac: mac(12), architecture: 7, userClass: "iPXE" })?.bootFile).toBe(BOOT_URL);
  expect(stranger()).toEqual(offered);
  expect(await ours.drift()).toEqual({});
  await ours.destroy();
  expect(contentOf(opnsense)).toEqual(before);
});

test.each(["25.7", "26.1.5", "26.1.8"])("Kea on %s cannot chain-load, and the plan names the node", async (release) => {
  const { firewall, ours } = await Firewall.with("kea", { release });
  Object.assign(ours.config, CHAINLOADING);
  expect(await firewall.refusal(() => ours.plan())).toMatch(/cannot chain-load iPXE, which one needs.*\n.*26\.1\.9/);
});

describe.each(["dnsmasq", "kea"] as const)("%s", (kind) => {
  test("is not started beside a DHCP server that has no API", async () => {
    const { firewall, ours } = await Firewall.with(kind, { dhcp: "isc" });
    expect(await firewall.refusal(() => ours.plan())).toMatch(
      /switched off.*\n.*no API: use dhcp: external.*dhcp: none/,
    );
  });

  test("is refused on an interface that it does not serve", async () => {
    const { firewall, ours } = await Firewall.with(kind, { dhcpInterface: "opt9" });
    expect(await firewall.refusal(() => ours.plan())).toContain("does not serve DHCP on lan");
  });

  test.each(RELEASES)("on %s lets two machines swap addresses", async (release) => {
    const { opnsense, ours } = await Firewall.with(kind, { release });
    await ours.apply();
    const { one, two } = ours.config.reservations;
    [one.ip, two.ip] = [two.ip, one.ip];
    await ours.apply();
    expect([11, 12].map((host) => opnsense.offer("lan", { mac: mac(host) })?.ip)).toEqual([ip(12), ip(11)]);
  });

  test("refuses one MAC twice", async () => {
    const { firewall, ours } = await Firewall.with(kind);
    ours.config.reservations.two.mac = mac(11).toUpperCase();
    expect(await firewall.refusal(() => ours.plan())).toContain(`one and two both reserve ${mac(11)}`);
  });

  test("on a network without a pool serves two owners' reservations alone, until the last has left", async () => {
    const { firewall, opnsense, ours } = await Firewall.with(kind);
    await byHand(opnsense).remove(kind === "kea" ? "kea.subnet" : "dnsmasq.range", "192.168.50.");
    const before = contentOf(opnsense);
    const other = firewall.manage(kind, { owner: "other", reservations: { three: reservation(13) } });
    const offers = () => [11, 13, 99].map((host) => opnsense.offer("lan", { mac: mac(host) })?.ip);

    await ours.apply();
    await other.apply();
    expect(offers()).toEqual([ip(11), ip(13), undefined]);
    await ours.destroy();
    expect(offers()).toEqual([undefined, ip(13), undefined]);
    await other.destroy();
    expect(contentOf(opnsense)).toEqual(before);
  });
});

test("a later Dnsmasq boot option for the whole interface is drift, and ours moves behind it", async () => {
  const { opnsense, ours } = await Firewall.with("dnsmasq");
  await ours.apply();
  await byHand(opnsense).add("dnsmasq.boot", { interface: "lan", filename: "theirs.efi" });

  expect(await ours.drift()).toEqual({ "(boot-url)": expect.stringContaining("overruled by a later one") });
  await ours.apply();

  expect([11, 99].map((host) => opnsense.offer("lan", { mac: mac(host) })?.bootFile)).toEqual([BOOT_URL, "theirs.efi"]);
});

test("Kea on a manual configuration file is refused", async () => {
  const { firewall, opnsense, ours } = await Firewall.with("kea");
  await byHand(opnsense).set("kea/dhcpv4", { dhcpv4: { general: { manual_config: "1" } } });
  expect(await firewall.refusal(() => ours.plan())).toContain("Kea runs on a manual configuration file");
});
