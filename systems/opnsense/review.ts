/** This module tells the review what the resources on OPNsense stand for, in the operator's words. */
import { type Json } from "../../model/json";
import { type Draft, type Kind, type Labels, type Readers, entries, part, withDefaults } from "../../model/review/part";
import * as opnsense from "./attributes";

/** These attributes never reach the firewall, so the review skips them. */
const OWNED = ["drift", "opnsense", "switched_on", "construct", "state_id"];

/** Drafts a resource on OPNsense, with the attributes that they all share. */
function owned(kind: Kind, name: unknown, values: Json, labels: Labels, entries: readonly string[] = []): Draft {
  const draft = part(kind, name, values, { ...labels, "opnsense.adopt": "adopt", "peer firewall": "peer" }, [
    ...OWNED,
    ...entries,
  ]);
  return withDefaults(draft, { "opnsense.adopt": false });
}

function haproxy(values: Json): Draft[] {
  const pools = entries(values.backends).flatMap(([pool, backend]) => [
    part("pool", pool, backend, { balance: "balance", "idle timeout": "idle_timeout", check: "check" }, ["servers"]),
    ...entries(backend.servers).map(([name, server]) => ({
      ...part("member", name, server, { address: "ip", port: "port", backup: "backup" }),
      pool,
    })),
  ]);
  const labels = { address: "ip", port: "port", pool: "backend", "allowed from": "allow_from" };
  return [
    owned("balancer", values.owner, values, {}, ["backends", "frontends"]),
    ...pools,
    ...entries(values.frontends).map(([name, frontend]) => part("listener", name, frontend, labels)),
  ];
}

export const opnsenseReaders: Readers = {
  [opnsense.dnsZone.type]: (v) => [
    owned("zone", v.domain, v, { domain: "domain" }, ["records"]),
    ...entries(v.records).map(([name, record]) =>
      part("record", name, record, { address: "ip", PTR: "ptr", TTL: "ttl" }),
    ),
  ],
  [opnsense.dhcpSubnet.type]: (v) => [
    owned(
      "subnet",
      v.cidr,
      v,
      {
        server: "server",
        interface: "interface",
        network: "cidr",
        gateway: "gateway",
        "DNS servers": "dns_servers",
        "boot URL": "boot_url",
        "TFTP server": "tftp_server",
      },
      ["reservations"],
    ),
    ...entries(v.reservations).map(([name, lease]) =>
      part("lease", name, lease, { address: "ip", MAC: "mac", chainload: "chainload" }),
    ),
  ],
  [opnsense.haproxy.type]: haproxy,
  [opnsense.virtualIp.type]: (v) => [
    owned("vip", v.ip, v, { address: "ip", interface: "interface", "CARP group": "vhid" }),
  ],
  [opnsense.firewallRules.type]: (v) => [
    owned("rules", v.owner, v, {}, ["rules", "lasting", "kept"]),
    ...[...entries(v.kept), ...entries(v.rules)].map(([name, rule]) =>
      part("rule", name, rule, {
        interface: "interface",
        protocol: "protocol",
        source: "source",
        destination: "destination",
        port: "port",
      }),
    ),
  ],
};
