/** These checks follow the nodes' way to their images: direct, through the proxy, or to a mirror. */
import { rootCertificates } from "node:tls";
import { BOTH_GATES, CannotTell, type Check, NotYet, fault, faultIf, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { isRefusal, probePort } from "../../../../checks/survey/probes";
import { listed } from "../../../../checks/words";
import { isMirrored, layerHosts, mirrorEntries, releaseRepositories } from "../../../../model/images";
import { deriveNoProxy } from "../../../../model/install-config/render";
import { isIpv4 } from "../../../../model/ipv4";
import { proxyFor, shellProxy } from "../../../../model/proxy";
import { type Topology, clusterUrls } from "../../../../model/topology";
import { Unreachable } from "../../../../net/connect";
import type { Egress } from "../../../../net/egress";
import { HttpClient, type Route, Untrusted, open, urlPort } from "../../../../net/http";
import { loadEgress } from "../../../../project/egress";
import { lookUp } from "./resolvers";

const hasProxy = ({ site }: Topology): boolean => site.proxy !== undefined;
const hasMirrors = (topology: Topology): boolean => mirrorEntries(topology).length > 0;
export const toOrigin = (repository: string): URL => new URL(`https://${repository.split("/")[0]}`);
const TRUST_FIX =
  "Put the authority that signed it into trustBundleFile, and see that it is current and has that name.";

function egress({ topology, props }: Survey): Egress {
  const { proxy, trustBundleFile } = topology.site;
  return loadEgress({ ...proxy, noProxy: deriveNoProxy(topology), trustBundleFile }, props.projectDir);
}

/** Neither this shell's proxy nor this machine's own authorities mean anything to a node. */
export function nodeRoute(survey: Survey, url: URL): Route {
  const { proxy = {}, trustBundle = survey.topology.site.installConfig.additionalTrustBundle } = survey.ask(egress);
  const via = proxyFor(url, proxy);
  const ca = typeof trustBundle === "string" ? [...rootCertificates, trustBundle] : rootCertificates;
  return { proxy: via ? new URL(via) : undefined, trust: { ca } };
}

export function listProxies({ site }: Topology): { path: string; url: URL }[] {
  const given = (["httpProxy", "httpsProxy"] as const).flatMap((key) => {
    const url = site.proxy?.[key];
    return url ? [{ path: `proxy.${key}`, url: new URL(url) }] : [];
  });
  return [...new Map(given.map((proxy) => [proxy.url.host, proxy])).values()];
}

/** The nodes must reach each pull host to get the release's images. */
interface PullHost {
  readonly url: URL;
  /** This is the host's own name, or that of the registry whose layers it serves. */
  readonly registry: string;
  readonly repositories: readonly string[];
}

/** Lists the registries of the repositories that no mirror covers, each followed by the hosts of its layers. */
export async function unmirroredHosts(survey: Survey): Promise<PullHost[]> {
  const { topology } = survey;
  const { release, content } = releaseRepositories(topology.site.release);
  // Once the installer has run, its own release image replaces the one derived from the release's name.
  const installed = (await survey.deployment()).install?.release_image?.replace(/(@.*|:[^/]*)$/, "");
  const entries = mirrorEntries(topology);
  const unmirrored = [installed || release, content].filter((repository) => !isMirrored(repository, entries));
  return [...new Set(unmirrored.map((repository) => toOrigin(repository).host))].flatMap((registry) => {
    const repositories = unmirrored.filter((repository) => toOrigin(repository).host === registry);
    return [registry, ...layerHosts(registry)].map((host) => ({ url: toOrigin(host), registry, repositories }));
  });
}

function proxyKnocks(survey: Survey): Promise<{ path: string; url: URL; cause: string }[]> {
  return Promise.all(
    listProxies(survey.topology).map(async ({ path, url }) => {
      return { path, url, cause: (await probePort(url.hostname, urlPort(url), survey.probeMs)).cause };
    }),
  );
}

export const proxyDown: Check = {
  gates: BOTH_GATES,
  applies: hasProxy,
  twice: true,
  async *findProblems(survey) {
    for (const { path, url, cause } of await survey.ask(proxyKnocks)) {
      if (!cause) continue;
      yield fault(
        path,
        `The proxy ${url.host} takes no connection: ${cause}.`,
        "Start it, or correct its address. The nodes retry their pulls without end.",
      );
    }
  },
};

const asFailure = (error: unknown): Unreachable | Untrusted => {
  if (error instanceof Unreachable || error instanceof Untrusted) return error;
  throw error;
};

type Tried = PullHost & { readonly failure?: Unreachable | Untrusted };

/** Tries each host that a pull needs through the proxy, and records any failure. */
async function throughProxy(survey: Survey): Promise<Tried[]> {
  const hosts = (await survey.ask(unmirroredHosts)).filter(({ url }) => nodeRoute(survey, url).proxy);
  if (hosts.length === 0) throw new NotYet();
  if ((await survey.ask(proxyKnocks)).some(({ cause }) => cause)) throw new CannotTell("The proxy is down.");
  return Promise.all(
    hosts.map(async (host) => {
      const opening = open(host.url, nodeRoute(survey, host.url), survey.probeMs);
      return { ...host, failure: await opening.then((socket) => void socket.destroy(), asFailure) };
    }),
  );
}

const servesLayers = ({ url, registry }: PullHost): boolean => url.host !== registry;
const listHosts = (hosts: readonly PullHost[]): string =>
  listed(
    hosts.map(({ url }) => url.host),
    Infinity,
  );

/** A registry may use any host of its layers, so the loss of some does not prove that a pull fails. */
function stopsEveryPull(lost: readonly Tried[], all: readonly Tried[]): boolean {
  if (lost.length === 0) return false;
  return !lost.every(servesLayers) || all.filter(servesLayers).every((host) => lost.includes(host));
}

export const proxyRefuses: Check = {
  gates: BOTH_GATES,
  applies: hasProxy,
  twice: true,
  async *findProblems(survey) {
    const tried = await survey.ask(throughProxy);
    const lost = tried.filter(({ failure }) => failure instanceof Unreachable);
    const cause = lost[0]?.failure?.message;
    if (cause === undefined) return;
    const wantsLogin = /: 407 /.test(cause);
    const refused = lost.filter(({ failure }) => failure instanceof Unreachable && failure.code !== "ETIMEDOUT");
    const why = lost.every(servesLayers) ? ` The images' layers come from there.` : "";
    yield faultIf(
      wantsLogin || stopsEveryPull(refused, tried),
      "proxy.httpsProxy",
      `The proxy does not let a connection to ${listHosts(wantsLogin ? lost.slice(0, 1) : lost)} through: ${cause}.${why}`,
      wantsLogin
        ? "Export OKD_SITE_PROXY_CREDENTIALS=user:password with a login that it accepts."
        : `Allow CONNECT to ${listHosts(lost)} on the proxy, for the machine network and for this machine.`,
    );
  },
};

export const proxyUntrusted: Check = {
  gates: BOTH_GATES,
  applies: hasProxy,
  async *findProblems(survey) {
    const tried = await survey.ask(throughProxy);
    if (tried.every(({ failure }) => failure instanceof Unreachable))
      throw new CannotTell("The proxy lets no connection through.");
    const untrusted = tried.filter(({ failure }) => failure instanceof Untrusted);
    const [first] = untrusted;
    if (first)
      yield faultIf(
        stopsEveryPull(untrusted, tried),
        "trustBundleFile",
        `Through the proxy, ${first.url.host} presents a certificate that the nodes would refuse (${first.failure?.message}).`,
        TRUST_FIX,
      );
  },
};

interface Mirror {
  readonly host: string;
  readonly failure?: Unreachable | Untrusted;
  /** The status is set when the mirror answered, but not as a registry does. */
  readonly status?: number;
}

async function tryMirror(survey: Survey, url: URL): Promise<Mirror> {
  const { host, hostname: name } = url;
  // The nodes' resolver looks the mirror up, since this machine need not know its name.
  const [found] = isIpv4(name) ? [] : await lookUp(survey, [{ name, type: "A" }]).catch(() => []);
  const client = new HttpClient(url, { ...nodeRoute(survey, url), address: found?.values[0] });
  try {
    const { status } = await client.send("/v2/", { timeoutMs: survey.probeMs });
    return status === 200 || status === 401 ? { host } : { host, status };
  } catch (error) {
    return { host, failure: asFailure(error) };
  }
}

/** Lists the mirrors that fail. One is vital if a source that it serves has no working mirror left. */
async function failingMirrors(survey: Survey): Promise<(Mirror & { isVital: boolean })[]> {
  const sources = mirrorEntries(survey.topology).map(({ mirrors }) => mirrors.map((each) => toOrigin(each).host));
  const tried = await Promise.all([...new Set(sources.flat())].map((host) => tryMirror(survey, toOrigin(host))));
  const failing = tried.filter(({ failure, status }) => failure ?? status);
  const lost = sources.filter((hosts) => hosts.every((host) => failing.some((mirror) => mirror.host === host))).flat();
  return failing.map((mirror) => ({ ...mirror, isVital: lost.includes(mirror.host) }));
}

export const mirrorDown: Check = {
  gates: BOTH_GATES,
  applies: hasMirrors,
  twice: true,
  async *findProblems(survey) {
    for (const { host, failure, status, isVital } of await survey.ask(failingMirrors)) {
      if (failure instanceof Untrusted) continue;
      yield faultIf(
        isVital && (!failure || isRefusal(failure)),
        "imageDigestSources",
        failure
          ? `The mirror ${host} does not answer: ${failure.message}.`
          : `The mirror ${host} answers /v2/ with ${status}, as no working registry does.`,
        "Start it, or correct its host and port.",
      );
    }
  },
};

export const mirrorUntrusted: Check = {
  gates: BOTH_GATES,
  applies: hasMirrors,
  async *findProblems(survey) {
    for (const { host, failure, isVital } of await survey.ask(failingMirrors)) {
      if (failure instanceof Untrusted)
        yield faultIf(
          isVital,
          "trustBundleFile",
          `The mirror ${host} presents a certificate that the nodes would refuse (${failure.message}).`,
          TRUST_FIX,
        );
    }
  },
};

export const shellProxyCheck: Check = {
  // No gate runs this check, since a deploy's own calls to the cluster use no proxy.
  gates: [],
  *findProblems({ topology: { domain } }) {
    if (!proxyFor(new URL(clusterUrls(domain).apiUrl), shellProxy(process.env))) return;
    yield risk(
      "",
      `HTTPS_PROXY is set here, and NO_PROXY does not cover api.${domain}, so \`oc\` would ask the proxy for the cluster.`,
      `Add .${domain} to NO_PROXY.`,
    );
  },
};
