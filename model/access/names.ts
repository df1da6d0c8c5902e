/** These are the forms of the names in logins, certificates and the registry's storage. */

/** A provider's name becomes part of its callback URL and of its users' identities. */
export const PROVIDER_NAME = /^[A-Za-z0-9][\w.-]{0,62}$/;

export const NFS_EXPORT = /^([A-Za-z0-9][A-Za-z0-9.-]*):(\/[!-~]*)$/;

/** OKD puts a user's name into a URL's path, and keeps names with a colon for itself. */
export const isUserName = (name: string): boolean =>
  /^[^/%:\p{Cc}]{1,255}$/u.test(name) && ![".", "..", "~"].includes(name);

export const CERTIFICATE_USES = ["ingress", "api"] as const;
export type CertificateUse = (typeof CERTIFICATE_USES)[number];

/** Returns the name that a certificate must hold. */
export const deriveServedName = (use: CertificateUse, domain: string): string =>
  use === "api" ? `api.${domain}` : `*.apps.${domain}`;
