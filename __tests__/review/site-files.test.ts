import { resolveSite } from "../../model/site/check";
import { renderDiagram } from "../../review/diagram";
import { pictureOfSite } from "../../review/picture";
import { SAMPLES, sample } from "../support/sites";
import { type Edit, addWorker, between, edited, lines, reviewEdit } from "./support";

const worker =
  (settings: object): Edit =>
  (site) =>
    (site.workers.nodes["worker-0"] = { ip: "192.168.50.21", ...settings });
const withDisks = edited(sample(), worker({ dataDisksGiB: [100, 50] }));
const services = ({ restarts }: ReturnType<typeof reviewEdit>) => restarts.map(({ service }) => service);

test.each(SAMPLES)("%s does not differ from itself", (name) => {
  expect(between(sample(name), sample(name))).toMatchObject({ risk: "none", changes: [], restarts: [], notes: [] });
});

test.each<[string, Edit]>([
  ["low: adds worker-2 at 192.168.50.23: VM, DNS, lease, ingress pools, boot files", addWorker],
  [
    "disruptive: removes worker-1 at 192.168.50.22: VM, DNS, lease, ingress pools, boot files",
    (site) => delete site.workers.nodes["worker-1"],
  ],
  [
    "destructive: removes master-1, one of three etcd members: VM, DNS, lease, API pools, boot files",
    (site) => delete site.controlPlane.nodes["master-1"],
  ],
  [
    "destructive: replaces master-1, one of three etcd members, with an empty machine: address 192.168.50.12 → 192.168.50.19",
    (site) => (site.controlPlane.nodes["master-1"] = "192.168.50.19"),
  ],
  ["disruptive: changes the VM of worker-0: pciDevices none → a4000", worker({ pciDevices: ["a4000"] })],
  ["disruptive: resizes worker-0: cores 4 → 8", worker({ cores: 8 })],
  ["low: changes the system disk scsi0 of worker-0: GiB 120 → 200", worker({ diskGiB: 200 })],
  ["disruptive: migrates worker-0: Proxmox host pve → pve2", worker({ proxmoxNode: "pve2" })],
  [
    "disruptive: changes the guard against destruction: allowDestroy false → true",
    (site) => (site.allowDestroy = true),
  ],
  [
    "low: changes the cluster prod02.okd.core.eu-north.local: installConfig",
    (site) => (site.installConfig = { capabilities: { baselineCapabilitySet: "v4.16" } }),
  ],
])("%s", (line, edit) => {
  const report = reviewEdit(edit);
  expect(lines(report)).toEqual([line]);
  expect(report.risk).toBe(line.split(":")[0]);
});

test("a first data disk also makes the boot script name the system disk by its id", () => {
  expect(lines(reviewEdit(worker({ dataDisksGiB: [10] })))).toEqual([
    "low: adds the data disk scsi1 of worker-0: GiB 10, datastore local-lvm",
    "low: changes the file hosts/02-a6-ee-87-98-2b.ipxe: content",
  ]);
});

test.each<[string, Edit]>([
  ["dropped from the list", worker({ dataDisksGiB: [100] })],
  ["dropped from the front of the list", worker({ dataDisksGiB: [50] })],
  ["on a removed worker", (site) => delete site.workers.nodes["worker-0"]],
  ["on a replaced worker", worker({ dataDisksGiB: [100, 50], vmId: 555 })],
  ["on a worker that becomes physical", worker({ bareMetal: true, mac: "02:00:00:00:00:01", installDisk: "/dev/sdb" })],
])("a data disk %s is a destructive loss", (_, edit) => {
  const { risk, changes } = reviewEdit(edit, withDisks);
  expect(risk).toBe("destructive");
  expect(JSON.stringify(changes.filter((change) => change.risk === risk))).toContain("data disk scsi2");
});

test.each<[string, Edit]>([
  ["installAttempt 1 → 2", (site) => (site.installAttempt = 2)],
  ["domain prod02.okd.core.eu-north.local → prod03.okd.core.eu-north.local", (site) => (site.name = "prod03")],
  ["network.serviceCidr 172.30.0.0/16 → 172.31.0.0/16", (site) => (site.network.serviceCidr = "172.31.0.0/16")],
])("%s is a reinstall, which the guard would refuse", (cause, edit) => {
  const report = reviewEdit(edit);
  expect(lines(report)[0]).toBe(`destructive: reinstalls the cluster prod02.okd.core.eu-north.local: ${cause}`);
  expect(report.changes.filter(({ kind }) => kind === "replace node")).toHaveLength(5);
  expect(report.notes).toEqual([expect.stringContaining("allowDestroy")]);
});

test("a site that goes is destroyed, and the only etcd member is called that", () => {
  expect(lines(between(sample("single-node"), undefined)).slice(0, 2)).toEqual([
    "destructive: destroys the cluster solo.example.com",
    expect.stringMatching(/^destructive: removes node-0, the only etcd member/),
  ]);
});

test("a new release is no upgrade, and the review says so", () => {
  const { risk, changes } = reviewEdit((site) => (site.release = "4.20.0-okd-scos.10"));
  expect(risk).toBe("low");
  expect(changes[0].details).toEqual([expect.stringContaining("oc adm upgrade")]);
});

test("a physical node's disk is named before it is wiped", () => {
  const node = { ip: "100.98.254.30", mac: "02:00:00:aa:00:09", bareMetal: true, installDisk: "/dev/sdb" };
  const { changes } = reviewEdit((site) => (site.workers = { nodes: { metal: node } }), sample("proxy-bare-metal"));
  expect(changes.find(({ subject }) => subject === "metal")?.details).toEqual([expect.stringContaining("/dev/sdb")]);
});

test("the first worker leaves the routers' nodes in the ingress pools", () => {
  const base = sample("compact-kea-uefi");
  const report = reviewEdit((site) => (site.workers = { nodes: { w: "10.40.9.21" } }), base);
  expect(report.risk).toBe("low");
  expect(services(report)).toEqual(["Unbound", "Kea", "HAProxy"]);
});

test("only the services whose objects change restart", () => {
  expect(services(reviewEdit(worker({ cores: 8 })))).toEqual([]);
  expect(services(reviewEdit((site) => (site.opnsense.adopt = true)))).toEqual([]);
  expect(services(reviewEdit((site) => (site.dhcp = "kea")))).toEqual(["Dnsmasq", "Kea"]);
  expect(services(reviewEdit((site) => (site.network.apiVip = "192.168.50.9")))).toEqual([
    "Unbound",
    "HAProxy",
    "Packet filter",
  ]);
});

test("what changes no resource is noted: time limits, and services run by hand", () => {
  expect(reviewEdit((site) => (site.timeouts = { drainMinutes: 5 }))).toMatchObject({
    risk: "none",
    notes: ["timeouts.drainMinutes changes how deploys run: 10 → 5."],
  });
  const report = reviewEdit((site) => (site.workers.nodes.w = "192.168.7.44"), sample("external-services"));
  expect(lines(report)).toEqual(["low: adds w at 192.168.7.44: VM, boot ISO, boot files"]);
  expect(report.notes).toEqual([expect.stringContaining("own DNS"), expect.stringContaining("own load balancer")]);
});

test("a new image of the boot host is shown beside its new address", () => {
  const imageUrl = "https://other.example.com/x.qcow2";
  const { changes } = reviewEdit((site) => (site.bootHost = { ip: "192.168.50.4", imageUrl }));
  expect(changes.find(({ kind }) => kind === "replace host")?.details.join()).toContain(`→ ${imageUrl}`);
});

test("with external services and no DHCP, a moved ingress address is disruptive, and a new gateway is noted", () => {
  const report = reviewEdit(
    (site) => Object.assign(site.network, { ingressVip: "192.168.7.19", gateway: "192.168.7.3" }),
    sample("external-services"),
  );
  expect(lines(report)[0]).toBe(
    "disruptive: changes the cluster okd.home.example.com: ingress address 192.168.7.20 → 192.168.7.19",
  );
  expect(report.notes).toContain("Only new nodes follow network.gateway: 192.168.7.1 → 192.168.7.3.");
});

test("a proxy and a mirror are shown with their values", () => {
  const [line] = lines(
    reviewEdit((site) => {
      site.proxy = { httpsProxy: "http://proxy.example.com:3128" };
      site.imageDigestSources = [{ source: "quay.io/okd", mirrors: ["mirror.example.com/okd"] }];
    }),
  );
  expect(line).toMatch(/proxy none → .*proxy\.example\.com:3128.*imageDigestSources none → .*mirror\.example\.com/);
});

describe("the fingerprint", () => {
  const print = (edit: Edit, base?: unknown) => reviewEdit(edit, base).fingerprint;
  const add = (settings: object) => print((site) => (site.workers.nodes.w = { ip: "192.168.50.23", ...settings }));

  test("tells changes apart, also by values that the report does not show", () => {
    const prints = [
      print(() => undefined),
      add({}),
      add({ ip: "192.168.50.24" }),
      add({ vmId: 555 }),
      print((site) => (site.installConfig = { capabilities: { baselineCapabilitySet: "v4.16" } })),
      print((site) => (site.installConfig = { capabilities: { baselineCapabilitySet: "vCurrent" } })),
    ];
    expect(new Set(prints).size).toBe(prints.length);
  });

  test("survives an unrelated change that was merged first", () => {
    expect(print(addWorker, edited(sample(), worker({ cores: 8 })))).toBe(print(addWorker));
  });
});

describe("the diagram", () => {
  test.each(["opnsense-3x2", "compact-kea-uefi", "proxy-bare-metal"])("of %s is the one that render draws", (name) => {
    const drawn = renderDiagram(pictureOfSite(resolveSite(sample(name)), false));
    expect(between(sample(name), sample(name)).diagram).toBe(drawn);
  });

  test("marks what changes, and nothing else", () => {
    const { diagram } = reviewEdit((site) => {
      addWorker(site);
      worker({ cores: 8 })(site);
      delete site.workers.nodes["worker-1"];
      site.controlPlane.nodes["master-2"] = { ip: "192.168.50.13", proxmoxNode: "pve2" };
      site.network.ingressVip = "192.168.50.7";
    });
    expect([...diagram!.matchAll(/"(.*?)<br>.*:::(\w+)/g)].map(([, name, mark]) => `${name} ${mark}`)).toEqual([
      "VIP 192.168.50.7 changed",
      "http :80 changed",
      "worker-0 changed",
      "worker-1 removed",
      "worker-2 added",
      "master-2 changed",
    ]);
  });
});

test("a resource pool and HA are of low risk, and a pool that leaves the file keeps its VMs", () => {
  const pooled = edited(sample(), (site) => Object.assign(site.proxmox, { pool: "okd", ha: true }));
  const joined = between(sample(), pooled);
  expect(joined.risk).toBe("low");
  expect(lines(joined)).toEqual(
    expect.arrayContaining([
      "low: changes the VM of master-0: resource pool none → okd",
      "low: adds Proxmox HA for master-0.prod02.okd.core.eu-north.local",
    ]),
  );
  expect(between(pooled, sample()).notes).toEqual([expect.stringContaining("stay in their resource pool")]);
});

test("both diagrams show a VM's devices, its resource pool and HA", () => {
  const site = edited(sample("production"), (each) => (each.proxmox.ha = true));
  for (const diagram of [between(site, site).diagram, renderDiagram(pictureOfSite(resolveSite(site), false))])
    expect(diagram).toMatch(/"gpu-0<br>.*<br>PCI a4000<br>resource pool okd<br>HA requested"/);
});
