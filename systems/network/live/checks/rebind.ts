/** Rebind protection, which Unbound and Dnsmasq on OPNsense have by default, drops private addresses from other servers. */
import { contains } from "../../../../model/ipv4";
import type { Answer } from "../../../../net/dns";

const PRIVATE = ["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"];

/** A name without records is NXDOMAIN. One whose address was dropped still exists, and is empty. */
export function looksStripped({ code, values }: Answer, expected?: string): boolean {
  const isPrivate = expected === undefined || PRIVATE.some((range) => contains(range, expected));
  return code === "NOERROR" && values.length === 0 && isPrivate;
}

export function rebindFix(server: string, domain: string): string {
  return (
    `If the record exists on your DNS server, the rebind protection of ${server} drops its private address. ` +
    `Exempt ${domain}: on OPNsense, add it to Private Domains under Services: Unbound DNS: Advanced.`
  );
}
