/** `status --report`. */
import type { Status } from "../../checks";
import type { Survey } from "../../checks/survey";
import { listKnownSecrets } from "../../checks/survey/secrets";
import { errorMessage } from "../../model/errors";
import { findLabStateDir } from "../../project/stacks";
import { writeReport } from "./file";
import { STILL_REVEALED, renderReport } from "./markdown";
import { readVersions } from "./versions";

/** Writes the report even if the look fails, as with a state that cannot be read. Then shows the status, or throws. */
export async function withReport(
  file: string,
  survey: Survey,
  look: Promise<Status>,
  show: (status: Status) => number,
): Promise<number> {
  const [status, versions, secrets] = await Promise.all([
    look.catch((error: unknown) => ({ failure: errorMessage(error) })),
    readVersions(survey),
    survey.ask(listKnownSecrets),
  ]);
  const { domain, site } = survey.topology;
  const isRehearsal = findLabStateDir() !== undefined;
  writeReport(file, renderReport({ at: survey.now(), isRehearsal, domain, site, versions, status }, secrets));
  try {
    return show(await look);
  } finally {
    // Standard output may be JSON.
    console.error(`Wrote ${file}, without secrets. ${STILL_REVEALED}`);
  }
}
