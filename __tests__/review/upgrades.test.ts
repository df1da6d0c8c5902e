import { sample } from "../support/sites";
import { reviewEdit } from "./support";

const NEXT = "4.20.0-okd-scos.10";
const managed = (name = "opnsense-3x2") => ({ ...sample(name), manageCluster: true });

test("a new release of a managed cluster is one disruptive upgrade, with what users will notice", () => {
  const { risk, changes } = reviewEdit((site) => (site.release = NEXT), managed());
  expect(risk).toBe("disruptive");
  expect(changes.map(({ summary }) => summary)).toEqual([
    expect.stringMatching(/^upgrades the cluster \S+\.\S+ to 4.20/),
  ]);
  expect(changes[0].details.join(" ")).toMatch(/runs 4.19.0-okd-scos.15.*backup.*drained and restarted.*one replica/);
});

test("a single node's upgrade is an outage", () => {
  const { changes } = reviewEdit((site) => (site.release = "4.21.0-okd-scos.1"), managed("single-node"));
  expect(changes[0].details.join(" ")).toContain("all workloads are down");
});

test("manageCluster with a new release is an upgrade, and without one says that it may be", () => {
  expect(reviewEdit((site) => Object.assign(site, { manageCluster: true, release: NEXT })).risk).toBe("disruptive");
  const { changes } = reviewEdit((site) => (site.manageCluster = true));
  expect(changes.flatMap(({ details }) => details)).toContain("If it runs an older release, the deploy upgrades it.");
});

test("a step that the plan will refuse is foretold, unless it is forced", () => {
  const release = "4.21.0-okd-scos.1";
  const notes = (upgrade: object) => reviewEdit((site) => Object.assign(site, { release, upgrade }), managed()).notes;
  expect(notes({})).toEqual([expect.stringMatching(/will refuse to go from 4.19.* cannot skip .* build of 4.20/)]);
  expect(notes({ force: release })).toEqual([expect.stringContaining("upgrade.force changes how deploys run")]);
});
