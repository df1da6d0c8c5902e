import { setTimeout as sleep } from "node:timers/promises";
import * as checks from "../checks";
import { onlyErrors } from "../model/findings";
import { counted } from "../model/text";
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
import { skippedRules } from "./skip";
import { statusOfLog } from "./status-log";
import { formatSiteStatus } from "./status-view";

type Status = Awaited<ReturnType<typeof checks.status>>;

export interface StatusOptions extends LiveOptions {
  readonly watch?: boolean;
  readonly log?: string;
}

const LONGEST_PAUSE_MS = 15_000;

export async function status(given: string | undefined, options: StatusOptions): Promise<number> {
  const settings = { ...options, skip: skippedRules(options.skip) };
  if (options.log !== undefined && options.watch) throw new UsageError("Give --log or --watch, not both.");
  if (options.log !== undefined) return statusOfLog(options.log, settings);
  return withSite(given, options, async (site, project) => {
    const { domain } = site.topology;
    const look = async (): Promise<Status> => {
      const found = await checks.status(createSurvey(project, site, settings));
      return { ...found, unchecked: [...found.unchecked, ...listUncheckable(site), ...listUncheckableDrift(site)] };
    };
    return options.watch ? watch(look, domain, options) : show(await look(), domain, options);
  });
}

function describeNoErrors({ phase, drift }: Pick<Status, "phase" | "drift">): string {
  if (phase === "not deployed") return "No errors. Terraform's state in this folder holds no installation.";
  return drift.length > 0 ? `No errors, but ${counted(drift.length, "difference")}.` : "No errors.";
}

function show({ findings, ...rest }: Status, domain: string, options: LiveOptions): number {
  if (!options.json) console.log(formatSiteStatus(domain, rest));
  if (!options.json && rest.drift.length > 0) console.log(`${formatDrift(domain, rest.drift)}\n`);
  const exitStatus = report(findings, options, describeNoErrors(rest), rest);
  if (!options.json)
    for (const line of [...formatNotes(rest.notes), ...formatUnchecked(rest.unchecked)]) console.log(line);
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
