/** This module turns the warnings of `validate` into notes of a review. */
import type { Finding } from "../model/findings";
import { valueAt } from "../model/json";
import { PROVIDER_NAME } from "../model/provider";
import { parseWithinLimits } from "../model/review/limits";
import { checkSite } from "../model/site/check";
import { installation } from "../systems/okd/attributes";
import { IDENTITY } from "../systems/okd/review";

/** Only an install can change these keys. */
const FIXED_KEYS = ["name", "baseDomain", ...Object.keys(IDENTITY)];
const CLUSTERS = ["configuration", "provider_config", PROVIDER_NAME, "expressions", "clusters", "constant_value"];

const describeWarning = ({ rule, path, message, fix }: Finding): string =>
  `validate warns: ${path ? `${path}: ` : ""}${message} [${rule}] ${fix}`;

function listWarnings(site: unknown): Finding[] {
  return site === undefined ? [] : checkSite(site).findings.filter(({ severity }) => severity === "warning");
}

/** Either site may be absent. */
export function listNewWarnings(base: unknown, head: unknown): string[] {
  const known = new Set(listWarnings(base).map(describeWarning));
  return listWarnings(head)
    .map(describeWarning)
    .filter((warning) => !known.has(warning));
}

/** A plan holds today's sites and not the earlier ones, so it gives every warning that may be new. */
export function listWarningsOfPlan(
  document: unknown,
  resources: readonly { readonly type: string; readonly action: string }[],
): string[] {
  if (resources.every(({ action }) => action === "keep")) return [];
  const installs = resources.some(({ type, action }) => type === installation.type && /^(add|replace)$/.test(action));
  return Object.values(valueAt(document, CLUSTERS) ?? {})
    .map((cluster) => valueAt(cluster, "site"))
    .flatMap((site) => (typeof site === "string" ? listWarnings(parseWithinLimits(site).value) : []))
    .filter(({ path }) => installs || !FIXED_KEYS.includes(path))
    .map(describeWarning);
}
