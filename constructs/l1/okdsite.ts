/** One class for each resource of the bundled provider. */
import * as hosting from "../../systems/boot-host/attributes";
import * as access from "../../systems/okd/access/attributes";
import * as install from "../../systems/okd/attributes";
import { manifest } from "../../systems/okd/manifest-attributes";
import * as opnsense from "../../systems/opnsense/attributes";
import * as proxmox from "../../systems/proxmox/attributes";
import { siteResourceClass } from "./site-resource";

/** `okdsite_admission`: precedes a node's machine. It lets the machine boot, and deletes its Node once it is gone. */
export class TfAdmission extends siteResourceClass(install.admission) {}

/** `okdsite_boot_files`: the files on a boot host. */
export class TfBootFiles extends siteResourceClass(hosting.bootFiles) {}

/** `okdsite_boot_host`: sets up a boot host, and pins its SSH key. */
export class TfBootHost extends siteResourceClass(hosting.bootHost) {}

/** `okdsite_boot_iso`: an iPXE ISO on Proxmox. */
export class TfBootIso extends siteResourceClass(hosting.bootIso) {}

/** `okdsite_certificates`: your own certificates on a cluster's routers and API. */
export class TfCertificates extends siteResourceClass(access.certificates) {}

/** `okdsite_cluster`: waits until the cluster is installed and its nodes are Ready. */
export class TfCluster extends siteResourceClass(install.cluster) {}

/** `okdsite_config_server`: waits until bootstrap serves the control plane's config. */
export class TfConfigServer extends siteResourceClass(install.configServer) {}

/** `okdsite_dhcp_subnet`: the DHCP reservations of one network on OPNsense. */
export class TfDhcpSubnet extends siteResourceClass(opnsense.dhcpSubnet) {}

/** `okdsite_dns_zone`: the Unbound host overrides of one domain on OPNsense. */
export class TfDnsZone extends siteResourceClass(opnsense.dnsZone) {}

/** `okdsite_firewall_rules`: a set of pass rules on OPNsense. */
export class TfFirewallRules extends siteResourceClass(opnsense.firewallRules) {}

/** `okdsite_haproxy`: a set of HAProxy frontends and backends on OPNsense. */
export class TfHaproxy extends siteResourceClass(opnsense.haproxy) {}

/** `okdsite_installation`: one run of openshift-install, with its Ignition configs and credentials. */
export class TfInstallation extends siteResourceClass(install.installation) {}

/** `okdsite_logins`: a cluster's identity providers and admins. */
export class TfLogins extends siteResourceClass(access.logins) {}

/** `okdsite_manifest`: one object of a cluster. */
export class TfManifest extends siteResourceClass(manifest) {}

/** `okdsite_node`: follows a node's machine. It dates the start, and drains the node before it goes. */
export class TfNode extends siteResourceClass(install.node) {}

/** `okdsite_preflight`: the live checks that must pass before a deploy goes on. */
export class TfPreflight extends siteResourceClass(install.preflight) {}

/** `okdsite_registry`: the storage of a cluster's image registry. */
export class TfRegistry extends siteResourceClass(access.registry) {}

/** `okdsite_ssh_key`: the key pair with which a deploy logs in to a created boot host. */
export class TfSshKey extends siteResourceClass(hosting.sshKey) {}

/** `okdsite_virtual_ip`: an IP alias on OPNsense. */
export class TfVirtualIp extends siteResourceClass(opnsense.virtualIp) {}

/** `okdsite_vm_guard`: follows a VM that is no node. It checks the VM's changes, and moves it. */
export class TfVmGuard extends siteResourceClass(proxmox.vmGuard) {}

/** `okdsite_vm_ha`: a VM's entry in Proxmox HA. */
export class TfVmHa extends siteResourceClass(proxmox.vmHa) {}
