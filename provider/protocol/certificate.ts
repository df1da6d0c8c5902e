import { KeyObject, webcrypto } from "node:crypto";
import { SubjectAlternativeNameExtension, type X509Certificate, X509CertificateGenerator } from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** Creates a key that lives as long as this process, and the certificate that Terraform pins from the handshake. */
export async function createIdentity(): Promise<{ key: string; certificate: X509Certificate }> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const certificate = await X509CertificateGenerator.createSelfSigned({
    keys,
    name: "CN=localhost",
    signingAlgorithm: ALGORITHM,
    // Terraform pins the certificate, so its dates are wide enough for any clock.
    notBefore: new Date("2000-01-01"),
    notAfter: new Date("2999-01-01"),
    extensions: [new SubjectAlternativeNameExtension([{ type: "dns", value: "localhost" }])],
  });
  return { key: KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString(), certificate };
}
