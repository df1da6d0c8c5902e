import * as z from "zod";
import { accessKeys } from "./access-schema";
import * as field from "./fields";
import { machineMtu, networks } from "./network-schema";
import { controlPlane, node, placement, pools, workers } from "./node-schema";
import { pairKeys } from "./pair-schema";

export const MAX_NODES = 2000;

const network = z.strictObject({
  cidr: field.cidr.describe("The machine network, such as 192.168.50.0/24."),
  gateway: field.address.describe("The machine network's router."),
  apiVip: field.address.describe("The address of api and api-int."),
  ingressVip: field.address.optional().describe("The address of *.apps. Default: apiVip."),
  mtu: machineMtu
    .optional()
    .describe("The machine network's MTU, which is fixed at install. Default: the bridge's own."),
  dnsServers: field.listOf(field.address).optional().describe("The nodes' resolvers. Default: the gateway."),
  ntpServers: field.listOf(field.host).default([]).describe("Time servers for every role. Default: the OS's own."),
  clusterCidr: field.cidr.default("10.128.0.0/14").describe("The pod network."),
  hostPrefix: field.whole(1, 30).default(23).describe("Prefix length of each node's share of the pod network."),
  serviceCidr: field.cidr.default("172.30.0.0/16").describe("The service network."),
});

const endpoint = field.url(["https"], "Credentials come from the environment. Remove them here.").optional();

const proxmox = z.strictObject({
  endpoint: endpoint.describe("Its address, such as https://pve.example.com:8006. Default: $PROXMOX_VE_ENDPOINT."),
  node: field.identifier.describe("The Proxmox host for VMs that name no other."),
  datastore: field.identifier.describe("Storage for VM disks."),
  imageDatastore: field.identifier.default("local").describe("Storage for the boot host's image and for boot ISOs."),
  bridge: field.identifier.describe("The bridge that carries the machine network."),
  vlan: field.vlan.optional().describe("VLAN tag on that bridge."),
  cpuType: field.identifier.default("host").describe("Proxmox CPU type."),
  firmware: field.firmware.default("bios").describe("Firmware of the nodes' VMs."),
  pool: field.resourcePool.optional().describe("An existing resource pool that the VMs are put in. Default: none."),
  ha: field.flag.default(false).describe("Lets Proxmox HA restart the VMs on another host. Needs shared storage."),
  caFile: field.localPath
    .optional()
    .describe("PEM file of the authority that signed its certificate, such as a copy of /etc/pve/pve-root-ca.pem."),
  insecure: field.flag.default(false).describe("Skips verification of Proxmox's certificate."),
});

const opnsenseInterface = field.matching(
  /^[a-z][a-z0-9_]*$/,
  [
    "identifier",
    "is not an interface's identifier",
    "Use the identifier from Interfaces: Assignments, such as lan or opt1.",
  ],
  (value) => value.toLowerCase(),
);

const opnsense = z.strictObject({
  endpoint: endpoint.describe("Its web GUI, such as https://192.168.1.1:8443. Default: $OPNSENSE_URI."),
  interface: opnsenseInterface.describe("The identifier of the machine network's interface, such as lan or opt1."),
  caFile: field.localPath.optional().describe("PEM file of the authority that signed OPNsense's certificate."),
  fingerprint: field.hexDigest(64).optional().describe("SHA-256 fingerprint of OPNsense's certificate."),
  insecure: field.flag.default(false).describe("Skips verification of OPNsense's certificate."),
  adopt: field.flag.default(false).describe("Takes over existing objects that match the site's."),
  clients: z
    .array(
      z.strictObject({
        interface: opnsenseInterface.describe("The interface that the network is on."),
        cidr: field.cidr.describe("The network."),
      }),
    )
    .default([])
    .describe("Other networks that get pass rules to the API and to ingress."),
  ...pairKeys,
});

const bootHost = z.strictObject({
  ip: field.address.optional().describe("Creates a boot host at this address."),
  ...placement,
  imageUrl: field.url(["https", "http"]).optional().describe("Its cloud image. Default: the latest Debian 13."),
  imageSha512: field.hexDigest(128).optional().describe("Checksum of imageUrl."),
  generation: field
    .whole(1, 1_000_000)
    .optional()
    .describe("Raise it to rebuild the created boot host, which is filled again. Default: 1."),
  url: field
    .url(["http"])
    .optional()
    .describe("Where an existing web server serves root. Plain HTTP: iPXE has no TLS."),
  ssh: field.sshTarget.optional().describe("USER@HOST[:PORT] that may write to root."),
  root: field.absolutePath.optional().describe("The folder on that server."),
  sshKeyFile: field.localPath.optional().describe("Private key for ssh. Default: the SSH agent, then ~/.ssh/id_*."),
  hostKey: field
    .matching(/^SHA256:[A-Za-z0-9+/]{43}$/, [
      "host-key",
      "is not an SSH fingerprint",
      "Copy SHA256:... from ssh-keygen -lf.",
    ])
    .optional()
    .describe("The server's SSH fingerprint. Default: the first one seen is pinned."),
  tftpServer: field.address.optional().describe("A TFTP server that offers ipxe.efi and undionly.kpxe."),
});

const PROXY_FIX = "Remove them here, and export OKD_SITE_PROXY_CREDENTIALS=user:password where you deploy.";

const proxy = z.strictObject({
  httpProxy: field.url(["http"], PROXY_FIX).optional().describe("Proxy for HTTP."),
  httpsProxy: field.url(["http", "https"], PROXY_FIX).optional().describe("Proxy for HTTPS."),
  noProxy: field.listOf(field.noProxyEntry).default([]).describe("Reached directly. The site's own names are added."),
});

const minutes = (fallback: number, meaning: string): z.ZodDefault<z.ZodType<number, number>> =>
  field.quantity(z.number().positive().max(20_160)).default(fallback).describe(meaning);

const timeouts = z.strictObject({
  imageMinutes: minutes(60, "For Proxmox to download the created boot host's image."),
  bootHostMinutes: minutes(10, "For the created boot host to answer on SSH."),
  configServerMinutes: minutes(40, "For bootstrap to serve the control plane's config."),
  bootstrapMinutes: minutes(70, "After that, for bootstrap to complete."),
  readyMinutes: minutes(70, "After that, for the nodes and the cluster version."),
  drainMinutes: minutes(10, "For the pods to leave a node that is removed or restarted."),
  csrWindowMinutes: minutes(120, "After a VM is created, for its first certificate request."),
  upgradeMinutes: minutes(240, "For an upgrade, or a new config for the nodes, until the last node has it."),
});

export const mirrorEntry = z.strictObject({
  source: field.mirrorSource.describe("The repository that images are asked of."),
  mirrors: field.listOf(field.mirror).describe("The repositories that hold its images."),
});

const release = field.matching(
  /^\d+\.\d+\.\d+-[0-9a-z.-]*okd[0-9a-z.-]*$/,
  ["release", "is not an OKD release tag", "Copy a tag from OKD's releases, such as 4.20.0-okd-scos.10."],
  (value) => value.toLowerCase(),
);

const upgrade = z.strictObject({
  acknowledge: field
    .listOf(field.identifier)
    .default([])
    .describe("The keys of the admin acknowledgements that you have read and give."),
  force: release.optional().describe("The one release for which the cluster's blockers and the signature are waived."),
});

const CUSTOM_MEANING = "With custom, your app passes a construct.";

export const siteSchema = z.strictObject({
  name: field.domain.describe("The cluster's name."),
  baseDomain: field.domain.describe("The cluster's names lie under NAME.BASEDOMAIN."),
  release: release.describe("The OKD release to install. With manageCluster, a newer one upgrades the cluster."),
  manageCluster: field.flag
    .default(false)
    .describe(
      "Lets a deploy restart and upgrade the running cluster, so that it follows release, the nodes' sizes, sshKey, proxy, the trust bundle, the pull secret, mirrors, time servers and manifests.",
    ),
  upgrade: upgrade.prefault({}).describe("Consent that an upgrade may need."),
  sshKey: field.sshKeys
    .optional()
    .describe("Public keys for core on the nodes and okd on a created boot host, one per line."),
  pullSecretFile: field.localPath
    .optional()
    .describe("The pull secret, read when applying. Default: OKD's placeholder secret."),
  network: network.describe("The machine network and the cluster's own."),
  networks: networks.optional().describe("Further networks by name, such as one for storage."),
  proxmox: proxmox.optional().describe("Where the VMs run. Needed when there is one."),
  opnsense: opnsense.optional().describe("The firewall. Needed when dns, dhcp or loadBalancer uses it."),
  dns: field
    .oneOf("opnsense", "external", "custom")
    .default("opnsense")
    .describe(`Who serves the cluster's names. ${CUSTOM_MEANING}`),
  dhcp: field
    .oneOf("dnsmasq", "kea", "external", "none", "custom")
    .default("dnsmasq")
    .describe(`Who hands out addresses and the boot URL. ${CUSTOM_MEANING}`),
  loadBalancer: field
    .oneOf("opnsense", "external", "custom")
    .default("opnsense")
    .describe(`Who balances the API and ingress. ${CUSTOM_MEANING}`),
  bootHost: bootHost.describe("{ip} to create one, or {url, ssh, root} for an existing web server."),
  bootIso: z
    .strictObject({
      url: field.url(["https", "http"]).describe("A stock ipxe.iso."),
      sha256: field.hexDigest(64).optional().describe("Its checksum."),
    })
    .optional()
    .describe("What boot ISOs are made from when dhcp is none. Default: iPXE's own release."),
  bootstrap: node.describe("The temporary node that starts the install."),
  controlPlane: controlPlane.describe("The control-plane nodes, and what they share."),
  workers: workers.prefault({}).describe("The workers, and what they share."),
  pools: pools.optional().describe("Further pools of workers, by name. The name is their role label."),
  proxy: proxy.optional().describe("For the cluster, the boot host's set-up and downloads."),
  trustBundleFile: field.localPath.optional().describe("PEM file of extra authorities, for a proxy or a mirror."),
  imageDigestSources: z.array(mirrorEntry).default([]).describe("Mirror registries, as in install-config.yaml."),
  manifestsDir: field.localPath.optional().describe("A folder of extra manifests and MachineConfigs."),
  ...accessKeys,
  installConfig: z
    .record(z.string(), z.unknown())
    .default({})
    .describe("Merged over the generated install-config.yaml."),
  installAttempt: field
    .whole(1, 1_000_000)
    .default(1)
    .describe("Raise it to start over with new certificates and fresh VMs."),
  timeouts: timeouts.prefault({}).describe("Time limits."),
  skipChecks: field.listOf(field.identifier).default([]).describe("Rules to switch off, by name."),
  allowDestroy: field.flagOrCluster
    .default(false)
    .describe(
      "Lets a plan destroy an installed control plane: this cluster's if true, or that of the cluster with this full name.",
    ),
});

/** This is a parsed site, with clean values and with its constant defaults filled in. */
export type Site = z.output<typeof siteSchema>;
export type NodeSettings = Site["bootstrap"];
export type PoolSettings = Site["workers"];
