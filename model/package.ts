import { dirname, join } from "node:path";

/** This folder holds the package's package.json. The code runs one level below it, from model/ or from dist/. */
export const packageRoot = dirname(__dirname);

/** Returns the path of a program that scripts/build.ts makes, as in `programPath("provider")`. */
export function programPath(name: string): string {
  return join(packageRoot, "dist", `${name}.js`);
}
