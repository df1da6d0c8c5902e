/** This check finds the VMs that are not where the site says, and tells what a deploy does about it. */
import { NotYet, type Problem, risk } from "../../../../checks/check";
import { type Survey, needed } from "../../../../checks/survey";
import { listMachines } from "../../../../model/topology";
import { type VmConfig, volumeDatastore } from "../../vm-changes";
import { ownGuests } from "./guests";
import { type Virtual, get, hostStates, isVirtual, placements } from "./questions";

async function describePlace({ name, path, vm }: Virtual, survey: Survey): Promise<Problem[]> {
  const guest = (await survey.ask(ownGuests)).get(vm.id);
  if (!guest || (await survey.ask(hostStates)).get(guest.node) !== "online") return [];
  const at = `/nodes/${guest.node}/qemu/${vm.id}`;
  const isUnderHa = async (): Promise<boolean> =>
    survey.topology.site.proxmox?.ha === true ||
    Boolean((await get<{ ha?: { managed?: number } }>(survey, `${at}/status/current`)).ha?.managed);
  const problems: Problem[] = [];
  if (guest.node !== vm.proxmoxNode && !(await isUnderHa())) {
    problems.push(
      risk(
        `${path}.proxmoxNode`,
        `${name} is on ${guest.node}, and the site says ${vm.proxmoxNode}.`,
        `\`okd-site up\` migrates it to ${vm.proxmoxNode} with its disks, if that host can take it. To leave it, set its proxmoxNode to ${guest.node}.`,
      ),
    );
  }
  const config = await get<VmConfig>(survey, `${at}/config`);
  const slots = [vm.diskGiB, ...vm.dataDisksGiB].map((_, index) => `scsi${index}`);
  const stray = slots.find((slot) => config[slot] !== undefined && volumeDatastore(config[slot]) !== vm.datastore);
  if (stray) {
    const datastore = volumeDatastore(config[stray]);
    problems.push(
      risk(
        path === "bootHost" ? "proxmox.datastore" : `${path}.datastore`,
        `The disk ${stray} of ${name} is on ${datastore}, and the site says ${vm.datastore}.`,
        `\`okd-site up\` moves it to ${vm.datastore}, unless an override puts it there. To leave it, set the datastore to ${datastore}.`,
      ),
    );
  }
  return problems;
}

/** HA knows nothing of etcd, so after a failover it may run two members on one host for good. */
async function findCrowdedHost(survey: Survey): Promise<Problem[]> {
  const { masters } = survey.topology;
  const isMaster = ({ fqdn }: Virtual): boolean => masters.some((each) => each.fqdn === fqdn);
  return (await survey.ask(placements)).flatMap(({ host, machines }) => {
    const members = machines.filter(isMaster);
    const stray = members.find(({ vm }) => vm.proxmoxNode !== host);
    if (!stray || members.length < 2 || members.length < masters.length / 2) return [];
    return risk(
      `${stray.path}.proxmoxNode`,
      `${stray.name} has been moved to ${host}, which now runs ${members.length} of the ${masters.length} control-plane nodes.`,
      `The cluster's API would stop with that host. Migrate it back once ${stray.vm.proxmoxNode} is up: \`ha-manager migrate vm:${stray.vm.id} ${stray.vm.proxmoxNode}\`.`,
    );
  });
}

export async function* findMovedVms(survey: Survey): AsyncIterable<Problem> {
  if (!(await survey.deployment()).install) throw new NotYet();
  const machines = (await needed(survey, listMachines(survey.topology))).filter(isVirtual);
  yield* (await Promise.all(machines.map((machine) => describePlace(machine, survey)))).flat();
  yield* await findCrowdedHost(survey);
}
