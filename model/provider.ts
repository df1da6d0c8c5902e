import { bool, list, map, number, object, optional, required, string } from "./attributes";
import { settingsAttributes } from "./cluster-settings";

export const PROVIDER_NAME = "okdsite";
/** The host is reserved for names that never resolve: the provider ships inside this package. */
export const PROVIDER_SOURCE = "cdktf-okd-site.invalid/okd/okdsite";
/** This is the launcher's version, not the package's, so that an upgrade changes no lock file. */
export const PROVIDER_VERSION = "1.0.0";

export const PROXMOX_SOURCE = "bpg/proxmox";
export const PROXMOX_VERSION = "0.111.1";

export const firewallAccess = {
  endpoint: optional(string),
  ca_file: optional(string),
  fingerprint: optional(string),
  insecure: optional(bool),
};

/**
 * These settings must follow the current configuration even while a resource is refreshed or destroyed. Terraform then
 * gives the resource only its old state, so they belong to the provider.
 */
export const providerAttributes = {
  /** Relative paths start in this folder. */
  project_dir: optional(string),
  opnsense: optional(
    map(
      object({
        ...firewallAccess,
        vhid: optional(number),
        peer: optional(object(firewallAccess)),
        /** The provider checks these services once, up front, so that a missing plugin or privilege is one error. */
        services: required(list(string)),
      }),
    ),
  ),
  /** The stack declares these sets of objects on OPNsense, by construct. They let a removal recognise a rename. */
  owners: optional(map(object({ opnsense: required(string), service: required(string), owner: required(string) }))),
  proxmox: optional(map(object({ endpoint: optional(string), ca_file: optional(string), insecure: optional(bool) }))),
  clusters: optional(
    map(
      object({
        /** The domain is NAME.BASEDOMAIN. */
        domain: required(string),
        /** The flag allows destroying this cluster, and no other. */
        allow_destroy: required(bool),
        /** The cluster with this full name may be destroyed, even if the stack no longer declares it. */
        allow_destroy_named: optional(string),
        /** Lets a deploy restart and upgrade the running cluster. */
        manage_cluster: optional(bool),
        /** With manage_cluster, a refresh compares the cluster with these settings. */
        settings: optional(object(settingsAttributes)),
        /** The stack declares a ClusterManifest for each of these objects. */
        manifests: optional(list(string)),
        upgrade_acknowledge: optional(list(string)),
        upgrade_force: optional(string),
        nodes: required(list(string)),
        /** The cluster still has resources of these types, so one of them is deleted only when the cluster is. */
        keeps: optional(list(string)),
        minutes: required(
          object({
            bootstrap: required(number),
            ready: required(number),
            drain: required(number),
            config_server: required(number),
            csr_window: required(number),
            upgrade: required(number),
          }),
        ),
        /** The live checks read the whole site from this JSON. */
        site: optional(string),
      }),
    ),
  ),
};
