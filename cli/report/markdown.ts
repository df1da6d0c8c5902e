/** Renders a report. Whatever comes from a file or a server loses its secrets, and stands inside a code block. */
import { stripVTControlCharacters } from "node:util";
import { stringify } from "yaml";
import type { Status } from "../../checks";
import { moment } from "../../checks/words";
import { hideSecrets } from "../../model/hide-secrets";
import { mapStrings } from "../../model/review/values";
import type { Site } from "../../model/site/schema";
import { counted } from "../../model/text";
import type { NodeJournal } from "../../systems/okd/live/checks/log/stuck-nodes";
import { formatUnchecked } from "../live";
import { formatFindings, printable } from "../output";
import { formatTallies } from "../status-log";
import { formatSiteStatus } from "../status-view";

export const TITLE = "# okd-site status report";
export const STILL_REVEALED =
  "It still shows host, domain and user names, IP and MAC addresses, and file paths. Read it before you post it.";

export interface Report {
  readonly at: number;
  readonly isRehearsal: boolean;
  readonly domain: string;
  readonly site: Site;
  readonly versions: Readonly<Record<string, string>>;
  /** What `status` found, or why it could not look. */
  readonly status: Status | { readonly failure: string };
}

/** These characters break a line or reorder it without being seen. */
const INVISIBLE = /[\p{Cf}\p{Zl}\p{Zp}]/gu;

/** No run of backticks or tildes in the text can close the fence, in a forum that counts them or in one that does not. */
function renderBlock(text: string, language = "text"): string {
  const inert = printable(stripVTControlCharacters(text))
    .replace(INVISIBLE, " ")
    .replace(/`{3,}|~{3,}/g, (run) => [...run].join(" "))
    .replace(/\[\/code\]/gi, "[ /code]");
  return `\`\`\`${language}\n${inert.trimEnd()}\n\`\`\``;
}

function renderJournal({ node, lines, minutes, noise, unknown, last }: NodeJournal): string[] {
  const span = minutes === undefined ? "" : `, up to ${counted(minutes, "minute")} after its boot`;
  const text = [
    `${node}: ${counted(lines, "line")}${span}`,
    "",
    ...formatTallies("Unknown errors", unknown),
    ...formatTallies("Known noise", noise),
    "Last lines",
    ...last.map((line) => `  ${line}`),
  ];
  return [renderBlock(text.join("\n"))];
}

function renderStatus(domain: string, status: Status): string[] {
  const { findings, drift, notes, unchecked, journals } = status;
  const section = (title: string, text: string): string[] => (text ? [`## ${title}`, renderBlock(text)] : []);
  return [
    ...section("Nodes", formatSiteStatus(domain, status)),
    ...section("Findings", formatFindings(findings) || "None."),
    ...section("Differences and notes", formatFindings([...drift, ...notes])),
    ...section("Not checked", formatUnchecked(unchecked).join("\n")),
    "## Journals",
    ...(journals.length > 0 ? journals.flatMap(renderJournal) : ["No journal was read."]),
  ];
}

export function renderReport(report: Report, secrets: readonly string[]): string {
  const hide = (text: string): string => hideSecrets(text, secrets);
  // Each value is cleaned before it is laid out, since the layout changes its white space.
  const { at, domain, site, versions, status } = mapStrings(report, hide) as Report;
  // A public key names its owner, and helps nobody who reads the report.
  const siteText = stringify(site, (key, value: unknown) => (key === "sshKey" && value ? "(hidden)" : value), {
    lineWidth: 0,
  });
  const versionLines = Object.entries(versions).map(([name, version]) => `${name.padEnd(16)}${version}`);
  const parts = [
    TITLE,
    `Written ${moment(at)}. Passwords, tokens and keys were removed from this report. ${STILL_REVEALED}`,
    ...(report.isRehearsal ? ["This is a rehearsal in the simulated lab, and no real site."] : []),
    "## Versions",
    renderBlock(versionLines.join("\n")),
    ...("failure" in status ? ["## Status failed", renderBlock(status.failure)] : renderStatus(domain, status)),
    "## Site, with its defaults",
    renderBlock(hide(siteText), "yaml"),
  ];
  return `${parts.join("\n\n")}\n`;
}
