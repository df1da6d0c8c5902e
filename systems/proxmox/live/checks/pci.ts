/** These checks look at the devices that the VMs are given, on the host of each. */
import { CannotTell, type Check, fault } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import { counted } from "../../../../model/text";
import { type Topology, findSettingPath } from "../../../../model/topology";
import { type PciMapping, countDevices } from "../../ha";
import { type VmConfig, listPciMappings } from "../../vm-changes";
import { otherGuests } from "./guests";
import { get, hostStates, permissions, placements } from "./questions";

/** The VMs of one host that name one mapping. A VM is listed once for each device that it wants. */
interface Demand {
  readonly host: string;
  readonly name: string;
  readonly path: string;
  readonly vms: readonly string[];
  readonly mapping?: PciMapping;
}

export const usesPci = ({ nodes }: Topology): boolean => nodes.some(({ vm }) => vm && vm.pciDevices.length > 0);

async function demands(survey: Survey): Promise<Demand[]> {
  const [placed, states] = await Promise.all([survey.ask(placements), survey.ask(hostStates)]);
  const onHost = async ({ host, machines }: (typeof placed)[number]): Promise<Demand[]> => {
    const there = new Set(machines.map(({ fqdn }) => fqdn));
    const wishes = survey.topology.nodes
      .filter(({ fqdn }) => there.has(fqdn))
      .flatMap((node) => (node.vm?.pciDevices ?? []).map((name) => ({ name, node })));
    if (wishes.length === 0 || states.get(host) !== "online") return [];
    const mappings = await get<PciMapping[]>(survey, `/cluster/mapping/pci?check-node=${host}`);
    return [...new Map(wishes.map(({ name, node }) => [name, node]))].map(([name, last]) => ({
      host,
      name,
      path: findSettingPath(last, "pciDevices"),
      vms: wishes.filter((wish) => wish.name === name).map(({ node }) => node.name),
      mapping: mappings.find(({ id }) => id === name),
    }));
  };
  return (await Promise.all(placed.map(onHost))).flat();
}

const WHERE = "Datacenter: Resource Mappings";

export const missingPciDevice: Check = {
  gates: ["surroundings"],
  applies: usesPci,
  async *findProblems(survey) {
    for (const { host, name, path, vms, mapping } of await survey.ask(demands)) {
      const broken = mapping?.checks?.find(({ severity }) => severity === "error");
      if (!mapping) {
        // Proxmox hides the mappings that a token may not use.
        const may = await survey.ask(permissions);
        if (!may(`/mapping/pci/${name}`, "Mapping.Use")) throw new CannotTell("The Proxmox token lacks Mapping.Use.");
        yield fault(path, `Proxmox has no PCI mapping ${name}.`, `Add it under ${WHERE}, with the device of ${host}.`);
      } else if (countDevices(mapping, host) === 0) {
        yield fault(
          path,
          `The PCI mapping ${name} has no device on ${host}, which runs ${listed([...new Set(vms)])}.`,
          `Add one under ${WHERE}, or set proxmoxNode to a host that has one.`,
        );
      } else if (broken) {
        yield fault(
          path,
          `The PCI mapping ${name} does not fit the hardware of ${host}: ${broken.message.trim()}`,
          `Select the device again under ${WHERE}. A device without an IOMMU group needs IOMMU switched on in the host's firmware.`,
        );
      }
    }
  },
};

async function listRivals(survey: Survey, { host, name }: Demand): Promise<string[]> {
  const { strangers } = await survey.ask(otherGuests);
  const running = strangers.filter(
    ({ type, node, status }) => type === "qemu" && node === host && status === "running",
  );
  const held = running.map(async ({ vmid }) => {
    const config = await get<VmConfig>(survey, `/nodes/${host}/qemu/${vmid}/config`);
    return listPciMappings(config).flatMap((each) => (each === name ? [`VM ${vmid}`] : []));
  });
  return (await Promise.all(held)).flat();
}

export const pciDeviceTaken: Check = {
  gates: ["surroundings"],
  applies: usesPci,
  async *findProblems(survey) {
    for (const demand of await survey.ask(demands)) {
      const { host, name, path, mapping } = demand;
      const devices = countDevices(mapping, host);
      if (devices === 0 || mapping?.mdev) continue;
      const users = [...demand.vms, ...(await listRivals(survey, demand))];
      if (users.length <= devices) continue;
      yield fault(
        path,
        `The PCI mapping ${name} has ${counted(devices, "device")} on ${host}, and ${users.length} are wanted there, by ${listed([...new Set(users)])}.`,
        `A device serves one running VM. Add devices under ${WHERE}, or take the mapping from a VM.`,
      );
    }
  },
};
