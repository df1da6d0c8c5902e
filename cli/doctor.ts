import * as checks from "../checks";
import { counted } from "../model/text";
import { checkAllFiles } from "../project/access-files";
import { type LiveOptions, formatUnchecked, listUncheckable, createSurvey, withSite } from "./live";
import { report } from "./output";
import { skippedRules } from "./skip";
import { printWrapped } from "./wrap";

export function doctor(given: string | undefined, options: LiveOptions & { deep?: boolean }): Promise<number> {
  const skip = skippedRules(options.skip);
  return withSite(given, options, async (site, project) => {
    const { findings, passed, ...rest } = await checks.doctor(createSurvey(project, site, { ...options, skip }));
    const unchecked = [...rest.unchecked, ...listUncheckable(site)];
    const all = [...findings, ...checkAllFiles(site.topology.site, project.dir)];
    const sorted = all.toSorted((a, b) => Number(b.severity === "error") - Number(a.severity === "error"));
    const allClear = `No errors: ${counted(passed.length, "check")} passed.`;
    const status = report(sorted, options, allClear, { passed, unchecked });
    if (!options.json) for (const line of formatUnchecked(unchecked)) printWrapped(line);
    return status;
  });
}
