import { type ITerraformDependable, type TerraformStack } from "cdktf";
import { Construct } from "constructs";
import {
  DhcpSubnet,
  type DnsRecordOptions,
  DnsZone,
  type ExternalDhcpServer,
  type ExternalDnsZone,
  type ExternalLoadBalancer,
  Haproxy,
  type IDnsZone,
  OkdSite,
  type OkdSiteProps,
  TfData,
} from "../../index";
import { between } from "../review/support";
import { type Draft, sample } from "../support/sites";
import { addressesIn, synthesized, synthesizedSite } from "../support/synth";

const DOMAIN = "prod02.okd.core.eu-north.local";
const EXTERNAL = { dns: "external", dhcp: "external", loadBalancer: "external", opnsense: undefined } as const;

const siteWith = (props: (stack: TerraformStack) => Partial<OkdSiteProps>, then?: (site: OkdSite) => void) =>
  synthesized((stack) => {
    const site = new OkdSite(stack, "site", { ...sample(), ...props(stack) });
    then?.(site);
  });
const described = (stack: Draft) => JSON.parse(stack.provider.okdsite[0].clusters.site_cluster.site);

/** As a cloud's DNS provider would have it: one resource for each record. */
class RecordPerResource extends Construct implements IDnsZone {
  readonly domain = "core.eu-north.local";
  readonly resources: ITerraformDependable[] = [];

  addRecord(name: string, { ip, present }: DnsRecordOptions): void {
    this.resources.push(
      new TfData(this, name.replace("*", "any").replaceAll(".", "-"), { input: `${name} ${ip}` }, { present }),
    );
  }
}

test("a zone of the user's own gets every name relative to itself, and no node starts before its resources", () => {
  const stack = siteWith(
    (scope) => ({ dns: new RecordPerResource(scope, "zone") }),
    (site) => site.addWorker("late", "192.168.50.30"),
  );

  const records = stack.resource.terraform_data;
  expect(records["zone_any-apps-prod02-okd"].input).toBe("*.apps.prod02.okd 192.168.50.6");
  expect(records["zone_late-prod02-okd"].input).toBe("late.prod02.okd 192.168.50.30");
  expect(records["zone_bootstrap-prod02-okd"].count).toContain("site_cluster.bootstrapping");
  expect(Object.keys(records)).toHaveLength(10);
  expect(stack.resource.okdsite_preflight.site_boot.depends_on).toEqual(
    expect.arrayContaining(Object.keys(records).map((name) => `terraform_data.${name}`)),
  );
  expect(addressesIn(stack)).not.toContain("okdsite_dns_zone.site_dns");
  expect(described(stack)).toMatchObject({ dns: "custom", dhcp: "dnsmasq", loadBalancer: "opnsense" });
});

test("the library's own constructs, when they are passed in, get the entries that the site's own get", () => {
  const own = synthesizedSite(sample()).resource;
  const { resource } = siteWith((stack) => ({
    opnsense: undefined,
    dns: new DnsZone(stack, "zone", { domain: DOMAIN }),
    dhcp: new DhcpSubnet(stack, "subnet", { interface: "lan", cidr: "192.168.50.0/24" }),
    loadBalancer: new Haproxy(stack, "balancer"),
  }));

  // The site's own load balancer is the only one whose address resolves back to api.
  const { records } = own.okdsite_dns_zone.site_dns;
  expect(resource.okdsite_dns_zone.zone.records).toEqual({ ...records, api: { ...records.api, ptr: false } });
  for (const key of ["gateway", "dns_servers", "boot_url", "reservations"])
    expect(resource.okdsite_dhcp_subnet.subnet[key]).toEqual(own.okdsite_dhcp_subnet.site_dhcp[key]);
  for (const key of ["backends", "frontends"])
    expect(resource.okdsite_haproxy.balancer[key]).toEqual(own.okdsite_haproxy.site_haproxy[key]);
});

test("external is an implementation like any other, which lists the entries and writes none", () => {
  const byWord = siteWith(
    () => EXTERNAL,
    (site) => {
      expect((site.dnsZone as ExternalDnsZone).records.get("worker-0")).toEqual({ ip: "192.168.50.21", ptr: true });
      const { network, reservations } = site.dhcpServer as ExternalDhcpServer;
      expect([network?.bootUrl, reservations.get("worker-0")?.mac]).toEqual([
        site.ignitionHost.bootUrl,
        site.getNode("worker-0").mac,
      ]);
      const https = (site.loadBalancer as ExternalLoadBalancer).pools.get("https")!;
      expect([https.ip, https.port, https.servers.get("worker-1")?.ip]).toEqual(["192.168.50.6", 443, "192.168.50.22"]);
    },
  );
  const byConstruct = siteWith((stack) => ({
    opnsense: undefined,
    dns: DnsZone.fromDomainName(stack, "zone", "core.eu-north.local"),
    dhcp: DhcpSubnet.fromExisting(stack, "router"),
    loadBalancer: Haproxy.fromExisting(stack, "balancer"),
  }));

  expect(byConstruct).toEqual(byWord);
  expect(addressesIn(byWord).filter((address) => /dns|dhcp|haproxy|virtual_ip|firewall/.test(address))).toEqual([]);
});

test.each<[string, (stack: TerraformStack) => Draft]>([
  ["dns is custom, and the app gives no construct for it.\nPass an IDnsZone", () => ({ dns: "custom" })],
  [
    "dhcp lacks serveNetwork and resources.\nGive a word, or an IDhcpServer.",
    () => ({ dhcp: { addReservation() {} } }),
  ],
  [
    `serves 02.okd.core.eu-north.local, and the cluster's names lie under ${DOMAIN}`,
    (stack) => ({ dns: DnsZone.fromDomainName(stack, "zone", "02.okd.core.eu-north.local") }),
  ],
  [
    'cidr is "10.0.0.0/24" already, and cannot also be "192.168.50.0/24"',
    (stack) => ({ dhcp: new DhcpSubnet(stack, "subnet", { interface: "lan", cidr: "10.0.0.0/24" }) }),
  ],
])("refuses: %s", (message, props) => {
  expect(() => siteWith(props)).toThrow(message);
});

test("two site files with a custom backend can be reviewed without the app", () => {
  const base = { ...sample("single-node"), dns: "custom" };
  const { changes, notes } = between(base, { ...base, workers: { nodes: { late: "192.168.60.30" } } });
  expect(changes.map(({ summary }) => summary).join()).toContain("late");
  expect(notes.join()).not.toContain("okd-site render");
});
