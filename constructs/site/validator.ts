import { Annotations } from "cdktf";
import type { Construct } from "constructs";
import { InvalidSite, describe, error } from "../../model/findings";
import { type Checked, checkSite } from "../../model/site/check";
import type { SiteProps } from "../../model/site/props";
import { type Topology, deriveTopology } from "../../model/topology";
import { withoutTokens } from "./tokens";

export interface ValidSite {
  /** The site with its tokens in place. */
  readonly topology: Topology;
  /** The site as the rules saw it, with a stand-in for each token. */
  readonly plain: Topology;
}

/** Holds a site's props to the rules of a site file. Errors are thrown, and each warning becomes one annotation. */
export class SiteValidator {
  private readonly warned = new Set<string>();

  constructor(private readonly site: Construct) {}

  /** With `hasAllWorkers` false, the props list only some of the site's workers. */
  validate(props: SiteProps, hasAllWorkers = true): ValidSite {
    const { plain, restore, misplaced } = withoutTokens(props);
    const tokens = misplaced.map((path) =>
      error("token", path, "is a token, and other values are derived from it at synthesis.", "Give a plain value."),
    );
    const { topology, findings }: Checked = tokens.length > 0 ? { findings: tokens } : checkSite(plain);
    if (!topology) throw new InvalidSite(this.site.node.path, findings, this.site.node.path);
    const sure = findings.filter(({ rule }) => hasAllWorkers || rule !== "one-host-routers");
    for (const text of sure.map(describe).filter((each) => !this.warned.has(each))) {
      this.warned.add(text);
      Annotations.of(this.site).addWarning(text);
    }
    const restored = restore(topology.site);
    return { topology: restored === topology.site ? topology : deriveTopology(restored), plain: topology };
  }
}
