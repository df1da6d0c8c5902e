/** Properties of every valid site, read from what is synthesized and rendered and not from the topology. */
import fc from "fast-check";
import { OkdSite } from "../../constructs/site/okd-site";
import { toAddress, toNumber } from "../../model/ipv4";
import { resolveSite } from "../../model/site/check";
import { listMachines } from "../../model/topology";
import { renderFiles } from "../../systems/external/rendered-files";
import type { Draft } from "../support/sites";
import { synthesized } from "../support/synth";
import { siteWith } from "./support";

const label = fc.stringMatching(/^[a-z0-9]([a-z0-9-]{0,8}[a-z0-9])?$/);
const nodeName = label.filter(
  (name) => !["api", "api-int", "apps", "bootstrap", "boot-host", "localhost"].includes(name),
);

const anySite = fc
  .record({
    name: label,
    network: fc.constantFrom("10.0.0.0", "192.168.0.0", "100.98.0.0"),
    prefix: fc.integer({ min: 16, max: 27 }),
    offsets: fc.shuffledSubarray([...Array(30).keys()], { minLength: 30 }),
    nodes: fc.uniqueArray(fc.record({ name: nodeName, kind: fc.constantFrom("address", "details", "metal") }), {
      selector: ({ name }) => name,
      minLength: 3,
      maxLength: 8,
    }),
    masters: fc.constantFrom(1, 3),
    schedulable: fc.constantFrom(undefined, true),
    oneVip: fc.boolean(),
    dhcp: fc.constantFrom("dnsmasq", "kea"),
    firmware: fc.constantFrom("bios", "uefi"),
  })
  .map(({ name, network, prefix, offsets, nodes, masters, schedulable, oneVip, dhcp, firmware }): Draft => {
    const step = Math.floor((2 ** (32 - prefix) - 2) / 30);
    const addresses = offsets.map((offset) => toAddress(toNumber(network) + 1 + offset * step));
    const free = () => addresses.pop();
    const entries = nodes.map(({ name, kind }, index) => {
      const details = { ip: free(), mac: `3c:ec:ef:1e:10:0${index}` };
      const own = kind === "metal" ? { bareMetal: true, installDisk: "/dev/nvme0n1" } : { vmId: 200 + index };
      return [name, kind === "address" ? details.ip : { ...details, ...own }];
    });
    return siteWith({
      name,
      network: {
        cidr: `${network}/${prefix}`,
        gateway: free(),
        apiVip: free(),
        ingressVip: oneVip ? undefined : free(),
      },
      "proxmox.endpoint": "https://pve.example.com:8006",
      "proxmox.firmware": firmware,
      "opnsense.endpoint": "https://opnsense.example.com:8443",
      dhcp,
      bootHost: { ip: free() },
      bootstrap: free(),
      controlPlane: { schedulable, nodes: Object.fromEntries(entries.slice(0, masters)) },
      workers: { nodes: Object.fromEntries(entries.slice(masters)) },
    });
  });

const forAnySite = (numRuns: number, property: (site: Draft) => void) =>
  fc.assert(fc.property(anySite, property), { seed: 2, numRuns });

/** What the file says, worked out here a second time. */
function expectationsOf(site: Draft) {
  const pool = (role: string, nodes: Draft) =>
    Object.entries<Draft>(nodes).map(([name, node]) => ({
      name,
      role,
      fqdn: `${name}.${site.name}.example.com`,
      ...(typeof node === "string" ? { ip: node } : node),
    }));
  const [masters, workers] = [pool("master", site.controlPlane.nodes), pool("worker", site.workers.nodes)];
  const control = [...pool("bootstrap", { bootstrap: site.bootstrap }), ...masters];
  const schedulable = site.controlPlane.schedulable ?? (masters.length === 1 || workers.length < 2);
  const routers = schedulable ? [...masters, ...workers] : workers;
  const { apiVip, ingressVip = apiVip } = site.network;
  const listener = (vip: string, port: number, members: Draft[]) => [
    `${vip}:${port}`,
    members.map(({ ip }) => `${ip}:${port}`).sort(),
  ];
  const nodes = [...control, ...workers];
  return {
    nodes,
    schedulable,
    records: {
      api: apiVip,
      "api-int": apiVip,
      "*.apps": ingressVip,
      ...Object.fromEntries(nodes.map(({ name, ip }) => [name, ip])),
    },
    listeners: Object.fromEntries([
      ...[6443, 22623].map((port) => listener(apiVip, port, control)),
      ...[443, 80].map((port) => listener(ingressVip, port, routers)),
    ]),
  };
}

test("the VMs, DNS, DHCP, pools and boot files of a stack agree", () => {
  forAnySite(8, (site) => {
    const { nodes, schedulable, records, listeners } = expectationsOf(site);
    const { resource } = synthesized((stack) => new OkdSite(stack, "site", site));
    const all = (type: string) => Object.values<Draft>(resource[type]);
    const [[zone], [{ reservations, boot_url }], [haproxy], [{ files }], [installation]] = [
      "dns_zone",
      "dhcp_subnet",
      "haproxy",
      "boot_files",
      "installation",
    ].map((type) => all(`okdsite_${type}`)) as Draft;
    const vms = all("proxmox_virtual_environment_vm");

    expect(Object.fromEntries(Object.entries<Draft>(zone.records).map(([name, { ip }]) => [name, ip]))).toEqual(
      records,
    );
    expect(Object.keys(reservations)).toHaveLength(nodes.length);
    expect(Object.keys(files).filter((path) => path.startsWith("hosts/"))).toHaveLength(nodes.length);
    expect(new Set(vms.map((vm) => vm.vm_id)).size).toBe(nodes.filter((node) => !node.bareMetal).length + 1);
    expect(boot_url).toBe(`http://${site.bootHost.ip}/boot.ipxe`);
    expect(installation.masters_schedulable).toBe(schedulable);

    for (const node of nodes) {
      const { ip, mac } = reservations[node.name];
      expect([ip, mac]).toEqual([node.ip, node.mac ?? expect.stringMatching(/^02:/)]);
      const holders = vms.filter((vm) => vm.network_device[0].mac_address.toLowerCase() === mac);
      expect(holders.map((vm) => vm.name)).toEqual(node.bareMetal ? [] : [node.fqdn]);
      const script = files[`hosts/${mac.replaceAll(":", "-")}.ipxe`].content;
      expect(script).toContain(`install_dev=${node.installDisk ?? "/dev/sda"} `);
      expect(script).toContain(`ignition_url=http://${site.bootHost.ip}/nodes/${node.name}.ign\n`);
      const wrapper = JSON.stringify(files[`nodes/${node.name}.ign`]);
      expect(wrapper).toContain(`data:,${node.fqdn}%0A`);
      expect(wrapper).toContain(`/${node.role}.ign`);
    }

    // The control plane also stands by for ingress, in case it was installed schedulable.
    const serves = ({ present }: Draft) => !/schedulable/.test(present ?? "");
    const members = (backend: string) => Object.values<Draft>(haproxy.backends[backend].servers).filter(serves);
    const made = Object.values<Draft>(haproxy.frontends).map(({ ip, port, backend }) => [
      `${ip}:${port}`,
      members(backend)
        .map((server) => `${server.ip}:${server.port}`)
        .sort(),
    ]);
    expect(Object.fromEntries(made)).toEqual(listeners);

    // An API token may not set a VM's `args`, and the node OS does not pass Secure Boot.
    expect(vms.filter((vm) => vm.kvm_arguments)).toEqual([]);
    const keys = vms.filter((vm) => vm.bios === "ovmf").map((vm) => vm.efi_disk[0].pre_enrolled_keys);
    expect(keys).toEqual(Array(site.proxmox.firmware === "uefi" ? vms.length - 1 : 0).fill(false));
  });
});

test("the files for external services agree", () => {
  forAnySite(40, (site) => {
    const { nodes, records, listeners } = expectationsOf(site);
    const files = renderFiles(resolveSite(site), { bootstrap: true });
    const rows = (text: string, pattern: RegExp) =>
      [...text.matchAll(pattern)].map((match) => match.slice(1).join(" ")).sort();
    const named = Object.entries(records).map(([name, ip]) => `${name}.${site.name}.example.com ${ip}`);
    const zones = named.map((record) => record.replace("*.", "")).sort();

    expect(rows(files["dns/forward.zone"]!, /^(\S+)\. IN A (\S+)$/gm)).toEqual(named.sort());
    expect(rows(files["dns/unbound.conf"]!, /local-data: "(\S+)\. IN A (\S+)"/g)).toEqual(zones);
    expect(rows(files["dns/dnsmasq.conf"]!, /=\/?([^,/]+)[,/](\S+)/g)).toEqual(zones);
    const sections = files["haproxy.cfg"]!.split(/^frontend /m).slice(1);
    expect(
      Object.fromEntries(sections.map((text) => [rows(text, /bind (\S+)/g), rows(text, /^ +server \S+ (\S+)/gm)])),
    ).toEqual(listeners);

    const pointers = rows(files["dns/reverse.zone"]!, /^(\S+)\.in-addr\.arpa\. IN PTR (\S+)\.$/gm);
    const leases = rows(files["dhcp/dnsmasq.conf"]!, /^dhcp-host=(\S+),set:\S+,(\S+),24h$/gm);
    expect(leases).toHaveLength(nodes.length);
    for (const { name, fqdn, ip } of nodes) {
      const reversed = ip.split(".").reverse().join(".");
      expect(pointers.filter((row) => row.startsWith(`${reversed} `))).toEqual([`${reversed} ${fqdn}`]);
      const mac = leases.find((row) => row.endsWith(` ${ip}`))!.slice(0, 17);
      expect(files[`boot/hosts/${mac.replaceAll(":", "-")}.ipxe`]).toContain(`/nodes/${name}.ign\n`);
    }
  });
});

test("removing a worker or reordering the nodes changes no other machine", () => {
  forAnySite(20, (site) => {
    const [first, ...rest] = Object.entries(site.workers.nodes);
    const fewer = { ...site, workers: { nodes: Object.fromEntries(rest.reverse()) } };
    expect(listMachines(resolveSite(fewer))).toEqual(
      listMachines(resolveSite(site)).filter(({ name }) => name !== first?.[0]),
    );
  });
});

test("a checked site passes the check unchanged", () => {
  forAnySite(20, (site) => {
    const topology = resolveSite(site);
    expect(resolveSite(topology.site)).toEqual(topology);
  });
});
