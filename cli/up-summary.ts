/** The end of `up`: what has changed, and what to do next. */
import { duration } from "../checks/words";
import { isManual } from "../model/backends";
import { shellWord } from "../model/shell";
import { counted } from "../model/text";
import { type Topology, clusterUrls } from "../model/topology";
import { formatVerdict } from "../review/outline";
import type { Report } from "../review/report";
import { colors, printable } from "./output";

export function formatChanged(report: Report): string {
  if (report.changes.length === 0) return "\nNothing had to change.";
  return `\nDone in ${duration(performance.now())}: this deploy ${printable(formatVerdict(report))}.`;
}

export interface Occasion {
  /** This is the site file as the command line named it. */
  readonly given?: string;
  readonly isOneOfSeveral: boolean;
  readonly isInstall: boolean;
}

export function formatNextSteps(topology: Topology, { given, isOneOfSeveral, isInstall }: Occasion): string {
  const { domain, backends, masters, workers } = topology;
  const { apiUrl, consoleUrl } = clusterUrls(domain);
  const file = given ? ` ${shellWord(given)}` : "";
  const kubeconfig = `npx okd-site kubeconfig${file}${isOneOfSeveral ? ` --cluster ${domain}` : ""}`;
  const isExternal = [backends.dns, backends.dhcp, backends.loadBalancer].some(isManual);
  const state = isInstall
    ? "and its bootstrap node is gone"
    : `with ${counted(masters.length + workers.length, "node")} Ready`;
  const afterInstall = [
    "  Next     Leave the cluster on for its first 24 hours, in which it replaces",
    "           its first certificates. Keep Terraform's state: it holds the keys.",
  ];
  const byHand = [
    "  To do    Take bootstrap out of your own services:",
    `           npx okd-site render${file} --no-bootstrap --out rendered`,
  ];
  return [
    "",
    colors.green(`${domain} is installed, ${state}.`),
    `  Console  ${consoleUrl}`,
    `           user kubeadmin; the password: ${kubeconfig} --password`,
    `  API      ${apiUrl}`,
    `           ${kubeconfig} && export KUBECONFIG=$PWD/kubeconfig`,
    ...(isInstall ? afterInstall : []),
    ...(isExternal ? byHand : []),
  ].join("\n");
}
