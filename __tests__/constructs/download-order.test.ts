import { type Draft, sample } from "../support/sites";
import { addressesIn, synthesizedSite } from "../support/synth";

const DOWNLOADS = /^(proxmox_download_file|okdsite_boot_(host|files|iso))\./;
const CLIENT = { interface: "opt1", cidr: "192.168.70.0/24" };

/** All that a resource waits for, through depends_on and through references. */
function predecessors(stack: Draft, address: string, found = new Set<string>()): Set<string> {
  const [type, name] = address.split(".");
  const words = new Set(JSON.stringify(stack.resource[type][name]).match(/\b(okdsite|proxmox)_\w+\.[\w-]+/g));
  for (const other of addressesIn(stack))
    if (words.has(other) && !found.has(other)) predecessors(stack, other, found.add(other));
  return found;
}

test.each([
  ["a created boot host", sample(), ["okdsite_dns_zone.site_dns", "okdsite_dhcp_subnet.site_dhcp"]],
  ["boot ISOs", { ...sample(), dhcp: "none" }, ["okdsite_dns_zone.site_dns"]],
  ["Dnsmasq alone", { ...sample(), dns: "external" }, ["okdsite_dhcp_subnet.site_dhcp"]],
])("with %s, nothing is downloaded while a resolver restarts", (_, site, resolvers) => {
  const stack = synthesizedSite(site);
  const downloads = addressesIn(stack).filter((address) => DOWNLOADS.test(address));

  expect(downloads.length).toBeGreaterThanOrEqual(3);
  for (const address of downloads)
    expect([address, ...predecessors(stack, address)]).toEqual(expect.arrayContaining(resolvers));
});

test.each([
  ["the reference site", sample()],
  ["pass rules and boot ISOs", { ...sample(), dhcp: "none", opnsense: { ...sample().opnsense, clients: [CLIENT] } }],
  ["a single node", sample("single-node")],
])("with %s, nothing is written before the installer has accepted the site", (_, site) => {
  const stack = synthesizedSite(site);
  const early = addressesIn(stack).filter(
    (each) => !predecessors(stack, each).has("okdsite_installation.site_cluster"),
  );

  expect(early.sort()).toEqual(["okdsite_installation.site_cluster", "okdsite_preflight.site_surroundings"]);
});
