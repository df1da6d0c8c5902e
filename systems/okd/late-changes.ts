/** A change to the installer's inputs after it has run never reinstalls. This module says what happens instead. */
import { isDeepStrictEqual } from "node:util";
import type { State } from "../../model/attributes";
import type { SettingKey } from "../../model/cluster-settings";
import type { Json } from "../../model/json";
import type { installation } from "./attributes";

export type Inputs = Pick<
  State<typeof installation.attributes>,
  | "release"
  | "installed_release"
  | "install_config"
  | "pull_secret_file"
  | "manifests_dir"
  | "ntp_servers"
  | "masters_schedulable"
  | "bootstrapping"
  | "egress"
>;

/** Each text tells how to change a setting in a cluster that is not managed. */
export const BY_HAND: Readonly<Record<SettingKey, string>> = {
  sshKey: "edit the MachineConfigs 99-master-ssh and 99-worker-ssh",
  proxy: "run `oc edit proxy/cluster`",
  trustBundleFile: "edit the ConfigMap openshift-config/user-ca-bundle",
  pullSecretFile: "update the Secret openshift-config/pull-secret",
  manifestsDir: "use `oc apply` and `oc delete`",
  "network.ntpServers": "edit the MachineConfigs 99-master-chrony and 99-worker-chrony",
  imageDigestSources: "edit the ImageDigestMirrorSet image-digest-mirror",
};

const toFollow = (key: SettingKey): string =>
  `Set manageCluster: true to have a deploy change the cluster, or ${BY_HAND[key]}.`;

/** Tells whether a managed cluster follows a key. */
export const isFollowed = (key: string): boolean => key === "release" || key in BY_HAND;

/** For each key of the site file, the text says what follows the change, and how to make the cluster follow. */
export const LATE_EFFECTS: Readonly<Record<string, string>> = {
  release:
    "Set manageCluster: true to have a deploy upgrade it, or run `oc adm upgrade`. New nodes boot what the cluster runs.",
  sshKey: `A created boot host takes the new key. Nodes keep the old key. ${toFollow("sshKey")}`,
  proxy: `Downloads and the boot host use the new one. ${toFollow("proxy")}`,
  trustBundleFile: `Downloads and the boot host use the new one. ${toFollow("trustBundleFile")}`,
  pullSecretFile: toFollow("pullSecretFile"),
  manifestsDir: toFollow("manifestsDir"),
  "network.ntpServers": `The boot host uses the new ones. ${toFollow("network.ntpServers")}`,
  "controlPlane.schedulable":
    "The ingress pools on OPNsense keep every node that routers may be running on; an external load balancer must keep them too. Run `oc edit schedulers.config.openshift.io/cluster`.",
  imageDigestSources: toFollow("imageDigestSources"),
  installConfig: "Change the cluster's own configuration with `oc`.",
};

/** Returns the installer's inputs by key of the site file. */
export function inputsByKey(inputs: Inputs): Record<string, unknown> {
  const { sshKey, proxy, imageDigestSources, ...rest } = JSON.parse(inputs.install_config) as Json;
  return {
    release: inputs.release,
    sshKey,
    proxy,
    trustBundleFile: inputs.egress?.trust_bundle_file ?? null,
    pullSecretFile: inputs.pull_secret_file,
    manifestsDir: inputs.manifests_dir,
    "network.ntpServers": inputs.ntp_servers,
    "controlPlane.schedulable": inputs.masters_schedulable,
    imageDigestSources,
    // A control-plane node that is added later joins by itself.
    installConfig: { ...rest, controlPlane: { ...(rest.controlPlane as Json), replicas: undefined } },
  };
}

export function lateChanges(before: Inputs, after: Inputs): { key: string; summary: string; detail: string }[] {
  const [old, fresh] = [inputsByKey(before), inputsByKey(after)];
  const startOver = before.bootstrapping
    ? " If the install has not succeeded and should use it, raise installAttempt to start over."
    : "";
  return Object.entries(LATE_EFFECTS)
    .filter(([key]) => !isDeepStrictEqual(old[key], fresh[key]))
    .map(([key, effect]) => ({
      key,
      summary: `The changed ${key} does not reinstall or reconfigure the cluster`,
      detail: `${key === "release" ? `It was installed as ${before.installed_release}. ` : ""}${effect}${startOver}`,
    }));
}
