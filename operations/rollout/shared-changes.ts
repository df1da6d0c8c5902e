/**
 * Terraform destroys all that depends on a resource before it updates that resource, and creates all that depends on it
 * afterwards. So when something that the workers share changes, no replaced worker returns before the last has gone.
 */
import { isDeepStrictEqual } from "node:util";
import type { Attributes } from "../../model/attributes";
import type { Resource } from "../../provider/protocol/types";
import type { Session } from "../../provider/session";
import { bootIso } from "../../systems/boot-host/attributes";
import { certificates, logins, registry } from "../../systems/okd/access/attributes";
import { cluster } from "../../systems/okd/attributes";
import { manifest } from "../../systems/okd/manifest-attributes";

/** No worker depends on the wait for the cluster, on a manifest, or on another's boot ISO. */
const UNSHARED: readonly string[] = [
  logins.type,
  certificates.type,
  registry.type,
  cluster.type,
  manifest.type,
  bootIso.type,
];

const record = (session: Session): { changes: boolean } => session.once(["shared"], () => ({ changes: false }));

export function noteSharedChange(session: Session): void {
  record(session).changes = true;
}

/** Terraform plans what a worker depends on before the worker, so the answer is complete by then. */
export const hasSharedChange = (session: Session): boolean => record(session).changes;

export function watchForChanges(resource: Resource<Attributes, Session>): Resource<Attributes, Session> {
  if (UNSHARED.includes(resource.declaration.type)) return resource;
  return {
    ...resource,
    async plan(change, context) {
      await resource.plan?.(change, context);
      const { prior, planned, config } = change;
      if (config.role !== "worker" && !isDeepStrictEqual(prior, planned)) noteSharedChange(context.provider);
    },
  };
}
