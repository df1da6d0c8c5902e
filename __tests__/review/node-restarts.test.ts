import { listPendingChanges } from "../../systems/proxmox/pending";
import { type Draft, sample } from "../support/sites";
import { type Edit, between, edited, reviewEdit } from "./support";

const manage: Edit = (site) => (site.manageCluster = true);
const managed = (name?: string) => edited(sample(name), manage);
const growMasters: Edit = (site) => (site.controlPlane.memoryMiB = 32_768);
const restarts = (edit: Edit, base: Draft) =>
  reviewEdit(edit, base).changes.filter(({ kind }) => kind === "restart nodes");

test("a resize names the nodes that restart, in order, and what users notice", () => {
  const resize: Edit = (site) => {
    growMasters(site);
    site.workers.nodes["worker-1"] = { ip: "192.168.50.22", cores: 8 };
    site.workers.nodes["worker-0"] = { ip: "192.168.50.21", cores: 8, generation: 2 };
  };
  expect(restarts(resize, managed())).toMatchObject([
    {
      risk: "disruptive",
      summary: "restarts master-0, then master-1, then master-2, then worker-1, one at a time, behind the health gate",
      details: expect.arrayContaining([
        expect.stringContaining("The API stays up"),
        expect.stringContaining("leaves HAProxy's pools"),
        "master-0: memoryMiB 16384 → 32768",
        "worker-1: cores 4 → 8",
      ]),
    },
  ]);
  expect(restarts(resize, sample())).toEqual([]);
  expect(restarts((site) => (site.workers.diskGiB = 200), managed())).toEqual([]);
});

test.each([
  ["single-node", /is the only node: the API, the console and every application are down/],
  ["external-services", /load balancer is not this site's/],
])("the restart of %s has its own words", (name, words) => {
  expect(restarts(growMasters, managed(name))[0].details.join("\n")).toMatch(words);
});

test("two site files cannot tell what waits when manageCluster is turned on, and say so", () => {
  expect(between(sample(), managed()).notes).toContainEqual(expect.stringMatching(/manageCluster.*Only a plan/));
});

test("a pending value that only differs in spelling is no change", () => {
  const options = [
    { key: "memory", value: "current=8192", pending: "8192" },
    { key: "cores", value: 4, delete: 1 },
    { key: "cpu", value: "host", pending: "x86-64-v3" },
    { key: "name", value: "worker-0" },
  ];
  expect(listPendingChanges(options)).toEqual(["cores 4 → 1", "cpu"]);
});
