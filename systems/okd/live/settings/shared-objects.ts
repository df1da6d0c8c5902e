/** Finds the steps for the settings that live in objects which the installer made, and which others may edit too. */
import type { Settings } from "../../../../model/cluster-settings";
import { PLACEHOLDER_PULL_SECRET } from "../../../../model/install-config/render";
import { type Json, isJsonObject, itemsAt, valueAt } from "../../../../model/json";
import { counted } from "../../../../model/text";
import { type ClusterObject, type ObjectRef, objectRef, readSecretKey } from "../../cluster-object";
import { ALL_ROLES, type Effect, ROLE_LABEL } from "../../node-effects";
import { machineConfigRef } from "../../settings/manifests";
import {
  type Merged,
  describeProxyField,
  isChange,
  listRegistries,
  mergeKeys,
  mergeMirrors,
  mergeProxy,
  mergePullSecret,
  splitKeys,
} from "../../settings/merge";
import type { SettingsRecord } from "../../settings/record";
import { changeBundle, readBundle, splitBundle } from "../../trust-bundle";
import type { ClusterObjects } from "../client/objects";
import { PROXY, readTrusted, setTrusted } from "../client/trust-bundle";
import type { Step } from "./step";

export const PULL_SECRET = objectRef("v1", "Secret", "pull-secret", "openshift-config");
export const INSTALLED_BUNDLE = objectRef("v1", "ConfigMap", "user-ca-bundle", "openshift-config");
export const MIRRORS = objectRef("config.openshift.io/v1", "ImageDigestMirrorSet", "image-digest-mirror");
export const sshConfigRef = (role: string): ObjectRef => machineConfigRef(`99-${role}-ssh`);

const PULL_SECRET_KEY = ".dockerconfigjson";

function createStep(
  key: Step["key"],
  stage: Step["stage"],
  effect: Effect,
  difference: string,
  write: Step["write"],
): Step {
  return { key, subject: key, stage, effect, roles: ALL_ROLES, difference, write };
}

function describeMerge(
  owner: string,
  noun: string,
  { added, changed, removed }: Omit<Merged<unknown>, "result">,
): string {
  const clauses = [
    ["lacks the", added],
    ["has another", changed],
    ["still has the", removed],
  ] as const;
  const said = clauses
    .filter(([, names]) => names.length > 0)
    .map(([verb, names]) => `${verb} ${noun} ${names.join(", ")}`);
  return `${owner} ${said.join(", and ")}`;
}

const readUsers = (config: ClusterObject | undefined): Json[] =>
  itemsAt(config, "spec.config.passwd.users").filter(isJsonObject);
const readKeys = (config: ClusterObject | undefined): string[] =>
  readUsers(config).flatMap((user) => splitKeys(user.sshAuthorizedKeys));

/** Keys from several MachineConfigs add up, so a key is revoked in the installer's own. */
export async function findKeySteps(
  objects: ClusterObjects,
  role: string,
  { ssh_key }: Settings,
  record: SettingsRecord,
): Promise<Step[]> {
  const ref = sshConfigRef(role);
  const mergeInto = (config?: ClusterObject): Merged<string[]> =>
    mergeKeys(readKeys(config), splitKeys(ssh_key), record.sshKeys);
  const render = (config?: ClusterObject): Json => {
    const users = [{ ...readUsers(config)[0], name: "core", sshAuthorizedKeys: mergeInto(config).result }];
    return { passwd: { users } };
  };
  const live = await objects.get(ref);
  const merged = mergeInto(live);
  if (!isChange(merged)) return [];
  const metadata = { ...ref.metadata, labels: { [ROLE_LABEL]: role } };
  const write = (): Promise<unknown> =>
    live
      ? objects.edit(ref, (current) => ({ spec: { config: render(current) } }))
      : objects.apply({ ...ref, metadata, spec: { config: { ignition: { version: "3.2.0" }, ...render() } } });
  const others = merged.result.length > 0 ? [] : await objects.list(ref, { labelSelector: `${ROLE_LABEL}=${role}` });
  const hasKey =
    merged.result.length > 0 ||
    others.some((each) => each.metadata.name !== metadata.name && readKeys(each).length > 0);
  const refusal = hasKey
    ? undefined
    : "The machine config operator cannot take a node's last SSH key away. Put another key into sshKey";
  const step = createStep("sshKey", "keys", "files", describeMerge(metadata.name, "key", merged), write);
  return [{ ...step, roles: [role], refusal }];
}

/** A proxy that the site never named is someone else's, and stays. */
export async function findProxySteps(
  objects: ClusterObjects,
  { proxy }: Settings,
  record: SettingsRecord,
): Promise<Step[]> {
  if (!proxy && !record.hasProxy) return [];
  const mergeInto = (live?: ClusterObject): Json =>
    mergeProxy(live?.spec, proxy, process.env.OKD_SITE_PROXY_CREDENTIALS);
  const live = await objects.get(PROXY);
  const fields = Object.entries(mergeInto(live)).map(([field, value]) =>
    describeProxyField(field, valueAt(live, ["spec", field]), value),
  );
  if (fields.length === 0) return [];
  const write = (): Promise<unknown> => objects.edit(PROXY, (current) => ({ spec: mergeInto(current) }));
  return [createStep("proxy", "main", "reboot", `The cluster's ${fields.join("; its ")}`, write)];
}

/** `installed` holds the certificates that the installer was given, for as long as no deploy has claimed them. */
export async function findBundleSteps(objects: ClusterObjects, wanted: string, installed: string): Promise<Step[]> {
  const trusted = await readTrusted(objects);
  const held = splitBundle(readBundle(trusted));
  const after = splitBundle(changeBundle(trusted, objects.owner, wanted, installed).bundle);
  const missing = [...after.keys()].filter((id) => !held.has(id));
  const dropped = [...held].filter(([id]) => !after.has(id)).map(([, block]) => block);
  const step = (stage: Step["stage"], count: number, verb: string, pem: string): Step[] => {
    const difference = `The cluster ${verb} ${counted(count, "certificate")} that the site's bundle ${stage === "authorities" ? "holds" : "no longer holds"}`;
    return count > 0
      ? [createStep("trustBundleFile", stage, "runtime", difference, () => setTrusted(objects, pem, installed))]
      : [];
  };
  return [
    ...step("authorities", missing.length, "does not trust", [wanted, ...dropped].join("\n")),
    ...step("old authorities", dropped.length, "still trusts", wanted),
  ];
}

export async function findPullSecretSteps(
  objects: ClusterObjects,
  wanted: string,
  record: SettingsRecord,
): Promise<Step[]> {
  const read = (secret?: ClusterObject): string => readSecretKey(secret, PULL_SECRET_KEY) ?? "";
  const held = read(await objects.get(PULL_SECRET));
  // The placeholder only keeps the secret from being empty, and is no login that the cluster could lack.
  const isPlaceholder = wanted === PLACEHOLDER_PULL_SECRET;
  const hasOthers = listRegistries(held).some((registry) => !record.registries.includes(registry));
  const given = isPlaceholder && hasOthers ? "" : wanted;
  const ours = record.registries.filter((registry) => !listRegistries(wanted).includes(registry));
  const { added, changed, removed } = mergePullSecret(held, given, ours);
  const step = (stage: Step["stage"], names: Omit<Merged<unknown>, "result">, removable: readonly string[]): Step[] => {
    const render = (current: ClusterObject): Json => {
      const { result } = mergePullSecret(read(current), given, removable);
      return { data: { [PULL_SECRET_KEY]: Buffer.from(result).toString("base64") } };
    };
    const difference = describeMerge("The cluster's pull secret", "login for", names);
    return isChange({ ...names, result: held })
      ? [createStep("pullSecretFile", stage, "files", difference, () => objects.edit(PULL_SECRET, render))]
      : [];
  };
  return [
    ...step("logins", { added, changed, removed: [] }, []),
    ...step("old logins", { added: [], changed: [], removed }, ours),
  ];
}

export async function findMirrorSteps(
  objects: ClusterObjects,
  { mirrors }: Settings,
  record: SettingsRecord,
): Promise<Step[]> {
  const mergeInto = (live?: ClusterObject): Merged<unknown[]> =>
    mergeMirrors(itemsAt(live, "spec.imageDigestMirrors"), mirrors, record.mirrorSources);
  const render = (live?: ClusterObject): Json => ({ spec: { imageDigestMirrors: mergeInto(live).result } });
  const live = await objects.get(MIRRORS);
  const merged = mergeInto(live);
  if (!isChange(merged)) return [];
  const write = (): Promise<unknown> =>
    live ? objects.edit(MIRRORS, render) : objects.apply({ ...MIRRORS, ...render() });
  return [
    createStep("imageDigestSources", "main", "drain", describeMerge("The cluster", "mirror list for", merged), write),
  ];
}
