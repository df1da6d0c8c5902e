/** These checks look up the names that the nodes need, and the ones that must not exist. */
import { randomBytes } from "node:crypto";
import { BOTH_GATES, CannotTell, type Check, NotYet, fault, faultIf } from "../../../../checks/check";
import { type Survey, needed } from "../../../../checks/survey";
import { isRefusal } from "../../../../checks/survey/probes";
import { isBuiltIn, isManual } from "../../../../model/backends";
import { reverseName } from "../../../../model/ipv4";
import { type DnsEntry, listDnsEntries } from "../../../../model/services";
import { searchDomains } from "../../../opnsense/live/checks/dhcp";
import { firewall, leases, resolves } from "../../../opnsense/live/checks/questions";
import { readHostName } from "../../../opnsense/live/client/system";
import { looksStripped, rebindFix } from "./rebind";
import { lookUp, resolvers, formatAnswer } from "./resolvers";

/** A random label is in no cache and has no record. */
const madeUp = (): string => `okd-site-${randomBytes(4).toString("hex")}`;

/** Lists the records that must exist by now. An external server's are always due, since no deploy makes them. */
async function dueEntries(survey: Survey): Promise<DnsEntry[]> {
  const { topology } = survey;
  const [nodes, { records }] = await Promise.all([needed(survey, topology.nodes), survey.deployment()]);
  const due = listDnsEntries({ ...topology, nodes }).filter(
    ({ name, ip }) => isManual(topology.backends.dns) || records.get(name) === ip,
  );
  if (due.length === 0) throw new NotYet();
  return due;
}

function recordFix({ topology }: Survey, server: string): string {
  const { dns } = topology.backends;
  if (isManual(dns)) return "Enter the records that `okd-site render` writes on your DNS server.";
  if (!isBuiltIn(dns))
    return `See that the zone which your app gives as dns has written it, and that ${server} serves it.`;
  return server === topology.site.network.gateway
    ? "Deploy again, which repairs the records on OPNsense."
    : `Have ${server} forward ${topology.domain} and its reverse zone to OPNsense, or take it out of network.dnsServers.`;
}

export const dnsDown: Check = {
  gates: BOTH_GATES,
  twice: true,
  async *findProblems(survey) {
    const [all, { passing }] = await Promise.all([survey.ask(resolvers), survey.deployment()]);
    const { topology } = survey;
    for (const { server, failure } of all) {
      if (!failure) continue;
      if (!isRefusal(failure) && resolves(topology) && server === topology.site.network.gateway && !passing) {
        if (all.length > 1) continue;
        throw new CannotTell("None of the nodes' resolvers answers this machine.");
      }
      yield faultIf(
        isRefusal(failure),
        "network.dnsServers",
        `The nodes' resolver ${server} does not answer: ${failure.message}.`,
        isRefusal(failure)
          ? "Start it, or name another in network.dnsServers."
          : "See that it runs. If only the machine network may ask it, this is harmless, but DNS goes unchecked.",
      );
    }
  },
};

function addressCheck(isWildcard: boolean): Check {
  return {
    gates: BOTH_GATES,
    twice: true,
    async *findProblems(survey) {
      const entries = (await survey.ask(dueEntries)).filter(({ name }) => name.startsWith("*") === isWildcard);
      const questions = entries.map(({ name, ip, node }) => ({
        name: `${name.replace("*", madeUp)}.${survey.topology.domain}`,
        type: "A" as const,
        ip,
        path: node ? `${node.path}.ip` : isWildcard ? "network.ingressVip" : "network.apiVip",
      }));
      for (const answer of await lookUp(survey, questions)) {
        const { name, ip, path, server } = answer;
        if (formatAnswer(answer) === ip) continue;
        const fix = recordFix(survey, server);
        // The gateway serves its own records, so only a resolver that forwards the question can strip the answer.
        const isLocal = resolves(survey.topology) && server === survey.topology.site.network.gateway;
        yield fault(
          path,
          `${server} answers ${name} with ${formatAnswer(answer)}, and not with ${ip}.`,
          !isLocal && looksStripped(answer, ip)
            ? `${rebindFix(server, survey.topology.domain)} Otherwise: ${fix}`
            : fix,
        );
      }
    },
  };
}

export const dnsRecord = addressCheck(false);
export const dnsWildcard = addressCheck(true);

export const dnsPtr: Check = {
  gates: BOTH_GATES,
  twice: true,
  async *findProblems(survey) {
    const nodes = (await survey.ask(dueEntries)).flatMap(({ node }) => node ?? []);
    const questions = nodes.map((node) => ({ name: reverseName(node.ip), type: "PTR" as const, node }));
    for (const answer of await lookUp(survey, questions)) {
      const { node, values, server } = answer;
      if (formatAnswer(answer) === node.fqdn) continue;
      // A node takes its name from its Ignition config, so it can do without a PTR.
      yield faultIf(
        values.length > 0,
        `${node.path}.ip`,
        `${server} resolves ${node.ip} back to ${formatAnswer(answer)}, where ${node.fqdn} alone belongs.`,
        values.length > 0 ? "Remove the other name's PTR record." : recordFix(survey, server),
      );
    }
  },
};

async function readSearchDomains(survey: Survey): Promise<string[]> {
  return leases(survey.topology) ? searchDomains(survey, await readHostName(await survey.ask(firewall))) : [];
}

export const searchDomainWildcard: Check = {
  gates: BOTH_GATES,
  async *findProblems(survey) {
    // NetworkManager also searches the domain of the node's own name.
    const domains = new Set([survey.topology.domain, ...(await readSearchDomains(survey).catch(() => []))]);
    const questions = [...domains].map((domain) => ({ name: `${madeUp()}.${domain}`, type: "A" as const, domain }));
    for (const answer of await lookUp(survey, questions)) {
      if (answer.values.length === 0) continue;
      yield fault(
        "baseDomain",
        `${answer.server} answers the made-up name ${answer.name} with ${formatAnswer(answer)}, and the nodes search ${answer.domain}.`,
        "Remove the wildcard that covers this domain, or use another domain. Pods try it first, so outside names would all lead there.",
      );
    }
  },
};
