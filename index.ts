export * from "./constructs/boot-iso";
export type { ClusterAccessOptions } from "./constructs/cluster-access";
export * from "./constructs/cluster-hook";
export * from "./constructs/cluster-manifest";
export * from "./constructs/cluster-node";
export * from "./constructs/cluster-vm";
export * from "./constructs/dhcp";
export * from "./constructs/dns";
export type { Egress } from "./constructs/egress";
export {
  ExternalDhcpServer,
  ExternalDnsZone,
  ExternalLoadBalancer,
  type ExternalPool,
  ExternalService,
} from "./constructs/external";
export * from "./constructs/firewall";
export * from "./constructs/haproxy";
export * from "./constructs/ignition-host";
export * from "./constructs/installation";
export type * from "./constructs/interfaces";
export * from "./constructs/l1/okdsite";
export * from "./constructs/l1/proxmox";
export type { ProxmoxAccess } from "./constructs/l1/proxmox-provider";
export {
  type IProvider,
  type Ordered,
  type Presence,
  TfResource,
  type TfResourceOptions,
  type TfValues,
} from "./constructs/l1/resource";
export { keepSealed } from "./constructs/l1/sealed";
export * from "./constructs/l1/terraform-data";
export { Opnsense, type OpnsenseOptions, type OpnsensePeerProps, type OpnsenseProps } from "./constructs/opnsense";
export * from "./constructs/site/okd-site";
export * from "./constructs/virtual-ip";
export type * from "./constructs/vm-props";
export { SiteError } from "./model/errors";
export { type Finding, InvalidSite } from "./model/findings";
export type { Bond, FurtherAddress, NodeNetwork, VmPort } from "./model/node-network";
export type { NodeSettingsOptions } from "./model/node-settings";
export type { StaticNetwork } from "./model/topology";
export type { BootNode } from "./systems/boot-host/boot-files";
export { type Editable, readSiteFile } from "./model/site/file";
export type * from "./model/site/props";
export type { Role } from "./model/topology";
export * from "./stacks/okd-site-stack";
