/** This module shows what logins, certificates and the registry put on a cluster. It reads no file, and so no secret. */
import type { Json } from "../../../model/json";
import type { Topology } from "../../../model/topology";
import { toYaml } from "../../../model/yaml";
import type { CertificateSettings, LoginSettings, StorageSettings } from "./attributes";
import { API_SERVER, ROUTERS, SECRETS, renderNamedCertificate } from "./certificates";
import { OAUTH, renderAdmins, renderEntry } from "./logins";
import { REGISTRY, deriveClaimName, renderNfs, renderRegistryPatch } from "./registry";
import { deriveCertificates, deriveLogins, deriveStorage } from "./settings";

const HEADER = `# For review only. A deploy merges these fields into the cluster's objects, and keeps other owners' entries.
# It also writes the Secrets and ConfigMaps that are named here, from your files.
`;

function listLoginObjects({ providers, admins }: LoginSettings): Json[] {
  const identityProviders = Object.entries(providers).map(([name, { open_id }]) => renderEntry(name, open_id));
  return [
    ...(identityProviders.length > 0 ? [{ ...OAUTH, spec: { identityProviders } }] : []),
    ...(admins.length > 0 ? [renderAdmins(admins)] : []),
  ];
}

function listCertificateObjects({ ingress, api, domain }: CertificateSettings): Json[] {
  const servingCerts = { namedCertificates: [renderNamedCertificate(domain)] };
  return [
    ...(ingress ? [{ ...ROUTERS, spec: { defaultCertificate: { name: SECRETS.ingress.metadata.name } } }] : []),
    ...(api ? [{ ...API_SERVER, spec: { servingCerts } }] : []),
  ];
}

/** Only the cluster knows whether several pods can mount the user's own claim, so the replicas are left out there. */
function listRegistryObjects(storage: StorageSettings): Json[] {
  const claim = deriveClaimName(storage);
  const { spec } = renderRegistryPatch(claim, claim !== undefined);
  return [...(claim && storage.nfs ? Object.values(renderNfs(claim, storage)) : []), { ...REGISTRY, spec }];
}

/** Returns the files by name. A site without the keys has none. */
export function renderAccessObjects({ site, domain }: Topology): Record<string, string> {
  const [logins, certificates, storage] = [deriveLogins(site), deriveCertificates(site, domain), deriveStorage(site)];
  const render = (objects: readonly Json[]): string => HEADER + objects.map((each) => toYaml(each)).join("---\n");
  return {
    ...(logins && { "cluster/logins.yaml": render(listLoginObjects(logins)) }),
    ...(certificates && { "cluster/certificates.yaml": render(listCertificateObjects(certificates)) }),
    ...(storage && { "cluster/registry.yaml": render(listRegistryObjects(storage)) }),
  };
}
