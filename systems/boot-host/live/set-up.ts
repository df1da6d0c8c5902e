import { setTimeout as sleep } from "node:timers/promises";
import { SiteError } from "../../../model/errors";
import type { CommandResult, SshSession } from "../../../net/ssh/session";
import { explained, readChunks, stat } from "../../../net/ssh/sftp";
import {
  BOOT_HOST_ACCESS_LOG,
  REBUILD,
  accessSteps,
  parseAccessLog,
  setUpSteps,
  type AccessLogEntry,
  type SetUpOptions,
  type SetUpStep,
} from "..";

const LOCK_ATTEMPTS = 60;
const LOCK_PAUSE_MS = 3000;
const QUOTED_LINES = 12;
const APT_PROGRESS = /^((Get|Hit|Ign):\d+ |Reading |Building |Fetched )/;
const LOG_TAIL_BYTES = 8 * 1024 * 1024;

/** Turns a Debian cloud image into the boot host, or brings one up to date with the options. */
export function setUp(session: SshSession, options: SetUpOptions): Promise<void> {
  return runSteps(session, setUpSteps(options));
}

/** Runs only the part of `setUp` that concerns SSH. */
export function setUpAccess(session: SshSession, sshKeys: readonly string[]): Promise<void> {
  return runSteps(session, accessSteps(sshKeys));
}

async function runSteps(session: SshSession, steps: readonly SetUpStep[]): Promise<void> {
  for (const step of steps) {
    const { code, stdout, stderr } = await runStep(session, step);
    if (code === 0 || step.tolerated?.includes(code)) continue;
    throw new SiteError(
      [
        `The boot host ${session.address} could not ${step.purpose}: \`${step.argv.join(" ")}\` exited with ${code}.`,
        // apt says what failed on standard error, and why on standard output.
        ...quoteLines(stdout),
        ...quoteLines(stderr),
      ].join("\n  "),
      step.remedy ?? `Deploy again. If the failure stays, ${REBUILD}.`,
    );
  }
}

/** Returns the last distinct lines, without progress lines. apt repeats itself for each source and each retry. */
function quoteLines(output: string): string[] {
  const lines = withoutPasswords(output)
    .split("\n")
    .map((line) => line.trim());
  return [...new Set(lines.filter((line) => line !== "" && !APT_PROGRESS.test(line)))].slice(-QUOTED_LINES);
}

/** Debian's daily apt job can hold the lock on the package lists, and apt has no option to wait for that one. */
async function runStep(session: SshSession, step: SetUpStep): Promise<CommandResult> {
  for (let attempt = 1; ; attempt++) {
    const result = await session.run(step.argv, step.stdin);
    const locked = result.code !== 0 && result.stderr.includes("Could not get lock /var/lib/apt/lists/");
    if (!locked || attempt === LOCK_ATTEMPTS) return result;
    await sleep(LOCK_PAUSE_MS);
  }
}

/** apt quotes the proxy's URL in some errors. */
function withoutPasswords(text: string): string {
  return text.replace(/:\/\/\S*@/g, "://***@");
}

/** Reads the created boot host's latest requests, oldest first. The list is empty on a host that has no such log. */
export async function readAccessLog(session: SshSession): Promise<AccessLogEntry[]> {
  const read = async (): Promise<AccessLogEntry[]> => {
    const size = (await stat(session, BOOT_HOST_ACCESS_LOG))?.size ?? 0;
    const start = Math.max(0, size - LOG_TAIL_BYTES);
    const chunks: Buffer[] = [];
    await readChunks(session, BOOT_HOST_ACCESS_LOG, (chunk) => chunks.push(chunk), start);
    const text = Buffer.concat(chunks).toString();
    return parseAccessLog(start > 0 ? text.slice(text.indexOf("\n") + 1) : text);
  };
  return explained(session, `read ${BOOT_HOST_ACCESS_LOG}`, read());
}
