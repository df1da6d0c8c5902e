import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SiteError } from "../model/errors";
import { InvalidSite } from "../model/findings";
import { FORMATS } from "../model/formats";
import { sha256 } from "../model/hash";
import { checkSiteFile, siteFileName } from "../model/site/file";
import { readTrustBundle } from "../project/local-files";
import { renderDiagram } from "../review/diagram";
import { pictureOfSite } from "../review/picture";
import { renderFiles } from "../systems/external/rendered-files";
import { formatFindings } from "./output";
import { readColumns } from "./wrap";

/** What the last run wrote, in the format of sha256sum. It tells our files from someone's own. */
const RECORD = ".okd-site-render";

export function render(given: string | undefined, { out, bootstrap }: { out: string; bootstrap: boolean }): number {
  const file = siteFileName(given);
  const { topology, findings } = checkSiteFile(file);
  if (!topology) throw new InvalidSite(file, findings);
  if (findings.length > 0) console.error(`${formatFindings(findings, readColumns(process.stderr))}\n`);
  if (statSync(out, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new SiteError(`${out} is not a folder.`, "Pass a folder as --out; it is made if it does not exist.");
  const { trustBundleFile } = topology.site;
  const trustBundle = trustBundleFile && readTrustBundle(trustBundleFile, process.cwd());
  const files = new Map(Object.entries(renderFiles(topology, { bootstrap, trustBundle })));
  files.set("site.mmd", renderDiagram(pictureOfSite(topology, bootstrap)));

  const recorded = readRecord(out);
  const hashOf = (name: string): string | undefined =>
    existsSync(join(out, name)) ? sha256(readFileSync(join(out, name))) : undefined;
  const foreign = [...files]
    .filter(([name, content]) => ![undefined, recorded.get(name), sha256(content)].includes(hashOf(name)))
    .map(([name]) => join(out, name));
  if (foreign.length > 0) {
    throw new SiteError(
      `Nothing was written, since it would overwrite your own or edited files: ${foreign.join(", ")}.`,
      "Move them away, or pass another --out.",
    );
  }
  // A script left from an earlier run would reinstall a machine that has left the site.
  for (const [name, hash] of recorded) if (!files.has(name) && hashOf(name) === hash) rmSync(join(out, name));
  for (const [name, content] of files) {
    mkdirSync(dirname(join(out, name)), { recursive: true });
    writeFileSync(join(out, name), content);
    console.log(join(out, name));
  }
  writeFileSync(join(out, RECORD), [...files].map(([name, content]) => `${sha256(content)}  ${name}\n`).join(""));
  return 0;
}

function readRecord(out: string): Map<string, string> {
  const text = existsSync(join(out, RECORD)) ? readFileSync(join(out, RECORD), "utf8") : "";
  const entries = [...text.matchAll(/^(\w{64}) {2}(\S+)/gm)].map(([, hash = "", name = ""]) => [name, hash] as const);
  return new Map(entries.filter(([name]) => FORMATS.file.accepts(name)));
}
