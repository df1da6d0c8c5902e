import { bool, list, map, number, object, optional, required, string } from "./attributes";

export const PROVIDER_NAME = "okdsite";
/** The host is reserved for names that never resolve: the provider ships inside this package. */
export const PROVIDER_SOURCE = "cdktf-okd-site.invalid/okd/okdsite";
/** The version of the launcher, not of the package, so that an upgrade changes no lock file. */
export const PROVIDER_VERSION = "1.0.0";

export const PROXMOX_SOURCE = "bpg/proxmox";
export const PROXMOX_VERSION = "0.111.1";

/**
 * What must follow the current configuration even while a resource is refreshed or destroyed, when Terraform gives
 * the resource nothing but its old state.
 */
export const providerAttributes = {
  /** Where relative paths start. */
  project_dir: optional(string),
  opnsense: optional(
    map(
      object({
        endpoint: optional(string),
        ca_file: optional(string),
        fingerprint: optional(string),
        insecure: optional(bool),
        /** Checked once up front, so that a missing plugin or privilege is one error. */
        services: required(list(string)),
      }),
    ),
  ),
  /** By construct: the sets of objects on OPNsense that the stack declares. A removal tells a rename by it. */
  owners: optional(map(object({ opnsense: required(string), service: required(string), owner: required(string) }))),
  proxmox: optional(map(object({ endpoint: optional(string), insecure: optional(bool) }))),
  clusters: optional(
    map(
      object({
        /** NAME.BASEDOMAIN */
        domain: required(string),
        /** Unlocks this cluster alone. */
        allow_destroy: required(bool),
        /** The full name of a cluster that is unlocked, which may be one that the stack no longer declares. */
        allow_destroy_named: optional(string),
        /** Lets a deploy restart and upgrade the running cluster. */
        manage_cluster: optional(bool),
        upgrade_acknowledge: optional(list(string)),
        upgrade_force: optional(string),
        nodes: required(list(string)),
        minutes: required(
          object({
            bootstrap: required(number),
            ready: required(number),
            drain: required(number),
            config_server: required(number),
            csr_window: required(number),
          }),
        ),
        /** The whole site as JSON, for live checks. */
        site: optional(string),
      }),
    ),
  ),
};
