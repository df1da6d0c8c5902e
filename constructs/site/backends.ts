/** Turns the props `dns`, `dhcp` and `loadBalancer`, each a word or a construct, into the services of a site. */
import type { Construct } from "constructs";
import { CUSTOM, EXTERNAL, type ServiceKey } from "../../model/backends";
import type { SiteProps } from "../../model/site/props";
import type { Topology } from "../../model/topology";
import { constructError } from "../errors";
import { ExternalDhcpServer, ExternalDnsZone, ExternalLoadBalancer } from "../external";
import type { IDhcpServer, IDnsZone, ILoadBalancer, IService } from "../interfaces";
import type { Services } from "./services";

export interface ServiceProps {
  readonly dns?: SiteProps["dns"] | IDnsZone;
  readonly dhcp?: SiteProps["dhcp"] | IDhcpServer;
  readonly loadBalancer?: SiteProps["loadBalancer"] | ILoadBalancer;
}

const CONTRACTS = {
  dns: { name: "IDnsZone", methods: ["addRecord"] },
  dhcp: { name: "IDhcpServer", methods: ["serveNetwork", "addReservation"] },
  loadBalancer: { name: "ILoadBalancer", methods: ["addPool"] },
} as const;

const isService = <T>(value: T): value is Extract<T, IService> => typeof value === "object" && value !== null;

/** The three keys as a site file would have them, so that the rules and the commands need no construct. */
export function nameBackends(site: Construct, props: ServiceProps): Pick<SiteProps, ServiceKey> {
  const name = <Word>(key: ServiceKey, given: Word | IService): Word | typeof CUSTOM | typeof EXTERNAL => {
    if (!isService(given)) return given;
    const { name: contract, methods } = CONTRACTS[key];
    const missing = methods.filter((method) => typeof Reflect.get(given, method) !== "function");
    const lacking = [...missing, ...(Array.isArray(given.resources) ? [] : ["resources"])];
    if (lacking.length > 0)
      throw constructError(site, `${key} lacks ${lacking.join(" and ")}.`, `Give a word, or an ${contract}.`);
    return given.isManual ? EXTERNAL : CUSTOM;
  };
  return {
    dns: name<SiteProps["dns"]>("dns", props.dns),
    dhcp: name<SiteProps["dhcp"]>("dhcp", props.dhcp),
    loadBalancer: name<SiteProps["loadBalancer"]>("loadBalancer", props.loadBalancer),
  };
}

/** Each service is the construct that was given, else the one that a built-in system made, else an external one. */
export function chooseServices(
  site: Construct,
  { backends, domain }: Topology,
  props: ServiceProps,
  builtIn: Partial<Services>,
): Services {
  const choose = <S extends IService>(key: ServiceKey, given: S | undefined, external: () => S): S => {
    if (given) return given;
    if (backends[key]?.writtenBy === "hand") return external();
    throw constructError(
      site,
      `${key} is ${CUSTOM}, and the app gives no construct for it.`,
      `Pass an ${CONTRACTS[key].name} as the prop ${key}, or set the key to ${EXTERNAL}.`,
    );
  };
  const { dns, dhcp, loadBalancer } = props;
  return {
    dnsZone: choose("dns", isService(dns) ? dns : builtIn.dnsZone, () => new ExternalDnsZone(site, "dns", domain)),
    dhcpServer:
      backends.dhcp &&
      choose("dhcp", isService(dhcp) ? dhcp : builtIn.dhcpServer, () => new ExternalDhcpServer(site, "dhcp")),
    loadBalancer: choose(
      "loadBalancer",
      isService(loadBalancer) ? loadBalancer : builtIn.loadBalancer,
      () => new ExternalLoadBalancer(site, "load-balancer"),
    ),
  };
}
