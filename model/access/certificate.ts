/** This module checks a server's certificate as its clients will, and puts its chain in the order that they expect. */
import type { KeyObject, X509Certificate } from "node:crypto";
import { type Finding, error, isError, warning } from "../findings";
import { DAY_MS } from "../time";
import type { Parsed } from "./logins";
import { type CertificateUse, deriveServedName } from "./names";
import { parseCertificateFile, parseKeyFile } from "./pem";

export const WARNING_DAYS = 30;

const SERVER_PURPOSES = ["1.3.6.1.5.5.7.3.1", "2.5.29.37.0"];
const CURVES = ["prime256v1", "secp384r1", "secp521r1"];
/** These are the DER forms of sha1WithRSAEncryption, md5WithRSAEncryption and ecdsa-with-SHA1. */
const WEAK_SIGNATURES = ["06092a864886f70d010105", "06092a864886f70d010104", "06072a8648ce3d0401"];

export interface ServerCertificate {
  /** The server's own certificate comes first, and each further one has signed the one before it. */
  readonly chain: readonly [X509Certificate, ...X509Certificate[]];
  readonly key: KeyObject;
  /** A client that trusts this root accepts the chain. */
  readonly authority: X509Certificate;
  /** Tells whether clients have the root without being told of it. */
  readonly isPublic: boolean;
}

export interface Authorities {
  /** The roots that every client has. */
  readonly known: readonly X509Certificate[];
  /** Those of trustBundleFile, which may complete a chain. */
  readonly own: readonly X509Certificate[];
}

const isIssuedBy = (certificate: X509Certificate, issuer: X509Certificate): boolean =>
  issuer.ca && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
const isSelfSigned = (each: X509Certificate): boolean => each.subject === each.issuer && each.verify(each.publicKey);
const latestFirst = (a: X509Certificate, b: X509Certificate): number => Date.parse(b.validTo) - Date.parse(a.validTo);
const formatName = (name: string | undefined): string => JSON.stringify(name?.split("\n").at(-1) ?? "");

/** Follows the issuers for as long as the candidates hold one. Of an old and a renewed issuer it takes the renewed. */
function followIssuers(leaf: X509Certificate, candidates: readonly X509Certificate[]): X509Certificate[] {
  const rest = candidates.filter((each) => each.fingerprint256 !== leaf.fingerprint256).sort(latestFirst);
  const issuers = isSelfSigned(leaf) ? [] : rest.filter((each) => isIssuedBy(leaf, each));
  const issuer = issuers.find(isSelfSigned) ?? issuers[0];
  return issuer ? [issuer, ...followIssuers(issuer, rest)] : [];
}

function buildChain(
  leaf: X509Certificate,
  given: readonly X509Certificate[],
  { known, own }: Authorities,
): Omit<ServerCertificate, "key" | "authority"> & { authority?: X509Certificate } {
  const issuers = followIssuers(leaf, [...given, ...own]);
  for (const [at, link] of [leaf, ...issuers].entries()) {
    const authority = known.find((root) => isIssuedBy(link, root));
    if (!authority) continue;
    // A cross-signature above the root helps older clients, unless it has ended.
    const above = issuers.slice(at).filter((each) => Date.parse(each.validTo) >= Date.parse(leaf.validTo));
    return { chain: [leaf, ...issuers.slice(0, at), ...above], authority, isPublic: true };
  }
  const last = issuers.at(-1) ?? leaf;
  return { chain: [leaf, ...issuers], authority: isSelfSigned(last) ? last : undefined, isPublic: false };
}

function* findLeafFaults(leaf: X509Certificate, name: string): Generator<[message: string, fix: string]> {
  const names = (leaf.subjectAltName ?? "").split(", ").flatMap((each) => /^DNS:(.*)/.exec(each)?.[1] ?? []);
  const isCovered = name.startsWith("*")
    ? names.some((each) => each.toLowerCase() === name)
    : leaf.checkHost(name, { subject: "never", partialWildcards: false }) !== undefined;
  if (!isCovered) {
    const held = names.length > 0 ? `is for ${names.slice(0, 5).join(", ")}` : "has no DNS name in subjectAltName";
    yield [`The certificate ${held}, and the cluster needs ${name}.`, `Have it issued with DNS:${name}.`];
  }
  const purposes = leaf.keyUsage as readonly string[] | undefined;
  if (purposes && !purposes.some((each) => SERVER_PURPOSES.includes(each)))
    yield ["The certificate is not meant for a server.", "Have it issued with the extended key usage serverAuth."];
  const { asymmetricKeyType: type, asymmetricKeyDetails: { modulusLength = 0, namedCurve = "" } = {} } = leaf.publicKey;
  if (!(type === "rsa" ? modulusLength >= 2048 : CURVES.includes(namedCurve)))
    yield [
      "The certificate has a key that clients refuse.",
      "Use RSA of 2048 bits or more, or ECDSA on P-256 or P-384.",
    ];
}

/** Checks all but the dates, since a certificate that is in use already must not stop a deploy by ending. */
export function parseServerCertificate(
  files: { readonly cert: string; readonly key: string },
  { use, domain, authorities }: { use: CertificateUse; domain: string; authorities: Authorities },
): Parsed<ServerCertificate> {
  const [certPath, keyPath] = [`certificates.${use}.certFile`, `certificates.${use}.keyFile`];
  const [certificates, keys] = [parseCertificateFile(files.cert, certPath), parseKeyFile(files.key, keyPath)];
  const [given, key] = [certificates.value, keys.value];
  if (!given || !key) return { findings: [...certificates.findings, ...keys.findings] };
  const [leaf] = given.filter((each) => each.checkPrivateKey(key)).sort(latestFirst);
  if (!leaf) {
    const fix = "Give the key with which the certificate was requested. After a renewal, both files are new.";
    return { findings: [error("certificate", keyPath, "is not the key of any certificate in certFile.", fix)] };
  }

  const { chain, authority, isPublic } = buildChain(leaf, given, authorities);
  const faults = [...findLeafFaults(leaf, deriveServedName(use, domain))];
  if (!authority) {
    faults.push([
      `The chain is not whole: it lacks the authority ${formatName(chain.at(-1)?.issuer)}.`,
      "Add that authority's certificate to the file, and those above it. A private root may be in trustBundleFile instead.",
    ]);
  }
  const isWeak = (each: X509Certificate): boolean =>
    !isSelfSigned(each) && WEAK_SIGNATURES.some((hex) => each.raw.includes(hex, 0, "hex"));
  if (chain.some(isWeak))
    faults.push(["The chain has a SHA-1 or MD5 signature, which clients refuse.", "Have it signed with SHA-256."]);
  const findings = faults.map(([message, fix]) => error("certificate", certPath, message, fix));
  return { value: authority && !findings.some(isError) ? { chain, key, authority, isPublic } : undefined, findings };
}

export function validateDates({ chain }: ServerCertificate, use: CertificateUse, now: Date): Finding[] {
  const path = `certificates.${use}.certFile`;
  return chain.flatMap((each, at) => {
    const subject = at === 0 ? "The certificate" : `Its authority ${formatName(each.subject)}`;
    const [from, until] = [new Date(each.validFrom), new Date(each.validTo)];
    const renew = "Renew it, and deploy.";
    if (from > now) {
      const fix = "Wait until then, or correct this machine's clock.";
      return [error("certificate-dates", path, `${subject} is not valid before ${from.toISOString()}.`, fix)];
    }
    if (until <= now) return [error("certificate-dates", path, `${subject} ended at ${until.toISOString()}.`, renew)];
    const isNear = until.getTime() - now.getTime() < WARNING_DAYS * DAY_MS;
    return isNear ? [warning("certificate-dates", path, `${subject} ends at ${until.toISOString()}.`, renew)] : [];
  });
}
