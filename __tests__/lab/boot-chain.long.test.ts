import { bootImage, buildOf } from "../../lab/installer/release";
import { save } from "../../lab/surroundings/firewall";
import { listPools } from "../../model/services";
import { scriptPath } from "../../systems/boot-host/boot-files";
import { renderDnsmasqDhcp, renderUnbound } from "../../systems/external/instructions";
import { ByHand, eventually, sample, stopLabs, withoutOpnsense } from "./by-hand";

afterEach(stopLabs);

const BIOS = withoutOpnsense("single-node");
const UEFI = withoutOpnsense("single-node", { proxmox: { firmware: "uefi" } });
const ISO = sample("external-services");
const PROXIED = withoutOpnsense("proxy-bare-metal");

function stalls({ lab }: ByHand, name: string, stage: string, reason: RegExp): Promise<void> {
  return eventually(() => {
    const { stage: at, stall } = lab.machines.get(name);
    expect({ at, stall }).toEqual({ at: stage, stall: expect.stringMatching(reason) });
  });
}

describe("a whole chain", () => {
  test.each([
    ["BIOS VMs", withoutOpnsense("opnsense-3x2")],
    ["UEFI VMs on a VLAN", withoutOpnsense("compact-kea-uefi")],
    ["boot ISOs and an existing web server", ISO],
    ["bare metal behind a proxy", PROXIED],
    ["bare metal without DHCP", withoutOpnsense("proxy-bare-metal", { dhcp: "none" })],
    ["a single node", BIOS],
  ])("installs %s", async (_name, site) => {
    const hand = await ByHand.prepare(site);
    await hand.install();
    for (const { name, role, fqdn, ip } of site.nodes) {
      expect(hand.lab.machines.get(name)).toMatchObject({ role, hostname: fqdn, ip, installs: 1 });
    }
    const names = hand.lab.cluster().nodes.map(({ metadata }) => metadata.name);
    expect(names.sort()).toEqual(site.nodes.slice(1).map(({ fqdn }) => fqdn));
    expect(hand.lab.proxyLog.length > 0).toBe(site.site.proxy !== undefined);
  });

  test("leads through OPNsense only as far as its rules permit", async () => {
    const site = sample("single-node", { dns: "external", dhcp: "external", opnsense: { interface: "opt1" } });
    const hand = await ByHand.prepare(site);
    const { opnsense } = hand.lab;
    await hand.bootAll();
    await stalls(hand, "node-0", "ignition", /22623: no such address/);

    const vip = { interface: "opt1", mode: "ipalias", network: `${site.apiVip}/32` };
    await save(opnsense, "interfaces/vip_settings/add_item", { vip });
    await opnsense.call("POST", "interfaces/vip_settings/reconfigure");
    await stalls(hand, "node-0", "ignition", /22623: connection refused/);

    const add = (noun: string, fields: object) => save(opnsense, `haproxy/settings/add_${noun}`, { [noun]: fields });
    for (const { name, port, members } of listPools(site)) {
      const server = await add("server", { name, address: members[0].ip, port: `${port}` });
      const defaultBackend = await add("backend", { name, mode: "tcp", linkedServers: server });
      await add("frontend", { name: `${name}-in`, mode: "tcp", bind: `${site.apiVip}:${port}`, defaultBackend });
    }
    await save(opnsense, "haproxy/settings/set", { haproxy: { general: { enabled: "1" } } });
    await opnsense.call("POST", "haproxy/service/reconfigure");
    await stalls(hand, "node-0", "ignition", /22623: blocked by the firewall/);

    await save(opnsense, "firewall/filter/add_rule", { rule: { interface: "opt1", action: "pass" } });
    await opnsense.call("POST", "firewall/filter/apply");
    await eventually(() => expect(hand.lab.cluster().bootstrapComplete).toBe(true));
  });

  test("installs to the system disk of a VM with a data disk", async () => {
    const site = withoutOpnsense("single-node", { bootstrap: { dataDisksGiB: [9] } });
    const hand = await ByHand.prepare(site);
    await hand.boot("bootstrap", { scsi1: "local-lvm:9" });
    await eventually(() => expect(hand.lab.machines.get("bootstrap")).toMatchObject({ stage: "running", installs: 1 }));
    expect(hand.lab.proxmox.vms.get(site.nodes[0].vm!.id)!.disks.get("scsi1")!.installed).toBeUndefined();
  });

  test("is not needed again after a power cycle", async () => {
    const hand = await ByHand.prepare(BIOS);
    await hand.install();
    await hand.lab.cluster().powerOff();
    expect(hand.lab.proxmox.vms.get(BIOS.masters[0].vm!.id)?.running).toBe(false);
    await expect(hand.kube("/version")).rejects.toThrow();
    hand.put("boot.ipxe", "gone");
    hand.lab.clock.advance(3 * 86_400_000);
    await hand.lab.cluster().powerOn();
    await eventually(async () => expect((await hand.kube("/version")).status).toBe(200));
    expect(hand.lab.machines.get("node-0").installs).toBe(1);
  });
});

describe("one wrong link stalls a node", () => {
  test.each([
    [BIOS, { net0: `virtio=${BIOS.nodes[0].mac},bridge=vmbr0,tag=7` }, "firmware", /no machine network/],
    [BIOS, { net0: "virtio=02:00:00:00:00:01,bridge=vmbr0" }, "firmware", /no DHCP offer/],
    [BIOS, { boot: "order=scsi0" }, "firmware", /no bootable device/],
    [BIOS, { boot: "order=net0;scsi0" }, "firmware", /again and again/],
    [BIOS, { cpu: "x86-64-v2-AES" }, "live", /does not support x86-64-v3/],
    [BIOS, { memory: "1024" }, "live", /out of memory/],
    [BIOS, { scsi0: undefined, virtio0: "local-lvm:9", boot: "order=virtio0;net0" }, "live", /no disk \/dev\/sda/],
    [BIOS, { scsi1: "local-lvm:9" }, "firmware", /again and again/],
    [UEFI, { rng0: undefined }, "firmware", /RNG/],
    [UEFI, { efidisk0: "local-lvm:1,pre-enrolled-keys=1" }, "firmware", /Secure Boot/],
  ])("in the VM (%#)", async (site, changes, stage, reason) => {
    const hand = await ByHand.prepare(site);
    await hand.boot("bootstrap", changes);
    await stalls(hand, "bootstrap", stage, reason);
  });

  const script = scriptPath(UEFI.nodes[0].mac);
  test.each([
    ["boot.ipxe", "hexhyp", "hex", "firmware", /HTTP 404/],
    [script, /^boot$/m, "", "firmware", /without booting/],
    [script, "initrd=main ", "", "live", /Kernel panic/],
    [script, "live.rootfs_url", "inst.image_url", "live", /no coreos.live.rootfs_url/],
    [script, "bootstrap.ign", "absent.ign", "live", /HTTP 404/],
    ["images/rootfs", "scos", "SCOS", "live", /rootfs does not match/],
    ["bootstrap.ign", "core", "root", "ignition", /hash verification failed/],
    ["nodes/bootstrap.ign", "3.2.0", "2.2.0", "ignition", /unsupported config version/],
  ])("in %s: %s", async (path, from, to, stage, reason) => {
    const hand = await ByHand.prepare(UEFI);
    hand.edit(path, from, to);
    await hand.boot("bootstrap");
    await stalls(hand, "bootstrap", stage, reason);
  });

  test("a boot ISO whose script is not served yet, until it is", async () => {
    const hand = await ByHand.prepare(ISO);
    const path = scriptPath(ISO.nodes[0].mac);
    hand.edit(path, "images/kernel", "images/absent");
    await hand.boot("bootstrap");
    await stalls(hand, "bootstrap", "firmware", /absent: HTTP 404/);
    hand.edit(path, "images/absent", "images/kernel");
    await eventually(() => expect(hand.lab.machines.get("bootstrap").installs).toBe(1));
  });

  test("boot images of another release", async () => {
    const hand = await ByHand.prepare(BIOS);
    for (const kind of ["kernel", "initramfs", "rootfs"] as const) {
      hand.put(`images/${kind}`, bootImage(buildOf("4.18.0-okd-scos.1"), kind));
    }
    await hand.boot("bootstrap");
    await stalls(hand, "bootstrap", "pull", /not the boot image/);
  });

  test("DHCP that does not tell iPXE from the firmware", async () => {
    const hand = await ByHand.prepare(UEFI);
    await hand.lab.world.services.external.dhcp.start(renderDnsmasqDhcp(UEFI).replace(",77,iPXE", ",77,other"));
    await hand.boot("bootstrap");
    await stalls(hand, "bootstrap", "firmware", /loops/);
  });

  test("no api-int in DNS, until the record is there", async () => {
    const hand = await ByHand.prepare(BIOS);
    const { dns } = hand.lab.world.services.external;
    await dns.start(renderUnbound(BIOS).replace("api-int", "api-other"));
    await hand.bootAll();
    await stalls(hand, "node-0", "ignition", /lookup api-int/);
    await dns.start(renderUnbound(BIOS));
    await eventually(() => expect(hand.lab.cluster().installed).toBe(true));
  });

  test("a pointer from another run of the installer", async () => {
    const hand = await ByHand.prepare(BIOS);
    await hand.boot("bootstrap");
    await eventually(() => expect(hand.lab.machines.get("bootstrap").stage).toBe("running"));
    const again = new ByHand(hand.lab);
    await again.generate();
    again.publish();
    await hand.boot("node-0");
    await stalls(hand, "node-0", "ignition", /unknown authority/);
  });

  test("a worker waits for the control plane, and then for an approver", async () => {
    const hand = await ByHand.prepare(withoutOpnsense("opnsense-3x2"));
    const cluster = hand.lab.cluster();
    cluster.hold("bootstrap");
    await hand.bootAll();
    await eventually(() => expect(cluster.nodes).toHaveLength(3));
    await stalls(hand, "worker-0", "ignition", /config\/worker: HTTP 500/);
    cluster.release("bootstrap");
    await stalls(hand, "worker-0", "client-csr", /pending/);
    expect(cluster.installed).toBe(false);
  });

  test.each([
    ["expired-ignition", BIOS, "bootstrap", "pull", /current time is after/],
    ["clock-skew", BIOS, "bootstrap", "pull", /current time is before/],
    ["old-cpu", BIOS, "bootstrap", "live", /CPU does not support/],
    ["corrupt-rootfs", BIOS, "bootstrap", "live", /rootfs does not match/],
    ["mcs-port-closed", BIOS, "node-0", "ignition", /22623: connection refused/],
    ["csr-unissued", BIOS, "node-0", "client-csr", /approved but not issued/],
  ])("the fault %s", async (fault, site, name, stage, reason) => {
    const hand = await ByHand.prepare(site, { faults: [fault] });
    await hand.bootAll();
    await stalls(hand, name, stage, reason);
  });

  test.each([
    ["quay.io/okd", ["mirror-untrusted"], /unknown authority/],
    ["quay.io/openshift/okd", [], /pull from quay.io\/okd\/scos-release: lookup quay.io/],
    ["quay.io/okd/scos-release", [], /pull from quay.io\/okd\/scos-content: lookup quay.io/],
  ])("no Internet, and a mirror of %s with the faults %j", async (source, faults, reason) => {
    const imageDigestSources = [{ source, mirrors: ["mirror.example.com:8443/okd"] }];
    const hand = await ByHand.prepare(withoutOpnsense("single-node", { imageDigestSources }), { faults });
    hand.lab.world.services.outsideDns = false;
    await hand.boot("bootstrap");
    await stalls(hand, "bootstrap", "pull", reason);
  });

  test("a proxy that lets the registry through, and not its layers", async () => {
    const hand = await ByHand.prepare(PROXIED);
    hand.lab.world.endpoints.allowedHosts = ["quay.io"];
    await hand.boot("bootstrap");
    await stalls(hand, "bootstrap", "pull", /cdn01.quay.io\S+ HTTP 403/);
  });

  test("a proxy that has gone down", async () => {
    const hand = await ByHand.prepare(PROXIED);
    const { network } = hand.lab.world;
    network.overrides.set(`${network.register("proxy.example.com")}:3128`, "connection refused");
    await hand.boot("bootstrap");
    await stalls(hand, "bootstrap", "pull", /proxy.example.com:3128: connection refused/);
  });
});
