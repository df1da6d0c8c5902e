/** The checks must notice each kind of harm, or the sequences would prove nothing. */
import type { Volume } from "../../lab/proxmox";
import { checkSite, resolveSite } from "../../model/site/check";
import { type Edit, between, edited } from "../review/support";
import { type Draft, sample } from "../support/sites";
import { Dice } from "./dice";
import { describeEdits, drawEdited } from "./edits";
import type { Disk } from "./holdings";
import { type Deploy, checkDisks, checkForecast, checkForeignObjects, checkReview } from "./properties";
import { address, drawFirstSite } from "./sites";

const SITE = {
  ...sample("single-node"),
  workers: { nodes: { a: { ip: address(21), dataDisksGiB: [20, 30] }, b: { ip: address(22) } } },
};
const DISKS = ["node-0 0", "a 0", "a 1", "a 2", "b 0", "stranger 0"].map((name): Disk => {
  const [vm, position] = name.split(" ");
  return { vm: `${vm}.solo.example.com`, position: Number(position), volume: {} as Volume, content: name };
});
const RECORD = ["OPNsense's unbound.host 1", `{"server":"${address(22)}"}`] as const;

/** A deploy of that edit, after which the named disks are new ones, and the record is gone. */
function losing(names: readonly string[], edit: Edit = () => undefined): Deploy {
  const disks = DISKS.map((disk) => (names.includes(String(disk.content)) ? { ...disk, volume: {} as Volume } : disk));
  return {
    old: resolveSite(SITE),
    fresh: resolveSite(edited(SITE, edit)),
    before: { disks: DISKS, objects: new Map([RECORD]) },
    after: { disks, objects: new Map() },
  };
}

const set = (name: string, settings: object) => (site: Draft) => Object.assign(site.workers.nodes[name], settings);
const reinstall: Edit = (site) => Object.assign(site, { installAttempt: 2, allowDestroy: true });

test.each<[string, Edit, string[]]>([
  ["no edit", () => undefined, []],
  ["a raised generation", set("a", { generation: 2 }), ["a 0", "a 1", "a 2"]],
  ["a removed node", (site) => delete site.workers.nodes.a, ["a 0", "a 1", "a 2"]],
  ["another address for a node with data", set("a", { ip: address(30) }), []],
  ["another address for a node without", set("b", { ip: address(30) }), ["b 0"]],
  ["the last disk's removal", set("a", { dataDisksGiB: [20] }), ["a 2"]],
  ["the first disk's removal", set("a", { dataDisksGiB: [30] }), []],
  ["a reinstall", reinstall, ["node-0 0", "b 0"]],
  ["another cluster's file", (site) => Object.assign(site, { name: "dev", allowDestroy: true }), []],
])("%s gives up just its own disks", (_, edit, given) => {
  const names = DISKS.map(({ content }) => String(content));
  expect(names.filter((name) => checkDisks(losing([name], edit)).length === 0)).toEqual(given);
});

test("a disk that is written over counts as lost", () => {
  const deploy = losing([]);
  const disks = DISKS.map((disk, index) => (index === 0 ? { ...disk, content: "another system" } : disk));
  expect(checkDisks({ ...deploy, after: { ...deploy.after, disks } })).toHaveLength(1);
});

test("a moved disk is kept only if its own data was copied", () => {
  const deploy = losing([]);
  const lostIn = (move: (disk: Disk) => Partial<Disk>) =>
    checkDisks({ ...deploy, after: { ...deploy.after, disks: DISKS.map((disk) => ({ ...disk, ...move(disk) })) } });
  const copy = (copyOf: Volume) => ({ copyOf }) as Volume;
  expect(lostIn(({ volume }) => ({ volume: copy(copy(volume)) }))).toEqual([]);
  expect(lostIn(() => ({ volume: copy({} as Volume) }))).toHaveLength(DISKS.length);
  expect(lostIn(({ vm }) => ({ vm: `other-${vm}` }))).toHaveLength(DISKS.length);
});

test("only a state's own objects may change", () => {
  expect(checkForeignObjects(losing([]), new Set())).toHaveLength(1);
  expect(checkForeignObjects(losing([]), new Set([RECORD[0]]))).toEqual([]);
});

test("a review must name each lost disk and entry, and foresee refusals truly", () => {
  const review = (edit: Edit) => between(SITE, edited(SITE, edit));
  const [unplugs, moves] = [set("a", { dataDisksGiB: [20] }), set("a", { ip: address(30) })].map(review);
  expect(checkReview(losing(["a 1", "a 2", "b 0"]), unplugs, "it")).toEqual([
    "the review of it did not name the disk scsi1 of a.solo.example.com",
    "the review of it did not name the disk scsi0 of b.solo.example.com",
    `the review of it did not name ${RECORD.join(" ")}`,
  ]);
  const errors = [undefined, "[data-disks]"];
  expect([unplugs, moves].map((report) => errors.map((error) => checkForecast(report, error).length))).toEqual([
    [0, 1],
    [1, 0],
  ]);
});

test("the seed decides the edits, and each gives another valid site", () => {
  const walk = (seed: string): string[] => {
    const dice = new Dice(seed);
    let site = drawFirstSite(dice);
    return Array.from({ length: 20 }, () => {
      const before = site;
      site = drawEdited(site, [], dice);
      expect(checkSite(site).topology).toBeDefined();
      return describeEdits(before, site).join();
    });
  };
  const steps = walk("a");
  expect(steps).toEqual(walk("a"));
  expect(steps).not.toEqual(walk("b"));
  expect(steps).not.toContain("");
});
