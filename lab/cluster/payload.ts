/** All that a cluster knows of itself, read from the files that bootstrap.ign wrote. */
import { parse, parseAllDocuments } from "yaml";
import { valueAt } from "../../model/json";
import { type IgnitionConfig, filesIn, toIgnitionFiles } from "../ignition";
import {
  ASSET_ROOT,
  CONFIG_MANIFEST,
  type CertificateName,
  type Files,
  PULL_SECRET_FILE,
  RELEASE_FILE,
} from "../installer/assets";
import { type InstallConfig, domainOf } from "../installer/install-config";
import { type Identity, type Validity, validityOf } from "../pki";

export const ROLE_FILE = "/etc/machine-config-daemon/currentconfig";

export interface Payload {
  readonly domain: string;
  readonly release: string;
  readonly releaseImage: string;
  readonly installConfig: InstallConfig;
  /** By path below the installer's folder, such as openshift/99-master-chrony.yaml. */
  readonly manifests: Files;
  readonly mastersSchedulable: boolean;
  /** That of the 24-hour certificates. */
  readonly validity: Validity;
  identity(name: CertificateName): Identity;
  /** What the machine config server hands to a role. */
  machineConfig(role: string): IgnitionConfig;
}

export function readPayload(files: Files): Payload | undefined {
  const asset = (name: string): string => files[`${ASSET_ROOT}/${name}`] ?? "";
  const configText = valueAt(parse(asset(CONFIG_MANIFEST)), "data.install-config");
  if (typeof configText !== "string") return undefined;
  const installConfig = { ...(parse(configText) as InstallConfig), pullSecret: files[PULL_SECRET_FILE] ?? "" };
  const names = Object.keys(files).map((path) => path.replace(`${ASSET_ROOT}/`, ""));
  const manifests = names
    .filter((name) => /^(manifests|openshift)\//.test(name))
    .map((name) => [name, asset(name)] as const);
  const documents = manifests.flatMap(([, text]) =>
    parseAllDocuments(text).map((document) => document.toJS() as unknown),
  );
  const ofKind = (kind: string): unknown[] => documents.filter((document) => valueAt(document, "kind") === kind);
  const variable = (name: string): string =>
    new RegExp(`^${name}=(.*)$`, "m").exec(files[RELEASE_FILE] ?? "")?.[1] ?? "";
  const domain = domainOf(installConfig);

  return {
    domain,
    release: variable("RELEASE_VERSION"),
    releaseImage: variable("RELEASE_IMAGE"),
    installConfig,
    manifests: Object.fromEntries(manifests),
    mastersSchedulable: valueAt(ofKind("Scheduler")[0], "spec.mastersSchedulable") === true,
    validity: validityOf(asset("tls/kube-apiserver-lb-server.crt")),
    identity: (name) => ({ cert: asset(`tls/${name}.crt`), key: asset(`tls/${name}.key`) }),
    machineConfig(role) {
      const written = ofKind("MachineConfig")
        .filter((config) => valueAt(config, ["metadata", "labels", "machineconfiguration.openshift.io/role"]) === role)
        .flatMap((config) => Object.entries(filesIn(valueAt(config, "spec.config") ?? {})));
      const own = { [ROLE_FILE]: JSON.stringify({ role, domain, authority: asset("tls/root-ca.crt") }) };
      return {
        ignition: { version: "3.2.0" },
        storage: { files: toIgnitionFiles({ ...Object.fromEntries(written), ...own }) },
      };
    },
  };
}
