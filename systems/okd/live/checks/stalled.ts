/** This module reports an install that is overdue for no reason that a check could find. */
import { fault, named } from "../../../../checks/check";
import { type Examination, isSkipped } from "../../../../checks/examine";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import { type Finding, onlyErrors } from "../../../../model/findings";
import type { LiveRule } from "../../../../model/rules/live-catalog";
import { holds } from "../../kubernetes";
import { journalHint } from "./api";
import { causesFirst } from "./operators";
import { isOverdue, progress, startedNodes } from "./questions";

/** A suspect is ruled out only when every rule about it has passed. */
const SUSPECTS: Readonly<Record<string, readonly LiveRule[]>> = {
  "the CPUs": ["old-cpu"],
  "spinning disks": ["slow-disk"],
  "the hosts' clocks": ["clock-skew"],
  DNS: ["dns-record", "dns-wildcard", "search-domain-wildcard"],
  "the proxy": ["proxy-down", "proxy-refuses", "proxy-untrusted"],
  "the mirrors": ["mirror-down", "mirror-untrusted"],
  "the load balancer's ports": ["api-port-closed", "mcs-port-closed", "ingress-port-closed"],
  "expired certificates": ["expired-ignition"],
  "the boot files": ["boot-script", "missing-boot-image", "wrong-ignition"],
  "stopped VMs": ["vm-stopped"],
  "certificate requests": ["csr-unissued", "csr-pending"],
  "degraded operators": ["etcd-degraded", "operator-degraded"],
};

export async function stalled(survey: Survey, { findings, passed }: Examination): Promise<Finding[]> {
  if (onlyErrors(findings).length > 0 || isSkipped(survey, "stalled")) return [];
  if ((await survey.ask(startedNodes)).length === 0 || !(await survey.ask(isOverdue).catch(() => false))) return [];
  const { phase, operators } = await survey.ask(progress);
  const awaited = causesFirst(
    operators.filter((each) => !holds(each, "Available")).map(({ metadata }) => metadata.name),
  );
  const cleared = Object.entries(SUSPECTS).flatMap(([suspect, rules]) =>
    rules.every((rule) => passed.includes(rule)) ? suspect : [],
  );
  const sentences = [
    "The install is past its time limit, and no check found a cause.",
    ...(awaited.length > 0 ? [`Not available yet: ${listed(awaited)}.`] : []),
    ...(cleared.length > 0 ? [`Ruled out: ${listed(cleared, Infinity)}.`] : []),
  ];
  const isEarly = phase === "waiting for the API" || phase === "bootstrapping";
  const next = isEarly
    ? journalHint(survey)
    : `Read \`oc describe ${awaited[0] ? `clusteroperator ${awaited[0]}` : "clusterversion"}\`.`;
  return [named("stalled", fault("timeouts", sentences.join(" "), `It may only be slow. ${next}`))];
}
