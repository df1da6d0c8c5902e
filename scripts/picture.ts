/** `npm run picture`: runs `okd-site up` in the lab under util-linux's `script`, and saves a screen as docs/up.svg. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type IBufferLine, Terminal } from "@xterm/headless";
import { parse, stringify } from "yaml";
import { exitWith } from "../cli/exit";
import { inLab } from "../cli/lab";
import { SiteError } from "../model/errors";
import type { Json } from "../model/json";
import { packageRoot, programPath } from "../model/package";
import { shellWord } from "../model/shell";
import { renderScreen } from "./screen-svg";

const SIZE = { cols: 80, rows: 30 };
/** The simulated machines are slowed down, so that the view sees the states between their start and their end. */
const PACE_MS = 4000;
const TITLE = "okd-site up, in the middle of an install in the simulated lab";

/** Returns the lines from the start of the deploy on, if the screen shows a cluster whose operators are coming up. */
function findMidInstall({ buffer: { active } }: Terminal): IBufferLine[] | undefined {
  const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row) ?? []).flat();
  const texts = lines.map((line) => line.translateToString());
  const first = texts.findIndex((text) => text.includes("  Deploying "));
  const last = texts.findIndex((text) => text.startsWith("Time spent"));
  const shown = texts.slice(first, last).join("\n");
  const isMidway = /▶ Starting the operators/.test(shown) && /Operators available +█+░/.test(shown);
  return first >= 0 && last > first && isMidway ? lines.slice(first, last + 1) : undefined;
}

async function record(env: NodeJS.ProcessEnv): Promise<number> {
  const terminal = new Terminal({ ...SIZE, allowProposedApi: true });
  const up = `${shellWord(process.execPath)} ${shellWord(programPath("cli"))} up --yes`;
  const command = `stty cols ${SIZE.cols} rows ${SIZE.rows} && ${up}`;
  const child = spawn("script", ["-qec", command, "/dev/null"], { env, stdio: ["pipe", "pipe", "inherit"] });
  let picture: string | undefined;
  child.stdout.on("data", (data: Buffer) => {
    process.stdout.write(data);
    terminal.write(data, () => {
      const lines = picture ? undefined : findMidInstall(terminal);
      if (lines) picture = renderScreen(lines, SIZE.cols, TITLE);
    });
  });
  const [status] = (await once(child, "close")) as [number | null];
  if (status !== 0) return status ?? 1;
  if (!picture) throw new SiteError("No screen showed the operators coming up.", "Raise PACE_MS in this script.");
  writeFileSync(join(packageRoot, "docs", "up.svg"), picture);
  console.log("\nWrote docs/up.svg.");
  return 0;
}

exitWith(async () => {
  const dir = mkdtempSync(join(tmpdir(), "okd-picture-"));
  const file = join(dir, "site.yaml");
  const site = parse(readFileSync(join(packageRoot, "examples", "sites", "opnsense-3x2.yaml"), "utf8")) as Json;
  writeFileSync(file, stringify({ ...site, name: "prod", baseDomain: "okd.example.net" }));
  try {
    return await inLab(file, { paceMs: PACE_MS }, ({ env }) =>
      record({ ...env, OKD_SITE: file, NO_COLOR: "", TERM: "xterm" }),
    );
  } finally {
    rmSync(dir, { recursive: true });
  }
});
