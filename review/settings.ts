/** What a plan changes in a running cluster, and which of those changes reboot nodes. */
import { type SettingKey, deriveSettings, listChangedKeys } from "../model/cluster-settings";
import { isJsonObject, valueAt } from "../model/json";
import { parseWithinLimits } from "../model/review/limits";
import { isSame, show } from "../model/review/values";
import { cluster, installation } from "../systems/okd/attributes";
import { type ClusterObject, objectRef } from "../systems/okd/cluster-object";
import type { Inputs } from "../systems/okd/late-changes";
import { holdsOthers } from "../systems/okd/manifest";
import { manifest } from "../systems/okd/manifest-attributes";
import { ALL_ROLES, type Effect, type NodeEffect, describeEffect, findNodeEffect } from "../systems/okd/node-effects";
import { UNFINISHED, UNRECORDED, type Waiting, groupWaiting } from "../systems/okd/settings/waiting";
import type { Change, Risk } from "./change";
import type { ResourceChange } from "./plan";

export const CONFIG_KIND = "follow settings";
export const TIME_SERVERS_KIND = "follow time servers";

const EFFECTS: Readonly<Record<Exclude<SettingKey, "manifestsDir">, Effect>> = {
  sshKey: "files",
  pullSecretFile: "files",
  trustBundleFile: "runtime",
  imageDigestSources: "drain",
  proxy: "reboot",
  "network.ntpServers": "reboot",
};
const REBOOTS =
  "The health gate comes first. Each pool drains and reboots one node at a time, and the deploy waits for the last.";
const ONLY_NODE = "The only node reboots, so the API and all workloads are down for a while.";

const rateEffect = ({ effect }: NodeEffect): Risk => (effect === "reboot" || effect === "drain" ? "disruptive" : "low");

function createChange(subject: string, risk: Risk, summary: string, details: readonly string[]): Change {
  return { risk, summary, details, group: "Cluster", subject, kind: CONFIG_KIND, drift: false };
}

function describeSettings({ before, after }: ResourceChange, resources: readonly ResourceChange[]): Change[] {
  const installed = resources.find(
    (each) => each.type === installation.type && each.after?.api_address === after?.api_address,
  );
  const domain = show(valueAt(installed?.after, "identity.domain"));
  if (!after?.settings)
    return before?.settings
      ? [createChange(domain, "low", `stops changing the settings of ${domain}`, ["The cluster keeps what it has."])]
      : [];

  const groups = groupWaiting(Array.isArray(before?.settings_waiting) ? (before.settings_waiting as Waiting[]) : []);
  const edited = listChangedKeys(before?.settings ?? findInstalledSettings(installed, after.settings), after.settings);
  const rebooting = Object.keys(after.nodes ?? {}).length === 1 ? ONLY_NODE : REBOOTS;
  const rollOut = (what: string, effect: NodeEffect, details: readonly string[]): Change =>
    createChange(what, rateEffect(effect), `changes ${what} in the cluster, which ${describeEffect(effect)}`, [
      ...details,
      ...(effect.effect === "reboot" ? [rebooting] : []),
    ]);
  const differences = (subject: string): readonly string[] | undefined =>
    groups.find((group) => group.subject === subject)?.differences;

  const keys = Object.entries(EFFECTS).flatMap(([key, effect]): Change[] => {
    const isEdited = edited.includes(key as SettingKey);
    if (!isEdited && !differences(key)) return [];
    const change = rollOut(
      key,
      { effect, roles: ALL_ROLES },
      differences(key) ?? ["A cluster that has it already is left as it is."],
    );
    // The content of a file may have been edited, which the plan cannot tell from a change in the cluster.
    const drift = !isEdited && !key.endsWith("File");
    return [{ ...change, drift, ...(key === "network.ntpServers" && { kind: TIME_SERVERS_KIND }) }];
  });
  const objects = groups
    .filter(({ key }) => key === "manifestsDir")
    .map((group) => rollOut(group.subject, group, group.differences));
  const isUnseen = edited.includes("manifestsDir") && objects.length === 0;
  const unseen = ["A MachineConfig that this adds, changes or removes reboots the nodes of its pool."];
  const isNew = !before?.settings || differences(UNRECORDED) !== undefined;
  return [
    ...keys,
    ...objects,
    ...(isUnseen
      ? [
          createChange(
            "manifestsDir",
            "disruptive",
            "changes manifestsDir in the cluster, which may reboot nodes",
            unseen,
          ),
        ]
      : []),
    ...(differences(UNFINISHED)
      ? [
          {
            ...createChange(domain, "low", "waits for the rollout that an earlier deploy began", []),
            kind: TIME_SERVERS_KIND,
          },
        ]
      : []),
    ...(isNew
      ? [
          createChange(domain, "low", `keeps the settings of ${domain} as the site says`, [
            "That in itself reboots no node.",
          ]),
        ]
      : []),
  ];
}

/** Reads a manifest that may be sensitive or unknown as a whole. Its kind and name are always known. */
function readObject(values: ResourceChange["after"]): ClusterObject | undefined {
  if (!values) return undefined;
  const { value } = parseWithinLimits(show(values.manifest));
  if (isJsonObject(value) && isJsonObject(value.metadata)) return value as ClusterObject;
  const [, kind = "", group = "", name = ""] = /^([^.\s]*)\.?(\S*) (.*)$/.exec(show(values.object)) ?? [];
  return { ...objectRef(`${group}/v1`, kind, name) };
}

function describeManifest({ action, before, after }: ResourceChange, isClusterLost: boolean): Change[] {
  const [old, fresh] = [readObject(before), readObject(after)];
  const name = show((after ?? before)?.object);
  const isRepair =
    action === "change" &&
    isSame(before?.manifest, after?.manifest) &&
    isSame(before?.secret_files, after?.secret_files);
  if (isClusterLost) return after ? [createChange(name, "low", `creates ${name} in the new cluster`, [])] : [];
  if (isRepair && isSame(before?.drift, {})) return [createChange(name, "low", `checks ${name} again`, [])];

  const found = findNodeEffect(old, fresh);
  // A sensitive manifest hides its role.
  const effect = found.roles.length > 0 ? found : { ...found, roles: ALL_ROLES };
  const isLost = action === "remove" || action === "replace";
  const takesOthers = isLost && old !== undefined && holdsOthers(old);
  const verb = {
    add: after?.adopt ? "adopts or creates" : "creates",
    remove: "deletes",
    replace: `replaces ${show(before?.object)} by`,
  }[action as string];
  const details = [
    ...(isLost ? [] : Object.values(before?.drift ?? {}).map((fault) => `At present ${show(fault)}.`)),
    ...(isLost && before?.adopt ? ["It stays if it was there before this construct."] : []),
    ...(takesOthers ? ["Everything that it holds is deleted with it."] : []),
    ...(effect.effect === "reboot" ? [REBOOTS] : []),
  ];
  const risk = takesOthers ? "destructive" : isLost ? "disruptive" : rateEffect(effect);
  const summary = `${verb ?? (isRepair ? "resets" : "changes")} ${name}${effect.effect === "none" ? "" : `, which ${describeEffect(effect)}`}`;
  return [{ ...createChange(name, risk, summary, details), drift: isRepair }];
}

export const isManifest = ({ type, action }: ResourceChange): boolean =>
  type === manifest.type && ["add", "change", "replace", "remove"].includes(action);

export function listConfigChanges(resources: readonly ResourceChange[]): Change[] {
  const lost = resources
    .filter(({ type, action }) => type === installation.type && (action === "remove" || action === "replace"))
    .map(({ before }) => before?.id);
  return resources.flatMap((resource) => {
    const { type, action, before } = resource;
    if (isManifest(resource))
      return describeManifest(resource, Boolean(before?.installation) && lost.includes(before?.installation));
    return type === cluster.type && action === "change" ? describeSettings(resource, resources) : [];
  });
}

/** In the plan that turns manageCluster on, the installer's inputs say what the site was. */
function findInstalledSettings(installed: ResourceChange | undefined, fallback: unknown): unknown {
  const before = installed?.before;
  const config = parseWithinLimits(show(before?.install_config)).value;
  if (!isJsonObject(config)) return fallback;
  const inputs = before as Inputs;
  return deriveSettings(config, {
    trustBundleFile: inputs.egress?.trust_bundle_file,
    pullSecretFile: inputs.pull_secret_file,
    manifestsDir: inputs.manifests_dir,
    ntpServers: inputs.ntp_servers,
  });
}
