/** What a deploy may and may not do to the objects on OPNsense, as Terraform orders it. */
import { writeFileSync } from "node:fs";
import { Construct } from "constructs";
import { DnsZone, FirewallRule, Haproxy, HaproxyBackend, HaproxyFrontend, VirtualIp } from "../../index";
import type { TableName } from "../../lab/opnsense";
import { resolveSite } from "../../model/site/check";
import { readPlan } from "../../review/plan";
import { buildReport } from "../../review/report";
import { VIP, byHand, contentOf, ip } from "../support/firewall";
import { Rig } from "../support/rig";
import { type Draft, sample } from "../support/sites";

const GATEWAY = ip(1);
const isOnFirewall = ({ type }: Draft) =>
  /^okdsite_(dns_zone|dhcp_subnet|haproxy|virtual_ip|firewall_rules)$/.test(type);

let rig: Rig;

function editState(edit: (state: Draft) => void): void {
  const state = rig.state();
  edit(state);
  writeFileSync(rig.stateFile, JSON.stringify(state));
}

describe("an installed site", () => {
  function original(): Draft {
    const site = sample();
    site.network.ntpServers = [GATEWAY];
    return site;
  }

  async function expectCopyRefused(): Promise<void> {
    const before = rig.snapshot();
    rig.stack = "copy";
    rig.site = original();
    Object.assign(rig.site.network, { apiVip: ip(110), ingressVip: ip(120) });
    Object.assign(rig.site, { bootHost: { ip: ip(105) }, bootstrap: ip(119) });
    rig.site.controlPlane.nodes = { "cp-0": ip(111), "cp-1": ip(112), "cp-2": ip(113) };
    rig.site.workers.nodes = { "w-0": ip(121), "w-1": ip(122) };

    const { status, text } = await rig.tryApply();

    [rig.stack, rig.site] = ["okd-site", original()];
    expect(text).toMatch(/\[other-state\].*They belong to another Terraform state/);
    expect(text).not.toContain("Creating...");
    expect(status).toBe(1);
    expect(rig.snapshot()).toEqual(before);
  }

  beforeAll(async () => {
    // The lab keeps this one site, whatever a test makes of `rig.site`.
    rig = await Rig.start(original(), { sites: [resolveSite(original())] });
    await rig.install();
  });
  beforeEach(() => void (rig.site = original()));
  afterAll(() => rig.stop());

  test("a copy of it in another stack is refused by the plan", expectCopyRefused);

  test("with the marks and the state of 0.1.0, a copy is refused, and a deploy only renews the marks", async () => {
    const { opnsense } = rig.lab;
    const current = contentOf(opnsense);
    for (const [table, rows] of Object.entries(opnsense.snapshot().tables)) {
      for (const row of rows) {
        const field = "descr" in row ? "descr" : "description";
        const old = row[field]?.replace(/^(okd-site [^+]+)\+\S+/, "$1");
        if (old !== row[field])
          await byHand(opnsense).edit(table as TableName, row[field], {
            [field]: old,
            ...(table === "vip" && { network: `${row.subnet}/${row.subnet_bits}` }),
          });
      }
    }
    // HAProxy's running file quotes the marks in its comments.
    await opnsense.call("GET", "haproxy/service/configtest");
    await opnsense.call("POST", "haproxy/service/reconfigure");
    editState(({ resources }) => {
      for (const instance of resources.filter(isOnFirewall).flatMap(({ instances }: Draft) => instances)) {
        instance.schema_version = 1;
        for (const name of ["construct", "state_id", "lasting", "kept"]) delete instance.attributes[name];
      }
    });
    expect(JSON.stringify(contentOf(opnsense))).toContain(`"okd-site ${rig.topology.domain}/dns api `);

    await expectCopyRefused();

    expect(await rig.restartsDuring(() => rig.apply())).toEqual({});
    expect(contentOf(opnsense)).toEqual(current);
  });

  test("a deploy that was killed before the state heard of the objects can be repeated", async () => {
    const before = contentOf(rig.lab.opnsense);
    editState((state) => (state.resources = state.resources.filter((each: Draft) => !isOnFirewall(each))));
    await rig.apply();
    expect(contentOf(rig.lab.opnsense)).toEqual(before);
  });

  test("new time servers leave the way to the old one open, until that rule is deleted by hand", async () => {
    const hand = byHand(rig.lab.opnsense);
    const rule = hand.find("filter.rule", " ntp ");
    rig.site.network.ntpServers = ["192.0.2.123"];

    expect((await rig.apply()).text).toContain(`may still use port 123 of ${GATEWAY}`);
    expect(hand.find("filter.rule", rule.uuid)).toEqual(rule);

    await hand.remove("filter.rule", rule.uuid);
    expect((await rig.plan()).summary).toEqual([]);
  });

  test("a destroy is refused by the plan while hand-made objects depend on ours, and then leaves nothing", async () => {
    const hand = byHand(rig.lab.opnsense);
    const { domain, ingressVip } = rig.topology;
    const frontend = { mode: "tcp", ssl_clientAuthVerify: "none" };
    const defaultBackend = rig.lab.opnsense
      .rows("haproxy.backend")
      .find(({ name }) => name === `${domain}-https`)!.uuid;
    await hand.add("haproxy.frontend", { ...frontend, name: "on-vip", bind: `${ingressVip}:8443` });
    await hand.add("haproxy.frontend", { ...frontend, name: "to-pool", bind: `${GATEWAY}:9443`, defaultBackend });
    rig.site.allowDestroy = true;

    for (const [name, said] of [
      ["to-pool", `uses our HAProxy backend pool ${domain}-https`],
      ["on-vip", `listens on our virtual IP ${ingressVip}`],
    ]) {
      const before = rig.snapshot();
      const { status, text } = await rig.tryApply("-destroy");
      expect(text).toContain(`${name} (uuid ${hand.find("haproxy.frontend", name).uuid}) ${said}`);
      expect(text).not.toContain("Destroying...");
      expect([status, rig.snapshot()]).toEqual([1, before]);
      await hand.remove("haproxy.frontend", name);
    }

    await rig.apply("-destroy");
    expect(JSON.stringify(contentOf(rig.lab.opnsense))).not.toContain("okd-site ");
  });
});

describe("parts with a fixed owner", () => {
  afterAll(() => rig.stop());

  test("keep their objects, without a restart, when their parent is renamed", async () => {
    let parent = "old";
    rig = await Rig.of((stack) => {
      const scope = new Construct(stack, parent);
      const vip = new VirtualIp(scope, "vip", { owner: "shop/vip", interface: "lan", ip: VIP });
      new DnsZone(scope, "dns", { owner: "shop/dns", domain: "shop.example.net" }).addRecord("www", { ip: VIP });
      const haproxy = new Haproxy(scope, "haproxy", { owner: "shop/haproxy", namePrefix: "shop-" });
      const backend = new HaproxyBackend(haproxy, "web", { haproxy, port: 8080 });
      backend.addServer("one", { ip: ip(31) });
      new HaproxyFrontend(backend, "frontend", { backend, bind: vip });
      const rule = { interface: "lan", source: "192.168.50.0/24", destination: VIP, port: 8080 };
      new FirewallRule(scope, "rule", { owner: "shop/rule", ...rule });
    });
    const { opnsense } = rig.lab;
    const uuids = () => Object.keys(contentOf(opnsense).rows).sort();
    const pristine = contentOf(opnsense);
    await rig.apply();
    const [made, addresses] = [uuids(), opnsense.liveAddresses.list()];

    parent = "new";
    await rig.plan();
    const plan = JSON.parse((await rig.terraform("show", "-json", "plan").done).stdout);
    expect(buildReport(readPlan(plan, "plan.json"))).toMatchObject({ risk: "low", restarts: [] });
    expect(await rig.restartsDuring(() => rig.apply())).toEqual({});

    expect(opnsense.requests.filter(({ path }) => path.includes("/del_"))).toEqual([]);
    expect([uuids(), opnsense.liveAddresses.list()]).toEqual([made, addresses]);
    expect((await rig.plan()).summary).toEqual([]);
    await rig.apply("-destroy");
    expect(contentOf(opnsense)).toEqual(pristine);
  });
});
