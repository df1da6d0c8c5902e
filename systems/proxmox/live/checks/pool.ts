import { CannotTell, type Check, fault } from "../../../../checks/check";
import { listed } from "../../../../checks/words";
import { get, permissions, proxmoxSettings } from "./questions";

export const missingPool: Check = {
  gates: ["surroundings"],
  applies: ({ site }) => site.proxmox?.pool !== undefined,
  async *findProblems(survey) {
    const { pool = "" } = proxmoxSettings(survey);
    const names = (await get<{ poolid: string }[]>(survey, "/pools")).map(({ poolid }) => poolid);
    if (names.includes(pool)) return;
    // Proxmox hides the pools that a token may not see.
    const may = await survey.ask(permissions);
    if (!may(`/pool/${pool}`, "Pool.Audit")) throw new CannotTell("The Proxmox token lacks Pool.Audit.");
    const others = names.length > 0 ? `, or use one that it has: ${listed(names, 12)}` : "";
    yield fault(
      "proxmox.pool",
      `Proxmox has no resource pool ${pool}.`,
      `Create it with \`pveum pool add ${pool}\`${others}.`,
    );
  },
};
