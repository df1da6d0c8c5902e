/** This module decides whose journals are read, and turns them into findings. */
import { type Examination, isSkipped } from "../../../../../checks/examine";
import type { Survey } from "../../../../../checks/survey";
import { listed } from "../../../../../checks/words";
import { type Finding, isError } from "../../../../../model/findings";
import { LOG_RULES, type LiveRule } from "../../../../../model/rules/live-catalog";
import { holds } from "../../../kubernetes";
import { powered } from "../booting";
import { type Started, isOverdue, kubeNodes, progress, startedNodes } from "../questions";
import type { Triage } from ".";
import type { JournalReader } from "./reader";

export interface NodeJournal extends Omit<Triage, "findings"> {
  readonly node: string;
}

export interface JournalExamination extends Examination {
  readonly journals: NodeJournal[];
}

/** A finding of these rules means that the node at its path is stuck. */
const NODE_STUCK: readonly string[] = ["node-not-joined", "no-cni", "node-not-ready"] satisfies LiveRule[];
/** A finding of these rules means that the install is stuck, as long as it has a bootstrap node. */
const INSTALL_STUCK: readonly string[] = [
  ...NODE_STUCK,
  ...(["api-down", "csr-unissued", "etcd-degraded"] satisfies LiveRule[]),
];
/** Nodes that are stuck together mostly share one cause. */
const MOST_NODES = 4;

/** Lists the running nodes whose journals may explain the findings, the bootstrap node first. */
async function listStuckNodes(survey: Survey, findings: readonly Finding[], isForReport: boolean): Promise<Started[]> {
  const started = await survey.ask(startedNodes);
  if (started.length === 0) return [];
  const [{ phase }, joined] = await Promise.all([survey.ask(progress), survey.ask(kubeNodes)]);
  const isWanted = isForReport || (await survey.ask(isOverdue).catch(() => false));
  const isBootstrapping = started.some(({ role }) => role === "bootstrap");
  const isStuck = ({ role, path, fqdn }: Started): boolean => {
    if (role === "bootstrap") return isWanted || findings.some(({ rule }) => INSTALL_STUCK.includes(rule));
    if (findings.some((each) => each.path === path && NODE_STUCK.includes(each.rule))) return true;
    // The control plane waits in Ignition for the bootstrap node, and the workers for the control plane.
    if (phase === "waiting for the API")
      return role === "master" && !isBootstrapping && (isWanted || findings.some(({ rule }) => rule === "api-down"));
    return isWanted && !holds(joined.get(fqdn), "Ready") && (role === "master" || !isBootstrapping);
  };
  return powered(survey, started.filter(isStuck));
}

export async function examineJournals(
  survey: Survey,
  found: readonly Finding[],
  reader: JournalReader,
): Promise<JournalExamination> {
  const rules = (Object.keys(LOG_RULES) as LiveRule[]).filter((rule) => !isSkipped(survey, rule));
  const result: JournalExamination = { findings: [], passed: [], unchecked: [], journals: [] };
  const leaveUnchecked = (reason: string): void =>
    void result.unchecked.push(...rules.map((rule) => ({ rule, reason })));
  const stuck = rules.length > 0 ? await listStuckNodes(survey, found, reader.props.isForReport === true) : [];
  const readings = await Promise.all(
    stuck.slice(0, MOST_NODES).map(async (node) => ({ node, reading: await reader.read(survey, node) })),
  );
  for (const { node, reading } of readings) {
    if ("failure" in reading) {
      leaveUnchecked(reading.failure);
      continue;
    }
    const { findings, ...log } = reading.log;
    // A node that has joined also logs the troubles of its workloads, which prove no fault of the node.
    const mayBeHarmless =
      (await survey.ask(kubeNodes)).has(node.fqdn) && !found.some((each) => each.path === node.path && isError(each));
    result.journals.push({ node: node.name, ...log });
    for (const finding of findings.filter(({ rule }) => !isSkipped(survey, rule as LiveRule))) {
      const severity = mayBeHarmless ? "warning" : finding.severity;
      result.findings.push({ ...finding, severity, path: node.path });
    }
  }
  const rest = stuck.slice(MOST_NODES).map(({ name }) => name);
  if (rest.length > 0)
    leaveUnchecked(
      `Only ${MOST_NODES} journals are read, and none of ${listed(rest)}. Give one to \`okd-site status --log\`.`,
    );
  if (stuck.length > 0 && result.unchecked.length === 0)
    result.passed.push(...rules.filter((rule) => !result.findings.some((each) => each.rule === rule)));
  return result;
}
