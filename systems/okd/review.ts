/** This module tells the review what the cluster's resources stand for, in the operator's words. */
import { type Json, isJsonObject, valueAt } from "../../model/json";
import { parseWithinLimits } from "../../model/review/limits";
import {
  type Draft,
  type Labels,
  type Readers,
  Unreadable,
  labelledPart,
  part,
  withDefaults,
} from "../../model/review/part";
import * as install from "./attributes";
import { type Inputs, inputsByKey } from "./late-changes";
import { describeNetwork } from "./network-changes";

export const IDENTITY: Labels = {
  domain: "identity.domain",
  "network.cidr": "identity.machine_cidr",
  "network.clusterCidr": "identity.cluster_cidr",
  "network.hostPrefix": "identity.host_prefix",
  "network.serviceCidr": "identity.service_cidr",
  installAttempt: "identity.attempt",
};

function cluster(values: Json): Draft[] {
  const { facts, name } = part("cluster", valueAt(values, "identity.domain"), values, {
    ...IDENTITY,
    "API address": "api_address",
    "ingress address": "ingress_address",
    release: "release",
    "controlPlane.schedulable": "masters_schedulable",
    "network.ntpServers": "ntp_servers",
    pullSecretFile: "pull_secret_file",
    manifestsDir: "manifests_dir",
    trustBundleFile: "egress.trust_bundle_file",
  });
  // A token in install_config makes the whole text sensitive or unknown.
  if (typeof values.install_config !== "string" || !isJsonObject(parseWithinLimits(values.install_config).value))
    return [{ kind: "cluster", name, facts, rest: { installConfig: values.install_config } }];
  const { sshKey, proxy, imageDigestSources, installConfig } = inputsByKey(values as Inputs);
  return [{ kind: "cluster", name, facts: { ...facts, sshKey, proxy, imageDigestSources }, rest: { installConfig } }];
}

function checks(values: Json): Draft[] {
  if (typeof values.safeguards === "string") throw new Unreadable();
  const draft = labelledPart("checks", values.stage, values, {
    domain: "identity.domain",
    "proxmox.insecure": "safeguards.proxmox_insecure",
    "opnsense.insecure": "safeguards.opnsense_insecure",
    "opnsense.fingerprint": "safeguards.opnsense_fingerprint",
    "opnsense.caFile": "safeguards.opnsense_ca_file",
    "opnsense.peer.insecure": "safeguards.peer_insecure",
    "opnsense.peer.fingerprint": "safeguards.peer_fingerprint",
    "opnsense.peer.caFile": "safeguards.peer_ca_file",
    skipChecks: "safeguards.skip_checks",
    "allowDestroy for another cluster": "safeguards.unlocked_cluster",
  });
  return [
    withDefaults(draft, { "proxmox.insecure": false, "opnsense.insecure": false, "opnsense.peer.insecure": false }),
  ];
}

function node(values: Json): Draft[] {
  const labels = { address: "ip", MAC: "mac", role: "role", domain: "identity.domain", generation: "generation" };
  const draft = withDefaults(labelledPart("node", values.name, values, labels), { generation: 1 });
  return [{ ...draft, facts: { ...draft.facts, ...describeNetwork(values.network) } }];
}

export const okdReaders: Readers = {
  [install.installation.type]: cluster,
  [install.cluster.type]: (v) => [labelledPart("wait", "", v, { allowDestroy: "allow_destroy" })],
  [install.preflight.type]: checks,
  [install.configServer.type]: (v) => [labelledPart("checks", "config server", v, { domain: "domain" })],
  [install.admission.type]: node,
  [install.node.type]: (v) => [labelledPart("machine", v.name, v, { installDisk: "bare_metal.install_disk" })],
};
