import { type Check, fault } from "../../checks/check";
import { examine } from "../../checks/examine";
import { Survey } from "../../checks/survey";
import { NOT_DEPLOYED } from "../../checks/survey/deployment";
import { resolveSite } from "../../model/site/check";
import { sample } from "../support/sites";

const rule = "address-in-use";
const open = (path: string) => [{ rule, reason: `Seen in only one of two looks: ${path} answers.` }];

test.concurrent.each([
  { first: ["a"], second: ["a"], found: ["a"], unchecked: [], passed: [] },
  { first: ["a"], second: [], found: [], unchecked: [], passed: [rule] },
  { first: ["a"], second: ["b"], found: [], unchecked: open("b"), passed: [] },
  { first: ["a", "b"], second: ["c", "b"], found: ["b"], unchecked: open("c"), passed: [] },
])("errors at $first and then at $second leave $found", async ({ first, second, ...expected }) => {
  const looks = [first, second];
  const check: Check = {
    gates: [],
    twice: true,
    findProblems: () => looks.shift()!.map((path) => fault(path, `${path} answers.`, "Move it.")),
  };
  const survey = new Survey({ topology: resolveSite(sample()), projectDir: ".", deployment: () => NOT_DEPLOYED });
  const { findings, ...rest } = await examine(survey, [[rule, check]]);
  expect({ found: findings.map(({ path }) => path), ...rest }).toEqual(expected);
});
