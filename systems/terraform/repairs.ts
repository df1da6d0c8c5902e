/**
 * A provider cannot change the state during a plan. When it finds that an earlier deploy has left the state wrong,
 * it leaves a note in the stack's folder, and `okd-site up` or the next synthesis makes that repair.
 */
import { appendFileSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";

const repairSchema = z.object({
  /** This sentence tells the user what was done. */
  news: z.string(),
  /** Each command is a list of the engine's arguments. */
  commands: z.array(z.tuple([z.enum(["import", "refresh", "taint", "untaint"])], z.string())),
});

export type Repair = z.output<typeof repairSchema>;

/** An older note may be about a VM whose id has gone to another guest since. */
const VALID_MS = 3_600_000;

const notesFile = (stackDir: string): string => join(stackDir, "okd-site-repairs.jsonl");

export function noteRepair(stackDir: string, repair: Repair): void {
  appendFileSync(notesFile(stackDir), `${JSON.stringify({ ...repair, at: Date.now() })}\n`);
}

function parseNote(line: string): Repair[] {
  try {
    const { at, ...repair } = repairSchema.extend({ at: z.number() }).parse(JSON.parse(line));
    return Date.now() - at < VALID_MS ? [repair] : [];
  } catch {
    // A kill has cut the line short. The next plan writes it again.
    return [];
  }
}

/** Returns each noted repair once, and forgets them all. */
export function takeRepairs(stackDir: string): Repair[] {
  const file = notesFile(stackDir);
  if (!statSync(file, { throwIfNoEntry: false })) return [];
  const repairs = readFileSync(file, "utf8").split("\n").flatMap(parseNote);
  rmSync(file, { force: true });
  return [...new Map(repairs.map((repair) => [JSON.stringify(repair.commands), repair])).values()];
}
