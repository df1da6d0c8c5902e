/** The one way to write objects of a cluster. It changes only what is ours. */
import { SiteError } from "../../../../model/errors";
import { type Json, merge } from "../../../../model/json";
import {
  type ClusterObject,
  OWNER_LABEL,
  type ObjectRef,
  describeObject,
  fieldManager,
  findOwner,
  markAsOwned,
} from "../../cluster-object";
import { type KubernetesClient, KubernetesError } from "./client";

const APPLY_PATCH = "application/apply-patch+yaml";
const EDIT_TRIES = 8;

type Kind = Pick<ObjectRef, "apiVersion" | "kind">;

interface ApiResource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

export interface ApplyOptions {
  /** Takes fields that another manager has set to another value. Without it, such a field gives status 409. */
  readonly force?: boolean;
  /** The server checks the write and returns the result, but stores nothing. */
  readonly dryRun?: boolean;
}

export interface OwnOptions extends Pick<ApplyOptions, "dryRun"> {
  /** Takes over an object of that name which has another owner, or none. */
  readonly adopt?: boolean;
}

/** The cluster does not serve a kind, as when its CustomResourceDefinition is missing. */
export class UnknownKind extends SiteError {
  constructor({ apiVersion, kind }: Kind) {
    super(
      `The cluster does not know the kind ${kind} of ${apiVersion}.`,
      "Check both names with `oc api-resources`. A custom kind needs its CustomResourceDefinition first.",
    );
  }
}

/** An object of the wanted name exists, and this owner did not make it. */
export class ForeignObject extends SiteError {
  constructor(readonly object: ObjectRef) {
    super(
      `${describeObject(object)} exists already, and belongs to someone else. It was left as it is.`,
      "Use another name, or delete that object if nobody needs it.",
    );
  }
}

/**
 * Choose the method by who owns the object:
 * - `own` and `removeOwned` are for an object that is wholly ours, such as a Secret that we add.
 * - `apply` is for single fields and map keys of an object that others share.
 * - `edit` is for a list that others share, since an apply would replace it whole. It also removes a field that the
 *   installer set, which leaving it out of an apply does not.
 */
export class ClusterObjects {
  private readonly kinds = new Map<string, readonly ApiResource[]>();

  constructor(
    private readonly client: KubernetesClient,
    /** The part that writes, such as `logins`. It must be fit for a label's value, and must never change. */
    readonly owner: string,
  ) {}

  /** Returns undefined when there is no such object, or no such kind. */
  async get(ref: ObjectRef): Promise<ClusterObject | undefined> {
    return (await this.findKind(ref)) && this.client.find<ClusterObject>(await this.objectPath(ref));
  }

  async serves(kind: Kind): Promise<boolean> {
    return (await this.findKind(kind)) !== undefined;
  }

  /** Lists the objects of a kind, in every namespace unless one is given. */
  async list(kind: Kind, filter: { namespace?: string; labelSelector?: string } = {}): Promise<ClusterObject[]> {
    const resource = await this.findKind(kind);
    if (!resource) return [];
    const query = filter.labelSelector ? `?labelSelector=${encodeURIComponent(filter.labelSelector)}` : "";
    const items = await this.client.list<ClusterObject>(collectionPath(kind, resource, filter.namespace) + query);
    // The items of a built-in kind do not repeat their type.
    return items.map((item) => ({ ...item, apiVersion: kind.apiVersion, kind: kind.kind }));
  }

  listOwned(kind: Kind, namespace?: string): Promise<ClusterObject[]> {
    return this.list(kind, { namespace, labelSelector: `${OWNER_LABEL}=${this.owner}` });
  }

  /**
   * Applies on the server. A field that this owner sent before and leaves out now is removed, unless another manager
   * has it too. A missing object is created, unless `metadata.uid` is sent.
   */
  async apply(object: ClusterObject, { force, dryRun }: ApplyOptions = {}): Promise<ClusterObject> {
    const query = new URLSearchParams({
      fieldManager: fieldManager(this.owner),
      ...(force && { force: "true" }),
      ...(dryRun && { dryRun: "All" }),
    });
    return this.client.request("PATCH", `${await this.objectPath(object)}?${query.toString()}`, object, APPLY_PATCH);
  }

  /** Creates or updates an object with this owner's mark, and undoes what others changed in the fields that it sends. */
  async own(object: ClusterObject, { adopt, dryRun }: OwnOptions = {}): Promise<ClusterObject> {
    const current = await this.get(object);
    if (current && findOwner(current) !== this.owner && !adopt) throw new ForeignObject(object);
    const marked = markAsOwned(object, this.owner);
    if (!current) return this.apply(marked, { dryRun });
    // The uid keeps the write from hitting an object that someone has put in this one's place meanwhile.
    return this.apply(
      { ...marked, metadata: { ...marked.metadata, uid: current.metadata.uid } },
      { force: true, dryRun },
    );
  }

  /** Deletes an object only if it carries this owner's mark. */
  async removeOwned(ref: ObjectRef): Promise<"deleted" | "absent" | "foreign"> {
    const current = await this.get(ref);
    if (!current) return "absent";
    if (findOwner(current) !== this.owner) return "foreign";
    await this.remove(current);
    return "deleted";
  }

  /** Deletes the very object that was read, and never a successor of the same name. */
  async remove(object: ClusterObject): Promise<void> {
    await this.client.find(await this.objectPath(object), "DELETE", { preconditions: { uid: object.metadata.uid } });
  }

  /**
   * Reads an object and sends the merge patch that `change` returns for it, or nothing if that is undefined. It starts
   * again if someone else wrote in between. It never creates: the result is undefined if there is no such object.
   */
  async edit(
    ref: ObjectRef,
    change: (current: ClusterObject) => Json | undefined,
    { dryRun }: Pick<ApplyOptions, "dryRun"> = {},
  ): Promise<ClusterObject | undefined> {
    // Without strict validation, the server drops an unknown field with no more than a warning.
    const query = new URLSearchParams({
      fieldManager: fieldManager(this.owner),
      fieldValidation: "Strict",
      ...(dryRun && { dryRun: "All" }),
    });
    for (let tries = 1; ; tries++) {
      const current = await this.get(ref);
      const patch = current && change(current);
      if (!patch) return current;
      const body = merge(patch, { metadata: { resourceVersion: current.metadata.resourceVersion } });
      try {
        return await this.client.find(`${await this.objectPath(ref)}?${query.toString()}`, "PATCH", body);
      } catch (error) {
        if (!(error instanceof KubernetesError && error.status === 409) || tries === EDIT_TRIES) throw error;
      }
    }
  }

  private async objectPath(ref: ObjectRef): Promise<string> {
    const resource = await this.findKind(ref);
    if (!resource) throw new UnknownKind(ref);
    const { name, namespace } = ref.metadata;
    if (resource.namespaced && !namespace)
      throw new SiteError(`${describeObject(ref)} needs a namespace.`, "Set metadata.namespace.");
    return `${collectionPath(ref, resource, namespace)}/${encodeURIComponent(name)}`;
  }

  /** An unknown kind is asked for again each time, since its definition may just have been written. */
  private async findKind({ apiVersion, kind }: Kind): Promise<ApiResource | undefined> {
    const find = (): ApiResource | undefined =>
      this.kinds.get(apiVersion)?.find((resource) => resource.kind === kind && !resource.name.includes("/"));
    if (!find()) {
      const served = await this.client.find<{ resources: ApiResource[] }>(groupPath(apiVersion));
      this.kinds.set(apiVersion, served?.resources ?? []);
    }
    return find();
  }
}

function groupPath(apiVersion: string): string {
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}`;
}

function collectionPath({ apiVersion }: Kind, { name, namespaced }: ApiResource, namespace?: string): string {
  const scope = namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${groupPath(apiVersion)}${scope}/${name}`;
}
