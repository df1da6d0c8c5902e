/** What `doctor` and `status` share. */
import { CHECKS, CHECK_GROUPS } from "../checks";
import type { Unchecked } from "../checks/examine";
import { Survey } from "../checks/survey";
import { type Deployment, readDeployment } from "../checks/survey/deployment";
import { listed } from "../checks/words";
import { InvalidSite } from "../model/findings";
import { siteFileName } from "../model/site/file";
import { mapValues } from "../model/json";
import { findTokenKey } from "../model/site/token-keys";
import { Project } from "../project/stacks";
import { SETTING_RULES } from "../systems/okd/live/checks/settings";
import { colors, printable, report } from "./output";
import { type FoundSite, findSite, readState } from "./sites";

export interface LiveOptions {
  readonly json?: boolean;
  readonly cluster?: string;
  readonly skip: readonly string[];
}

/** Runs a command on the project's site, or reports the errors of the site file in the command's format. */
export async function withSite(
  given: string | undefined,
  options: LiveOptions,
  command: (site: FoundSite, project: Project) => Promise<number>,
): Promise<number> {
  try {
    return await command(await findSite(given, options.cluster), new Project(siteFileName(given)));
  } catch (error) {
    if (error instanceof InvalidSite) return report(error.findings, options, "");
    throw error;
  }
}

/** The drift rules that read a setting which holds a token. */
export function listUncheckableDrift({ topology, unresolved }: FoundSite): Unchecked[] {
  const settings = {
    ...mapValues(SETTING_RULES, (key) => new RegExp(`^${key}($|\\.)`)),
    // The endpoints are among the hosts that bypass the proxy.
    ...(topology.site.proxy && { "proxy-differs": /^proxy\.|\.endpoint$/ }),
    "release-differs": /^release$/,
    "restart-pending": /^proxmox\.endpoint$/,
    "access-differs": /^(identityProviders|admins|certificates|registry)\./,
  };
  return Object.entries(settings).flatMap(([name, pattern]) => {
    const [rule, key] = [name as Unchecked["rule"], unresolved.find((each) => pattern.test(each))];
    return key === undefined ? [] : [{ rule, reason: `Only Terraform knows ${key}.` }];
  });
}

/** The checks of a system whose settings hold a token. They would test a stand-in, or the wrong server. */
export function listUncheckable({ topology, unresolved }: FoundSite): Unchecked[] {
  return Object.entries(CHECK_GROUPS).flatMap(([group, checks]) => {
    const keys = unresolved.filter((key) => findTokenKey(key)?.misleads === group);
    if (keys.length === 0) return [];
    const reason = `Only Terraform knows ${listed(keys)}. The gates of a deploy check with the real values.`;
    return CHECKS.filter(([rule, { applies }]) => rule in checks && applies?.(topology) !== false).map(([rule]) => ({
      rule,
      reason,
    }));
  });
}

export function createSurvey(
  project: Project,
  site: FoundSite,
  { skip, deep, timedOut }: LiveOptions & { deep?: boolean; timedOut?: boolean },
): Survey {
  const { topology } = site;
  const deployment = async (): Promise<Deployment> => readDeployment(await readState(project, site), topology);
  const skipped = [...skip, ...[...listUncheckable(site), ...listUncheckableDrift(site)].map(({ rule }) => rule)];
  return new Survey({ topology, projectDir: project.dir, deployment, skip: skipped, deep, timedOut });
}

/** One line for each reason, so that silence is never taken for a pass. */
export function formatUnchecked(unchecked: readonly Unchecked[]): string[] {
  return [...new Set(unchecked.map(({ reason }) => reason))].map((reason) => {
    const rules = unchecked.filter((each) => each.reason === reason).map(({ rule }) => rule);
    return colors.dim(printable(`Not checked: ${listed(rules, 3)}. ${reason}`));
  });
}
