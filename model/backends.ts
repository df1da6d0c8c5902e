/** Shared code learns here who runs a site's DNS, DHCP and load balancer, so that it never tests a backend's name. */
import type { Site } from "./site/schema";

export type ServiceKey = "dns" | "dhcp" | "loadBalancer";

export const EXTERNAL = "external";
export const CUSTOM = "custom";

export interface Backend {
  /**
   * This says who writes the entries. The library's own resources record them in the state, and create the VIPs too. A
   * construct of the app writes them during a deploy. A person writes them before it, from `okd-site render`.
   */
  readonly writtenBy: "library" | "app" | "hand";
}

export interface Backends {
  readonly dns: Backend;
  /** There is no DHCP backend when the nodes have static addresses and start from ISOs. */
  readonly dhcp?: Backend;
  readonly loadBalancer: Backend;
}

const BACKENDS: Readonly<Record<Exclude<Site[ServiceKey], "none">, Backend>> = {
  opnsense: { writtenBy: "library" },
  dnsmasq: { writtenBy: "library" },
  kea: { writtenBy: "library" },
  [CUSTOM]: { writtenBy: "app" },
  [EXTERNAL]: { writtenBy: "hand" },
};

export function resolveBackends({ dns, dhcp, loadBalancer }: Site): Backends {
  return {
    dns: BACKENDS[dns],
    dhcp: dhcp === "none" ? undefined : BACKENDS[dhcp],
    loadBalancer: BACKENDS[loadBalancer],
  };
}

export const isBuiltIn = (backend?: Backend): boolean => backend?.writtenBy === "library";
export const isManual = (backend?: Backend): boolean => backend?.writtenBy === "hand";

/** Marks each custom service as external, so that the site can be built without the app that writes those services. */
export function withoutCustomBackends(site: Site): Site {
  const replace = <Name>(name: Name): Name | typeof EXTERNAL => (name === CUSTOM ? EXTERNAL : name);
  return { ...site, dns: replace(site.dns), dhcp: replace(site.dhcp), loadBalancer: replace(site.loadBalancer) };
}

export interface OpnsenseServices {
  readonly dns: boolean;
  /** This daemon hands out the site's addresses. It is absent unless OPNsense serves DHCP. */
  readonly dhcp?: "dnsmasq" | "kea";
  readonly loadBalancer: boolean;
  readonly any: boolean;
}

export function findOpnsenseServices(site: Site): OpnsenseServices {
  const dns = site.dns === "opnsense";
  const dhcp = site.dhcp === "dnsmasq" || site.dhcp === "kea" ? site.dhcp : undefined;
  const loadBalancer = site.loadBalancer === "opnsense";
  return { dns, dhcp, loadBalancer, any: dns || loadBalancer || dhcp !== undefined };
}
