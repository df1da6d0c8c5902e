import { type Check, faultIf } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import { bridgePath, listAttachments } from "./attachments";
import { ANY_PATH, type May, permissions, placements, proxmoxSettings } from "./questions";

interface Need {
  readonly path: string;
  readonly privilege: string;
  /** If a deploy works without the privilege, this sentence says what is lost. */
  readonly otherwise?: string;
}

const VM_PRIVILEGES = ["Allocate", "Audit", "PowerMgmt"]
  .concat(["CPU", "Disk", "HWType", "Memory", "Network", "Options"].map((area) => `Config.${area}`))
  .map((name) => `VM.${name}`);

async function listNeeds(survey: Survey, may: May): Promise<Need[]> {
  const { bootVm, backends } = survey.topology;
  const { imageDatastore, pool, ha } = proxmoxSettings(survey);
  const on = (path: string, ...privileges: string[]): Need[] => privileges.map((privilege) => ({ path, privilege }));
  const placed = await survey.ask(placements);
  const usesIsos = !backends.dhcp;
  const images = `/storage/${imageDatastore}`;
  const mayDownload = may("/", "Sys.Audit") && may("/", "Sys.Modify");
  return [
    ...placed.flatMap(({ machines }) =>
      machines.flatMap(({ vm }) => on(`/vms/${vm.id}`, ...VM_PRIVILEGES, ...(usesIsos ? ["VM.Config.CDROM"] : []))),
    ),
    ...(bootVm ? on(`/vms/${bootVm.vm.id}`, "VM.Config.Cloudinit", "VM.Config.CDROM") : []),
    ...(bootVm && !mayDownload ? on(`/nodes/${bootVm.vm.proxmoxNode}`, "Sys.AccessNetwork") : []),
    ...[...new Set(placed.flatMap(({ machines }) => machines.map(({ vm }) => vm.datastore)))].flatMap((datastore) =>
      on(`/storage/${datastore}`, "Datastore.AllocateSpace", "Datastore.Audit"),
    ),
    ...(bootVm || usesIsos
      ? [
          ...on(images, "Datastore.AllocateTemplate", "Datastore.Audit"),
          { path: images, privilege: "Datastore.Allocate", otherwise: "The site's images cannot be deleted again." },
        ]
      : []),
    ...listAttachments(
      survey,
      placed.flatMap(({ machines }) => machines),
    ).flatMap((each) => on(bridgePath(each), "SDN.Use")),
    ...placed.flatMap(({ machines }) =>
      machines.flatMap(({ vm }) => vm.pciDevices.flatMap((name) => on(`/mapping/pci/${name}`, "Mapping.Use"))),
    ),
    ...(pool ? on(`/pool/${pool}`, "Pool.Allocate", "Pool.Audit") : []),
    ...(ha ? on("/", "Sys.Audit", "Sys.Console") : []),
    ...placed.map(({ host }) => ({
      path: `/nodes/${host}`,
      privilege: "Sys.Audit",
      otherwise: "The hosts' CPUs, memory, disks and clocks go unchecked.",
    })),
  ];
}

/** An SDN vnet is granted under its own zone, whose name only a token with more privileges can learn. */
const isOnVnet = (need: Need, may: May): boolean =>
  need.privilege === "SDN.Use" && !/\/localnetwork\/vmbr\d/.test(need.path) && may(ANY_PATH, "SDN.Use");

export const missingPrivilege: Check = {
  gates: ["surroundings"],
  async *findProblems(survey) {
    const may = await survey.ask(permissions);
    const lacking = (await listNeeds(survey, may)).filter(
      (need) => !may(need.path, need.privilege) && !isOnVnet(need, may),
    );
    const grantPath = ({ path }: Need): string => (path.startsWith("/vms/") ? "/vms" : path);
    const groupKey = (need: Need): string => `${grantPath(need)} ${need.otherwise}`;
    for (const [group, first] of new Map(lacking.map((need) => [groupKey(need), need]))) {
      const privileges = new Set(lacking.filter((need) => groupKey(need) === group).map(({ privilege }) => privilege));
      yield faultIf(
        !first.otherwise,
        "proxmox",
        `The token lacks ${listed([...privileges], Infinity)} on ${grantPath(first)}. ${first.otherwise ?? ""}`.trim(),
        "Grant that under Datacenter: Permissions. A token with privilege separation and its user both need it.",
      );
    }
  },
};
