/** Writes site.schema.json, the props' interfaces and the table of keys in docs/site-file.md, from the schema in model/site. */
import { readFileSync, writeFileSync } from "node:fs";
import { keyTable, siteJsonSchema } from "../model/site/json-schema";
import { renderSiteProps } from "./site-props";

const PAGE = "docs/site-file.md";

writeFileSync("model/site/props.ts", renderSiteProps());
writeFileSync("site.schema.json", `${JSON.stringify(siteJsonSchema(), null, 2)}\n`);
writeFileSync(
  PAGE,
  readFileSync(PAGE, "utf8").replace(/^\| Key +\| Default .*\n(\|.*\n)+/m, () => `${keyTable()}\n`),
);
