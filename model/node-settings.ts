/** What a node is in its cluster, besides a member: its pool, labels, taints and kernel arguments. */
import { renderTaint } from "./taints";
import type { Node } from "./topology";

/** What a cluster keeps on a node. A change never rebuilds the node. */
export interface NodeSettingsOptions {
  /** The worker's pool, which gives it the label `node-role.kubernetes.io/POOL`. @default - none */
  readonly pool?: string;
  /** Labels of the Node. Those that others have set stay. @default - none */
  readonly labels?: Readonly<Record<string, string>>;
  /** Taints of the Node, each as `KEY[=VALUE]:EFFECT`. Those that others have set stay. @default - none */
  readonly taints?: readonly string[];
  /** Kernel arguments of the installed system. A change takes effect at the node's next restart. @default - none */
  readonly kernelArguments?: readonly string[];
  /** The routers run on the workers that have this, and nowhere else. @default false */
  readonly ingress?: boolean;
}

export function deriveNodeSettings({ pool, labels, taints, kernelArguments, ingress }: Node): NodeSettingsOptions {
  return { pool, labels, taints: taints.map(renderTaint), kernelArguments, ingress };
}
