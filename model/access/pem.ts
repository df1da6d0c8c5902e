/** This module takes certificates and keys out of PEM files, however they are wrapped, indented or joined. */
import { type KeyObject, X509Certificate, createPrivateKey } from "node:crypto";
import { error } from "../findings";
import type { Parsed } from "./logins";

const BLOCK = /-----BEGIN ([A-Z0-9 ]{1,40})-----([^-]*)-----END \1-----/g;
const KEY_TYPES = { "PRIVATE KEY": "pkcs8", "RSA PRIVATE KEY": "pkcs1", "EC PRIVATE KEY": "sec1" } as const;
const FROM_PKCS12 = "`openssl pkcs12 -nodes -in FILE` for a .pfx or .p12";

const listBlocks = (text: string, label: string): Buffer[] =>
  [...text.matchAll(BLOCK)].filter((block) => block[1] === label).map((block) => Buffer.from(block[2] ?? "", "base64"));

const refuse = (path: string, message: string, fix: string): Parsed<never> => ({
  findings: [error("certificate", path, message, fix)],
});

export const renderPem = (certificates: readonly X509Certificate[]): string => certificates.map(String).join("");

/** Returns each certificate once, in the file's order. A key in the same file is passed over. */
export function parseCertificateFile(text: string, path: string): Parsed<X509Certificate[]> {
  const blocks = listBlocks(text, "CERTIFICATE");
  const again = "Save the file again, as the authority gave it to you.";
  if (blocks.length < text.split("BEGIN CERTIFICATE-").length - 1)
    return refuse(path, "holds a certificate that is cut off.", again);
  if (blocks.length === 0) {
    if (text.includes("CERTIFICATE REQUEST"))
      return refuse(path, "holds a request, not a certificate.", "Give the file that the authority returned for it.");
    if (text.includes("PRIVATE KEY"))
      return refuse(path, "holds a private key, and no certificate.", "See whether two paths are swapped.");
    const fix = `Convert it: \`openssl x509 -inform der -in FILE\` for a binary .cer, \`openssl pkcs7 -print_certs -in FILE\` for a .p7b, or ${FROM_PKCS12}.`;
    return refuse(path, "holds no certificate in PEM form.", fix);
  }
  try {
    const unique = new Map(blocks.map((der) => [der.toString("base64"), new X509Certificate(der)]));
    return { value: [...unique.values()], findings: [] };
  } catch {
    return refuse(path, "holds a damaged certificate.", again);
  }
}

export function parseKeyFile(text: string, path: string): Parsed<KeyObject> {
  if (/BEGIN ENCRYPTED PRIVATE KEY|Proc-Type: ?4,ENCRYPTED/.test(text)) {
    const fix = "The cluster cannot ask for a passphrase. Write a plain copy with `openssl pkey -in FILE -out COPY`.";
    return refuse(path, "holds an encrypted key.", fix);
  }
  const keys = Object.entries(KEY_TYPES).flatMap(([label, type]) =>
    listBlocks(text, label).map((key) => ({ key, type, format: "der" as const })),
  );
  const fix = `Give the certificate's one key as PEM. Convert with \`openssl pkey -in FILE\`, or ${FROM_PKCS12}.`;
  const [key] = keys;
  if (!key) return refuse(path, "holds no whole private key in PEM form.", fix);
  if (keys.length > 1) return refuse(path, "holds several private keys.", fix);
  try {
    return { value: createPrivateKey(key), findings: [] };
  } catch {
    return refuse(path, "holds a damaged private key.", fix);
  }
}
