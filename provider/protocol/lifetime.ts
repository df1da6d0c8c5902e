const ORPHAN_POLL_MS = 250;

/** Decides when the provider's process ends: never in the middle of a write. */
export class Lifetime {
  private readonly stopping = new AbortController();
  private readonly writes = new Set<Promise<unknown>>();
  readonly signal: AbortSignal = this.stopping.signal;

  constructor() {
    // Ctrl-C reaches the whole process group. Terraform answers it with StopProvider and waits for the writes.
    process.on("SIGINT", () => undefined);
    for (const signal of ["SIGHUP", "SIGTERM"]) process.on(signal, () => void this.end());
    // Once Terraform is gone these pipes are broken, which must not cut a write short.
    for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
    const parent = process.ppid;
    setInterval(() => {
      if (process.ppid !== parent) void this.end();
    }, ORPHAN_POLL_MS).unref();
  }

  stop(): void {
    this.stopping.abort();
  }

  protect<T>(write: Promise<T>): Promise<T> {
    this.writes.add(write);
    return write.finally(() => this.writes.delete(write));
  }

  async end(): Promise<never> {
    this.stop();
    if (this.writes.size > 0) {
      while (this.writes.size > 0) await Promise.allSettled(this.writes);
      // The pause lets the last answers leave, in case Terraform is still there to store them.
      await new Promise((resolve) => setTimeout(resolve, ORPHAN_POLL_MS));
    }
    process.exit(0);
  }
}
