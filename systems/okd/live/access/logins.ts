/** This subject keeps the site's identity providers and admins on the cluster. */
import { PROVIDER_NAME, isUserName } from "../../../../model/access/names";
import { SiteError } from "../../../../model/errors";
import { valueAt } from "../../../../model/json";
import { isSame } from "../../../../model/review/values";
import { quoted } from "../../../../model/site/secrets";
import { readClientSecret, readHtpasswd, readIssuerAuthority, requireValue } from "../../../../project/access-files";
import type { LoginSettings } from "../../access/attributes";
import * as model from "../../access/logins";
import { ADMINS, type Logins, OAUTH, type Provider, authorityRef, secretRef } from "../../access/logins";
import { findOwner, objectRef, readSecretKey } from "../../cluster-object";
import { type KubeObject, findCondition } from "../../kubernetes";
import type { ClusterObjects } from "../client/objects";
import { listIdentities, revokeIdentities } from "./identities";
import { type Lag, type Steps, type Subject, findOperatorLag, missingObject } from "./subject";

const OPERATOR = objectRef("operator.openshift.io/v1", "Authentication", "cluster");
const AUTHORITY_KEY = "ca.crt";

/** A token's value, or a prop of the installation alone, has met no rule before this. */
function validateNames({ providers, admins }: LoginSettings): void {
  const provider = Object.keys(providers).find((name) => !PROVIDER_NAME.test(name));
  if (provider !== undefined)
    throw new SiteError(
      `identityProviders: ${quoted(provider)} cannot name a provider.`,
      "Use letters, digits, dots, hyphens and underscores.",
    );
  const admin = admins.find((name) => !isUserName(name));
  if (admin !== undefined)
    throw new SiteError(`admins: ${quoted(admin)} is not a user's name.`, "A name holds no / % or :");
}

function load(settings: LoginSettings, from: string): Logins {
  validateNames(settings);
  const providers = Object.entries(settings.providers).map(([name, { htpasswd_file, open_id }]): Provider => {
    const entry = model.renderEntry(name, open_id);
    if (!open_id)
      return { name, entry, secret: model.renderHtpasswd(requireValue(readHtpasswd(name, htpasswd_file ?? "", from))) };
    const secret = requireValue(readClientSecret(name, open_id.client_secret_file, from));
    const authority = open_id.ca_file ? requireValue(readIssuerAuthority(name, open_id.ca_file, from)) : undefined;
    return { name, entry, secret, authority };
  });
  return { providers, admins: settings.admins };
}

/** Finds our providers by their items and by their Secrets, since an interrupted run may have left only one of them. */
async function readProviders(objects: ClusterObjects): Promise<Provider[]> {
  const entries = model.listProviderEntries(await objects.get(OAUTH));
  const secrets = await objects.listOwned({ apiVersion: "v1", kind: "Secret" }, model.CONFIG_NAMESPACE);
  const names = new Set([
    ...entries.filter(model.isOurEntry).map(({ name }) => String(name)),
    ...secrets.flatMap(({ metadata }) => metadata.annotations?.[model.PROVIDER_ANNOTATION] ?? []),
  ]);
  return Promise.all(
    [...names].map(async (name) => {
      const entry = entries.find((each) => each.name === name);
      const [secret, authority] = await Promise.all([objects.get(secretRef(name)), objects.get(authorityRef(name))]);
      return {
        name,
        entry,
        secret: readSecretKey(secret, model.secretKey({ name, entry })),
        authority: valueAt(authority, ["data", AUTHORITY_KEY]) as string | undefined,
      };
    }),
  );
}

async function refuseNamesakes(
  objects: ClusterObjects,
  ours: readonly Provider[],
  wanted: readonly Provider[],
): Promise<void> {
  const oauth = await objects.get(OAUTH);
  if (!oauth && wanted.length > 0) throw missingObject(OAUTH, "authentication");
  const foreign = model.listProviderEntries(oauth).filter(({ name }) => !ours.some((each) => each.name === name));
  const taken = wanted.find(({ name }) => foreign.some((entry) => entry.name === name));
  if (!taken) return;
  throw new SiteError(
    `The cluster has an identity provider named ${taken.name} already, and it belongs to someone else. No login was changed.`,
    "Use another name, or remove that one with `oc edit oauth cluster`. Its users keep their accounts under the same name.",
  );
}

async function writeAdmins(admins: readonly string[], { objects, adopt }: Steps): Promise<void> {
  const current = await objects.get(ADMINS);
  const isOurs = current && (adopt || findOwner(current) === objects.owner);
  // A binding's role cannot be changed.
  if (isOurs && (admins.length === 0 || !model.grantsAdmin(current))) await objects.remove(current);
  if (admins.length > 0) await objects.own(model.renderAdmins(admins), { adopt });
}

/** The operator copies each provider's Secret for the OAuth server, under its position in the list. */
async function findServerLag(
  objects: ClusterObjects,
  wanted: readonly Provider[],
  gone: readonly Provider[],
): Promise<Lag | undefined> {
  const operator = await objects.get(OPERATOR);
  const complaint = findCondition(operator as Pick<KubeObject, "status">, "OAuthServerConfigObservationDegraded");
  if (complaint?.status === "True")
    return { reason: `the operator authentication keeps its old providers (${complaint.message})`, isRefusal: true };
  const served = model
    .listAt(operator, "spec.observedConfig.oauthServer.oauthConfig.identityProviders")
    .map(({ name }) => name);
  const lingering = gone.find(({ name }) => served.includes(name));
  if (lingering) return { reason: `the OAuth server still offers ${lingering.name}` };
  for (const provider of wanted) {
    const name = `v4-0-config-user-idp-${served.indexOf(provider.name)}-${model.isHtpasswd(provider) ? "file-data" : "client-secret"}`;
    const copy = await objects.get(objectRef("v1", "Secret", name, "openshift-authentication"));
    if (readSecretKey(copy, model.secretKey(provider)) !== provider.secret)
      return { reason: `the OAuth server has not got ${provider.name} yet` };
  }
  return findOperatorLag(objects, "authentication");
}

async function converge({ providers, admins }: Logins, steps: Steps): Promise<void> {
  const { objects, adopt } = steps;
  const before = await readProviders(objects);
  await refuseNamesakes(objects, before, providers);
  await writeAdmins(admins, steps);
  if (before.length + providers.length === 0 || !(steps.isDue("provider") || steps.isDue("user"))) return;

  const dropped = before.filter(({ name }) => !providers.some((each) => each.name === name));
  // Someone who has pointed our item at a Secret of their own has taken it over, with its users.
  const isStillOurs = ({ entry }: Provider): boolean => !entry || model.isOurEntry(entry);
  const isRevoked = model.createRevocationTest(before.filter(isStillOurs), providers);
  await revokeIdentities(objects, isRevoked);
  for (const provider of providers) {
    await objects.own(model.renderSecret(provider), { adopt });
    if (provider.authority)
      await objects.own({ ...authorityRef(provider.name), data: { [AUTHORITY_KEY]: provider.authority } }, { adopt });
  }
  await objects.edit(OAUTH, (oauth) => {
    const current = model.listProviderEntries(oauth);
    const identityProviders = model.mergeEntries(current, providers);
    return isSame(current, identityProviders) ? undefined : { spec: { identityProviders } };
  });
  await steps.awaitEffect("The change of logins", () => findServerLag(objects, providers, dropped.filter(isStillOurs)));
  // Until the server had restarted, a removed user could log in again.
  await revokeIdentities(objects, isRevoked);

  for (const { name } of [...dropped, ...providers.filter(({ authority }) => !authority)])
    await objects.removeOwned(authorityRef(name));
  for (const { name } of dropped) {
    const secret = await objects.get(secretRef(name));
    if (secret) await objects.remove(secret);
  }
}

export const loginsSubject: Subject<LoginSettings, Logins> = {
  owner: "logins",
  title: "the logins",
  load,
  withdraw: () => ({ providers: [], admins: [] }),
  summarize: model.summarizeLogins,
  async observe(objects, _, digest) {
    const providers = await readProviders(objects);
    const admins = model.listAdmins(await objects.get(ADMINS));
    // A user who has left the file, and whose Identity has not, may still hold a token.
    const isRevoked = model.createRevocationTest(providers, providers);
    const left = providers.some(model.isHtpasswd) ? await listIdentities(objects, isRevoked) : [];
    const keys = left.map((each) => model.userKey(String(each.providerName), String(each.providerUserName)));
    return {
      ...model.summarizeLogins({ providers, admins }, digest),
      ...Object.fromEntries(keys.map((key) => [key, "logged in"])),
    };
  },
  converge,
};
