/**
 * This module reads and sets the running HAProxy's servers through the plugin's socket actions. Nothing is saved, and
 * nothing reloads.
 */
import { SiteError } from "../../../../model/errors";
import type { OpnsenseClient } from "./client";

export interface PoolMember {
  readonly backend: string;
  readonly server: string;
  /** IP:PORT */
  readonly address: string;
  /**
   * The status is a word such as UP, DOWN, DRAIN or MAINT. A count follows while the checks disagree with it, as in "UP
   * 2/3".
   */
  readonly status: string;
  readonly hasPassedLastCheck: boolean;
}

interface Counter {
  readonly pxname?: string;
  readonly svname?: string;
  readonly addr?: string;
  readonly status?: string;
  /** Such as L7OK or L4TOUT, after "* " while the next check is under way. */
  readonly check_status?: string;
}

/** Lists the members of the pools whose names start with `prefix`. There are none while HAProxy is stopped. */
export async function readMembers(client: OpnsenseClient, prefix: string): Promise<PoolMember[]> {
  const rows = await client.call<Counter[] | null | undefined>("haproxy/statistics/counters");
  return (rows ?? []).flatMap(
    ({ pxname: backend, svname: server = "", addr: address, status = "", check_status = "" }) =>
      backend?.startsWith(prefix) && address
        ? [{ backend, server, address, status, hasPassedLastCheck: /L\dOK/.test(check_status) }]
        : [],
  );
}

/** A drained member gets no new connection. It keeps its open ones, and its checks go on. A reload undoes this. */
export async function setMemberState(
  client: OpnsenseClient,
  { backend, server }: PoolMember,
  state: "drain" | "ready",
): Promise<void> {
  const body = { backend, server, state };
  const answer = await client.call<{ status?: string; message?: string }>("haproxy/maintenance/server_state", body);
  if (answer.status === "ok") return;
  throw new SiteError(
    `HAProxy did not set ${server} to ${state}: ${answer.message ?? "it gave no reason"}`,
    "Look at Services: HAProxy: Maintenance on the firewall, and try again.",
  );
}
