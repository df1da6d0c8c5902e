import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { listed } from "../checks/words";
import { SiteError } from "../model/errors";
import { packageRoot } from "../model/package";
import { shellWord } from "../model/shell";
import { checkSiteFile, siteFileName } from "../model/site/file";
import { TRUST_BUNDLE_FILE } from "../model/site/from-install-config";
import { FILL_IN } from "../model/site/prepare";
import { proposeCounts } from "../model/site/spread";
import { type Answers, starterFile } from "../model/site/starter";
import { Project } from "../project/stacks";
import { renderAccountSteps } from "./accounts";
import { carryOver } from "./carry-over";
import { type Ask, withDialogue } from "./dialogue";
import { type DiscoverOptions, type Discovery, discover } from "./discover";
import { AUTHORITY_FILE } from "./discover/proxmox";
import { interview } from "./interview";
import { UsageError, colors, formatFindings, printable } from "./output";
import { ensureProject } from "./project-files";
import { readColumns } from "./wrap";

export interface InitOptions extends DiscoverOptions {
  readonly from?: string;
  readonly out?: string;
  readonly discover?: boolean;
}

async function gather(known: Answers, options: InitOptions, ask?: Ask): Promise<Discovery> {
  const discovery = options.discover ? await discover(known, options, ask) : { answers: known, found: [], toDo: [] };
  const { answers } = discovery;
  if (ask) return { ...discovery, answers: await interview(answers, ask) };
  const counts = answers.rooms && proposeCounts(answers.rooms);
  return {
    ...discovery,
    answers: { ...answers, masters: answers.masters ?? counts?.masters, workers: answers.workers ?? counts?.workers },
  };
}

function requireFree(file: string): void {
  if (existsSync(file))
    throw new SiteError(`${file} exists already, and was left as it is.`, "Move it away, or pass another --out.");
}

function writeNew(file: string, content: string): void {
  writeFileSync(file, content, { flag: "wx" });
  console.log(`Wrote ${file}.`);
}

export async function init(options: InitOptions): Promise<number> {
  if (!options.discover && (options.interface !== undefined || options.trust.length > 0))
    throw new UsageError("--interface and --trust belong to --discover.");
  const out = siteFileName(options.out);
  const carried = options.from === undefined ? { answers: {}, repaired: [], toDo: [] } : carryOver(options.from);
  const [bundleFile, authorityFile] = [join(dirname(out), TRUST_BUNDLE_FILE), join(dirname(out), AUTHORITY_FILE)];
  [out, ...(carried.trustBundle ? [bundleFile] : [])].forEach(requireFree);

  const { authority, ...discovery } =
    process.stdin.isTTY && process.stdout.isTTY
      ? await withDialogue((ask) => gather(carried.answers, options, ask))
      : await gather(carried.answers, options);
  const isAuthorityNew = authority && !(existsSync(authorityFile) && readFileSync(authorityFile, "utf8") === authority);
  if (isAuthorityNew) requireFree(authorityFile);
  const { proxmox, ...answers } = discovery.answers;
  const caFile = authority && { caFile: AUTHORITY_FILE };
  mkdirSync(dirname(out), { recursive: true });
  writeNew(out, starterFile({ ...answers, proxmox: { ...proxmox, ...caFile } }, schemaPathFrom(dirname(out))));
  if (carried.trustBundle) writeNew(bundleFile, carried.trustBundle);
  if (isAuthorityNew) writeNew(authorityFile, authority);
  if (resolve(dirname(out)) === process.cwd()) ensureProject(new Project(out));

  const { findings } = checkSiteFile(out);
  const blanks = findings.filter(({ rule }) => rule === "fill-in").map(({ path }) => path);
  const others = findings.filter(({ rule }) => rule !== "fill-in");
  const proposed = [
    ...(answers.release ? [] : ["the release"]),
    ...(options.discover && answers.gateway ? [] : ["the addresses"]),
    ...(options.discover ? [] : ["the names on Proxmox and OPNsense"]),
  ];
  list("Found", discovery.found);
  list("Repaired", carried.repaired);
  if (others.length > 0) console.log(`\n${formatFindings(others, readColumns())}`);
  console.log(
    `\n${colors.bold("The API accounts")}${options.discover ? ", if `doctor` misses a privilege" : ""}\n${renderAccountSteps()}`,
  );
  list("Still to do", [
    ...(blanks.length > 0 ? [`Replace each ${FILL_IN}: ${blanks.join(", ")}.`] : []),
    ...carried.toDo,
    ...discovery.toDo,
    ...(proposed.length > 0 ? [`Check what was only proposed: ${listed(proposed)}.`] : []),
  ]);
  const file = options.out ? ` ${shellWord(out)}` : "";
  list("Then, in this order", [
    `Check the file: npx okd-site validate${file}`,
    `Rehearse on simulated hardware: npx okd-site lab${file} -- npx okd-site up`,
    `Check your hardware, and change nothing: npx okd-site doctor${file}`,
    `Install: npx okd-site up${file}`,
  ]);
  return 0;
}

function list(title: string, lines: readonly string[]): void {
  if (lines.length > 0)
    console.log(`\n${colors.bold(title)}\n${lines.map((line) => `  - ${printable(line)}`).join("\n")}`);
}

/** Through node_modules, which holds for every checkout of the user's project, unless this is the library's own. */
function schemaPathFrom(folder: string): string {
  const root = process.cwd() === packageRoot ? "." : join("node_modules", "cdktf-okd-site");
  return relative(folder, join(root, "site.schema.json")).replaceAll(sep, "/");
}
