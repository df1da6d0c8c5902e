/** site.json holds the sites of one stack as the app built them. Synthesis writes it, and the commands read it. */
import * as z from "zod";
import { SiteError } from "../errors";
import { siteSchema } from "./schema";

export const SITE_JSON = "site.json";

const resolvedSite = z.strictObject({
  /** The site includes its defaults, and the workers that were added in code. */
  site: siteSchema,
  /** Only Terraform knows the values of these keys. `site` holds a stand-in or nothing there. */
  unresolved: z.array(z.string()),
});

const siteJson = z.strictObject({ version: z.literal(1), sites: z.array(resolvedSite) });

export type ResolvedSite = z.output<typeof resolvedSite>;

export function renderSiteJson(sites: readonly ResolvedSite[]): string {
  return `${JSON.stringify({ version: 1, sites }, null, 2)}\n`;
}

/** `file` only names the file in the error, which quotes no value. */
export function parseSiteJson(document: unknown, file: string): ResolvedSite[] {
  const { data, error } = siteJson.safeParse(document);
  if (data) return data.sites;
  throw new SiteError(
    `${file} is not a resolved site: ${error.issues[0]?.path.join(".") || "its JSON"} is malformed.`,
    "The app and the okd-site command must come from the same release of cdktf-okd-site. Run `npx okd-site` in the app's folder.",
  );
}
