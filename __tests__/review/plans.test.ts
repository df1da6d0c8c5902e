/** Plans written by hand, for what the lab does not produce. */
import { readPlan } from "../../review/plan";
import { lines, planOf, resource, reviewPlan } from "./support";

const zone = (records: unknown) => ({ domain: "example.com", records });
const vm = (more: object = {}) => ({ name: "nas", node_name: "pve", disk: [], ...more });
const NAS = "proxmox_virtual_environment_vm.nas";

describe("resources that are not ours", () => {
  test.each([
    ["low: adds aws_vpc.a", resource("aws_vpc.a", "create", { after: { cidr: "x" } })],
    ["low: changes aws_vpc.a: b", resource("aws_vpc.a", "update", { before: { a: 1, b: 1 }, after: { a: 1, b: 2 } })],
    ["disruptive: removes aws_vpc.a", resource("aws_vpc.a", "delete", { before: {} })],
    ["disruptive: replaces aws_vpc.a", resource("aws_vpc.a", "create delete", { before: {}, after: {} })],
    ["low: replaces terraform_data.a", resource("terraform_data.a", "delete create", { before: {}, after: {} })],
    ["low: stops managing aws_vpc.a", resource("aws_vpc.a", "forget", { before: {} })],
    ["none: reads data.http.a", resource("data.http.a", "read", { after: {} })],
    ["low: takes over aws_vpc.a, which already exists", resource("aws_vpc.a", "no-op", { importing: { id: "1" } })],
    [
      "none: renames aws_vpc.a to aws_vpc.b in the state",
      resource("aws_vpc.b", "no-op", {}, { previous_address: "aws_vpc.a" }),
    ],
    [
      "disruptive: removes the image a.iso (proxmox_download_file.a)",
      resource("proxmox_download_file.a", "delete", { before: { file_name: "a.iso" } }),
    ],
    [`destructive: removes an earlier copy of ${NAS}`, resource(NAS, "delete", { before: vm() }, { deposed: "0a" })],
    [
      `destructive: removes the VM nas (${NAS}): Proxmox host pve, cores none, memoryMiB none`,
      resource(NAS, "delete", { before: vm() }),
    ],
  ])("%s", (line, change) => expect(lines(reviewPlan([change]))).toEqual([line]));

  test("a VM or an image is listed beside other changes, though nothing that has words changes", () => {
    const ours = resource("okdsite_dns_zone.z", "create", { after: zone({}) });
    const report = reviewPlan([
      ours,
      resource("proxmox_download_file.a", "update", { before: { verify: true }, after: { verify: false } }),
      resource(NAS, "update", { before: vm(), after: vm(), after_unknown: { hook_script_file_id: true } }),
    ]);
    expect(lines(report).slice(1)).toEqual([
      `disruptive: changes ${NAS}: hook_script_file_id`,
      "low: changes proxmox_download_file.a: verify",
    ]);
    expect(report.fingerprint).not.toBe(reviewPlan([ours]).fingerprint);
  });

  test("opening an ephemeral one, on OpenTofu, is no change", () =>
    expect(reviewPlan([resource("ephemeral.vault_kv_secret_v2.a", "open")]).changes).toEqual([]));

  test("their drift is set apart when it is undone, and noted when it is not", () => {
    const drift = (address: string) => resource(address, "update", { before: { size: 1 }, after: { size: 2 } });
    const report = reviewPlan(
      [
        resource("aws_disk.a", "update", { before: { size: 2 }, after: { size: 1 } }),
        resource("aws_disk.b", "no-op", { before: { size: 2 }, after: { size: 2 } }),
      ],
      { resource_drift: [drift("aws_disk.a"), drift("aws_disk.b")] },
    );
    expect(lines(report)).toEqual(["low drift: resets aws_disk.a: size"]);
    expect(report.notes).toEqual(["Changed outside Terraform, and left that way: aws_disk.b."]);
  });
});

test("one VM's drift and its intended change are two changes", () => {
  const sized = (cores: number, dedicated: number) => vm({ cpu: [{ cores }], memory: [{ dedicated }] });
  const report = reviewPlan([resource(NAS, "update", { before: sized(6, 1024), after: sized(4, 2048) })], {
    resource_drift: [resource(NAS, "update", { before: sized(4, 1024), after: sized(6, 1024) })],
  });
  expect(lines(report)).toEqual([
    `disruptive: resizes nas (${NAS}): memoryMiB 1024 → 2048`,
    `disruptive drift: undoes a change to the VM nas (${NAS}): cores 6 → 4`,
  ]);
});

test("the removal of a disk that was added by hand is drift", () => {
  const [plain, grown] = [vm(), vm({ disk: [{ interface: "scsi1", size: 9, datastore_id: "local" }] })];
  const report = reviewPlan([resource(NAS, "update", { before: grown, after: plain })], {
    resource_drift: [resource(NAS, "update", { before: plain, after: grown })],
  });
  expect(lines(report)).toEqual([
    `destructive drift: removes the data disk scsi1 of nas (${NAS}): GiB 9, datastore local`,
  ]);
});

test("an attribute without words of its own is named, and one that bpg/proxmox computes anew is not", () => {
  const before = vm({ cpu: [{ cores: 2, sockets: 1 }], ipv4_addresses: [["10.0.0.1"]], rng: null });
  const after = vm({ cpu: [{ cores: 2, sockets: 2 }], rng: [] });
  const report = reviewPlan([resource(NAS, "update", { before, after, after_unknown: { ipv4_addresses: true } })]);
  expect(lines(report)).toEqual([`disruptive: changes the VM nas (${NAS}): cpu`]);
});

test("a change that no part explains is still listed", () => {
  const [before, after] = ["pve", "pve2"].map((proxmox_node) => ({ name: "a", vm: { proxmox_node } }));
  expect(lines(reviewPlan([resource("okdsite_node.a", "update", { before, after })]))).toEqual([
    "low: changes okdsite_node.a: VM settings",
  ]);
});

test("records that are unknown as a whole are not taken for removed", () => {
  const change = { before: zone({ a: { ip: "10.0.0.1" } }), after: zone(undefined), after_unknown: { records: true } };
  expect(lines(reviewPlan([resource("okdsite_dns_zone.z", "update", change)]))).toEqual([
    "disruptive: changes okdsite_dns_zone.z: records",
  ]);
});

test("a VM that an interrupted deploy never made is no replacement of its node", () => {
  const node = { name: "m.example.com", role: "master", ip: "10.0.0.1", identity: { domain: "example.com" } };
  const report = reviewPlan([
    resource("okdsite_admission.m", "no-op", { before: node, after: node }),
    resource("proxmox_virtual_environment_vm.m", "create", { after: vm() }),
    resource("okdsite_node.m", "create", { after: node }),
  ]);
  expect(report.risk).toBe("low");
});

describe("secrets", () => {
  const withAddress = (ip: string) =>
    reviewPlan([
      resource("okdsite_dns_zone.z", "update", {
        before: zone({ a: { ip: "10.9.9.1" } }),
        after: zone({ a: { ip } }),
        before_sensitive: { records: { a: { ip: true } } },
        after_sensitive: { records: { a: { ip: true } } },
      }),
    ]);

  test("a sensitive value in a resource of ours is compared, but enters neither report nor fingerprint", () => {
    const report = withAddress("10.9.9.2");
    expect(lines(report)).toEqual([
      "disruptive: changes the DNS record a.example.com: address (sensitive) → (sensitive)",
    ]);
    expect(report).toEqual(withAddress("10.9.9.3"));
  });

  test.each([
    ["a sensitive map's keys", { after_sensitive: { records: true } }, {}],
    ["a resource that is sensitive as a whole", { after_sensitive: true }, {}],
    [
      "an unmarked copy of a sensitive variable",
      {},
      {
        variables: { v: { value: "hunter2" } },
        configuration: { root_module: { variables: { v: { sensitive: true } } } },
      },
    ],
    [
      "an unmarked copy of a sensitive output",
      {},
      { output_changes: { o: { after: "hunter2", after_sensitive: true } } },
    ],
    [
      "an unmarked copy of a data source's secret",
      {},
      {
        prior_state: {
          values: {
            root_module: { resources: [{ mode: "data", values: { a: ["hunter2"] }, sensitive_values: { a: [true] } }] },
          },
        },
      },
    ],
  ])("%s stay out", (_, marks, more) => {
    const after = zone({ hunter2: { ip: "10.0.0.1" } });
    const report = reviewPlan([resource("okdsite_dns_zone.z", "create", { after, ...marks })], more);
    expect(report.changes).toHaveLength(1);
    expect(JSON.stringify(report)).not.toContain("hunter2");
  });

  test("an unmarked copy of a sensitive value does not enter the fingerprint", () => {
    const [one, other] = ["hunter2", "hunter3"].map((secret) =>
      reviewPlan([resource("aws_db.a", "update", { before: {}, after: { url: `db?key=${secret}` } })], {
        output_changes: { o: { after: secret, after_sensitive: true } },
      }),
    );
    expect(one.fingerprint).toBe(other.fingerprint);
  });

  test("a URL loses its login and its query", () => {
    const after = { file_name: "a", url: "https://me:hunter2@example.com/a?scope=r,w&signature=hunter2" };
    const change = resource("proxmox_download_file.a", "delete create", { before: { file_name: "a" }, after });
    expect(lines(reviewPlan([change]))[0]).toMatch(/ → https:..\(hidden\)@example.com.a\?\(hidden\)$/);
  });

  test("a hosted file's content and a stranger's values are never shown, though they count in the fingerprint", () => {
    const reports = ["hunter2", "hunter3"].flatMap((secret) => [
      reviewPlan([resource("okdsite_boot_files.f", "create", { after: { files: { a: { content: secret } } } })]),
      reviewPlan([resource("aws_db.a", "update", { before: { env: {} }, after: { env: { [secret]: secret } } })]),
    ]);
    expect(JSON.stringify(reports)).not.toContain("hunter");
    expect(new Set(reports.map(({ fingerprint }) => fingerprint)).size).toBe(4);
  });
});

test("a partial plan and a plan of outputs alone say so", () => {
  expect(reviewPlan([], { complete: false, output_changes: { url: { actions: ["update"] } } }).notes).toEqual([
    expect.stringContaining("partial"),
    "Only outputs change: url.",
  ]);
});

test.each([
  ["is JSON, not a plan", null],
  ["is JSON, not a plan", [1]],
  ["is Terraform's state, not a plan", { version: 4, lineage: "a", resources: [] }],
  ["is Terraform's state, not a plan", { format_version: "1.0", values: {} }],
  ["is Terraform's configuration, not a plan", { resource: {} }],
  ["resource_changes.0.change is malformed", planOf([{ address: "a", type: "a" }])],
  ["newer format", planOf([], { format_version: "2.0" })],
  ["an action that is unknown", planOf([resource("a.b", "teleport")])],
  ["a plan that failed", planOf([], { errored: true })],
])("a file is refused: %s", (message, document) => expect(() => readPlan(document, "f")).toThrow(message));

test("a VM that the last deploy has moved is not called changed outside Terraform, and one that HA has moved is", () => {
  const notesWith = (declaredHost: string) => {
    const [moved, guard] = [vm({ node_name: "pve2" }), { vm: { address: NAS, proxmox_node: declaredHost } }];
    const kept = [
      resource(NAS, "no-op", { before: moved, after: moved }),
      resource("okdsite_vm_guard.nas", "no-op", { before: guard, after: guard }),
    ];
    return reviewPlan(kept, { resource_drift: [resource(NAS, "update", { before: vm(), after: moved })] }).notes;
  };
  expect(notesWith("pve2")).toEqual([]);
  expect(notesWith("pve")).toEqual([`Changed outside Terraform, and left that way: ${NAS}.`]);
});
