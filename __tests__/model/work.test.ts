/** How often the rules run, and on how many nodes: counted, since a clock would depend on the machine. */
import { App, TerraformStack } from "cdktf";
import { OkdSite } from "../../constructs/site/okd-site";
import { deriveIdentity } from "../../model/topology";
import { type Draft, withWorkers } from "../support/sites";

let mockSizes: number[] = [];
jest.mock("../../model/rules", () => ({
  applyRules: (topology: Draft) => {
    mockSizes.push(topology.nodes.length);
    return jest.requireActual("../../model/rules").applyRules(topology);
  },
}));

const siteOf = (props: Draft) =>
  new OkdSite(new TerraformStack(new App({ stackTraces: false }), "stack"), "site", props);

beforeEach(() => void (mockSizes = []));

test("a worker that is added in code costs the same however many there are", () => {
  const site = siteOf(withWorkers(20));
  for (const index of [1, 2, 3]) site.addWorker(`more-${index}`, `192.168.200.${index}`);
  expect(mockSizes).toEqual([24, 7, 7, 7]);
});

test("it is still judged against every other worker, and against the pod network", () => {
  const props = withWorkers(4);
  props.network.clusterCidr = "10.0.0.0/20";
  const site = siteOf(props);
  const { mac, vmId } = deriveIdentity("worker-3.prod02.okd.core.eu-north.local");
  const ip = "192.168.200.1";
  expect(() => site.addWorker("x", "192.168.100.4")).toThrow("is also the address of workers.nodes.worker-3.ip");
  expect(() => site.addWorker("x", { ip, mac })).toThrow("is also the MAC of worker-3");
  expect(() => site.addWorker("x", { ip, vmId })).toThrow("is also the VM id of worker-3");
  expect(() => site.addWorker("Worker-3", ip)).toThrow("already has a node named");
  site.addWorker("x", ip);
  expect(() => site.addWorker("y", "192.168.200.2")).toThrow("has room for 8 nodes, and the site has 9");
});
