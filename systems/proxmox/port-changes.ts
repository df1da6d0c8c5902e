/** This module predicts what a deploy does to the MTUs and the further network ports of an existing VM. */
import { type Effect, type Hardware, type VmConfig, describePort, member } from "./vm-changes";

/** Returns undefined for a port that takes its bridge's MTU, which Proxmox also writes as 1. */
export function readPortMtu(option: VmConfig[string]): number | undefined {
  const mtu = Number(member(option, "mtu") ?? 1);
  return mtu === 1 ? undefined : mtu;
}

const describeMtu = (mtu?: string | number | null): string => (mtu ? String(mtu) : "its bridge's");

export function* listPortEffects(name: string, wanted: Hardware, config: VmConfig): Generator<Effect> {
  const ports = [wanted, ...(wanted.further_ports ?? [])];
  for (const slot of Object.keys(config).filter((key) => /^net\d+$/.test(key))) {
    const [option, port] = [config[slot], ports[Number(slot.slice(3))]];
    const place = describePort(member(option, "bridge"), member(option, "tag"));
    const subject = `port ${slot} of ${name}`;
    if (!port) {
      yield {
        summary: `The ${subject}, on ${place}, is unplugged at once`,
        remedy:
          "Stop whatever uses it first. A lasting port needs an entry under networks and under the node's addresses, and a new generation.",
      };
      continue;
    }
    // Proxmox unplugs the port and plugs in a new one whenever the MTU's text changes.
    const mtu = member(option, "mtu");
    if (Number(mtu ?? 0) !== (port.mtu ?? 0)) {
      const keep = mtu === "1" ? "Override network_device.0.mtu with 1" : `Set network.mtu to ${mtu}`;
      const change = `The MTU of the ${subject} changes from ${describeMtu(mtu)} to ${describeMtu(port.mtu)}, for which Proxmox pulls the port out`;
      const setOnProxmox = "shut the VM down, and deploy again";
      yield slot === "net0"
        ? {
            fails: "while running",
            summary: `${change} of the running node. [port-mtu]`,
            remedy:
              mtu && !port.mtu
                ? `${keep} to keep it. Or drain the node, ${setOnProxmox}.`
                : `Drain the node, ${setOnProxmox}.`,
          }
        : {
            summary: `${change} for a moment`,
            remedy: "The node keeps the MTU that it was installed with, if the port allows it.",
          };
    }
    const next = describePort(port.bridge, port.vlan);
    if (slot !== "net0" && place !== next) {
      yield {
        summary: `The ${subject} moves from ${place} to ${next} at once`,
        remedy: "The node keeps its address, so it loses that network unless the network is there too.",
      };
    }
  }
}
