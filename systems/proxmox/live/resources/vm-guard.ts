import { checkVmChanges, requireVmIsOurs } from "../../../../operations/guards/existing-vm";
import { requireStateKnowsHost } from "../../../../operations/guards/moved-vm";
import { NO_MOVE, applyMove, planMove, readMisplacement } from "../../../../operations/move/follower";
import { type Resource, UNKNOWN } from "../../../../provider/protocol/types";
import type { Session } from "../../../../provider/session";
import { vmGuard } from "../../attributes";

/** It holds nothing of its own, so a new one adopts the VM wherever that is. */
export const vmGuardResource: Resource<typeof vmGuard.attributes, Session> = {
  declaration: vmGuard,
  read: async (state, { provider }) => ({ ...state, misplaced: await readMisplacement(state, provider) }),
  async plan({ prior, planned, replace }, context) {
    const { vm } = planned;
    Object.assign(planned, NO_MOVE);
    if (!prior) return;
    await requireVmIsOurs(prior.vm, context.provider, vm === UNKNOWN ? null : vm);
    if (vm === UNKNOWN || vm.instance === UNKNOWN) return void replace.add("vm");
    await checkVmChanges(prior.vm, vm, context);
    await planMove(prior, planned, context);
  },
  async planDelete({ vm }, { provider }) {
    await requireVmIsOurs(vm, provider);
    await requireStateKnowsHost(vm, provider);
  },
  create: (planned) => planned,
  update: (planned, prior, context) => applyMove(planned, prior, context),
};
