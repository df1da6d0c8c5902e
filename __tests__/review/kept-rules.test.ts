import { sample } from "../support/sites";
import { edited, lines, reviewEdit } from "./support";

test.each([
  ["beside others", {}],
  ["as the site's only rule", { dns: "external", loadBalancer: "external" }],
])("new time servers take nothing from the firewall, where the rule to the old one stands %s", (_, services) => {
  const base = edited({ ...sample(), ...services }, ({ network }) => {
    network.ntpServers = [network.gateway];
    if ("dns" in services) network.dnsServers = ["192.168.50.53"];
  });

  const report = reviewEdit(({ network }) => (network.ntpServers = ["192.0.2.123"]), base);

  expect(lines(report).join("\n")).toContain("ntpServers");
  expect(lines(report).filter((line) => line.includes("pass rule"))).toEqual([]);
});
