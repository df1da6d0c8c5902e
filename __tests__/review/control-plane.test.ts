import { type Draft, sample } from "../support/sites";
import { type Edit, between, edited, lines, reviewEdit } from "./support";

/** Null takes a node out. */
const masters =
  (changes: Record<string, Draft>): Edit =>
  ({ controlPlane: { nodes } }) => {
    for (const [name, change] of Object.entries(changes)) {
      const node = typeof nodes[name] === "string" ? { ip: nodes[name] } : nodes[name];
      if (change) nodes[name] = { ...node, ...change };
      else delete nodes[name];
    }
  };
const next = { generation: 2 };
const five = edited(sample(), masters({ "master-3": { ip: "192.168.50.15" }, "master-4": { ip: "192.168.50.16" } }));
const details = ({ changes }: ReturnType<typeof reviewEdit>) => changes.flatMap((change) => change.details);

test("a new generation is told with its steps, and needs no other consent", () => {
  const report = reviewEdit(masters({ "master-1": next }));
  expect(lines(report)).toEqual([
    "destructive: replaces master-1, one of three etcd members, with an empty machine: generation 1 → 2",
  ]);
  expect(details(report)).toEqual([
    "Its VM is deleted, with its system disk (120 GiB).",
    "The deploy backs up etcd, drains the node, and removes its member once the machine is off.",
    "The deploy ends when the new machine votes in etcd.",
    "Until then etcd cannot lose another member, and the API may pause for moments.",
  ]);
  expect(report.notes).toEqual([]);
});

test("growing to five and shrinking back need no consent, and say what etcd does", () => {
  const [grown, shrunk] = [between(sample(), five), between(five, sample())];
  expect(details(grown)).toContain("The deploy ends when the new machine votes in etcd.");
  expect(details(shrunk)).toContain("etcd is left with 3 members.");
  expect([...grown.notes, ...shrunk.notes]).toEqual([]);
});

test("an install and a reinstall promise no step in etcd", () => {
  for (const report of [between(undefined, sample()), reviewEdit((site) => (site.installAttempt = 2))])
    expect(details(report).join()).not.toContain("The deploy");
});

test.each<[string, Record<string, Draft>, Draft]>([
  ["master-0, master-1 out of the control plane together", { "master-0": next, "master-1": next }, sample()],
  ["master-0, master-4 out of the control plane together", { "master-0": next, "master-4": null }, five],
  ["master-1, unless its generation is raised to 2", { "master-1": { vmId: 555 } }, sample()],
  ["unless the site sets allowDestroy: true", { "master-1": null }, sample()],
  ["node-0, since etcd would lose its quorum", { "node-0": next }, sample("single-node")],
])("the plan will refuse %s", (refusal, changes, base) => {
  expect(reviewEdit(masters(changes), base).notes.filter((note) => note.includes("will refuse"))).toEqual([
    expect.stringContaining(refusal),
  ]);
});
