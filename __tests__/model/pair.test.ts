import { App, TerraformStack, Testing } from "cdktf";
import { Opnsense, type OpnsenseProps, VirtualIp } from "../..";
import { checkSite } from "../../model/site/check";
import { type Draft, asPair, sample } from "../support/sites";

test.each<[string, (opnsense: Draft, site: Draft) => unknown, string[]]>([
  ["a whole pair", () => undefined, []],
  ["a peer from the environment", (opnsense) => (opnsense.peer = {}), []],
  ["no vhid", (opnsense) => delete opnsense.vhid, ["error pair-keys opnsense.vhid"]],
  ["no vhid and no VIP", (opnsense, site) => delete opnsense.vhid && (site.loadBalancer = "external"), []],
  ["no peer", (opnsense) => delete opnsense.peer, ["warning pair-keys opnsense.peer"]],
  ["a vhid out of range", (opnsense) => (opnsense.vhid = 256), [expect.stringMatching(/^error \S+ opnsense\.vhid$/)]],
  [
    "one endpoint twice",
    (opnsense) => (opnsense.peer.endpoint = opnsense.endpoint),
    ["error pair-keys opnsense.peer.endpoint"],
  ],
  [
    "the peer's GUI on 443",
    (opnsense) => (opnsense.peer.endpoint = "https://192.168.50.3"),
    ["error gui-on-443 opnsense.peer.endpoint"],
  ],
  [
    "a pinned and unverified peer",
    (opnsense) => Object.assign(opnsense.peer, { insecure: true, fingerprint: "ab".repeat(32) }),
    ["error trust-conflict opnsense.peer.insecure"],
  ],
  [
    "a node at the peer's address",
    (_, site) => (site.workers.nodes["worker-0"] = "192.168.50.3"),
    ["error address-duplicate workers.nodes.worker-0.ip"],
  ],
])("%s", (_, edit, expected) => {
  const site = { ...asPair(sample()), baseDomain: "example.com" };
  edit(site.opnsense, site);
  expect(checkSite(site).findings.map(({ severity, rule, path }) => `${severity} ${rule} ${path}`)).toEqual(expected);
});

test("a VirtualIp alone takes its group from its firewall or from its own props, and needs one on a pair", () => {
  const synthesize = (props: OpnsenseProps, vhid?: number) => {
    const stack = new TerraformStack(new App(), "parts");
    const opnsense = new Opnsense(stack, "firewall", props);
    new VirtualIp(stack, "vip", { opnsense, interface: "lan", ip: "192.168.50.10", vhid });
    return Object.values(JSON.parse(Testing.synth(stack)).resource.okdsite_virtual_ip)[0];
  };
  expect(synthesize({ vhid: 4, peer: {} })).toMatchObject({ vhid: 4, peer: "$OPNSENSE_PEER_URI" });
  expect(synthesize({ vhid: 4 }, 5)).toMatchObject({ vhid: 5 });
  expect(Object.keys(synthesize({}) as object)).not.toEqual(
    expect.arrayContaining([expect.stringMatching(/vhid|peer/)]),
  );
  expect(() => synthesize({ peer: {} })).toThrow(/vhid is missing/);
  expect(() => synthesize({}, 0)).toThrow(/a VHID/);
});
