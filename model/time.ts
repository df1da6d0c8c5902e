export const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;

/** A question that must not hold up a plan or a step gets one try of this length. */
export const PROBE_MS = 5000;
