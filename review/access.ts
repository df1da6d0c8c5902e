/** This module words and rates the changes of logins, certificates and the registry's storage. */
import type { Risk } from "./change";
import type { Part } from "./describe";
import type { Difference } from "./diff";

const group = "Cluster";

export const ACCESS_WORDS = {
  logins: { group, noun: () => "the logins" },
  provider: { group, noun: ({ name }: Part) => `the identity provider ${name}` },
  user: { group, noun: ({ name }: Part) => `the user ${name.replace(/^([^:]*):(.*)/, "$2 of $1")}` },
  admin: { group, noun: ({ name }: Part) => `the cluster admin ${name}` },
  certificates: { group, noun: () => "the site's own certificates" },
  certificate: { group, noun: ({ name }: Part) => `the ${name === "api" ? "API" : name} certificate` },
  registry: { group, noun: () => "the image registry", about: ["storage"] },
} as const;

const ACCOUNTS_GO = "The users' accounts and tokens are deleted. Their projects stay.";
const SERVERS_RESTART = "The routers or API servers concerned restart, one at a time.";
const CLIENTS_MUST_TRUST = "Clients must trust the new authority. `okd-site kubeconfig` writes a file that does.";
const TRUST_RESTARTS = "A private authority for ingress joins the trust bundle, which restarts CRI-O on every node.";
const FORMER_RETURNS = "The certificate from before is served again.";

interface Effect {
  readonly risk: Risk;
  readonly details: readonly string[];
}

const effect = (risk: Risk, ...details: string[]): Effect => ({ risk, details });

function describeCertificate({ action, part, rest }: Difference): Effect {
  if (action === "change")
    return rest.some((name) => name.includes("authority"))
      ? effect("disruptive", CLIENTS_MUST_TRUST, TRUST_RESTARTS)
      : effect("low");
  const restart =
    part.name === "api" ? "The API servers restart, one at a time." : "The routers restart, one at a time.";
  if (action === "remove") return effect("disruptive", restart, FORMER_RETURNS);
  return effect("low", restart, CLIENTS_MUST_TRUST, ...(part.name === "ingress" ? [TRUST_RESTARTS] : []));
}

function describeRegistry({ action, before, facts }: Difference): Effect {
  const old = before?.facts.storage;
  if (typeof old !== "string" || (action !== "remove" && !facts.includes("storage"))) return effect("low");
  const images =
    old === "emptyDir" ? "The images in it are lost." : "The images stay on the old storage, and are not copied.";
  return effect(old === "emptyDir" ? "destructive" : "disruptive", images);
}

/** Returns undefined for a difference of any other kind. */
export function describeAccess(difference: Difference): Effect | undefined {
  const { action, part, facts } = difference;
  const isRemoved = action === "remove";
  switch (part.kind) {
    case "logins":
      return isRemoved ? effect("low", ACCOUNTS_GO) : effect("low");
    case "certificates":
      if (action === "add") return effect("low", SERVERS_RESTART, CLIENTS_MUST_TRUST, TRUST_RESTARTS);
      return isRemoved ? effect("low", SERVERS_RESTART, FORMER_RETURNS) : effect("low");
    case "provider":
      return isRemoved || facts.includes("issuer") ? effect("disruptive", ACCOUNTS_GO) : effect("low");
    case "user":
      return isRemoved
        ? effect("disruptive", "The account and its tokens are deleted. Its projects stay.")
        : effect("low");
    case "admin":
      return effect(isRemoved ? "disruptive" : "low");
    case "certificate":
      return describeCertificate(difference);
    case "registry":
      return describeRegistry(difference);
    default:
      return undefined;
  }
}
