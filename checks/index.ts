/** This module runs the live checks for `doctor`, for `status`, and at the gates of a deploy. */
import type { Finding } from "../model/findings";
import type { LiveRule } from "../model/rules/live-catalog";
import type { CheckGroup } from "../model/site/token-keys";
import { bootChecks } from "../systems/boot-host/live/checks";
import { networkChecks } from "../systems/network/live/checks";
import { statusChecks } from "../systems/okd/live/checks";
import { noteChecks } from "../systems/okd/live/checks/access";
import { driftChecks } from "../systems/okd/live/checks/drift";
import { JournalReader } from "../systems/okd/live/checks/log/reader";
import { type JournalExamination, examineJournals } from "../systems/okd/live/checks/log/stuck-nodes";
import { isComplete, startedNodes } from "../systems/okd/live/checks/questions";
import { type SiteStatus, readSiteStatus } from "../systems/okd/live/checks/site-status";
import { stalled } from "../systems/okd/live/checks/stalled";
import { opnsenseChecks } from "../systems/opnsense/live/checks";
import { proxmoxChecks } from "../systems/proxmox/live/checks";
import type { Check, Stage } from "./check";
import { type Examination, type Selection, combine, examine } from "./examine";
import type { Survey } from "./survey";

const toSelection = (checks: Readonly<Record<string, Check>>): Selection =>
  Object.entries(checks) as [LiveRule, Check][];

export const CHECK_GROUPS: Record<CheckGroup, Readonly<Record<string, Check>>> = {
  proxmox: proxmoxChecks,
  opnsense: opnsenseChecks,
  network: networkChecks,
  boot: bootChecks,
};

const SURROUNDING_CHECKS = Object.values(CHECK_GROUPS).flatMap(toSelection);
const CLUSTER_CHECKS = toSelection(statusChecks);

export const CHECKS: Selection = [...SURROUNDING_CHECKS, ...CLUSTER_CHECKS];

/** Besides those of the boot gate, these rules can explain why started nodes make no progress. */
const LASTING: readonly LiveRule[] = [
  "old-cpu",
  "slow-disk",
  "vlan-not-on-bridge",
  "mac-taken",
  "short-lease",
  "dhcp-without-api",
];

/** These rules tell whether a pair would carry the cluster through a failover, which matters for its whole life. */
const FAILOVER: readonly LiveRule[] = ["opnsense-unreachable", "peer-unreachable", "not-master", "peer-differs"];

const isLostState = ({ rule }: Finding): boolean => rule === "state-lost";

export async function findLostState(survey: Survey): Promise<Finding[]> {
  return (await examine(survey, [["state-lost", statusChecks["state-lost"]]])).findings;
}

/** Without a reader, no node is logged in to. */
async function diagnose(survey: Survey, around: Selection, reader?: JournalReader): Promise<JournalExamination> {
  const outside = await examine(survey, [...around, ...CLUSTER_CHECKS]);
  // Without the state, the other checks take the site's own machines and addresses for someone else's.
  if (outside.findings.some(isLostState))
    return { ...outside, findings: outside.findings.filter(isLostState), journals: [] };
  const inside = reader && (await examineJournals(survey, outside.findings, reader));
  const examination = inside ? combine([outside, inside]) : outside;
  const findings = [...(await stalled(survey, examination)), ...examination.findings];
  return { ...examination, findings, journals: inside?.journals ?? [] };
}

export async function doctor(survey: Survey): Promise<Examination> {
  const { findings, passed, unchecked } = await diagnose(survey, SURROUNDING_CHECKS);
  return { findings, passed, unchecked };
}

/**
 * Selects the checks of the surroundings that still matter: all before a node has started, and only those of a
 * firewall pair once the site is complete.
 */
async function selectSuspects(survey: Survey): Promise<Selection> {
  if ((await survey.ask(startedNodes)).length === 0) return SURROUNDING_CHECKS;
  const isPair = survey.topology.site.opnsense?.peer !== undefined;
  const isDone = await survey.ask(isComplete);
  return SURROUNDING_CHECKS.filter(
    ([rule, { gates }]) =>
      (isPair && FAILOVER.includes(rule)) || (!isDone && (gates.includes("boot") || LASTING.includes(rule))),
  );
}

/** Returns the findings of `status`. A caller that looks again and again keeps one reader, which spares the nodes. */
export async function findCauses(survey: Survey, reader = new JournalReader()): Promise<Finding[]> {
  return (await diagnose(survey, await selectSuspects(survey), reader)).findings;
}

export function findDrift(survey: Survey): Promise<Examination> {
  return examine(survey, toSelection(driftChecks));
}

/** A note that cannot be checked is left out, since the drift rules report the same cause. */
export async function findNotes(survey: Survey): Promise<Finding[]> {
  return (await examine(survey, toSelection(noteChecks))).findings;
}

export interface Status extends SiteStatus, JournalExamination {
  readonly drift: Finding[];
  readonly notes: Finding[];
}

export async function status(survey: Survey, reader = new JournalReader()): Promise<Status> {
  const suspects = await selectSuspects(survey);
  const [siteStatus, { findings, passed, unchecked, journals }, drift, notes] = await Promise.all([
    readSiteStatus(survey),
    diagnose(survey, suspects, reader),
    findDrift(survey),
    findNotes(survey),
  ]);
  return {
    ...siteStatus,
    ...(findings.some(isLostState) && { phase: "state lost" }),
    findings,
    passed: [...passed, ...drift.passed],
    unchecked: [...unchecked, ...drift.unchecked],
    drift: drift.findings,
    notes,
    journals,
  };
}

export function gate(survey: Survey, stage: Stage): Promise<Examination> {
  return examine(
    survey,
    SURROUNDING_CHECKS.filter(([, { gates }]) => gates.includes(stage)),
  );
}
