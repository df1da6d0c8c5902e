import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Board, NodeRow, StageRow } from "../../cli/progress/board";
import { Feed } from "../../cli/progress/feed";
import { drawFrame } from "../../cli/progress/frame";
import { listNews } from "../../cli/progress/news";
import type { Finding } from "../../model/findings";
import { announce } from "../../net/progress";

const MINUTE = 60_000;
const stage = (title: string, state: StageRow["state"], minutes = 0): StageRow => ({
  title,
  state,
  spentMs: minutes * MINUTE,
  usualMinutes: 20,
  limitMinutes: 70,
});
const node = (name: string, state: string): NodeRow => ({ name, state, isReady: state === "Ready" });
const finding: Finding = {
  severity: "error",
  rule: "no-ignition-fetch",
  path: "",
  message: "worker-1 fetched its boot script 12 minutes ago, and has not asked for its Ignition config since.",
  fix: "Open its console.",
};
const board: Board = {
  spentMs: 31 * MINUTE,
  stages: [
    stage("Booting the bootstrap node", "done", 9),
    stage("Forming the control plane", "running", 14),
    stage("Starting the operators", "waiting"),
  ],
  clusters: [
    {
      domain: "a.example",
      nodes: [node("master-0", "Ready"), node("worker-1", "boots the installer")],
      operators: { done: 11, total: 33 },
    },
  ],
  downloads: [{ name: "rootfs.img", bytes: 2 ** 29, total: 2 ** 30, isDone: false }],
  findings: [finding],
};

test("a frame has the stages with their times, the nodes, the bars and the finding", () => {
  expect(drawFrame(board, { columns: 80, rows: 24 })).toBe(
    [
      "✓ Booting the bootstrap node         00:09:00",
      "▶ Forming the control plane          00:14:00  usually 20 min, limit 70 min",
      "· Starting the operators                       usually 20 min, limit 70 min",
      "",
      "  master-0                           Ready",
      "  worker-1                           boots the installer",
      "",
      "  rootfs.img                         ████████████░░░░░░░░░░░░ 512/1024 MiB",
      "  Operators available                ████████░░░░░░░░░░░░░░░░ 11/33",
      "",
      "Problem: worker-1 fetched its boot script 12 minutes ago, and has not asked for",
      "its Ignition config since. Open its console. [no-ignition-fetch]",
      "",
      "Time spent: 00:31:00",
    ].join("\n"),
  );
});

test.each([
  [80, 24],
  [40, 20],
])("250 nodes fit %i by %i, and the one that is not Ready shows", (columns, rows) => {
  const nodes = Array.from({ length: 250 }, (_, at) => node(`worker-${at}`, at === 200 ? "is off" : "Ready"));
  const lines = drawFrame({ ...board, clusters: [{ domain: "a.example", nodes }] }, { columns, rows }).split("\n");
  expect(lines.length).toBeLessThan(rows);
  expect(lines.filter(({ length }) => length > columns)).toEqual([]);
  expect(lines.join(" ")).toMatch(/worker-200.* more nodes.*Open its console/);
});

test("a pipe gets one line for each change, and none while nothing changes", () => {
  const later: Board = { ...board, spentMs: 35 * MINUTE, findings: [{ ...finding, message: "16 minutes ago" }] };
  expect(listNews(later, board)).toEqual([]);

  const stages = board.stages.with(1, stage("Forming the control plane", "running", 21));
  const nodes = [node("master-0", "Ready"), node("worker-1", "Ready")];
  expect(
    listNews({ ...board, stages, clusters: [{ ...board.clusters[0], nodes }] }, { ...board, findings: [] }),
  ).toEqual([
    "Forming the control plane: this takes longer than usual (usually 20 min, limit 70 min)",
    "worker-1: Ready",
    "2/2 nodes Ready, 11/33 operators available",
    expect.stringMatching(/^Problem: worker-1 .* \[no-ignition-fetch\]$/),
  ]);
});

test("the provider's events arrive once each, and it carries on when their file is gone", () => {
  const dir = mkdtempSync(join(tmpdir(), "okd-feed-"));
  const [feed, original] = [new Feed(join(dir, "feed")), process.env];
  process.env = feed.env;
  try {
    announce({ step: "Draining wörker-0.\nAgain." });
    expect([feed.take(), feed.take()]).toEqual([[{ step: "Draining wörker-0.\nAgain." }], []]);
    rmSync(dir, { recursive: true });
    expect(() => announce({ step: "Starting worker-0." })).not.toThrow();
  } finally {
    process.env = original;
  }
});
