/** Carries an existing install-config.yaml, an agent-config.yaml, or both over into a site file. */
import { SiteError } from "../errors";
import { type Json, isJsonObject } from "../json";
import { pullSecretRules, trustBundleRules } from "../rules/files";
import { Carrier, findSpelling, isGiven, withoutUndefined } from "./carry";
import { carryNetworks, carryVips } from "./carry-networks";
import { carryOverrides } from "./carry-overrides";
import * as field from "./fields";
import { MAX_NODES, mirrorEntry } from "./schema";
import type { Answers } from "./starter";
import { withAgentConfig, withHosts } from "./with-hosts";

export interface Carried {
  readonly answers: Answers;
  readonly repaired: string[];
  readonly toDo: string[];
  /** The caller saves this bundle next to the site file, as TRUST_BUNDLE_FILE. */
  readonly trustBundle?: string;
}

export const TRUST_BUNDLE_FILE = "trust-bundle.pem";

export function isAgentConfig(value: unknown): value is Json {
  return isJsonObject(value) && (value.kind === "AgentConfig" || "rendezvousIP" in value);
}

export function isInstallConfig(value: unknown): value is Json {
  if (!isJsonObject(value) || (value.kind ?? "InstallConfig") !== "InstallConfig") return false;
  return ["metadata", "platform"].some((key) => findSpelling(key, Object.keys(value)));
}

export function fromInstallConfig(config: unknown): Carried {
  if (!isInstallConfig(config)) {
    throw new SiteError(
      "That file is not an install-config.yaml or an agent-config.yaml.",
      "Name one with baseDomain, metadata and platform. The installer deletes its copy, so look for a backup.",
    );
  }
  const from = new Carrier(config);
  if (String(from.at("baseDomain")).trim().endsWith(".")) from.repaired.push("baseDomain lost its trailing dot.");
  notePullSecret(from);
  const trustBundle = carryTrustBundle(from);
  const workerPool = findWorkerPool(from);
  const keys = {
    name: from.read("metadata.name", field.domain),
    baseDomain: from.read("baseDomain", field.domain),
    sshKey: from.read("sshKey", field.sshKeys),
    ...carryNetworks(from),
    ...carryVips(from),
    masters: from.read("controlPlane.replicas", field.whole(1, 99)),
    workers: countWorkers(from, workerPool),
    more: withoutUndefined({
      proxy: carryProxy(from),
      trustBundleFile: trustBundle && TRUST_BUNDLE_FILE,
      imageDigestSources: carryMirrors(from),
    }),
  };
  const site = withHosts(keys, from, "platform.baremetal.hosts");
  const more = withoutUndefined({ ...site.more, installConfig: carryOverrides(from, site, workerPool) });
  return { answers: { ...site, more }, repaired: from.repaired, toDo: from.toDo, trustBundle };
}

/** `carried` is what came from the install-config.yaml that belongs to it, if there is one. */
export function fromAgentConfig(config: Json, carried: Carried = { answers: {}, repaired: [], toDo: [] }): Carried {
  const from = new Carrier(config);
  const answers = withAgentConfig(carried.answers, from);
  const toDo = carried.toDo.filter((note) => note !== NO_WORKERS || !answers.workers);
  return { ...carried, answers, repaired: [...carried.repaired, ...from.repaired], toDo: [...toDo, ...from.toDo] };
}

const NO_WORKERS = "The file declares no workers. If the cluster has some, list them under workers.nodes.";

/** Returns the dotted key of the pool named worker, or else of the first pool. */
function findWorkerPool(from: Carrier): string {
  const pools = from.items("compute");
  const pool = pools.find((each) => from.at(`${each}.name`) === "worker") ?? "compute.0";
  if (pools.length > 1) from.toDo.push(`Of the pools in compute, only ${pool} was carried over.`);
  return pool;
}

function countWorkers(from: Carrier, pool: string): number {
  const count = from.read(`${pool}.replicas`, field.whole(0, MAX_NODES - 99));
  if (count)
    from.repaired.push(`compute replicas was ${count}. The installer gets 0, and the workers are listed as nodes.`);
  else if (!isGiven(from.at("platform.baremetal.hosts"))) from.toDo.push(NO_WORKERS);
  return count ?? 0;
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

function carryTrustBundle(from: Carrier): string | undefined {
  const bundle = from.at("additionalTrustBundle");
  if (typeof bundle !== "string" || bundle.trim() === "") return undefined;
  const [fault] = trustBundleRules(bundle);
  if (fault)
    from.toDo.push(`additionalTrustBundle was left out: it ${fault.message} Set trustBundleFile to a sound one.`);
  return fault ? undefined : bundle;
}

function carryProxy(from: Carrier): Json | undefined {
  const url = (key: string, schemes: string[]): string | undefined => {
    const written = from.at(`proxy.${key}`);
    const bare = typeof written === "string" ? written.replace(/^([^/]*\/\/)?.*@/s, "$1") : written;
    if (bare !== written)
      from.toDo.push(
        `The login in proxy.${key} was not copied. Export it as OKD_SITE_PROXY_CREDENTIALS=user:password.`,
      );
    return from.read(`proxy.${key}`, field.url(schemes), bare);
  };
  from.noteOthers("proxy", ["httpProxy", "httpsProxy", "noProxy"]);
  const proxy = withoutUndefined({
    httpProxy: url("httpProxy", ["http"]),
    httpsProxy: url("httpsProxy", ["http", "https"]),
  });
  if (!isGiven(proxy)) return undefined;
  const written = [from.at("proxy.noProxy") ?? []].flat().map(String).join(",");
  if (written.includes("*.")) from.repaired.push("In noProxy, *.domain is now .domain, as the installer wants it.");
  const noProxy = written
    .replaceAll("*.", ".")
    .split(/[\s,]+/)
    .flatMap((entry, index) => from.read(`Entry ${index + 1} of proxy.noProxy`, field.noProxyEntry, entry) ?? []);
  from.repaired.push("noProxy will be completed with the cluster's domain and the site's own hosts.");
  return { ...proxy, noProxy };
}

function carryMirrors(from: Carrier): unknown {
  if (from.at("imageContentSources"))
    from.repaired.push("imageContentSources is deprecated, and is now imageDigestSources.");
  const sources = ["imageDigestSources", "imageContentSources"].flatMap((key) =>
    from.items(key).flatMap((entry) => {
      from.noteOthers(entry, ["source", "mirrors"]);
      return (
        from.read(entry, mirrorEntry, { source: from.at(`${entry}.source`), mirrors: from.at(`${entry}.mirrors`) }) ??
        []
      );
    }),
  );
  return sources.length > 0 ? sources : undefined;
}
