/** This module tells the review what logins, certificates and the registry's storage stand for. */
import { CERTIFICATE_USES } from "../../../model/access/names";
import { type Json, isJsonObject, valueAt } from "../../../model/json";
import { type Draft, type Readers, Unreadable, entries, labelledPart } from "../../../model/review/part";
import { show } from "../../../model/review/values";
import { type StorageSettings, certificates, logins, registry } from "./attributes";
import { describeStorage } from "./registry";

/** The summary is absent between two site files, and unknown while the cluster is. The settings then stand alone. */
function split({ settings, in_effect: summary, unfinished }: Json): { settings: Json; summary?: Json; rest: Json } {
  if (!isJsonObject(settings)) throw new Unreadable();
  return { settings, summary: isJsonObject(summary) ? summary : undefined, rest: { unfinished } };
}

const listNames = (summary: Json, word: string): string[] =>
  Object.keys(summary).flatMap((key) => (key.startsWith(`${word} `) ? key.slice(word.length + 1) : []));

function readLogins(values: Json): Draft[] {
  const { settings, summary, rest } = split(values);
  const declared = new Map(entries(settings.providers));
  const providers = (summary ? listNames(summary, "provider") : [...declared.keys()]).map((name) => ({
    ...labelledPart("provider", name, declared.get(name) ?? {}, {
      htpasswdFile: "htpasswd_file",
      issuer: "open_id.issuer",
      clientId: "open_id.client_id",
      clientSecretFile: "open_id.client_secret_file",
      caFile: "open_id.ca_file",
      claims: "open_id.claims",
      extraScopes: "open_id.extra_scopes",
    }),
    rest: { "its settings or secret on the cluster": summary?.[`provider ${name}`] },
  }));
  const users = listNames(summary ?? {}, "user").map((name): Draft => ({
    kind: "user",
    name,
    facts: {},
    rest: { password: summary?.[`user ${name}`] },
  }));
  const admins = (summary ? listNames(summary, "admin") : [settings.admins ?? []].flat().map(show)).map(
    (name): Draft => ({ kind: "admin", name, facts: {}, rest: {} }),
  );
  return [{ kind: "logins", name: "", facts: {}, rest }, ...providers, ...users, ...admins];
}

function readCertificates(values: Json): Draft[] {
  const { settings, summary, rest } = split(values);
  const uses = CERTIFICATE_USES.filter((use) => (summary ?? settings)[use]);
  const drafts = uses.map((use): Draft => ({
    kind: "certificate",
    name: use,
    facts: { certFile: valueAt(settings, [use, "cert_file"]), certificate: summary?.[use] },
    rest: {
      keyFile: valueAt(settings, [use, "key_file"]),
      "its key": summary?.[`${use} key`],
      "the cluster's trust in its authority": summary?.[`${use} authority`],
    },
  }));
  return [{ kind: "certificates", name: "", facts: {}, rest }, ...drafts];
}

function readRegistry(values: Json): Draft[] {
  const { settings, summary, rest } = split(values);
  const storage = summary ? summary.storage : describeStorage(settings as StorageSettings);
  return [{ kind: "registry", name: "", facts: { storage }, rest }];
}

export const accessReaders: Readers = {
  [logins.type]: readLogins,
  [certificates.type]: readCertificates,
  [registry.type]: readRegistry,
};
