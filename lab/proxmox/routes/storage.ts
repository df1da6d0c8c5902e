import { posix } from "node:path";
import { errorMessage } from "../../../model/errors";
import { ApiError, badParameter } from "../errors";
import { anything, boolean, integer, matching, oneOf } from "../formats";
import { type Storage, storageOf, usedBytesOf, type Volume } from "../host";
import { digestOf, virtualSizeOf } from "../qcow2";
import { type Call, type Route, route } from "../router";

const STORAGE = "/nodes/{node}/storage/{storage}";
const MAY_SEE = ["Datastore.Audit", "Datastore.AllocateSpace"];
const EXTENSIONS: Readonly<Record<string, RegExp>> = {
  iso: /\.(iso|img)$/i,
  vztmpl: /\.tar(\.(gz|xz|zst|bz2))?$/i,
  import: /\.(ova|qcow2|raw|vmdk)$/,
};
const NEW_FILE = {
  content: oneOf(...Object.keys(EXTENSIONS)),
  "checksum?": anything,
  "checksum-algorithm?": oneOf("md5", "sha1", "sha224", "sha256", "sha384", "sha512"),
};
const SOURCE = { url: matching(/^https?:\/\//), "verify-certificates?": boolean };

function open(call: Call, ...privileges: string[]): Storage {
  call.caller.require(`/storage/${call.segment("storage")}`, ...privileges);
  return storageOf(call.host, call.segment("storage"));
}

/** The volume group or pool behind a storage. */
export const poolOf = (id: string): string => ({ "local-lvm": "pve", "local-zfs": "rpool" })[id] ?? id;

function definitionOf(id: string, { type, content, enabled }: Storage): object {
  const backing = {
    dir: { path: "/var/lib/vz" },
    lvm: { vgname: poolOf(id) },
    lvmthin: { vgname: poolOf(id), thinpool: "data" },
    zfspool: { pool: `${poolOf(id)}/data`, sparse: 1 },
    rbd: { pool: id, shared: 1 },
  };
  return { storage: id, type, content: content.join(","), ...backing[type], disable: enabled ? undefined : 1 };
}

export function statusOf(id: string, storage: Storage): Record<string, string | number> {
  const { type, content } = storage;
  const enabled = Number(storage.enabled);
  const [total, used] = [storage.totalBytes * enabled, usedBytesOf(storage) * enabled];
  const shared = Number(type === "rbd");
  return {
    storage: id,
    type,
    content: content.join(","),
    enabled,
    active: enabled,
    shared,
    total,
    used,
    avail: total - used,
  };
}

function listDefinitions({ world, caller }: Call): object[] {
  const hosts = [...world.hosts.values()];
  const all = new Map(hosts.flatMap(({ storages }) => [...storages]));
  return [...all]
    .filter(([id]) => caller.may(`/storage/${id}`, ...MAY_SEE))
    .map(([id, storage]) => {
      const having = hosts.filter(({ storages }) => storages.has(id)).map(({ name }) => name);
      return { ...definitionOf(id, storage), nodes: having.length < hosts.length ? having.join(",") : undefined };
    });
}

function listStatus({ host, caller, parameters }: Call): object[] {
  const { storage: wanted, content, enabled } = parameters;
  return [...host.storages]
    .filter(([id]) => caller.may(`/storage/${id}`, ...MAY_SEE) && id === (wanted ?? id))
    .filter(([, storage]) => (!content || storage.content.includes(content)) && (enabled !== "1" || storage.enabled))
    .map(([id, storage]) => statusOf(id, storage));
}

function listContent(call: Call): object[] {
  const storage = open(call, ...MAY_SEE);
  const { content: wanted, vmid } = call.parameters;
  return [...storage.volumes.values()]
    .filter(
      ({ content, vmId }) =>
        storage.content.includes(content) && content === (wanted ?? content) && (!vmid || vmId === Number(vmid)),
    )
    .map(({ volid, content, format, sizeBytes, vmId }) => ({ volid, content, format, size: sizeBytes, vmid: vmId }));
}

function volidOf(call: Call): string {
  const volume = call.segment("volume");
  return volume.includes(":") ? volume : `${call.segment("storage")}:${volume}`;
}

function describeVolume(call: Call): object {
  const volume = open(call, ...MAY_SEE).volumes.get(volidOf(call));
  if (!volume) throw new ApiError(`volume_size_info on '${volidOf(call)}' failed`);
  const path = `/storage/${call.segment("storage")}`;
  if (volume.vmId !== undefined && !call.caller.may(path, "Datastore.Allocate")) {
    call.caller.require(path, "Datastore.Audit");
    call.caller.require(`/vms/${volume.vmId}`, "VM.Config.Disk");
  }
  return { path: `/dev/${volume.volid.replace(":", "/")}`, format: volume.format, size: volume.sizeBytes, used: 0 };
}

/** Checks where a new file is to go, and returns the function that puts it there. */
function prepare(call: Call, givenName: string): { volid: string; old?: Volume; store: (data: Buffer) => void } {
  const id = call.segment("storage");
  const storage = open(call, "Datastore.AllocateTemplate");
  const { content = "", checksum, "checksum-algorithm": algorithm } = call.parameters;
  if (Boolean(checksum) !== Boolean(algorithm)) {
    throw badParameter(
      checksum ? "checksum-algorithm" : "checksum",
      "missing property - the checksum and its algorithm require each other",
    );
  }
  if (storage.type !== "dir") throw new ApiError(`can't upload to storage type '${storage.type}'`);
  const name = posix.basename(givenName).replace(/[^\w.-]/g, "_");
  const extension = EXTENSIONS[content]?.exec(name)?.[1];
  if (!EXTENSIONS[content]?.test(name)) throw badParameter("filename", "wrong file extension");
  if (!storage.content.includes(content))
    throw new ApiError(`storage '${id}' is not configured for content-type '${content}'`);
  const volid = `${id}:${content}/${name}`;
  const format = content === "import" ? (extension ?? "raw") : content;
  const store = (data: Buffer): void => {
    const actual = checksumOf(call, data);
    if (actual !== checksum?.toLowerCase())
      throw new ApiError(`checksum mismatch: got '${actual}' != expect '${checksum}'`);
    if (usedBytesOf(storage) + data.length > storage.totalBytes) throw new ApiError("No space left on device");
    virtualSizeOf(format, data);
    storage.volumes.set(volid, { volid, content, format, sizeBytes: data.length, data });
  };
  return { volid, old: storage.volumes.get(volid), store };
}

function checksumOf({ parameters }: Call, data: Buffer): string | undefined {
  const algorithm = parameters["checksum-algorithm"];
  return algorithm && digestOf(algorithm, data);
}

function upload(call: Call): string {
  const file = call.request.upload;
  if (!file) throw badParameter("filename", "property is missing and it is not optional");
  const { store } = prepare(call, file.name);
  return call.fork("imgcopy", "", () => Promise.resolve(file.data).then(store));
}

function requireNetwork({ caller, host }: Call): void {
  if (!(caller.may("/", "Sys.Audit") && caller.may("/", "Sys.Modify")))
    caller.require(`/nodes/${host.name}`, "Sys.AccessNetwork");
}

function fetchUrl({ world, parameters }: Call, failure: string): Promise<Buffer> {
  return world.download(parameters.url ?? "").catch((error: unknown) => {
    throw new ApiError(`${failure}: ${errorMessage(error)}`);
  });
}

function download(call: Call): string {
  requireNetwork(call);
  const { filename = "", checksum } = call.parameters;
  const { volid, old, store } = prepare(call, filename);
  return call.fork("download", posix.basename(volid), async (log) => {
    // wget's last line of progress.
    log(`100% =${call.world.downloadSeconds}s`);
    if (!old?.data) return store(await fetchUrl(call, "download failed"));
    if (checksum && checksumOf(call, old.data) === checksum.toLowerCase()) return;
    throw new ApiError(`refusing to override existing file '/var/lib/vz/${volid.replace(/.*:/, "")}'`);
  });
}

export const storageRoutes: Route[] = [
  route("GET /storage", {}, listDefinitions),
  route(
    "GET /nodes/{node}/storage",
    { "storage?": anything, "content?": anything, "enabled?": boolean, "format?": boolean },
    listStatus,
  ),
  route(`GET ${STORAGE}/status`, {}, (call) => statusOf(call.segment("storage"), open(call, ...MAY_SEE))),
  route(`GET ${STORAGE}/content`, { "content?": anything, "vmid?": integer(100) }, listContent),
  route(`GET ${STORAGE}/content/{volume*}`, {}, describeVolume),
  route(`DELETE ${STORAGE}/content/{volume*}`, {}, (call) => {
    // This task is over in an instant, and the Terraform provider counts on that: it does not wait for it.
    open(call, "Datastore.Allocate").volumes.delete(volidOf(call));
    return call.fork("imgdel", call.segment("storage"), () => undefined);
  }),
  route(`POST ${STORAGE}/upload`, NEW_FILE, upload),
  route(`POST ${STORAGE}/download-url`, { ...NEW_FILE, ...SOURCE, filename: anything }, download),
  route("GET /nodes/{node}/query-url-metadata", SOURCE, async (call) => {
    requireNetwork(call);
    const { length } = await fetchUrl(call, "invalid server response");
    const filename = posix.basename(new URL(call.parameters.url ?? "").pathname);
    return { filename, size: length, mimetype: "application/octet-stream" };
  }),
];
