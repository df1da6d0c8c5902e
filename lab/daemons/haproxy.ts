import { backendOf, balances, listens, parseHaproxy, type Proxy, type Server } from "./haproxy-config";
import { Interpreter } from "./interpreter";
import { contains, toNumber } from "./ipv4";
import type { HealthCheck, LoadBalancer, Member } from "./types";

type Passes = (check: HealthCheck) => boolean;

/** The words of HAProxy's own statistics. */
export type MemberStatus = "UP" | "DOWN" | "DRAIN" | "MAINT" | "no check";

export interface BackendStatus {
  readonly name: string;
  readonly mode: string;
  readonly members: (Member & { readonly status: MemberStatus; readonly backup: boolean })[];
}

export class Haproxy extends Interpreter<Proxy[]> implements LoadBalancer {
  private readonly turns = new WeakMap<Proxy, number>();
  /** What was set through the socket. A reload parses new servers, and so forgets it as the real one does. */
  private readonly states = new WeakMap<Server, string>();

  /** @param canBind - whether the host has the address and the port is free; "0.0.0.0" stands for every address */
  constructor(private readonly canBind: (ip: string, port: number) => boolean = () => true) {
    super();
  }

  get frontends(): Pick<Proxy, "name" | "mode" | "binds">[] {
    return (this.config ?? []).filter(listens).map(({ name, mode, binds }) => ({ name, mode, binds }));
  }

  backends(passes: Passes): BackendStatus[] {
    return (this.config ?? []).filter(balances).map((backend) => this.statusOf(backend, passes));
  }

  /** `set server BACKEND/SERVER state STATE`. Returns what HAProxy prints, which is nothing on success. */
  setState(backend: string, server: string, state: string): string {
    const pool = this.config?.filter(balances).find(({ name }) => name === backend);
    const member = pool?.servers.find(({ name }) => name === server);
    if (!member) return pool ? "No such server." : "No such backend.";
    if (!["ready", "drain", "maint"].includes(state))
      return "'set server <srv> state' expects 'ready', 'drain' and 'maint'.";
    this.states.set(member, state);
    return "";
  }

  route(source: string, ip: string, port: number, passes: Passes): Member | undefined {
    const proxies = this.config ?? [];
    const boundTo = (address: string): Proxy | undefined =>
      proxies.find(({ binds }) => binds.some((bind) => bind.ip === address && bind.port === port));
    const frontend = boundTo(ip) ?? boundTo("0.0.0.0");
    if (frontend?.mode !== "tcp" || !admits(frontend, source)) return undefined;
    const backend = backendOf(frontend, proxies);
    if (backend?.mode !== "tcp") return undefined;

    const healthy = this.statusOf(backend, passes).members.filter(
      ({ status }) => status === "UP" || status === "no check",
    );
    const active = healthy.filter(({ backup }) => !backup);
    const turn = this.turns.get(backend) ?? 0;
    this.turns.set(backend, turn + 1);
    const member = active[(backend.balance === "source" ? toNumber(source) : turn) % active.length] ?? healthy[0];
    return member && { name: member.name, ip: member.ip, port: member.port || port };
  }

  protected parse(text: string): Proxy[] {
    return parseHaproxy(text);
  }

  protected override startFault(proxies: Proxy[]): string | undefined {
    const binds = proxies.flatMap((proxy) => proxy.binds);
    if (binds.length === 0)
      return "[ALERT]    (1) : No enabled listener found (check for 'bind' directives) ! Exiting.";
    const refused = binds.find(({ ip, port }) => !this.canBind(ip, port));
    return refused && `[ALERT]    (1) : cannot bind socket for [${refused.ip}:${refused.port}]`;
  }

  private statusOf(backend: Proxy, passes: Passes): BackendStatus {
    const members = backend.servers.map((server) => {
      const { name, ip, port, options } = server;
      const state = this.states.get(server);
      const checked = state === "maint" ? "MAINT" : health(backend, server, passes);
      // A failing check hides the drain.
      const status: MemberStatus = state === "drain" && checked === "UP" ? "DRAIN" : checked;
      return { name, ip, port, backup: options.has("backup"), status };
    });
    return { name: backend.name, mode: backend.mode, members };
  }
}

function admits({ sourceRules }: Proxy, source: string): boolean {
  const rule = sourceRules.find(({ networks, negated }) => networks.some((cidr) => contains(cidr, source)) !== negated);
  return rule?.accept ?? true;
}

function health(backend: Proxy, { ip, port, options }: Server, passes: Passes): MemberStatus {
  if (options.has("disabled")) return "MAINT";
  if (!options.has("check")) return "no check";
  const tls = options.has("check-ssl") || (options.has("ssl") && !options.has("no-check-ssl"));
  // No public authority signs a cluster's certificates.
  if (tls && options.get("verify") !== "none") return "DOWN";
  const http = backend.httpCheck && (backend.httpSend ?? backend.httpCheck);
  return passes({ ip, port: Number(options.get("port") ?? port), tls, ...(http && { http }) }) ? "UP" : "DOWN";
}
