/** What the installer generates, by file name. */
import { randomBytes, randomInt, randomUUID } from "node:crypto";
import { stringify } from "yaml";
import { type IgnitionConfig, toDataUrl, toIgnitionFiles } from "../ignition";
import { DAY_MS, type Identity, issue, issueServer, longLived, validFor } from "../pki";
import { type InstallConfig, domainOf } from "./install-config";

export type Files = Record<string, string>;

export const SCHEDULER_MANIFEST = "manifests/cluster-scheduler-02-config.yml";
export const CONFIG_MANIFEST = "manifests/cluster-config.yaml";
export const ASSET_ROOT = "/opt/openshift";
export const RELEASE_FILE = "/usr/local/bin/release-image.sh";
export const PULL_SECRET_FILE = "/root/.docker/config.json";

export type CertificateName = keyof Certificates;

/** What is made once per folder, and kept in the hidden state file. */
export interface Secrets {
  readonly clusterID: string;
  readonly infraID: string;
  readonly password: string;
  readonly certificates: Certificates;
}

export async function createSecrets(config: InstallConfig, now: Date): Promise<Secrets> {
  const letters = "23456789abcdefghijkmnopqrstuvwxyzABCDEFGHIJKLMNPQRSTUVWXYZ";
  const group = (): string => Array.from({ length: 5 }, () => letters[randomInt(letters.length)]).join("");
  return {
    clusterID: randomUUID(),
    infraID: `${config.metadata.name.replaceAll(".", "-").slice(0, 21)}-${randomBytes(3).toString("hex").slice(1)}`,
    password: [group(), group(), group(), group()].join("-"),
    certificates: await createCertificates(domainOf(config), now),
  };
}

type Certificates = Record<
  | "root-ca"
  | "machine-config-server"
  | "kube-apiserver-lb-signer"
  | "kube-apiserver-lb-server"
  | "admin-kubeconfig-signer"
  | "admin"
  | "aggregator-ca"
  | "kubelet-signer",
  Identity
>;

async function createCertificates(domain: string, now: Date): Promise<Certificates> {
  const [day, decade] = [validFor(DAY_MS, now), longLived(now)];
  const authority = (name: string, validity = decade): Promise<Identity> =>
    issue({ subject: `OU=openshift, CN=${name}`, usage: "authority", validity });
  const root = await authority("root-ca");
  const lb = await authority("kube-apiserver-lb-signer");
  const admins = await authority("admin-kubeconfig-signer");
  return {
    "root-ca": root,
    "machine-config-server": await issueServer([`api-int.${domain}`], root, now),
    "kube-apiserver-lb-signer": lb,
    "kube-apiserver-lb-server": await issue(
      {
        subject: "O=kube-master, CN=system:kube-apiserver",
        usage: "server",
        names: [`api.${domain}`, `api-int.${domain}`],
        validity: day,
      },
      lb,
    ),
    "admin-kubeconfig-signer": admins,
    admin: await issue({ subject: "O=system:masters, CN=system:admin", usage: "client", validity: decade }, admins),
    "aggregator-ca": await authority("aggregator", day),
    "kubelet-signer": await authority("kubelet-signer", day),
  };
}

export function hasNoWorkers({ compute }: InstallConfig): boolean {
  return compute.every(({ replicas }) => replicas === 0);
}

export function manifestsOf(config: InstallConfig, { clusterID }: Secrets): Files {
  const setting = (kind: string, spec: object, name = "cluster"): string =>
    stringify({ apiVersion: "config.openshift.io/v1", kind, metadata: { creationTimestamp: null, name }, spec });
  const sshKeys = (config.sshKey ? ["master", "worker"] : []).map((role): [string, string] => [
    `openshift/99_openshift-machineconfig_99-${role}-ssh.yaml`,
    stringify({
      apiVersion: "machineconfiguration.openshift.io/v1",
      kind: "MachineConfig",
      metadata: { labels: { "machineconfiguration.openshift.io/role": role }, name: `99-${role}-ssh` },
      spec: { config: { ignition: { version: "3.2.0" }, passwd: usersOf(config) } },
    }),
  ]);
  const inConfigNamespace = (kind: string, name: string, fields: object): string =>
    stringify({ apiVersion: "v1", kind, metadata: { name, namespace: "openshift-config" }, ...fields });
  const { additionalTrustBundle: bundle, imageDigestSources: imageDigestMirrors } = config;
  const isForAll = config.additionalTrustBundlePolicy === "Always" || config.proxy;
  const trustedCA = { name: bundle && isForAll ? "user-ca-bundle" : "" };
  const scheduler = setting("Scheduler", { mastersSchedulable: hasNoWorkers(config), policy: { name: "" } });
  return {
    [CONFIG_MANIFEST]: stringify({
      apiVersion: "v1",
      data: { "install-config": stringify({ ...config, pullSecret: "" }) },
      kind: "ConfigMap",
      metadata: { name: "cluster-config-v1", namespace: "kube-system" },
    }),
    "manifests/cluster-dns-02-config.yml": setting("DNS", { baseDomain: domainOf(config) }),
    "manifests/cluster-ingress-02-config.yml": setting("Ingress", { domain: `apps.${domainOf(config)}` }),
    "manifests/cluster-proxy-01-config.yaml": setting("Proxy", { ...config.proxy, trustedCA }),
    "manifests/openshift-config-secret-pull-secret.yaml": inConfigNamespace("Secret", "pull-secret", {
      type: "kubernetes.io/dockerconfigjson",
      data: { ".dockerconfigjson": Buffer.from(config.pullSecret).toString("base64") },
    }),
    ...(bundle && {
      "manifests/user-ca-bundle-config.yaml": inConfigNamespace("ConfigMap", "user-ca-bundle", {
        data: { "ca-bundle.crt": bundle },
      }),
    }),
    ...(imageDigestMirrors.length > 0 && {
      "manifests/image-digest-mirror-set.yaml": setting(
        "ImageDigestMirrorSet",
        { imageDigestMirrors },
        "image-digest-mirror",
      ),
    }),
    [SCHEDULER_MANIFEST]: `${scheduler}status: {}\n`,
    "manifests/cvo-overrides.yaml": setting("ClusterVersion", { clusterID }, "version"),
    ...Object.fromEntries(sshKeys),
  };
}

function usersOf({ sshKey }: InstallConfig): object {
  return { users: [{ name: "core", sshAuthorizedKeys: sshKey ? [sshKey] : [] }] };
}

export function ignitionConfigsOf(
  config: InstallConfig,
  secrets: Secrets,
  manifests: Files,
  release: { version: string; image: string },
): Files {
  const { certificates, clusterID, infraID, password } = secrets;
  const domain = domainOf(config);
  const kubeconfig = kubeconfigOf(config, secrets);
  const tls = Object.entries(certificates).flatMap(([name, { cert, key }]): [string, string][] => [
    [`tls/${name}.crt`, cert],
    [`tls/${name}.key`, key],
  ]);
  const assets = [...Object.entries(manifests), ...tls, ["auth/kubeconfig", kubeconfig] as const];
  const files = toIgnitionFiles({
    [PULL_SECRET_FILE]: config.pullSecret,
    [RELEASE_FILE]: `RELEASE_IMAGE=${release.image}\nRELEASE_VERSION=${release.version}\n`,
    ...(config.additionalTrustBundle && { "/etc/pki/ca-trust/source/anchors/ca.crt": config.additionalTrustBundle }),
    ...Object.fromEntries(assets.map(([name, text]) => [`${ASSET_ROOT}/${name}`, text])),
  });
  const pointer = (role: string): IgnitionConfig => ({
    ignition: {
      config: { merge: [{ source: `https://api-int.${domain}:22623/config/${role}` }] },
      security: { tls: { certificateAuthorities: [{ source: toDataUrl(certificates["root-ca"].cert) }] } },
      version: "3.2.0",
    },
  });
  return {
    "bootstrap.ign": JSON.stringify({ ignition: { version: "3.2.0" }, passwd: usersOf(config), storage: { files } }),
    "master.ign": JSON.stringify(pointer("master")),
    "worker.ign": JSON.stringify(pointer("worker")),
    "auth/kubeconfig": kubeconfig,
    "auth/kubeadmin-password": password,
    "metadata.json": JSON.stringify({ clusterName: config.metadata.name, clusterID, infraID }),
  };
}

function kubeconfigOf(config: InstallConfig, { certificates }: Secrets): string {
  const base64 = (text: string): string => Buffer.from(text).toString("base64");
  const { name } = config.metadata;
  const cluster = {
    "certificate-authority-data": base64(certificates["kube-apiserver-lb-signer"].cert),
    server: `https://api.${domainOf(config)}:6443`,
  };
  const { cert, key } = certificates.admin;
  return stringify({
    clusters: [{ cluster, name }],
    contexts: [{ context: { cluster: name, user: "admin" }, name: "admin" }],
    "current-context": "admin",
    preferences: {},
    users: [{ name: "admin", user: { "client-certificate-data": base64(cert), "client-key-data": base64(key) } }],
  });
}
