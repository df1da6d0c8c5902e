import { badParameter } from "../errors";
import { anything, integer, oneOf } from "../formats";
import { type Call, type Route, route } from "../router";
import { usedMemoryOf } from "./nodes";
import { labelsOf } from "./qemu";
import { statusOf } from "./storage";

const STANDARD_PATHS = ["/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms"];

function permissions({ world, caller, parameters }: Call): object {
  const paths = parameters.path ? [parameters.path] : [...STANDARD_PATHS, ...Object.keys(world.privileges)];
  return Object.fromEntries(
    paths
      .filter((path) => parameters.path ?? caller.privilegesOn(path).length > 0)
      .map((path) => [path, Object.fromEntries(caller.privilegesOn(path).map((privilege) => [privilege, 1]))]),
  );
}

function nodes({ world, caller }: Call): object[] {
  return [...world.hosts.values()].map((host) => {
    const { name, online, cpus, memoryBytes } = host;
    const figures = online && caller.may(`/nodes/${name}`, "Sys.Audit");
    return {
      id: `node/${name}`,
      type: "node",
      node: name,
      status: online ? "online" : "offline",
      ...(figures && { maxcpu: cpus, maxmem: memoryBytes, mem: usedMemoryOf(world, host) }),
    };
  });
}

function resources(call: Call): object[] {
  const { world, caller, parameters } = call;
  const vm = [...world.vms.values()]
    .filter(({ id }) => caller.may(`/vms/${id}`, "VM.Audit"))
    .map((each) => ({
      ...labelsOf(each),
      ...world.samples.of(each.id),
      id: `qemu/${each.id}`,
      type: "qemu",
      node: each.host,
      hastate: world.ha.get(each.id)?.state,
    }));
  const storage = [...world.hosts.values()].flatMap(({ name: node, storages }) =>
    [...storages]
      .filter(([id]) => caller.may(`/storage/${id}`, "Datastore.Audit"))
      .map(([id, each]) => {
        const { type: plugintype, content, shared, total: maxdisk, used: disk } = statusOf(id, each);
        return {
          id: `storage/${node}/${id}`,
          type: "storage",
          status: "available",
          node,
          storage: id,
          plugintype,
          content,
          shared,
          maxdisk,
          disk,
        };
      }),
  );
  const byType: Record<string, object[]> = { vm, node: nodes(call), storage };
  return parameters.type ? (byType[parameters.type] ?? []) : Object.values(byType).flat();
}

function nextId({ world, parameters }: Call): string {
  let id = Number(parameters.vmid ?? 100);
  if (parameters.vmid && world.vms.has(id)) throw badParameter("vmid", `VM ${id} already exists`);
  while (world.vms.has(id)) id++;
  return String(id);
}

export const clusterRoutes: Route[] = [
  route("GET /version", {}, ({ world: { version } }) => ({
    version,
    release: version.split(".", 2).join("."),
    repoid: "00000000",
  })),
  route("GET /access/permissions", { "path?": anything }, permissions),
  route("GET /nodes", {}, nodes),
  route("GET /cluster/resources", { "type?": oneOf("vm", "storage", "node", "sdn") }, resources),
  route("GET /cluster/nextid", { "vmid?": integer(100, 999_999_999) }, nextId),
];
