import { asPair, sample } from "../support/sites";
import { addWorker, between, lines, reviewEdit } from "./support";

const [single, paired] = [asPair(sample()), asPair(sample())];
delete single.opnsense.peer;
delete single.opnsense.vhid;

test("becoming a pair is of low risk, and restarts services on the peer alone", () => {
  const report = between(single, paired);
  expect(report.risk).toBe("low");
  expect(lines(report)).toContain(
    "low: changes the VIP 192.168.50.10: CARP group none → 50, peer firewall none → https://192.168.50.3:8443",
  );
  expect(report.restarts.map(({ service }) => service)).toEqual(["Unbound", "Dnsmasq", "HAProxy", "Packet filter"]);
  for (const { interrupts } of report.restarts) expect(interrupts).toMatch(/^Only on the peer/);
});

test("giving up the peer is disruptive, and restarts nothing", () => {
  const { risk, restarts, changes } = between(paired, single);
  expect([risk, restarts]).toEqual(["disruptive", []]);
  expect(changes.flatMap(({ details }) => details).join()).toMatch(/a failover may cut the cluster off/);
});

test("a change on a pair restarts its services on both firewalls", () => {
  const { restarts } = reviewEdit(addWorker, paired);
  expect(restarts.map(({ interrupts }) => interrupts.endsWith("The peer follows."))).toEqual([true, true, true]);
});
