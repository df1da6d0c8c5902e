/** Draws a board as the lines of one screen. */
import type { Finding } from "../../model/findings";
import type { Transfer } from "../../net/progress";
import { colors, printable } from "../output";
import {
  type Board,
  type ClusterRow,
  type Count,
  type StageRow,
  describeTimes,
  formatClock,
  isLate,
  mebibytes,
} from "./board";

export interface Size {
  readonly columns: number;
  readonly rows: number;
}

const LABEL_WIDTH = 34;
const BAR_WIDTH = 24;
const MARKS = { waiting: "·", running: "▶", done: "✓", failed: "✗" };
const TINTS = { waiting: colors.dim, running: colors.cyan, done: colors.green, failed: colors.red };

const cut = (text: string, width: number): string => (text.length > width ? `${text.slice(0, width - 1)}…` : text);
const label = (text: string): string => cut(printable(text), LABEL_WIDTH).padEnd(LABEL_WIDTH);

function drawStage(stage: StageRow, columns: number): string {
  const { state, title, spentMs } = stage;
  const spent = state === "waiting" && spentMs === 0 ? "" : formatClock(spentMs);
  const line = `${MARKS[state]} ${label(title)} ${spent.padEnd(8)}  ${state === "done" ? "" : describeTimes(stage)}`;
  const tint = state === "running" && isLate(stage) ? colors.yellow : TINTS[state];
  return tint(cut(line.trimEnd(), columns));
}

function drawBar(title: string, { done, total }: Count, text: string): string {
  const filled = Math.min(BAR_WIDTH, Math.floor((BAR_WIDTH * done) / (total || 1)));
  return `  ${label(title)} ${"█".repeat(filled)}${"░".repeat(BAR_WIDTH - filled)} ${text}`;
}

function drawDownload({ name, bytes, total }: Transfer): string {
  if (!total) return `  ${label(name)} ${mebibytes(bytes)} MiB`;
  return drawBar(name, { done: bytes, total }, `${mebibytes(bytes)}/${mebibytes(total)} MiB`);
}

function drawCounts({ operators, upgrade }: ClusterRow): string[] {
  return [
    ...(operators?.total ? [drawBar("Operators available", operators, `${operators.done}/${operators.total}`)] : []),
    ...(upgrade ? [`  ${printable(upgrade)}`] : []),
  ];
}

/** Where the nodes do not all fit, those that are not Ready come first. */
function drawNodes(clusters: readonly ClusterRow[], room: number, columns: number): string[] {
  const nodes = clusters.flatMap(({ domain, nodes }) =>
    nodes.map((node) => (clusters.length > 1 ? { ...node, name: `${node.name}.${domain}` } : node)),
  );
  const ranked = nodes.toSorted((a, b) => Number(a.isReady) - Number(b.isReady));
  const shown = nodes.length <= room ? nodes : ranked.slice(0, Math.max(0, room - 1));
  const hidden = nodes.filter((node) => !shown.includes(node));
  const rest = `  and ${hidden.length} more nodes, of which ${hidden.filter(({ isReady }) => isReady).length} Ready`;
  return [
    ...shown.map(({ name, state, isReady }) =>
      (isReady ? colors.green : String)(cut(`  ${label(name)} ${state}`, columns)),
    ),
    ...(hidden.length > 0 ? [colors.dim(cut(rest, columns))] : []),
  ];
}

export const describeFinding = ({ severity, message, fix, rule }: Finding): string =>
  printable(`${severity === "error" ? "Problem" : "Warning"}: ${message} ${fix} [${rule}]`).replaceAll("\n", " ");

/** A finding is never cut, so its words are wrapped here, where its height is counted. */
function drawFinding(finding: Finding, columns: number): string[] {
  const lines =
    describeFinding(finding).match(new RegExp(`\\S(.{0,${columns - 2}}\\S)?(?=\\s|$)|\\S{${columns}}`, "g")) ?? [];
  return lines.map((line) => (finding.severity === "error" ? colors.red : colors.yellow)(line));
}

export function drawFrame(board: Board, { columns, rows }: Size): string {
  const counts = [...board.downloads.map(drawDownload), ...board.clusters.flatMap(drawCounts)];
  const below = [
    counts.map((line) => cut(line, columns)),
    board.findings.flatMap((each) => drawFinding(each, columns)),
  ];
  const height = (blocks: readonly string[][]): number =>
    blocks.reduce((sum, { length }) => sum + (length && length + 1), 0);
  const draw = (stages: readonly StageRow[]): string[] => stages.map((stage) => drawStage(stage, columns));
  // The last row holds the cursor, and the one before it the time.
  const free = (stages: string[]): number => rows - 3 - height([stages, ...below]);
  const nodeCount = board.clusters.reduce((sum, { nodes }) => sum + nodes.length, 0);
  const all = draw(board.stages);
  // On a short screen, the stages that are done make way for the nodes.
  const stages = free(all) >= nodeCount ? all : draw(board.stages.filter(({ state }) => state !== "done"));
  const blocks = [stages, drawNodes(board.clusters, free(stages), columns), ...below];
  const time = colors.dim(`Time spent: ${formatClock(board.spentMs)}`);
  return [...blocks.filter(({ length }) => length > 0).map((block) => block.join("\n")), time].join("\n\n");
}
