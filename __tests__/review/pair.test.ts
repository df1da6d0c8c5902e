import { resolveSite } from "../../model/site/check";
import { renderDiagram } from "../../review/diagram";
import { pictureOfSite } from "../../review/picture";
import { renderRouterTable } from "../../systems/external/instructions";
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

test("trusting any certificate of the peer is a loosened safeguard", () => {
  const { risk, changes } = reviewEdit((site) => (site.opnsense.peer.insecure = true), paired);
  expect(risk).toBe("disruptive");
  expect(changes[0].details[0]).toMatch(/^opnsense\.peer\.insecure is turned on: whoever answers at the peer/);
});

test("both diagrams and the rendered table show the pair", () => {
  const box = "VIP 192.168.50.10<br>CARP group 50, on both firewalls";
  expect(between(single, paired).diagram).toContain(box);
  expect(renderDiagram(pictureOfSite(resolveSite(paired), false))).toContain(box);
  expect(renderRouterTable(resolveSite(paired)).split("\n").slice(0, 5)).toEqual([
    "Firewall pair",
    "Primary      https://192.168.50.2:8443",
    "Peer         https://192.168.50.3:8443",
    "CARP group   VHID 50 on lan, for 192.168.50.10 and 192.168.50.6",
    "Synchronize  Unbound DNS, Dnsmasq DNS/DHCP, HAProxy Load Balancer, Virtual IPs, Firewall Rules",
  ]);
});

test("a change on a pair restarts its services on both firewalls", () => {
  const { restarts } = reviewEdit(addWorker, paired);
  expect(restarts.map(({ interrupts }) => interrupts.endsWith("The peer follows."))).toEqual([true, true, true]);
});
