import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ISynthesisSession, TerraformStack } from "cdktf";
import { Construct } from "constructs";
import { type ResolvedSite, SITE_JSON, renderSiteJson } from "../../model/site/resolved";
import type { Site } from "../../model/site/schema";
import { withoutTokens } from "./tokens";

const ID = "okd-site-json";

/** Writes the sites of a stack beside its cdk.tf.json, so that the commands see what the app built. */
export class SiteJson extends Construct {
  /** `describe` is called at synthesis, when every worker has been added. */
  static add(scope: Construct, describe: () => object): void {
    const stack = TerraformStack.of(scope);
    const file = (stack.node.tryFindChild(ID) as SiteJson | undefined) ?? new SiteJson(stack);
    file.sites.push(describe);
  }

  private readonly sites: (() => object)[] = [];

  private constructor(stack: TerraformStack) {
    super(stack, ID);
    const onSynthesize = ({ outdir, manifest }: ISynthesisSession): void => {
      const text = renderSiteJson(this.sites.map((describe) => resolveSite(describe())));
      writeFileSync(join(outdir, manifest.forStack(stack).workingDirectory, SITE_JSON), text);
    };
    // cdktf looks for this symbol, but does not export the function that sets it.
    Object.defineProperty(this, Symbol.for("cdktf/customSynthesis"), { value: { onSynthesize } });
  }
}

function resolveSite(site: object): ResolvedSite {
  const { plain, replaced } = withoutTokens(site);
  return { site: plain as Site, unresolved: [...replaced] };
}
