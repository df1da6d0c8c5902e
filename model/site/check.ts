import { type Finding, InvalidSite, error, onlyErrors } from "../findings";
import { type Json, isJsonObject, valueAt } from "../json";
import { applyRules } from "../rules";
import { type Topology, deriveTopology } from "../topology";
import { Faults } from "./faults";
import { toFindings } from "./issues";
import { prepare } from "./prepare";
import { MAX_NODES, type Site, siteSchema } from "./schema";

export interface Checked {
  /** The topology is present only when there is no error. */
  readonly topology?: Topology;
  /** The draft is the site with stand-ins for its faulty values. Use it only to find more faults. */
  readonly draft?: Site;
  readonly findings: Finding[];
}

/**
 * An empty map that replaces a faulty one lacks keys in turn, so each level of controlPlane.nodes.NAME.ip needs a pass.
 */
const MAX_PASSES = 5;

/** Validates a site as written, and reports every fault at once. */
export function checkSite(props: unknown): Checked {
  if (!isJsonObject(props))
    return refusal("syntax", "", "A site is a map of keys, and this is not.", "Start one with `okd-site init`.");
  if ("apiVersion" in props && "platform" in props)
    return refusal("syntax", "", "This is an install-config.yaml.", "Carry it over with `okd-site init --from FILE`.");
  const count = nodeCount(props);
  if (count > MAX_NODES)
    return refusal("file-limit", "workers.nodes", `The site has ${count} nodes.`, `Use at most ${MAX_NODES}.`);

  const { input, findings, refused } = prepare(props);
  const faults = new Faults(input);
  for (const path of refused) faults.takeOut(path);
  for (const { path } of findings)
    if (/^(\w+|pools\.[^.]+)\.nodes\./.test(path) && !faults.covers(path)) faults.note(path);
  const draft = parseAround(input, faults, findings);
  if (!draft) return { findings };

  const topology = deriveTopology(draft);
  const all = findings.concat(applyRules(topology).filter((finding) => !faults.explains(finding)));
  return { topology: onlyErrors(all).length > 0 ? undefined : topology, draft, findings: all };
}

/** Returns a site's topology, or throws every error in the site. */
export function resolveSite(props: unknown, subject = "The site"): Topology {
  const { topology, findings } = checkSite(props);
  if (!topology) throw new InvalidSite(subject, findings);
  return topology;
}

function refusal(...finding: Parameters<typeof error>): Checked {
  return { findings: [error(...finding)] };
}

function nodeCount(props: Json): number {
  const further = isJsonObject(props.pools) ? Object.values(props.pools) : [];
  const pools = [props.controlPlane, props.workers, ...further].map((pool) => valueAt(pool, "nodes"));
  return pools.filter(isJsonObject).reduce((sum, nodes) => sum + Object.keys(nodes).length, 0);
}

/** Adds the schema's issues to `findings`, takes the faulty values out, and parses the rest. */
function parseAround(input: Json, faults: Faults, findings: Finding[]): Site | undefined {
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const { data, error: failure } = siteSchema.safeParse(input, { reportInput: true });
    if (!failure) return data;
    for (const finding of pass === 0 ? failure.issues.flatMap(toFindings) : []) {
      if (finding.rule === "unknown-key" || !faults.covers(finding.path)) findings.push(finding);
    }
    for (const issue of failure.issues) {
      if (issue.code !== "unrecognized_keys") faults.takeOut(issue.path);
      else for (const key of issue.keys) faults.takeOut([...issue.path, key]);
    }
  }
  return undefined;
}
