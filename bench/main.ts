/** `npm run bench [-- PART...]`: prints the table of docs/benchmark.md. */
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { commands } from "./commands";
import { deploy } from "./deploy";
import { firewall } from "./firewall";
import type { Result } from "./measure";
import { ISOLATED_RESTART, measureRestart, restart } from "./restart";
import { synthesis } from "./synthesis";
import { up } from "./up";

const PARTS = new Map(Object.entries({ synthesis, firewall, deploy, up, commands, restart }));

function rowOf({ measure, seen, value, unit, goal }: Result): string {
  const [wanted, isMet] =
    "atMost" in goal ? [`≤ ${goal.atMost}`, value <= goal.atMost] : [`≥ ${goal.atLeast}`, value >= goal.atLeast];
  return `| ${measure} | ${Number(value.toPrecision(3))}${unit} | ${wanted}${unit}${isMet ? "" : ", missed"} | ${seen} |`;
}

async function main(names: readonly string[]): Promise<void> {
  if (names[0] === ISOLATED_RESTART) return console.log(JSON.stringify(await measureRestart()));
  const unknown = names.find((name) => !PARTS.has(name));
  if (unknown) throw new Error(`There is no part named ${unknown}. There are: ${[...PARTS.keys()].join(", ")}.`);
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}\n`);
  console.log("| Measure | Result | Goal | Seen |\n| --- | --- | --- | --- |");
  const dir = mkdtempSync(join(tmpdir(), "okd-bench-"));
  try {
    for (const [name, part] of PARTS) {
      if (names.length === 0 || names.includes(name)) for (const result of await part(dir)) console.log(rowOf(result));
    }
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(error);
  process.exitCode = 1;
});
