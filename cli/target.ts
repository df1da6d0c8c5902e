/** Runs the app for `up`, and picks the stack to deploy. */
import { SiteError } from "../model/errors";
import { loadSiteFile, siteFileName } from "../model/site/file";
import type { Stack } from "../project/app";
import { Project } from "../project/stacks";
import { UsageError } from "./output";
import { ensureProject } from "./project-files";
import { type FoundSite, isFileNamed, listSites, matchSiteFile, runApp } from "./sites";

export interface Target {
  readonly project: Project;
  readonly stack: Stack;
  readonly sites: readonly FoundSite[];
}

export async function prepareTarget(
  given: string | undefined,
  stackName: string | undefined,
  signal: AbortSignal,
): Promise<Target> {
  const project = new Project(siteFileName(given));
  const described = isFileNamed(given) || !project.hasOwnApp ? loadSiteFile(project.siteFile) : undefined;
  const stacks = await runApp(ensureProject(project), { signal });
  const stack = chooseStack(project, stacks, stackName);
  const [error, ...more] = stack.errors;
  if (error !== undefined) throw new SiteError([error, ...more].join("\n\n"), "Nothing was deployed.");

  const sites = listSites(project, [stack]);
  // A stack that is put together from the single constructs has no site.json, so only the file describes it.
  if (sites.length === 0)
    return { project, stack, sites: [{ topology: described ?? loadSiteFile(project.siteFile), unresolved: [] }] };
  const domains = sites.map(({ topology }) => topology.domain);
  if (described && !domains.includes(described.domain)) {
    throw new SiteError(
      `${project.siteFile} describes ${described.domain}, but the stack ${stack.name} holds ${domains.join(" and ")}. Nothing was deployed.`,
      "Let the app in cdktf.json call `readSiteFile()` without a name, which follows FILE and $OKD_SITE. Or name no file.",
    );
  }
  return { project, stack, sites };
}

/** The named stack, else the only one with a site, else the one with the site file's. */
function chooseStack(project: Project, stacks: readonly Stack[], name: string | undefined): Stack {
  if (stacks.length === 0)
    throw new SiteError("The app in cdktf.json builds no stack.", "Add an `OkdSiteStack` to it.");
  const withSites = stacks.filter(({ sites }) => sites.length > 0);
  const candidates = withSites.length > 0 ? withSites : stacks;
  const wanted =
    name ??
    (candidates.length === 1 ? candidates[0] : matchSiteFile(listSites(project, stacks), project.siteFile)?.stack)
      ?.name;
  const stack = stacks.find((each) => each.name === wanted);
  if (stack) return stack;
  throw new UsageError(`Give --stack one of: ${candidates.map((each) => each.name).join(", ")}.`);
}
