/** This module lists the VMs and containers that exist, and tells which of them are the site's. */
import { CannotTell } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listMachines } from "../../../../model/topology";
import type { VmSummary } from "../client";
import { get, hostStates, permissions, resources } from "./questions";

export interface Guest extends VmSummary {
  readonly mem?: number;
  readonly template?: number;
  /** The uptime is in seconds. */
  readonly uptime?: number;
  readonly lock?: string;
}

const namesById = ({ topology }: Survey): Map<number, string> =>
  new Map(listMachines(topology).flatMap(({ vm, fqdn }) => (vm ? [[vm.id, fqdn]] : [])));

/** While a VM has one of these locks, its configuration holds nothing else. */
const UNFINISHED = new Set<string | undefined>(["create", "destroyed"]);

/** Proxmox makes up a name for a VM without one. */
const withoutMadeUpName = (guest: Guest): Guest =>
  guest.name === `VM ${guest.vmid}` ? { ...guest, name: undefined } : guest;

/**
 * The cluster's list has names and states as sampled up to ten seconds ago. For a VM with one of the site's ids, its
 * host is therefore asked too. A name is absent where it is not known yet.
 */
export async function guests(survey: Survey): Promise<Guest[]> {
  const [rows, states] = await Promise.all([survey.ask(resources), survey.ask(hostStates)]);
  const current = async (listed: Guest): Promise<Guest[]> => {
    const { type, vmid, node } = listed;
    if (type !== "qemu" || !survey.ask(namesById).has(vmid)) return [listed];
    const there =
      states.get(node) === "online" && (await get<Guest[]>(survey, `/nodes/${node}/qemu`).catch(() => undefined));
    if (!there) return [withoutMadeUpName(listed)];
    return there
      .filter((each) => each.vmid === vmid)
      .map((each) => ({ ...(UNFINISHED.has(each.lock) ? withoutMadeUpName(each) : each), type, node }));
  };
  const staying = rows.filter(
    ({ type, vmid }) => (type === "qemu" || type === "lxc") && !survey.props.handover?.vmIds.has(vmid),
  );
  return (await Promise.all(staying.map(current))).flat();
}

/** Finds the site's own VMs that exist, by id. */
export async function ownGuests(survey: Survey): Promise<Map<number, Guest>> {
  const [all, { vmIds }, may] = await Promise.all([survey.ask(guests), survey.deployment(), survey.ask(permissions)]);
  const names = survey.ask(namesById);
  if ([...names.keys()].some((id) => !may(`/vms/${id}`, "VM.Audit")))
    throw new CannotTell("The Proxmox token lacks VM.Audit.");
  const isOwn = ({ vmid, name }: Guest): boolean => names.has(vmid) && (vmIds.has(vmid) || names.get(vmid) === name);
  return new Map(all.filter(isOwn).map((guest) => [guest.vmid, guest]));
}

/** Finds the guests that are not known to be the site's. An `undecided` one has one of the site's ids, and no name. */
export async function otherGuests(survey: Survey): Promise<{ strangers: Guest[]; undecided: Guest[] }> {
  const [all, own] = await Promise.all([survey.ask(guests), survey.ask(ownGuests)]);
  const others = all.filter(({ vmid }) => !own.has(vmid));
  const isUndecided = ({ type, vmid, name }: Guest): boolean =>
    type === "qemu" && name === undefined && survey.ask(namesById).has(vmid);
  return { strangers: others.filter((guest) => !isUndecided(guest)), undecided: others.filter(isUndecided) };
}
