/** Faults that show before a deploy, by the site in whose lab they are brought about. */

import { LAYER_HOSTS } from "../../lab/installer/release";
import { serveTunnels } from "../../lab/network/connect-proxy";
import { handOver, serverFor, webListener } from "../../lab/network/listeners";
import { timeListener } from "../../lab/network/time";
import { createAuthority, issueServer } from "../../lab/pki";
import { save } from "../../lab/surroundings/firewall";
import type { Rig } from "../support/rig";
import { type Draft, asPair, sample } from "../support/sites";
import { type Case, type Undo, assign, firstHost, override } from "./cases";
import { SPREAD_CASES, spreadSite } from "./proxmox-cases";
import { PAIR_CASES } from "./pair-cases";

const GIB = 2 ** 30;
const storage = (rig: Rig, id: string) => firstHost(rig).storages.get(id)!;
const named = ({ lab }: Rig, host: string, port: number) => `${lab.world.network.register(host)}:${port}`;

/** Each changes its lab for good, and so gets a new one, of the reference site unless it names another. */
export const LASTING: (Case & { site?: string })[] = [
  { rule: "old-cpu", says: /pve .* lacks popcnt and sse4_2, .* x86-64-v2/ },
  { rule: "no-kvm", says: /neither vmx nor svm/ },
  { rule: "low-memory", says: /takes 81 GiB of memory, and pve has 10 GiB free/ },
  { rule: "slow-disk", severity: "warning", says: /spinning disk \/dev\/sda, .* bootstrap, master-0/ },
  { rule: "clock-skew", says: /6 hours behind/ },
  { rule: "missing-bridge", says: /no bridge vmbr0/ },
  { rule: "host-offline", says: /pve is offline/ },
  { rule: "missing-datastore", says: /no datastore local-lvm/ },
  { rule: "full-datastore", says: /has 1 GiB free/ },
  { rule: "no-import-content", says: /not the content type import/ },
  { rule: "missing-privilege", says: /SDN\.Use on \/sdn\/zones\/localnetwork\/vmbr0/ },
  { rule: "old-proxmox", says: /7\.4\.3 is too old/ },
  { rule: "vm-id-taken", says: /worker-1 is taken by VM \d+ \(build-server\)/ },
  { rule: "mac-taken", says: /master-0, .* VM 9003/ },
  { rule: "gui-on-443", says: /192\.168\.50\.6:443 and 192\.168\.50\.6:80/ },
  { rule: "no-haproxy-plugin", says: /no HAProxy plugin/ },
  { rule: "old-opnsense", says: /24\.7\.12 is too old/ },
  { rule: "carp-pair", says: /shares 192\.168\.50\.254\/24 on lan\./ },
  { rule: "dhcp-blocked", says: /no automatic pass rule for DHCP on lan/ },
  { rule: "parent-wildcard", says: /\*\.okd\.core\.eu-north\.local covers/ },
  { rule: "dhcp-range-overlap", says: /192\.168\.50\.11-192\.168\.50\.13 covers 192\.168\.50\.11 \(master-0\)/ },
  { rule: "dhcp-range-overlap", site: "compact-kea-uefi", says: /10\.40\.9\.11-10\.40\.9\.13 covers/ },
  { rule: "dhcp-without-api", says: /Dnsmasq/ },
  { rule: "clashing-record", says: /api\.prod02\S* exists and points at 10\.254\.254\.30/ },
  { rule: "clashing-reservation", says: /camera reserves 192\.168\.50\.11/ },
  { rule: "clashing-pool", says: /old_api_in listens on 192\.168\.50\.10:6443/ },
  { rule: "clashing-vip", says: /192\.168\.50\.10\/32 exists on lan/ },
  { rule: "address-in-use", says: /\(00:11:32:00:00:99\) answers at 192\.168\.50\.11/ },
  { rule: "search-domain-wildcard", says: /made-up name \S+ with 10\.254\.254\.30/ },
  { rule: "no-outside-dns", says: /with SERVFAIL/ },
];

/** A proxy that answers CONNECT in its own way. */
function replaceProxy(rig: Rig, undo: Undo, open: Parameters<typeof serveTunnels>[1]) {
  const server = serveTunnels(
    serverFor(() => undefined),
    open,
  );
  override(rig, undo, named(rig, "proxy.example.com", 3128), { accept: handOver(server) });
}

const withMirrors = (site: Draft, ...hosts: string[]): Draft => ({
  ...site,
  imageDigestSources: [{ source: "quay.io/okd", mirrors: hosts.map((host) => `${host}/okd`) }],
});

export const SHARED: Record<string, { site: Draft; cases: Case[] }> = {
  "on several Proxmox hosts": { site: spreadSite(), cases: SPREAD_CASES },
  "on a CARP pair": { site: asPair(sample()), cases: PAIR_CASES },
  "with Kea on a VLAN": {
    site: sample("compact-kea-uefi"),
    cases: [
      {
        rule: "proxmox-unreachable",
        says: /10\.40\.8\.99/,
        edit: (site) => (site.proxmox.endpoint = "https://10.40.8.99:8006"),
      },
      {
        rule: "proxmox-login",
        says: /refused the API token/,
        look: { env: { PROXMOX_VE_API_TOKEN: "okd@pve!lab=wrong" } },
      },
      { rule: "proxmox-login", says: /is not set/, look: { env: { PROXMOX_VE_API_TOKEN: "" } } },
      {
        rule: "proxmox-untrusted",
        says: /not trusted/,
        spoil: async (rig, undo) => override(rig, undo, "10.40.8.2:8006", await strangerAt("10.40.8.2")),
      },
      {
        rule: "missing-host",
        says: /no host pve9/,
        edit: (site) => (site.controlPlane.nodes["cp-c"].proxmoxNode = "pve9"),
      },
      {
        rule: "no-images-content",
        says: /ssd takes rootdir/,
        spoil: (rig, undo) => assign(undo, storage(rig, "ssd"), { content: ["rootdir"] }),
      },
      {
        rule: "full-datastore",
        severity: "warning",
        says: /has 100 GiB free, .* about 56 GiB at first and up to 256 GiB/,
        spoil: (rig, undo) => assign(undo, storage(rig, "ssd"), { totalBytes: 104 * GIB }),
      },
      {
        rule: "too-few-cpus",
        says: /6 CPUs, .* cp-a \(8\)/,
        spoil: (rig, undo) => assign(undo, firstHost(rig), { cpus: 6 }),
      },
      {
        rule: "old-cpu",
        says: /lacks avx2, .* x86-64-v3/,
        spoil: (rig, undo) =>
          assign(undo, firstHost(rig), { cpuFlags: firstHost(rig).cpuFlags.filter((flag) => flag !== "avx2") }),
      },
      {
        rule: "bridge-mtu",
        says: /MTU of 1500, so no VM starts there with 9000/,
        edit: (site) => (site.network.mtu = 9000),
      },
      {
        rule: "vlan-not-on-bridge",
        says: /VLANs 10-20 30, and not 40/,
        spoil: (rig, undo) => assign(undo, firstHost(rig).bridges[0], { vlans: "10-20 30" }),
      },
      {
        rule: "opnsense-unreachable",
        says: /10\.40\.8\.1:9443/,
        edit: (site) => (site.opnsense.endpoint = "https://10.40.8.1:9443"),
      },
      { rule: "opnsense-login", says: /refused the API key/, look: { env: { OPNSENSE_API_SECRET: "wrong" } } },
      {
        rule: "opnsense-untrusted",
        says: /not trusted/,
        spoil: async (rig, undo) => override(rig, undo, "10.40.8.1:8443", await strangerAt("10.40.8.1")),
      },
      {
        rule: "opnsense-privilege",
        says: /may not call unbound/,
        spoil: ({ lab }) =>
          lab.opnsense.addUser({ name: "narrow", key: "k", secret: "s", privileges: ["page-system-login-logout"] }),
        look: { env: { OPNSENSE_API_KEY: "k", OPNSENSE_API_SECRET: "s" } },
      },
      {
        rule: "old-opnsense",
        says: /cannot chain-load iPXE/,
        spoil: ({ lab }, undo) => assign(undo, lab.opnsense, { release: "25.7.11" }),
      },
      { rule: "missing-interface", says: /no interface opt7/, edit: (site) => (site.opnsense.interface = "opt7") },
      {
        rule: "interface-network",
        says: /lan has 10\.254\.253\.1\/24/,
        edit: (site) => (site.opnsense.interface = "lan"),
      },
      {
        rule: "short-lease",
        severity: "warning",
        says: /10 minutes/,
        async spoil({ lab }, undo) {
          const last = (seconds: string) =>
            save(lab.opnsense, "kea/dhcpv4/set", { dhcpv4: { general: { valid_lifetime: seconds } } });
          undo(() => last("4000"));
          await last("600");
        },
      },
      {
        rule: "port-taken",
        says: /caddy listens on 10\.40\.8\.10:443/,
        spoil: ({ lab }, undo) => assign(undo, lab.opnsense, { otherListeners: [{ command: "caddy", port: 443 }] }),
      },
      {
        rule: "address-in-use",
        severity: "warning",
        says: /lately seen 00:11:32:00:00:77 at 10\.40\.9\.12/,
        spoil: ({ lab }, undo) => assign(undo, lab.opnsense, { arp: [{ ip: "10.40.9.12", mac: "00:11:32:00:00:77" }] }),
      },
      {
        rule: "dns-down",
        says: /10\.40\.8\.1 does not answer/,
        spoil: (rig, undo) => override(rig, undo, "10.40.8.1:53", "connection refused"),
      },
      {
        rule: "shell-proxy",
        severity: "warning",
        says: /api\.lab\.example\.com/,
        look: { env: { HTTPS_PROXY: "http://127.0.0.1:9" } },
      },
    ],
  },

  "with external services and a mirror": {
    site: withMirrors(sample("external-services"), "mirror.example.com"),
    cases: [
      ...(["8.2.7", "8.3.2"] as const).map((version): Case => ({
        rule: "old-proxmox",
        severity: version === "8.3.2" ? "warning" : undefined,
        says: /RNG device on worker-0/,
        spoil: ({ lab }, undo) => assign(undo, lab.proxmox, { version }),
        edit: (site) => (site.workers.nodes["worker-0"] = { ip: "192.168.7.41", firmware: "uefi" }),
      })),
      {
        rule: "no-iso-content",
        says: /not the content type iso/,
        spoil: (rig, undo) => assign(undo, storage(rig, "local"), { content: ["import"] }),
      },
      {
        rule: "dns-record",
        says: /worker-3\S* with NXDOMAIN/,
        edit: (site) => (site.workers.nodes["worker-3"] = "192.168.7.44"),
      },
      {
        rule: "dns-record",
        says: /with 192\.168\.7\.41, and not with 192\.168\.7\.49/,
        edit: (site) => (site.workers.nodes["worker-0"] = "192.168.7.49"),
      },
      {
        rule: "dns-wildcard",
        says: /apps\S* with 192\.168\.7\.20, and not/,
        edit: (site) => (site.network.ingressVip = "192.168.7.22"),
      },
      {
        rule: "dns-ptr",
        says: /192\.168\.7\.31 back to printer\.example\.com/,
        spoil({ lab }, undo) {
          const { dns } = lab.world.services.external;
          const real = dns.reverse.bind(dns);
          assign(undo, dns, { reverse: (ip) => (ip === "192.168.7.31" ? ["printer.example.com"] : real(ip)) });
        },
      },
      {
        rule: "api-port-closed",
        says: /6443, .* does not answer/,
        spoil: (rig, undo) => override(rig, undo, "192.168.7.20:6443", "blocked by the firewall"),
      },
      { rule: "mcs-port-closed", says: /192\.168\.7\.20:22623, .* refuses/ },
      {
        rule: "ingress-port-closed",
        says: /:80, .* refuses/,
        spoil: (rig, undo) => override(rig, undo, "192.168.7.20:80", "connection refused"),
      },
      { rule: "http-mode-on-443", says: /answers TLS with plain text/ },
      { rule: "tls-terminated", says: /certificate of DNS:balancer\.internal/ },
      { rule: "mirror-untrusted", says: /mirror\.example\.com presents a certificate/ },
      {
        rule: "mirror-down",
        says: /does not answer/,
        spoil: (rig, undo) => override(rig, undo, named(rig, "mirror.example.com", 443), "connection refused"),
      },
      {
        rule: "mirror-down",
        severity: "warning",
        says: /mirror\.example\.com:5000 does not answer/,
        edit: (site) => Object.assign(site, withMirrors(site, "mirror.example.com", "mirror.example.com:5000")),
      },
      {
        rule: "boot-server-down",
        says: /:8080\/okd, .* refuses/,
        spoil: (rig, undo) => override(rig, undo, "192.168.7.21:8080", "connection refused"),
      },
      {
        rule: "boot-server-login",
        says: /refused the SSH login of nobody/,
        edit: (site) => (site.bootHost.ssh = "nobody@192.168.7.21"),
      },
    ],
  },

  "behind a proxy": {
    site: sample("proxy-bare-metal"),
    cases: [
      { rule: "proxy-down", says: /proxy\.example\.com:3128 takes no connection/ },
      {
        rule: "proxy-refuses",
        says: /407/,
        spoil: (rig, undo) => replaceProxy(rig, undo, () => "407 Proxy Authentication Required"),
      },
      {
        rule: "proxy-refuses",
        says: /to cdn\.quay\.io, cdn01\.quay\.io, .* and cdn06\.quay\.io through: .*403 Forbidden/,
        spoil: ({ lab }, undo) => assign(undo, lab.world.endpoints, { allowedHosts: ["github.com", "quay.io"] }),
      },
      {
        rule: "proxy-refuses",
        severity: "warning",
        says: /to cdn06\.quay\.io through/,
        spoil({ lab }, undo) {
          const allowedHosts = ["quay.io", ...LAYER_HOSTS.filter((host) => host !== "cdn06.quay.io")];
          assign(undo, lab.world.endpoints, { allowedHosts });
        },
      },
      {
        rule: "proxy-refuses",
        says: /to quay\.io, cdn/,
        spoil: ({ lab }, undo) => assign(undo, lab.world.endpoints, { allowedHosts: [] }),
        edit: (site) =>
          (site.imageDigestSources = [{ source: "quay.io/okd/scos-release", mirrors: ["100.98.254.2/okd"] }]),
        look: { skip: ["mirror-down"] },
      },
      {
        rule: "time-server-silent",
        severity: "warning",
        says: /100\.98\.254\.99 does not answer/,
        edit: (site) => site.network.ntpServers.push("100.98.254.99"),
      },
      {
        rule: "time-server-silent",
        severity: "warning",
        says: /time\.example\.org with NXDOMAIN/,
        edit: (site) => site.network.ntpServers.push("time.example.org"),
      },
      {
        rule: "time-server-silent",
        severity: "warning",
        says: /100\.98\.254\.1 says that its own clock is not synchronised/,
        spoil: (rig, undo) => override(rig, undo, "100.98.254.1:123", timeListener(false)),
      },
      {
        rule: "proxy-untrusted",
        says: /nodes would refuse/,
        async spoil(rig, undo) {
          const listener = await strangerAt("quay.io");
          replaceProxy(rig, undo, () => ({ listener, from: "127.0.0.1" }));
        },
      },
    ],
  },
};

/** A server whose certificate no one trusts. */
export async function strangerAt(host: string) {
  return webListener(() => ({ status: 503 }), await issueServer([host], await createAuthority("a stranger")));
}
