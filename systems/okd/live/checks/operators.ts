/** These checks report the cluster's operators, and tell causes from consequences. */
import { type Check, faultIf } from "../../../../checks/check";
import { isSkipped } from "../../../../checks/examine";
import { duration, excerpt, listed } from "../../../../checks/words";
import { redact } from "../../../../model/redact";
import { MINUTE_MS } from "../../../../model/time";
import { type KubeObject, findCondition, holds } from "../../kubernetes";
import { createWaitRater, changedAt } from "./patience";
import { cluster } from "./questions";

/**
 * Each operator cannot work without those listed for it. One that is not listed needs the API server and the network.
 */
const NEEDS: Readonly<Record<string, readonly string[]>> = {
  etcd: [],
  "kube-apiserver": ["etcd"],
  network: ["kube-apiserver"],
  "kube-controller-manager": ["kube-apiserver"],
  "kube-scheduler": ["kube-apiserver"],
  "openshift-apiserver": ["network"],
  ingress: ["openshift-apiserver", "dns"],
  authentication: ["ingress"],
  monitoring: ["ingress"],
  "image-registry": ["openshift-apiserver"],
  "openshift-samples": ["openshift-apiserver"],
  console: ["authentication"],
};

function listDependencies(name: string): string[] {
  const direct = Object.hasOwn(NEEDS, name) ? NEEDS[name] : ["network"];
  return [...new Set(direct?.flatMap((each) => [each, ...listDependencies(each)]))];
}

/** Sorts each operator after those that it needs. */
export function causesFirst(names: readonly string[]): string[] {
  return names.toSorted((a, b) => listDependencies(a).length - listDependencies(b).length || (a < b ? -1 : 1));
}

const operatorName = ({ metadata }: KubeObject): string => metadata.name;
const listDegraded = (operators: readonly KubeObject[]): KubeObject[] =>
  operators.filter((each) => holds(each, "Degraded"));

/** Returns an operator's own words for what is wrong with it. */
function describeComplaint(operator: KubeObject | undefined, most?: number): string {
  const { message, reason } = findCondition(operator, holds(operator, "Degraded") ? "Degraded" : "Available") ?? {};
  return excerpt(redact(message ?? reason ?? "no status yet", []), most).replace(/(?<!\.)\.$/, "");
}

const ETCD_FIX =
  "Slow disks are the usual cause: see `okd-site doctor`, and measure with `pveperf` on the host. Then read `oc -n openshift-etcd logs -l app=etcd -c etcd`.";

/**
 * Operators report at their own pace. One that became degraded over this long after another is not the cause of that
 * one.
 */
const REPORTING_LAG_MS = 20 * MINUTE_MS;

function degradedCheck(isEtcd: boolean): Check {
  return {
    gates: [],
    async *findProblems(survey) {
      const [{ operators }, rateWait] = await Promise.all([survey.ask(cluster), survey.ask(createWaitRater)]);
      const degraded = new Map(listDegraded(operators).map((operator) => [operatorName(operator), operator]));
      if (isSkipped(survey, "etcd-degraded")) degraded.delete("etcd");
      const names = causesFirst([...degraded.keys()]);
      const since = (name: string): number => changedAt(findCondition(degraded.get(name), "Degraded")) || 0;
      const explains = (cause: string, name: string): boolean =>
        listDependencies(name).includes(cause) && since(cause) <= since(name) + REPORTING_LAG_MS;
      for (const name of names.filter((each) => (each === "etcd") === isEtcd)) {
        if (names.some((cause) => explains(cause, name))) continue;
        const operator = degraded.get(name);
        const condition = findCondition(operator, "Degraded");
        // Most operators are degraded for a while during an install, but etcd members that time out are never normal.
        const isGrave = isEtcd && /timed out|took too long|leader changed/.test(condition?.message ?? "");
        const wait = rateWait(changedAt(condition), [0, isGrave ? 0 : 20]);
        const following = names.filter((each) => explains(name, each));
        yield faultIf(
          wait?.isError === true,
          "",
          `${name} has been degraded for ${duration(wait?.ms ?? 0)}: ${describeComplaint(operator)}.` +
            (following.length > 0
              ? ` ${listed(following)} ${following.length > 1 ? "need it, and are" : "needs it, and is"} degraded too.`
              : ""),
          isEtcd
            ? ETCD_FIX
            : `Read \`oc describe clusteroperator ${name}\`. During an install this often passes by itself.`,
        );
      }
    },
  };
}

export const etcdDegraded = degradedCheck(true);
export const operatorDegraded = degradedCheck(false);

/** `MultipleErrors` only bundles others, so this says which operators its message names, and what each reports. */
function unfold(message: string, operators: readonly KubeObject[]): string {
  const byName = new Map(operators.map((operator) => [operatorName(operator), operator]));
  const lines = message.split("\n").flatMap((line) => /^\* (.+)/.exec(line)?.[1] ?? []);
  const listNamedOperators = (line: string): string[] =>
    /^Cluster operators? (.+?) (is|are|has|have) /.exec(line)?.[1]?.split(", ") ?? [];
  const parts = [
    ...causesFirst([...new Set(lines.flatMap(listNamedOperators))]).map(
      (name) => `${name} (${describeComplaint(byName.get(name), 70)})`,
    ),
    ...lines.filter((line) => listNamedOperators(line).length === 0).map((line) => excerpt(line, 100)),
  ];
  return parts.length > 0 ? `which stands for ${listed(parts, 5)}` : `which says: ${excerpt(message)}`;
}

export const versionFailing: Check = {
  gates: [],
  async *findProblems(survey) {
    const [{ version, operators }, rateWait] = await Promise.all([survey.ask(cluster), survey.ask(createWaitRater)]);
    const failing = findCondition(version, "Failing");
    if (failing?.status !== "True") return;
    // This finding stays a warning while an operator is degraded, so that it does not outrank that cause.
    const wait = rateWait(changedAt(failing), [0, listDegraded(operators).length > 0 ? Infinity : 30]);
    yield faultIf(
      wait?.isError === true,
      "",
      `The cluster version has been failing for ${duration(wait?.ms ?? 0)} with ${excerpt(failing.reason)}, ${unfold(redact(failing.message ?? "", []), operators)}.`,
      "Start with the first one named: the others often only wait for it.",
    );
  },
};
