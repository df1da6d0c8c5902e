import {
  bool,
  computed,
  computedOrNull,
  list,
  map,
  number,
  object,
  optional,
  required,
  string,
} from "../../model/attributes";
import { settingsAttributes } from "../../model/cluster-settings";
import { egress, moveAttributes, vmAttributes, vmLocationAttributes } from "../boot-host/attributes";
import { waitingAttributes } from "./settings/waiting";

const secret = { sensitive: true };
const replaces = { replaces: true };

/** These attributes are fixed when a cluster is installed. */
export const identityAttributes = {
  domain: required(string),
  machine_cidr: required(string),
  cluster_cidr: required(string),
  host_prefix: required(number),
  service_cidr: required(string),
  attempt: required(number),
};

/** A resource reaches its cluster through these attributes. */
export const memberAttributes = {
  /** This is a key of the provider's `clusters` map. */
  cluster: required(string),
  installation: required(string, replaces),
  api_address: required(string),
  kubeconfig: required(string, secret),
};

const certificateFiles = optional(object({ cert_file: required(string), key_file: required(string) }));

/** These name the files of the user's own certificates. */
export const certificateAttributes = {
  domain: required(string),
  /** A private root may be in this file instead of the chain. */
  trust_bundle_file: optional(string),
  ingress: certificateFiles,
  api: certificateFiles,
};

export const installation = {
  type: "okdsite_installation",
  version: 1,
  attributes: {
    identity: required(object(identityAttributes), replaces),
    release: required(string),
    install_config: required(string),
    pull_secret_file: optional(string),
    manifests_dir: optional(string),
    ntp_servers: required(list(string)),
    masters_schedulable: required(bool),
    api_address: required(string),
    /**
     * The provider does not use this address. With external DNS and load balancer, no other resource would show its
     * change.
     */
    ingress_address: optional(string),
    egress,
    id: computed(string),
    /** This is true from creation until a refresh sees bootstrap complete, and false for good after that. */
    bootstrapping: computed(bool),
    /** The first certificates expire at this time. It becomes `NO_DEADLINE` once bootstrap has completed. */
    boot_deadline: computed(string),
    created_at: computed(string),
    installed_release: computed(string),
    installed_schedulable: computed(bool),
    release_image: computed(string),
    images: computed(map(object({ url: required(string), sha256: required(string) }))),
    ignition: computed(map(string), secret),
    ignition_sha512: computed(map(string)),
    kubeconfig: computed(string, secret),
    kubeadmin_password: computed(string, secret),
  },
};

/** Terraform has no diff for a provider's settings. This copy of them lets a plan show that one is loosened. */
export const safeguardAttributes = {
  proxmox_insecure: optional(bool),
  opnsense_insecure: optional(bool),
  opnsense_fingerprint: optional(string),
  opnsense_ca_file: optional(string),
  peer_insecure: optional(bool),
  peer_fingerprint: optional(string),
  peer_ca_file: optional(string),
  skip_checks: optional(list(string)),
  /** This is the name of another cluster that allowDestroy unlocks. */
  unlocked_cluster: optional(string),
};

export const preflight = {
  type: "okdsite_preflight",
  version: 1,
  attributes: {
    cluster: required(string),
    /** The stage is "surroundings" before anything is written, and "boot" before the first node starts. */
    stage: required(string, replaces),
    identity: required(object(identityAttributes), replaces),
    /** The surroundings stage holds the safeguards. Only the review reads them. */
    safeguards: optional(object(safeguardAttributes)),
    /** The boot stage checks that the boot host serves this installation's files. */
    expect: optional(
      object({
        installation: required(string),
        created_at: required(string),
        release_image: required(string),
        images: required(map(object({ url: required(string), sha256: required(string) }))),
        ignition_sha512: required(map(string)),
      }),
    ),
  },
};

export const nodeAttributes = {
  ...memberAttributes,
  name: required(string, replaces),
  role: required(string, replaces),
  /** The first generation is stored as null. A higher one replaces the node. */
  generation: optional(number),
  /** This is the value last applied. It counts only when the whole cluster has left the configuration. */
  allow_destroy: required(bool),
  boot_deadline: required(string),
};

/** A node is installed with this network, and cannot follow a change of it. */
export const networkAttributes = {
  mtu: optional(number),
  vlan: optional(number),
  bond: optional(object({ macs: required(list(string)), mode: required(string) })),
  /** The further addresses are keyed by their network's name. */
  addresses: required(
    map(
      object({
        ip: required(string),
        cidr: required(string),
        mac: optional(string),
        vlan: optional(number),
        mtu: optional(number),
      }),
    ),
  ),
};

/** An admission is created before a node's machine, to let it boot. It removes the Node once the machine is gone. */
export const admission = {
  type: "okdsite_admission",
  version: 1,
  attributes: {
    ...nodeAttributes,
    identity: required(object(identityAttributes), replaces),
    ip: required(string, replaces),
    mac: required(string, replaces),
    /** It is null for a node with one plain port. */
    network: optional(object(networkAttributes)),
    vm: optional(object(vmLocationAttributes)),
    id: computed(string),
  },
};

/** A node is created after its machine, to record the start. It drains the Node before the machine is destroyed. */
export const node = {
  type: "okdsite_node",
  version: 1,
  attributes: {
    ...nodeAttributes,
    admission: required(string, replaces),
    vm: optional(object(vmAttributes)),
    ...moveAttributes,
    bare_metal: optional(
      object({ mac: required(string), install_disk: required(string), boot_from: required(string) }),
    ),
    started_at: computed(string),
  },
};

/** This resource waits until bootstrap serves the control plane's config. */
export const configServer = {
  type: "okdsite_config_server",
  version: 1,
  attributes: {
    ...memberAttributes,
    domain: required(string),
    boot_deadline: required(string),
  },
};

/** The cluster keeps these on a node. The labels include the role label of the pool. */
export const nodeSettingsAttributes = {
  role: required(string),
  pool: optional(string),
  labels: optional(map(string)),
  taints: optional(list(string)),
  kernel_arguments: optional(list(string)),
  ingress: optional(bool),
};

/** This resource waits until the cluster is installed and its nodes are Ready. */
export const cluster = {
  type: "okdsite_cluster",
  version: 2,
  attributes: {
    ...memberAttributes,
    allow_destroy: required(bool),
    boot_deadline: required(string),
    kubeadmin_password: required(string, secret),
    /** The nodes are keyed by name. A physical machine has no start that Terraform knows of. */
    nodes: required(
      map(
        object({
          ip: required(string),
          started_at: required(string),
          bare_metal: optional(bool),
          further_ips: optional(list(string)),
        }),
      ),
    ),
    /** This is the installer's kubeconfig with the routers' authority added, which `oc login` needs. */
    admin_kubeconfig: computed(string, secret),
    /** `admin_kubeconfig` also trusts the authorities of these certificates. */
    certificates: optional(object(certificateAttributes)),
    /** The last refresh found these nodes off or not yet back in service, each for this reason. A deploy awaits them. */
    nodes_away: computedOrNull(map(string)),
    /** Only the nodes that have any of these settings are listed, by name. */
    node_settings: optional(map(object(nodeSettingsAttributes))),
    /** The last refresh found these differences from `node_settings`, by node. */
    settings_drift: computedOrNull(map(object({ faults: required(list(string)), needs_restart: required(bool) }))),
    /** Set only with manageCluster: the release that the cluster is to run, and the way out to its installer. */
    release: optional(string),
    egress,
    /** With `release`: what the cluster ran at the last refresh. A plan that changes it is an upgrade. */
    running_release: computedOrNull(string),
    /** Set only with manageCluster: the settings that the cluster is to follow. */
    settings: optional(object(settingsAttributes)),
    /** With manageCluster: what the last refresh found to differ from those settings. */
    settings_waiting: computedOrNull(list(object(waitingAttributes))),
    /** Set only with manageCluster: the nodes by name, each with the VM that it is to run on. */
    machines: optional(map(object({ role: required(string), vm: optional(object(vmAttributes)) }))),
    /** With manageCluster: the nodes that the last refresh found waiting for a restart, with the size they run at. */
    restarts_waiting: computedOrNull(
      map(
        object({
          cores: required(number),
          sockets: required(number),
          memory_mib: required(number),
          unfinished: required(bool),
        }),
      ),
    ),
  },
};
