import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as library from "../../index";
import { packageRoot } from "../../model/package";
import { apiReference } from "../../scripts/api-reference";

test("docs/api.md is what `npm run docs` writes, and has every export", () => {
  const page = readFileSync(join(packageRoot, "docs", "api.md"), "utf8");
  expect(page).toBe(apiReference());
  for (const name of Object.keys(library)) expect(page).toContain(`### ${name}\n`);
});

test("the generator names everything that has no meaning, and a default alone is none", () => {
  const root = mkdtempSync(join(tmpdir(), "okd-api-"));
  writeFileSync(join(root, "index.ts"), 'export * from "./parts";');
  writeFileSync(
    join(root, "parts.ts"),
    `/** Its props. */
     export interface Props {
       /** @default 1 */
       readonly size?: number;
       /** Its name. */
       readonly name: string;
     }
     export class Part {
       private hidden = 1;
       /** @internal */
       inner = 2;
       grow(): void {}
     }`,
  );
  expect(() => apiReference(root)).toThrow(/they mean: Part, Part.grow, Props.size$/);
  rmSync(root, { recursive: true });
});
