import type { IncomingMessage, ServerResponse } from "node:http";
import { Caller } from "./access";
import { ApiError } from "./errors";
import { haRoutes } from "./ha";
import { findVolume, type Host, storageOf } from "./host";
import { asParameters, readRequest, sendData, sendError } from "./http";
import { mappingRoutes } from "./mappings";
import type { Properties } from "./property-string";
import { type ApiRequest, dispatch } from "./router";
import { clusterRoutes } from "./routes/cluster";
import { migrateRoutes } from "./routes/migrate";
import { nodeRoutes } from "./routes/nodes";
import { poolRoutes } from "./routes/pools";
import { qemuRoutes } from "./routes/qemu";
import { storageRoutes } from "./routes/storage";
import { World } from "./world";

export { SITE_PRIVILEGES } from "./access";
export type { Host, PhysicalDisk, Storage, Volume } from "./host";
export { qcow2Image } from "./qcow2";
export type { CloudInit, Nic, Vm } from "./vm";
export type { ProxmoxProps } from "./world";

const ROUTES = [
  ...clusterRoutes,
  ...migrateRoutes,
  ...nodeRoutes,
  ...qemuRoutes,
  ...storageRoutes,
  ...poolRoutes,
  ...mappingRoutes,
  ...haRoutes,
];

export interface Snapshot {
  readonly vms: Record<number, { host: string; running: boolean; config: Properties }>;
  /** Each as `host/volid`. */
  readonly volumes: string[];
}

/** A simulated Proxmox VE 9 cluster, as its API shows it. */
export class Proxmox extends World {
  /** Every authenticated request that came over HTTP. */
  readonly requests: Omit<ApiRequest, "upload">[] = [];

  /** A listener for a `node:http` or `node:https` server. */
  readonly handle = (message: IncomingMessage, response: ServerResponse): void => {
    this.answer(message).then(
      (data) => sendData(response, data),
      (error: unknown) => sendError(response, error),
    );
  };

  /** Calls the API as root, like someone at the web interface, and waits for the task that it starts. */
  async call(method: string, path: string, parameters: Parameters<typeof asParameters>[0] = {}): Promise<unknown> {
    const data = await dispatch(ROUTES, this, new Caller("root@pam"), {
      method,
      path,
      parameters: asParameters(parameters),
    });
    const task = typeof data === "string" ? this.tasks.get(data) : undefined;
    await task?.run();
    if (task?.failed) throw new ApiError(task.log.join("\n"));
    return data;
  }

  host(name: string): Host {
    const host = this.hosts.get(name);
    if (!host) throw new Error(`The lab has no Proxmox host named ${name}.`);
    return host;
  }

  /** Moves a VM and its disks to another host without stopping it, as HA or a click on Migrate does. */
  migrate(id: number, target: string): void {
    const vm = this.vms.get(id);
    if (!vm) throw new Error(`The lab has no VM ${id}.`);
    const [from, to] = [this.host(vm.host), this.host(target)];
    for (const [name, { volumes }] of from.storages) {
      for (const volume of [...volumes.values()].filter(({ vmId }) => vmId === id)) {
        volumes.delete(volume.volid);
        storageOf(to, name).volumes.set(volume.volid, volume);
      }
    }
    vm.hardware = to;
  }

  /** The bytes of an uploaded or downloaded file, on one host or on any. */
  file(volid: string, host?: string): Buffer | undefined {
    const hosts = host === undefined ? [...this.hosts.values()] : [this.host(host)];
    return hosts.map((each) => findVolume(each, volid)?.data).find(Boolean);
  }

  /** What exists now, as plain data to compare with later. */
  snapshot(): Snapshot {
    const vms = [...this.vms].map(
      ([id, { host, running, upcoming }]) => [id, { host, running, config: upcoming }] as const,
    );
    const volumes = [...this.hosts.values()].flatMap(({ name, storages }) =>
      [...storages.values()].flatMap((storage) => [...storage.volumes.keys()].map((volid) => `${name}/${volid}`)),
    );
    return { vms: Object.fromEntries(vms), volumes: volumes.sort() };
  }

  private async answer(message: IncomingMessage): Promise<unknown> {
    const request = await readRequest(message);
    const { authorization } = message.headers;
    if (!authorization) throw new ApiError("No ticket", 401);
    if (authorization !== `PVEAPIToken=${this.token}`) throw new ApiError("Authentication failed!", 401);
    this.requests.push({ method: request.method, path: request.path, parameters: request.parameters });
    return dispatch(ROUTES, this, new Caller(this.token.replace(/=.*/, ""), this.privileges), request);
  }
}
