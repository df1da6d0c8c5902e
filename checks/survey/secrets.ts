/** This module lists the secrets at hand, so that they can be hidden in what a server says. */
import { valueAt } from "../../model/json";
import { listSecrets } from "../../model/redact";
import { readNamedFile } from "../../project/local-files";
import type { Survey } from ".";

const SECRET_VARIABLE = /TOKEN|SECRET|PASSWORD|PASSPHRASE|CREDENTIALS|API_KEY|AUTH_TICKET/i;
const OWN_VARIABLE = /^(OKD_SITE|OPNSENSE|PROXMOX_VE)_/;
/** A shorter user name, or a shorter value of another program's variable, is likely to be a common word. */
const UNCOMMON_LENGTH = 8;

/** A secret that cannot be read cannot be listed. Its form may still give it away. */
function attempt(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** Splits USER:PASSWORD and TOKEN-ID=SECRET, whose parts also appear alone. */
function listParts(secret: string): string[] {
  const [, user = "", password = ""] = /^([^:=]*)[:=](.+)$/.exec(secret) ?? [];
  const isLogin = secret.startsWith(`${user}:`) && user.length >= UNCOMMON_LENGTH;
  return [secret, password, ...attempt(() => [decodeURIComponent(password)]), ...(isLogin ? [user] : [])];
}

function listEnvironmentSecrets(): string[] {
  return Object.entries(process.env).flatMap(([name, value = ""]) =>
    SECRET_VARIABLE.test(name) && (OWN_VARIABLE.test(name) || value.length >= UNCOMMON_LENGTH) ? value.trim() : [],
  );
}

export async function listKnownSecrets(survey: Survey): Promise<string[]> {
  const { pullSecretFile, identityProviders = {} } = survey.topology.site;
  const read = (path?: string): string[] =>
    attempt(() => (path ? [readNamedFile(path, path, survey.props.projectDir).trim()] : []));
  const pullSecrets = read(pullSecretFile).flatMap((pullSecret) => attempt(() => listSecrets({ pullSecret })));
  const registryLogins = pullSecrets
    .map((auth) => Buffer.from(auth, "base64").toString())
    .filter((login) => /^[\x20-\x7e]+$/.test(login));
  const password = valueAt(await survey.deployment().catch(() => undefined), "install.kubeadmin_password");
  return [
    ...[...listEnvironmentSecrets(), ...registryLogins].flatMap(listParts),
    ...pullSecrets,
    ...Object.values(identityProviders).flatMap(({ clientSecretFile }) => read(clientSecretFile)),
    ...(typeof password === "string" ? [password] : []),
  ];
}
