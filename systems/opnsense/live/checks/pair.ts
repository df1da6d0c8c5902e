/** These checks find a CARP pair that the site does not declare, or that could not take a change or a failover. */
import { type Check, CannotTell, NotYet, type Problem, fault, refusal, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import { SiteError } from "../../../../model/errors";
import type { Topology } from "../../../../model/topology";
import { isDenied } from "../../../../net/credentials";
import { type Mark, SHARED, markOn } from "../../ownership";
import {
  type CarpRole,
  type PairFault,
  findMismatches,
  findMissingGroup,
  findRole,
  findUnbindable,
  findWrongRoles,
  hasAddress,
  isShared,
} from "../../pair";
import { haproxyPrefix, listServices, ownerMark } from "../../site";
import { type SyncSettings, describeCarried, describeDeleted, findSyncFaults, listChangedFields } from "../../sync";
import { TABLES, type Table } from "../../tables";
import { requireAccess } from "../client/access";
import { readMembers } from "../client/members";
import { type Pair, type SyncPreview, isDown, previewSync, readSides, readSyncSettings } from "../client/pair";
import { DAEMON_NAMES, readInterfaces, readServiceStatus } from "../client/system";
import { readRows } from "../client/tables";
import {
  balances,
  firewall,
  interfaces,
  listDaemons,
  opnsenseSettings,
  peerFirewall,
  rowsIfPermitted,
} from "./questions";

const isPair = ({ site }: Topology): boolean => site.opnsense?.peer !== undefined;
const toError = (found: PairFault): Problem => refusal(found.path, found);

const isOurs = ({ topology }: Survey, mark?: Mark): boolean =>
  mark !== undefined && (mark.owner === SHARED || mark.owner.startsWith(ownerMark(topology.domain, "")));

async function peerAccess(survey: Survey): Promise<void> {
  await requireAccess(survey.ask(peerFirewall), listServices(survey.topology));
}

async function pair(survey: Survey): Promise<Pair> {
  const [primary] = await Promise.all([survey.ask(firewall), survey.ask(peerAccess)]);
  const { vhid } = opnsenseSettings(survey);
  return { primary, peer: survey.ask(peerFirewall), vhid, services: listServices(survey.topology) };
}

async function syncSettings(survey: Survey): Promise<SyncSettings> {
  return readSyncSettings(await survey.ask(firewall));
}

async function syncPreview(survey: Survey): Promise<SyncPreview> {
  const [both, settings] = await Promise.all([survey.ask(pair), survey.ask(syncSettings)]);
  return previewSync(both, settings, (mark) => isOurs(survey, mark));
}

/** Each resource refuses these faults by itself, before its first write. */
const onPairs = (findProblems: Check["findProblems"]): Check => ({
  gates: ["resource"],
  applies: isPair,
  findProblems,
});

const carpPair: Check = {
  gates: ["surroundings"],
  applies: (topology) => !isPair(topology),
  async *findProblems(survey) {
    const [all, vips] = await Promise.all([survey.ask(interfaces), rowsIfPermitted(survey, TABLES.vip)]);
    const groups = [
      ...all.flatMap(({ identifier, carp }) => carp.map(({ address, vhid }) => ({ identifier, address, vhid }))),
      // While CARP is disabled for maintenance, its addresses are saved but not on the interfaces.
      ...vips
        .filter(({ mode }) => mode === "carp")
        .map((row) => ({ identifier: row.interface, address: row.network, vhid: row.vhid })),
    ];
    if (groups.length === 0) return;
    const shared = [...new Set(groups.map(({ address, identifier }) => `${address} on ${identifier}`))];
    const onInterface = opnsenseSettings(survey).interface;
    const vhid = groups.find(({ identifier }) => identifier === onInterface)?.vhid ?? `a CARP group on ${onInterface}`;
    yield fault(
      "opnsense.peer",
      `OPNsense is one of a CARP pair, and the site names no opnsense.peer: it shares ${listed(shared)}.`,
      `Set opnsense.peer.endpoint to the other firewall, and opnsense.vhid to ${vhid}. ` +
        "A deploy otherwise writes to one firewall, and the cluster is cut off at a failover. " +
        "If you accept that, or there is no second firewall, add carp-pair to skipChecks.",
    );
  },
};

const peerUnreachable = onPairs(async function* (survey) {
  try {
    await survey.ask(peerAccess);
  } catch (error) {
    if (!(error instanceof SiteError)) throw error;
    yield refusal("opnsense.peer", error);
  }
});

const carpGroup = onPairs(async function* (survey) {
  const { interface: onInterface, vhid } = opnsenseSettings(survey);
  const vips = vhid && balances(survey.topology) && (await readRows(await survey.ask(firewall), TABLES.vip));
  const missing = vips && findMissingGroup(vips, onInterface, vhid);
  if (missing) yield toError(missing);
  yield* [...findMismatches(await readSides(await survey.ask(pair)))].map(toError);
});

const wrongSyncSettings = onPairs(async function* (survey) {
  const both = await survey.ask(pair);
  const { peer } = await readSides(both);
  try {
    yield* [...findSyncFaults(await survey.ask(syncSettings), peer, both.services)].map(toError);
  } catch (error) {
    if (!isDenied(error)) throw error;
    yield refusal("opnsense", error);
  }
});

const notMaster = onPairs(async function* (survey) {
  yield* [...findWrongRoles(await readSides(await survey.ask(pair)))].map(toError);
});

const peerCannotBind = onPairs(async function* (survey) {
  if (!balances(survey.topology)) throw new NotYet();
  const both = await survey.ask(pair);
  const frontends = await readRows(both.primary, TABLES.frontend);
  const others = frontends.filter((row) => !isOurs(survey, markOn(TABLES.frontend, row)));
  yield* [...findUnbindable(await readSides(both), others)].map(toError);
});

const syncDeletes = onPairs(async function* (survey) {
  const { deleted, unchecked } = await survey.ask(syncPreview);
  if (deleted.length > 0) yield toError(describeDeleted(deleted));
  if (unchecked.length > 0) throw new CannotTell(`The sync also copies ${listed(unchecked)}, which was not compared.`);
});

const syncCarries = onPairs(async function* (survey) {
  const { carried } = await survey.ask(syncPreview);
  if (carried.length === 0) return;
  const { path, summary, remedy } = describeCarried(carried);
  yield risk(path, summary, remedy);
});

const SERVICE_TABLES: Readonly<Record<string, readonly Table[]>> = {
  unbound: [TABLES.override],
  dnsmasq: [TABLES.host, TABLES.option, TABLES.boot],
  kea: [TABLES.keaReservation],
  haproxy: [TABLES.healthCheck, TABLES.server, TABLES.backend, TABLES.frontend],
  vip: [TABLES.vip],
  filter: [TABLES.rule],
};

/** These fields describe the firewall that lists an object, and not the object. */
const LOCAL_FIELDS = ["advskew", "vhid_txt", "sort_order", "prio_group"];

async function listLaggingObjects(survey: Survey, { primary, peer }: Pair, table: Table): Promise<string[]> {
  const [ours, theirs] = await Promise.all([readRows(primary, table), readRows(peer, table)]);
  return ours.flatMap((row) => {
    const mark = markOn(table, row);
    if (!mark || !isOurs(survey, mark)) return [];
    const copy = theirs.find(({ uuid }) => uuid === row.uuid);
    const isSame = copy && listChangedFields(row, copy).every((field) => LOCAL_FIELDS.includes(field));
    return isSame ? [] : [`the ${table.label} ${table === TABLES.vip ? row.subnet : mark.key}`];
  });
}

const peerDiffers = onPairs(async function* (survey) {
  const both = await survey.ask(pair);
  const differs = (message: string, fix: string): Problem => risk("opnsense.peer", message, fix);
  const tables = both.services.flatMap((service) => SERVICE_TABLES[service] ?? []);
  const lagging = (await Promise.all(tables.map((table) => listLaggingObjects(survey, both, table)))).flat();
  if (lagging.length > 0)
    yield differs(
      `The peer lacks ${listed(lagging)}, or has another version.`,
      "Deploy, which brings the peer in step.",
    );
  for (const daemon of listDaemons(survey.topology)) {
    const [ours, theirs] = await Promise.all([both.primary, both.peer].map((each) => readServiceStatus(each, daemon)));
    if (ours === "running" && theirs !== "running")
      yield differs(`${DAEMON_NAMES[daemon]} is ${theirs} on the peer.`, "Deploy, which starts it there.");
  }
  if (!balances(survey.topology)) return;
  const listDrained = async (client: Pair["peer"]): Promise<string[]> =>
    (await readMembers(client, haproxyPrefix(survey.topology.domain)))
      .filter(({ status }) => status.startsWith("DRAIN"))
      .map(({ server }) => server);
  const [here, there] = await Promise.all([listDrained(both.primary), listDrained(both.peer)]);
  const uneven = [...here, ...there].filter((server) => here.includes(server) !== there.includes(server));
  if (uneven.length > 0)
    yield differs(
      `HAProxy drains ${listed(uneven)} on one firewall only, as when it was out of reach during a restart.`,
      "Set that to ready under Services: HAProxy: Maintenance.",
    );
});

const gatewayNotShared = onPairs(async function* (survey) {
  const { site, dnsServers } = survey.topology;
  const { primary, peer } = await readSides(await survey.ask(pair));
  for (const ip of new Set([site.network.gateway, ...dnsServers])) {
    const holders = [primary, peer].filter((side) => hasAddress(side.interfaces, ip) && !isShared(side.interfaces, ip));
    const isGateway = ip === site.network.gateway;
    // A node that has several resolvers turns to the next one.
    if (holders.length !== 1 || (!isGateway && dnsServers.length > 1)) continue;
    yield risk(
      isGateway ? "network.gateway" : "network.dnsServers",
      `${ip} is one firewall's own address, so the nodes lose their ${isGateway ? "route" : "resolver"} when it fails.`,
      "Use the pair's CARP address on that network.",
    );
  }
});

export const pairChecks = {
  "carp-pair": carpPair,
  "peer-unreachable": peerUnreachable,
  "carp-group": carpGroup,
  "sync-settings": wrongSyncSettings,
  "not-master": notMaster,
  "peer-cannot-bind": peerCannotBind,
  "sync-deletes": syncDeletes,
  "sync-carries": syncCarries,
  "peer-differs": peerDiffers,
  "gateway-not-shared": gatewayNotShared,
};

export type PairStatus = Readonly<Record<"primary" | "peer", CarpRole | "down" | "unknown">>;

/** Returns undefined for a single firewall. */
export async function readPairStatus(survey: Survey): Promise<PairStatus | undefined> {
  if (!isPair(survey.topology) || listServices(survey.topology).length === 0) return undefined;
  const { vhid } = opnsenseSettings(survey);
  const describe = async (
    connect: (survey: Survey) => Pair["peer"] | Promise<Pair["peer"]>,
  ): Promise<PairStatus["peer"]> => {
    try {
      return findRole(await readInterfaces(await survey.ask(connect)), vhid);
    } catch (error) {
      return isDown(error) ? "down" : "unknown";
    }
  };
  const [primary, peer] = await Promise.all([describe(firewall), describe(peerFirewall)]);
  return { primary, peer };
}
