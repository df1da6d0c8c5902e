import { CannotTell, type Check, fault, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { type Address, listAddresses } from "../../../../checks/survey/addresses";
import { probePort, mapConcurrently } from "../../../../checks/survey/probes";
import { interfaces, neighbours } from "../../../opnsense/live/checks/questions";
import { ownGuests } from "../../../proxmox/live/checks/guests";

const SSH = 22;

/** Keeps the addresses at which nothing of the site's can be answering. A physical machine may be running anything. */
async function keepVacant(survey: Survey, addresses: readonly Address[]): Promise<Address[]> {
  const [own, held] = await Promise.all([
    addresses.some(({ machine }) => machine?.vm) ? survey.ask(ownGuests) : undefined,
    addresses.some(({ machine }) => !machine) ? survey.ask(interfaces) : [],
  ]);
  // A machine that is about to move still runs at its old address.
  const moving = survey.props.handover?.moving;
  return addresses.filter(({ ip, machine }) =>
    machine
      ? machine.vm && (moving?.has(machine.fqdn) === true || own?.get(machine.vm.id)?.status !== "running")
      : !held.some((each) => each.addresses.some((address) => address.startsWith(`${ip}/`))),
  );
}

export const addressInUse: Check = {
  gates: ["surroundings"],
  twice: true,
  async *findProblems(survey) {
    const addresses = (await survey.ask(listAddresses)).filter(({ ip }) => !survey.props.handover?.addresses.has(ip));
    const [probed, arp] = await Promise.all([
      keepVacant(survey, addresses),
      survey.ask(neighbours).catch(() => new Map<string, string>()),
    ]);
    // The wait is short, since a free address never answers and every healthy site waits it out.
    const probes = await mapConcurrently(probed, ({ ip }) => probePort(ip, SSH, survey.probeMs / 3));
    const answering = new Set(probed.filter((_, index) => probes[index]?.outcome !== "silent"));
    const isEcho = probed.length > 2 && answering.size === probed.length;
    for (const address of addresses) {
      const { name, path, ip, machine } = address;
      const otherMac = arp.get(ip) === machine?.mac ? undefined : arp.get(ip);
      const fix = `Give ${name} another address, or take that machine off this one.`;
      if (answering.has(address) && (otherMac !== undefined || !isEcho))
        yield fault(
          path,
          `Another machine${otherMac ? ` (${otherMac})` : ""} answers at ${ip}, the address of ${name}.`,
          fix,
        );
      else if (otherMac)
        yield risk(
          path,
          `OPNsense has lately seen ${otherMac} at ${ip}, the address of ${name}.`,
          `If it is still there: ${fix}`,
        );
    }
    if (isEcho) throw new CannotTell("Every address answers, as when a firewall on the way rejects connections.");
  },
};
