/** `okd-site recover` runs the provider in a mode in which it only records what exists. This module is that switch. */
import { realpathSync } from "node:fs";
import { SiteError } from "../model/errors";

const VARIABLE = "OKD_SITE_RECOVERY";

export interface RecoveryMode {
  /** The mode holds only for an engine that runs in this folder. */
  readonly dir: string;
  /** The admin kubeconfigs, by their cluster's full name. */
  readonly kubeconfigs: Readonly<Record<string, string>>;
}

/** The kubeconfigs travel in the environment, so that no configuration or plan holds them. */
export function renderRecoveryMode(mode: RecoveryMode): NodeJS.ProcessEnv {
  return { [VARIABLE]: JSON.stringify(mode) };
}

export const isRecovering = (): boolean => Boolean(process.env[VARIABLE]);

/** Throws outside the recovery's own folder, where a deploy would store things that it has not made. */
export function readRecoveryMode(): RecoveryMode {
  const mode = JSON.parse(process.env[VARIABLE] ?? "{}") as Partial<RecoveryMode>;
  if (mode.dir && mode.kubeconfigs && realpathSync(mode.dir) === realpathSync(".")) return mode as RecoveryMode;
  throw new SiteError(`${VARIABLE} is only for \`okd-site recover\` to set.`, "Unset it.");
}
