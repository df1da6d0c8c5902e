import { Firewall, RELEASES, VIP, byHand, ip, mac } from "../../support/firewall";

const lan = (address: string) => ({ interfaces: { lan: { label: "LAN", device: "em0", address }, opt9: OTHER } });
const OTHER = { label: "OTHER", device: "em9", address: "10.254.254.1/24" };
const live = ({ opnsense }: Firewall, address = VIP) =>
  opnsense.liveAddresses.list().find((each) => each.ip === address)?.bits;
const bystander = ({ opnsense }: Firewall) => opnsense.offer("lan", { mac: mac(99) });

/** A virtual IP as 0.1.0 left it: our mark on a /32. */
async function withOldAlias(release?: string) {
  const { firewall, opnsense, ours } = await Firewall.with("vip", release ? { release } : {});
  await ours.apply();
  await byHand(opnsense).edit("vip", VIP, { network: `${VIP}/32`, interface: "lan" });
  await byHand(opnsense).apply("vip");
  return { firewall, opnsense, ours };
}

test("a bystander's DHCP offer is the same before and after", async () => {
  const { firewall, ours } = await Firewall.with("vip");
  const before = bystander(firewall);
  await ours.apply();

  expect(before?.broadcast).toBe(ip(255));
  expect(bystander(firewall)).toEqual(before);
});

test.each([16, 23, 24])("an alias on a /%i takes that prefix length", async (bits) => {
  const { firewall, ours } = await Firewall.with("vip", lan(`${ip(1)}/${bits}`));
  await ours.apply();
  expect(live(firewall)).toBe(bits);
  expect((await ours.plan()).isEmpty).toBe(true);
});

test("an alias follows a second network of the interface, and is a /32 outside all of them", async () => {
  const firewall = await Firewall.start();
  await byHand(firewall.opnsense).add("vip", { interface: "lan", network: "172.16.0.1/22" });
  await byHand(firewall.opnsense).apply("vip");

  for (const address of ["172.16.1.9", "172.16.9.9"])
    await firewall.manage("vip", { ip: address, owner: address }).apply();

  expect([live(firewall, "172.16.1.9"), live(firewall, "172.16.9.9")]).toEqual([22, 32]);
});

test("an adopted /32 gets the interface's prefix length", async () => {
  const firewall = await Firewall.start();
  await byHand(firewall.opnsense).add("vip", { interface: "lan", network: `${VIP}/32` });
  await byHand(firewall.opnsense).apply("vip");
  await firewall.manage("vip", { adopt: true }).apply();
  expect(live(firewall)).toBe(24);
});

test.each(RELEASES)("on %s, the /32 of 0.1.0 is repaired without leaving the interface", async (release) => {
  const { firewall, opnsense, ours } = await withOldAlias(release);
  expect(bystander(firewall)?.broadcast).toBe(VIP);
  expect(await ours.drift()).toEqual({ [VIP]: "virtual IP has the prefix length /32, and the network on lan has /24" });
  const seen: (number | undefined)[] = [];
  opnsense.liveAddresses.onChange(() => seen.push(live(firewall)));

  await ours.apply();

  expect(seen).toEqual([24]);
  expect(opnsense.requests.filter(({ path }) => path.includes("del_item"))).toEqual([]);
  expect(bystander(firewall)?.broadcast).toBe(ip(255));
  expect((await ours.plan()).isEmpty).toBe(true);
});

test("a repair that was saved but never applied is finished by the next deploy", async () => {
  const { firewall, opnsense, ours } = await withOldAlias();
  await byHand(opnsense).edit("vip", VIP, { network: `${VIP}/24`, interface: "lan" });

  expect(await ours.drift()).toEqual({ [VIP]: expect.stringContaining("running address has the prefix length /32") });
  await ours.apply();
  expect(live(firewall)).toBe(24);
});

test("a repair that does not take effect is an error, and is taken back", async () => {
  const { firewall, opnsense, ours } = await withOldAlias();
  jest.spyOn(opnsense.liveAddresses, "apply").mockResolvedValue();
  expect(await firewall.refusal(() => ours.apply())).toMatch(/does not run it.*prefix length \/32/);
});
