/** These checks tell whether Proxmox HA can do what `proxmox.ha` asks of it. */
import { type Check, risk } from "../../../../checks/check";
import { listed } from "../../../../checks/words";
import { groupBy } from "../../../../model/review/values";
import { HA_OBSTACLE_FIX, type PciMapping, findHaObstacle } from "../../ha";
import { usesPci } from "./pci";
import { get, hostStates, placements, proxmoxSettings, resources } from "./questions";

const applies: Check["applies"] = ({ site }) => site.proxmox?.ha === true;

export const haCannotMove: Check = {
  gates: ["resource"],
  applies,
  async *findProblems(survey) {
    const { topology } = survey;
    const [placed, rows] = await Promise.all([survey.ask(placements), survey.ask(resources)]);
    const mappings = usesPci(topology) ? await get<PciMapping[]>(survey, "/cluster/mapping/pci") : [];
    const isoStore = topology.backends.dhcp ? [] : [proxmoxSettings(survey).imageDatastore];
    const stuck = placed.flatMap(({ host, machines }) =>
      machines.flatMap(({ name, path, vm }) => {
        const datastores = [vm.datastore, ...(path === "bootHost" ? [] : isoStore)];
        const obstacle = findHaObstacle({ host, datastores, pciDevices: vm.pciDevices }, rows, mappings);
        return obstacle && path !== "bootstrap" ? [{ name, obstacle }] : [];
      }),
    );
    for (const [obstacle, vms] of groupBy(stuck, (each) => each.obstacle))
      yield risk(
        "proxmox.ha",
        `HA leaves out ${listed(vms.map(({ name }) => name))}, since ${obstacle}.`,
        HA_OBSTACLE_FIX,
      );
  },
};

export const haWithoutQuorum: Check = {
  gates: ["surroundings"],
  applies,
  async *findProblems(survey) {
    if ((await survey.ask(hostStates)).size !== 2) return;
    const qdevice = await get<object | null>(survey, "/cluster/config/qdevice");
    if (Object.keys(qdevice ?? {}).length > 0) return;
    yield risk(
      "proxmox.ha",
      "Proxmox has two hosts and no QDevice. When one fails, the other loses quorum, and under HA it resets itself.",
      "Add a third host or a QDevice, or remove proxmox.ha.",
    );
  },
};
