/** An object in a cluster, and the marks by which this library knows its own. */
import { valueAt } from "../../model/json";

/** This much names one object. */
export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
}

export interface ClusterObject extends ObjectRef {
  readonly metadata: ObjectRef["metadata"] & {
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly generation?: number;
    readonly deletionTimestamp?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly [field: string]: unknown;
}

/** An object that this library made carries this label. Its value is the owner: the part that made the object. */
export const OWNER_LABEL = "okd-site.invalid/owner";

/** Each owner has a manager of its own, since an apply removes the fields that the same manager sent before. */
export function fieldManager(owner: string): string {
  return `okd-site/${owner}`;
}

export function findOwner(object: ClusterObject): string | undefined {
  return object.metadata.labels?.[OWNER_LABEL];
}

export function markAsOwned(object: ClusterObject, owner: string): ClusterObject {
  return { ...object, metadata: { ...object.metadata, labels: { ...object.metadata.labels, [OWNER_LABEL]: owner } } };
}

export function objectRef(apiVersion: string, kind: string, name: string, namespace?: string): ObjectRef {
  return { apiVersion, kind, metadata: { name, ...(namespace !== undefined && { namespace }) } };
}

/** Names an object for a message, such as `Secret openshift-config/pull-secret`. */
export function describeObject({ kind, metadata: { name, namespace } }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** Returns the decoded value of one key of a Secret. */
export function readSecretKey(secret: ClusterObject | undefined, key: string): string | undefined {
  const value = valueAt(secret, ["data", key]);
  return typeof value === "string" ? Buffer.from(value, "base64").toString() : undefined;
}
