import { resolveSite } from "../../model/site/check";
import { renderDiagram } from "../../review/diagram";
import { pictureOfSite } from "../../review/picture";
import { INFRA_TAINT, withInfraPool } from "../support/pools";
import { sample } from "../support/sites";
import { type Edit, lines, reviewEdit } from "./support";

const idle = () => withInfraPool({ ingress: false });

test.each<[string, Edit]>([
  ["low: configures worker-0, worker-1: adds the label a=b", (site) => (site.workers.labels = { a: "b" })],
  [`low: configures infra-0, infra-1: removes the taint ${INFRA_TAINT}`, (site) => delete site.pools.infra.taints],
  [
    "disruptive: configures infra-0, infra-1: adds the taint a:NoExecute",
    (site) => site.pools.infra.taints.push("a:NoExecute"),
  ],
  [
    `low: configures infra-1: pool infra → workers, removes the taint ${INFRA_TAINT}`,
    (site) => {
      site.workers.nodes["infra-1"] = site.pools.infra.nodes["infra-1"];
      delete site.pools.infra.nodes["infra-1"];
    },
  ],
])("%s", (line, edit) => {
  expect(lines(reviewEdit(edit, idle()))).toEqual([line]);
});

test("kernel arguments restart nodes only with manageCluster", () => {
  const edit: Edit = (site) => (site.workers.kernelArguments = ["nosmt"]);
  const unmanaged = reviewEdit(edit);
  expect(unmanaged.risk).toBe("low");
  expect(unmanaged.changes[0].details).toEqual(["The kernel arguments take effect at the next restart."]);
  expect(lines(reviewEdit(edit, { ...sample(), manageCluster: true })).slice(0, 2)).toEqual([
    "disruptive: restarts worker-0, then worker-1, one at a time, behind the health gate",
    "low: configures worker-0, worker-1: kernel arguments +nosmt",
  ]);
});

test("a restart of the only router's node says that the routes are down", () => {
  const base = { ...withInfraPool({ nodes: { "infra-0": "192.168.50.31" } }), manageCluster: true };
  const { changes } = reviewEdit((site) => (site.pools.infra.kernelArguments = ["nosmt"]), base);
  expect(changes[0].details[0]).toMatch(/^infra-0 runs the only router/);
});

test("a move of the routers is disruptive, and the owner of a load balancer is told to widen it first", () => {
  const report = reviewEdit((site) => (site.pools.infra.ingress = true), { ...idle(), loadBalancer: "external" });
  expect(lines(report)).toEqual(["disruptive: moves the routers to infra-0, infra-1"]);
  expect(report.notes.join()).toContain(
    "Before you deploy, make sure that the pools of ports 80 and 443 include infra-0",
  );
});

test("two site files foretell that the routers would lose their last node", () => {
  expect(reviewEdit((site) => delete site.pools, withInfraPool()).notes.join()).toContain(
    "the last worker that can run a router",
  );
  expect(reviewEdit((site) => (site.workers.taints = ["a:NoSchedule"])).notes.join()).toContain(
    "only workers with a taint",
  );
});

test("both diagrams name a node's pool", () => {
  const ofSite = renderDiagram(pictureOfSite(resolveSite(withInfraPool()), false));
  const ofChange = reviewEdit((site) => (site.workers.cores = 8), withInfraPool()).diagram;
  for (const diagram of [ofSite, ofChange]) {
    expect(diagram).toContain('n3["infra-0<br>192.168.50.31<br>pool infra"]');
    expect(diagram).toContain("p1 --> n3 & n4\n");
  }
});
