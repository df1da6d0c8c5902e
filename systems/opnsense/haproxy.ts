import { type State, listPresent } from "../../model/attributes";
import { checked } from "../../model/formats";
import { HEALTH_CHECK } from "../../model/services";
import type { haproxy } from "./attributes";
import { type Design, type Conflict, type View, type Wanted, findRepeat } from "./design";
import { type Row, TABLES, type Table, splitList } from "./tables";

type Balancer = Pick<State<typeof haproxy.attributes>, "name_prefix" | "backends" | "frontends">;
type Frontend = Balancer["frontends"][string];

export function designHaproxy(balancer: Balancer, view: View): Design {
  return {
    wanted: [
      ...Object.keys(balancer.backends).flatMap((key) => designBackend(key, balancer, view)),
      ...Object.entries(balancer.frontends).map(([key, frontend]) => designFrontend(key, frontend, balancer, view)),
    ],
    refusal: findRefusal(balancer),
  };
}

function findRefusal({ frontends, backends }: Balancer): Design["refusal"] {
  const orphan = Object.entries(frontends).find(([, { backend }]) => !(backend in backends));
  if (orphan)
    return {
      summary: `The frontend ${orphan[0]} names the unknown backend ${orphan[1].backend}.`,
      remedy: "Declare that backend in the same resource.",
    };
  // With two frontends on one address and port, HAProxy would start and give each connection to either.
  const pair = findRepeat(Object.entries(frontends), ([, frontend]) => formatBind(frontend));
  return (
    pair && {
      summary: `The frontends ${pair[0][0]} and ${pair[1][0]} both listen on ${formatBind(pair[0][1])}.`,
      remedy: "Give each its own address or port.",
    }
  );
}

export function haproxyName({ name_prefix }: Pick<Balancer, "name_prefix">, key: string): string {
  return checked("name", (name_prefix ?? "") + key, "A name in HAProxy");
}

const formatBind = ({ ip, port }: Frontend): string =>
  `${checked("address", ip, "A frontend's address")}:${checked("port", port, "A frontend's port")}`;

/** A listener with rules or further addresses also serves something else, so it is never adopted. */
const isSameFrontend = (row: Row, frontend: Frontend): boolean =>
  row.bind === formatBind(frontend) && !row.linkedActions;

/** OPNsense lets two objects have one name, and HAProxy then refuses the whole file. */
function findNameConflicts(table: Table, name: string, view: View): Conflict[] {
  return view
    .others(table)
    .filter((row) => row.name === name && row.enabled === "1")
    .map((row) => ({ table, row, conflict: `${name} has the name that ours needs` }));
}

function designFrontend(key: string, frontend: Frontend, balancer: Balancer, view: View): Wanted {
  // HAProxy 3.3 refuses a frontend that has a backend's name.
  const [name, bind] = [haproxyName(balancer, key in balancer.backends ? `${key}-in` : key), formatBind(frontend)];
  const sources = frontend.allow_from?.map((cidr) => checked("cidr", cidr, `allowFrom of ${key}`));
  const listeners = view
    .others(TABLES.frontend)
    .filter((row) => row.enabled === "1" && splitList(row.bind).includes(bind));
  return {
    table: TABLES.frontend,
    key,
    entry: `frontend ${key}`,
    fields: (uuidOf) => ({
      enabled: "1",
      name,
      bind,
      mode: "tcp",
      defaultBackend: uuidOf(TABLES.backend, frontend.backend),
      ssl_enabled: "0",
      // The plugin of 25.7 has a default here that it refuses itself.
      ssl_clientAuthVerify: "none",
      tuning_timeoutClient: checked("duration", frontend.idle_timeout, `idleTimeout of ${key}`),
      customOptions: sources ? `tcp-request connection reject unless { src ${sources.join(" ")} }` : "",
    }),
    possibleConflicts: [
      ...findNameConflicts(TABLES.frontend, name, view),
      ...listeners.map((row) => ({
        table: TABLES.frontend,
        row,
        conflict: `${row.name} listens on ${bind}`,
        matches: isSameFrontend(row, frontend),
      })),
    ],
  };
}

function designBackend(key: string, balancer: Balancer, view: View): Wanted[] {
  const backend = balancer.backends[key];
  if (!backend) return [];
  const name = haproxyName(balancer, key);
  const { path, tls, port: checkPort } = backend.check;

  // The pool behind a matching listener can be adopted, with those of its servers and monitors that nothing else uses.
  const listeners = view
    .others(TABLES.frontend)
    .filter((row) =>
      Object.values(balancer.frontends).some((ours) => ours.backend === key && isSameFrontend(row, ours)),
    );
  const isExclusive = (pool: Row): boolean =>
    !pool.linkedActions &&
    view.rows(TABLES.frontend).every((row) => row.defaultBackend !== pool.uuid || listeners.includes(row));
  const pool = view
    .others(TABLES.backend)
    .find((row) => listeners.some(({ defaultBackend }) => defaultBackend === row.uuid) && isExclusive(row));
  const partsOfPool = (table: Table, field: string): Conflict[] =>
    (pool ? view.others(table) : [])
      .filter((row) =>
        view.rows(TABLES.backend).every((each) => splitList(each[field]).includes(row.uuid) === (each === pool)),
      )
      .map((row) => ({ table, row, matches: true }));
  const poolServers = partsOfPool(TABLES.server, "linkedServers");

  const check: Wanted = {
    table: TABLES.healthCheck,
    key,
    entry: `backend ${key}`,
    fields: () => ({
      name: name.replaceAll(".", "-"),
      type: path ? "http" : "tcp",
      interval: `${HEALTH_CHECK.intervalSeconds}s`,
      ssl: tls ? "ssl" : "nossl",
      checkport: checkPort === null ? "" : checked("port", checkPort, `The check port of ${key}`),
      http_method: "get",
      http_uri: checked("urlPath", path ?? "/", `The check path of ${key}`),
      http_version: "http10",
      http_expressionEnabled: "0",
      tcp_enabled: "0",
    }),
    possibleConflicts: partsOfPool(TABLES.healthCheck, "healthCheck"),
  };
  const servers = listPresent(backend.servers).map(([server, { ip, port, backup }]): Wanted => ({
    table: TABLES.server,
    key: `${key}/${server}`,
    entry: `server ${key}/${server}`,
    fields: () => ({
      enabled: "1",
      name: haproxyName(balancer, `${key}-${server}`),
      address: checked("address", ip, `The address of ${server}`),
      port: checked("port", port, `The port of ${server}`),
      checkport: "",
      mode: backup ? "backup" : "active",
      ssl: "0",
      // This field also applies to a TLS check, and the firewall does not know the cluster's authority.
      sslVerify: "0",
      // The global "Verify SSL Server Certificates" overrides sslVerify, but not this option at the end of the server's
      // line.
      advanced: tls ? "verify none" : "",
    }),
    possibleConflicts: poolServers.filter(({ row }) => row.address === ip),
  }));
  const self: Wanted = {
    table: TABLES.backend,
    key,
    entry: `backend ${key}`,
    fields: (uuidOf) => ({
      enabled: "1",
      name,
      mode: "tcp",
      algorithm: backend.balance,
      proxyProtocol: "",
      linkedServers: servers.map((server) => uuidOf(TABLES.server, server.key)).join(","),
      healthCheckEnabled: "1",
      healthCheck: uuidOf(TABLES.healthCheck, key),
      healthCheckFall: String(HEALTH_CHECK.fall),
      healthCheckRise: String(HEALTH_CHECK.rise),
      checkInterval: "",
      // By default clients stick to one member for half an hour.
      persistence: "",
      stickiness_pattern: "",
      tuning_timeoutConnect: "10s",
      tuning_timeoutServer: checked("duration", backend.idle_timeout, `idleTimeout of ${key}`),
      customOptions: "",
    }),
    possibleConflicts: [
      ...findNameConflicts(TABLES.backend, name, view),
      ...(pool ? [{ table: TABLES.backend, row: pool, matches: true }] : []),
    ],
  };
  return [check, ...servers, self];
}
