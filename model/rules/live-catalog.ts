/**
 * This catalog lists the rules that checks/ runs for `doctor`, `status` and a deploy's gate. The names are public, and
 * `skipChecks` switches off any of them. A cause stands before its consequences, since findings are listed in this
 * order.
 */
import type { Rule } from "./catalog";

const withSeverity =
  (severity: Rule["severity"]) =>
  (meaning: string): Rule => ({ severity, meaning, overridable: true });
const [error, warning, either] = [withSeverity("error"), withSeverity("warning"), withSeverity("either")];

export const PROXMOX_RULES = {
  "proxmox-unreachable": error("Proxmox's API does not answer."),
  "proxmox-untrusted": error("Proxmox's certificate is not trusted."),
  "proxmox-login": error("The endpoint or the API token is not set, or the token is refused."),
  "old-proxmox": either(
    "Proxmox VE is older than 8.0, than 8.4 for a created boot host, or than 8.3 for a UEFI VM. UEFI on 8.3 is a warning.",
  ),
  "missing-privilege": either("The token lacks a privilege. One that only checks or a destroy need is a warning."),
  "missing-host": error("A Proxmox host that the site names does not exist."),
  "host-offline": error("A Proxmox host that the site names is offline."),
  "missing-bridge": error("A bridge does not exist on a host that runs a VM with a port there, or is down."),
  "vlan-not-on-bridge": error("A VLAN-aware bridge does not carry `proxmox.vlan`, or a further network's `vlan`."),
  "bridge-mtu": either(
    "A network's MTU is above its bridge's. Where the site sets none, bridges that differ or have less than 1500 are a warning.",
  ),
  "missing-datastore": error("A datastore does not exist on a host, or is not active there."),
  "no-images-content": error("`proxmox.datastore` does not take VM disks."),
  "no-import-content": error("`proxmox.imageDatastore` does not take the boot host's image."),
  "no-iso-content": error("`proxmox.imageDatastore` does not take boot ISOs."),
  "missing-pool": error("The resource pool `proxmox.pool` does not exist."),
  "missing-pci-device": error("A resource mapping does not exist, or has no working device on the host of its VM."),
  "pci-device-taken": error("More VMs on a host want a mapping's devices than the host has."),
  "ha-cannot-move": warning("`proxmox.ha` is set, and a VM stays out of HA because no other host could run it."),
  "ha-without-quorum": warning(
    "`proxmox.ha` is set on two hosts, of which the survivor of a failure would reset itself.",
  ),
  "no-kvm": error("A host has no hardware virtualization."),
  "old-cpu": error("A host's physical CPU is below the x86-64 level that the release needs."),
  "too-few-cpus": error("A VM has more cores than its host, so Proxmox would not start it."),
  "low-memory": either(
    "The VMs still to start do not fit in a host's memory. Fitting only without caches is a warning.",
  ),
  "full-datastore": either("The disks still to create do not fit. Overbooking thin storage is a warning."),
  "slow-disk": warning("The bootstrap node or the control plane, and so etcd, is on spinning disks."),
  "vm-id-taken": error("Another guest has the id of one of the site's VMs."),
  "mac-taken": error("Another guest has the MAC address of one of the site's VMs."),
  "clock-skew": either("A host's clock and this machine's differ by over 2 minutes. Over 15 seconds is a warning."),
} as const;

export const OPNSENSE_RULES = {
  "opnsense-unreachable": error("OPNsense's API does not answer."),
  "opnsense-untrusted": error("OPNsense's certificate is not trusted."),
  "opnsense-login": error("The endpoint, the API key or its secret is not set, or the key is refused."),
  "old-opnsense": error("OPNsense is older than 25.7, or its Kea is too old to chain-load iPXE."),
  "opnsense-privilege": error("The API user lacks a privilege that a deploy needs."),
  "carp-pair": error("OPNsense is one of a CARP pair, and the site names no `opnsense.peer`."),
  "peer-unreachable": error("The peer is down or not trusted, refuses the API key, or lacks a privilege or a plugin."),
  "carp-group": error(
    "`opnsense.vhid` is no CARP group on the interface, an endpoint is not one firewall's own, or their interfaces differ.",
  ),
  "sync-settings": error("The configuration sync does not reach the peer, or leaves out a service that the site uses."),
  "not-master": error("The primary is not the CARP master, or both firewalls are."),
  "peer-cannot-bind": error("Someone else's HAProxy public service listens on an address that the peer lacks."),
  "sync-deletes": error("The configuration sync would delete objects that only the peer has."),
  "sync-carries": warning("The configuration sync would carry other people's settings to the peer."),
  "peer-differs": warning("The peer lacks some of the site's objects or a running service, so a failover would hurt."),
  "gateway-not-shared": warning(
    "The nodes' gateway or resolver is one firewall's own address, and does not fail over.",
  ),
  "no-haproxy-plugin": error("The os-haproxy plugin is not installed."),
  "missing-interface": error("An interface that the site names does not exist."),
  "interface-network": either(
    "`opnsense.interface` is not on the machine network. Another prefix length is a warning.",
  ),
  "dhcp-without-api": error("The DHCP server that the site names does not serve its interface, as when ISC DHCP does."),
  "dhcp-blocked": error("No firewall rule lets the nodes' DHCP requests reach Dnsmasq."),
  "dhcp-range-overlap": error("A dynamic DHCP range covers one of the site's addresses."),
  "short-lease": warning("Kea's leases are shorter than an hour, which a node may wait for its config."),
  "gui-on-443": error("OPNsense's web GUI holds port 443 or 80 of the ingress address."),
  "port-taken": error("Another program on the firewall holds a port that the load balancer needs."),
  "parent-wildcard": error("A wildcard in Unbound covers the cluster's names. Unbound would not start with both."),
  "clashing-record": error("Someone else's host override or alias is in the way of one of the site's."),
  "clashing-reservation": error("Someone else's DHCP reservation has a node's address or MAC."),
  "clashing-vip": error("Someone else's virtual IP, or the firewall itself, has one of the site's VIPs."),
  "clashing-pool": error("Someone else's HAProxy object has the address or the name of one of the site's."),
  "service-down": error("Unbound, the DHCP server or HAProxy is needed and is not running."),
} as const;

export const NETWORK_RULES = {
  "address-in-use": either("Another machine answers at one of the site's addresses. An ARP entry alone is a warning."),
  "dns-down": either("One of the nodes' resolvers refuses connections. Silence is a warning."),
  "dns-record": error("The nodes' resolver has no address, or a wrong one, for `api`, `api-int` or a node."),
  "dns-wildcard": error("A name under `*.apps` does not resolve to the ingress address."),
  "dns-ptr": either("A node's address resolves back to another name. Having no PTR is a warning."),
  "search-domain-wildcard": error("A made-up name under one of the nodes' search domains resolves."),
  "no-outside-dns": either(
    "The nodes' resolver cannot resolve the registry, Debian's hosts, the proxy, a mirror or the boot server. Debian's are a warning for a boot host with an image from elsewhere.",
  ),
  "proxy-down": error("The site's proxy does not accept connections."),
  "proxy-refuses": either(
    "The proxy wants a login, or does not let the registry or the hosts of its layers through. Losing only some of those hosts is a warning.",
  ),
  "proxy-untrusted": either("Through the proxy, certificates come from an authority that the nodes do not trust."),
  "mirror-down": either("A mirror refuses connections, or is no registry. Silence, or having another, is a warning."),
  "mirror-untrusted": either(
    "The nodes do not trust a mirror's certificate. Having another mirror makes it a warning.",
  ),
  "time-server-silent": warning(
    "One of `network.ntpServers` does not resolve, does not answer, or has no time to give.",
  ),
  "api-port-closed": error("Port 6443 of the API's address takes no connection."),
  "mcs-port-closed": error("Port 22623 of the API's address refuses connections."),
  "ingress-port-closed": either("Port 443 or 80 of the ingress address refuses connections. Silence is a warning."),
  "http-mode-on-443": error("Port 443 of the ingress address answers TLS with plain HTTP."),
  "tls-terminated": error("Something other than the cluster ends TLS on port 443 of the ingress address."),
  "shell-proxy": warning("This shell's proxy would carry the calls of `oc` to the cluster."),
} as const;

export const BOOT_RULES = {
  "expired-ignition": error("The install's 24-hour certificates expired before bootstrap completed."),
  "early-ignition": error("By a Proxmox host's clock, the install's certificates are not valid yet."),
  "ageing-ignition": warning("The install's certificates are over 12 hours old, and bootstrap has not completed."),
  "boot-server-down": either("The boot files' web server refuses connections. After the install it is a warning."),
  "boot-server-login": error("The boot files' server refuses the SSH login, or has another host key."),
  "boot-script": error("The dispatcher or a node's iPXE script is not served as it was deployed."),
  "missing-boot-image": error("The kernel, the initramfs, the rootfs or a boot ISO does not answer HEAD."),
  "corrupt-kernel": error("The kernel that is served is not the release's."),
  "corrupt-initramfs": error("The initramfs that is served is not the release's."),
  "corrupt-rootfs": error("The rootfs that is served is not the release's."),
  "wrong-ignition": error("A node's Ignition config is missing, is for another role, or is from another install."),
  "bootstrap-ign-exposed": warning("bootstrap.ign, which holds the cluster's keys, is served after bootstrap is gone."),
} as const;

export const STATUS_RULES = {
  "state-lost": error("The cluster or its VMs exist, and the state at hand holds no installation of it."),
  "vm-stopped": either(
    "A VM was deployed, and is stopped or gone. For the boot host after the install it is a warning.",
  ),
  "boot-file-refused": error("The boot host answered a node's last request with an error."),
  "node-not-booting": either("A node has long been started, and has not asked for its boot script."),
  "node-boot-stuck": either("A node fetched its boot script long ago, and has not come to its Ignition config."),
  "foreign-cluster": error("The API presents a certificate that this installation did not issue, or that has expired."),
  "pool-misses-member": either("A node's API is healthy, and the load balancer does not lead to it."),
  "api-down": either("The API should be up by now, and does not answer."),
  "csr-localhost": error("A node asks for a certificate as `localhost`."),
  "csr-unissued": either("A certificate request was approved, and the signer has not issued it."),
  "csr-pending": either("Nobody has approved a declared node's certificate request."),
  "etcd-degraded": either("The etcd operator is degraded."),
  "node-not-joined": either("A node has long been started, and has asked for no certificate."),
  "no-cni": either("A node has long been without a CNI configuration."),
  "node-not-ready": either("A node has joined, and is not Ready."),
  "operator-degraded": either("A cluster operator is degraded. The one that the others depend on comes first."),
  "version-failing": either("The cluster version is failing. `MultipleErrors` is unfolded into what lies behind it."),
  "cluster-unhealthy": warning(
    "A degraded machine config pool or a drained control-plane node keeps the health gate shut.",
  ),
  "bootstrap-left-over": warning("The cluster is installed, and the bootstrap VM is still there."),
  stalled: error("The install is past its time limit, and no other rule found the cause."),
} as const;

export const DRIFT_RULES = {
  "release-differs": warning("The cluster runs another release than `release`, or an upgrade is under way."),
  "ssh-key-differs": warning("The nodes lack a key of `sshKey`, or still have one that has left it."),
  "proxy-differs": warning("The cluster's proxy is not what `proxy` says."),
  "trust-bundle-differs": warning(
    "The cluster lacks a certificate of `trustBundleFile`, or trusts one that has left it.",
  ),
  "pull-secret-differs": warning("A login in the cluster's pull secret is not what `pullSecretFile` says."),
  "mirrors-differ": warning("The cluster's mirrors are not what `imageDigestSources` says."),
  "time-servers-differ": warning("The nodes' time servers are not `network.ntpServers`."),
  "manifests-differ": warning("An object differs from its file in `manifestsDir`, is missing, or has lost its file."),
  "restart-pending": warning("Proxmox holds changes to a node's VM until its next start."),
  "node-settings-differ": warning(
    "A node's labels, taints or kernel arguments, or the routers' placement, are not the site's.",
  ),
  "vm-moved": warning("A VM or one of its disks is not where the site says. Under Proxmox HA, any host will do."),
  "stale-etcd-member": warning("etcd has a member without a Node, or one that the site does not declare."),
  "access-differs": warning("The cluster's logins, certificates or registry differ from the site and its files."),
  "certificate-ending": warning("A certificate of the cluster has ended, or is near its end."),
} as const;

/** A note is no difference from the site, and no fault. */
export const NOTE_RULES = {
  "registry-off": warning("The image registry has no storage, so builds fail."),
} as const;

export const LOG_RULES = {
  "log-cpu-level": either("glibc refuses the CPU."),
  "log-pull-secret": either("An `auth` of the pull secret is not base64."),
  "log-boot-image": either("The node booted an image that is not the release's."),
  "log-bad-release": either("The release's images do not fit each other, or do not exist."),
  "log-clock": either("A certificate is not valid yet."),
  "log-expired": either("A certificate has expired."),
  "log-disk-full": either("A disk is full."),
  "log-out-of-memory": either(
    "The kernel killed a process for want of memory, or `/run`, which lives in RAM, is full.",
  ),
  "log-proxy": either("The proxy cannot be reached, or wants a login."),
  "log-dns": either("A name does not resolve."),
  "log-registry-untrusted": either("A registry's certificate comes from an unknown authority."),
  "log-pull-failed": either("An image cannot be pulled."),
  "log-slow-disk": either("etcd's writes take seconds."),
  "log-etcd-unhealthy": either("The bootstrap node's etcd stays unhealthy."),
  "log-api-stall": either("The bootstrap node's own API still refuses connections after 30 minutes."),
  "log-payload-stall": either("Namespaces and resource types are still missing after 30 minutes."),
  "log-control-plane-stall": either("bootkube gave up waiting for the control plane's pods."),
  "log-restart-loop": either("bootkube has restarted five times or more."),
} as const;

export const LIVE_RULES = {
  ...PROXMOX_RULES,
  ...OPNSENSE_RULES,
  ...NETWORK_RULES,
  ...BOOT_RULES,
  ...STATUS_RULES,
  ...DRIFT_RULES,
  ...NOTE_RULES,
  ...LOG_RULES,
} as const;

export type LiveRule = keyof typeof LIVE_RULES;
