/** A user's folder with the package installed, and the commands in it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { packageRoot, programPath } from "../../model/package";
import { shellWord } from "../../model/shell";
import { okdSite, start, until } from "./rig";

/** Links the package and cdktf, but not cdktf-cli. */
export function linkPackages(dir: string): void {
  if (existsSync(join(dir, "node_modules"))) return;
  mkdirSync(join(dir, "node_modules"), { recursive: true });
  symlinkSync(packageRoot, join(dir, "node_modules", "cdktf-okd-site"));
  symlinkSync(join(packageRoot, "node_modules", "cdktf"), join(dir, "node_modules", "cdktf"));
}

export class UserProject {
  constructor(
    readonly dir: string,
    readonly env: NodeJS.ProcessEnv,
  ) {
    linkPackages(dir);
  }

  write(name: string, content: string | object): void {
    writeFileSync(join(this.dir, name), typeof content === "string" ? content : stringify(content));
  }

  run(words: string, env: NodeJS.ProcessEnv = {}) {
    return okdSite(words.split(" "), { ...this.env, ...env }, this.dir);
  }

  cdktf(words: string, env: NodeJS.ProcessEnv = {}) {
    const program = join(packageRoot, "node_modules", ".bin", "cdktf");
    return start(program, words.split(" "), { ...this.env, ...env }, this.dir).done;
  }

  /** Runs the rest of a shell's command line after `okd-site`, on a pseudo-terminal. */
  onTerminal(rest: string) {
    const command = `${shellWord(process.execPath)} ${shellWord(programPath("cli"))} ${rest}`;
    const args =
      process.platform === "darwin" ? ["-q", "/dev/null", "sh", "-c", command] : ["-qec", command, "/dev/null"];
    const child = spawn("script", args, { cwd: this.dir, env: { ...this.env, NO_COLOR: "1" } });
    let screen = "";
    child.stdout.on("data", (data) => (screen += data));
    return {
      shows: (text: string) =>
        until(() => {
          if (!screen.includes(text) && child.exitCode !== null) throw new Error(`Never showed ${text}:\n${screen}`);
          return screen.includes(text);
        }, 400_000),
      type: (keys: string) => child.stdin.write(keys),
      /** As when the window is closed, or the SSH connection drops. */
      close: () => child.kill("SIGKILL"),
      done: once(child, "close").then(([status]) => ({ status, screen })),
    };
  }
}
