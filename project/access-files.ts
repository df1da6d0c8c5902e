/** This module reads the files that logins and certificates name. */
import { X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { type ServerCertificate, parseServerCertificate, validateDates } from "../model/access/certificate";
import { type Parsed, parseClientSecret, parseHtpasswdFile } from "../model/access/logins";
import { CERTIFICATE_USES, type CertificateUse } from "../model/access/names";
import { parseCertificateFile, renderPem } from "../model/access/pem";
import { SiteError } from "../model/errors";
import { type Finding, onlyErrors, warning } from "../model/findings";
import { withoutSkipped } from "../model/rules/catalog";
import type { Site } from "../model/site/schema";
import { checkFile, checkNamedFiles, readNamedFile } from "./local-files";

export interface CertificateFiles {
  readonly use: CertificateUse;
  readonly domain: string;
  readonly certFile: string;
  readonly keyFile: string;
  readonly trustBundleFile?: string;
}

/** Returns what was read, or throws the first error. */
export function requireValue<T>({ value, findings }: Parsed<T>): T {
  if (value !== undefined) return value;
  const [{ path, message, rule, fix }] = onlyErrors(findings) as [Finding];
  throw new SiteError(`${path}: ${message} [${rule}]`, fix);
}

function readWith<T>(key: string, parse: (text: string, key: string) => Parsed<T>) {
  return (provider: string, path: string, from: string): Parsed<T> => {
    const fullKey = `identityProviders.${provider}.${key}`;
    return parse(readNamedFile(fullKey, path, from), fullKey);
  };
}

export const readHtpasswd = readWith("htpasswdFile", parseHtpasswdFile);
export const readClientSecret = readWith("clientSecretFile", parseClientSecret);
export const readIssuerAuthority = readWith("caFile", (text, key) => {
  const { value, findings } = parseCertificateFile(text, key);
  return { value: value && renderPem(value), findings };
});

let publicRoots: X509Certificate[] | undefined;

export function readCertificate(files: CertificateFiles, from: string): Parsed<ServerCertificate> {
  const { use, domain, trustBundleFile } = files;
  const cert = readNamedFile(`certificates.${use}.certFile`, files.certFile, from);
  const key = readNamedFile(`certificates.${use}.keyFile`, files.keyFile, from);
  const bundle = trustBundleFile === undefined ? "" : readNamedFile("trustBundleFile", trustBundleFile, from);
  publicRoots ??= rootCertificates.map((pem) => new X509Certificate(pem));
  const authorities = { known: publicRoots, own: parseCertificateFile(bundle, "trustBundleFile").value ?? [] };
  return parseServerCertificate({ cert, key }, { use, domain, authorities });
}

function checkLogins({ identityProviders = {}, admins = [] }: Site, from: string): Finding[] {
  const readers = { htpasswdFile: readHtpasswd, clientSecretFile: readClientSecret, caFile: readIssuerAuthority };
  const userLists: Map<string, string>[] = [];
  const findings = Object.entries(identityProviders).flatMap(([name, provider]) =>
    (Object.keys(readers) as (keyof typeof readers)[]).flatMap((key) =>
      checkFile(`identityProviders.${name}.${key}`, provider[key], (path) => {
        const { value, findings: found } = readers[key](name, path, from);
        if (value instanceof Map) userLists.push(value);
        return found;
      }),
    ),
  );
  // Nobody knows the users of an issuer, or of a file that could not be read.
  if (userLists.length < Object.keys(identityProviders).length) return findings;
  const fix = "Correct the name, or add the user. Whoever first logs in under this name becomes a cluster admin.";
  const unknown = [...admins.entries()].filter(([, admin]) => !userLists.some((users) => users.has(admin)));
  return [
    ...findings,
    ...unknown.map(([at, admin]) => warning("admin", `admins.${at}`, `${admin} is in no htpasswdFile.`, fix)),
  ];
}

function checkCertificates({ certificates = {}, name, baseDomain, trustBundleFile }: Site, from: string): Finding[] {
  return CERTIFICATE_USES.flatMap((use) => {
    const files = certificates[use];
    if (!files) return [];
    const unreadable = Object.entries(files).flatMap(([key, path]) => {
      const fullKey = `certificates.${use}.${key}`;
      return checkFile(fullKey, path, () => (readNamedFile(fullKey, path, from), []));
    });
    if (unreadable.length > 0) return unreadable;
    return checkFile(`certificates.${use}.certFile`, files.certFile, () => {
      const domain = `${name}.${baseDomain}`;
      const { value, findings } = readCertificate({ ...files, use, domain, trustBundleFile }, from);
      return value ? validateDates(value, use, new Date()) : findings;
    });
  });
}

/** Checks every file that a site names, those of its logins and certificates included. */
export function checkAllFiles(site: Site, from: string): Finding[] {
  const findings = [...checkLogins(site, from), ...checkCertificates(site, from)];
  return [...checkNamedFiles(site, from), ...withoutSkipped(findings, site.skipChecks)];
}
