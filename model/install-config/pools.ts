/** These rules check the machine pools: controlPlane, compute and arbiter. */
import { isAtLeast } from "../release";
import { quoted } from "../site/secrets";
import { type Fault, ignored, refused, suggest } from "./faults";
import type { InstallConfig, Pool } from "./fields";

const DISK_FIELDS = { etcd: "etcd", swap: "swap", "user-defined": "userDefined" } as const;
const MAX_DISK_ID = 12;

export function listPools({ controlPlane = {}, compute = [] }: InstallConfig): { path: string; pool: Pool }[] {
  return [
    { path: "controlPlane", pool: controlPlane },
    ...compute.map((pool, index) => ({ path: `compute.${index}`, pool })),
  ];
}

/** From 4.19 the installer takes two nodes for a cluster with fencing, and wants a login for each node's BMC. */
export function needsFencing(replicas: number | undefined, release: string): boolean {
  return replicas === 2 && isAtLeast(release, 4, 19);
}

export function* validatePools(config: InstallConfig, release: string): Generator<Fault> {
  const { controlPlane = {}, compute = [], arbiter } = config;
  if (controlPlane.replicas === 0) yield refused("controlPlane.replicas", "is 0.", "Use one node, or three.");
  if (controlPlane.name && controlPlane.name !== "master")
    yield ignored("controlPlane.name", `${quoted(controlPlane.name)} is replaced with master.`, "Leave it out.");
  const logins = controlPlane.fencing?.credentials?.length ?? 0;
  if (needsFencing(controlPlane.replicas, release) && logins !== 2)
    yield refused("controlPlane.replicas", "is 2, which needs fencing from release 4.19.", "Use one node, or three.");
  else if (controlPlane.replicas !== 2 && logins > 0)
    yield refused("controlPlane.fencing", "is only for a control plane of two nodes.", "Remove it.");
  if (arbiter)
    yield refused("arbiter", "needs an arbiter node, which a site cannot have.", "Remove it, and use three nodes.");

  const other = compute.find(({ name }) => name !== "worker");
  if (other || compute.length > 1)
    yield refused(
      "compute",
      `can hold only one pool, named worker${other ? `, and ${other.name ? `has ${quoted(other.name)}` : "has one without a name"}` : ""}.`,
      "A list replaces the generated one: give one entry, with `name: worker` and `replicas: 0`.",
    );

  for (const { path, pool } of listPools(config)) {
    if (pool.architecture && pool.architecture !== "amd64")
      yield refused(
        `${path}.architecture`,
        `${quoted(pool.architecture)} cannot be installed here, only amd64.`,
        "Leave it out.",
      );
    for (const name of Object.keys(pool.platform ?? {})) {
      // The installer checks a pool's platform against the cluster's, except for these two.
      const report = name === "nutanix" || name === "powervc" ? ignored : refused;
      yield report(
        `${path}.platform.${name}`,
        "is not the cluster's platform.",
        "Remove it. Sizes go on the site's nodes.",
      );
    }
    if (pool.fencing && path !== "controlPlane")
      yield refused(`${path}.fencing`, "is only for the control plane.", "Remove it.");
    yield* validateDisks(pool, path);
  }
}

function* validateDisks({ diskSetup = [] }: Pool, poolPath: string): Generator<Fault> {
  const seen = new Set<string>();
  for (const [index, disk] of diskSetup.entries()) {
    const path = `${poolPath}.diskSetup.${index}`;
    const { type = "" } = disk;
    const [, field] = Object.entries(DISK_FIELDS).find(([each]) => each === type) ?? [];
    if (!field)
      yield ignored(`${path}.type`, `${quoted(type)} is not a type of disk.`, suggest(type, Object.keys(DISK_FIELDS)));
    else if (!disk[field])
      yield refused(path, `has the type ${type}, and lacks ${field}.`, `Add ${field}.platformDiskID.`);
    else if (field === "etcd" && poolPath !== "controlPlane")
      yield refused(path, "is an etcd disk, which only the control plane can have.", "Move it to controlPlane.");
    else if (field !== "userDefined" && seen.has(field)) yield refused(path, `is a second ${type} disk.`, "Keep one.");
    else if (field === "userDefined" && (disk.userDefined?.platformDiskID?.length ?? 0) > MAX_DISK_ID)
      yield refused(`${path}.userDefined.platformDiskID`, "is too long.", `Use at most ${MAX_DISK_ID} characters.`);
    seen.add(type);
  }
}
