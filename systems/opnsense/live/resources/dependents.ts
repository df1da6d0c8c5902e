/** Asks the firewall what depends on the objects that a change takes away. An idle plan asks nothing. */
import { AccessError } from "../../../../net/credentials";
import {
  type Dependents,
  HAPROXY_RULES,
  NAT_RULES,
  type Saved,
  findAddressUsers,
  findLosses,
  findLostAddresses,
  findLostNames,
  findNameUsers,
  findReferrers,
} from "../../dependents";
import type { View } from "../../design";
import { type Mark, markOn } from "../../ownership";
import type { Step } from "../../reconcile";
import { TABLES, type Table } from "../../tables";
import type { OpnsenseClient } from "../client/client";
import { type Socket, listListeners } from "../client/sockets";
import { readRows } from "../client/tables";

export interface Removal {
  readonly client: OpnsenseClient;
  readonly steps: readonly Step[];
  readonly tables: readonly Table[];
  readonly view: View;
  /** Tells whether a mark belongs to a load balancer in the same state, which Terraform changes in the same run. */
  readonly isOwnBalancer: (mark: Mark) => boolean;
}

export async function findDependents(removal: Removal): Promise<Dependents> {
  const { client, steps, tables, view, isOwnBalancer } = removal;
  const unchecked: string[] = [];
  /** A release or plugin that is absent has no such objects. A missing privilege leaves the question open. */
  const optional = <T>(label: string, read: Promise<T[]>): Promise<T[]> =>
    read.catch((error: unknown) => {
      if (!(error instanceof AccessError) || (error.kind !== "privilege" && error.kind !== "missing")) throw error;
      if (error.kind === "privilege") unchecked.push(label);
      return [];
    });
  const load = async (more: readonly Table[]): Promise<Saved[]> => {
    const lists = more.map(async (table) =>
      (await optional(`${table.label}s`, readRows(client, table))).map((row) => ({ table, row })),
    );
    return (await Promise.all(lists)).flat();
  };

  const losesHaproxyObject = tables.includes(TABLES.backend) && findLosses(steps, "name").length > 0;
  const found = findReferrers(steps, [
    ...tables.flatMap((table) => view.others(table).map((row) => ({ table, row }))),
    ...(losesHaproxyObject ? await load(HAPROXY_RULES) : []),
  ]);

  const names = findLostNames(steps);
  if (names.length > 0) found.push(...findNameUsers(names, await load([TABLES.frontend, TABLES.server])));

  for (const ip of findLostAddresses(steps)) {
    const [saved, sockets] = await Promise.all([
      load([TABLES.frontend, TABLES.server, ...NAT_RULES]),
      optional("listening programs", listListeners(client)),
    ]);
    const others = saved.filter(({ table, row }) => {
      const mark = markOn(table, row);
      return !mark || !isOwnBalancer(mark);
    });
    found.push(...findAddressUsers(ip, others), ...findBoundPrograms(ip, sockets));
  }
  return { found, unchecked: unchecked.sort() };
}

/** A program that has the same port on another address too, as ntpd does, binds every address, and is no dependent. */
function findBoundPrograms(ip: string, sockets: readonly Socket[]): string[] {
  const bindsOthers = ({ command, local }: Socket): boolean =>
    sockets.some((each) => each.command === command && each.local?.port === local?.port && each.local?.address !== ip);
  return sockets
    .filter((socket) => socket.local?.address === ip && socket.command && socket.command !== "haproxy")
    .filter((socket) => !bindsOthers(socket))
    .map(({ command, local }) => `The program ${command} listens on port ${local?.port} of our virtual IP ${ip}.`);
}
