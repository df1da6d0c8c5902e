/** Empty projects into which the package is installed as a user would install it. */
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { findEngine } from "../../lab/workspace";
import { packageRoot } from "../../model/package";
import { start, succeeded } from "../support/rig";

export const scratch = realpathSync(mkdtempSync(join(tmpdir(), "okd-package-")));

/** Without what `npm run` adds, which would lead back to this checkout. */
const env: NodeJS.ProcessEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
  ),
  PATH: process.env
    .PATH!.split(":")
    .filter((folder) => !folder.includes("node_modules"))
    .join(":"),
};

export class Project {
  readonly dir: string;

  constructor(name: string) {
    this.dir = join(scratch, name);
    mkdirSync(this.dir);
  }

  write(file: string, content: string | object): void {
    mkdirSync(dirname(join(this.dir, file)), { recursive: true });
    writeFileSync(join(this.dir, file), typeof content === "string" ? content : JSON.stringify(content));
  }

  copy(source: string, file = source): void {
    mkdirSync(dirname(join(this.dir, file)), { recursive: true });
    copyFileSync(join(packageRoot, source), join(this.dir, file));
  }

  read(file: string): string {
    return readFileSync(join(this.dir, file), "utf8");
  }

  /** Runs a shell command that must succeed. */
  async sh(command: string) {
    const engine = { TERRAFORM_BINARY_NAME: await findEngine() };
    return succeeded(await start("sh", ["-ec", command], { ...env, ...engine }, this.dir).done);
  }

  install(packages: string) {
    return this.sh(`npm install --prefer-offline --no-audit --no-fund ${packages}`);
  }
}

/** A git repository that holds the working tree as it is now, without anything built. */
export async function snapshotOfSource(name = "source"): Promise<Project> {
  const source = new Project(name);
  const listing = start("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], env);
  const files = succeeded(await listing.done).stdout.split("\0");
  for (const file of files.filter((each) => each && existsSync(join(packageRoot, each)))) source.copy(file);
  await source.sh("git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm source");
  return source;
}
