import { validateFirstInstall } from "../model/rules/first-install";
import { checkSiteFile, siteFileName } from "../model/site/file";
import { checkAllFiles } from "../project/access-files";
import { report } from "./output";

export function validate(given: string | undefined, options: { json?: boolean }): number {
  const file = siteFileName(given);
  const { findings, draft } = checkSiteFile(file, (site) => checkAllFiles(site, process.cwd()));
  return report(validateFirstInstall(findings, draft), options, `${file} is valid.`);
}
