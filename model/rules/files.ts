/** These rules check the files that a site names. They never quote a file's content. */
import { X509Certificate } from "node:crypto";
import { type Finding, error, warning } from "../findings";
import { listPemBlocks, validateBundle } from "../install-config/keys";
import { isJsonObject, valueAt } from "../json";
import { dotted } from "../site/secrets";
import { UNDECODABLE, UNDECODABLE_FIX, findUndecodableLine } from "../text";

const END_CERTIFICATE = "-----END CERTIFICATE-----";

export function parseCertificates(pem: string): X509Certificate[] {
  return (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).map(
    (block) => new X509Certificate(block),
  );
}

export function pullSecretRules(text: string, mirrors: readonly string[] = []): Finding[] {
  const fix = "Save the secret again as JSON, or leave pullSecretFile out for OKD's placeholder.";
  const fault = (message: string): Finding => error("pull-secret", "pullSecretFile", message, fix);
  const line = findUndecodableLine(text);
  if (line) return [error("pull-secret", "pullSecretFile", `Line ${line} ${UNDECODABLE}.`, UNDECODABLE_FIX)];
  let auths: unknown;
  try {
    auths = valueAt(JSON.parse(text), "auths");
  } catch {
    return [fault("The file is not JSON.")];
  }
  if (!isJsonObject(auths) || Object.keys(auths).length === 0) return [fault("The file has no entry under auths.")];
  const registries = Object.keys(auths);
  const unlisted = new Set(
    mirrors
      .map((mirror) => mirror.replace(/\/.*/, ""))
      .filter((host) => !registries.some((each) => each.replace(/^https?:\/\/|\/.*/g, "") === host)),
  );
  return [
    ...Object.entries(auths)
      .filter(([, entry]) => !valueAt(entry, "credsStore") && !isLogin(valueAt(entry, "auth")))
      .map(([registry]) =>
        fault(
          `The auth of ${dotted([registry])} is not user:password in base64. The installer accepts that, and bootstrap then loops.`,
        ),
      ),
    ...[...unlisted].map((host) =>
      warning(
        "mirror-login",
        "pullSecretFile",
        `The file has no login for the mirror ${host}.`,
        "Add one, unless the mirror is open.",
      ),
    ),
  ];
}

function isLogin(auth: unknown): boolean {
  return (
    typeof auth === "string" &&
    auth.length % 4 === 0 &&
    /^[A-Za-z0-9+/]+={0,2}$/.test(auth) &&
    Buffer.from(auth, "base64").includes(":")
  );
}

/** Drops whatever follows the last certificate, such as a comment, since the installer refuses it. */
export function trimBundle(text: string): string {
  const last = text.lastIndexOf(END_CERTIFICATE);
  return `${(last < 0 ? text : text.slice(0, last + END_CERTIFICATE.length)).trim()}\n`;
}

export function trustBundleRules(text: string, path = "trustBundleFile"): Finding[] {
  const fix = "Put the certificates of the authorities in it, in PEM form, and nothing else.";
  const fault = (message: string): Finding[] => [error("trust-bundle", path, message, fix)];
  if (text.includes("PRIVATE KEY")) return fault("holds a private key.");
  try {
    if (!parseCertificates(text).some(({ ca }) => ca)) return fault("holds no certificate of an authority.");
  } catch {
    return fault("holds a damaged certificate.");
  }
  const bundle = trimBundle(text);
  // The installer passes over a block that it cannot read, and the cluster would not trust that authority.
  if (listPemBlocks(bundle).length < text.split("-----BEGIN ").length - 1)
    return fault("holds a block that is cut off, indented, not on lines of its own, or no certificate.");
  return validateBundle(bundle, path).flatMap(({ message }) => fault(message));
}

/** Unlike a trust bundle, this file may hold just the server's own, self-signed certificate. */
export function caFileRules(text: string, path: string): Finding[] {
  const fix = path.startsWith("proxmox")
    ? "Copy /etc/pve/pve-root-ca.pem from a Proxmox host."
    : `Export the certificate in PEM form under System: Trust, or give ${path.replace("caFile", "fingerprint")} instead.`;
  try {
    if (parseCertificates(text).length > 0) return [];
  } catch {
    return [error("trust-bundle", path, "holds a damaged certificate.", fix)];
  }
  return [error("trust-bundle", path, "holds no certificate.", fix)];
}
