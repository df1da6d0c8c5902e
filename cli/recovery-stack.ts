/** Builds a recovered state beside the real stack, so that an interruption leaves the real state as it was. */
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { SiteError } from "../model/errors";
import type { FoundStack } from "../operations/recovery/config";
import { completeImportedVms } from "../operations/recovery/imported-vms";
import type { StackConfig } from "../operations/recovery/stack";
import { renderRecoveryMode } from "../project/recovery-mode";
import { findLocalStateFile } from "../systems/terraform/local-state";
import { readSavedPlan } from "./deploy";
import { Engine, type EngineProps } from "./engine";

export interface RecoveryStackProps extends EngineProps {
  readonly declared: StackConfig;
  readonly reduced: StackConfig;
  readonly found: FoundStack;
  readonly kubeconfigs: Readonly<Record<string, string>>;
}

/** These files tie a folder to its state. */
const NOT_COPIED = /^(plan|\.terraform\/environment)$|\.tfstate/;
/** Terraform reads overrides in the order of their names, and the last one decides the backend. */
const BACKEND_FILE = "zzz_recovery_override.tf.json";
/** These variables could lead the engine back to the real state, or to a provider that is not in recovery mode. */
const UNSET = ["TF_DATA_DIR", "TF_WORKSPACE", "TF_CLI_ARGS_init", "TF_REATTACH_PROVIDERS"];

/** Hands the file of the new state to `use`, and removes it afterwards. */
export async function withRecoveredState(
  props: RecoveryStackProps,
  use: (stateFile: string) => Promise<void>,
): Promise<void> {
  const { stackDir, kubeconfigs } = props;
  // The folder is as deep as the stack's own, so that relative paths lead to the same files.
  const dir = join(dirname(dirname(stackDir)), "recovery", basename(stackDir));
  const [stateFile, planFile] = [join(dir, "recovered.tfstate"), join(dir, "plan")];
  const remove = (): void => rmSync(dir, { recursive: true, force: true });
  remove();
  try {
    mkdirSync(dirname(dir), { recursive: true, mode: 0o700 });
    cpSync(stackDir, dir, { recursive: true, filter: (file) => !NOT_COPIED.test(relative(stackDir, file)) });
    writeFileSync(join(dir, "cdk.tf.json"), JSON.stringify(props.reduced));
    writeFileSync(join(dir, BACKEND_FILE), JSON.stringify({ terraform: { backend: { local: { path: stateFile } } } }));
    const unset = Object.fromEntries(UNSET.map((name) => [name, undefined]));
    const env = { ...props.env, ...unset, ...renderRecoveryMode({ dir, kubeconfigs }) };
    const engine = new Engine({ ...props, stackDir: dir, env, say: () => undefined });
    await engine.init();
    if (findLocalStateFile(dir) !== stateFile)
      throw new SiteError(`An override file in ${stackDir} sets the backend.`, "Move it away, and run this again.");
    await engine.plan(planFile);
    await requireOnlyRecords(engine, planFile);
    await engine.apply(planFile);
    const state: unknown = JSON.parse(readFileSync(stateFile, "utf8"));
    completeImportedVms(state, props.declared, props.found);
    writeFileSync(stateFile, JSON.stringify(state));
    // bpg/proxmox fills in the added blocks now, so that the next plan does not report them as drift.
    await engine.refresh();
    await use(stateFile);
  } finally {
    remove();
  }
}

async function requireOnlyRecords(engine: Engine, planFile: string): Promise<void> {
  const { resources } = await readSavedPlan(engine, planFile);
  const acting = resources.find(
    ({ type, action }) => !["keep", "read"].includes(action) && !type.startsWith("okdsite_"),
  );
  if (!acting) return;
  throw new SiteError(
    `The recovery would ${acting.action} ${acting.address}, and it must change nothing.`,
    "Take the files that declare or override it out of the stack's folder, and run this again.",
  );
}
