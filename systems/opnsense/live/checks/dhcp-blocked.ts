/** This check finds a packet filter that keeps the nodes' DHCP requests from Dnsmasq. */
import { CannotTell, type Check, fault } from "../../../../checks/check";
import { contains } from "../../../../model/ipv4";
import { valueAt } from "../../../../model/json";
import { findMissingRules, passesDhcp } from "../../dhcp-rules";
import { TABLES, selected } from "../../tables";
import { readRelease } from "../client/system";
import { readRows } from "../client/tables";
import { firewall, rowsIfPermitted, opnsenseSettings } from "./questions";

export const dhcpBlocked: Check = {
  gates: ["surroundings"],
  applies: ({ site }) => site.dhcp === "dnsmasq",
  async *findProblems(survey) {
    const client = await survey.ask(firewall);
    const [onInterface, { cidr }] = [opnsenseSettings(survey).interface, survey.topology.site.network];
    const settings = await client.read("dnsmasq/settings/get");
    const setup = {
      release: await readRelease(client),
      registersRules: valueAt(settings, "dnsmasq.dhcp.default_fw_rules") !== "0",
      interfaces: selected(valueAt(settings, "dnsmasq.interface")),
      ranges: await readRows(client, TABLES.range),
    };
    // The rule dhcp-without-api reports a Dnsmasq that is switched off, so this one skips it.
    const missing = valueAt(settings, "dnsmasq.enable") === "1" && findMissingRules(setup, onInterface, cidr);
    if (!missing) return;
    if ((await rowsIfPermitted(survey, TABLES.rule)).some((rule) => passesDhcp(rule, onInterface))) return;

    const cause = `Dnsmasq has no automatic pass rule for DHCP on ${onInterface}: ${missing.reason}.`;
    const leases = await client.read<{ rows: { address: string }[] }>("dnsmasq/leases/search", {});
    if (leases.rows.some(({ address }) => contains(cidr, address)))
      throw new CannotTell(`Clients hold leases, so a legacy rule may pass DHCP. ${cause}`);
    yield fault(
      "dhcp",
      `${cause} No node would get a lease.`,
      `Under Services: Dnsmasq DNS & DHCP: General, ${missing.remedy}, and apply. Or pass UDP from any address to port 67 on ${onInterface}. ` +
        "If a legacy rule already does, add dhcp-blocked to skipChecks.",
    );
  },
};
