import { randomBytes } from "node:crypto";
import { SiteError } from "../../../../model/errors";
import { sha256 } from "../../../../model/hash";
import { valueAt } from "../../../../model/json";
import { AccessError, resolveEndpoint, explainFailure, fromEnvironment } from "../../../../net/credentials";
import { type Call, HttpClient, type Reply, parseJsonBody } from "../../../../net/http";
import { pollOften, retrying } from "../../../../net/retry";
import { readNamedFile } from "../../../../project/local-files";
import type { PendingOption } from "../../pending";
import type { VmConfig } from "../../vm-changes";

export interface ProxmoxSettings {
  readonly endpoint?: string | null;
  readonly caFile?: string | null;
  /** Only `init` pins a certificate, until it has fetched the authority. */
  readonly fingerprint?: string;
  readonly insecure?: boolean | null;
  /** With this time limit, every call is one short try. The checks use it. */
  readonly impatientMs?: number;
}

/** A summary is one row of /cluster/resources. */
export interface VmSummary {
  readonly vmid: number;
  readonly node: string;
  readonly type: string;
  readonly name?: string;
  readonly status: string;
  readonly maxmem?: number;
  /** Only a VM under HA has this. */
  readonly hastate?: string;
  /** This is in seconds. */
  readonly uptime?: number;
}

export interface Shutdown {
  /** The guest may take this long to shut down. @default - ten minutes */
  readonly limitMs?: number;
  readonly force?: boolean;
  readonly signal?: AbortSignal;
}

export const vmPath = ({ node, type, vmid }: VmSummary): string => `/nodes/${node}/${type}/${vmid}`;

const TOKEN_REMEDY = "Export PROXMOX_VE_API_TOKEN as user@realm!id=secret, from Datacenter: Permissions: API Tokens.";
const TASK_LIMIT_MS = 300_000;
const SHUTDOWN_LIMIT_MS = 600_000;
const FORM = { "content-type": "application/x-www-form-urlencoded" };

/** This client makes the few Proxmox calls that bpg/proxmox does not make for us. */
export class ProxmoxClient {
  readonly endpoint: URL;
  private readonly http: HttpClient;

  constructor(
    private readonly settings: ProxmoxSettings,
    projectDir = process.cwd(),
  ) {
    this.endpoint = resolveEndpoint(settings.endpoint, "PROXMOX_VE_ENDPOINT", "proxmox.endpoint");
    const insecure = settings.insecure || /^(true|1)$/i.test(process.env.PROXMOX_VE_INSECURE ?? "");
    const ca = settings.caFile ? readNamedFile("proxmox.caFile", settings.caFile, projectDir) : undefined;
    this.http = new HttpClient(this.endpoint, { trust: { ca, fingerprint: settings.fingerprint, insecure } });
  }

  async get<T>(path: string, call: Call = {}): Promise<T> {
    const headers = {
      authorization: `PVEAPIToken=${fromEnvironment("PROXMOX_VE_API_TOKEN", TOKEN_REMEDY)}`,
      ...call.headers,
    };
    const send = (): Promise<Reply> =>
      this.http.send(`/api2/json${path}`, { timeoutMs: this.settings.impatientMs, ...call, headers });
    const isMissing = ({ reason }: Reply): boolean => /does not exist|no such/i.test(reason);
    // These methods start a task, so they are not retried: a second task would run alongside the first.
    const startsTask = call.method === "POST" || call.method === "DELETE";
    const reply = await (
      this.settings.impatientMs || startsTask
        ? send()
        : retrying(send, (each) => each.status >= 500 && !isMissing(each))
    ).catch((error: unknown) => {
      const remedy = (): string =>
        "Copy /etc/pve/pve-root-ca.pem from a Proxmox host, and set proxmox.caFile to the copy. The endpoint must use the host's own name or address, since its certificate names no other.";
      throw explainFailure(error, "Proxmox", this.endpoint, remedy);
    });
    const body = parseJsonBody(reply);
    if (reply.status === 200 && body !== undefined) return valueAt(body, "data") as T;
    if (reply.status === 401)
      throw new AccessError("credentials", `Proxmox at ${this.endpoint.origin} refused the API token.`, TOKEN_REMEDY);
    if (reply.status === 403)
      throw new AccessError(
        "privilege",
        `Proxmox refused ${path}: ${reply.reason}.`,
        "Grant that privilege to the token and to its user.",
      );
    const details = valueAt(body, "errors");
    const summary = `Proxmox answered ${path} with ${reply.status} ${reply.reason}${details ? ` ${JSON.stringify(details)}` : ""}.`;
    throw new AccessError(
      isMissing(reply) ? "missing" : "failed",
      summary,
      "Check proxmox.endpoint, and the host's task log.",
    );
  }

  send<T>(method: "POST" | "PUT", path: string, form: Readonly<Record<string, string>>): Promise<T> {
    return this.get(path, { method, headers: FORM, body: Buffer.from(new URLSearchParams(form).toString()) });
  }

  vms(): Promise<VmSummary[]> {
    return this.get("/cluster/resources?type=vm");
  }

  /** Unlike the list of all VMs, a host's own list shows the present. */
  async vmsOn(node: string): Promise<VmSummary[]> {
    const rows = await this.get<Omit<VmSummary, "node" | "type">[]>(`/nodes/${node}/qemu`);
    return rows.map((row) => ({ ...row, vmid: Number(row.vmid), node, type: "qemu" }));
  }

  config(vm: VmSummary): Promise<VmConfig> {
    return this.get(`${vmPath(vm)}/config`);
  }

  pending(vm: VmSummary): Promise<PendingOption[]> {
    return this.get(`${vmPath(vm)}/pending`);
  }

  /** Only a running VM has a `pid`, and each start gives it another. */
  status(vm: VmSummary): Promise<{ status: string; uptime?: number; pid?: number; ha?: { managed?: number } }> {
    return this.get(`${vmPath(vm)}/status/current`);
  }

  /** The VM itself is asked, since the list of VMs lags by some seconds. */
  async isRunning(vm: VmSummary): Promise<boolean> {
    return (await this.status(vm)).status === "running";
  }

  /** Does nothing to a VM that runs. Changes that were pending take effect. */
  async start(vm: VmSummary, signal?: AbortSignal): Promise<void> {
    await this.setPower(vm, "start", {}, TASK_LIMIT_MS, signal);
  }

  /**
   * Presses the power button and waits until the VM is off. Does nothing to a VM that is off.
   * A guest that outlasts the limit is an error, unless `force` lets Proxmox cut its power then. HA always does.
   */
  async shutDown(vm: VmSummary, { limitMs = SHUTDOWN_LIMIT_MS, force, signal }: Shutdown = {}): Promise<void> {
    const form = { timeout: String(Math.ceil(limitMs / 1000)), forceStop: force ? "1" : "0" };
    await this.setPower(vm, "shutdown", form, limitMs + TASK_LIMIT_MS, signal);
  }

  /** The task of an interrupted run goes on. It holds the VM's lock, and could undo what a later task does. */
  async awaitPowerTasks({ node, vmid }: VmSummary, limitMs = SHUTDOWN_LIMIT_MS, signal?: AbortSignal): Promise<void> {
    const active = await this.get<{ upid: string; type: string }[]>(`/nodes/${node}/tasks?source=active&vmid=${vmid}`);
    // Whether it succeeded shows in the VM's status.
    for (const { upid } of active.filter(({ type }) => /^qm(start|stop|shutdown|reboot)$/.test(type)))
      await this.finish(upid, limitMs, signal).catch(() => undefined);
  }

  /** Empties those drives of a VM that hold this ISO. */
  async eject(vmId: number, volumeId: string): Promise<void> {
    const vm = (await this.vms()).find(({ vmid }) => vmid === vmId);
    if (!vm) return;
    const drives = Object.entries(await this.config(vm)).filter(
      ([slot, drive]) => /^(ide|sata|scsi)\d+$/.test(slot) && String(drive).split(",")[0] === volumeId,
    );
    if (drives.length === 0) return;
    await this.send(
      "PUT",
      `${vmPath(vm)}/config`,
      Object.fromEntries(drives.map(([slot]) => [slot, "none,media=cdrom"])),
    );
  }

  async isoIds(node: string, datastore: string): Promise<string[]> {
    const volumes = await this.get<{ volid: string }[]>(`/nodes/${node}/storage/${datastore}/content?content=iso`);
    return volumes.map(({ volid }) => volid);
  }

  /** Overwrites a file of that name. */
  async uploadIso(node: string, datastore: string, fileName: string, iso: Buffer): Promise<void> {
    const boundary = randomBytes(16).toString("hex");
    const part = (name: string, more = ""): string =>
      `--${boundary}\r\nContent-Disposition: form-data; name="${name}"${more}\r\n\r\n`;
    // Proxmox reads the fields in exactly this order.
    const fields = Object.entries({ content: "iso", "checksum-algorithm": "sha256", checksum: sha256(iso) }).map(
      ([name, value]) => `${part(name)}${value}\r\n`,
    );
    const head =
      fields.join("") + part("filename", `; filename="${fileName}"\r\nContent-Type: application/octet-stream`);
    const body = Buffer.concat([Buffer.from(head), iso, Buffer.from(`\r\n--${boundary}--\r\n`)]);
    const headers = { "content-type": `multipart/form-data; boundary=${boundary}` };
    await this.finish(await this.get(`/nodes/${node}/storage/${datastore}/upload`, { method: "POST", headers, body }));
  }

  async deleteIso(node: string, datastore: string, volumeId: string): Promise<void> {
    if (!(await this.isoIds(node, datastore)).includes(volumeId)) return;
    await this.finish(
      await this.get(`/nodes/${node}/storage/${datastore}/content/${encodeURIComponent(volumeId)}`, {
        method: "DELETE",
      }),
    );
  }

  /** For a VM under HA, a task only files a request. HA carries it out some seconds later, perhaps on another host. */
  private async awaitHa(
    { vmid }: VmSummary,
    action: "start" | "shutdown",
    limitMs: number,
    signal?: AbortSignal,
  ): Promise<void> {
    const isDone = async (): Promise<true | undefined> => {
      const vm = (await this.vms()).find((each) => each.vmid === vmid);
      const isRunning = vm && (await this.isRunning(vm).catch(() => undefined));
      return isRunning === (action === "start") || undefined;
    };
    if (await pollOften(isDone, limitMs, signal)) return;
    signal?.throwIfAborted();
    throw new SiteError(
      `Proxmox HA did not ${action === "start" ? "start" : "shut down"} VM ${vmid} in ${Math.round(limitMs / 60_000)} minutes.`,
      "See its state under Datacenter: HA.",
    );
  }

  private async setPower(
    vm: VmSummary,
    action: "start" | "shutdown",
    form: Record<string, string>,
    limitMs: number,
    signal?: AbortSignal,
  ): Promise<void> {
    const isDone = async (): Promise<boolean> => (await this.isRunning(vm)) === (action === "start");
    await this.awaitPowerTasks(vm, limitMs, signal);
    if (await isDone()) return;
    signal?.throwIfAborted();
    try {
      const upid = await this.send<string>("POST", `${vmPath(vm)}/status/${action}`, form);
      await this.finish(upid, limitMs, signal);
      if (/:ha(start|stop):/.test(upid)) await this.awaitHa(vm, action, limitMs, signal);
    } catch (error) {
      // The reply may have been lost, or the task of an interrupted run may have got there first.
      if (error instanceof AccessError && error.kind === "unreachable") await this.awaitPowerTasks(vm, limitMs, signal);
      if (!(await isDone().catch(() => false))) throw error;
    }
  }

  /** Waits for a task, and throws if it fails. */
  async finish(upid: string | null, limitMs = TASK_LIMIT_MS, signal?: AbortSignal): Promise<void> {
    if (!upid) return;
    const path = `/nodes/${upid.split(":")[1]}/tasks/${encodeURIComponent(upid)}/status`;
    const ask = async (): Promise<string | undefined> => (await this.get<{ exitstatus?: string }>(path)).exitstatus;
    const outcome = await pollOften(ask, limitMs, signal);
    if (!outcome) signal?.throwIfAborted();
    if (!outcome || !/^(OK|WARNINGS)/.test(outcome))
      throw new SiteError(
        `A Proxmox task failed: ${outcome ?? `it did not end in ${Math.round(limitMs / 60_000)} minutes`}.`,
        `Read the log of ${upid} on Proxmox.`,
      );
  }
}
