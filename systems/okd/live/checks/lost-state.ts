/** This check finds a site that runs although the state at hand knows nothing of it. */
import type { TLSSocket } from "node:tls";
import { type Check, NotYet, fault } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { listed } from "../../../../checks/words";
import { open } from "../../../../net/http";
import { guests } from "../../../proxmox/live/checks/guests";

/** The probe sends no secret. It asks only whether the certificate names this cluster, whoever signed it. */
async function isApiAnswering({ topology: { domain, apiVip }, probeMs }: Survey): Promise<boolean> {
  const host = `api-int.${domain}`;
  const route = { address: apiVip, trust: { insecure: true } };
  const socket = (await open(new URL(`https://${host}:6443`), route, probeMs).catch(() => undefined)) as
    TLSSocket | undefined;
  const isNamed = socket?.getPeerX509Certificate()?.checkHost(host, { wildcards: false }) !== undefined;
  socket?.destroy();
  return isNamed;
}

/** The checks of Proxmox report one that cannot be asked. */
async function listNodeVms(survey: Survey): Promise<string[]> {
  const all = await survey.ask(guests).catch(() => []);
  const { masters, workers } = survey.topology;
  return [...masters, ...workers]
    .filter(({ fqdn, vm }) => all.some(({ vmid, name }) => vmid === vm?.id && name === fqdn))
    .map(({ name }) => name);
}

export const stateLost: Check = {
  gates: [],
  // A deploy under way may make its machines between the reading of the state and the look at them.
  twice: true,
  async *findProblems(survey) {
    const { install, vmIds, balanced } = await survey.deployment();
    // A state whose install is about to start over still holds the site's VMs and services.
    if (install || vmIds.size > 0 || balanced.size > 0) throw new NotYet();
    const { domain, apiVip } = survey.topology;
    const [isAnswering, vms] = await Promise.all([isApiAnswering(survey), listNodeVms(survey)]);
    const evidence = [
      ...(isAnswering ? [`its API answers at ${apiVip}:6443`] : []),
      ...(vms.length > 0 ? [`Proxmox has the ${vms.length === 1 ? "VM" : "VMs"} of ${listed(vms)}`] : []),
    ];
    if (evidence.length === 0) return;
    yield fault(
      "name",
      `${domain} exists, but Terraform's state here holds no installation of it: ${evidence.join(", and ")}.`,
      "Use the folder or the backend that deployed it. If its state is lost, run `okd-site recover --kubeconfig PATH`. For a second site, choose another name. To install over it, add `--skip state-lost`.",
    );
  },
};
