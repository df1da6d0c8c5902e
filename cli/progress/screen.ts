/** Shows a command's progress: as a live view on a terminal, and as plain lines anywhere else. */
import { colors, printable } from "../output";
import { type Board, formatClock } from "./board";
import { drawFrame } from "./frame";
import { listNews } from "./news";

export interface Screen {
  /** Prints a line that stays. */
  say(line: string): void;
  /** Prints a change. The live view shows those in its own way. */
  note(line: string): void;
  show(board: Board): void;
  /** Leaves the last board standing. Afterwards, lines are printed plainly. */
  close(): void;
}

const EMPTY: Board = { spentMs: 0, stages: [], clusters: [], downloads: [], findings: [] };

/** Puts the time since the command began before a line. */
export const stamp = (line: string): string => `${colors.dim(formatClock(performance.now()))}  ${line}`;

function openPlain(): Screen {
  let before = EMPTY;
  const say = (line: string): void => console.log(stamp(printable(line)));
  return {
    say,
    note: say,
    show(board) {
      listNews(board, before).forEach(say);
      before = board;
    },
    close: () => undefined,
  };
}

async function openLive(): Promise<Screen> {
  const { createLogUpdate } = await import("log-update");
  const { stdout } = process;
  // A terminal without a window, as under `script`, reports a size of zero.
  stdout.columns ||= 80;
  stdout.rows ||= 24;
  // A hidden cursor would stay hidden after a kill.
  const view = createLogUpdate(stdout, { showCursor: true });
  let isOpen = true;
  let shown = "";
  return {
    say(line) {
      if (isOpen) view.persist(stamp(printable(line)));
      else console.log(stamp(printable(line)));
      shown = "";
    },
    note: () => undefined,
    show(board) {
      const frame = `\n${drawFrame(board, { columns: stdout.columns, rows: stdout.rows - 1 })}`;
      if (!isOpen || frame === shown) return;
      shown = frame;
      // log-update's own patches lose their place when rows come or go, so the frame is drawn whole, in one write.
      stdout.cork();
      view.clear();
      view(frame);
      stdout.uncork();
    },
    close() {
      isOpen = false;
      view.done();
    },
  };
}

export async function openScreen(): Promise<Screen> {
  return process.stdout.isTTY && process.env.TERM !== "dumb" ? openLive() : openPlain();
}
