/** Carries an existing install-config.yaml over into a site file. */
import { SiteError } from "../errors";
import { NETWORK_TYPES } from "../install-config/networks";
import { isIpv4 } from "../ipv4";
import { ipv6RangeOf } from "../ipv6";
import { type Json, isJsonObject, valueAt } from "../render/install-config";
import { pullSecretRules, trustBundleRules } from "../rules/files";
import { Carrier } from "./carry";
import * as field from "./fields";
import { didYouMean } from "./keys";
import { MAX_NODES, mirrorEntry } from "./schema";
import { dotted } from "./secrets";
import type { Answers } from "./starter";

export interface Carried {
  readonly answers: Answers;
  readonly repaired: string[];
  readonly toDo: string[];
  /** To be saved beside the site file, as TRUST_BUNDLE_FILE. */
  readonly trustBundle?: string;
}

export const TRUST_BUNDLE_FILE = "trust-bundle.pem";

/** Fields that go to the escape hatch as they are. Others may hold a secret, or mean nothing here. */
const PASSED_ON = ["capabilities", "cpuPartitioningMode", "featureSet", "featureGates", "additionalTrustBundlePolicy"];
const POOL = "name replicas hyperthreading architecture platform";
/** By the map that holds them. */
const UNDERSTOOD = {
  "":
    "apiVersion baseDomain metadata compute controlPlane networking platform pullSecret sshKey proxy fips " +
    `additionalTrustBundle imageDigestSources imageContentSources ${PASSED_ON.join(" ")}`,
  networking: "networkType machineNetwork machineCIDR clusterNetwork serviceNetwork serviceCIDR ovnKubernetesConfig",
  proxy: "httpProxy httpsProxy noProxy",
  controlPlane: POOL,
  "compute.0": POOL,
};

const defined = (object: Json): Json =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));

function nonEmpty(object: Json): Json | undefined {
  return Object.keys(defined(object)).length > 0 ? defined(object) : undefined;
}

export function fromInstallConfig(config: unknown): Carried {
  if (!isJsonObject(config) || !["metadata", "platform"].some((key) => key in config) || "kind" in config) {
    throw new SiteError(
      "That file is not an install-config.yaml.",
      "Name one with baseDomain, metadata and platform. The installer deletes its copy, so look for a backup.",
    );
  }
  const from = new Carrier(config);
  for (const [path, keys] of Object.entries(UNDERSTOOD)) from.noteOthers(path, keys.split(" "));
  if (String(from.at("baseDomain")).trim().endsWith(".")) from.repaired.push("baseDomain lost its trailing dot.");
  notePullSecret(from);
  const trustBundle = trustBundleOf(from);
  const answers = {
    name: from.read("metadata.name", field.domain),
    baseDomain: from.read("baseDomain", field.domain),
    sshKey: from.read("sshKey", field.sshKeys),
    ...networksOf(from),
    ...vipsOf(from),
    masters: from.read("controlPlane.replicas", field.whole(1, 99)),
    workers: workersOf(from),
    more: defined({
      proxy: proxyOf(from),
      trustBundleFile: trustBundle && TRUST_BUNDLE_FILE,
      imageDigestSources: mirrorsOf(from),
      installConfig: overridesOf(from),
    }),
  };
  return { answers, repaired: from.repaired, toDo: from.toDo, trustBundle };
}

function networksOf(from: Carrier): Pick<Answers, "cidr" | "network"> {
  const cidrOf = (entry: unknown): unknown => (isJsonObject(entry) ? entry.cidr : entry);
  const first = (key: string, olderKey?: string): { cidr?: string; entry: unknown } => {
    const path = `networking.${key}`;
    const entries = from.list(olderKey && !from.at(path) ? `networking.${olderKey}` : path);
    if (entries.length > 1) from.toDo.push(`Only the first IPv4 entry of ${path} was carried over.`);
    const entry = entries.find((each) => !ipv6RangeOf(String(cidrOf(each)))) ?? entries[0];
    return { cidr: from.cidr(path, cidrOf(entry)), entry };
  };
  const machines = first("machineNetwork", "machineCIDR");
  if (machines.entry === undefined) {
    from.repaired.push(
      "There was no machineNetwork, so the installer would have assumed 10.0.0.0/16. It now comes from network.cidr.",
    );
  }
  const pods = first("clusterNetwork");
  const network = defined({
    clusterCidr: pods.cidr,
    hostPrefix: from.read(
      "networking.clusterNetwork.hostPrefix",
      field.whole(1, 30),
      valueAt(pods.entry, "hostPrefix"),
    ),
    serviceCidr: first("serviceNetwork", "serviceCIDR").cidr,
  });
  return { cidr: machines.cidr, network };
}

/** Other platforms name their VIPs, and DNS already points at them. */
function vipsOf(from: Carrier): Pick<Answers, "apiVip" | "ingressVip"> {
  const platform = from.at("platform");
  const others = Object.keys(isJsonObject(platform) ? platform : {}).filter((each) => each !== "none");
  for (const name of others)
    from.repaired.push(`${dotted(["platform", name])} is now none. Of its settings, only the VIPs were carried over.`);
  const vip = (key: string): string | undefined =>
    others
      .flatMap((name) => [...from.list(`platform.${name}.${key}s`), ...from.list(`platform.${name}.${key}`)])
      .map((each) => String(each).trim())
      .find(isIpv4);
  return { apiVip: vip("apiVIP"), ingressVip: vip("ingressVIP") };
}

function workersOf(from: Carrier): number {
  const [pool, ...others] = from.list("compute");
  if (others.length > 0) from.toDo.push("Only the first pool of compute was carried over.");
  const count = from.read("compute.0.replicas", field.whole(0, MAX_NODES - 99), valueAt(pool, "replicas") ?? 0);
  if (count)
    from.repaired.push(`compute replicas was ${count}. The installer gets 0, and the workers are listed as nodes.`);
  else from.toDo.push("The file declares no workers. If the cluster has some, list them under workers.nodes.");
  return count ?? 0;
}

function overridesOf(from: Carrier): Json | undefined {
  const written = from.read("networking.networkType", field.identifier);
  const builtIn = written && didYouMean(written, NETWORK_TYPES);
  if (builtIn && written !== "OVNKubernetes") {
    const fault = builtIn === "OVNKubernetes" ? "was misspelt" : "can no longer be installed";
    from.repaired.push(`networkType ${written} ${fault}, and is now OVNKubernetes.`);
  }
  for (const path of ["controlPlane.architecture", "compute.0.architecture"]) {
    const architecture = from.read(path, field.identifier)?.toLowerCase() ?? "amd64";
    if (architecture !== "amd64") from.toDo.push(`${path} ${architecture} was left out: nodes boot x86-64 images.`);
  }
  const threads = (pool: string, rest?: Json): Json | undefined =>
    /^\s*disabled/i.test(String(from.at(`${pool}.hyperthreading`)))
      ? { ...rest, hyperthreading: "Disabled" }
      : undefined;
  const compute = threads("compute.0", { name: "worker", replicas: 0 });
  return nonEmpty({
    ...Object.fromEntries(PASSED_ON.map((key) => [key, from.asItIs(key)])),
    fips: from.read("fips", field.flag) || undefined,
    networking: nonEmpty({
      networkType: builtIn ? undefined : written,
      ovnKubernetesConfig: from.asItIs("networking.ovnKubernetesConfig"),
    }),
    controlPlane: threads("controlPlane"),
    compute: compute && [compute],
  });
}

function notePullSecret(from: Carrier): void {
  const secret = from.at("pullSecret");
  const text = typeof secret === "string" ? secret : JSON.stringify(secret ?? "");
  const [fault] = pullSecretRules(text);
  if (fault) {
    from.repaired.push(
      "The pull secret was empty, not JSON or not valid base64, which stops an install. OKD's placeholder is used instead.",
    );
  }
  const logins = text.match(/"(auth|credsStore)"\s*:/g)?.length ?? 0;
  if (logins > (/"fake"\s*:/.test(text) ? 1 : 0))
    from.toDo.push(
      "The pull secret was not copied. Save it in a file outside version control, and set pullSecretFile.",
    );
}

function trustBundleOf(from: Carrier): string | undefined {
  const bundle = from.at("additionalTrustBundle");
  if (typeof bundle !== "string" || bundle.trim() === "") return undefined;
  const [fault] = trustBundleRules(bundle);
  if (fault)
    from.toDo.push(`additionalTrustBundle was left out: it ${fault.message} Set trustBundleFile to a sound one.`);
  return fault ? undefined : bundle;
}

function proxyOf(from: Carrier): Json | undefined {
  const url = (key: string, schemes: string[]): string | undefined => {
    const written = from.at(`proxy.${key}`);
    const bare = typeof written === "string" ? written.replace(/^([^/]*\/\/)?.*@/s, "$1") : written;
    if (bare !== written)
      from.toDo.push(
        `The login in proxy.${key} was not copied. Export it as OKD_SITE_PROXY_CREDENTIALS=user:password.`,
      );
    return from.read(`proxy.${key}`, field.url(schemes), bare);
  };
  const proxy = nonEmpty({ httpProxy: url("httpProxy", ["http"]), httpsProxy: url("httpsProxy", ["http", "https"]) });
  if (!proxy) return undefined;
  const written = from.list("proxy.noProxy").map(String).join(",");
  if (written.includes("*.")) from.repaired.push("In noProxy, *.domain is now .domain, as the installer wants it.");
  const noProxy = written
    .replaceAll("*.", ".")
    .split(/[\s,]+/)
    .flatMap((entry, index) => from.read(`Entry ${index + 1} of proxy.noProxy`, field.noProxyEntry, entry) ?? []);
  from.repaired.push("noProxy will be completed with the cluster's domain and the site's own hosts.");
  return { ...proxy, noProxy };
}

function mirrorsOf(from: Carrier): unknown {
  if (from.at("imageContentSources"))
    from.repaired.push("imageContentSources is deprecated, and is now imageDigestSources.");
  const sources = ["imageDigestSources", "imageContentSources"].flatMap((key) =>
    from.list(key).flatMap((entry, index) => {
      from.noteOthers(`${key}.${index}`, ["source", "mirrors"]);
      return from.read(`${key}.${index}`, mirrorEntry.strip(), entry) ?? [];
    }),
  );
  return sources.length > 0 ? sources : undefined;
}
