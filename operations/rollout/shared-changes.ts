/**
 * Terraform destroys all that depends on a resource before it updates that resource, and creates all that depends on it
 * afterwards. So when something that the workers share changes, no replaced worker returns before the last has gone.
 */
import { isDeepStrictEqual } from "node:util";
import type { Attributes } from "../../model/attributes";
import { listStates } from "../../project/stacks";
import type { Resource } from "../../provider/protocol/types";
import type { Session } from "../../provider/session";
import { bootIso } from "../../systems/boot-host/attributes";
import { certificates, logins, registry } from "../../systems/okd/access/attributes";
import { cluster, node } from "../../systems/okd/attributes";
import { manifest } from "../../systems/okd/manifest-attributes";
import { vmGuard, vmHa } from "../../systems/proxmox/attributes";
import { storedResources } from "../guards/ownership";

/** No worker depends on the wait for the cluster, on a manifest, on a VM's guard, or on another's boot ISO. */
const UNSHARED: readonly string[] = [
  logins.type,
  certificates.type,
  registry.type,
  cluster.type,
  manifest.type,
  bootIso.type,
  vmGuard.type,
];

const record = (session: Session): { changes: boolean } => session.once(["shared"], () => ({ changes: false }));

export function noteSharedChange(session: Session): void {
  record(session).changes = true;
}

/** Terraform plans what a worker depends on before the worker, so the answer is complete by then. */
export const hasSharedChange = (session: Session): boolean => record(session).changes;

/** An HA entry has no role, but its VM has the name of its node. */
async function isWorkersEntry(name: unknown, session: Session): Promise<boolean> {
  return listStates(await storedResources(session), node).some((each) => each.role === "worker" && each.name === name);
}

export function watchForChanges(resource: Resource<Attributes, Session>): Resource<Attributes, Session> {
  if (UNSHARED.includes(resource.declaration.type)) return resource;
  return {
    ...resource,
    async plan(change, context) {
      await resource.plan?.(change, context);
      const { prior, planned, config } = change;
      const { provider } = context;
      if (config.role === "worker" || hasSharedChange(provider) || isDeepStrictEqual(prior, planned)) return;
      if (resource.declaration.type === vmHa.type && (await isWorkersEntry(config.name, provider))) return;
      noteSharedChange(provider);
    },
  };
}
