/** OPNsense has no transactions, so this module makes many writes one change, and rolls them back on a failure. */
import { SiteError, describeCause } from "../../../../model/errors";
import { AccessError } from "../../../../net/credentials";
import type { Step } from "../../reconcile";
import type { OpnsenseClient } from "../client/client";
import { remove, readRows, save } from "../client/tables";
import { settles } from "./daemons";

/** An activation brings saved objects into force. */
export interface Activation {
  /** This runs before the running service is touched. It throws to refuse the change. */
  prepare?(): Promise<void>;
  activate(): Promise<void>;
  /** Takes back what `prepare` did. */
  undo?(): Promise<void>;
}

/** A follower takes a change once the firewall runs it. If it cannot, the firewall is rolled back too. */
export interface Follower {
  follow(): Promise<void>;
  /** This runs when the firewall has its previous objects again. */
  undo(): Promise<void>;
}

export async function commit(
  client: OpnsenseClient,
  steps: readonly Step[],
  activation: Activation,
  notLive: () => Promise<Record<string, string>>,
  follower?: Follower,
): Promise<void> {
  const begun: Step[] = [];
  let isActivated = false;
  try {
    for (const step of steps) {
      // The step is recorded before its write, since a write whose reply is lost may still have happened.
      begun.unshift(step);
      const { table, uuid, entry, fields } = step;
      await (fields ? save(client, table, uuid, fields, entry) : remove(client, table, uuid, entry));
    }
    await activation.prepare?.();
    isActivated = true;
    await activation.activate();
    await requireLive(client, notLive);
    await follower?.follow();
  } catch (error) {
    const outcome = await rollBack(client, begun, activation, isActivated);
    const lag = await follower?.undo().then(
      () => [],
      () => ["The peer could not be checked for them, and may differ until the next deploy."],
    );
    throw new SiteError(
      describeCause(error),
      [outcome, ...(lag ?? []), ...(error instanceof SiteError ? [error.remedy] : [])].join("\n"),
    );
  }
}

export async function requireLive(
  client: OpnsenseClient,
  notLive: () => Promise<Record<string, string>>,
): Promise<void> {
  let faults: string[] = [];
  const isLive = await settles(client, async () => {
    faults = Object.entries(await notLive()).map(([entry, fault]) => `${entry}: ${fault}`);
    return faults.length === 0;
  });
  if (!isLive)
    throw new SiteError(
      `OPNsense saved the change, but does not run it: ${faults.slice(0, 5).join("; ")}.`,
      "Read that service's log on the firewall.",
    );
}

/** Undoes every step that it can, and returns a sentence that says how that went. */
async function rollBack(
  client: OpnsenseClient,
  begun: readonly Step[],
  activation: Activation,
  isActivated: boolean,
): Promise<string> {
  const failures: unknown[] = [];
  for (const undo of [...begun.map((step) => () => undoStep(client, step)), async () => activation.undo?.()]) {
    await undo().catch((error: unknown) => failures.push(error));
    const last = failures.at(-1);
    if (last instanceof AccessError && last.kind === "unreachable") break;
  }
  const restartFault = isActivated ? await activation.activate().then(() => undefined, describeCause) : undefined;
  if (failures.length > 0)
    return `Restoring the previous objects failed too, so look at the firewall now, then deploy again: ${describeCause(failures[0])}`;
  return restartFault
    ? `The previous objects were restored, but do not run either, so look at the firewall now: ${restartFault}`
    : "The previous objects were restored.";
}

async function undoStep(client: OpnsenseClient, { table, uuid, entry, fields, before }: Step): Promise<void> {
  const restored = Object.entries(before ?? {}).filter(([field]) => (fields ? field in fields : field !== "uuid"));
  try {
    await (before
      ? save(client, table, uuid, Object.fromEntries(restored), entry)
      : remove(client, table, uuid, entry));
  } catch (error) {
    // A write that was refused needs no undoing, and its undoing may be refused likewise.
    const row = (await readRows(client, table)).find((each) => each.uuid === uuid);
    if (before ? !row || restored.some(([field, value]) => row[field] !== value) : row) throw error;
  }
}
