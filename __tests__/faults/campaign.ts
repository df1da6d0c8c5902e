import { type Case, OPERATIONS } from "./cases";
import { Harness, type Outcome, type Reference } from "./harness";

export interface Result extends Outcome {
  readonly tried: Case;
  /** What Terraform and cdktf printed. */
  readonly log: string;
}

/** Runs cases one after the other, in one lab for as long as they leave it sound. */
export class Campaign {
  /** The index of the operation that the site is ready for. */
  private position = 0;

  static async start(): Promise<Campaign> {
    const harness = await Harness.start();
    try {
      return new Campaign(harness, await harness.survey());
    } catch (error) {
      await harness.stop();
      throw error;
    }
  }

  private constructor(
    private harness: Harness | undefined,
    readonly reference: Reference,
  ) {}

  async run(tried: Case, isMidWrite = false): Promise<Result> {
    const harness = (this.harness ??= await Harness.start());
    const step = (): number => (this.position = (this.position + 1) % OPERATIONS.length);
    for (; OPERATIONS[this.position] !== tried.operation; step()) await harness.advance(OPERATIONS[this.position]);
    let log = "";
    harness.log = (text) => (log += text);
    const outcome = await harness.run(tried, this.reference, isMidWrite);
    const result = { ...outcome, tried, log };
    if (outcome.violations.length > 0) await this.stop();
    else step();
    return result;
  }

  async stop(): Promise<void> {
    await this.harness?.stop();
    this.harness = undefined;
    this.position = 0;
  }
}
