import { describeWrongPrefix } from "../../systems/opnsense/vip-prefix";
import { lines, resource, reviewPlan } from "./support";

const vip = { opnsense: "site_opnsense", owner: "okd.example.com/api-vip", interface: "lan", ip: "192.168.50.10" };
const repairOf = (drift: string) =>
  reviewPlan([
    resource("okdsite_virtual_ip.site_api-vip", "update", {
      before: { ...vip, drift: { [vip.ip]: drift } },
      after: { ...vip, drift: {} },
    }),
  ]);

test("the repair of a VIP's prefix length says what it interrupts", () => {
  const report = repairOf(`virtual IP ${describeWrongPrefix("32", "24", "lan")}`);

  expect(lines(report)).toEqual([expect.stringMatching(/192\.168\.50\.10.*prefix length \/32.* lan has \/24/)]);
  expect(report.restarts).toEqual([
    { service: "Virtual IP", interrupts: expect.stringMatching(/API and ingress traffic may stall.*broadcast/) },
  ]);
});

test("another repair of a VIP interrupts nothing", () => {
  expect(repairOf('virtual IP was edited: nobind is "0", not "1"').restarts).toEqual([]);
});
