/** `lab --advance` and `lab --inject`, which steer the lab that they run in. */
import { type Order, sendOrder } from "../lab/control";
import { UsageError } from "./output";

export interface OrderOptions {
  readonly advance?: string;
  readonly inject: readonly string[];
}

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 7 * 86_400_000, y: 365 * 86_400_000 };
const LONGEST_MS = 100 * UNIT_MS.y;

export function parseDurationMs(text: string): number {
  const [, count, unit] = /^(\d+(?:\.\d+)?)([smhdwy])$/.exec(text.trim()) ?? [];
  const ms = Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS];
  if (ms > 0 && ms <= LONGEST_MS) return ms;
  throw new UsageError(
    `Cannot advance by ${JSON.stringify(text)}. Give a number and one of s, m, h, d, w and y, such as 45d. The clock only moves forward, by at most 100y.`,
  );
}

/** The faults come first, so that time passes over what they broke. */
export function listOrders({ advance, inject }: OrderOptions): Order[] {
  const time = advance === undefined ? [] : [{ advanceMs: parseDurationMs(advance) }];
  return [...inject.map((name) => ({ inject: name })), ...time];
}

export async function sendOrders(orders: readonly Order[]): Promise<number> {
  for (const order of orders) console.log(await sendOrder(order));
  return 0;
}
