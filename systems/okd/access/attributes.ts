/** These resources keep a running cluster's logins, certificates and registry as the site says. */
import {
  type State,
  bool,
  computed,
  computedOrNull,
  list,
  map,
  number,
  object,
  optional,
  required,
  string,
} from "../../../model/attributes";
import { certificateAttributes, memberAttributes } from "../attributes";

export const accessAttributes = {
  ...memberAttributes,
  /**
   * A refresh fills this from the cluster, and a plan from the configuration and its files. A secret appears only as a
   * digest that is keyed with the admin's credentials, so nobody can test a guess who could not read the secret itself.
   */
  in_effect: computed(map(string)),
  /** The last deploy ended before the change had taken effect, so the next one carries on. */
  unfinished: computedOrNull(bool),
};

const loginAttributes = {
  providers: required(
    map(
      object({
        htpasswd_file: optional(string),
        open_id: optional(
          object({
            issuer: required(string),
            client_id: required(string),
            client_secret_file: required(string),
            ca_file: optional(string),
            claims: required(map(list(string))),
            extra_scopes: required(list(string)),
          }),
        ),
      }),
    ),
  ),
  admins: required(list(string)),
};

/** With neither a claim nor an export, the storage is an emptyDir. */
const storageAttributes = { claim: optional(string), nfs: optional(string), size_gib: optional(number) };

export const logins = {
  type: "okdsite_logins",
  version: 1,
  attributes: { ...accessAttributes, settings: required(object(loginAttributes)) },
};

export const certificates = {
  type: "okdsite_certificates",
  version: 1,
  attributes: { ...accessAttributes, settings: required(object(certificateAttributes)) },
};

export const registry = {
  type: "okdsite_registry",
  version: 1,
  attributes: { ...accessAttributes, settings: required(object(storageAttributes)) },
};

export type LoginSettings = State<typeof loginAttributes>;
export type CertificateSettings = State<typeof certificateAttributes>;
export type StorageSettings = State<typeof storageAttributes>;

/** A summary has one entry for each thing that a person would name, with a value that changes when the thing does. */
export type Summary = Record<string, string>;
export type Digest = (secret: unknown) => string;
