import type { Checks } from "../../../../checks/check";
import type { NETWORK_RULES } from "../../../../model/rules/live-catalog";
import { addressInUse } from "./addresses";
import * as dns from "./dns";
import * as egress from "./egress";
import { noOutsideDns } from "./outside-dns";
import * as ports from "./ports";
import { timeServerSilent } from "./time";

export const networkChecks: Checks<typeof NETWORK_RULES> = {
  "address-in-use": addressInUse,
  "dns-down": dns.dnsDown,
  "dns-record": dns.dnsRecord,
  "dns-wildcard": dns.dnsWildcard,
  "dns-ptr": dns.dnsPtr,
  "search-domain-wildcard": dns.searchDomainWildcard,
  "no-outside-dns": noOutsideDns,
  "proxy-down": egress.proxyDown,
  "proxy-refuses": egress.proxyRefuses,
  "proxy-untrusted": egress.proxyUntrusted,
  "mirror-down": egress.mirrorDown,
  "mirror-untrusted": egress.mirrorUntrusted,
  "time-server-silent": timeServerSilent,
  "api-port-closed": ports.apiPortClosed,
  "mcs-port-closed": ports.mcsPortClosed,
  "ingress-port-closed": ports.ingressPortClosed,
  "http-mode-on-443": ports.httpModeOn443,
  "tls-terminated": ports.tlsTerminated,
  "shell-proxy": egress.shellProxyCheck,
};
