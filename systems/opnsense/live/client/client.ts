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
  "diagnostics/system/": "Lobby: Dashboard",
  "diagnostics/interface/get_arp": "Diagnostics: ARP Table",
  "diagnostics/interface/": "Diagnostics: Netstat",
};

const KEY_REMEDY = "Export OPNSENSE_API_KEY and OPNSENSE_API_SECRET, from System: Access: Users: API keys.";

/** This client calls OPNsense's API. Every call that this project makes is safe to repeat. */
export class OpnsenseClient {
  readonly endpoint: URL;
  private readonly http: HttpClient;
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(
    private readonly settings: OpnsenseSettings,
    projectDir: string,
  ) {
    const { endpoint, caFile, fingerprint, insecure } = settings;
    this.endpoint = resolveEndpoint(endpoint, "OPNSENSE_URI", "opnsense.endpoint");
    const ca = caFile ? readNamedFile("opnsense.caFile", caFile, projectDir) : undefined;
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
    const login = `${fromEnvironment("OPNSENSE_API_KEY", KEY_REMEDY)}:${fromEnvironment("OPNSENSE_API_SECRET", KEY_REMEDY)}`;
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
        `Set opnsense.caFile, or compare this with System: Trust: Certificates and set opnsense.fingerprint to it: ${seen}`;
      throw explainFailure(error, "OPNsense", this.endpoint, remedy);
    });
    const answer = parseJsonBody(reply);
    if (reply.status === 200 && (answer !== undefined || reply.body.length === 0)) return answer as T;
    throw this.refusal(path, reply, answer);
  }

  private refusal(path: string, { status, reason }: Reply, answer: unknown): SiteError {
    const where = `OPNsense at ${this.endpoint.origin}`;
    if (status === 401) return new AccessError("credentials", `${where} refused the API key and secret.`, KEY_REMEDY);
    if (status === 403) {
      const privilege =
        Object.entries(PRIVILEGES).find(([prefix]) => path.startsWith(prefix))?.[1] ?? "the one for that page";
      return new AccessError(
        "privilege",
        `The OPNsense API user may not call ${path}.`,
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
        "Check opnsense.endpoint: it is the address and port of the web GUI.",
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
