import { setTimeout as sleep } from "node:timers/promises";
import * as checks from "../checks";
import type { Status } from "../checks";
import type { Survey } from "../checks/survey";
import { onlyErrors } from "../model/findings";
import { counted } from "../model/text";
import { JournalReader } from "../systems/okd/live/checks/log/reader";
import { formatDrift, formatNotes } from "./drift";
import {
  type LiveOptions,
  formatUnchecked,
  listUncheckable,
  listUncheckableDrift,
  createSurvey,
  withSite,
} from "./live";
import { UsageError, colors, report } from "./output";
import { withReport } from "./report";
import { requireReportPath } from "./report/file";
import { skippedRules } from "./skip";
import { formatTallies, statusOfLog } from "./status-log";
import { formatSiteStatus } from "./status-view";
import { printWrapped } from "./wrap";

export interface StatusOptions extends LiveOptions {
  readonly watch?: boolean;
  readonly log?: string;
  readonly report?: string;
  readonly sshKey?: string;
}

const LONGEST_PAUSE_MS = 15_000;
/** JSON and the report have all of a journal's unknown errors. */
const MOST_UNKNOWN = 3;

export async function status(given: string | undefined, options: StatusOptions): Promise<number> {
  const settings = { ...options, skip: skippedRules(options.skip) };
  if (options.log !== undefined && options.watch) throw new UsageError("Give --log or --watch, not both.");
  const { report: reportFile, sshKey: keyFile } = options;
  if (reportFile !== undefined && (options.watch || options.log !== undefined))
    throw new UsageError("Give --report without --log and --watch.");
  if (reportFile !== undefined) requireReportPath(reportFile);
  if (options.log !== undefined) return statusOfLog(options.log, settings);
  return withSite(given, options, async (site, project) => {
    const { domain } = site.topology;
    const reader = new JournalReader({ keyFile, isForReport: reportFile !== undefined });
    const look = async (survey: Survey = createSurvey(project, site, settings)): Promise<Status> => {
      const found = await checks.status(survey, reader);
      return { ...found, unchecked: [...found.unchecked, ...listUncheckable(site), ...listUncheckableDrift(site)] };
    };
    if (options.watch) return watch(look, domain, options);
    if (reportFile === undefined) return show(await look(), domain, options);
    const survey = createSurvey(project, site, settings);
    return withReport(reportFile, survey, look(survey), (found) => show(found, domain, options));
  });
}

function describeNoErrors({ phase, drift }: Pick<Status, "phase" | "drift">): string {
  if (phase === "not deployed") return "No errors. Terraform's state in this folder holds no installation.";
  return drift.length > 0 ? `No errors, but ${counted(drift.length, "difference")}.` : "No errors.";
}

function show({ findings, ...rest }: Status, domain: string, options: LiveOptions): number {
  if (!options.json) console.log(formatSiteStatus(domain, rest));
  if (!options.json && rest.drift.length > 0) console.log(`${formatDrift(domain, rest.drift)}\n`);
  if (!options.json)
    for (const { node, unknown } of rest.journals)
      for (const line of formatTallies(`Unknown errors in the journal of ${node}`, unknown.slice(0, MOST_UNKNOWN)))
        console.log(line);
  const exitStatus = report(findings, options, describeNoErrors(rest), rest);
  if (!options.json)
    for (const line of [...formatNotes(rest.notes), ...formatUnchecked(rest.unchecked)]) printWrapped(line);
  return exitStatus;
}

/** Messages hold durations, which change at every look. */
const summarize = ({ phase, nodes, operators, progress, firewalls, findings, drift }: Status): string =>
  JSON.stringify([
    phase,
    nodes,
    operators,
    progress,
    firewalls,
    [...findings, ...drift].map(({ severity, rule, path }) => [severity, rule, path]),
  ]);

/** Reports each change, until the cluster is installed and every node is Ready. */
async function watch(look: () => Promise<Status>, domain: string, options: LiveOptions): Promise<number> {
  const start = performance.now();
  // The reader of a pipe may have left.
  for (
    let shown = "";
    process.stdout.writable;
    await sleep(Math.min(LONGEST_PAUSE_MS, 1000 + (performance.now() - start) / 10))
  ) {
    const now = await look();
    // Terraform empties its state file for a moment whenever it writes it.
    const isStateless = now.phase === "not deployed" || now.phase === "state lost";
    if (shown !== "" && isStateless && (await look()).phase !== now.phase) continue;
    if (summarize(now) !== shown) {
      if (options.json) console.log(JSON.stringify(now));
      else {
        console.log(colors.dim(`${shown && "\n"}${new Date().toTimeString().slice(0, 8)}`));
        show(now, domain, options);
      }
    }
    shown = summarize(now);
    if (now.phase === "state lost" && (await look()).phase === now.phase) return 1;
    if (now.phase === "installed" && now.nodes.every(({ ready }) => ready))
      return onlyErrors(now.findings).length > 0 ? 1 : 0;
  }
  return 0;
}
