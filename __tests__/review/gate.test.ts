/** What a merge gate relies on: the risk of each kind of change, and words that are true. */
import type { Report } from "../../review/report";
import * as hosting from "../../systems/boot-host/attributes";
import * as install from "../../systems/okd/attributes";
import * as opnsense from "../../systems/opnsense/attributes";
import { type Draft, sample, withWorkers } from "../support/sites";
import { type Edit, between, edited, lines, resource, reviewEdit, reviewPlan } from "./support";

const set =
  (path: string, value: unknown): Edit =>
  (site) => {
    const keys = path.split(".");
    keys.slice(0, -1).reduce((map, key) => (map[key] ??= {}), site)[keys.at(-1)!] = value;
  };
const worker = (settings: object, index = 0): Edit =>
  set(`workers.nodes.worker-${index}`, { ip: `192.168.50.2${index + 1}`, ...settings });
const details = ({ changes }: Report) => changes.flatMap((change) => change.details);
const PIN = Array(32).fill("AB").join(":");

test.each<[string, unknown]>([
  ["proxmox.vlan", 20],
  ["proxmox.bridge", "vmbr1"],
  ["opnsense.interface", "opt1"],
  ["loadBalancer", "external"],
  ["dns", "external"],
  ["dhcp", "none"],
  ["network.gateway", "192.168.50.254"],
  ["network.dnsServers", ["192.168.50.53"]],
])("%s: %j cuts the cluster off", (key, value) => {
  const report = reviewEdit(set(key, value));
  expect(report.risk).toBe("destructive");
  expect(details(report)).toContainEqual(expect.stringContaining("cut off"));
});

test.each<[string, unknown]>([
  ["network.ingressVip", undefined],
  ["network.apiVip", "192.168.50.9"],
  ["dhcp", "kea"],
  ["network.dnsServers", ["192.168.50.1", "192.168.50.53"]],
])("%s: %j only interrupts it", (key, value) => expect(reviewEdit(set(key, value)).risk).toBe("disruptive"));

test.each<[string, unknown, unknown]>([
  ["allowDestroy", false, true],
  ["allowDestroy", false, "prod02.okd.core.eu-north.local"],
  ["allowDestroy", false, "other.example.com"],
  ["proxmox.insecure", false, true],
  ["opnsense.insecure", false, true],
  ["opnsense.adopt", false, true],
  ["opnsense.fingerprint", PIN, undefined],
  ["opnsense.caFile", "ca.pem", undefined],
  ["skipChecks", [], ["cpu-type"]],
])("%s from %j to %j loosens a safeguard, and the way back does not", (key, safe, loose) => {
  const [tight, loosened] = [safe, loose].map((value) => edited(sample(), set(key, value)));
  const report = between(tight, loosened);
  expect(report.risk).toBe("disruptive");
  expect(details(report)[0]).toContain(key);
  expect(between(loosened, tight).risk).toBe("low");
});

test.each([
  ["opnsense", "OPNsense: 192.168.50.1:8443"],
  ["proxmox", "Proxmox: 192.168.50.2:8006"],
])("another endpoint for %s is one disruptive change", (key, old) => {
  expect(lines(reviewEdit(set(`${key}.endpoint`, "https://192.168.50.3:8443")))).toEqual([
    `disruptive: changes the endpoint of ${old} → 192.168.50.3:8443`,
  ]);
});

test("a warning of validate appears when it is new", () => {
  const small = edited(sample(), worker({ memoryMiB: 4096 }));
  const warning = expect.stringMatching(/^validate warns: workers.nodes.worker-0.memoryMiB: .*\[node-size\]/);
  expect(between(sample(), small).notes).toEqual([warning]);
  expect(between(undefined, small).notes).toEqual([expect.stringContaining("[domain-local]"), warning]);
  expect(reviewEdit(worker({ cores: 8 }, 1), small).notes).toEqual([]);
});

describe("a node's generation", () => {
  const disks = { dataDisksGiB: [100, 50] };
  const base = edited(sample(), worker({ ...disks, generation: 2 }));
  const refusals = (...edits: Edit[]) =>
    between(base, edited(base, ...edits)).notes.map((note) => note.replace(/.* will refuse /, ""));

  test("destroys the VM and every disk when it is raised", () => {
    const report = reviewEdit(worker({ ...disks, generation: 3 }), base);
    expect(lines(report)).toEqual([
      "destructive: replaces worker-0 at 192.168.50.21, with an empty machine: generation 2 → 3",
    ]);
    expect(details(report)).toEqual([
      "Its data disk scsi1 (100 GiB) is deleted.",
      "Its data disk scsi2 (50 GiB) is deleted.",
      "Its VM is deleted, with its system disk (120 GiB).",
    ]);
    expect(report.notes).toEqual([]);
    expect(reviewEdit(worker({ generation: 2 })).risk).toBe("disruptive");
  });

  test.each<[object, string]>([
    [{ ip: "192.168.50.29" }, "to wipe worker-0 and its data disks, unless its generation is raised to 3."],
    [{ vmId: 555 }, "to wipe worker-0 and its data disks, unless its generation is raised to 3."],
    [
      { dataDisksGiB: [50] },
      "to remove a data disk of worker-0 that is not its last, unless its generation is raised to 3.",
    ],
  ])("is the consent to %j", (change, refusal) => {
    expect(refusals(worker({ ...disks, generation: 2, ...change }))).toEqual([refusal]);
    expect(refusals(worker({ ...disks, generation: 3, ...change }))).toEqual([]);
  });

  test("cannot be lowered, and a reinstall needs it too", () => {
    expect(refusals(worker(disks))).toEqual(["to lower the generation of worker-0. Keep it at 2."]);
    expect(refusals(set("installAttempt", 2), set("allowDestroy", true))).toEqual([
      expect.stringContaining("to wipe worker-0"),
    ]);
  });

  test("does not unlock a trade of addresses or the last router", () => {
    expect(refusals(worker({ generation: 3, ip: "192.168.50.22" }), worker({ ip: "192.168.50.21" }, 1))).toEqual([
      expect.stringContaining("to give worker-0 192.168.50.22 while worker-1 holds it"),
      expect.stringContaining("to give worker-1 192.168.50.21 while worker-0 holds it"),
      expect.stringContaining("to replace worker-0, worker-1 in one deploy"),
    ]);
    expect(refusals(worker({ ...disks, generation: 3 }), worker({ generation: 2 }, 1))).toEqual([]);
    expect(refusals(worker({ generation: 3 }), (site) => delete site.workers.nodes["worker-1"])).toContainEqual(
      expect.stringContaining("the last worker that can run a router"),
    );
  });

  test("cannot rebuild a cluster's only worker, or nine at once", () => {
    const raiseAll: Edit = ({ workers: { nodes } }) =>
      Object.keys(nodes).forEach((name) => (nodes[name] = { ip: nodes[name], generation: 2 }));
    expect([1, 8, 9].map((count) => reviewEdit(raiseAll, withWorkers(count)).notes)).toEqual([
      [expect.stringContaining("can run a router, unless the control plane is schedulable")],
      [],
      [expect.stringContaining("more than 8 running workers")],
    ]);
  });

  test("is not needed for another cluster, which allowDestroy must name", () => {
    const domain = "prod02.okd.core.eu-north.local";
    expect(refusals(set("name", "dev"), set("allowDestroy", true))).toEqual([
      `this, unless the site sets allowDestroy: ${domain}.`,
    ]);
    expect(refusals(set("name", "dev"), set("allowDestroy", domain))).toEqual([]);
  });
});

describe("a hook", () => {
  const hook = (command: string, cluster = "a") => ({ triggers_replace: { command, cluster } });
  const planned = (actions: string, before: Draft, after: Draft) =>
    reviewPlan([resource("terraform_data.h", actions, { before, after })]);

  test.each([
    ["runs the new hook terraform_data.h", "create", null],
    ["runs the changed hook terraform_data.h", "delete create", hook("true")],
    ["runs the hook terraform_data.h again", "delete create", hook("cd a\noc apply -k .", "b")],
  ])("%s", (summary, actions, before) => {
    expect(planned(actions, before, hook("cd a\noc apply -k .")).changes).toMatchObject([
      { risk: "disruptive", summary, details: ["command: cd a", "then: oc apply -k ."] },
    ]);
  });

  test("runs nothing when it is removed", () => {
    expect(lines(planned("delete", hook("true"), null))).toEqual(["low: removes terraform_data.h"]);
  });

  test("keeps a typed secret out of the report, and cannot hide a command in one", () => {
    const command = 'oc login -u a -p hunter2; API_TOKEN=hunter2 ./seed --password "$(./other)"';
    expect(details(planned("create", null, hook(command)))).toEqual([
      'command: oc login -u a -p (hidden); API_TOKEN=(hidden) ./seed --password "$(./other)"',
    ]);
  });

  test("may be a provisioner of any resource, also in a module", () => {
    const provisioners = [{ type: "local-exec", expressions: { command: { constant_value: "./seed" } } }];
    const module = { resources: [{ address: "aws_vpc.a", provisioners }] };
    const report = reviewPlan([resource('module.m["x"].aws_vpc.a[0]', "create", { after: {} })], {
      configuration: { root_module: { module_calls: { m: { module } } } },
    });
    expect(report.changes).toMatchObject([{ risk: "disruptive", details: ["command: ./seed"] }]);
  });
});

describe("the words", () => {
  test("a VM that was found off is powered on", () => {
    const [off, on] = [false, true].map((started) => ({ name: "nas", disk: [], started }));
    const address = "proxmox_virtual_environment_vm.nas";
    const report = reviewPlan([resource(address, "update", { before: off, after: on })], {
      resource_drift: [resource(address, "update", { before: on, after: off })],
    });
    expect(lines(report)).toEqual([`low drift: powers on the VM nas (${address})`]);
  });

  test("only cores and memory resize a node", () => {
    expect(lines(reviewEdit(worker({ firmware: "uefi" })))[0]).toMatch(/^disruptive: changes the firmware of worker-0/);
    expect(lines(reviewEdit(set("proxmox.cpuType", "x86-64-v3"))).join()).not.toContain("resizes");
  });

  test("no attribute of the bundled provider shows by its own name", () => {
    const declarations = Object.values<Draft>({ ...hosting, ...install, ...opnsense }).filter((each) => each.version);
    const summaries = declarations.flatMap(({ type, attributes }) =>
      Object.keys(attributes).flatMap((name) => {
        const [before, after] = ["a", "b"].map((value) => ({ [name]: value }));
        return lines(reviewPlan([resource(`${type}.x`, "update", { before, after })]));
      }),
    );
    expect(summaries.length).toBeGreaterThan(100);
    expect(summaries.filter((line) => line.replace(/okdsite_\w+\.x/, "").includes("_"))).toEqual([]);
  });
});
