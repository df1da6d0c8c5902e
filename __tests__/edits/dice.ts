import { sha256 } from "../../model/hash";

/** Choices that depend on nothing but a seed and their order. */
export class Dice {
  private throws = 0;

  constructor(private readonly seed: string) {}

  /** From 0 up to, and without, `limit`. */
  below(limit: number): number {
    return parseInt(sha256(`${this.seed} ${this.throws++}`).slice(0, 12), 16) % limit;
  }

  chance(percent: number): boolean {
    return this.below(100) < percent;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  weighted<T extends { readonly weight: number }>(items: readonly T[]): T {
    return this.pick(items.flatMap((item) => Array<T>(item.weight).fill(item)));
  }
}
