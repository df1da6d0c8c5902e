/**
 * Terraform 1.9 to 1.11 plans the removal of a resource before it refreshes it. bpg/proxmox then looks for a VM that
 * has moved on its former host, and fails when the node has already left the cluster.
 */
import { join } from "node:path";
import type { State } from "../../model/attributes";
import { SiteError } from "../../model/errors";
import { valueAt } from "../../model/json";
import { engineCommand } from "../../project/engine";
import { readJson } from "../../project/stacks";
import type { Session } from "../../provider/session";
import type { vmLocationAttributes } from "../../systems/boot-host/attributes";
import { VM_TYPE } from "../../systems/proxmox/review";
import { noteRepair } from "../../systems/terraform/repairs";
import { findVm } from "./existing-vm";
import { storedResources } from "./ownership";

type Location = State<typeof vmLocationAttributes>;

const REMOVES_BEFORE_REFRESH = /^1\.(9|10|11)\./;

/** A destroy refreshes first, and its stack still has the VM. An address with an index, as bootstrap's, is not found. */
function isStillDeclared({ address }: Location, session: Session): boolean {
  const config = session.once(["configuration"], () => readJson(join(process.cwd(), "cdk.tf.json")));
  return valueAt(config, `resource.${address}`) !== undefined;
}

/** This guards a VM that the plan removes. The state learns of a move only in the deploy after it. */
export async function requireStateKnowsHost(vm: Location, session: Session): Promise<void> {
  if (!REMOVES_BEFORE_REFRESH.test(session.engineVersion ?? "")) return;
  const found = await findVm(vm, session);
  const stored = (await storedResources(session)).find(
    ({ type, attributes }) =>
      type === VM_TYPE && valueAt(attributes, "vm_id") === vm.id && valueAt(attributes, "name") === vm.name,
  );
  const former = valueAt(stored?.attributes, "node_name");
  if (!found || typeof former !== "string" || former === found.node || isStillDeclared(vm, session)) return;
  const target = `-target=${vm.address}`;
  noteRepair(process.cwd(), {
    news: `Told the state that ${vm.name} is on ${found.node}.`,
    commands: [["refresh", target]],
  });
  throw new SiteError(
    `${vm.name} has moved to ${found.node}, and Terraform ${session.engineVersion} would try to delete its VM on ${former}. [vm-host-outdated]`,
    `Repeat the command: \`okd-site up\` and cdktf mend it first. With Terraform alone, refresh that VM:\n  ${engineCommand("refresh", target)}`,
  );
}
