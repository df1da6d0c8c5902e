/** What must hold after every deploy. Each check returns its violations. */
import { isDeepStrictEqual } from "node:util";
import { type Node, type Topology, listMachines } from "../../model/topology";
import type { Report } from "../../review/report";
import { ADDRESS, type Disk, type Holdings, findLostDisks, findLostEntries } from "./holdings";

export interface Deploy {
  /** The site that this state held. Absent for its first deploy. */
  readonly old?: Topology;
  /** Absent for a destroy. */
  readonly fresh?: Topology;
  readonly before: Holdings;
  readonly after: Holdings;
}

const describeDisk = ({ vm, position }: Disk): string => `the disk scsi${position} of ${vm}`;

/** The keys whose change asks for another machine. */
const identify = ({ ip, mac, role, vm }: Node, { site }: Topology): unknown[] => [
  ...[ip, mac, role, vm?.id],
  site.installAttempt,
];

/** Whether the file asks for this loss. The rules are written out here, so that they share no code with the guards. */
function isAskedFor({ vm, position }: Disk, old: Topology, fresh: Topology): boolean {
  const { allowDestroy } = fresh.site;
  if (fresh.domain !== old.domain) return allowDestroy === old.domain;
  const [was, is] = [old, fresh].map(({ nodes }) => nodes.find(({ fqdn }) => fqdn === vm));
  // The boot host and bootstrap hold nothing that a deploy does not put there.
  if (!was || was.role === "bootstrap") return true;
  if (was.role === "master" && position === 0 && allowDestroy !== true && allowDestroy !== old.domain) {
    const staying = old.masters.filter(({ fqdn }) => fresh.masters.some((master) => master.fqdn === fqdn));
    if (staying.length < 3 || (is && is.generation <= was.generation)) return false;
  }
  if (!is || is.generation > was.generation) return true;
  const [had, has] = [was, is].map((node) => node.vm?.dataDisksGiB ?? []);
  if (position > 0) return position > has.length && has.every((size, index) => size === had[index]);
  return had.length === 0 && !isDeepStrictEqual(identify(was, old), identify(is, fresh));
}

export function checkDisks({ old, fresh, before, after }: Deploy): string[] {
  const ours = old ? listMachines(old).map(({ fqdn }) => fqdn) : [];
  return findLostDisks(before, after)
    .filter((disk) => !old || !ours.includes(disk.vm) || (fresh && !isAskedFor(disk, old, fresh)))
    .map((disk) => `${describeDisk(disk)} was lost, and the file did not ask for that`);
}

/** `owned` names the objects that this state's own deploys have made. */
export function checkForeignObjects({ before, after }: Deploy, owned: ReadonlySet<string>): string[] {
  return [...before.objects]
    .filter(([name, value]) => !owned.has(name) && after.objects.get(name) !== value)
    .map(([name, value]) => `${name} is not this site's, and went from ${value} to ${after.objects.get(name)}`);
}

function isDiskNamed({ vm, position }: Disk, old: Topology, { changes }: Report): boolean {
  const subject = old.nodes.find(({ fqdn }) => fqdn === vm)?.name ?? "the boot host";
  const losses = changes.filter(({ kind }) => /^(remove|replace) /.test(kind));
  if (position === 0) return losses.some((change) => change.subject === subject);
  return losses.some(
    ({ risk, summary, details, ...change }) =>
      risk === "destructive" &&
      change.subject.split(" ")[0] === subject &&
      [summary, ...details].some((line) => line.includes(`data disk scsi${position} `)),
  );
}

/** An entry on OPNsense counts as named when the report has one of its addresses, or the node that has it. */
function isEntryNamed(entry: string, old: Topology, { changes }: Report): boolean {
  const told = new Set(JSON.stringify(changes).match(ADDRESS));
  for (const { name, ip } of old.nodes) if (changes.some(({ subject }) => subject === name)) told.add(ip);
  return entry.match(ADDRESS)?.some((ip) => told.has(ip)) ?? true;
}

export function checkReview({ old, before, after }: Deploy, report: Report, form: string): string[] {
  if (!old) return [];
  const disks = findLostDisks(before, after).filter((disk) => !isDiskNamed(disk, old, report));
  const entries = findLostEntries(before, after).filter(([, entry]) => !isEntryNamed(entry, old, report));
  return [...disks.map(describeDisk), ...entries.map((entry) => entry.join(" "))].map(
    (lost) => `the review of ${form} did not name ${lost}`,
  );
}

/** The guards that need nothing but the two files. */
const FORESEEABLE = /\[(data-disks|generation-lowered|address-held|other-cluster|last-router-node)\]/;

/** `error` is the plan's, or undefined if it passed. */
export function checkForecast({ notes }: Report, error: string | undefined): string[] {
  const forecast = notes.find((note) => note.includes("the plan will refuse"));
  const isCertain = forecast && !forecast.includes("unless the control plane is schedulable");
  if (error === undefined) return isCertain ? [`the plan passed, though the review said: ${forecast}`] : [];
  return !forecast && FORESEEABLE.test(error) ? ["the review of the two files did not foresee the refusal"] : [];
}
