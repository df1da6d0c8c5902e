import type { ITerraformDependable } from "cdktf";
import { Construct } from "constructs";
import type { Config, Deferred } from "../model/attributes";
import { describe, onlyErrors } from "../model/findings";
import { isJsonObject, mapValues } from "../model/json";
import { validateAccessKeys } from "../model/rules/access";
import type { AccessSettings } from "../model/site/access-schema";
import type { SiteProps } from "../model/site/props";
import { deriveCertificates, deriveLogins, deriveStorage } from "../systems/okd/access/settings";
import type { memberAttributes } from "../systems/okd/attributes";
import { constructError } from "./errors";
import { TfCertificates, TfLogins, TfRegistry } from "./l1/okdsite";
import { addResource } from "./l1/resource";

/** The logins, certificates and registry of a cluster. They apply with or without `manageCluster`. */
export type ClusterAccessOptions = Pick<SiteProps, "identityProviders" | "admins" | "certificates" | "registry">;

interface Cluster {
  readonly domain: string;
  readonly trustBundleFile?: string;
  readonly member: Config<typeof memberAttributes>;
  /** Makes the wait for the cluster, which only an installation with something to keep on it needs. */
  readonly wait: () => ITerraformDependable;
}

const toList = (value: readonly string[] | string): string[] =>
  typeof value === "string" ? value.split(/[\s,]+/).filter(Boolean) : [...value];

/** A site has split its lists already, and an installation alone has not. */
function withLists({
  identityProviders = {},
  admins = [],
  certificates,
  registry,
}: ClusterAccessOptions): AccessSettings {
  const providers = mapValues(identityProviders, ({ claims, extraScopes, ...provider }) => ({
    ...provider,
    claims: claims && mapValues({ ...claims }, (names) => names && toList(names)),
    extraScopes: extraScopes === undefined ? undefined : toList(extraScopes),
  }));
  return { identityProviders: providers, admins: toList(admins), certificates, registry };
}

/** The provider's settings hold null where a configuration leaves the attribute out. */
function toConfig(settings: object): Deferred {
  const entries = Object.entries(settings).filter(([, value]) => value !== null);
  return mapValues(Object.fromEntries(entries), (value: unknown) =>
    isJsonObject(value) ? toConfig(value) : value,
  ) as never;
}

/** Adds one resource for each of logins, certificates and registry that the options name. */
export class ClusterAccess {
  readonly resources: (TfLogins | TfCertificates | TfRegistry)[] = [];
  /** The wait for the cluster reads the same files, for the authorities that the kubeconfig must trust. */
  readonly certificates?: Deferred;

  constructor(scope: Construct, options: ClusterAccessOptions, { domain, trustBundleFile, member, wait }: Cluster) {
    const access = withLists(options);
    const [fault] = onlyErrors([...validateAccessKeys(access)]);
    if (fault) throw constructError(scope, describe({ ...fault, fix: "" }).trim(), fault.fix);
    const certificates = deriveCertificates({ ...access, trustBundleFile }, domain);
    this.certificates = certificates && toConfig(certificates);
    const parts = [
      ["logins", TfLogins, deriveLogins(access)],
      ["certificates", TfCertificates, certificates],
      ["registry", TfRegistry, deriveStorage(access)],
    ] as const;
    for (const [id, Resource, settings] of parts) {
      if (!settings) continue;
      const values = { ...member, settings: toConfig(settings) };
      this.resources.push(
        addResource(new Construct(scope, id), Resource as typeof TfLogins, values, { dependsOn: [wait()] }),
      );
    }
  }
}
