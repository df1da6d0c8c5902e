/** Finds the sites that a command is about: those that the project's app builds, else the site file's. */
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SiteError } from "../model/errors";
import { valueAt } from "../model/json";
import { checkSiteFile, loadSiteFile, siteFileName } from "../model/site/file";
import { type Topology, deriveTopology } from "../model/topology";
import { type Stack, type SynthesisOptions, synthesize } from "../project/app";
import { runEngine } from "../project/engine";
import { Project, type Stored, isInitialised, readJson } from "../project/stacks";
import { UsageError } from "./output";

export interface FoundSite {
  readonly topology: Topology;
  /** The keys whose values only Terraform knows. */
  readonly unresolved: readonly string[];
  /** Absent when the site comes from the site file alone. */
  readonly stack?: { readonly name: string; readonly hasDefaultState: boolean };
}

/** Whether the user named a site file, as opposed to leaving it at site.yaml. */
export const isFileNamed = (given?: string): boolean => Boolean(given ?? process.env.OKD_SITE);

export function listSites(project: Project, stacks: readonly Stack[]): FoundSite[] {
  return stacks.flatMap(({ name, dir, sites }) => {
    const statePath = valueAt(readJson(join(dir, "cdk.tf.json")), "terraform.backend.local.path");
    const stack = { name, hasDefaultState: statePath === join(project.dir, `terraform.${name}.tfstate`) };
    return sites.map(({ site, unresolved }) => ({ topology: deriveTopology(site), unresolved, stack }));
  });
}

/** Runs the app. When it fails and the site file has errors, those are thrown, with their lines. */
export async function runApp(project: Project, options?: SynthesisOptions): Promise<Stack[]> {
  try {
    return await synthesize(project, options);
  } catch (error) {
    if (error instanceof SiteError && existsSync(project.siteFile)) loadSiteFile(project.siteFile);
    throw error;
  }
}

/** Runs the app into a folder of its own, so that a deploy that is under way keeps its files. */
async function findAppSites(project: Project): Promise<FoundSite[]> {
  const outDir = mkdtempSync(join(tmpdir(), "okd-site-app-"));
  try {
    return listSites(project, await runApp(project, { outDir }));
  } finally {
    rmSync(outDir, { recursive: true, force: true });
  }
}

/** Every site of the project. A named file that the app does not build stands alone. Throws `InvalidSite`. */
export async function findSites(given: string | undefined): Promise<FoundSite[]> {
  const project = new Project(siteFileName(given));
  const named = isFileNamed(given) ? loadSiteFile(project.siteFile) : undefined;
  const built = project.hasOwnApp ? await findAppSites(project) : [];
  if (built.some(({ topology }) => !named || topology.domain === named.domain)) return built;
  return [{ topology: named ?? loadSiteFile(project.siteFile), unresolved: [] }];
}

/** Of several sites, the one that the site file describes. */
export function matchSiteFile(sites: readonly FoundSite[], file: string): FoundSite | undefined {
  const domain = checkSiteFile(file).topology?.domain;
  return sites.find(({ topology }) => topology.domain === domain);
}

/** The one site of a command. `cluster` is a name or a full name. */
export async function findSite(given: string | undefined, cluster?: string): Promise<FoundSite> {
  const sites = await findSites(given);
  const matches = sites.filter(
    ({ topology }) => cluster === undefined || cluster === topology.domain || cluster === topology.site.name,
  );
  const site = matches.length === 1 ? matches[0] : matchSiteFile(matches, siteFileName(given));
  if (site) return site;
  throw new UsageError(`Give --cluster one of: ${sites.map(({ topology }) => topology.domain).join(", ")}.`);
}

/** The resources in a site's state. A checkout that has never deployed is first connected to the stack's backend. */
export async function readState(project: Project, { topology, stack }: FoundSite): Promise<Stored[]> {
  if (stack && !stack.hasDefaultState) {
    const stackDir = join(project.outDir, "stacks", stack.name);
    if (!isInitialised(stackDir)) {
      await runApp(project);
      await runEngine(stackDir, "init", "-input=false", "-no-color");
    }
  }
  return project.resources(topology.domain);
}
