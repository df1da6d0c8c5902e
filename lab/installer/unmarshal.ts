/** Decodes install-config.yaml as Go does, and fills in the installer's defaults. It shares nothing with the product's rules. */
import { parse } from "yaml";
import * as z from "zod";
import { errorMessage } from "../../model/errors";
import { isJsonObject } from "../../model/json";
import { isAtLeast } from "../../model/release";
import { parseCidr } from "./net";

export class InvalidInstallConfig extends Error {}

/** Fields that are missing from the Go structs of earlier releases, each with the 4.x that brought it. */
const ADDED_IN: Readonly<Record<string, number>> = {
  ovnKubernetesConfig: 18,
  arbiter: 19,
  fencing: 19,
  diskSetup: 20,
  sourcePolicy: 20,
  management: 22,
  osImageStream: 22,
};

/** The installer's YAML library spells out a number or a flag where the struct has a string. */
const text = z.preprocess(
  (value) => (typeof value === "number" || typeof value === "boolean" ? String(value) : (value ?? "")),
  z.string(),
);
const textOr = (fallback: string): z.ZodType<string> => text.transform((value) => value || fallback).default(fallback);
const optionalText = text.optional();
const cidr = z.string().refine(parseCidr);
const anyMap = z.record(z.string(), z.unknown());
const optional = (type: z.ZodType, names: string): Record<never, z.ZodType> =>
  Object.fromEntries(names.split(" ").map((name) => [name, type.optional()]));
const clouds = optional(anyMap, "aws azure baremetal gcp ibmcloud nutanix openstack ovirt powervs vsphere");
const listOr = <T extends z.ZodType>(item: T, fallback: z.output<T>[] = []): z.ZodType<z.output<T>[]> =>
  item
    .array()
    .transform((items) => (items.length > 0 ? items : fallback))
    .default(fallback);

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- InstallConfig is inferred from it.
function buildSchema(release: string, unknownFields: string[]) {
  /** Go matches a key in any case, takes null for absent, and passes over what it does not know. */
  function struct<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
    const names = Object.keys(shape).filter((name) => isAtLeast(release, 4, ADDED_IN[name] ?? 0));
    const match = (map: Record<string, unknown>): Record<string, unknown> => {
      const matched: Record<string, unknown> = {};
      for (const key of Object.keys(map).sort()) {
        const name = names.find((each) => each.toLowerCase() === key.toLowerCase());
        if (!name) unknownFields.push(key);
        else if (map[key] !== null) matched[name] = map[key];
      }
      return matched;
    };
    return z.preprocess((value) => (isJsonObject(value) ? match(value) : (value ?? {})), z.object(shape));
  }

  const pool = struct({
    name: textOr(""),
    replicas: z.int().default(3),
    hyperthreading: textOr("Enabled"),
    architecture: textOr("amd64"),
    platform: struct(clouds).optional(),
    fencing: struct({ credentials: listOr(anyMap) }).optional(),
    diskSetup: anyMap.array().optional(),
    management: optionalText,
  });
  const pods = struct({ cidr, hostPrefix: z.int32().default(0), hostSubnetLength: z.int32().optional() });
  const source = { source: textOr(""), mirrors: listOr(text) };
  const labels = z.record(z.string(), text).optional();
  return struct({
    apiVersion: textOr(""),
    kind: z.string().optional(),
    metadata: struct({
      name: textOr(""),
      ...optional(text, "namespace generateName selfLink uid resourceVersion"),
      ...optional(z.iso.datetime({ offset: true }), "creationTimestamp deletionTimestamp"),
      ...optional(z.int(), "generation deletionGracePeriodSeconds"),
      ...optional(anyMap.array(), "ownerReferences managedFields"),
      finalizers: text.array().optional(),
      labels,
      annotations: labels,
    }).prefault({}),
    baseDomain: textOr(""),
    controlPlane: pool.prefault({}),
    arbiter: pool.optional(),
    compute: listOr(pool),
    networking: struct({
      networkType: textOr("OVNKubernetes"),
      machineNetwork: listOr(struct({ cidr }), [{ cidr: "10.0.0.0/16" }]),
      clusterNetwork: listOr(pods, [{ cidr: "10.128.0.0/14", hostPrefix: 23 }]),
      serviceNetwork: listOr(cidr, ["172.30.0.0/16"]),
      clusterNetworkMTU: z.uint32().optional(),
      ovnKubernetesConfig: struct({ ipv4: struct({ internalJoinSubnet: cidr.optional() }).optional() }).optional(),
      // The product always writes the newer forms of these four, which win.
      type: optionalText,
      machineCIDR: cidr.optional(),
      serviceCIDR: cidr.optional(),
      clusterNetworks: pods.array().optional(),
    }).prefault({}),
    platform: struct({
      ...clouds,
      none: struct({}).optional(),
      external: struct({ platformName: optionalText, cloudControllerManager: optionalText }).optional(),
    }).prefault({}),
    pullSecret: textOr(""),
    sshKey: optionalText,
    proxy: struct({ httpProxy: optionalText, httpsProxy: optionalText, noProxy: optionalText }).optional(),
    additionalTrustBundle: optionalText,
    additionalTrustBundlePolicy: textOr("Proxyonly"),
    imageDigestSources: listOr(struct({ ...source, sourcePolicy: optionalText })),
    imageContentSources: listOr(struct(source)),
    publish: textOr("External"),
    operatorPublishingStrategy: struct({ ingress: optionalText, apiserver: optionalText }).optional(),
    fips: z.boolean().optional(),
    cpuPartitioningMode: optionalText,
    credentialsMode: optionalText,
    bootstrapInPlace: struct({ installationDisk: optionalText }).optional(),
    capabilities: struct({
      baselineCapabilitySet: textOr(""),
      additionalEnabledCapabilities: text.array().optional(),
    }).optional(),
    featureSet: optionalText,
    featureGates: text.array().optional(),
    osImageStream: optionalText,
  });
}

export type InstallConfig = z.output<ReturnType<typeof buildSchema>>;

export function unmarshal(yaml: string, release: string, warn: (message: string) => void): InstallConfig {
  const unknownFields: string[] = [];
  const failed = "failed to unmarshal install-config.yaml";
  const decoding = `${failed}: error unmarshaling JSON: while decoding JSON: json`;
  let written: unknown;
  try {
    written = parse(yaml, { version: "1.1" });
  } catch (error) {
    throw new InvalidInstallConfig(`${failed}: error converting YAML to JSON: ${errorMessage(error).split("\n")[0]}`);
  }
  const { data, error } = buildSchema(release, unknownFields).safeParse(written);
  if (unknownFields.length > 0)
    warn(`failed to parse first occurrence of unknown field: ${decoding}: unknown field "${unknownFields[0]}"`);
  if (error) throw new InvalidInstallConfig(`${decoding}: cannot unmarshal field ${error.issues[0]?.path.join(".")}`);

  data.controlPlane.name = "master";
  if (!data.compute.some(({ name }) => name === "worker"))
    data.compute = [...data.compute, { name: "worker", replicas: 3, hyperthreading: "Enabled", architecture: "amd64" }];
  if (isAtLeast(release, 4, 19) && /^ovnkubernetes$/i.test(data.networking.networkType))
    data.networking.networkType = "OVNKubernetes";
  for (const pods of data.networking.clusterNetwork) {
    if (pods.hostSubnetLength) pods.hostPrefix ||= (pods.cidr.includes(":") ? 128 : 32) - pods.hostSubnetLength;
  }
  return data;
}
