/** These checks find other people's objects on the firewall that are in the site's way. */
import { type Check, type Problem, fault, refusal } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import type { Conflict } from "../../design";
import { markOn } from "../../ownership";
import { TABLES } from "../../tables";
import { readRows } from "../client/tables";
import { balancer, subnet, vip, zone } from "./designs";
import { balances, firewall, interfaces, leases, resolves } from "./questions";

function clash(path: string, { table, row, conflict, matches, remedy }: Conflict): Problem {
  const owner = markOn(table, row)?.owner;
  const adopt = matches ? ", or set opnsense.adopt: true to take it over" : "";
  return fault(
    path,
    `The ${table.label} ${conflict}.`,
    owner
      ? `It belongs to ${owner}. Give one of the two sites other names or addresses.`
      : (remedy ?? `Remove or change it on the firewall${adopt}.`),
  );
}

const isParentWildcard = ({ topology }: Survey, { row }: Conflict): boolean =>
  row.hostname === "*" && `.${topology.domain}`.endsWith(`.${row.domain?.toLowerCase()}`);

export const parentWildcard: Check = {
  gates: ["resource"],
  applies: resolves,
  async *findProblems(survey) {
    const { conflicts } = await survey.ask(zone);
    yield* conflicts.filter((other) => isParentWildcard(survey, other)).map((other) => clash("baseDomain", other));
  },
};

export const clashingRecord: Check = {
  gates: ["resource"],
  applies: resolves,
  async *findProblems(survey) {
    const compared = await survey.ask(zone);
    if (compared.refusal) yield refusal("dns", compared.refusal);
    yield* compared.conflicts.filter((other) => !isParentWildcard(survey, other)).map((other) => clash("dns", other));
  },
};

export const clashingReservation: Check = {
  gates: ["resource"],
  applies: leases,
  async *findProblems(survey) {
    yield* (await survey.ask(subnet)).conflicts.map((other) => clash("dhcp", other));
  },
};

export const clashingVip: Check = {
  gates: ["resource"],
  applies: balances,
  async *findProblems(survey) {
    const { apiVip, ingressVip } = survey.topology;
    for (const ip of new Set([apiVip, ingressVip])) {
      const path = ip === apiVip ? "network.apiVip" : "network.ingressVip";
      const [{ conflicts }, all, saved] = await Promise.all([
        vip(survey, ip),
        survey.ask(interfaces),
        survey.ask(firewall).then((client) => readRows(client, TABLES.vip)),
      ]);
      yield* conflicts.map((other) => clash(path, other));
      // On an interface without an address of its own, the first alias is listed in its place.
      if (saved.some((row) => row.subnet === ip)) continue;
      const own = all.find(({ primary }) => primary?.startsWith(`${ip}/`));
      if (own) yield fault(path, `${ip} is the firewall's own address on ${own.identifier}.`, "Choose a free address.");
    }
  },
};

export const clashingPool: Check = {
  gates: ["resource"],
  applies: balances,
  async *findProblems(survey) {
    yield* (await survey.ask(balancer)).conflicts.map((other) => clash("loadBalancer", other));
  },
};
