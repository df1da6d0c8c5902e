/** The plugin's actions that go to the running HAProxy through its socket, and change nothing that is saved. */
import type { Daemon, Haproxy, HealthCheck } from "../daemons";
import type { Call, Route } from "./api";

type Passes = (check: HealthCheck) => boolean;

/** A real program that offers its socket has the last word. */
export function haproxySocketRoutes(haproxy: Haproxy, memberHealth: Passes, real?: Daemon): Route[] {
  async function setState({ post, body }: Call): Promise<object> {
    if (!post) return { status: "unavailable", message: "only accept POST Requests." };
    const [backend = "", server = "", state = ""] = [body.backend, body.server, body.state].map(String);
    const simulated = haproxy.running ? haproxy.setState(backend, server, state) : "Could not open socket";
    const message = ((await real?.ask?.(`set server ${backend}/${server} state ${state}`)) ?? simulated).trim();
    return message ? { status: "error", message } : { status: "ok" };
  }
  return [
    { path: "haproxy/maintenance/server_state", run: setState },
    {
      path: "haproxy/statistics/counters",
      run: () => real?.ask?.("show stat").then(parseCounters) ?? simulateCounters(haproxy, memberHealth),
    },
  ];
}

function parseCounters(csv: string): unknown[] {
  const [header = [], ...rows] = csv
    .replace(/^# /, "")
    .split("\n")
    .map((line) => line.split(","));
  return rows.map((row) => (row.length > 1 ? Object.fromEntries(header.map((name, at) => [name, row[at]])) : [null]));
}

function simulateCounters(haproxy: Haproxy, memberHealth: Passes): unknown[] | undefined {
  if (!haproxy.running) return undefined;
  const row = (pxname: string, svname: string, status: string, rest: object): object => ({
    pxname,
    svname,
    status,
    id: `${pxname}/${svname}`,
    ...rest,
  });
  const backends = haproxy.backends(memberHealth).flatMap(({ name, mode, members }) => [
    ...members.map(({ ip, port, backup, ...member }) =>
      row(name, member.name, member.status, { type: "2", mode, addr: `${ip}:${port}`, bck: backup ? "1" : "0" }),
    ),
    row(name, "BACKEND", members.some(({ status }) => /UP|no check/.test(status)) ? "UP" : "DOWN", {
      type: "1",
      mode,
    }),
  ]);
  const frontends = haproxy.frontends.map(({ name, mode }) => row(name, "FRONTEND", "OPEN", { type: "0", mode }));
  // The blank lines that end HAProxy's CSV come through as rows of their own.
  return [...frontends, ...backends, [null], [null]];
}
