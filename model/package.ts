import { dirname, join } from "node:path";

/** The folder that holds this package's package.json. This code runs from model/, or from dist/ once built. */
export const packageRoot = dirname(__dirname);

/** Where one of the programs that scripts/build.ts makes lives, such as `programPath("provider")`. */
export function programPath(name: string): string {
  return join(packageRoot, "dist", `${name}.js`);
}
