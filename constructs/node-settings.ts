/** Checks the props that say what a cluster keeps on a node. */
import { Token } from "cdktf";
import type { Construct } from "constructs";
import type { NodeSettingsOptions } from "../model/node-settings";
import type { Role } from "../model/topology";
import { constructError } from "./errors";
import { checkProps } from "./props";

export function checkNodeSettings(node: Construct, props: NodeSettingsOptions & { role: Role }): NodeSettingsOptions {
  const { role, pool, labels, taints, kernelArguments, ingress } = props;
  const keys = Object.keys(labels ?? {});
  if ([pool, labels, ...keys, taints, kernelArguments, ingress].some((each) => Token.isUnresolved(each))) {
    throw constructError(
      node,
      "pool, labels, taints, kernelArguments or ingress is a token.",
      "Give plain values, lists and maps. A label's value and a single taint may be tokens.",
    );
  }
  checkProps(node, {
    pool: ["label", pool],
    "a key of labels": ["labelKey", keys],
    "a value of labels": ["labelValue", Object.values(labels ?? {})],
    taints: ["taint", taints],
    kernelArguments: ["kernelArgument", kernelArguments],
  });
  if (role !== "worker" && (pool !== undefined || ingress))
    throw constructError(node, `a ${role} node has no pool and no ingress.`, "Give them only to workers.");
  return { pool, labels, taints, kernelArguments, ingress };
}
