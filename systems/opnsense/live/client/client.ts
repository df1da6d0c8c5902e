import { SiteError } from "../../../../model/errors";
import { valueAt } from "../../../../model/json";
import { AccessError, resolveEndpoint, explainFailure, fromEnvironment } from "../../../../net/credentials";
import { HttpClient, type Reply, parseJsonBody } from "../../../../net/http";
import { retrying } from "../../../../net/retry";
import { readNamedFile } from "../../../../project/local-files";

export interface OpnsenseSettings {
  readonly endpoint?: string | null;
  readonly caFile?: string | null;
  readonly fingerprint?: string | null;
  readonly insecure?: boolean | null;
  /** With this time limit, every call is one short try. The checks use it. */
  readonly impatientMs?: number;
  /** If this is true, the settings are those of `opnsense.peer`. */
  readonly isPeer?: boolean;
}

/** Each part of the API needs this privilege, named as the GUI names it. */
const PRIVILEGES: Readonly<Record<string, string>> = {
  "unbound/": "Services: Unbound",
  "haproxy/": "Services: HAProxy",
  "dnsmasq/": "Services: Dnsmasq DNS/DHCP: Settings",
  "kea/": "Services: DHCP: Kea(v4)",
  "interfaces/vip_settings/": "Interfaces: Virtual IPs: Settings",
  "interfaces/overview/": "Status: Interfaces",
  "firewall/filter/": "Firewall: Rules [new] (before 26.1, Firewall: Automation: Filter)",
  "core/hasync/": "System: High Availability",
  "core/hasync_status/": "Status: HA backup",
  "diagnostics/system/": "Lobby: Dashboard",
  "diagnostics/interface/get_arp": "Diagnostics: ARP Table",
  "diagnostics/interface/": "Diagnostics: Netstat",
};

/** Messages name a firewall, its key in the site and its variables like this. */
const NAMES = {
  primary: { title: "OPNsense", key: "opnsense", variables: "OPNSENSE" },
  peer: { title: "OPNsense's peer", key: "opnsense.peer", variables: "OPNSENSE_PEER" },
} as const;

/** This client calls OPNsense's API. Every call that this project makes is safe to repeat. */
export class OpnsenseClient {
  readonly endpoint: URL;
  readonly isPeer: boolean;
  private readonly names: (typeof NAMES)[keyof typeof NAMES];
  private readonly http: HttpClient;
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(
    private readonly settings: OpnsenseSettings,
    projectDir: string,
  ) {
    const { endpoint, caFile, fingerprint, insecure } = settings;
    this.isPeer = settings.isPeer === true;
    const { key, variables } = (this.names = this.isPeer ? NAMES.peer : NAMES.primary);
    this.endpoint = resolveEndpoint(endpoint, `${variables}_URI`, `${key}.endpoint`);
    const ca = caFile ? readNamedFile(`${key}.caFile`, caFile, projectDir) : undefined;
    this.http = new HttpClient(this.endpoint, {
      trust: { ca, fingerprint: fingerprint ?? undefined, insecure: insecure ?? false },
    });
  }

  /** Reads and caches an answer until the next write, so that a plan's requests do not grow with the site. */
  read<T>(path: string, body?: object): Promise<T> {
    const key = path + JSON.stringify(body);
    const answer = this.answers.get(key) ?? this.call(path, body);
    this.answers.set(key, answer);
    return answer as Promise<T>;
  }

  forget(): void {
    this.answers.clear();
  }

  async write<T>(path: string, body: object = {}): Promise<T> {
    try {
      return await this.call<T>(path, body);
    } finally {
      this.forget();
    }
  }

  /** Sends a POST if there is a body, and a GET otherwise. */
  async call<T>(path: string, body?: object): Promise<T> {
    const { title, key } = this.names;
    const login = `${this.readCredential("KEY")}:${this.readCredential("SECRET")}`;
    const send = (): Promise<Reply> =>
      this.http.send(`/api/${path}`, {
        method: body ? "POST" : "GET",
        // OPNsense refuses a content type without a body, on GET too.
        headers: {
          authorization: `Basic ${Buffer.from(login).toString("base64")}`,
          ...(body && { "content-type": "application/json" }),
        },
        body: body && JSON.stringify(body),
        timeoutMs: this.settings.impatientMs,
      });
    // A 500 with a title is a deliberate refusal, so it is not retried.
    const isTemporary = (reply: Reply): boolean => reply.status >= 500 && !valueAt(parseJsonBody(reply), "errorTitle");
    const reply = await (this.settings.impatientMs ? send() : retrying(send, isTemporary)).catch((error: unknown) => {
      const remedy = (seen: string): string =>
        `Set ${key}.caFile, or compare this with System: Trust: Certificates and set ${key}.fingerprint to it: ${seen}`;
      throw explainFailure(error, title, this.endpoint, remedy);
    });
    const answer = parseJsonBody(reply);
    if (reply.status === 200 && (answer !== undefined || reply.body.length === 0)) return answer as T;
    throw this.refusal(path, reply, answer);
  }

  private get keyRemedy(): string {
    const { variables } = this.names;
    return `Export ${variables}_API_KEY and ${variables}_API_SECRET, from System: Access: Users: API keys.`;
  }

  /** The peer's key defaults to the primary's, since the sync can copy users along with their keys. */
  private readCredential(part: "KEY" | "SECRET"): string {
    const own = `${this.names.variables}_API_${part}`;
    return fromEnvironment(process.env[own]?.trim() ? own : `${NAMES.primary.variables}_API_${part}`, this.keyRemedy);
  }

  private refusal(path: string, { status, reason }: Reply, answer: unknown): SiteError {
    const where = `${this.names.title} at ${this.endpoint.origin}`;
    if (status === 401)
      return new AccessError("credentials", `${where} refused the API key and secret.`, this.keyRemedy);
    if (status === 403) {
      const privilege =
        Object.entries(PRIVILEGES).find(([prefix]) => path.startsWith(prefix))?.[1] ?? "the one for that page";
      return new AccessError(
        "privilege",
        `The OPNsense API user may not call ${path}${this.isPeer ? " on the peer" : ""}.`,
        `Under System: Access: Users, give it the privilege "${privilege}".`,
      );
    }
    if (status === 404 && answer && path.startsWith("haproxy/")) {
      return new AccessError(
        "missing",
        `${where} has no HAProxy plugin.`,
        "Install os-haproxy under System: Firmware: Plugins (tick community plugins), or set loadBalancer: external.",
      );
    }
    if (answer === undefined && status < 500)
      return new AccessError(
        "failed",
        `${where} answered ${status} ${reason}, and not as OPNsense's API does.`,
        `Check ${this.names.key}.endpoint: it is the address and port of the web GUI.`,
      );
    const said = [valueAt(answer, "errorTitle"), valueAt(answer, "errorMessage")]
      .filter((part) => typeof part === "string")
      .join(" ")
      .replace(/(\s|&lt;br\/&gt;)+/g, " ")
      .trim();
    const remedy = /in use by/i.test(said)
      ? "Someone else's object refers to one of ours. Remove that reference, and deploy again."
      : /readonly/.test(said)
        ? 'Take the privilege "System: Deny config write" away from the API user.'
        : "Read System: Log Files: Backend on the firewall, and deploy again.";
    return new AccessError(
      status === 404 ? "missing" : "failed",
      `${where} answered ${path} with ${status}: ${said || reason}`,
      remedy,
    );
  }
}
