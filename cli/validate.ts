import { validateFirstInstall } from "../model/rules/first-install";
import { checkSiteFile, siteFileName } from "../model/site/file";
import { checkNamedFiles } from "../project/local-files";
import { report } from "./output";

export function validate(given: string | undefined, options: { json?: boolean }): number {
  const file = siteFileName(given);
  const { findings, draft } = checkSiteFile(file, (site) => checkNamedFiles(site, process.cwd()));
  return report(validateFirstInstall(findings, draft), options, `${file} is valid.`);
}
