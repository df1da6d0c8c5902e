import { isBuiltIn } from "../../model/backends";
import { type Machine, listMachines } from "../../model/topology";
import { type Survey, needed } from ".";

export interface Address {
  readonly name: string;
  readonly path: string;
  readonly ip: string;
  /** Absent for a VIP. */
  readonly machine?: Machine;
}

/** The addresses that a deploy gives to something. An external load balancer has its own already. */
export async function listAddresses(survey: Survey): Promise<Address[]> {
  const { backends, apiVip, ingressVip } = survey.topology;
  const vips = [
    { name: "the API's VIP", path: "network.apiVip", ip: apiVip },
    ...(ingressVip === apiVip ? [] : [{ name: "the ingress VIP", path: "network.ingressVip", ip: ingressVip }]),
  ];
  const machines = await needed(survey, listMachines(survey.topology));
  return [
    ...(isBuiltIn(backends.loadBalancer) ? vips : []),
    ...machines.map((machine) => ({ name: machine.name, path: `${machine.path}.ip`, ip: machine.ip, machine })),
  ];
}
