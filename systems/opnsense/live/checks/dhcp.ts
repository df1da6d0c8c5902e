/** These checks look at the DHCP server that is to boot the nodes. */
import { CannotTell, type Check, fault, refusal, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listAddresses } from "../../../../checks/survey/addresses";
import { duration, listed } from "../../../../checks/words";
import { contains, isCidr, toAddress, toNumber } from "../../../../model/ipv4";
import { valueAt } from "../../../../model/json";
import { readDynamicRanges } from "../../dhcp-ranges";
import { type Row, TABLES, splitList } from "../../tables";
import { dhcpFault } from "../client/system";
import { readRows } from "../client/tables";
import { siteDhcpServer, firewall, interfaces, leases, opnsenseSettings } from "./questions";

/** Reads Kea's subnets, or Dnsmasq's ranges, on the machine network. */
async function scopes(survey: Survey): Promise<Row[]> {
  const { dhcp, network } = survey.topology.site;
  const rows = await readRows(await survey.ask(firewall), dhcp === "kea" ? TABLES.keaSubnet : TABLES.range);
  return rows.filter((row) =>
    dhcp === "kea"
      ? isCidr(row.subnet ?? "") && contains(row.subnet ?? "", network.gateway)
      : contains(network.cidr, row.start_addr ?? "") || contains(network.cidr, row.end_addr ?? ""),
  );
}

/** Lists the domains that DHCP tells the nodes to search. */
export async function searchDomains(survey: Survey, hostName: string): Promise<string[]> {
  const rows = await survey.ask(scopes);
  if (survey.topology.site.dhcp === "kea")
    return rows.flatMap((row) => splitList(row["option_data.domain_search"] || row["option_data.domain_name"]));
  const general = valueAt(await (await survey.ask(firewall)).read("dnsmasq/settings/get"), "dnsmasq.dhcp.domain");
  const fallback = typeof general === "string" && general !== "" ? general : hostName.replace(/^[^.]*\.?/, "");
  return [rows.find(({ domain }) => domain)?.domain ?? fallback].filter(Boolean);
}

export const dhcpWithoutApi: Check = {
  gates: ["resource"],
  applies: leases,
  async *findProblems(survey) {
    const onInterface = opnsenseSettings(survey).interface;
    const found = await dhcpFault(await survey.ask(firewall), siteDhcpServer(survey.topology), onInterface);
    if (!found) return;
    if (!(await survey.ask(interfaces)).some(({ identifier }) => identifier === onInterface))
      throw new CannotTell(`OPNsense has no interface ${onInterface}.`);
    yield refusal("dhcp", found);
  },
};

export const dhcpRangeOverlap: Check = {
  gates: ["surroundings"],
  applies: leases,
  async *findProblems(survey) {
    const [rows, addresses] = await Promise.all([survey.ask(scopes), survey.ask(listAddresses)]);
    for (const { first, last } of rows.flatMap(readDynamicRanges)) {
      const covered = addresses.filter(({ ip }) => toNumber(ip) >= first && toNumber(ip) <= last);
      if (!covered[0]) continue;
      yield fault(
        covered[0].path,
        `The DHCP range ${toAddress(first)}-${toAddress(last)} covers ${listed(covered.map(({ name, ip }) => `${ip} (${name})`))}.`,
        "Narrow the range, or choose addresses outside it: another client may hold a lease there, or get one.",
      );
    }
  },
};

export const shortLease: Check = {
  gates: ["surroundings"],
  // Dnsmasq's reservations have a lease time of their own.
  applies: ({ site }) => site.dhcp === "kea",
  async *findProblems(survey) {
    const settings = await (await survey.ask(firewall)).read("kea/dhcpv4/get");
    const own = (await survey.ask(scopes))[0]?.valid_lifetime;
    const seconds = Number(own || valueAt(settings, "dhcpv4.general.valid_lifetime"));
    if (!(seconds > 0 && seconds < 3600)) return;
    yield risk(
      "dhcp",
      `Kea's leases last ${duration(seconds * 1000)}, and a node that waits for its config does not renew its lease.`,
      "Under Services: Kea DHCP: Kea DHCPv4, raise the valid lifetime to 4000 seconds or more.",
    );
  },
};
