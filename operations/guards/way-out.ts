/** A node that has taken a dead proxy or mirror can pull no image, so neither is rolled out untried. */
import { CHECKS } from "../../checks";
import { examine } from "../../checks/examine";
import { NOT_DEPLOYED } from "../../checks/survey/deployment";
import { probePort } from "../../checks/survey/probes";
import type { SettingKey, Settings } from "../../model/cluster-settings";
import { type Finding, error } from "../../model/findings";
import type { LiveRule } from "../../model/rules/live-catalog";
import { PROBE_MS } from "../../model/time";
import type { Topology } from "../../model/topology";
import { urlPort } from "../../net/http";
import { findInstallation } from "../../project/stacks";
import type { SiteContext } from "../../provider/session";
import { toOrigin } from "../../systems/network/live/checks/egress";
import { createSurvey } from "../diagnosis";
import { requirePassed } from "./gates";
import { storedResources } from "./ownership";

const PROXY_RULES = ["proxy-down", "proxy-refuses", "proxy-untrusted"] as const;
const MIRROR_RULES = ["mirror-down", "mirror-untrusted"] as const;
const RULES: Partial<Record<SettingKey, readonly LiveRule[]>> = {
  proxy: PROXY_RULES,
  imageDigestSources: MIRROR_RULES,
  trustBundleFile: ["proxy-untrusted", "mirror-untrusted"],
};

async function examineSite(
  topology: Topology,
  rules: readonly LiveRule[],
  { provider }: SiteContext,
): Promise<Finding[]> {
  const install = findInstallation(await storedResources(provider), topology.domain);
  const survey = createSurvey(provider, topology, { deployment: () => ({ ...NOT_DEPLOYED, install }) });
  const { findings } = await examine(
    survey,
    CHECKS.filter(([rule]) => rules.includes(rule)),
  );
  // Before an install a silent mirror only warns. Here the nodes have a way that works, and must not lose it.
  return findings.map((finding) => (finding.rule === "mirror-down" ? { ...finding, severity: "error" } : finding));
}

/** A cluster that is put together from the single constructs has no site to examine, so each port is only tried. */
async function tryPorts({ proxy, mirrors }: Settings, rules: readonly LiveRule[]): Promise<Finding[]> {
  const proxies = [proxy?.http_proxy, proxy?.https_proxy].flatMap((url) => (url ? new URL(url) : []));
  const skipped = process.env.OKD_SITE_SKIP_CHECKS?.split(/[\s,]+/) ?? [];
  const targets = [
    { rule: "proxy-down", key: "proxy", urls: proxies },
    { rule: "mirror-down", key: "imageDigestSources", urls: mirrors.flatMap((entry) => entry.mirrors.map(toOrigin)) },
  ] as const;
  const tries = targets
    .filter(({ rule }) => rules.includes(rule) && !skipped.includes(rule))
    .flatMap(({ rule, key, urls }) =>
      [...new Map(urls.map((url) => [url.host, url])).values()].map(async (url) => {
        const { cause } = await probePort(url.hostname, urlPort(url), PROBE_MS);
        return cause
          ? [error(rule, key, `${url.host} takes no connection: ${cause}.`, "Start it, or correct its address.")]
          : [];
      }),
    );
  return (await Promise.all(tries)).flat();
}

export interface WayOutChange {
  readonly cluster: string;
  readonly settings: Settings;
  readonly keys: readonly SettingKey[];
  /** A machine that only plans may lack the proxy's login and the bundle, so a plan asks only whether they answer. */
  readonly isPlan?: boolean;
}

export async function checkWayOut(
  { cluster, settings, keys, isPlan }: WayOutChange,
  context: SiteContext,
): Promise<void> {
  const rules = keys.flatMap((key) => RULES[key] ?? []).filter((rule) => !isPlan || rule.endsWith("-down"));
  if (rules.length === 0) return;
  const topology = context.provider.topology(cluster);
  const findings = await (topology ? examineSite(topology, rules, context) : tryPorts(settings, rules));
  requirePassed(findings, "the nodes' way to their images changes", cluster, context);
}
