/** Questions that tests ask of a lab. */
import { BOOT_HOST_ROOT } from "../../systems/boot-host/layout";
import type { Rig } from "./rig";

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

const short = (name: string) => name.split(".")[0];

/** The nodes that the cluster reports as Ready, by short name. */
export const readyNodes = ({ lab }: Rig, domain?: string) =>
  lab
    .cluster(domain)
    .nodes.filter(({ status }) => status.conditions.some(({ type, status }) => type === "Ready" && status === "True"))
    .map(({ metadata }) => short(metadata.name))
    .sort();

export const vmNames = ({ lab }: Rig) => [...lab.proxmox.vms.values()].map(({ name }) => short(name)).sort();

export const hostedFiles = ({ lab }: Rig) =>
  lab
    .bootHost()!
    .files.list(BOOT_HOST_ROOT)
    .map((path) => path.slice(BOOT_HOST_ROOT.length + 1));

/** The tables on OPNsense in which a row holds this exact value. */
export const tablesWith = ({ lab }: Rig, value: string) =>
  Object.entries(lab.opnsense.snapshot().tables)
    .filter(([, rows]) => rows.some((row) => Object.values(row).includes(value)))
    .map(([table]) => table)
    .sort();

/** What happened in the lab during `work`, as "kind subject". */
export async function eventsDuring({ lab }: Rig, work: () => Promise<unknown>): Promise<string[]> {
  const from = lab.events.length;
  await work();
  return lab.events.slice(from).map(({ kind, subject }) => `${kind} ${short(subject)}`);
}

export const installerRuns = ({ lab }: Rig) =>
  lab.installer.calls.filter(({ args }) => args.includes("ignition-configs")).length;
