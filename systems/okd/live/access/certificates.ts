/** This subject keeps the user's certificates on the routers and on the API. */
import { type ServerCertificate, validateDates } from "../../../../model/access/certificate";
import { CERTIFICATE_USES, type CertificateUse } from "../../../../model/access/names";
import { parseCertificateFile, renderPem } from "../../../../model/access/pem";
import { SiteError } from "../../../../model/errors";
import { onlyErrors } from "../../../../model/findings";
import { type Json, valueAt } from "../../../../model/json";
import { isSame } from "../../../../model/review/values";
import { readCertificate, requireValue } from "../../../../project/access-files";
import type { CertificateSettings, Summary } from "../../access/attributes";
import * as model from "../../access/certificates";
import { API_SERVER, type Certificates, type Pair, ROUTERS, SECRETS } from "../../access/certificates";
import { listAt } from "../../access/logins";
import { type ClusterObject, findOwner, objectRef, readSecretKey } from "../../cluster-object";
import { holdsAll, listNeeded, readBundle, splitBundle } from "../../trust-bundle";
import type { ClusterObjects } from "../client/objects";
import { PUBLISHED_BUNDLE, changesNodes, readTrusted, setTrusted } from "../client/trust-bundle";
import { type Steps, type Subject, findOperatorLag, missingObject } from "./subject";

const ROUTERS_CHAIN = objectRef("v1", "ConfigMap", "default-ingress-cert", "openshift-config-managed");
const TRUST = "the trust in the ingress certificate";

type Loaded = Certificates & { readonly parsed: readonly (readonly [CertificateUse, ServerCertificate])[] };

function load(settings: CertificateSettings, from: string): Loaded {
  const { domain } = settings;
  const parsed = CERTIFICATE_USES.flatMap((use) => {
    const files = settings[use];
    if (!files) return [];
    const paths = {
      certFile: files.cert_file,
      keyFile: files.key_file,
      trustBundleFile: settings.trust_bundle_file ?? undefined,
    };
    return [[use, requireValue(readCertificate({ ...paths, use, domain }, from))] as const];
  });
  const toPair = ({ chain, key }: ServerCertificate): Pair => ({
    chain: renderPem(chain),
    key: key.export({ type: "pkcs8", format: "pem" }).toString(),
  });
  const ingress = new Map(parsed).get("ingress");
  return {
    domain,
    parsed,
    pairs: Object.fromEntries(parsed.map(([use, certificate]) => [use, toPair(certificate)])),
    privateAuthority: ingress && !ingress.isPublic ? renderPem([ingress.authority]) : undefined,
  };
}

export async function readPair(objects: ClusterObjects, use: CertificateUse): Promise<Pair | undefined> {
  const secret = await objects.get(SECRETS[use]);
  return secret && { chain: readSecretKey(secret, "tls.crt") ?? "", key: readSecretKey(secret, "tls.key") ?? "" };
}

/** Returns the certificates that the cluster trusts on this subject's behalf, by id. */
async function readOurTrust(objects: ClusterObjects): Promise<Map<string, string>> {
  const trusted = await readTrusted(objects);
  const needed = listNeeded(trusted, objects.owner);
  return new Map([...splitBundle(readBundle(trusted))].filter(([id]) => needed.includes(id)));
}

const findRoutersSecret = (routers: ClusterObject | undefined): unknown =>
  valueAt(routers, "spec.defaultCertificate.name");
const listNamed = (server: ClusterObject | undefined): Json[] => listAt(server, "spec.servingCerts.namedCertificates");
const findLeaf = (pair: Pair | undefined): ServerCertificate["authority"] | undefined =>
  parseCertificateFile(pair?.chain ?? "", "").value?.[0];

async function removeSecret(use: CertificateUse, { objects, adopt }: Steps): Promise<void> {
  const secret = await objects.get(SECRETS[use]);
  if (secret && (adopt || findOwner(secret) === objects.owner)) await objects.remove(secret);
}

/** Makes the cluster's pods and nodes trust the authorities in `pem`, in place of those that this subject added before. */
async function trustOnly(pem: string, { objects, rollOut, awaitEffect }: Steps): Promise<void> {
  const write = async (): Promise<void> => {
    await setTrusted(objects, pem);
    await awaitEffect("Trust in the ingress certificate's authority", async () =>
      holdsAll(await objects.get(PUBLISHED_BUNDLE), pem)
        ? undefined
        : { reason: "the operator network has not published the new trust bundle" },
    );
  };
  await ((await changesNodes(objects, pem)) ? rollOut(TRUST, write) : write());
}

/** The routers have one default certificate. Another owner's Secret is left in place, and is used again after ours. */
async function pointRouters(isWanted: boolean, { objects, warn }: Steps): Promise<void> {
  const ours = SECRETS.ingress.metadata.name;
  let displaced: string | undefined;
  await objects.edit(ROUTERS, (routers) => {
    const current = findRoutersSecret(routers);
    if ((current === ours) === isWanted) return undefined;
    displaced = isWanted && typeof current === "string" ? current : undefined;
    const name = isWanted ? ours : routers.metadata.annotations?.[model.FORMER_ANNOTATION];
    return {
      metadata: { annotations: { [model.FORMER_ANNOTATION]: displaced ?? null } },
      spec: { defaultCertificate: name ? { name } : null },
    };
  });
  if (displaced)
    warn(
      `The routers no longer use the Secret ${displaced}`,
      "It is kept, and they use it again if certificates.ingress is removed.",
    );
}

async function convergeIngress({ pairs: { ingress }, privateAuthority }: Certificates, steps: Steps): Promise<void> {
  const { objects, adopt } = steps;
  const leaf = findLeaf(ingress ?? (await readPair(objects, "ingress")));
  if (ingress && !(await objects.get(ROUTERS))) throw missingObject(ROUTERS, "ingress");
  // The old authority stays trusted until the routers have stopped using it.
  if (privateAuthority) await trustOnly([...(await readOurTrust(objects)).values(), privateAuthority].join(""), steps);
  if (ingress) await objects.own(model.renderTlsSecret("ingress", ingress), { adopt });
  await pointRouters(ingress !== undefined, steps);
  if (leaf) {
    await steps.awaitEffect("The change of the ingress certificate", async () =>
      holdsAll(await objects.get(ROUTERS_CHAIN), leaf.toString()) === (ingress !== undefined)
        ? findOperatorLag(objects, "ingress", "authentication", "console")
        : { reason: "the operator ingress still publishes the old certificate" },
    );
  }
  const wanted = splitBundle(privateAuthority ?? "");
  if (listNeeded(await readTrusted(objects), objects.owner).some((id) => !wanted.has(id)))
    await trustOnly(privateAuthority ?? "", steps);
  // This wait comes last, so that a rollout that is stuck cannot hold back a renewal.
  if (leaf) await steps.resumeRollout(TRUST);
  if (!ingress) await removeSecret("ingress", steps);
}

async function refuseRival(objects: ClusterObjects, name: string): Promise<void> {
  const server = await objects.get(API_SERVER);
  if (!server) throw missingObject(API_SERVER, "kube-apiserver");
  const rival = listNamed(server).find(
    (entry) => !model.isOurNamedCertificate(entry) && [entry.names].flat().includes(name),
  );
  if (!rival) return;
  throw new SiteError(
    `The API has a certificate for ${name} already, in the Secret ${String(valueAt(rival, "servingCertificate.name"))}, which belongs to someone else. No certificate was changed.`,
    "Remove certificates.api, or remove that entry of namedCertificates with `oc edit apiserver cluster`.",
  );
}

async function convergeApi({ pairs: { api }, domain }: Certificates, steps: Steps): Promise<void> {
  const { objects, adopt } = steps;
  const leaf = findLeaf(api ?? (await readPair(objects, "api")));
  const renderPatch = (server: ClusterObject): Json | undefined => {
    const current = listNamed(server);
    const ours = api ? [model.renderNamedCertificate(domain)] : [];
    if (isSame(current.filter(model.isOurNamedCertificate), ours)) return undefined;
    // Ours comes first, since the server prefers the first of two certificates that hold a name.
    const namedCertificates = [...ours, ...current.filter((entry) => !model.isOurNamedCertificate(entry))];
    return { spec: { servingCerts: { namedCertificates } } };
  };
  const server = await objects.get(API_SERVER);
  // A change of the list restarts every API server. A renewal is only loaded.
  const isRestart = server !== undefined && renderPatch(server) !== undefined;
  if (isRestart) await steps.passGate("The API's certificate is not changed");
  if (api) await objects.own(model.renderTlsSecret("api", api), { adopt });
  await objects.edit(API_SERVER, renderPatch);
  if (leaf) {
    await steps.awaitEffect("The change of the API's certificate", async () =>
      ((await steps.readServed(`api.${domain}`)) === leaf.fingerprint256) === (api !== undefined)
        ? findOperatorLag(objects, "kube-apiserver")
        : { reason: `api.${domain} still presents the old certificate` },
    );
  }
  if (isRestart) await steps.passGate("The change of the API's certificate has not reached every server");
  if (!api) await removeSecret("api", steps);
}

export const certificatesSubject: Subject<CertificateSettings, Loaded> = {
  owner: "certificates",
  title: "the certificates",
  load,
  withdraw: ({ domain }) => ({ domain, pairs: {}, parsed: [] }),
  summarize({ pairs, privateAuthority = "" }, digest) {
    const summaries = CERTIFICATE_USES.map((use) => pairs[use] && model.summarizePair(use, pairs[use], digest));
    return Object.assign(model.summarizeTrust([...splitBundle(privateAuthority).keys()]), ...summaries) as Summary;
  },
  async observe(objects, { domain }, digest) {
    const isUsed = {
      ingress: findRoutersSecret(await objects.get(ROUTERS)) === SECRETS.ingress.metadata.name,
      api: listNamed(await objects.get(API_SERVER)).some((entry) =>
        isSame(entry, model.renderNamedCertificate(domain)),
      ),
    };
    const summary = model.summarizeTrust([...(await readOurTrust(objects)).keys()]);
    for (const use of CERTIFICATE_USES) {
      const pair = await readPair(objects, use);
      if (pair) Object.assign(summary, model.summarizePair(use, pair, digest));
      if (isUsed[use] !== (pair !== undefined)) summary[use] = pair ? "not in use" : "without its Secret";
    }
    return summary;
  },
  validateChange({ parsed }, isDue) {
    const findings = parsed.flatMap(([use, each]) => (isDue(use) ? validateDates(each, use, new Date()) : []));
    if (onlyErrors(findings).length > 0) requireValue({ findings });
  },
  async converge(wanted, steps) {
    if (wanted.pairs.api) await refuseRival(steps.objects, `api.${wanted.domain}`);
    if (steps.isDue("ingress")) await convergeIngress(wanted, steps);
    if (steps.isDue("api")) await convergeApi(wanted, steps);
  },
};
