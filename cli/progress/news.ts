/** Words what differs between two boards, for a pipe or a log. */
import { type Board, type ClusterRow, type StageRow, describeTimes, isLate, mebibytes } from "./board";
import { describeFinding } from "./frame";

const hasStarted = ({ state, spentMs }: StageRow): boolean => state !== "waiting" || spentMs > 0;

function describeStage(now: StageRow, before?: StageRow): string[] {
  const times = describeTimes(now);
  const isNew = hasStarted(now) && !(before && hasStarted(before));
  const isNewlyLate = now.state === "running" && isLate(now) && !(before && isLate(before));
  return [
    ...(isNew ? [times ? `${now.title} (${times})` : now.title] : []),
    ...(isNewlyLate ? [`${now.title}: this takes longer than usual (${times})`] : []),
  ];
}

function describeCluster({ domain, nodes, operators, upgrade }: ClusterRow, isAlone: boolean): Map<string, string> {
  const prefix = isAlone ? "" : `${domain}: `;
  const members = nodes.filter(({ name }) => name !== "bootstrap");
  const ready = `${members.filter(({ isReady }) => isReady).length}/${members.length} nodes Ready`;
  const lines = new Map(nodes.map(({ name, state }) => [name, `${prefix}${name}: ${state}`]));
  if (operators) lines.set("the counts", `${prefix}${ready}, ${operators.done}/${operators.total} operators available`);
  if (upgrade) lines.set("the upgrade", `${prefix}${upgrade}`);
  return lines;
}

export function listNews(now: Board, before: Board): string[] {
  const isAlone = now.clusters.length === 1;
  const clusters = now.clusters.flatMap((cluster) => {
    const earlier = before.clusters.find(({ domain }) => domain === cluster.domain);
    // A node that is Ready at the first look has not changed.
    const said = describeCluster(
      earlier ?? {
        ...cluster,
        operators: undefined,
        upgrade: undefined,
        nodes: cluster.nodes.filter(({ isReady }) => isReady),
      },
      isAlone,
    );
    return [...describeCluster(cluster, isAlone)]
      .filter(([key, line]) => said.get(key) !== line)
      .map(([, line]) => line);
  });
  const downloads = now.downloads.filter(({ name }) => !before.downloads.some((each) => each.name === name));
  const isAmong = ({ findings }: Board, rule: string, severity: string): boolean =>
    findings.some((each) => each.rule === rule && each.severity === severity);
  return [
    ...now.stages.flatMap((stage, at) => describeStage(stage, before.stages[at])),
    ...downloads.map(({ name, total }) => `Downloading ${name}${total ? ` (${mebibytes(total)} MiB)` : ""}`),
    ...clusters,
    ...now.findings.filter(({ rule, severity }) => !isAmong(before, rule, severity)).map(describeFinding),
  ];
}
