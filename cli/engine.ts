/** The engine on one stack, with its output cut down to progress, hooks' output, warnings and errors. */
import { existsSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { listed } from "../checks/words";
import { SiteError } from "../model/errors";
import { PROVIDER_NAME } from "../model/provider";
import { shellWord } from "../model/shell";
import { engineBinary, runEngineWith } from "../project/engine";
import { streamEngine } from "../project/engine-process";
import { removeCheckpoint } from "../systems/terraform/local-state";
import { type Repair, takeRepairs } from "../systems/terraform/repairs";
import { type Diagnostic, type ResourceEvent, parseLogLine, renderDiagnostics } from "./engine-log";
import type { Interrupts } from "./interrupts";
import { colors, printable } from "./output";
import { printMessage } from "./wrap";

/** What `plan -detailed-exitcode` ends with when there is something to apply. */
const HAS_CHANGES = 2;
const FAILED = 1;

const plain = (text: string): string => printable(stripVTControlCharacters(text));

export interface EngineProps {
  readonly stackDir: string;
  readonly env: NodeJS.ProcessEnv;
  readonly interrupts: Interrupts;
  readonly say: (news: string) => void;
  /** If this is true, an error names its resources by their addresses. */
  readonly isVerbose?: boolean;
}

/** Follows an apply. */
export interface ApplyListener {
  /** The engine and its providers get these variables too. */
  readonly env: NodeJS.ProcessEnv;
  /** Returns what the user calls a resource. */
  name(address: string): string;
  say(line: string): void;
  onEvent(event: ResourceEvent): void;
  /** It is called before the warnings and errors are printed. */
  end(isSuccess: boolean): Promise<void>;
}

export interface Outcome {
  readonly hasChanges: boolean;
  /** A refresh found something other than the state says. */
  readonly hasDrift: boolean;
}

export class Engine {
  /** A plan and its apply raise the same warnings. */
  private readonly warned = new Set<string>();
  private readonly repairs = new Set<string>();

  constructor(private readonly props: EngineProps) {}

  get stackDir(): string {
    return this.props.stackDir;
  }

  /** `init` has no JSON output before Terraform 1.9, so its text is shown when it fails. */
  async init(): Promise<void> {
    const { isDone, text } = await this.runQuietly(["init", "-input=false", "-no-color"]);
    if (isDone) return;
    const migrate = `${engineBinary()} -chdir=${shellWord(this.stackDir)} init -migrate-state`;
    throw new SiteError(
      `${engineBinary()} init failed.`,
      text.includes("-migrate-state") ? `${text}\n\nTo move the state to the new backend, run:\n  ${migrate}` : text,
    );
  }

  plan(file: string): Promise<Outcome> {
    return this.run("plan", ["-detailed-exitcode", `-out=${file}`]);
  }

  async apply(file: string, listener?: ApplyListener): Promise<void> {
    await this.run("apply", [file], listener);
    removeCheckpoint(this.stackDir);
  }

  async refresh(): Promise<void> {
    await this.run("apply", ["-refresh-only", "-auto-approve"]);
  }

  async showPlan(file: string): Promise<unknown> {
    const { stackDir, env } = this.props;
    return JSON.parse(await runEngineWith(env, stackDir, "show", "-no-color", "-json", file));
  }

  /** Stores a state file in the stack's backend. The engine refuses if another state there holds anything. */
  async push(stateFile: string): Promise<void> {
    const { isDone, text } = await this.runQuietly(["state", "push", stateFile]);
    if (!isDone) throw new SiteError(`${engineBinary()} did not store the state.`, text);
  }

  private async runQuietly(args: readonly string[]): Promise<{ isDone: boolean; text: string }> {
    const { stackDir, interrupts } = this.props;
    const env = { ...this.props.env, TF_INPUT: "0" };
    const lines: string[] = [];
    const status = await streamEngine({ stackDir, args, env, ...interrupts, onLine: (line) => lines.push(line) });
    interrupts.stop.throwIfAborted();
    return { isDone: status === 0, text: plain(lines.join("\n")).trim() };
  }

  /** Makes the repairs that a refused plan has asked for, each at most once. Returns whether any was made. */
  private async repair(): Promise<boolean> {
    let isRepaired = false;
    for (const { news, commands } of takeRepairs(this.stackDir)) {
      if (this.repairs.has(news)) continue;
      this.repairs.add(news);
      if (!(await this.runAll(commands))) continue;
      this.props.say(printable(news));
      isRepaired = true;
    }
    return isRepaired;
  }

  private async runAll(commands: Repair["commands"]): Promise<boolean> {
    for (const args of commands) if (!(await this.runQuietly(args)).isDone) return false;
    return true;
  }

  private async run(command: "plan" | "apply", rest: readonly string[], listener?: ApplyListener): Promise<Outcome> {
    const { stackDir, interrupts } = this.props;
    const env = { ...this.props.env, ...listener?.env };
    if (!existsSync(stackDir)) {
      throw new SiteError(
        `${stackDir} is gone, so the ${command} did not start.`,
        "cdktf removes that folder when it runs on another stack. Run the command again.",
      );
    }
    const diagnostics: Diagnostic[] = [];
    const strays: string[] = [];
    let hasDrift = false;
    const onLine = (line: string, stream: string): void => {
      const entry = stream === "stdout" ? parseLogLine(line) : { kind: "text" as const, text: line };
      if (entry?.kind === "diagnostic") diagnostics.push(entry.diagnostic);
      else if (entry?.kind === "drift") hasDrift = true;
      else if (entry?.kind === "hook output") listener?.say(`${listener.name(entry.address)}: ${plain(entry.text)}`);
      else if (entry?.kind === "text") strays.push(plain(entry.text));
      else if (entry) listener?.onEvent(entry);
    };
    const args = [command, "-input=false", "-json", ...rest];
    const status = await streamEngine({ stackDir, args, env, ...interrupts, onLine });
    if (command === "plan" && status === FAILED && (await this.repair())) return this.run(command, rest);
    await listener?.end(status === 0);

    for (const line of strays) console.error(line);
    const errors = this.show(diagnostics, listener);
    interrupts.stop.throwIfAborted();
    // A crash also ends with status 2, but saves no plan, so reading the plan fails next.
    const hasChanges = command === "plan" && status === HAS_CHANGES;
    if (status === 0 || hasChanges) return { hasChanges, hasDrift };
    throw new SiteError(
      `${engineBinary()} ${command} ${status === null ? "was killed" : "failed"}.`,
      `${errors > 0 ? "Mend the error above and run" : "Run"} the command again: it carries on where it stopped.`,
    );
  }

  /** Returns the number of errors. */
  private show(diagnostics: readonly Diagnostic[], listener?: ApplyListener): number {
    const errors = renderDiagnostics(diagnostics.filter(({ severity }) => severity === "error"));
    for (const { text } of renderDiagnostics(diagnostics.filter(({ severity }) => severity !== "error"))) {
      if (!this.warned.has(text)) printMessage(`\n${colors.yellow("Warning:")} ${printable(text)}\n`);
      this.warned.add(text);
    }
    for (const { text, places } of errors) {
      // An error of the bundled provider names its own subject.
      const names = places
        .filter((place) => this.props.isVerbose || !place.includes(PROVIDER_NAME))
        .map((place) => listener?.name(place) ?? place);
      const where = names.length > 0 ? colors.dim(`\nIn ${printable(listed(names, 3))}.`) : "";
      printMessage(`\n${colors.red("Error:")} ${printable(text)}${where}\n`);
    }
    return errors.length;
  }
}
