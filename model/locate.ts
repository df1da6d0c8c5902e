import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Resolves a path from a site. `~/` is the home folder, and a relative path starts at `from`. */
export function locate(path: string, from: string): string {
  return path.startsWith("~/") ? join(homedir(), path.slice(2)) : resolve(from, path);
}
