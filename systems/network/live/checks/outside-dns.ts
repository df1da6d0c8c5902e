/** This check resolves the names outside the cluster that the nodes and a created boot host look up themselves. */
import { BOTH_GATES, type Check, NotYet, faultIf } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { mirrorEntries } from "../../../../model/images";
import { isIpv4 } from "../../../../model/ipv4";
import { BOOT_HOST_IMAGE_URL } from "../../../../model/sources";
import { nodeRoute, toOrigin, listProxies, unmirroredHosts } from "./egress";
import { looksStripped, rebindFix } from "./rebind";
import { lookUp, formatAnswer } from "./resolvers";

interface OutsideName {
  readonly name: string;
  readonly path: string;
  readonly purpose: string;
  /** This remedy is an alternative to making the name resolve. */
  readonly otherwise?: string;
  /** If this is true, the site may work without the name. */
  readonly isDoubtful?: boolean;
}

const DNS_SERVERS = "network.dnsServers";

/** The hosts of one registry share a domain, so the first that the nodes reach without a proxy stands for all. */
async function registryNames(survey: Survey): Promise<OutsideName[]> {
  const direct = (await survey.ask(unmirroredHosts)).filter(({ url }) => !nodeRoute(survey, url).proxy);
  return direct
    .filter((host) => direct.find(({ registry }) => registry === host.registry) === host)
    .map(({ url, repositories }) => ({
      name: url.hostname,
      path: DNS_SERVERS,
      purpose: "the release's registry",
      otherwise: `For a site without the Internet, mirror ${repositories.join(" and ")}.`,
    }));
}

/** Only the image knows which hosts its apt asks, so the host of Debian's images, in the same domain, stands in. */
async function packageNames(survey: Survey): Promise<OutsideName[]> {
  const { bootVm, site } = survey.topology;
  const { bootHost, files } = await survey.deployment();
  const isSetUp = bootHost !== undefined || files.size > 0;
  if (!bootVm || site.proxy || isSetUp) return [];
  const debian = new URL(BOOT_HOST_IMAGE_URL).hostname;
  return [
    {
      name: debian,
      path: "bootHost.ip",
      purpose: "which stands in for Debian's package host",
      otherwise:
        "The boot host installs nginx from there. Otherwise set proxy, or give bootHost an existing web server.",
      // An image from elsewhere may name a package mirror inside the site.
      isDoubtful: new URL(site.bootHost.imageUrl ?? BOOT_HOST_IMAGE_URL).hostname !== debian,
    },
  ];
}

async function outsideNames(survey: Survey): Promise<OutsideName[]> {
  const { topology } = survey;
  const mirrors = mirrorEntries(topology).flatMap((entry) => entry.mirrors.map(toOrigin));
  const names: OutsideName[] = [
    ...(await registryNames(survey)),
    ...(await packageNames(survey)),
    ...listProxies(topology).map(({ url, path }) => ({ name: url.hostname, path, purpose: "the proxy" })),
    ...mirrors
      .filter((url) => !nodeRoute(survey, url).proxy)
      .map((url) => ({ name: url.hostname, path: "imageDigestSources", purpose: "a mirror" })),
    { name: new URL(topology.bootUrl).hostname, path: "bootHost.url", purpose: "the boot server" },
  ];
  return [...new Map(names.map((each) => [each.name, each])).values()].filter(({ name }) => !isIpv4(name));
}

export const noOutsideDns: Check = {
  gates: BOTH_GATES,
  twice: true,
  async *findProblems(survey) {
    const questions = (await outsideNames(survey)).map((each) => ({ ...each, type: "A" as const }));
    if (questions.length === 0) throw new NotYet();
    for (const answer of await lookUp(survey, questions)) {
      if (answer.values.length > 0) continue;
      const rebind = looksStripped(answer) ? rebindFix(answer.server, answer.name) : "";
      yield faultIf(
        !answer.isDoubtful,
        answer.path,
        `${answer.server} answers ${answer.name}, ${answer.purpose}, with ${formatAnswer(answer)}.`,
        [
          `Let the nodes' resolver forward or recurse for such names, or name one that does in ${DNS_SERVERS}.`,
          rebind,
          answer.otherwise,
        ]
          .filter(Boolean)
          .join(" "),
      );
    }
  },
};
