/** The objects that a site's files stand for. */
import { unescape as unescapeUrl } from "node:querystring";
import { isDeepStrictEqual } from "node:util";
import type { SettingKey } from "../../../model/cluster-settings";
import { valueAt } from "../../../model/json";
import { parseManifests } from "../../../model/manifests/read";
import { chronyManifests } from "../chrony";
import { type ClusterObject, type ObjectRef, objectRef } from "../cluster-object";
import { identifyObject, normalizeManifest } from "../manifest";
import { ALL_ROLES } from "../node-effects";

/** Other objects may need one of these kinds to exist first. */
const FIRST_KINDS = ["Namespace", "CustomResourceDefinition"];

export interface SiteManifest {
  readonly key: SettingKey;
  readonly object: ClusterObject;
}

/**
 * Lists what the bootstrap node makes of the time servers and of the files of manifestsDir: the first object of each
 * file, if it has a name. A file takes the place of a time servers' MachineConfig of the same name.
 */
export function listSiteManifests(
  ntpServers: readonly string[],
  files: Readonly<Record<string, string>>,
): SiteManifest[] {
  const written = parseManifests(files)
    .manifests.filter(({ file }, at, all) => all[at - 1]?.file !== file)
    .filter(({ object }) => typeof valueAt(object, "metadata.name") === "string")
    .map(({ object }): SiteManifest => ({ key: "manifestsDir", object: normalizeManifest(object) }));
  const generated = Object.entries(chronyManifests(ntpServers))
    .filter(([file]) => !(file in files))
    .map(([, object]): SiteManifest => ({ key: "network.ntpServers", object: normalizeManifest(object) }));
  const all = [...written, ...generated];
  const ids = all.map(({ object }) => identifyObject(object));
  const isFirst = ({ object }: SiteManifest): number => Number(FIRST_KINDS.includes(object.kind));
  return all
    .filter(({ object }, at) => ids.indexOf(identifyObject(object)) === at)
    .sort((a, b) => isFirst(b) - isFirst(a));
}

function findChronyFile(config: ClusterObject | undefined): unknown {
  return [valueAt(config, "spec.config.storage.files") ?? []]
    .flat()
    .find((file) => valueAt(file, "path") === "/etc/chrony.conf");
}

/** A chrony.conf that cannot be read here, such as a compressed one, may name any server. */
export function mayUseTimeServer(config: ClusterObject, server: string): boolean {
  const servers = readTimeServers(config);
  return findChronyFile(config) !== undefined && (servers.length === 0 || servers.includes(server));
}

/** Returns the time servers that a MachineConfig's chrony.conf names. */
export function readTimeServers(config: ClusterObject | undefined): string[] {
  const source = valueAt(findChronyFile(config), "contents.source");
  const [, type = "", data = ""] = /^data:([^,]*),(.*)$/s.exec(String(source)) ?? [];
  const text = type.endsWith(";base64") ? Buffer.from(data, "base64").toString() : unescapeUrl(data);
  return [...text.matchAll(/^(?:server|pool)\s+(\S+)/gm)].flatMap(([, server]) => server ?? []);
}

/** Tells whether an object is exactly what some value of network.ntpServers gives. */
export function isTimeServersConfig(config: ClusterObject): boolean {
  const generated = chronyManifests(readTimeServers(config))[`${config.metadata.name}.yaml`];
  return (
    generated !== undefined && isDeepStrictEqual(valueAt(generated, "spec.config"), valueAt(config, "spec.config"))
  );
}

export const machineConfigRef = (name: string): ObjectRef =>
  objectRef("machineconfiguration.openshift.io/v1", "MachineConfig", name);

export const TIME_SERVERS_CONFIGS: readonly ObjectRef[] = ALL_ROLES.map((role) =>
  machineConfigRef(`99-${role}-chrony`),
);
