import { accessCheck } from "../../../../checks/access";
import { type Check, type Checks, NotYet, fault, faultIf, refusal } from "../../../../checks/check";
import { listed } from "../../../../checks/words";
import { SiteError } from "../../../../model/errors";
import { contains, toRange } from "../../../../model/ipv4";
import type { OPNSENSE_RULES } from "../../../../model/rules/live-catalog";
import { AccessError, isDenied } from "../../../../net/credentials";
import type { Interface } from "../../pair";
import { listServices } from "../../site";
import { TABLES } from "../../tables";
import { listNetworks } from "../../vip-prefix";
import { requireAccess } from "../client/access";
import { DAEMON_NAMES, type Daemon, requireSupportedRelease, readServiceStatus } from "../client/system";
import * as clashes from "./clashes";
import { subnet } from "./designs";
import { dhcpRangeOverlap, dhcpWithoutApi, shortLease } from "./dhcp";
import { dhcpBlocked } from "./dhcp-blocked";
import { pairChecks } from "./pair";
import { balances, listDaemons, firewall, interfaces, leases, rowsIfPermitted, opnsenseSettings } from "./questions";
import { guiOn443, portTaken } from "./sockets";

const oldOpnsense: Check = {
  gates: ["resource"],
  async *findProblems(survey) {
    try {
      await requireSupportedRelease(await survey.ask(firewall));
    } catch (error) {
      if (!(error instanceof SiteError) || error instanceof AccessError) throw error;
      yield refusal("opnsense", error);
      return;
    }
    const tooOld = survey.topology.site.dhcp === "kea" && (await survey.ask(subnet)).refusal;
    if (tooOld) yield refusal("dhcp", tooOld);
  },
};

const opnsensePrivilege: Check = {
  gates: ["resource"],
  async *findProblems(survey) {
    const { topology } = survey;
    const client = await survey.ask(firewall);
    // OPNsense tells no user its privileges, so each part of the API that a deploy uses is read once.
    const reads = await Promise.allSettled(listServices(topology).map((service) => requireAccess(client, [service])));
    const denials = reads.flatMap((read) => (read.status === "rejected" && isDenied(read.reason) ? read.reason : []));
    for (const denial of new Map(denials.map((each) => [each.remedy, each])).values())
      yield refusal("opnsense", denial);
  },
};

const noHaproxyPlugin: Check = {
  gates: ["resource"],
  applies: balances,
  async *findProblems(survey) {
    const client = await survey.ask(firewall);
    try {
      await readServiceStatus(client, "haproxy");
    } catch (error) {
      if (!(error instanceof AccessError && error.kind === "missing")) throw error;
      yield refusal("loadBalancer", error);
    }
  },
};

const missingInterface: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const settings = opnsenseSettings(survey);
    const all = await survey.ask(interfaces);
    const choices = listed(
      all.map(({ identifier, description }) => `${identifier} (${description})`),
      12,
    );
    for (const [index, { interface: wanted }] of [settings, ...settings.clients].entries()) {
      if (all.some(({ identifier }) => identifier === wanted)) continue;
      const path = index === 0 ? "opnsense.interface" : `opnsense.clients.${index - 1}.interface`;
      yield fault(path, `OPNsense has no interface ${wanted}.`, `Use one of its identifiers: ${choices}.`);
    }
  },
};

const interfaceNetwork: Check = {
  gates: ["surroundings"],
  applies: (topology) => balances(topology) || leases(topology),
  async *findProblems(survey) {
    const { cidr } = survey.topology.site.network;
    const all = await survey.ask(interfaces);
    const found = all.find(({ identifier }) => identifier === opnsenseSettings(survey).interface);
    if (!found) throw new NotYet();
    const vips = await rowsIfPermitted(survey, TABLES.vip);
    const listInside = ({ addresses }: Interface): string[] =>
      listNetworks(addresses, vips).filter((address) => contains(cidr, address.split("/")[0] ?? ""));
    const inside = listInside(found);
    if (inside.some((address) => toRange(address).prefix === toRange(cidr).prefix)) return;
    const right = all.find((other) => other !== found && listInside(other).length > 0);
    yield faultIf(
      inside.length === 0,
      "opnsense.interface",
      `The interface ${found.identifier} has ${listed(found.addresses) || "no IPv4 address"}, and the machine network is ${cidr}.`,
      right
        ? `Use ${right.identifier} (${right.description}), which is on that network.`
        : "Correct network.cidr or the interface's address.",
    );
  },
};

const KEYS: Readonly<Record<Daemon, string>> = {
  unbound: "dns",
  dnsmasq: "dhcp",
  kea: "dhcp",
  haproxy: "loadBalancer",
};

const serviceDown: Check = {
  gates: ["boot"],
  twice: true,
  async *findProblems(survey) {
    const [client, { balanced, reserved }] = await Promise.all([survey.ask(firewall), survey.deployment()]);
    const isDue = { unbound: true, dnsmasq: reserved, kea: reserved, haproxy: balanced.size > 0 };
    for (const daemon of listDaemons(survey.topology).filter((each) => isDue[each])) {
      const status = await readServiceStatus(client, daemon);
      const [name, key] = [DAEMON_NAMES[daemon], KEYS[daemon]];
      if (status !== "stopped" && status !== "disabled") continue;
      yield fault(
        key,
        `${name} is ${status} on OPNsense.`,
        `${status === "stopped" ? "Read its log, and start it" : "Enable it"} under Services: ${name}.`,
      );
    }
  },
};

export const opnsenseChecks: Checks<typeof OPNSENSE_RULES> = {
  "opnsense-unreachable": accessCheck("opnsense", "unreachable", firewall),
  "opnsense-untrusted": accessCheck("opnsense", "untrusted", firewall),
  "opnsense-login": accessCheck("opnsense", "login", firewall),
  "old-opnsense": oldOpnsense,
  "opnsense-privilege": opnsensePrivilege,
  ...pairChecks,
  "no-haproxy-plugin": noHaproxyPlugin,
  "missing-interface": missingInterface,
  "interface-network": interfaceNetwork,
  "dhcp-without-api": dhcpWithoutApi,
  "dhcp-blocked": dhcpBlocked,
  "dhcp-range-overlap": dhcpRangeOverlap,
  "short-lease": shortLease,
  "gui-on-443": guiOn443,
  "port-taken": portTaken,
  "parent-wildcard": clashes.parentWildcard,
  "clashing-record": clashes.clashingRecord,
  "clashing-reservation": clashes.clashingReservation,
  "clashing-vip": clashes.clashingVip,
  "clashing-pool": clashes.clashingPool,
  "service-down": serviceDown,
};
