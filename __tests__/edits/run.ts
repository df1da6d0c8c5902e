/** The sequences of `npm run test:faults`. */
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Sequence } from "./sequence";

export interface SequenceOptions {
  readonly seed: string;
  readonly sequences: number;
  readonly steps: number;
  /** The number of the first sequence. */
  readonly from: number;
}

/** Prints each step, and returns whether every property held. */
export async function runSequences({ seed, sequences, steps, from }: SequenceOptions): Promise<boolean> {
  const totals = { sequences: 0, applied: 0, refused: 0, failed: 0, violations: 0 };
  for (let number = from; number < from + sequences; number++) {
    console.log(`Sequence ${number}`);
    const sequence = await Sequence.start(`${seed} ${number}`);
    try {
      for await (const { name, outcome, error, violations } of sequence.run(steps)) {
        totals[outcome]++;
        console.log(`  ${outcome.padEnd(7)}  ${name}`);
        if (error) console.log(`           ${error.slice(0, violations.length > 0 ? 900 : 200)}`);
        if (violations.length === 0) continue;
        totals.violations++;
        for (const violation of violations) console.log(`  FAILED   ${violation}`);
        const file = join(mkdtempSync(join(tmpdir(), "okd-edits-")), `${number}.log`);
        writeFileSync(file, sequence.rig.log);
        console.log(`           Output: ${file}`);
        const replay = `--seed '${seed}' --from ${number} --sequences 1 --steps ${steps}`;
        console.log(`           Replay: npm run test:faults -- ${replay}`);
      }
    } finally {
      await sequence.stop();
    }
    totals.sequences++;
  }
  console.table([totals]);
  return totals.violations === 0;
}
