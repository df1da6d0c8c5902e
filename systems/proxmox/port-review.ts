/** This module tells the review what a VM's further network ports and its MTU are. */
import { type Json, valueAt } from "../../model/json";
import { show } from "../../model/review/values";

/** Returns the facts by label, and the paths of the attributes that they stand for. */
export function describePorts(values: Json): { facts: Json; paths: string[] } {
  const devices: unknown[] = Array.isArray(values.network_device) ? values.network_device : [];
  // Proxmox writes 0 for no VLAN tag, and for no MTU.
  const read = (slot: number, key: string): unknown => valueAt(devices[slot], key) || undefined;
  const slots = [...devices.keys()].slice(1);
  const further = slots.map((slot): [string, string] => {
    const [vlan, mtu] = [read(slot, "vlan_id"), read(slot, "mtu")];
    const details = [vlan && `VLAN ${show(vlan)}`, mtu && `MTU ${show(mtu)}`].filter(Boolean).join(", ");
    return [`port net${slot}`, `${show(read(slot, "bridge"))}${details && ` (${details})`}`];
  });
  const described = slots.flatMap((slot) => ["bridge", "vlan_id", "mtu"].map((key) => `${slot}.${key}`));
  return {
    facts: { MTU: read(0, "mtu"), ...Object.fromEntries(further) },
    paths: ["0.mtu", ...described].map((path) => `network_device.${path}`),
  };
}
