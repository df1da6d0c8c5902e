/**
 * These checks probe the load balancer's four ports. One without a healthy member still accepts a connection, and then
 * hangs up.
 */
import type { X509Certificate } from "node:crypto";
import type { TLSSocket } from "node:tls";
import { BOTH_GATES, CannotTell, type Check, NotYet, fault, faultIf } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { probePort } from "../../../../checks/survey/probes";
import { excerpt } from "../../../../checks/words";
import { isBuiltIn, isManual } from "../../../../model/backends";
import { type Topology, clusterUrls } from "../../../../model/topology";
import { Unreachable } from "../../../../net/connect";
import { open } from "../../../../net/http";
import { balances } from "../../../opnsense/live/checks/questions";

type Vip = "apiVip" | "ingressVip";

/**
 * Returns the address once it must be listening. An external load balancer's always must, since no deploy sets it up.
 */
async function dueAddress(survey: Survey, vip: Vip): Promise<string> {
  const { balanced, passing } = await survey.deployment();
  const ip = survey.topology[vip];
  const { loadBalancer } = survey.topology.backends;
  const isDeployed = balanced.has(ip) && (passing || !isBuiltIn(loadBalancer));
  if (!isManual(loadBalancer) && !isDeployed) throw new NotYet();
  return ip;
}

function balancerFix(topology: Topology): string {
  if (balances(topology))
    return "Deploy again, which repairs HAProxy. If that changes nothing, look for a firewall rule or a port forward in the way.";
  return isManual(topology.backends.loadBalancer)
    ? "Give the load balancer the haproxy.cfg that `okd-site render` writes, or the same four ports in TCP mode."
    : "See that the construct which your app gives as loadBalancer passes all four ports on in TCP mode.";
}

/** `silence` says how to rate a port that does not answer at all. */
function portCheck(
  vip: Vip,
  ports: readonly number[],
  purpose: string,
  silence: "error" | "warning" | "unknown",
): Check {
  return {
    gates: BOTH_GATES,
    twice: true,
    async *findProblems(survey) {
      const ip = await dueAddress(survey, vip);
      const knocks = await Promise.all(
        ports.map(async (port) => ({ port, ...(await probePort(ip, port, survey.probeMs)) })),
      );
      for (const { port, outcome, cause } of knocks) {
        if (outcome === "open") continue;
        if (outcome === "silent" && silence === "unknown")
          throw new CannotTell(`Port ${port} is silent, as it should be outside the machine network.`);
        yield faultIf(
          outcome === "refused" || silence === "error",
          `network.${vip}`,
          `${ip}:${port}, ${purpose}, ${outcome === "refused" ? "refuses connections" : `does not answer (${cause})`}.`,
          outcome === "silent" && balances(survey.topology)
            ? "If this machine is outside the machine network, add its network to opnsense.clients."
            : balancerFix(survey.topology),
        );
      }
    },
  };
}

export const apiPortClosed = portCheck("apiVip", [6443], "where the API is reached", "error");
export const mcsPortClosed = portCheck("apiVip", [22623], "where the nodes fetch their configs", "unknown");
export const ingressPortClosed = portCheck("ingressVip", [443, 80], "where routes are reached", "warning");

/** Makes the TLS handshake that a browser would make with the console. There is no peer while no router runs. */
async function handshake(
  survey: Survey,
): Promise<{ ip: string; host: string; isPlain?: boolean; peer?: X509Certificate }> {
  const ip = await dueAddress(survey, "ingressVip");
  const url = new URL(clusterUrls(survey.topology.domain).consoleUrl);
  try {
    const socket = (await open(url, { address: ip, trust: { insecure: true } }, survey.probeMs)) as TLSSocket;
    const peer = socket.getPeerX509Certificate();
    socket.destroy();
    return { ip, host: url.hostname, peer };
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    return { ip, host: url.hostname, isPlain: /wrong version number|packet length too long/.test(error.message) };
  }
}

export const httpModeOn443: Check = {
  gates: BOTH_GATES,
  async *findProblems(survey) {
    const { ip, isPlain } = await survey.ask(handshake);
    if (isPlain)
      yield fault(
        "network.ingressVip",
        `${ip}:443 answers TLS with plain text, so the console and logins cannot work.`,
        balancerFix(survey.topology),
      );
  },
};

export const tlsTerminated: Check = {
  gates: BOTH_GATES,
  async *findProblems(survey) {
    const { ip, host, peer } = await survey.ask(handshake);
    if (!peer || peer.checkHost(host)) return;
    yield fault(
      "network.ingressVip",
      `Asked for ${host}, ${ip}:443 presents the certificate of ${excerpt(peer.subjectAltName ?? peer.subject, 100)}.`,
      "Pass TLS through to the routers on this port: TCP mode, with no certificate on the load balancer.",
    );
  },
};
