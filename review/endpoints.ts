/**
 * This module reports a changed endpoint, which decides who gets the credentials. Terraform has no diff for a
 * provider's settings.
 */
import { valueAt } from "../model/json";
import { show } from "../model/review/values";
import type { Change, Group } from "./change";
import type { ResourceChange } from "./plan";

const describeMove = (api: string, group: Group, move: string): Change => ({
  risk: "disruptive",
  summary: `changes the endpoint of ${api}: ${move}`,
  details: [`Whoever answers there gets ${api}'s credentials.`],
  group,
  subject: api,
  kind: "change endpoint",
  drift: false,
});

/** A resource that follows a VM names Proxmox by its host and port, so a plan shows this move. */
export function listProxmoxMoves(resources: readonly ResourceChange[]): Change[] {
  const describeKey = (key: unknown): string => (key === "default" ? "$PROXMOX_VE_ENDPOINT" : show(key));
  const moves = resources.flatMap(({ type, before, after }) => {
    const [old, fresh] = [before, after].map((side) => valueAt(side, "vm.proxmox"));
    const isMoved = type.startsWith("okdsite_") && old && fresh && old !== fresh;
    return isMoved ? [`${describeKey(old)} → ${describeKey(fresh)}`] : [];
  });
  return [...new Set(moves)].map((move) => describeMove("Proxmox", "Nodes", move));
}

/** No resource holds OPNsense's endpoint, so only two site files show this move. */
export function listOpnsenseMoves(base?: { endpoint?: string }, head?: { endpoint?: string }): Change[] {
  if (!base || !head) return [];
  const [old, fresh] = [base, head].map(({ endpoint }) => (endpoint ? new URL(endpoint).host : "$OPNSENSE_URI"));
  return old === fresh ? [] : [describeMove("OPNsense", "Firewall", `${old} → ${fresh}`)];
}
