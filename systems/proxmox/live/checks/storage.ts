/** These checks look at the datastores: their presence, content types, room and speed. */
import { CannotTell, type Check, fault, faultIf, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { GIB, gibibytes, listed } from "../../../../checks/words";
import { groupBy } from "../../../../model/review/values";
import { findSettingPath } from "../../../../model/topology";
import { type Storage, holdsContent } from "../../host";
import { ownGuests } from "./guests";
import { type Placement, type Virtual, get, onHosts, permissions, proxmoxSettings } from "./questions";

interface Definition {
  readonly storage: string;
  readonly vgname?: string;
  readonly pool?: string;
  readonly sparse?: number;
}

interface Disk {
  readonly devpath: string;
  readonly type: string;
  readonly model?: string;
  readonly parent?: string;
  readonly by_id_link?: string;
}

interface Tree {
  readonly name?: string;
  readonly children?: readonly Tree[];
}

interface Use extends Placement {
  /** The path is the key of the site file that names the datastore. */
  readonly path: string;
  readonly id: string;
  readonly content: "images" | "import" | "iso";
  readonly found?: Storage;
  readonly all: readonly Storage[];
}

const storages = onHosts<Storage[]>("storage");
/** An install writes about this much to a node's disk. */
const WRITTEN_GIB = 20;
const IMAGE_BYTES = GIB;

/** Lists what the site puts into which datastore of which host. */
async function uses(survey: Survey): Promise<Use[]> {
  const settings = proxmoxSettings(survey);
  const findPath = (id: string): string => {
    const node = id === settings.datastore ? undefined : survey.topology.nodes.find(({ vm }) => vm?.datastore === id);
    return node ? findSettingPath(node, "datastore") : "proxmox.datastore";
  };
  return (await survey.ask(storages)).flatMap(({ answer: all, ...placement }) => {
    const use = (path: string, id: string, content: Use["content"], machines: readonly Virtual[]): Use[] => {
      const found = all.find(({ storage }) => storage === id);
      return machines.length > 0 ? [{ ...placement, machines, path, id, content, found, all }] : [];
    };
    const useImages = (content: Use["content"], machines: readonly Virtual[]): Use[] =>
      use("proxmox.imageDatastore", settings.imageDatastore, content, machines);
    const { machines } = placement;
    const nodes = machines.filter(({ path }) => path !== "bootHost");
    return [
      ...[...groupBy(machines, ({ vm }) => vm.datastore)].flatMap(([id, alike]) =>
        use(findPath(id), id, "images", alike),
      ),
      ...useImages(
        "import",
        machines.filter(({ path }) => path === "bootHost"),
      ),
      ...useImages("iso", survey.topology.backends.dhcp ? [] : nodes),
    ];
  });
}

async function activeUses(survey: Survey, content?: Use["content"]): Promise<(Use & { found: Storage })[]> {
  const wanted = (await survey.ask(uses)).filter((use) => use.content === (content ?? use.content));
  const active = wanted.filter((use): use is Use & { found: Storage } => Boolean(use.found?.active));
  if (active.length === 0 && wanted.length > 0) throw new CannotTell("The datastore is not there.");
  return active;
}

const listAlternatives = ({ all, content }: Use): string =>
  listed(
    all.filter((each) => each.active && holdsContent(each, content)).map(({ storage }) => storage),
    12,
  );

async function readDefinition(survey: Survey, id: string): Promise<Definition | undefined> {
  return (await get<Definition[]>(survey, "/storage")).find(({ storage }) => storage === id);
}

export const missingDatastore: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const missing = (await survey.ask(uses)).filter(({ found }) => !found?.active);
    for (const use of new Map(missing.map((each) => [`${each.host} ${each.id}`, each])).values()) {
      const { path, id, host, found } = use;
      // Proxmox hides the datastores that a token may not see.
      const may = await survey.ask(permissions);
      if (!["Audit", "AllocateSpace"].some((name) => may(`/storage/${id}`, `Datastore.${name}`)))
        throw new CannotTell("The Proxmox token lacks Datastore.Audit.");
      yield fault(
        path,
        found ? `The datastore ${id} is not active on ${host}.` : `${host} has no datastore ${id}.`,
        `${found ? "Enable" : "Add"} it under Datacenter: Storage${listAlternatives(use) ? `, or use ${listAlternatives(use).replace(" and ", " or ")}` : ""}.`,
      );
    }
  },
};

/** `label` is the content type's name in the web interface. */
export function contentCheck(content: Use["content"], label: string, applies?: Check["applies"]): Check {
  return {
    gates: ["surroundings"],
    applies,
    async *findProblems(survey) {
      // Content types are set for the whole cluster, so one host's fault is enough to report.
      const use = (await activeUses(survey, content)).find(({ found }) => !holdsContent(found, content));
      if (!use) return;
      yield fault(
        use.path,
        `The datastore ${use.id} takes ${use.found.content}, and not the content type ${content}.`,
        `Under Datacenter: Storage, add "${label}" to its content${listAlternatives(use) ? `, or use ${listAlternatives(use).replace(" and ", " or ")}` : ""}.`,
      );
    },
  };
}

export const fullDatastore: Check = {
  gates: ["surroundings"],
  twice: true,
  async *findProblems(survey) {
    const [all, own] = await Promise.all([activeUses(survey), survey.ask(ownGuests)]);
    const describePool = ({ found, host, id }: (typeof all)[number]): string =>
      found.shared ? id : `${id} on ${host}`;
    for (const [pool, { path, id, found }] of new Map(all.toReversed().map((use) => [describePool(use), use]))) {
      const isNew = ({ vm }: Virtual): boolean => !own.has(vm.id);
      const here = all.filter((use) => describePool(use) === pool);
      const vms = here.flatMap(({ content, machines }) => (content === "images" ? machines.filter(isNew) : []));
      const files = here.some(({ content, machines }) => content === "import" && machines.some(isNew))
        ? IMAGE_BYTES
        : 0;
      const sum = (size: (machine: Virtual) => number): number =>
        vms.reduce((total, vm) => total + size(vm) * GIB, files);
      const booked = sum(({ vm }) => vm.dataDisksGiB.reduce((total, size) => total + size, vm.diskGiB));
      const { avail = 0, type } = found;
      if (booked <= avail) continue;
      const isThick = type === "lvm" || (type === "zfspool" && !(await readDefinition(survey, id))?.sparse);
      const written = isThick ? booked : sum(({ vm }) => Math.min(vm.diskGiB, WRITTEN_GIB));
      const what =
        vms.length > 0 ? `the disks of ${listed(vms.map(({ name }) => name))} take` : "the boot host's image takes";
      yield faultIf(
        written > avail,
        path,
        `The datastore ${pool} has ${gibibytes(avail)} free, and ${what} ${written < booked ? `about ${gibibytes(written)} at first and up to ` : ""}${gibibytes(booked)}.`,
        `Free some space, lower diskGiB, or use another datastore.${isThick ? "" : " When thin storage fills up, every VM on it stalls."}`,
      );
    }
  },
};

const listLeaves = ({ name = "", children = [] }: Tree): string[] =>
  children.length > 0 ? children.flatMap(listLeaves) : [name];

/** Finds the devices that take a datastore's synchronous writes, or returns undefined if Proxmox does not tell. */
async function devicesUnder(survey: Survey, { host, id, found }: Use): Promise<string[] | undefined> {
  const { vgname, pool = "" } = (await readDefinition(survey, id)) ?? {};
  if (vgname) {
    const group = (await get<Tree>(survey, `/nodes/${host}/disks/lvm`)).children?.find(({ name }) => name === vgname);
    return group && listLeaves(group);
  }
  if (found?.type !== "zfspool") return undefined;
  const [name] = pool.split("/");
  const { children = [] } = await get<Tree>(survey, `/nodes/${host}/disks/zfs/${name}`);
  const taking = children.find((part) => part.name === "logs") ?? children.find((part) => part.name === name);
  return taking && listLeaves(taking);
}

export const slowDisk: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const isEtcd = ({ path }: Virtual): boolean => /^(bootstrap|controlPlane)/.test(path);
    const underEtcd = (await activeUses(survey, "images")).filter(({ machines }) => machines.some(isEtcd));
    const seen = await Promise.all(
      underEtcd.map(async (use) => {
        const listing = get<Disk[]>(survey, `/nodes/${use.host}/disks/list?include-partitions=1&skipsmart=1`);
        const [all, devices] = await Promise.all([listing, devicesUnder(survey, use)]);
        const whole = all.filter(({ parent }) => !parent);
        const holds = (disk: Disk, device: string): boolean =>
          all.some(({ devpath, parent }) => devpath === device && (parent ?? devpath) === disk.devpath) ||
          device.replace(/-part\d+$/, "") === disk.by_id_link;
        const traced = whole.filter((disk) => devices?.some((device) => holds(disk, device)));
        // A local datastore lies on the host's own disks, so it need not be traced when they are all of one kind.
        const isAlike = !use.found.shared && new Set(whole.map(({ type }) => type === "hdd")).size === 1;
        return { ...use, disks: traced.length > 0 || !isAlike ? traced : whole };
      }),
    );
    for (const { path, id, host, machines, disks } of seen) {
      const spinning = disks.filter(({ type }) => type === "hdd").map(({ devpath }) => devpath);
      if (spinning.length === 0) continue;
      yield risk(
        path,
        `${id} on ${host} lies on the spinning disk${spinning.length > 1 ? "s" : ""} ${listed(spinning)}, and holds the etcd of ${listed(machines.filter(isEtcd).map(({ name }) => name))}.`,
        "Use a datastore on SSDs: etcd needs 99% of its syncs within 10 ms, and bootstrap often never ends without that. `pveperf` on the host measures it.",
      );
    }
    const untraced = seen.find(({ disks }) => disks.length === 0 || disks.some(({ type }) => type === "unknown"));
    if (untraced) throw new CannotTell(`Proxmox does not tell what kind of disk lies under ${untraced.id}.`);
  },
};
