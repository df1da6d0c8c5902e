import type { Readable } from "node:stream";
import type { Client, ClientChannel, SFTPWrapper } from "ssh2";
import { SiteError } from "../../model/errors";
import { shellWord } from "../../model/shell";
import { Unreachable } from "./errors";

export interface CommandResult {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
  /** If this is true, the command printed more than was allowed, and the output is only its start. */
  readonly isCut?: boolean;
}

type Input = string | Buffer | Readable;

export type Done<T> = (error?: Error | null, value?: T) => void;

const REQUEST_LIMIT_MS = 120_000;
const COMMAND_LIMIT_MS = 20 * 60_000;
/** OpenSSH's client exits with this code when the command was killed or never started. */
const NO_EXIT_CODE = 255;

function quote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : shellWord(word);
}

/** A session is a logged-in connection. No operation outlives its time limit or the connection. */
export class SshSession {
  private readonly pending = new Set<(error: Error) => void>();
  private lost?: Unreachable;
  private sftpChannel?: Promise<SFTPWrapper>;

  constructor(
    private readonly client: Client,
    /** Messages name the server by this `host:port`. */
    readonly address: string,
    /** The caller can pin this `SHA256:...` fingerprint of the server for the next login. */
    readonly hostKey: string,
  ) {
    client.on("error", (error) => this.abandon(error.message));
    client.on("end", () => this.abandon("the connection was closed"));
    client.on("close", () => this.abandon("the connection was closed"));
  }

  /** Runs one command; each word reaches it unchanged. A failing command is a result, not an error. */
  run(argv: readonly string[], stdin: Input = "", limitMs = COMMAND_LIMIT_MS): Promise<CommandResult> {
    return this.execute(argv, stdin, limitMs, Infinity);
  }

  /** Runs one command, and stops reading once it has printed this many bytes. */
  runBounded(argv: readonly string[], mostBytes: number): Promise<CommandResult> {
    return this.execute(argv, "", COMMAND_LIMIT_MS, mostBytes);
  }

  private execute(argv: readonly string[], stdin: Input, limitMs: number, mostBytes: number): Promise<CommandResult> {
    return this.request<CommandResult>((done) => {
      this.client.exec(argv.map(quote).join(" "), (error, channel) => {
        if (error) done(null, { code: NO_EXIT_CODE, stdout: "", stderr: error.message });
        else collect(channel, stdin, mostBytes, done);
      });
    }, limitMs);
  }

  /** Makes one SFTP request. */
  async sftp<T = void>(send: (sftp: SFTPWrapper, done: Done<T>) => void): Promise<T> {
    const channel = await (this.sftpChannel ??= this.openSftp());
    return this.request((done) => send(channel, done));
  }

  private async openSftp(): Promise<SFTPWrapper> {
    try {
      const channel = await this.request<SFTPWrapper>((done) => this.client.sftp(done));
      return channel.on("error", (error: Error) => this.abandon(error.message));
    } catch (error) {
      if (error instanceof Unreachable) throw error;
      throw new SiteError(
        `${this.address} does not offer SFTP.`,
        "Enable the sftp subsystem in its sshd_config, and make sure that the user's shell prints nothing at login.",
      );
    }
  }

  private request<T>(start: (done: Done<T>) => void, limitMs = REQUEST_LIMIT_MS): Promise<T> {
    if (this.lost) return Promise.reject(this.lost);
    let timer: NodeJS.Timeout;
    let fail: (error: Error) => void;
    return new Promise<T>((resolve, reject) => {
      this.pending.add((fail = reject));
      timer = setTimeout(() => this.abandon(`no answer within ${limitMs / 1000} s`), limitMs);
      start((error, value) => (error ? reject(error) : resolve(value as T)));
    }).finally(() => {
      clearTimeout(timer);
      this.pending.delete(fail);
    });
  }

  private abandon(cause: string): void {
    this.lost ??= new Unreachable(this.address, cause);
    for (const fail of this.pending) fail(this.lost);
  }
}

function collect(channel: ClientChannel, stdin: Input, mostBytes: number, done: Done<CommandResult>): void {
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  const toResult = (code: number): CommandResult => ({
    code,
    stdout: Buffer.concat(stdout).toString(),
    stderr: Buffer.concat(stderr).toString(),
  });
  let room = mostBytes;
  const keep = (chunks: Buffer[], chunk: Buffer): void => {
    if (room < 0) return;
    chunks.push(chunk.subarray(0, Math.min(room, chunk.length)));
    room -= chunk.length;
    if (room >= 0) return;
    done(null, { ...toResult(NO_EXIT_CODE), isCut: true });
    channel.close();
  };
  channel.on("data", (chunk: Buffer) => keep(stdout, chunk));
  channel.stderr.on("data", (chunk: Buffer) => keep(stderr, chunk));
  channel.on("close", (code?: number | null) =>
    // stderr is a stream of its own, so its last data needs another turn of the event loop.
    setImmediate(() => done(null, toResult(code ?? NO_EXIT_CODE))),
  );
  if (typeof stdin === "string" || Buffer.isBuffer(stdin)) return void channel.end(stdin);
  // A command that fails stops reading. Its exit code says more than the failed write does.
  channel.on("error", () => undefined).once("close", () => stdin.destroy());
  stdin.once("error", done).pipe(channel);
}
