import { createReadStream, existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { SiteError, errorMessage } from "../model/errors";
import { valueAt } from "../model/json";
import { MAX_DEPTH, MAX_PLAN_MIB, MAX_VALUES, parseWithinLimits } from "../model/review/limits";
import { siteFileName } from "../model/site/file";
import { decode } from "../model/text";
import { engineBinary, runEngine } from "../project/engine";
import { Project } from "../project/stacks";
import { HOW_TO_PLAN, type Plan, readPlan } from "../review/plan";

/** Reads a saved plan, or its JSON. "-" is JSON on standard input. */
export async function loadPlan(file: string): Promise<Plan> {
  const name = file === "-" ? "The input" : file;
  const bytes = await readBytes(file, name);
  const isArchive = bytes.subarray(0, 2).toString() === "PK" && bytes.includes("tfplan");
  const document = isArchive ? undefined : parse(decode(bytes), name);
  // OpenTofu can encrypt a saved plan, which is then JSON too.
  if (!isArchive && valueAt(document, "encrypted_data") === undefined) return readPlan(document, name);
  if (file === "-") throw new SiteError("A saved plan cannot be read from standard input.", "Name its file.");
  return readPlan(parse(await shown(file), name), name);
}

const MAX_BYTES = MAX_PLAN_MIB * 2 ** 20;

const beyondLimit = (name: string, excess: string): SiteError =>
  new SiteError(
    `${name} is more than a review can read: it ${excess}.`,
    "Check that it is the right file. `okd-site review --base OLD --head NEW` needs no plan.",
  );

const tooLarge = (name: string): SiteError => beyondLimit(name, `is larger than ${MAX_PLAN_MIB} MiB`);

/** Stops at the limit, so that an endless pipe is refused too. */
async function readBytes(file: string, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    const stream = file === "-" ? process.stdin : createReadStream(file, { highWaterMark: 2 ** 22 });
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      length += chunk.length;
      if (length > MAX_BYTES) break;
    }
  } catch (error) {
    throw new SiteError(`Cannot read ${file}: ${errorMessage(error)}.`, HOW_TO_PLAN);
  }
  if (length > MAX_BYTES) throw tooLarge(name);
  return Buffer.concat(chunks);
}

function parse(text: string, name: string): unknown {
  if (text.length > MAX_BYTES) throw tooLarge(name);
  const { value, fault } = parseWithinLimits(text);
  if (fault === "too deep") throw beyondLimit(name, `is nested more than ${MAX_DEPTH} levels deep`);
  if (fault === "too many values") throw beyondLimit(name, `holds more than ${MAX_VALUES.toLocaleString("en")} values`);
  if (fault) throw new SiteError(`${name} is not a plan: ${describeFault(text)}.`, HOW_TO_PLAN);
  return value;
}

function describeFault(text: string): string {
  if (text.trim() === "") return "it is empty";
  if (text.startsWith('{"@level"')) return "it is the log that `terraform plan -json` prints";
  if (/^\s*\{/.test(text)) return "its JSON is cut short or damaged";
  if (/^baseDomain:/m.test(text)) return "it looks like a site file, and those go after --base and --head";
  return "it is neither a saved plan nor JSON";
}

/** Only the engine that made a saved plan can read it, and only in a folder that has the providers. */
async function shown(file: string): Promise<string> {
  const candidates = [dirname(resolve(file)), process.cwd(), ...new Project(siteFileName()).stackDirs()];
  const folders = [...new Set(candidates)].filter((folder) => existsSync(join(folder, ".terraform")));
  const failures: SiteError[] = [];
  for (const folder of folders.length > 0 ? folders : [process.cwd()]) {
    try {
      return await runEngine(folder, "show", "-no-color", "-json", resolve(file));
    } catch (error) {
      if (!(error instanceof SiteError)) throw error;
      failures.push(error);
    }
  }
  throw new SiteError(
    `${engineBinary()} cannot read the saved plan ${file}.`,
    `${failures[0]?.message}\nRun this in the project that made the plan, with its engine in TERRAFORM_BINARY_NAME, or give the output of \`show -json\` instead.`,
  );
}
