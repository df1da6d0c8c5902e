/** Synthesis is the library's only turn before `cdktf deploy` plans, so it mends what an interrupted run has left. */
import { spawnSync } from "node:child_process";
import { engineEnvironment } from "../../model/passphrase";
import { shellWord } from "../../model/shell";
import { findEmptiedState, removeCheckpoint } from "../../systems/terraform/local-state";
import { takeRepairs } from "../../systems/terraform/repairs";

export interface Repaired {
  /** Each sentence tells of one repair. */
  readonly news: string[];
  /** The stack must not be deployed with this fault. */
  readonly fault?: string;
}

const ENGINE_LIMIT_MS = 600_000;

/**
 * The engine makes every change, so its lock keeps a repair away from a deploy that is running. A noted repair that
 * fails is dropped, since the next plan asks for it again and prints its command.
 */
export function repairState(stackDir: string, env: NodeJS.ProcessEnv = process.env): Repaired {
  const run = (args: readonly string[]): boolean =>
    spawnSync(env.TERRAFORM_BINARY_NAME || "terraform", args, {
      cwd: stackDir,
      env: { ...engineEnvironment(args, env), TF_INPUT: "0" },
      stdio: "ignore",
      timeout: ENGINE_LIMIT_MS,
    }).status === 0;
  const news: string[] = [];
  const emptied = findEmptiedState(stackDir);
  if (emptied) {
    const { file, copy } = emptied;
    const cause = `${file} was empty: Terraform was killed while it wrote the state.`;
    if (run(["state", "push", copy])) news.push(`${cause} It is restored from ${copy}.`);
    // Terraform would take an empty state for a new site, and a destroy would succeed without asking any provider.
    else if (findEmptiedState(stackDir)) {
      const remedy = `Make sure that no deploy is running, restore the state, and repeat the command:\n  cp ${shellWord(copy)} ${shellWord(file)}`;
      return { news, fault: `${cause} [state-emptied]\n${remedy}` };
    }
  }
  removeCheckpoint(stackDir);
  for (const repair of takeRepairs(stackDir)) if (repair.commands.every(run)) news.push(repair.news);
  return { news };
}
