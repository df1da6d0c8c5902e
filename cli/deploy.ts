import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findResealing } from "../project/resealing";
import { readSealedResources } from "../project/stacks";
import { listDeclarations } from "../provider";
import { type Plan, readPlan } from "../review/plan";
import { type Report, buildReport } from "../review/report";
import type { ApplyListener, Engine } from "./engine";
import { formatReview } from "./review";
import { printWrapped } from "./wrap";

const EMPTY_PLAN: Plan = { resources: [], secrets: [], notes: [] };

export interface Approval {
  /** Throws to stop the deploy. */
  readonly approve: (report: Report) => void | Promise<void>;
  /** Starts to follow the apply, which is left out when there is nothing to do. */
  readonly follow: (saved: SavedPlan) => Promise<ApplyListener>;
}

export interface SavedPlan {
  readonly plan: Plan;
  readonly file: string;
  /** Applying this plan would store nothing. */
  readonly isIdle: boolean;
}

/**
 * Plans, and hands the plan to `use`. A saved plan holds its own copy of the configuration and lies in a folder that no
 * other run knows, so nothing that happens meanwhile can change it.
 */
export async function withPlan<T>(engine: Engine, use: (saved: SavedPlan) => T | Promise<T>): Promise<T> {
  const resealing = findResealing(await readSealedResources(engine.stackDir), listDeclarations());
  const folder = mkdtempSync(join(tmpdir(), "okd-site-plan-"));
  const file = join(folder, "plan");
  try {
    const { hasChanges, hasDrift } = await engine.plan(file);
    // Applying a plan without changes stores what its refresh found, and the secrets under their new seal.
    const isIdle = !hasChanges && !hasDrift && !resealing;
    return await use({ plan: isIdle ? EMPTY_PLAN : await readSavedPlan(engine, file), file, isIdle });
  } finally {
    // The plan holds the cluster's secrets.
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Plans, shows the review, and applies that very plan. */
export function deployReviewed(engine: Engine, { approve, follow }: Approval): Promise<Report> {
  return withPlan(engine, async (saved) => {
    const report = buildReport(saved.plan);
    printWrapped(`\n${formatReview(report)}`);
    await approve(report);
    if (saved.isIdle) return report;
    const listener = await follow(saved);
    await engine.apply(saved.file, listener).finally(() => listener.end(false));
    return report;
  });
}

export async function readSavedPlan(engine: Engine, file: string): Promise<Plan> {
  return readPlan(await engine.showPlan(file), "The saved plan");
}
