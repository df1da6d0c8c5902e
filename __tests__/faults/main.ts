/** `npm run test:faults`. */
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { errorMessage } from "../../model/errors";
import { type SequenceOptions, runSequences } from "../edits/run";
import { Campaign, type Result } from "./campaign";
import { type Case, FAULTS, OPERATIONS, livesOf, nameOf, parseCase } from "./cases";

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a positive whole number.");
  return Number(text);
}

function verdictOn({ injected, absorbed, repairs, violations }: Result): string {
  if (violations.length > 0) return "FAILED";
  if (!injected) return "not reached";
  return absorbed ? "absorbed" : repairs.length > 0 ? "repaired" : "converged";
}

function tally(results: readonly Result[]): void {
  const columns = [...OPERATIONS, "absorbed", "converged", "repaired", "FAILED"];
  const row = (some: readonly Result[]) =>
    Object.fromEntries(
      columns.map((name) => [
        name,
        some.filter((each) => [each.tried.operation, verdictOn(each)].includes(name)).length,
      ]),
    );
  const rows = FAULTS.map((fault) => [fault, row(results.filter(({ tried }) => tried.fault === fault))]);
  console.table({ ...Object.fromEntries(rows), all: row(results) });
}

interface Options extends SequenceOptions {
  readonly only?: "faults" | "edits";
  readonly cases: number;
  readonly faults: string[];
  readonly after?: string;
  readonly replay?: string[];
  readonly list?: boolean;
  readonly midWrite?: boolean;
}

async function main(): Promise<void> {
  const ofFaults = (flags: string, text: string): Option => new Option(flags, text).implies({ only: "faults" });
  const ofEdits = (flags: string, text: string): Option => new Option(flags, text).implies({ only: "edits" });
  const options = new Command("npm run test:faults --")
    .option("--seed <text>", "decides the faults and the edits", "1")
    .addOption(new Option("--only <part>", "run one part; its options imply this").choices(["faults", "edits"]))
    .addOption(ofFaults("--cases <count>", "how many faults to inject").argParser(count).default(200))
    .addOption(ofFaults("--faults <faults...>", "only these").choices(FAULTS).default(FAULTS))
    .addOption(ofFaults("--after <file>", "leave out the cases in an earlier run's output"))
    .addOption(ofFaults("--replay <cases...>", "run these cases alone, named as in the output"))
    .addOption(ofFaults("--mid-write", "let each kill of Terraform leave the state file empty"))
    .addOption(ofFaults("--list", "print every case in the seed's order, and run none"))
    .addOption(ofEdits("--sequences <count>", "how many sequences of edits to run").argParser(count).default(200))
    .addOption(ofEdits("--steps <count>", "how many steps follow each install").argParser(count).default(8))
    .addOption(ofEdits("--from <number>", "the number of the first sequence").argParser(count).default(1))
    .parse()
    .opts<Options>();
  if (options.only !== "edits") await injectFaults(options);
  if (options.only !== "faults" && !(await runSequences(options))) process.exitCode = 1;
}

async function injectFaults(options: Options): Promise<void> {
  const replayed = options.replay?.map(parseCase);
  const campaign = await Campaign.start();
  const results: Result[] = [];
  let logs: string | undefined;
  try {
    const { requests } = campaign.reference;
    const done = options.after ? readFileSync(options.after, "utf8") : "";
    const isWanted = (each: Case): boolean =>
      options.faults.includes(each.fault) && !done.includes(`${nameOf(each)}\n`);
    const cases = replayed ?? [...livesOf(requests, options.seed, isWanted)].flat();
    if (options.list) return console.log(cases.map(nameOf).join("\n"));
    console.log(`Requests without a fault: ${OPERATIONS.map((each) => `${each} ${requests[each].length}`).join(", ")}`);
    for (const [index, tried] of cases.entries()) {
      const result = await campaign.run(tried, options.midWrite);
      const isFailed = result.violations.length > 0;
      if (result.injected || isFailed) results.push({ ...result, log: "" });
      console.log(`${String(results.length).padStart(4)}  ${verdictOn(result).padEnd(11)}  ${nameOf(tried)}`);
      for (const line of [...result.repairs, ...result.violations.slice(0, 20)]) console.log(`        ${line}`);
      if (isFailed || replayed) {
        const file = join((logs ??= mkdtempSync(join(tmpdir(), "okd-faults-"))), `${index + 1}.log`);
        writeFileSync(file, result.log);
        console.log(`        Output: ${file}`);
      }
      if (isFailed) console.log(`        Replay: npm run test:faults -- --replay '${nameOf(tried)}'`);
      if (isFailed || (replayed && !result.injected)) process.exitCode = 1;
      if (results.length === options.cases) break;
    }
  } finally {
    await campaign.stop();
  }
  tally(results);
}

main().catch((error: unknown) => {
  console.error(errorMessage(error));
  process.exitCode = 1;
});
