/** The opening that the commands on a running cluster share: find the site, connect, show, ask. */
import type { Survey } from "../checks/survey";
import { SiteError } from "../model/errors";
import { siteFileName } from "../model/site/file";
import type { Topology } from "../model/topology";
import { type OperationContext, deriveLimits } from "../operations/context";
import { type Installation, Project, type Stored, findInstallation } from "../project/stacks";
import { KubernetesClient } from "../systems/okd/live/client/client";
import { ProxmoxClient } from "../systems/proxmox/live/client";
import { askLine, confirm } from "./confirm";
import { withInterrupts } from "./interrupts";
import { createSurvey } from "./live";
import { UsageError, printable } from "./output";
import { findSite, readState } from "./sites";

export interface OperationOptions {
  readonly yes?: boolean;
  readonly cluster?: string;
}

export interface CommandContext extends OperationContext {
  readonly topology: Topology;
  readonly project: Project;
  readonly installation: Installation;
  /** The resources in the site's state. */
  readonly resources: readonly Stored[];
  readonly createSurvey: () => Survey;
}

const STOPPING = "Stopping after this step. Another Ctrl-C stops at once.";

/** Runs a command on the project's installed cluster. An interrupt aborts the context's signal. */
export async function withCluster(
  given: string | undefined,
  options: OperationOptions,
  command: (context: CommandContext) => Promise<number>,
): Promise<number> {
  const project = new Project(siteFileName(given));
  const site = await findSite(given, options.cluster);
  const { topology } = site;
  const resources = await readState(project, site);
  const installation = findInstallation(resources, topology.domain);
  if (!installation)
    throw new SiteError(
      `Terraform's state holds no installation of ${topology.domain}.`,
      "Run this in the project's folder, after `okd-site up`. If the state is lost, run `okd-site recover`.",
    );
  let proxmox: ProxmoxClient | undefined;
  return withInterrupts(({ stop, force }) => {
    force.addEventListener("abort", () => process.exit(130));
    return command({
      client: new KubernetesClient(installation.kubeconfig, installation.api_address),
      proxmox: () => (proxmox ??= new ProxmoxClient(topology.site.proxmox ?? {}, project.dir)),
      topology,
      minutes: deriveLimits(topology.site),
      signal: stop,
      report: (line) => console.log(printable(line)),
      project,
      installation,
      resources,
      createSurvey: () => createSurvey(project, site, { skip: [] }),
    });
  }, STOPPING);
}

/** Shows what a command will do, and throws unless the user agrees. Without a terminal only `--yes` agrees. */
export async function requireConsent(
  lines: readonly string[],
  question: string,
  options: OperationOptions,
  signal: AbortSignal,
): Promise<void> {
  if (showAndMustAsk(lines, options) && !(await confirm(question, signal)))
    throw new SiteError("Nothing was changed.", "Run the command again and answer y, or pass --yes.");
}

/** Like `requireConsent`, for a loss that cannot be undone: the user agrees by typing the cluster's full name. */
export async function requireConsentByName(
  lines: readonly string[],
  domain: string,
  options: OperationOptions,
  signal: AbortSignal,
): Promise<void> {
  if (!showAndMustAsk(lines, options)) return;
  if ((await askLine(`To go on, type ${domain}:`, "the cluster's full name", signal)) !== domain)
    throw new SiteError("Nothing was changed.", `Run the command again and type ${domain}, or pass --yes.`);
}

function showAndMustAsk(lines: readonly string[], { yes }: OperationOptions): boolean {
  console.log(`${lines.map(printable).join("\n")}\n`);
  if (yes) return false;
  if (process.stdin.isTTY) return true;
  throw new UsageError("Nothing was changed: without a terminal, this command needs --yes.");
}
