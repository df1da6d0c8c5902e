/** Keeps a running lab in step with the site file and the app. */
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Lab } from "../lab";
import { siteFileName } from "../model/site/file";
import { SITE_JSON } from "../model/site/resolved";
import { deriveTopology } from "../model/topology";
import { readSites } from "../project/app";
import { findSites } from "./sites";

const POLL_MS = 100;

/** Polls, because editors replace a file rather than write to it. A site with errors leaves the lab as it is. */
export function followEdits(given: string | undefined, lab: Lab): () => Promise<void> {
  const seen = new Map<string, string>();
  const hasChanged = (file: string): boolean => {
    const [before, now] = [seen.get(file) ?? "", existsSync(file) ? readFileSync(file, "latin1") : ""];
    seen.set(file, now);
    return now !== before;
  };
  const siteFile = siteFileName(given);
  hasChanged(siteFile);

  const look = async (): Promise<void> => {
    if (hasChanged(siteFile)) await lab.setSites((await findSites(given)).map(({ topology }) => topology));
    // An edit of the app's code, or another site file, shows when a command in the lab synthesizes it.
    for (const stackDir of listStackDirs(lab).filter((each) => hasChanged(join(each, SITE_JSON)))) {
      const built = readSites(stackDir).map(({ site }) => deriveTopology(site));
      await lab.setSites([...new Map([...lab.sites, ...built].map((site) => [site.domain, site])).values()]);
    }
  };
  let applying = Promise.resolve();
  const timer = setInterval(() => void (applying = applying.then(look).catch(() => undefined)), POLL_MS);
  return () => {
    clearInterval(timer);
    return applying;
  };
}

function listStackDirs({ workspace }: Lab): string[] {
  const folder = workspace && join(workspace.outDir, "stacks");
  return folder && existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}
