/** What shared code may know of whoever serves a site's DNS, DHCP and load balancer. It never asks for a name. */
import type { Site } from "./site/schema";

export type ServiceKey = "dns" | "dhcp" | "loadBalancer";

export const EXTERNAL = "external";
export const CUSTOM = "custom";

export interface Backend {
  /**
   * Who makes the entries. The library's own resources record them in the state, and bring the VIPs with them. A
   * construct of the app makes them during a deploy. A person makes them before it, from `okd-site render`.
   */
  readonly writtenBy: "library" | "app" | "hand";
}

export interface Backends {
  readonly dns: Backend;
  /** It is absent where the nodes have static addresses, and start from ISOs. */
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

/** The site as it can be built without its app: a service that the app would write is left alone instead. */
export function withoutCustomBackends(site: Site): Site {
  const replace = <Name>(name: Name): Name | typeof EXTERNAL => (name === CUSTOM ? EXTERNAL : name);
  return { ...site, dns: replace(site.dns), dhcp: replace(site.dhcp), loadBalancer: replace(site.loadBalancer) };
}

export interface OpnsenseServices {
  readonly dns: boolean;
  /** The daemon that hands out the site's addresses, if one on OPNsense does. */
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
