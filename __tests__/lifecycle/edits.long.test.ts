/** The first steps of some of the sequences that `npm run test:faults` runs. */
import { Sequence, type StepResult } from "../edits/sequence";

// cdktf records a stack trace for every token, and Jest would map each to its source.
beforeAll(() => jest.spyOn(Error, "captureStackTrace").mockReturnValue());
afterAll(() => jest.restoreAllMocks());

// A product that refused every step would keep the properties too, so the outcomes are pinned.
test.each([
  [1, ["applied", "applied"]],
  [3, ["refused", "refused", "applied"]],
  [4, ["refused", "applied", "applied"]],
])("sequence %i keeps every property through steps that are %j", async (number, outcomes) => {
  const sequence = await Sequence.start(`1 ${number}`);
  const results: StepResult[] = [];
  try {
    for await (const result of sequence.run(outcomes.length)) results.push(result);
  } finally {
    await sequence.stop();
  }
  expect(results.filter(({ violations }) => violations.length > 0)).toEqual([]);
  expect(results.map(({ outcome }) => outcome)).toEqual(["applied", ...outcomes]);
});
