import { bool, computed, map, optional, required, string } from "../../model/attributes";

/** One object of a cluster. A refresh never removes it from the state, and reports a missing object as drift. */
export const manifest = {
  type: "okdsite_manifest",
  version: 1,
  attributes: {
    /** These two are set when the same stack installs the cluster. The first is a key of the provider's `clusters`. */
    cluster: optional(string),
    installation: optional(string, { replaces: true }),
    /** Without this address, the kubeconfig's server is looked up by name. */
    api_address: optional(string),
    kubeconfig: required(string, { sensitive: true }),
    construct: required(string),
    /** This is the object's kind with its group, its namespace and its name. */
    object: required(string, { replaces: true }),
    /** The manifest is JSON. */
    manifest: required(string),
    /** Each of these keys of a Secret gets the content of a file. */
    secret_files: optional(map(string)),
    adopt: optional(bool),
    /** An object that this resource has created carries this mark. */
    owner: computed(string),
    drift: computed(map(string)),
  },
};
