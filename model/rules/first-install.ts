import type { Finding } from "../findings";
import { needsFencing } from "../install-config/pools";
import type { Site } from "../site/schema";

/**
 * Adjusts the findings for a site that is yet to be installed. A running cluster can have two control-plane nodes,
 * after an upgrade or the loss of one, so synthesis only warns of them. In a deploy, the installer refuses them before
 * any write.
 */
export function validateFirstInstall(findings: Finding[], site: Site | undefined): Finding[] {
  if (!site || !needsFencing(Object.keys(site.controlPlane.nodes).length, site.release)) return findings;
  const refusal = {
    severity: "error",
    message: `has 2 nodes, which the installer of ${site.release} refuses without fencing hardware.`,
    fix: "Use one node, or three. If the cluster is installed already, add control-plane-count to skipChecks.",
  } as const;
  return findings.map((finding) => (finding.rule === "control-plane-count" ? { ...finding, ...refusal } : finding));
}
