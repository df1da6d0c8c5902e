/** What a restart notes on a Node before it acts, because the cluster cannot tell it afterwards. */
import * as z from "zod";
import { type KubeNode, PATHS } from "../../systems/okd/kubernetes";
import type { KubernetesClient } from "../../systems/okd/live/client/client";

/** On a node from before its first step until it serves again. */
const restartMark = z.object({
  bootId: z.string().optional(),
  /** Of the VM's process. Absent for a physical machine, and for a VM that was off. */
  pid: z.number().optional(),
  wasReady: z.boolean(),
  /** The restart is for a move of the VM, so a deploy finishes it even without manageCluster. */
  isMove: z.boolean().optional(),
  /** The pool members that the restart takes out, as BACKEND/SERVER. Only these are put back. */
  members: z.array(z.string()),
});

/** On the first node of a restart of several: the boot that each was in, so that a second run skips those done. */
const roundMark = z.object({ at: z.number(), bootIds: z.record(z.string(), z.string()) });

export type RestartMark = z.output<typeof restartMark>;

export class Annotation<T> {
  constructor(
    private readonly key: string,
    private readonly schema: z.ZodType<T>,
  ) {}

  /** One that someone has garbled counts as absent. */
  read(node: KubeNode | undefined): T | undefined {
    try {
      return this.schema.parse(JSON.parse(node?.metadata.annotations?.[this.key] ?? ""));
    } catch {
      return undefined;
    }
  }

  /** Null removes it. */
  async write(client: KubernetesClient, name: string, value: T | null): Promise<void> {
    const annotations = { [this.key]: value && JSON.stringify(value) };
    await client.find(`${PATHS.nodes}/${name}`, "PATCH", { metadata: { annotations } });
  }
}

export const RESTARTING = new Annotation("okd-site.invalid/restarting", restartMark);
export const ROUND = new Annotation("okd-site.invalid/restart-round", roundMark);
