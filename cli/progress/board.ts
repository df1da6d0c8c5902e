/** What a long command has done so far. The screen draws it, and a pipe gets a line for each change to it. */
import type { Finding } from "../../model/findings";
import { MINUTE_MS } from "../../model/time";
import type { Transfer } from "../../net/progress";

export interface Stage {
  readonly title: string;
  /** This is an estimate. */
  readonly usualMinutes?: number;
  readonly limitMinutes?: number;
}

export interface StageRow extends Stage {
  readonly state: "waiting" | "running" | "done" | "failed";
  readonly spentMs: number;
}

export interface NodeRow {
  readonly name: string;
  readonly state: string;
  readonly isReady: boolean;
}

export interface Count {
  readonly done: number;
  readonly total: number;
}

/** One look at one cluster. */
export interface ClusterRow {
  readonly domain: string;
  readonly nodes: readonly NodeRow[];
  readonly operators?: Count;
  /** These are the cluster's own words for an upgrade under way. */
  readonly upgrade?: string;
}

export interface Board {
  readonly spentMs: number;
  readonly stages: readonly StageRow[];
  readonly clusters: readonly ClusterRow[];
  readonly downloads: readonly Transfer[];
  readonly findings: readonly Finding[];
}

export const formatClock = (ms: number): string => new Date(ms).toISOString().slice(11, 19);

export function describeTimes({ usualMinutes, limitMinutes }: Stage): string {
  return [usualMinutes && `usually ${usualMinutes} min`, limitMinutes && `limit ${limitMinutes} min`]
    .filter(Boolean)
    .join(", ");
}

export const mebibytes = (bytes: number): number => Math.ceil(bytes / 2 ** 20);

export const isLate = ({ spentMs, usualMinutes = Infinity }: StageRow): boolean => spentMs > usualMinutes * MINUTE_MS;
