/**
 * Terraform's own backup holds the state from before a run, and so lacks the certificates that an install makes. A run
 * that has made them therefore copies a local state before each further creation.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Attributes } from "../../model/attributes";
import type { Resource } from "../../provider/protocol/types";
import type { Session } from "../../provider/session";
import { installation } from "../../systems/okd/attributes";
import { saveCheckpoint } from "../../systems/terraform/local-state";

const TRIES = 20;
const PAUSE_MS = 10;

async function tryCheckpoint(): Promise<void> {
  try {
    for (let tried = 0; tried < TRIES && saveCheckpoint(process.cwd()) === "busy"; tried++) await sleep(PAUSE_MS);
  } catch {
    // A folder that takes no further file must not stop the install.
  }
}

export function keepCheckpoints(resource: Resource<Attributes, Session>): Resource<Attributes, Session> {
  return {
    ...resource,
    async create(planned, context) {
      const run = context.provider.once(["checkpoints"], () => ({ isInstall: false }));
      if (run.isInstall) await tryCheckpoint();
      const created = await resource.create(planned, context);
      run.isInstall ||= resource.declaration.type === installation.type;
      return created;
    },
  };
}
