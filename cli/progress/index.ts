/** Keeps the screen in step with a long command. */
import type { Transfer } from "../../net/progress";
import type { Board, Stage, StageRow } from "./board";
import { type Screen, openScreen } from "./screen";
import type { SiteWatch } from "./watch";

const FRAME_MS = 250;

export interface ProgressProps {
  readonly stages: readonly Stage[];
  readonly watches: readonly SiteWatch[];
  /** Tells where each stage stands. It is asked before each frame. */
  readonly readState: (stage: Stage) => StageRow["state"];
  /** Tells whether the command only waits, so that a finding of `status` explains why. */
  readonly isWaiting: () => boolean;
  readonly interrupt: AbortSignal;
}

export class Progress {
  static async start(props: ProgressProps): Promise<Progress> {
    return new Progress(props, await openScreen());
  }

  readonly downloads = new Map<string, Transfer>();
  private rows: StageRow[];
  private drawnAt = performance.now();
  private readonly ended = new AbortController();
  private readonly timer = setInterval(() => this.draw(), FRAME_MS).unref();

  private constructor(
    private readonly props: ProgressProps,
    readonly screen: Screen,
  ) {
    this.rows = props.stages.map((stage) => ({ ...stage, state: "waiting", spentMs: 0 }));
    for (const watch of props.watches) void watch.follow(props.isWaiting, this.ended.signal);
    // The notice of an interrupt is printed below the view, which can then no longer be redrawn.
    props.interrupt.addEventListener("abort", () => screen.close(), { signal: this.ended.signal });
    this.draw();
  }

  draw(isFailed = false): void {
    const { stages, watches, readState, isWaiting } = this.props;
    const passedMs = performance.now() - this.drawnAt;
    this.drawnAt += passedMs;
    this.rows = stages.map((stage, at) => {
      const { state: before, spentMs = 0 } = this.rows[at] ?? {};
      const state = readState(stage);
      return {
        ...stage,
        state: isFailed && state === "running" ? "failed" : state,
        spentMs: spentMs + (before === "running" ? passedMs : 0),
      };
    });
    const board: Board = {
      spentMs: performance.now(),
      stages: this.rows,
      clusters: watches.flatMap(({ row }) => row ?? []),
      downloads: [...this.downloads.values()],
      findings: isWaiting() ? watches.flatMap(({ finding }) => finding ?? []) : [],
    };
    this.screen.show(board);
  }

  /** After a success it looks once more, so that what stays on the screen is the end state. */
  async finish(isSuccess: boolean): Promise<void> {
    if (this.ended.signal.aborted) return;
    this.ended.abort();
    clearInterval(this.timer);
    if (isSuccess) await Promise.all(this.props.watches.map((watch) => watch.look()));
    this.draw(!isSuccess);
    this.screen.close();
  }
}
