/** This module renders a picture as a Mermaid flowchart that stays legible however large the site is. */
import { byName, groupBy } from "../model/review/values";
import type { MachineBox, Mark, Picture, PoolBox } from "./picture";

/** More machines than this that differ only in name share a box. */
const MAX_ALIKE = 5;
const MAX_HOSTS = 8;

/** Each style sets a text colour, so that it can be read in a dark theme too. The label repeats the mark in a word. */
const STYLES: Readonly<Record<Mark, string>> = {
  added: "fill:#dafbe1,stroke:#1a7f37,color:#000",
  changed: "fill:#fff8c5,stroke:#9a6700,color:#000",
  replaced: "fill:#ffebe9,stroke:#cf222e,color:#000",
  removed: "fill:#ffebe9,stroke:#cf222e,color:#000,stroke-dasharray:4",
};

const ROLES = ["bootstrap", "master", "worker", "boot host"];
const PLURALS = new Map([
  ["master", "control-plane nodes"],
  ["worker", "workers"],
]);

/** Mermaid's entity codes keep any text from being read as syntax, Markdown or HTML. */
const escaped = (text: string): string =>
  text.slice(0, 80).replace(/[^A-Za-z0-9 .,:()-]/gu, (character) => `#${character.codePointAt(0)};`);

/** `clean` sees every text before it is drawn. */
export function renderDiagram(picture: Picture, clean = (text: string): string => text): string {
  const used = new Set<Mark>();
  const label = (...lines: (string | undefined)[]): string =>
    `"${lines.flatMap((line) => (line ? [escaped(clean(line))] : [])).join("<br>")}"`;
  const box = (id: string, [open, close]: readonly string[], lines: (string | undefined)[], mark?: Mark): string => {
    if (mark) used.add(mark);
    return `${id}${open}${label(...lines, mark && `(${mark})`)}${close}${mark ? `:::${mark}` : ""}`;
  };

  const machines = picture.machines.toSorted(
    (a, b) => ROLES.indexOf(a.role) - ROLES.indexOf(b.role) || byName(a.name, b.name),
  );
  const pools = alikePools(picture.pools, machines);
  const listPoolIndexes = (machine: MachineBox): number[] =>
    pools.flatMap(([pool], index) => (pool && machine.pools.includes(pool) ? [index] : []));
  const firstPool = (ip: string): number => pools.findIndex(([pool]) => pool?.vip === ip);
  const vips = picture.vips.toSorted((a, b) => firstPool(a.ip) - firstPool(b.ip) || byName(a.ip, b.ip));

  const lines = vips.map(({ ip, was, carp, mark }, index) =>
    box(`v${index}`, ["([", "])"], [`VIP ${ip}`, was && `was ${was}`, carp], mark),
  );
  pools.forEach((alike, index) => {
    const names = alike.map(({ name, port }) => `${name} :${port}`);
    const vip = vips.findIndex(({ ip }) => ip === alike[0]?.vip);
    lines.push(`v${vip} --> ${box(`p${index}`, ["[", "]"], names, alike[0]?.mark)}`);
  });
  const members = pools.map((): string[] => []);
  let count = 0;
  byHost(machines).forEach(([title, hosted], index) => {
    lines.push(`subgraph h${index}[${label(title)}]`);
    const alike = groupBy(hosted, (machine) =>
      [machine.role, machine.nodePool, machine.mark, ...listPoolIndexes(machine)].join(),
    );
    for (const group of alike.values()) {
      for (const machine of folded(group)) {
        const id = `n${count++}`;
        const { name, ip, nodePool, network = [], proxmox = [], mark } = machine;
        lines.push(
          `  ${box(id, ["[", "]"], [name, ip, nodePool && `pool ${nodePool}`, ...network, ...proxmox], mark)}`,
        );
        for (const pool of listPoolIndexes(machine)) members[pool]?.push(id);
      }
    }
    // A theme's own colours would compete with the marks.
    lines.push("end", `style h${index} fill:none,stroke:#888`);
  });
  const links = members.flatMap((ids, index) => (ids.length > 0 ? [`p${index} --> ${ids.join(" & ")}`] : []));
  const styles = [...used].sort().map((mark) => `classDef ${mark} ${STYLES[mark]}`);
  return `flowchart LR\n${[...lines, ...links, ...styles].map((line) => `  ${line}\n`).join("")}`;
}

/** Pools with one address and the same members share a box, which halves the arrows. */
function alikePools(pools: readonly PoolBox[], machines: readonly MachineBox[]): PoolBox[][] {
  const groupKey = (pool: PoolBox): string =>
    [pool.vip, pool.mark, ...machines.map((machine) => Number(machine.pools.includes(pool)))].join();
  const sorted = pools.toSorted((a, b) => byName(a.name, b.name));
  return [...groupBy(sorted, groupKey).values()];
}

function byHost(machines: readonly MachineBox[]): [string, MachineBox[]][] {
  const names = [...new Set(machines.flatMap(({ host }) => host ?? []))].sort(byName);
  const apart = names.length > MAX_HOSTS ? names.slice(0, MAX_HOSTS - 1) : names;
  const others = `${names.length - apart.length} more Proxmox hosts`;
  const titles = [...apart.map((name) => `Proxmox ${name}`), others, "Bare metal"];
  const groups = groupBy(machines, ({ host }) =>
    host === undefined ? "Bare metal" : apart.includes(host) ? `Proxmox ${host}` : others,
  );
  return [...groups].sort(([a], [b]) => titles.indexOf(a) - titles.indexOf(b));
}

function folded(alike: readonly MachineBox[]): readonly MachineBox[] {
  const [first] = alike;
  if (!first || alike.length <= MAX_ALIKE) return alike;
  return [
    { ...first, name: `${alike.length} ${PLURALS.get(first.role) ?? "machines"}`, ip: "", network: [], proxmox: [] },
  ];
}
