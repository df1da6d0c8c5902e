import { CannotTell, type Check, type Problem, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { isRefusal } from "../../../../checks/survey/probes";
import { isIpv4 } from "../../../../model/ipv4";
import { Unreachable } from "../../../../net/connect";
import { askTimeServer } from "../../../../net/ntp";
import { lookUp, formatAnswer } from "./resolvers";

const PATH = "network.ntpServers";
/** A pool's name has many addresses, of which one that answers is enough. */
const MOST_ADDRESSES = 4;

async function checkServer(survey: Survey, server: string): Promise<Problem | undefined> {
  const records = isIpv4(server) ? [] : await lookUp(survey, [{ name: server, type: "A" }]);
  const unresolved = records.find(({ values }) => values.length === 0);
  if (unresolved)
    return risk(
      PATH,
      `${unresolved.server} answers the time server's name ${server} with ${formatAnswer(unresolved)}.`,
      "Correct the name, or give the server's address.",
    );
  const addresses = records[0]?.values.slice(0, MOST_ADDRESSES) ?? [server];
  const answers = await Promise.all(
    addresses.map((address) =>
      askTimeServer(address, survey.probeMs).catch((error: unknown) => {
        if (error instanceof Unreachable) return error;
        throw error;
      }),
    ),
  );
  if (answers.includes("synchronised")) return undefined;
  if (answers.includes("not asked")) throw new CannotTell(`OKD_SITE_CONNECT_TO carries no datagram to ${server}.`);
  const failures = answers.filter((answer) => answer instanceof Unreachable);
  if (failures.length < answers.length)
    return risk(
      PATH,
      `The time server ${server} says that its own clock is not synchronised, so the nodes would ignore it.`,
      "Give it a source of time that it can reach, or name another server.",
    );
  const { network, opnsense } = survey.topology.site;
  const lacksPassRule = opnsense && server === network.gateway && !(await survey.deployment()).passing;
  if (lacksPassRule && !failures.some(isRefusal))
    throw new CannotTell(`The time server ${server} is silent, and the firewall has no pass rule for it yet.`);
  return risk(
    PATH,
    `The time server ${server} does not answer this machine: ${failures[0]?.message}.`,
    "Start it, correct its address, or let UDP port 123 through. Without it the nodes' clocks drift apart.",
  );
}

export const timeServerSilent: Check = {
  // Only the boot gate runs this check, since by then the firewall has the site's pass rule for NTP.
  gates: ["boot"],
  applies: ({ site }) => site.network.ntpServers.length > 0,
  async *findProblems(survey) {
    const servers = [...new Set(survey.topology.site.network.ntpServers)];
    const results = await Promise.allSettled(servers.map((server) => checkServer(survey, server)));
    for (const result of results) if (result.status === "fulfilled" && result.value) yield result.value;
    for (const result of results) if (result.status === "rejected") throw result.reason;
  },
};
