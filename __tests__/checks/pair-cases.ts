/** Faults of a CARP pair that show before a deploy. */
import type { Opnsense } from "../../lab/opnsense";
import { save } from "../../lab/surroundings/firewall";
import { markFor } from "../../systems/opnsense/ownership";
import { type Case, type Undo, assign } from "./cases";

const UUID = "0a1b2c3d-0000-4000-8000-000000000001";

async function addOverride(opnsense: Opnsense, undo: Undo, description = "By hand") {
  const host = { hostname: "cam", domain: "office.internal", server: "10.254.254.40", description };
  await save(opnsense, `unbound/settings/set_host_override/${UUID}`, { host });
  undo(() => opnsense.call("POST", `unbound/settings/del_host_override/${UUID}`));
}

export const PAIR_CASES: Case[] = [
  {
    rule: "peer-unreachable",
    says: /Cannot reach OPNsense's peer at https:\/\/192\.168\.50\.3:8443/,
    spoil: ({ lab }, undo) => assign(undo, lab.opnsense.peer!.ha, { isDown: true }),
  },
  { rule: "peer-unreachable", says: /peer .* refused the API key/, look: { env: { OPNSENSE_PEER_API_KEY: "wrong" } } },
  {
    rule: "peer-unreachable",
    says: /peer .* has no HAProxy plugin/,
    spoil: ({ lab }, undo) => assign(undo, lab.opnsense.peer!, { haproxyPlugin: false }),
  },
  { rule: "carp-group", says: /no CARP address with the VHID 51 on lan/, edit: (site) => (site.opnsense.vhid = 51) },
  {
    rule: "carp-group",
    says: /192\.168\.50\.1 is a CARP address/,
    edit: (site) => Object.assign(site.opnsense, { endpoint: "https://192.168.50.1:8443", insecure: true }),
  },
  {
    rule: "carp-group",
    says: /are the same firewall/,
    edit: (site) => (site.opnsense.peer = { endpoint: "https://10.254.254.1:8443", insecure: true }),
  },
  {
    rule: "sync-settings",
    says: /leaves out "Virtual IPs", "HAProxy Load Balancer"\./,
    spoil: ({ lab }, undo) => assign(undo, lab.opnsense.ha.sync, { items: ["dnsresolver", "dnsforwarder", "rules"] }),
  },
  {
    rule: "sync-settings",
    says: /synchronizes to 10\.9\.9\.9, which is no address of the peer/,
    spoil: ({ lab }, undo) => assign(undo, lab.opnsense.ha.sync, { target: "https://root:hidden@10.9.9.9:8443/" }),
  },
  {
    rule: "sync-settings",
    says: /cannot log in at 192\.168\.50\.3/,
    spoil: ({ lab }, undo) => assign(undo, lab.opnsense.ha.sync, { password: "outdated" }),
  },
  {
    rule: "sync-settings",
    says: /synchronizes its configuration to no other/,
    edit: ({ opnsense }) => ([opnsense.endpoint, opnsense.peer.endpoint] = [opnsense.peer.endpoint, opnsense.endpoint]),
  },
  {
    rule: "not-master",
    says: /it is backup, and the peer is master/,
    spoil: ({ lab }, undo) => assign(undo, lab.opnsense.ha, { isInMaintenance: true }),
  },
  {
    rule: "not-master",
    says: /Both firewalls are the CARP master of the VHID 50/,
    spoil: ({ lab }, undo) => assign(undo, lab.opnsense.peer!.ha, { partner: undefined }),
  },
  {
    rule: "peer-cannot-bind",
    says: /wiki_in listens on 10\.254\.254\.2, which only the primary has/,
    async spoil({ lab: { opnsense } }, undo) {
      const frontend = { name: "wiki_in", bind: "10.254.254.2:8080" };
      const uuid = await save(opnsense, "haproxy/settings/add_frontend", { frontend });
      undo(() => opnsense.call("POST", `haproxy/settings/del_frontend/${uuid}`));
    },
  },
  {
    rule: "sync-deletes",
    says: /only the peer has: Unbound DNS: host "cam\.office\.internal"/,
    spoil: ({ lab }, undo) => addOverride(lab.opnsense.peer!, undo),
  },
  {
    rule: "sync-carries",
    severity: "warning",
    says: /Unbound DNS: host "cam\.office\.internal" is new/,
    spoil: ({ lab }, undo) => addOverride(lab.opnsense, undo),
  },
  {
    rule: "peer-differs",
    severity: "warning",
    says: /The peer lacks the Unbound host override cam/,
    spoil: (rig, undo) => addOverride(rig.lab.opnsense, undo, markFor(`${rig.topology.domain}/dns`, "cam", UUID)),
  },
  {
    rule: "gui-on-443",
    says: /peer's web GUI listens on 192\.168\.50\.6:80/,
    spoil: ({ lab }, undo) => assign(undo, lab.opnsense.peer!, { guiPorts: [8443, 80] }),
  },
  {
    rule: "gateway-not-shared",
    severity: "warning",
    says: /192\.168\.50\.2 is one firewall's own address, so the nodes lose their route/,
    edit: (site) => Object.assign(site.network, { gateway: "192.168.50.2", dnsServers: ["192.168.50.1"] }),
  },
];
