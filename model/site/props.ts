// Generated from schema.ts by `npm run schema`. Edit that file instead.

/** A node: its address alone, or its details. */
export type NodeProps = string | NodeOptions;

/** A site as it is written. These are also the keys of a site file. */
export interface SiteProps {
  /** The cluster's name. */
  readonly name: string;
  /** The cluster's names lie under NAME.BASEDOMAIN. */
  readonly baseDomain: string;
  /** The OKD release to install. With manageCluster, a newer one upgrades the cluster. */
  readonly release: string;
  /**
   * Lets a deploy restart and upgrade the running cluster, so that it follows release, the nodes' sizes, sshKey, proxy,
   * the trust bundle, the pull secret, mirrors, time servers and manifests.
   * @default false
   */
  readonly manageCluster?: boolean;
  /**
   * Consent that an upgrade may need.
   * @default - the default of each of its keys
   */
  readonly upgrade?: SiteUpgradeProps;
  /**
   * Public keys for core on the nodes and okd on a created boot host, one per line.
   * @default - none
   */
  readonly sshKey?: string | readonly string[];
  /**
   * The pull secret, read when applying.
   * @default - OKD's placeholder secret
   */
  readonly pullSecretFile?: string;
  /** The machine network and the cluster's own. */
  readonly network: SiteNetworkProps;
  /**
   * Further networks by name, such as one for storage.
   * @default - none
   */
  readonly networks?: Readonly<Record<string, SiteNetworksProps>>;
  /**
   * Where the VMs run. Needed when there is one.
   * @default - none
   */
  readonly proxmox?: SiteProxmoxProps;
  /**
   * The firewall. Needed when dns, dhcp or loadBalancer uses it.
   * @default - none
   */
  readonly opnsense?: SiteOpnsenseProps;
  /**
   * Who serves the cluster's names. With custom, your app passes a construct.
   * @default "opnsense"
   */
  readonly dns?: "opnsense" | "external" | "custom";
  /**
   * Who hands out addresses and the boot URL. With custom, your app passes a construct.
   * @default "dnsmasq"
   */
  readonly dhcp?: "dnsmasq" | "kea" | "external" | "none" | "custom";
  /**
   * Who balances the API and ingress. With custom, your app passes a construct.
   * @default "opnsense"
   */
  readonly loadBalancer?: "opnsense" | "external" | "custom";
  /** {ip} to create one, or {url, ssh, root} for an existing web server. */
  readonly bootHost: SiteBootHostProps;
  /**
   * What boot ISOs are made from when dhcp is none.
   * @default - iPXE's own release
   */
  readonly bootIso?: SiteBootIsoProps;
  /** The temporary node that starts the install. */
  readonly bootstrap: NodeProps;
  /** The control-plane nodes, and what they share. */
  readonly controlPlane: SiteControlPlaneProps;
  /**
   * The workers, and what they share.
   * @default - the default of each of its keys
   */
  readonly workers?: SiteWorkersProps;
  /**
   * Further pools of workers, by name. The name is their role label.
   * @default - none
   */
  readonly pools?: Readonly<Record<string, SitePoolsProps>>;
  /**
   * For the cluster, the boot host's set-up and downloads.
   * @default - none
   */
  readonly proxy?: SiteProxyProps;
  /**
   * PEM file of extra authorities, for a proxy or a mirror.
   * @default - none
   */
  readonly trustBundleFile?: string;
  /**
   * Mirror registries, as in install-config.yaml.
   * @default - none
   */
  readonly imageDigestSources?: readonly SiteImageDigestSourcesProps[];
  /**
   * A folder of extra manifests and MachineConfigs.
   * @default - none
   */
  readonly manifestsDir?: string;
  /**
   * The ways to log in, by name: {htpasswdFile} or {issuer, clientId, clientSecretFile}.
   * @default - none
   */
  readonly identityProviders?: Readonly<Record<string, SiteIdentityProvidersProps>>;
  /**
   * The users who are cluster admins.
   * @default - none
   */
  readonly admins?: readonly string[] | string;
  /**
   * Your own certificates.
   * @default - none
   */
  readonly certificates?: SiteCertificatesProps;
  /**
   * Turns on the cluster's image registry, which builds need.
   * @default - none
   */
  readonly registry?: SiteRegistryProps;
  /**
   * Merged over the generated install-config.yaml.
   * @default - none
   */
  readonly installConfig?: Readonly<Record<string, unknown>>;
  /**
   * Raise it to start over with new certificates and fresh VMs.
   * @default 1
   */
  readonly installAttempt?: number;
  /**
   * Time limits.
   * @default - the default of each of its keys
   */
  readonly timeouts?: SiteTimeoutsProps;
  /**
   * Rules to switch off, by name.
   * @default - none
   */
  readonly skipChecks?: readonly string[] | string;
  /**
   * Lets a plan destroy an installed control plane: this cluster's if true, or that of the cluster with this full name.
   * @default false
   */
  readonly allowDestroy?: boolean | string;
}

/** The keys under a site's `upgrade`. */
export interface SiteUpgradeProps {
  /**
   * The keys of the admin acknowledgements that you have read and give.
   * @default - none
   */
  readonly acknowledge?: readonly string[] | string;
  /**
   * The one release for which the cluster's blockers and the signature are waived.
   * @default - none
   */
  readonly force?: string;
}

/** The keys under a site's `network`. */
export interface SiteNetworkProps {
  /** The machine network, such as 192.168.50.0/24. */
  readonly cidr: string;
  /** The machine network's router. */
  readonly gateway: string;
  /** The address of api and api-int. */
  readonly apiVip: string;
  /**
   * The address of *.apps.
   * @default - apiVip
   */
  readonly ingressVip?: string;
  /**
   * The machine network's MTU, which is fixed at install.
   * @default - the bridge's own
   */
  readonly mtu?: number;
  /**
   * The nodes' resolvers.
   * @default - the gateway
   */
  readonly dnsServers?: readonly string[] | string;
  /**
   * Time servers for every role.
   * @default - the OS's own
   */
  readonly ntpServers?: readonly string[] | string;
  /**
   * The pod network.
   * @default "10.128.0.0/14"
   */
  readonly clusterCidr?: string;
  /**
   * Prefix length of each node's share of the pod network.
   * @default 23
   */
  readonly hostPrefix?: number;
  /**
   * The service network.
   * @default "172.30.0.0/16"
   */
  readonly serviceCidr?: string;
}

/** The keys under a site's `networks`. */
export interface SiteNetworksProps {
  /** The network, such as 10.41.0.0/24. */
  readonly cidr: string;
  /**
   * The bridge that carries it. Needed when a VM has an address there.
   * @default - none
   */
  readonly bridge?: string;
  /**
   * VLAN tag on that bridge, and on a physical machine's own port or bond.
   * @default - none
   */
  readonly vlan?: number;
  /**
   * Its MTU.
   * @default - the bridge's own for a VM, 1500 for a physical machine
   */
  readonly mtu?: number;
}

/** The keys under a site's `proxmox`. */
export interface SiteProxmoxProps {
  /**
   * Its address, such as https://pve.example.com:8006.
   * @default - $PROXMOX_VE_ENDPOINT
   */
  readonly endpoint?: string;
  /** The Proxmox host for VMs that name no other. */
  readonly node: string;
  /** Storage for VM disks. */
  readonly datastore: string;
  /**
   * Storage for the boot host's image and for boot ISOs.
   * @default "local"
   */
  readonly imageDatastore?: string;
  /** The bridge that carries the machine network. */
  readonly bridge: string;
  /**
   * VLAN tag on that bridge.
   * @default - none
   */
  readonly vlan?: number;
  /**
   * Proxmox CPU type.
   * @default "host"
   */
  readonly cpuType?: string;
  /**
   * Firmware of the nodes' VMs.
   * @default "bios"
   */
  readonly firmware?: "bios" | "uefi";
  /**
   * An existing resource pool that the VMs are put in.
   * @default - none
   */
  readonly pool?: string;
  /**
   * Lets Proxmox HA restart the VMs on another host. Needs shared storage.
   * @default false
   */
  readonly ha?: boolean;
  /**
   * PEM file of the authority that signed its certificate, such as a copy of /etc/pve/pve-root-ca.pem.
   * @default - none
   */
  readonly caFile?: string;
  /**
   * Skips verification of Proxmox's certificate.
   * @default false
   */
  readonly insecure?: boolean;
}

/** The keys under a site's `opnsense`. */
export interface SiteOpnsenseProps {
  /**
   * Its web GUI, such as https://192.168.1.1:8443.
   * @default - $OPNSENSE_URI
   */
  readonly endpoint?: string;
  /** The identifier of the machine network's interface, such as lan or opt1. */
  readonly interface: string;
  /**
   * PEM file of the authority that signed OPNsense's certificate.
   * @default - none
   */
  readonly caFile?: string;
  /**
   * SHA-256 fingerprint of OPNsense's certificate.
   * @default - none
   */
  readonly fingerprint?: string;
  /**
   * Skips verification of OPNsense's certificate.
   * @default false
   */
  readonly insecure?: boolean;
  /**
   * Takes over existing objects that match the site's.
   * @default false
   */
  readonly adopt?: boolean;
  /**
   * Other networks that get pass rules to the API and to ingress.
   * @default - none
   */
  readonly clients?: readonly SiteOpnsenseClientsProps[];
  /**
   * The CARP group on that interface that carries the VIPs.
   * @default - none
   */
  readonly vhid?: number;
  /**
   * The other firewall of a CARP pair, to which this one synchronizes its settings.
   * @default - none
   */
  readonly peer?: SiteOpnsensePeerProps;
}

/** The keys under a site's `opnsense.clients`. */
export interface SiteOpnsenseClientsProps {
  /** The interface that the network is on. */
  readonly interface: string;
  /** The network. */
  readonly cidr: string;
}

/** The keys under a site's `opnsense.peer`. */
export interface SiteOpnsensePeerProps {
  /**
   * The peer's web GUI, at an address of its own.
   * @default - $OPNSENSE_PEER_URI
   */
  readonly endpoint?: string;
  /**
   * PEM file of the authority that signed the peer's certificate.
   * @default - none
   */
  readonly caFile?: string;
  /**
   * SHA-256 fingerprint of the peer's certificate.
   * @default - none
   */
  readonly fingerprint?: string;
  /**
   * Skips verification of the peer's certificate.
   * @default false
   */
  readonly insecure?: boolean;
}

/** The keys under a site's `bootHost`. */
export interface SiteBootHostProps {
  /**
   * Creates a boot host at this address.
   * @default - none
   */
  readonly ip?: string;
  /**
   * MAC address.
   * @default - derived from the full name
   */
  readonly mac?: string;
  /**
   * Proxmox VM id.
   * @default - derived from the full name
   */
  readonly vmId?: number;
  /**
   * The Proxmox host that runs the VM.
   * @default - proxmox.node
   */
  readonly proxmoxNode?: string;
  /**
   * Its cloud image.
   * @default - the latest Debian 13
   */
  readonly imageUrl?: string;
  /**
   * Checksum of imageUrl.
   * @default - none
   */
  readonly imageSha512?: string;
  /**
   * Raise it to rebuild the created boot host, which is filled again.
   * @default - 1
   */
  readonly generation?: number;
  /**
   * Where an existing web server serves root. Plain HTTP: iPXE has no TLS.
   * @default - none
   */
  readonly url?: string;
  /**
   * USER@HOST[:PORT] that may write to root.
   * @default - none
   */
  readonly ssh?: string;
  /**
   * The folder on that server.
   * @default - none
   */
  readonly root?: string;
  /**
   * Private key for ssh.
   * @default - the SSH agent, then ~/.ssh/id_*
   */
  readonly sshKeyFile?: string;
  /**
   * The server's SSH fingerprint.
   * @default - the first one seen is pinned
   */
  readonly hostKey?: string;
  /**
   * A TFTP server that offers ipxe.efi and undionly.kpxe.
   * @default - none
   */
  readonly tftpServer?: string;
}

/** The keys under a site's `bootIso`. */
export interface SiteBootIsoProps {
  /** A stock ipxe.iso. */
  readonly url: string;
  /**
   * Its checksum.
   * @default - none
   */
  readonly sha256?: string;
}

/** One node of a site. */
export interface NodeOptions {
  /** The node's address in the machine network. */
  readonly ip: string;
  /**
   * MAC address.
   * @default - derived from the full name
   */
  readonly mac?: string;
  /**
   * Proxmox VM id.
   * @default - derived from the full name
   */
  readonly vmId?: number;
  /**
   * The Proxmox host that runs the VM.
   * @default - proxmox.node
   */
  readonly proxmoxNode?: string;
  /**
   * Virtual CPUs.
   * @default - its pool's; 4 for bootstrap
   */
  readonly cores?: number;
  /**
   * Memory in MiB.
   * @default - its pool's; 16384 for bootstrap
   */
  readonly memoryMiB?: number;
  /**
   * Size of the system disk in GiB.
   * @default - its pool's; 120 for bootstrap
   */
  readonly diskGiB?: number;
  /**
   * Storage for the VM's disks.
   * @default - its pool's, else proxmox.datastore
   */
  readonly datastore?: string;
  /**
   * Sizes of extra, empty disks.
   * @default - its pool's
   */
  readonly dataDisksGiB?: readonly number[] | string;
  /**
   * Proxmox's resource mappings of PCI devices to pass through.
   * @default - its pool's
   */
  readonly pciDevices?: readonly string[] | string;
  /**
   * Labels of the Node, in addition to its pool's.
   * @default - none
   */
  readonly labels?: Readonly<Record<string, string>>;
  /**
   * Taints of the Node as KEY[=VALUE]:EFFECT, in addition to its pool's.
   * @default - none
   */
  readonly taints?: readonly string[] | string;
  /**
   * Kernel arguments of the installed system, after its pool's.
   * @default - none
   */
  readonly kernelArguments?: readonly string[] | string;
  /**
   * The node's static address on each further network, by the network's name.
   * @default - none
   */
  readonly addresses?: Readonly<Record<string, string>>;
  /**
   * The MAC of the node's own port on each further network.
   * @default - derived for a VM; a physical machine uses the network's VLAN
   */
  readonly macs?: Readonly<Record<string, string>>;
  /**
   * Joins a physical machine's ports on the machine network.
   * @default - none
   */
  readonly bond?: SiteNodeBondProps;
  /**
   * The machine network's VLAN tag on a physical machine's port or bond.
   * @default - none
   */
  readonly vlan?: number;
  /**
   * A physical machine: no VM is made. Needs mac and installDisk.
   * @default - none
   */
  readonly bareMetal?: boolean;
  /**
   * The disk that is wiped and installed to.
   * @default - a VM's first disk
   */
  readonly installDisk?: string;
  /**
   * How the machine boots.
   * @default - proxmox.firmware for a VM, uefi for bare metal
   */
  readonly firmware?: "bios" | "uefi";
  /**
   * Raise it to wipe and rebuild the node, data disks included.
   * @default - 1
   */
  readonly generation?: number;
}

/** The keys under a site's `NODE.bond`. */
export interface SiteNodeBondProps {
  /** The MACs of the bond's ports. The node's mac is among them. */
  readonly macs: readonly string[] | string;
  /**
   * The bonding mode. 802.3ad is LACP.
   * @default "active-backup"
   */
  readonly mode?: "active-backup" | "802.3ad" | "balance-rr" | "balance-xor" | "balance-tlb" | "balance-alb" | "broadcast";
}

/** The keys under a site's `controlPlane`. */
export interface SiteControlPlaneProps {
  /** The nodes by name: an address, or details. */
  readonly nodes: Readonly<Record<string, NodeProps>>;
  /**
   * Virtual CPUs.
   * @default - 4, or 8 for a single node
   */
  readonly cores?: number;
  /**
   * Memory in MiB.
   * @default - 16384
   */
  readonly memoryMiB?: number;
  /**
   * Size of the system disk in GiB.
   * @default - 120
   */
  readonly diskGiB?: number;
  /**
   * Storage for the VMs' disks.
   * @default - proxmox.datastore
   */
  readonly datastore?: string;
  /**
   * Sizes of each VM's extra, empty disks.
   * @default - none
   */
  readonly dataDisksGiB?: readonly number[] | string;
  /**
   * Proxmox's resource mappings of PCI devices to pass through to each VM.
   * @default - none
   */
  readonly pciDevices?: readonly string[] | string;
  /**
   * Labels of each Node.
   * @default - none
   */
  readonly labels?: Readonly<Record<string, string>>;
  /**
   * Taints of each Node, as KEY[=VALUE]:EFFECT.
   * @default - none
   */
  readonly taints?: readonly string[] | string;
  /**
   * Kernel arguments of each installed system.
   * @default - none
   */
  readonly kernelArguments?: readonly string[] | string;
  /**
   * Runs ordinary pods too.
   * @default - true with fewer than two untainted workers, or with a single node
   */
  readonly schedulable?: boolean;
}

/** The keys under a site's `workers`. */
export interface SiteWorkersProps {
  /**
   * The nodes by name: an address, or details.
   * @default - none
   */
  readonly nodes?: Readonly<Record<string, NodeProps>>;
  /**
   * Virtual CPUs.
   * @default - 4
   */
  readonly cores?: number;
  /**
   * Memory in MiB.
   * @default - 8192
   */
  readonly memoryMiB?: number;
  /**
   * Size of the system disk in GiB.
   * @default - 120
   */
  readonly diskGiB?: number;
  /**
   * Storage for the VMs' disks.
   * @default - proxmox.datastore
   */
  readonly datastore?: string;
  /**
   * Sizes of each VM's extra, empty disks.
   * @default - none
   */
  readonly dataDisksGiB?: readonly number[] | string;
  /**
   * Proxmox's resource mappings of PCI devices to pass through to each VM.
   * @default - none
   */
  readonly pciDevices?: readonly string[] | string;
  /**
   * Labels of each Node.
   * @default - none
   */
  readonly labels?: Readonly<Record<string, string>>;
  /**
   * Taints of each Node, as KEY[=VALUE]:EFFECT.
   * @default - none
   */
  readonly taints?: readonly string[] | string;
  /**
   * Kernel arguments of each installed system.
   * @default - none
   */
  readonly kernelArguments?: readonly string[] | string;
}

/** The keys under a site's `pools`. */
export interface SitePoolsProps {
  /**
   * The nodes by name: an address, or details.
   * @default - none
   */
  readonly nodes?: Readonly<Record<string, NodeProps>>;
  /**
   * Virtual CPUs.
   * @default - 4
   */
  readonly cores?: number;
  /**
   * Memory in MiB.
   * @default - 8192
   */
  readonly memoryMiB?: number;
  /**
   * Size of the system disk in GiB.
   * @default - 120
   */
  readonly diskGiB?: number;
  /**
   * Storage for the VMs' disks.
   * @default - proxmox.datastore
   */
  readonly datastore?: string;
  /**
   * Sizes of each VM's extra, empty disks.
   * @default - none
   */
  readonly dataDisksGiB?: readonly number[] | string;
  /**
   * Proxmox's resource mappings of PCI devices to pass through to each VM.
   * @default - none
   */
  readonly pciDevices?: readonly string[] | string;
  /**
   * Labels of each Node.
   * @default - none
   */
  readonly labels?: Readonly<Record<string, string>>;
  /**
   * Taints of each Node, as KEY[=VALUE]:EFFECT.
   * @default - none
   */
  readonly taints?: readonly string[] | string;
  /**
   * Kernel arguments of each installed system.
   * @default - none
   */
  readonly kernelArguments?: readonly string[] | string;
  /**
   * The routers run here, and only here do ports 80 and 443 lead.
   * @default false
   */
  readonly ingress?: boolean;
}

/** The keys under a site's `proxy`. */
export interface SiteProxyProps {
  /**
   * Proxy for HTTP.
   * @default - none
   */
  readonly httpProxy?: string;
  /**
   * Proxy for HTTPS.
   * @default - none
   */
  readonly httpsProxy?: string;
  /**
   * Reached directly. The site's own names are added.
   * @default - none
   */
  readonly noProxy?: readonly string[] | string;
}

/** The keys under a site's `imageDigestSources`. */
export interface SiteImageDigestSourcesProps {
  /** The repository that images are asked of. */
  readonly source: string;
  /** The repositories that hold its images. */
  readonly mirrors: readonly string[] | string;
}

/** The keys under a site's `identityProviders`. */
export interface SiteIdentityProvidersProps {
  /**
   * Users and their hashes, as `htpasswd -B` writes them.
   * @default - none
   */
  readonly htpasswdFile?: string;
  /**
   * The URL of an OpenID Connect issuer, in place of htpasswdFile.
   * @default - none
   */
  readonly issuer?: string;
  /**
   * The cluster's client at that issuer.
   * @default - none
   */
  readonly clientId?: string;
  /**
   * A file that holds that client's secret.
   * @default - none
   */
  readonly clientSecretFile?: string;
  /**
   * PEM file of the issuer's authority.
   * @default - the cluster's own trust
   */
  readonly caFile?: string;
  /**
   * Which of the issuer's claims describe a user. The first one with a value counts.
   * @default - none
   */
  readonly claims?: SiteIdentityProvidersClaimsProps;
  /**
   * Scopes to ask for besides openid.
   * @default - email and profile
   */
  readonly extraScopes?: readonly string[] | string;
}

/** The keys under a site's `identityProviders.claims`. */
export interface SiteIdentityProvidersClaimsProps {
  /**
   * The claims that give the user's name.
   * @default - preferred_username
   */
  readonly preferredUsername?: readonly string[] | string;
  /**
   * The claims that give the display name.
   * @default - name
   */
  readonly name?: readonly string[] | string;
  /**
   * The claims that give the mail address.
   * @default - email
   */
  readonly email?: readonly string[] | string;
  /**
   * The claims that list the user's groups.
   * @default - none
   */
  readonly groups?: readonly string[] | string;
}

/** The keys under a site's `certificates`. */
export interface SiteCertificatesProps {
  /**
   * For *.apps.
   * @default - the cluster's own
   */
  readonly ingress?: SiteCertificatesIngressProps;
  /**
   * For api.
   * @default - the cluster's own
   */
  readonly api?: SiteCertificatesApiProps;
}

/** The keys under a site's `certificates.ingress`. */
export interface SiteCertificatesIngressProps {
  /** PEM file of the certificate and its chain. */
  readonly certFile: string;
  /** PEM file of its private key, without a passphrase. */
  readonly keyFile: string;
}

/** The keys under a site's `certificates.api`. */
export interface SiteCertificatesApiProps {
  /** PEM file of the certificate and its chain. */
  readonly certFile: string;
  /** PEM file of its private key, without a passphrase. */
  readonly keyFile: string;
}

/** The keys under a site's `registry`. */
export interface SiteRegistryProps {
  /** emptyDir, which a restart empties, or {claim}, or {nfs, sizeGiB}. */
  readonly storage: "emptyDir" | SiteRegistryStorageProps;
}

/** The keys under a site's `registry.storage`. */
export interface SiteRegistryStorageProps {
  /**
   * An existing PersistentVolumeClaim in openshift-image-registry.
   * @default - none
   */
  readonly claim?: string;
  /**
   * An NFS export as HOST:/PATH, in place of claim.
   * @default - none
   */
  readonly nfs?: string;
  /**
   * The size that the NFS volume declares.
   * @default - 100
   */
  readonly sizeGiB?: number;
}

/** The keys under a site's `timeouts`. */
export interface SiteTimeoutsProps {
  /**
   * For Proxmox to download the created boot host's image.
   * @default 60
   */
  readonly imageMinutes?: number;
  /**
   * For the created boot host to answer on SSH.
   * @default 10
   */
  readonly bootHostMinutes?: number;
  /**
   * For bootstrap to serve the control plane's config.
   * @default 40
   */
  readonly configServerMinutes?: number;
  /**
   * After that, for bootstrap to complete.
   * @default 70
   */
  readonly bootstrapMinutes?: number;
  /**
   * After that, for the nodes and the cluster version.
   * @default 70
   */
  readonly readyMinutes?: number;
  /**
   * For the pods to leave a node that is removed or restarted.
   * @default 10
   */
  readonly drainMinutes?: number;
  /**
   * After a VM is created, for its first certificate request.
   * @default 120
   */
  readonly csrWindowMinutes?: number;
  /**
   * For an upgrade, or a new config for the nodes, until the last node has it.
   * @default 240
   */
  readonly upgradeMinutes?: number;
}
