import { isBuiltIn } from "../../model/backends";
import { type Machine, listMachines } from "../../model/topology";
import { type Survey, needed } from ".";

export interface Address {
  readonly name: string;
  readonly path: string;
  readonly ip: string;
  /** A VIP has no machine. */
  readonly machine?: Machine;
}

/** Lists the addresses that a deploy assigns. An external load balancer's are left out, since it has them already. */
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
