/** The lab checks the first level of `spec` for some kinds. The wire lab checks every field against OKD's own CRDs. */
import { type Json, isJsonObject } from "../../model/json";
import type { Resource } from "./objects";

const SPEC_FIELDS: Partial<Record<Resource, string>> = {
  apiservers: "additionalCORSAllowedOrigins audit clientCA encryption servingCerts tlsSecurityProfile",
  imagedigestmirrorsets: "imageDigestMirrors",
  images: "additionalTrustedCA allowedRegistriesForImport externalRegistryHostnames registrySources",
  machineconfigpools: "configuration machineConfigSelector maxUnavailable nodeSelector paused pinnedImageSets",
  machineconfigs: "baseOSExtensionsContainerImage config extensions fips kernelArguments kernelType osImageURL",
  oauths: "identityProviders templates tokenConfig",
  proxies: "httpProxy httpsProxy noProxy readinessEndpoints trustedCA",
  schedulers: "defaultNodeSelector mastersSchedulable policy profile",
};

export function findUnknownFields(resource: Resource, { spec }: Json): (readonly ["spec", string])[] {
  const known = SPEC_FIELDS[resource]?.split(" ");
  if (!known || !isJsonObject(spec)) return [];
  return Object.keys(spec).flatMap((field) => (known.includes(field) ? [] : [["spec", field] as const]));
}
