/** What differs between the site file and the cluster, as `status` and the end of `up` print it. */
import { findDrift, findNotes } from "../checks";
import type { Survey } from "../checks/survey";
import type { Finding } from "../model/findings";
import { formatUnchecked, listUncheckableDrift } from "./live";
import { colors, formatFindings } from "./output";
import type { FoundSite } from "./sites";
import { printWrapped, readColumns } from "./wrap";

export function formatDrift(domain: string, drift: readonly Finding[]): string {
  return `${colors.bold(`What differs or falls due on ${domain}:`)}\n${formatFindings(drift, readColumns())}`;
}

export const formatNotes = (notes: readonly Finding[]): string[] =>
  notes.map(({ message, fix, rule }) => `Note: ${message} ${fix} ${colors.dim(`[${rule}]`)}`);

/** Prints only notes for a cluster that is as the file says. */
export async function printDrift(survey: Survey, site: FoundSite): Promise<void> {
  for (const line of formatNotes(await findNotes(survey))) printWrapped(line);
  const { findings, unchecked } = await findDrift(survey);
  if (findings.length > 0) console.log(`\n${formatDrift(survey.topology.domain, findings)}`);
  for (const line of formatUnchecked([...unchecked, ...listUncheckableDrift(site)])) printWrapped(line);
}
