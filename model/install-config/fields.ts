/** The fields of install-config.yaml and their types follow pkg/types of openshift/installer. */
import * as z from "zod";
import { parseNetwork } from "./addresses";
import type { Version } from "./faults";

/** Each field here maps to the first release that has it. An earlier installer ignores the field. */
export const FIRST_RELEASE = new Map<z.ZodType, Version>();

function since<T extends z.ZodType>(version: Version, field: T): T {
  const copy = field.clone();
  FIRST_RELEASE.set(copy, version);
  return copy;
}

const text = z.string();
const whole = z.int();
/** The installer takes an empty text for the default. */
const choice = (...words: string[]): z.ZodString =>
  text.refine((word) => word === "" || words.includes(word), {
    error: "is not a choice here",
    params: { fix: `Use one of: ${words.join(", ")}.` },
  });
const network = text.refine((cidr) => parseNetwork(cidr) !== undefined, {
  error: "is not a network",
  params: { fix: "Write an address and a prefix length, such as 10.132.0.0/14." },
});
const timestamp = z.iso.datetime({ offset: true });
const anyMap = z.record(z.string(), z.unknown());

/** A site cannot use these platforms, so their own fields are not checked. */
const otherPlatforms = {
  aws: anyMap,
  azure: anyMap,
  baremetal: anyMap,
  gcp: anyMap,
  ibmcloud: anyMap,
  nutanix: anyMap,
  openstack: anyMap,
  ovirt: anyMap,
  powervc: since([4, 21], anyMap),
  powervs: anyMap,
  vsphere: anyMap,
};

const disk = z.object({ platformDiskID: text });
const credential = z.object({
  hostName: text,
  username: text,
  password: text,
  address: text,
  certificateVerification: since([4, 20], choice("Enabled", "Disabled")),
});
const pool = z.object({
  name: text,
  replicas: whole.min(0),
  platform: z.object(otherPlatforms),
  hyperthreading: choice("Enabled", "Disabled"),
  architecture: text,
  fencing: since([4, 19], z.object({ credentials: credential.array() })),
  diskSetup: since(
    [4, 20],
    z.object({ type: text, etcd: disk, swap: disk, userDefined: disk.extend({ mountPath: text }) }).array(),
  ),
  management: since([4, 22], text),
});

const podNetworks = z.object({ cidr: network, hostPrefix: z.int32(), hostSubnetLength: z.int32() }).array();
const networking = z.object({
  networkType: text,
  machineNetwork: z.object({ cidr: network }).array(),
  clusterNetwork: podNetworks,
  serviceNetwork: network.array(),
  clusterNetworkMTU: z.uint32(),
  ovnKubernetesConfig: since([4, 18], z.object({ ipv4: z.object({ internalJoinSubnet: network }) })),
  type: text,
  machineCIDR: network,
  clusterNetworks: podNetworks,
  serviceCIDR: network,
});

const metadata = z.object({
  name: text,
  generateName: text,
  namespace: text,
  selfLink: text,
  uid: text,
  resourceVersion: text,
  generation: whole,
  creationTimestamp: timestamp,
  deletionTimestamp: timestamp,
  deletionGracePeriodSeconds: whole,
  labels: z.record(z.string(), text),
  annotations: z.record(z.string(), text),
  ownerReferences: anyMap.array(),
  finalizers: text.array(),
  managedFields: anyMap.array(),
});

const mirrorEntry = z.object({ source: text, mirrors: text.array() });

export const installConfigFields = z.object({
  apiVersion: text,
  // This is the only text field in which the installer does not accept a number or a boolean.
  kind: z.custom<string>((kind) => typeof kind === "string", {
    error: "is not text",
    params: { fix: "Leave it out." },
  }),
  metadata,
  baseDomain: text,
  sshKey: text,
  pullSecret: text,
  additionalTrustBundle: text,
  additionalTrustBundlePolicy: choice("Proxyonly", "Always"),
  networking,
  controlPlane: pool,
  arbiter: since([4, 19], pool),
  compute: pool.array(),
  platform: z.object({
    none: z.object({}),
    external: z.object({ platformName: text, cloudControllerManager: text }),
    ...otherPlatforms,
  }),
  proxy: z.object({ httpProxy: text, httpsProxy: text, noProxy: text }),
  imageContentSources: mirrorEntry.array(),
  imageDigestSources: mirrorEntry
    .extend({ sourcePolicy: since([4, 20], choice("NeverContactSource", "AllowContactingSource")) })
    .array(),
  publish: text,
  operatorPublishingStrategy: z.object({ ingress: text, apiserver: text }),
  fips: z.boolean(),
  cpuPartitioningMode: text,
  credentialsMode: text,
  bootstrapInPlace: z.object({ installationDisk: text }),
  capabilities: z.object({ baselineCapabilitySet: text, additionalEnabledCapabilities: text.array() }),
  featureSet: text,
  featureGates: text.array(),
  osImageStream: since([4, 22], text),
});

type Sparse<T> = T extends (infer Item)[]
  ? Sparse<Item>[]
  : T extends object
    ? { readonly [Key in keyof T]?: Sparse<T[Key]> }
    : T;

/** This is install-config.yaml as the installer has read it. Any field may be absent. */
export type InstallConfig = Sparse<z.output<typeof installConfigFields>>;
export type Networking = NonNullable<InstallConfig["networking"]>;
export type Pool = NonNullable<InstallConfig["controlPlane"]>;
