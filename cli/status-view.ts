/** The table of `status`. */
import type { NodeStatus, SiteStatus } from "../systems/okd/live/checks/site-status";
import { colors, printable } from "./output";

const UNKNOWN = "-";
const yesNo = (value?: boolean): string => (value === undefined ? UNKNOWN : value ? "yes" : "no");

const COLUMNS: Readonly<Record<string, (node: NodeStatus) => string>> = {
  NODE: ({ name }) => name,
  VM: ({ vm = UNKNOWN }) => vm,
  SCRIPT: ({ script }) => yesNo(script),
  IGNITION: ({ ignition }) => yesNo(ignition),
  POOLS: ({ pools }) => (pools ? pools.join(",") || "none" : UNKNOWN),
  CSR: ({ csr }) => csr ?? UNKNOWN,
  READY: ({ ready }) => yesNo(ready),
  "": ({ waitingFor }) => (waitingFor ? `waits for ${waitingFor}` : ""),
};

function tint(cell: string): (text: string) => string {
  if (/^(yes|running|serving issued)$/.test(cell)) return colors.green;
  if (/^(no|stopped)$| (pending|approved|denied)$/.test(cell)) return colors.yellow;
  return cell === UNKNOWN ? colors.dim : String;
}

export function formatSiteStatus(domain: string, { phase, nodes, operators, progress, firewalls }: SiteStatus): string {
  const rows = [
    Object.keys(COLUMNS),
    ...nodes.map((node) => Object.values(COLUMNS).map((cell) => printable(cell(node)))),
  ];
  const widths = Object.keys(COLUMNS).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const table = rows.map((row, index) =>
    row
      .map(
        (cell, column) =>
          (cell && (index === 0 ? colors.dim : tint(cell))(cell)) + " ".repeat((widths[column] ?? 0) - cell.length),
      )
      .join("  ")
      .trimEnd(),
  );
  const cluster = [
    operators && `${operators.available}/${operators.total} operators available`,
    progress && printable(progress),
  ].filter(Boolean);
  return [
    `${domain}: ${colors.bold(phase)}`,
    "",
    ...table,
    "",
    ...(cluster.length > 0 ? [cluster.join(". "), ""] : []),
    ...(firewalls ? [`Firewalls: the primary is ${firewalls.primary}, and the peer is ${firewalls.peer}.`, ""] : []),
  ].join("\n");
}
