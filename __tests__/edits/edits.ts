/** What an operator may do to a site file, wisely or not. */
import { FOREIGN_VM_ID } from "../../lab/surroundings/hypervisor";
import { checkSite, resolveSite } from "../../model/site/check";
import { listMachines } from "../../model/topology";
import type { Draft } from "../support/sites";
import type { Dice } from "./dice";
import { address } from "./sites";

interface Editing {
  /** Edited in place. */
  readonly site: Draft;
  readonly dice: Dice;
  /** Some worker's name and entry. */
  readonly name: string;
  readonly node: Draft;
  /** Another worker's entry, or the same one if it is alone. */
  readonly other: Draft;
  /** The address, MAC and VM id that a machine of this site or of another has now. */
  readonly held: { ip: string; mac: string; vmId?: number };
  /** An address that no site uses at first. */
  readonly free: string;
}

interface Edit {
  readonly weight: number;
  readonly apply: (editing: Editing) => unknown;
  /** With allowDestroy it would break etcd, and the deploy could only wait. */
  readonly harmsControlPlane?: boolean;
}

const edit = (weight: number, apply: Edit["apply"]): Edit => ({ weight, apply });
const ofControlPlane = (apply: (editing: Editing, master: string) => unknown): Edit => ({
  weight: 1,
  harmsControlPlane: true,
  apply: (editing) => apply(editing, editing.dice.pick(Object.keys(editing.site.controlPlane.nodes))),
});

const raise = (node: Draft): number => (node.generation = (node.generation ?? 1) + 1);
const freeName = ({ dice }: Editing): string => `worker-${dice.below(6)}`;
const identify = ({ site, name }: Editing) => resolveSite(site).workers.find((worker) => worker.name === name)!;

const EDITS: readonly Edit[] = [
  edit(5, (it) => (it.site.workers.nodes[freeName(it)] ??= { ip: it.free, dataDisksGiB: it.dice.pick([[], [20]]) })),
  edit(1, (it) => (it.site.workers.nodes[freeName(it)] ??= { ip: it.free, ...pickHeld(it) })),
  edit(3, ({ site, name }) => delete site.workers.nodes[name]),
  edit(3, (it) => {
    const { mac, vm } = identify(it);
    delete it.site.workers.nodes[it.name];
    it.site.workers.nodes[freeName(it)] ??= { ...it.node, ...it.dice.pick([{}, { mac }, { mac, vmId: vm?.id }]) };
  }),
  edit(3, (it) => {
    const { ip, mac, vm } = identify(it);
    delete it.site.workers.nodes[it.name];
    const heir = it.dice.pick([it.other, it.other, it.site.bootHost]);
    Object.assign(heir, it.dice.pick<object>([{ ip }, { mac }, { vmId: vm?.id }]));
    if (heir === it.other) raise(heir);
  }),
  edit(3, ({ node, free }) => (node.ip = free)),
  edit(2, ({ node, other }) => ([node.ip, other.ip] = [other.ip, node.ip])),
  edit(1, ({ node, other, free }) => ([node.ip, other.ip] = [other.ip, free])),
  edit(1, ({ node, dice }) => (node.mac = `02:00:00:00:00:${10 + dice.below(90)}`)),
  edit(2, ({ node, dice }) => (node.vmId = dice.pick([FOREIGN_VM_ID, 500, 501, 502]))),
  edit(3, (it) => Object.assign(it.node, pickHeld(it))),
  edit(1, (it) => ([it.node.vmId, it.other.vmId] = [503, identify(it).vm?.id])),
  edit(1, ({ node }) => (node.proxmoxNode = node.proxmoxNode === "pve2" ? "pve" : "pve2")),
  edit(3, ({ node }) => raise(node)),
  edit(1, ({ site }) => Object.values(site.workers.nodes).forEach(raise)),
  edit(2, ({ node }) => delete node.generation),
  edit(2, ({ node, dice }) => node.dataDisksGiB.push(dice.pick([20, 30, 50]))),
  edit(2, ({ node }) => node.dataDisksGiB.pop()),
  edit(2, ({ node }) => node.dataDisksGiB.shift()),
  edit(1, ({ node }) => node.dataDisksGiB.reverse()),
  edit(1, ({ node }) => (node.dataDisksGiB = node.dataDisksGiB.map((size: number) => size + 10))),
  edit(1, ({ node, dice }) => (node.diskGiB = dice.pick([100, 150]))),
  edit(1, ({ node, dice }) => Object.assign(node, dice.pick([{ cores: 6 }, { memoryMiB: 12_288 }]))),
  edit(1, ({ node }) => (node.firmware = node.firmware === "uefi" ? "bios" : "uefi")),
  edit(1, ({ site }) => (site.proxmox.datastore = "local-zfs")),
  edit(2, (it) => Object.assign(it.site.bootHost, it.dice.pick([{ ip: it.free }, { vmId: 504 }, pickHeld(it)]))),
  edit(1, ({ site }) => (site.bootHost.vmId = FOREIGN_VM_ID)),
  edit(2, ({ site, dice, free, held }) => (site.network.ingressVip = dice.pick([free, held.ip, undefined]))),
  edit(1, ({ site, dice }) => (site.network.ntpServers = dice.pick([[site.network.gateway], undefined]))),
  edit(1, ({ site }) => (site.opnsense.adopt = !site.opnsense.adopt)),
  edit(3, ({ site }) => (site.allowDestroy = !site.allowDestroy)),
  edit(2, ({ site, dice }) => {
    Object.assign(site, { installAttempt: (site.installAttempt ?? 1) + 1, allowDestroy: dice.chance(80) });
    if (dice.chance(70)) Object.values({ ...site.controlPlane.nodes, ...site.workers.nodes }).forEach(raise);
  }),
  edit(2, ({ site, dice }) => {
    site.allowDestroy = dice.pick([true, `${site.name}.${site.baseDomain}`]);
    site.name += "x";
  }),
  edit(1, ({ site, name, node }) => {
    site.controlPlane.nodes[name] = node;
    delete site.workers.nodes[name];
  }),
  ofControlPlane(({ site, free, dice }, master) =>
    Object.assign(site.controlPlane.nodes[master], dice.pick([{ ip: free }, { vmId: 505 }, { generation: 9 }])),
  ),
  ofControlPlane(({ site }, master) => delete site.controlPlane.nodes[master]),
  ofControlPlane(({ site }, master) => {
    site.workers.nodes[master] = { dataDisksGiB: [], ...site.controlPlane.nodes[master] };
    delete site.controlPlane.nodes[master];
  }),
];

function pickHeld({ dice, held: { ip, mac, vmId } }: Editing): Draft {
  return dice.pick<object>([{ ip }, { mac }, { vmId }]);
}

/** One to three edits in one deploy. The result differs from `site`, and passes `validate`. */
export function drawEdited(site: Draft, others: readonly Draft[], dice: Dice): Draft {
  const machines = [site, ...others].flatMap((each) => listMachines(resolveSite(each)));
  let [edited, harmsControlPlane] = [site, false];
  for (let left = dice.pick([1, 1, 2, 2, 3]); left > 0 || JSON.stringify(edited) === JSON.stringify(site);) {
    const copy = structuredClone(edited);
    const names = Object.keys(copy.workers.nodes);
    const name = names.length > 0 ? dice.pick(names) : undefined;
    const node = name ? copy.workers.nodes[name] : {};
    const other = copy.workers.nodes[names.find((each) => each !== name) ?? ""] ?? node;
    const { ip, mac, vm } = dice.pick(machines);
    // A site without workers gets one first.
    const chosen = name ? dice.weighted(EDITS) : EDITS[0];
    const [held, free] = [{ ip, mac, vmId: vm?.id }, address(30 + dice.below(60))];
    chosen.apply({ site: copy, dice, name: name ?? "", node, other, held, free });
    for (const worker of Object.values<Draft>(copy.workers.nodes)) worker.dataDisksGiB ??= [];
    if (dice.chance(35)) raise(node);
    if (harmsControlPlane || chosen.harmsControlPlane) delete copy.allowDestroy;
    if (!checkSite(copy).topology) continue;
    [edited, left] = [copy, left - 1];
    harmsControlPlane ||= chosen.harmsControlPlane === true;
  }
  return edited;
}

/** Such as "workers.nodes.worker-0.generation: none → 2". */
export function describeEdits(before: Draft, after: Draft, path: readonly string[] = []): string[] {
  const isMap = (value: unknown): boolean => typeof value === "object" && !Array.isArray(value);
  if (isMap(before) && isMap(after))
    return Object.keys({ ...before, ...after }).flatMap((key) =>
      describeEdits(before[key], after[key], [...path, key]),
    );
  const [old, fresh] = [before, after].map((value) => JSON.stringify(value) ?? "none");
  return old === fresh ? [] : [`${path.join(".")}: ${old} → ${fresh}`];
}
