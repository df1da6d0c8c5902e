import { Rig } from "../support/rig";
import { Campaign } from "./campaign";
import { type Case, FAULTS, OPERATIONS, livesOf, nameOf, parseCase } from "./cases";
import { differences, watchOthers } from "./invariants";

// One life of the site, with another fault in each operation.
const SAMPLE = OPERATIONS.length;

let campaign: Campaign;
let cases: Case[];
let sample: Case[];

beforeAll(async () => {
  campaign = await Campaign.start();
  cases = [...livesOf(campaign.reference.requests, "1")].flat();
  // A request's first round is sure to come.
  const firsts = Object.entries(campaign.reference.requests).map(([operation, requests]) => [
    operation,
    requests.filter((request) => request.endsWith(" #1")),
  ]);
  sample = [...livesOf(Object.fromEntries(firsts), "1")].flat().slice(0, SAMPLE);
});
afterAll(() => campaign.stop());

test("the seed decides the order of the cases, which cover every request and can be named for a replay", () => {
  const { requests } = campaign.reference;
  const names = (seed: string) => [...livesOf(requests, seed)].flat().map(nameOf);
  expect(names("1")).toEqual(cases.map(nameOf));
  expect(names("2")).not.toEqual(names("1"));
  expect(names("2").sort()).toEqual([...new Set(names("1"))].sort());
  expect(names("1").map(parseCase)).toEqual(cases);
  for (const operation of OPERATIONS) {
    const struck = cases.filter((each) => each.operation === operation).map(({ request }) => request);
    expect(new Set(struck)).toEqual(new Set(requests[operation]));
  }
  expect(new Set(cases.slice(0, 2 * SAMPLE).map(({ fault }) => fault))).toEqual(new Set(FAULTS));
});

test("the comparison notices an orphan, a gap and a duplicate", () => {
  const { deploy, "scale-out": withWorker } = campaign.reference.inventories;
  const surplus = differences(deploy, withWorker).join("\n");
  for (const kind of ["unbound.host", "dnsmasq runs:", "haproxy.server", "VM", "hosted file", "Node"])
    expect(surplus).toMatch(new RegExp(`left over: ${kind} .*(worker-0|192.168.60.21)`));
  expect(differences(deploy, [...deploy.slice(1), deploy[1]])).toEqual([
    `missing: ${deploy[0]}`,
    `left over: ${deploy[1]}`,
  ]);
});

test("the watch notices a change to someone else's objects, and a stopped Unbound", async () => {
  const rig = await Rig.start("single-node", { engine: false });
  try {
    const { opnsense, proxmox } = rig.lab;
    const watch = watchOthers(rig);
    const [[{ uuid }], [{ id, host }]] = [opnsense.rows("dnsmasq.host"), [...proxmox.vms.values()]];
    await opnsense.call("POST", `dnsmasq/settings/del_host/${uuid}`);
    await proxmox.call("PUT", `/nodes/${host}/qemu/${id}/config`, { description: "Taken over" });
    opnsense.failNextStart("unbound");
    await opnsense.call("POST", "unbound/service/reconfigure");

    expect(watch()).toEqual([
      `someone else's dnsmasq.host ${uuid} was changed`,
      `someone else's VM ${id} was changed`,
      "Unbound did not answer",
    ]);
  } finally {
    await rig.stop();
  }
});

test.each(Array.from({ length: SAMPLE }, (_, index) => index + 1))("case %i converges", async (number) => {
  const { tried, injected, violations } = await campaign.run(sample[number - 1]);
  expect({ replay: nameOf(tried), injected, violations }).toEqual({
    replay: nameOf(tried),
    injected: true,
    violations: [],
  });
});
