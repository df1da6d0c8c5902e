import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { findVm } from "../../../../operations/guards/existing-vm";
import { runAfterMove } from "../../../../operations/move/follower";
import { type Planned, type Resource, UNKNOWN, isKnown } from "../../../../provider/protocol/types";
import { type Session, type SiteContext, known } from "../../../../provider/session";
import { vmHa } from "../../attributes";
import { type ClusterResource, HA_OBSTACLE_FIX, type PciMapping, findHaObstacle } from "../../ha";
import { volumeDatastore } from "../../vm-changes";
import { addHaEntry, findHaEntry, isOwnEntry, listHaEntries, removeHaEntry } from "../client/ha";

type VmHa = State<typeof vmHa.attributes>;
type Needs = Pick<VmHa, "proxmox" | "name" | "proxmox_node" | "datastores" | "pci_mappings">;

async function findObstacle(vm: Needs, session: Session): Promise<string | undefined> {
  const ask = <T>(path: string): Promise<T> =>
    session.once([vm.proxmox, path], () => known(session.proxmox(vm.proxmox)).get<T>(path));
  return findHaObstacle(
    { host: vm.proxmox_node, datastores: vm.datastores, pciDevices: vm.pci_mappings ?? [] },
    await ask<ClusterResource[]>("/cluster/resources"),
    vm.pci_mappings ? await ask<PciMapping[]>("/cluster/mapping/pci") : [],
  );
}

/** An entry that a person made is neither changed nor removed. */
async function setManaged(vm: VmHa, isWanted: boolean, session: Session): Promise<void> {
  const client = known(session.proxmox(vm.proxmox));
  const isSettled = async (): Promise<boolean> => {
    const entry = findHaEntry(await listHaEntries(client), vm.vm_id);
    return entry ? isWanted || !isOwnEntry(entry) : !isWanted;
  };
  if (await isSettled()) return;
  const state = vm.stays_off ? "stopped" : "started";
  const write = isWanted ? addHaEntry(client, vm.vm_id, state) : removeHaEntry(client, vm.vm_id);
  // The entry may be as it should although the reply was lost.
  const failure = await write.catch((error: Error) => error);
  if (await isSettled()) return;
  throw (
    failure ?? new SiteError(`Proxmox did not keep the change to the HA entry of ${vm.name}.`, "See Datacenter: HA.")
  );
}

async function hasDiskElsewhere({ proxmox, vm_id, datastores }: VmHa, session: Session): Promise<boolean> {
  const disk = (await findVm({ proxmox, id: vm_id }, session))?.config.scsi0;
  return disk !== undefined && !datastores.includes(volumeDatastore(disk));
}

/**
 * A VM whose disks have yet to move gets its entry after them. HA would strand it if its host failed meanwhile, and
 * cannot migrate it to another datastore. If the move fails, the next refresh finds the entry missing.
 */
async function apply(planned: VmHa, { provider }: SiteContext): Promise<VmHa> {
  const managed = typeof planned.managed === "boolean" ? planned.managed : !(await findObstacle(planned, provider));
  const write = (): Promise<void> => setManaged(planned, managed, provider);
  if (managed && (await hasDiskElsewhere(planned, provider))) runAfterMove(planned.vm_id, provider, write);
  else await write();
  return { ...planned, managed };
}

export const vmHaResource: Resource<typeof vmHa.attributes, Session> = {
  declaration: vmHa,

  async read(state, { provider }) {
    const client = provider.proxmox(state.proxmox);
    if (!client || !state.managed) return state;
    const entries = await provider.once(["ha", state.proxmox], () => listHaEntries(client));
    return { ...state, managed: findHaEntry(entries, state.vm_id) !== undefined };
  },

  async plan({ prior, planned }, context) {
    const { proxmox, name, proxmox_node, datastores, pci_mappings } = planned;
    const needs: Planned<Needs> = { proxmox, name, proxmox_node, datastores, pci_mappings };
    planned.managed = UNKNOWN;
    if (!isKnown<Needs>(needs) || !context.provider.proxmox(needs.proxmox)) return;
    const obstacle = await findObstacle(needs, context.provider);
    planned.managed = obstacle === undefined;
    if (obstacle && (!prior || prior.managed))
      context.warn(`${needs.name} stays out of HA, since ${obstacle}. [ha-cannot-move]`, HA_OBSTACLE_FIX);
  },

  create: apply,
  update: (planned, _, context) => apply(planned, context),
  delete: (state, { provider }) => setManaged(state, false, provider),
};
