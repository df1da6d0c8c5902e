/** What the review of two site files, and the plan's look at a VM, say of a changed network. */
import { resolveSite } from "../../model/site/check";
import { renderDiagram } from "../../review/diagram";
import { pictureOfSite } from "../../review/picture";
import { listPortEffects } from "../../systems/proxmox/port-changes";
import type { Hardware } from "../../systems/proxmox/vm-changes";
import { type Edit, lines, reviewEdit } from "../review/support";
import { withNetworks } from "../support/networks";

function review(edit: Edit) {
  const report = reviewEdit(edit, withNetworks());
  return { ...report, refusals: report.notes.filter((note) => note.includes("will refuse")) };
}

describe("the review", () => {
  test("says once that a new machine MTU is refused, unless the cluster is installed anew", () => {
    expect(review((site) => (site.network.mtu = 1500)).refusals).toEqual([
      expect.stringMatching(
        /network.mtu from 1450 to 1500\. .* once, at install.* Keep it at 1450, or raise installAttempt/,
      ),
    ]);
    const anew = review((site) => Object.assign(site, { installAttempt: 2, allowDestroy: true }).network.mtu++);
    expect(anew).toMatchObject({ risk: "destructive", refusals: [] });
  });

  test("names each node that cannot follow, and the way", () => {
    const report = review(({ workers: { nodes } }) => {
      nodes["worker-0"].addresses.storage = "10.41.0.99";
      nodes.tagged.vlan = 50;
      nodes.bonded.bond.mode = "802.3ad";
      nodes.trunk.bond.macs.reverse();
    });
    expect(report.refusals).toEqual([
      expect.stringMatching(/bond of bonded from active-backup of .* to 802.3ad of .* generation to 2/),
      expect.stringMatching(/vlan of tagged from 40 to 50\. A node keeps the network/),
      expect.stringMatching(/addresses of worker-0 from .*10.41.0.21\/24.* to .*10.41.0.99\/24.* one node a deploy/),
    ]);
    expect(lines(report)).toContain("disruptive: changes tagged: vlan 40 → 50");
  });

  test("lets a raised generation pass", () => {
    const rebuilt = { ip: "192.168.50.22", addresses: { storage: "10.41.0.22" }, generation: 2 };
    const report = review((site) => (site.workers.nodes["worker-1"] = rebuilt));
    expect(report.refusals).toEqual([]);
    expect(lines(report)).toEqual([
      expect.stringMatching(
        /^disruptive: replaces worker-1 .*addresses none → storage 10.41.0.22\/24 on 02:\S+ with MTU 9000/,
      ),
    ]);
  });

  test("shows a further port that moves to another bridge", () => {
    const report = review((site) => (site.networks.storage.bridge = "vmbr9"));
    expect(report.refusals).toEqual([]);
    expect(lines(report)).toEqual([
      "disruptive: changes the VM of worker-0: port net2 vmbr1 (VLAN 41, MTU 9000) → vmbr9 (VLAN 41, MTU 9000)",
    ]);
  });
});

test("the diagram shows each node's bond, VLAN, MTU and further addresses", () => {
  expect(renderDiagram(pictureOfSite(resolveSite(withNetworks()), false))).toContain(
    '"trunk<br>192.168.50.31<br>802.3ad bond, VLAN 40, MTU 1450<br>backup 10.42.0.31<br>storage 10.41.0.31"',
  );
});

describe("the plan's look at a VM", () => {
  const wanted = { bridge: "vmbr0", mtu: 1450, further_ports: [{ bridge: "vmbr1", vlan: 41, mtu: 9000 }] };
  const config = { net0: "virtio=A,bridge=vmbr0,mtu=1450", net1: "virtio=B,bridge=vmbr1,mtu=9000,tag=41" };

  test.each<[object, object, ...RegExp[]]>([
    [{}, {}],
    [{ mtu: null }, {}, /^while running: .* from 1450 to its bridge's.*\[port-mtu\] Set network.mtu to 1450/],
    [{}, { net0: "virtio=A,bridge=vmbr0" }, /^while running: .* from its bridge's to 1450.* Drain the node/],
    [{}, { net1: "virtio=B,bridge=vmbr1,tag=41" }, /^warns: The MTU of the port net1 .* to 9000/],
    [{}, { net1: "virtio=B,bridge=vmbr2,mtu=9000" }, /^warns: .* moves from vmbr2 to vmbr1, VLAN 41/],
    [{}, { net5: "virtio=C,bridge=vmbr7" }, /^warns: The port net5 of node, on vmbr7, is unplugged/],
  ])("%j against %j", (change, edit, ...expected) => {
    const effects = [...listPortEffects("node", { ...wanted, ...change } as Hardware, { ...config, ...edit })];
    expect(effects.map(({ fails = "warns", summary, remedy }) => `${fails}: ${summary} ${remedy}`)).toEqual(
      expected.map((pattern) => expect.stringMatching(pattern)),
    );
  });
});
