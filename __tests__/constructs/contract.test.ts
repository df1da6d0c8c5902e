/** What programs and stored states rely on. Add to these lists freely; removing or renaming an entry breaks users. */
import * as library from "../../index";
import { siteProvider } from "../../provider";
import { sample } from "../support/sites";
import { addressesIn, synthesized } from "../support/synth";

const addressesOf = (name: string) =>
  addressesIn(synthesized((stack) => new library.OkdSite(stack, "site", sample(name))));
const ofNode = (name: string) =>
  ["okdsite_admission", "okdsite_node", "proxmox_virtual_environment_vm"].map((type) => `${type}.site_node_${name}`);

const EVERY_SITE = [
  "okdsite_boot_files.site_boot-host",
  "okdsite_boot_host.site_boot-host",
  "okdsite_cluster.site_cluster",
  "okdsite_config_server.site_cluster",
  "okdsite_installation.site_cluster",
  "okdsite_preflight.site_boot",
  "okdsite_preflight.site_surroundings",
];

test("the exported names", () => {
  expect(
    Object.keys(library)
      .filter((name) => !name.startsWith("Tf"))
      .sort(),
  ).toEqual([
    "BootIso",
    "ClusterHook",
    "ClusterManifest",
    "ClusterNode",
    "ClusterVm",
    "DhcpReservation",
    "DhcpSubnet",
    "DnsRecord",
    "DnsZone",
    "ExternalDhcpServer",
    "ExternalDnsZone",
    "ExternalLoadBalancer",
    "ExternalService",
    "FirewallRule",
    "FirewallRules",
    "Haproxy",
    "HaproxyBackend",
    "HaproxyFrontend",
    "IgnitionHost",
    "InvalidSite",
    "OkdInstallation",
    "OkdSite",
    "OkdSiteStack",
    "Opnsense",
    "SiteError",
    "VirtualIp",
    "keepSealed",
    "readSiteFile",
  ]);
});

test("the addresses of the reference site", () => {
  const expected = [
    ...EVERY_SITE,
    "okdsite_dhcp_subnet.site_dhcp",
    "okdsite_dns_zone.site_dns",
    "okdsite_firewall_rules.site_firewall",
    "okdsite_haproxy.site_haproxy",
    "okdsite_ssh_key.site_boot-host",
    "okdsite_virtual_ip.site_api-vip",
    "okdsite_virtual_ip.site_ingress-vip",
    "proxmox_download_file.site_boot-host",
    "proxmox_virtual_environment_vm.site_boot-host",
    ...["bootstrap", "master-0", "master-1", "master-2", "worker-0", "worker-1"].flatMap(ofNode),
  ];
  expect(addressesOf("opnsense-3x2")).toEqual(expected.sort());
});

test("the addresses of a site with boot ISOs and no OPNsense", () => {
  const nodes = ["bootstrap", "master-0", "master-1", "master-2", "worker-0", "worker-1", "worker-2"];
  const expected = [
    ...EVERY_SITE,
    ...nodes.flatMap((name) => [...ofNode(name), `okdsite_boot_iso.site_node_${name}_iso`]),
  ];
  expect(addressesOf("external-services")).toEqual(expected.sort());
});

test("the addresses of constructs used alone", () => {
  const stack = synthesized((scope) => {
    const site = new library.OkdSite(scope, "site", sample());
    new library.ClusterHook(scope, "hook", { cluster: site, command: "true" });
    new library.ClusterVm(scope, "vm", { name: "vm", proxmoxNode: "pve", datastore: "local", bridge: "vmbr0" });
    new library.BootIso(scope, "iso", { name: "iso", proxmoxNode: "pve", script: "#!ipxe\n" });
    new library.DnsZone(scope, "zone", { domain: "example.net" });
    new library.DnsZone(scope, "with.a dot", { domain: "example.org" });
    new library.DhcpSubnet(scope, "subnet", { interface: "opt1", cidr: "10.1.0.0/24" });
    new library.VirtualIp(scope, "vip", { interface: "opt1", ip: "10.1.0.9" });
    new library.HaproxyBackend(scope, "pool", { port: 80 });
    new library.FirewallRule(scope, "rule", { interface: "opt1", source: "any", destination: "10.1.0.9", port: 80 });
  });
  expect(addressesIn(stack).filter((address) => !address.includes(".site_"))).toEqual([
    "okdsite_boot_iso.iso",
    "okdsite_dhcp_subnet.subnet",
    "okdsite_dns_zone.withadot_467e4185",
    "okdsite_dns_zone.zone",
    "okdsite_firewall_rules.rule",
    "okdsite_haproxy.pool",
    "okdsite_virtual_ip.vip",
    "proxmox_virtual_environment_vm.vm",
    "terraform_data.hook",
  ]);
});

test("each resource has a schema version, and an upgrade from every earlier one", () => {
  expect(siteProvider.resources).not.toHaveLength(0);
  for (const { declaration, upgrades = {} } of siteProvider.resources) {
    const earlier = Array.from({ length: declaration.version - 1 }, (_, index) => String(index + 1));
    expect([declaration.type, ...Object.keys(upgrades)]).toEqual([declaration.type, ...earlier]);
  }
});
