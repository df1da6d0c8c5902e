/** These checks follow a node from its Ignition config to Ready. */
import { type Check, fault, faultIf } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { duration, excerpt, listed } from "../../../../checks/words";
import { counted } from "../../../../model/text";
import { findCondition, holds } from "../../kubernetes";
import { journalHint } from "./api";
import { hasIgnition, powered } from "./booting";
import { createWaitRater, changedAt } from "./patience";
import {
  type Request,
  bootingNodes,
  bootstrapEnd,
  cluster,
  kubeNodes,
  requests,
  startedNodes,
  listSilentNodes,
} from "./questions";

const createdAt = ({ csr }: Request): number => Date.parse(csr.metadata.creationTimestamp);
const shortName = ({ node }: Request): string => excerpt(node.split(".")[0], 63);

/** Keeps each node's newest request of each kind, since a kubelet that gives up on one sends another. */
export async function latestRequests(survey: Survey): Promise<Request[]> {
  return [
    ...new Map((await survey.ask(requests)).map((request) => [`${request.kind} ${request.node}`, request])).values(),
  ];
}

export const csrLocalhost: Check = {
  gates: [],
  async *findProblems(survey) {
    const nameless = (await survey.ask(requests)).filter(
      ({ node, state }) => /^localhost(\.|$)/.test(node) && state !== "denied",
    );
    if (nameless.length === 0) return;
    const absent = (await survey.ask(listSilentNodes)).map(({ name }) => name);
    yield fault(
      "",
      `A node calls itself localhost in ${listed(nameless.map(({ csr }) => csr.metadata.name))}${absent.length > 0 ? `, and nothing has come from ${listed(absent)}` : ""}.`,
      "Do not approve that. The machine did not boot from its own Ignition config, which names it: blank its disk, boot it again, and `oc delete csr` the request.",
    );
  },
};

export const csrUnissued: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    const [all, { phase }, rateWait] = await Promise.all([
      survey.ask(latestRequests),
      survey.ask(cluster),
      survey.ask(createWaitRater),
    ]);
    const unissued = all.filter(({ state }) => state === "approved");
    if (unissued.length === 0) return;
    const isEarly = phase === "bootstrapping";
    const since = Math.min(
      ...unissued.map((request) => changedAt(findCondition(request.csr, "Approved")) || createdAt(request)),
    );
    // A signer takes a second. Later on it moves between the control-plane nodes, and pauses for each election.
    const wait = rateWait(since, isEarly ? [0.05, 0.15] : [0.5, 5]);
    if (!wait) return;
    yield faultIf(
      wait.isError,
      "",
      `${counted(unissued.length, "certificate request")}, of ${listed([...new Set(unissued.map(shortName))])}, ${unissued.length > 1 ? "have" : "has"} been approved for up to ${duration(wait.ms)} and not issued.`,
      "The signer, kube-controller-manager, is not working; anonymous kubelets and a missing CNI configuration only follow from that. " +
        (isEarly
          ? `Compare the nodes' clocks. ${journalHint(survey)}`
          : "Read `oc -n openshift-kube-controller-manager get pods`, and their logs."),
    );
  },
};

export const csrPending: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    const [all, nodes, started, rateWait] = await Promise.all([
      survey.ask(requests),
      survey.ask(kubeNodes),
      survey.ask(startedNodes),
      survey.ask(createWaitRater),
    ]);
    for (const { name, fqdn, path } of started) {
      const pending = (kind: Request["kind"]): Request[] => {
        const own = all.filter((request) => request.node === fqdn && request.kind === kind);
        return own.slice(own.findLastIndex(({ state }) => state !== "pending") + 1);
      };
      // A kubelet that was off while its certificate expired starts again from a client request.
      const isReturning = nodes.has(fqdn) && !holds(nodes.get(fqdn), "Ready") && pending("client").length > 0;
      const kind = nodes.has(fqdn) && !isReturning ? "serving" : "client";
      const waiting = pending(kind);
      const wait = waiting[0] && rateWait(createdAt(waiting[0]), [1, 10]);
      if (!wait) continue;
      yield faultIf(
        wait.isError,
        path,
        `${name} has waited ${duration(wait.ms)} for the approval of its ${kind} certificate (${waiting.at(-1)?.csr.metadata.name}).`,
        `${isReturning ? "Its certificate probably expired while it was off. `okd-site start` approves" : "A deploy that waits for this node approves"} it, or says why not. Otherwise, if the request is that machine's, run \`oc adm certificate approve\` on it.`,
      );
    }
  },
};

export const nodeNotJoined: Check = {
  gates: [],
  twice: true,
  async *findProblems(survey) {
    await survey.ask(cluster);
    const [absent, end, rateWait] = await Promise.all([
      survey.ask(listSilentNodes),
      survey.ask(bootstrapEnd),
      survey.ask(createWaitRater),
    ]);
    const logged = await survey.ask(bootingNodes).catch(() => undefined);
    for (const { name, path, role, ip, startedAt } of await powered(survey, logged?.filter(hasIgnition) ?? absent)) {
      // The bootstrap node serves no worker's config, so workers wait for the control plane.
      if (role === "worker" && end === undefined) continue;
      const wait = rateWait(Math.max(startedAt, end ?? 0), [20, 40]);
      if (!wait) continue;
      yield faultIf(
        wait.isError,
        path,
        `${name} has ${logged ? "its Ignition config, and has " : ""}asked for no certificate in ${duration(wait.ms)}.`,
        `If \`ssh core@${ip} journalctl -b\` works, look there for a failing pull or a wrong clock. If not, its console shows whether it ${logged ? "" : "booted, and "}reaches api-int.${survey.topology.domain}:22623.`,
      );
    }
  },
};

const NO_CNI = /no CNI configuration|NetworkPluginNotReady/i;

function readinessCheck(isCni: boolean): Check {
  return {
    gates: [],
    twice: true,
    async *findProblems(survey) {
      await survey.ask(cluster);
      const [nodes, started, rateWait] = await Promise.all([
        survey.ask(kubeNodes),
        survey.ask(startedNodes),
        survey.ask(createWaitRater),
      ]);
      for (const { name, fqdn, path, ip } of await powered(
        survey,
        started.filter((node) => nodes.has(node.fqdn)),
      )) {
        const ready = findCondition(nodes.get(fqdn), "Ready");
        if (ready?.status === "True" || NO_CNI.test(ready?.message ?? "") !== isCni) continue;
        // Every node starts without a network, and reboots for a new configuration.
        const wait = rateWait(changedAt(ready), isCni ? [10, 20] : [0, 15]);
        if (!wait) continue;
        yield faultIf(
          wait.isError,
          path,
          isCni
            ? `${name} has had no CNI configuration for ${duration(wait.ms)}.`
            : `${name} has not been Ready for ${duration(wait.ms)}: ${excerpt(ready?.message)}`,
          isCni
            ? "This is nearly always a consequence. If nothing is listed before it, read `oc -n openshift-ovn-kubernetes get pods -o wide`."
            : `See that it runs, then read \`ssh core@${ip} journalctl -b -u kubelet\`.`,
        );
      }
    },
  };
}

export const noCni = readinessCheck(true);
export const nodeNotReady = readinessCheck(false);
