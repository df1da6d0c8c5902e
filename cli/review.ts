import { SiteError } from "../model/errors";
import { type Finding, InvalidSite, onlyErrors } from "../model/findings";
import { ruleNamed } from "../model/rules/catalog";
import { checkSiteFile } from "../model/site/file";
import { type Topology, deriveTopology } from "../model/topology";
import { RISKS, type Risk, rank } from "../review/change";
import { FINGERPRINT } from "../review/fingerprint";
import { renderMarkdown } from "../review/markdown";
import { buildSections, formatTotals, formatVerdict } from "../review/outline";
import type { Plan } from "../review/plan";
import { type Report, buildReport } from "../review/report";
import { UsageError, colors, printable } from "./output";
import { loadPlan } from "./plan-file";

export interface ReviewOptions {
  readonly base?: string;
  readonly head?: string;
  readonly format: string;
  readonly failOn?: string;
  readonly expect?: string;
}

const FORMATS = new Map<string, (report: Report) => string>([
  ["markdown", renderMarkdown],
  ["json", (report) => `${JSON.stringify(report, null, 2)}\n`],
  ["text", formatReview],
]);

export async function review(file: string | undefined, options: ReviewOptions): Promise<number> {
  const format = FORMATS.get(options.format);
  if (!format) throw new UsageError(`--format takes one of ${[...FORMATS.keys()].join(", ")}.`);
  const limit = RISKS.find((risk) => risk === options.failOn);
  if (options.failOn !== undefined && !limit) throw new UsageError(`--fail-on takes one of ${RISKS.join(", ")}.`);
  checkFingerprint(options.expect);

  const report = buildReport(await obtainPlan(file, options));
  process.stdout.write(format(report));
  requireExpected(report, options.expect);
  if (!limit || rank(report.risk) < rank(limit)) return 0;
  console.error(`The risk is ${report.risk}, and --fail-on is ${limit}.`);
  return 1;
}

async function obtainPlan(file: string | undefined, { base, head }: ReviewOptions): Promise<Plan> {
  if (file !== undefined && base === undefined && head === undefined) return loadPlan(file);
  if (file !== undefined || base === undefined || head === undefined)
    throw new UsageError("Give either a plan, or both --base and --head.");
  const [old, fresh] = [loadSite(base, "base"), loadSite(head, "head")];
  // Only this form needs cdktf, which is slow to load.
  return (await import("../review/predict.js")).predictPlan(old, fresh);
}

function loadSite(file: string, side: "base" | "head"): Topology | undefined {
  if (file === "/dev/null") return undefined;
  // Where a copy happens to lie must not look like a change to the paths in it.
  const { topology, draft, findings } = checkSiteFile(file, undefined, ".");
  if (topology) return topology;
  // A release that has turned out bad, say, must not block the pull request that leaves it.
  const canAge = ({ rule }: Finding): boolean => rule === "install-config" || ruleNamed(rule)?.overridable === true;
  if (side === "base" && draft && onlyErrors(findings).every(canAge)) return deriveTopology(draft);
  console.error(`In the ${side}, ${printable(file)}:`);
  throw new InvalidSite(file, findings);
}

/** An empty value, as from a variable that was never set, must not switch the comparison off. */
export function checkFingerprint(expected: string | undefined): void {
  if (expected !== undefined && !FINGERPRINT.test(expected))
    throw new UsageError("--expect takes the fingerprint at the end of a review: 32 hexadecimal digits.");
}

export function requireExpected(report: Report, expected: string | undefined): void {
  if (expected === undefined || expected === report.fingerprint) return;
  throw new SiteError(
    `This is not the change that was reviewed: its fingerprint is ${report.fingerprint}, not ${expected}.`,
    "The site, its state or the world has changed since. Review the report above, and expect its fingerprint if it is right.",
  );
}

/** For a terminal. */
export function formatReview(report: Report): string {
  const { risk, restarts, notes, fingerprint } = report;
  const paint = (level: Risk): ((text: string) => string) =>
    ({ none: colors.dim, low: colors.green, disruptive: colors.yellow, destructive: colors.red })[level];
  const plain = (text: string): string => printable(text).replaceAll("\n", " ");
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [colors.bold(title), ...lines.map((line) => `  ${line}`)] : [];
  const lines = [
    `${colors.bold(`Risk: ${paint(risk)(risk)}`)} - ${plain(formatVerdict(report))}`,
    ...buildSections(report, { changes: 10, details: 10, names: 100 }).flatMap(({ title, lines: changes }) =>
      section(
        title,
        changes.flatMap((change) => [
          `${paint(change.risk)(change.risk.padEnd(11))}  ${plain(change.summary)}`,
          ...change.details.map((detail) => `${" ".repeat(15)}${colors.dim(plain(detail))}`),
        ]),
      ),
    ),
    ...section(
      "Restarts on OPNsense",
      restarts.map(({ service, interrupts }) => `${service}: ${interrupts}`),
    ),
    ...section("Notes", notes.map(plain)),
    `${formatTotals(report)} Fingerprint: ${fingerprint}`,
  ];
  return `${lines.join("\n")}\n`;
}
