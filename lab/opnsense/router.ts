import { ApiError, type Call, type Reply, type Route } from "./api";
import { isTree } from "./model";
import type { State } from "./state";

export interface User {
  readonly name: string;
  readonly key: string;
  readonly secret: string;
  /** Privilege ids, such as page-services-unbound, page-all or user-config-readonly. */
  readonly privileges: readonly string[];
}

export interface ApiRequest {
  readonly method: string;
  readonly url: string;
  readonly authorization?: string;
  readonly contentType?: string;
  readonly text: string;
}

const overrideActions = ["search", "get", "set", "add", "del"].flatMap((verb) =>
  ["override", "alias"].map((noun) => `unbound/settings/${verb}_host_${noun}/*`),
);

/** No privilege but page-all names diagnostics/interface/get_interface_config. */
const PRIVILEGES: Record<string, string[]> = {
  "page-all": ["*"],
  "page-services-unbound": ["unbound/*"],
  "page-services-dnsresolver-overrides": overrideActions,
  "page-services-haproxy": ["haproxy/*", "diagnostics/log/core/haproxy/*"],
  "page-diagnostics-logs-resolver": ["diagnostics/log/core/resolver/*"],
  "page-diagnostics-logs-dnsmasq": ["diagnostics/log/core/dnsmasq/*"],
  "page-diagnostics-logs-kea": ["diagnostics/log/core/kea/*"],
  "page-services-dnsforwarder": ["dnsmasq/*"],
  "page-dhcp-kea-v4": ["kea/dhcpv4/*", "kea/leases4/*", "kea/service/*"],
  "page-firewall-virtualipaddress-edit": ["interfaces/vip_settings/*"],
  "page-filter-api": ["firewall/filter/*"],
  "page-firewall-nat-portforward-edit": ["firewall/d_nat/*"],
  "page-system-hasync": ["core/hasync/*"],
  "page-status-habackup": ["core/hasync_status/*"],
  "page-status-interfaces": ["interfaces/overview/*"],
  "page-diagnostics-netstat": ["diagnostics/interface/get_socket_statistics*"],
  "page-diagnostics-arptable": ["diagnostics/interface/get_arp*"],
  "page-system-login-logout": ["diagnostics/system/system_information", "diagnostics/system/system_time"],
};

/** Patterns meet the literal URL, and those that name an action are camelCase before 25.7. */
function allows(pattern: string, url: string, state: State): boolean {
  const spelled = pattern
    .split("/")
    .map((part, index) => (index === 2 && !state.since("25.7") ? part.replace(/_(.)/g, upperSecond) : part))
    .join("/");
  return new RegExp(`^/api/${spelled.replace(/\/\*$/, "(/*)?").replaceAll("*", ".*")}$`).test(url);
}

const upperSecond = (pair: string): string => pair.slice(1).toUpperCase();
const fold = (path: string): string => path.replaceAll("_", "").toLowerCase();
const refuse = (status: number, message: string): Reply => ({ status, body: { status, message } });

/** Routes, authenticates, authorizes and parses, in the order of the real front controller. */
export async function dispatch(request: ApiRequest, routes: Route[], users: User[], state: State): Promise<Reply> {
  const [path = "", query] = request.url.split("?");
  const [, prefix, ...parts] = path.split("/");
  const [action, argument = ""] = [fold(parts.slice(0, 3).join("/")), parts[3]];
  const route = routes.find(
    ({ path: known, since, until }) =>
      fold(known) === action && (!since || state.since(since)) && !(until && state.since(until)),
  );
  const found = route ? Boolean(argument) || !route.needsArgument : action.startsWith("unbound/settings/");
  if (prefix !== "api" || !found) return { status: 404, body: { errorMessage: "Endpoint not found" } };

  if (!request.authorization) return { status: 302, body: undefined, location: `/?url=${request.url}` };
  const user = users.find((candidate) => request.authorization === basicAuthorization(candidate));
  if (!user) return refuse(401, "Authentication Failed");
  const patterns = user.privileges.flatMap((privilege) => PRIVILEGES[privilege] ?? []);
  if (!patterns.some((pattern) => allows(pattern, request.url, state))) return refuse(403, "Forbidden");

  const json = /^application\/json(; ?charset=utf-8)?$/i.test(request.contentType ?? "");
  if (json && request.text === "") return refuse(400, "Invalid JSON syntax");
  return run(route, {
    post: request.method === "POST",
    argument,
    body: { ...Object.fromEntries(new URLSearchParams(query)), ...(json && readJson(request.text)) },
    assertWritable() {
      if (!user.privileges.includes("user-config-readonly")) return;
      throw new ApiError(`User ${user.name} denied for write access (user-config-readonly set)`, "General access");
    },
  });
}

export function basicAuthorization({ key, secret }: Pick<User, "key" | "secret">): string {
  return `Basic ${Buffer.from(`${key}:${secret}`).toString("base64")}`;
}

async function run(route: Route | undefined, call: Call): Promise<Reply> {
  try {
    return { status: 200, body: await route?.run(call) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const errorMessage = error.message.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    return {
      status: 500,
      body: { errorMessage, ...(error.title && { errorTitle: error.title, errorLevel: "error" }) },
    };
  }
}

/** Malformed JSON reads as an empty form. */
function readJson(text: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(text);
    return isTree(value) ? value : {};
  } catch {
    return {};
  }
}
