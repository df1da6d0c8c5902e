/** What must hold whatever happens. Each check returns its violations. */
import { readdirSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import type { Rig } from "../support/rig";
import { hostedFiles, readyNodes } from "../support/world";

const DAEMONS = ["unbound", "dnsmasq", "haproxy"] as const;
/** Other people's objects have new uuids in each lab, and HAProxy's plugin draws an id for every object. */
const DRAWN_IDS = /[0-9a-f]{8}-[0-9a-f-]{27}|"id":"[^"]*"/g;
/** An owner mark names the state by its path, and a campaign starts another lab after a failed case. */
const STATE_ID = /\+[0-9a-f]{8}\./g;
/** Drawn anew for each VM. */
const RANDOM_OPTIONS = ["smbios1", "vmgenid", "meta", "digest", "sshkeys"];

/** Everything that exists around the state, a line each, in a form that is the same in every life of the site. */
export function inventoryOf(rig: Rig): string[] {
  const { lab } = rig;
  const { opnsense, proxmox } = rig.snapshot();
  const isUp = lab.machines.ofSite(rig.topology.domain).length > 0;
  return [
    ...Object.entries(opnsense.settings).map(([name, values]) => `settings of ${name}: ${JSON.stringify(values)}`),
    ...Object.entries(opnsense.tables).flatMap(([table, rows]) =>
      rows.map((row) => `${table} ${JSON.stringify(row).replace(DRAWN_IDS, "ID")}`),
    ),
    ...DAEMONS.filter((name) => lab.opnsense[name].running).flatMap((name) =>
      lab.opnsense
        .liveConfig(name)
        .split("\n")
        .map((line) => `${name} runs: ${line.replace(/acl_\S+/g, "ACL")}`),
    ),
    ...lab.opnsense.liveAddresses.list().map(({ ip }) => `firewall address ${ip}`),
    ...Object.entries(proxmox.vms).flatMap(([id, { running, config }]) => [
      `VM ${id} ${running ? "runs" : "is off"}`,
      ...Object.entries(config)
        .filter(([option]) => !RANDOM_OPTIONS.includes(option))
        .map(([option, value]) => `VM ${id} ${option}: ${value}`),
    ]),
    ...proxmox.volumes.map((volume) => `volume ${volume}`),
    ...(lab.bootHost() ? hostedFiles(rig) : []).map((path) => `hosted file ${path}`),
    ...(isUp ? readyNodes(rig) : []).map((name) => `Ready ${name}`),
    ...(isUp ? lab.cluster().nodes : []).map(
      ({ metadata, spec }) => `Node ${metadata.name}${spec?.unschedulable ? ", cordoned" : ""}`,
    ),
    ...readdirSync(rig.env.TMPDIR!)
      .filter((name) => name.startsWith("okd-site-"))
      .map((name) => `temporary folder ${name}`),
  ]
    .map((line) => line.replace(STATE_ID, "+STATE."))
    .sort();
}

/** No duplicate, no orphan and nothing missing. A line that stands twice counts twice. */
export function differences(expected: readonly string[], found: readonly string[]): string[] {
  const surplus = [...found];
  const missing = expected.filter((line) => !surplus.includes(line) || !surplus.splice(surplus.indexOf(line), 1));
  return [...missing.map((line) => `missing: ${line}`), ...surplus.map((line) => `left over: ${line}`)];
}

/** Call it before the first deploy. The check that it returns holds at every moment, not only at the end. */
export function watchOthers({ lab }: Rig): () => string[] {
  const { tables } = lab.opnsense.snapshot();
  const { vms } = lab.proxmox.snapshot();
  return () => {
    const now = lab.proxmox.snapshot().vms;
    const rows = Object.entries(tables).flatMap(([table, theirs]) => {
      const saved = new Map(lab.opnsense.rows(table as keyof typeof tables).map((row) => [row.uuid, row]));
      return theirs.filter((row) => !isDeepStrictEqual(saved.get(row.uuid), row)).map(({ uuid }) => `${table} ${uuid}`);
    });
    const guests = Object.keys(vms).filter((id) => !isDeepStrictEqual(now[Number(id)], vms[Number(id)]));
    return [
      ...[...rows, ...guests.map((id) => `VM ${id}`)].map((object) => `someone else's ${object} was changed`),
      ...(lab.opnsense.unbound.resolve("nas.office.internal").length > 0 ? [] : ["Unbound did not answer"]),
    ];
  };
}

/** Call it before a deploy. The check that it returns remembers each cluster that a node has booted into. */
export function watchCertificates(rig: Rig): { look(): void; judge(): string[] } {
  const earlier = rig.lab.cluster().installation;
  const signers = new Set<string>();
  const look = (): void => {
    const { installation } = rig.lab.cluster();
    if (installation && installation !== earlier)
      signers.add(installation.payload.identity("kube-apiserver-lb-signer").cert.trim());
  };
  const judge = (): string[] => {
    look();
    const kubeconfig = rig.attributes("okdsite_installation")?.kubeconfig;
    if (!kubeconfig) return [];
    const trusted = atob(parse(kubeconfig).clusters[0].cluster["certificate-authority-data"]);
    const isOneSet = signers.size === 1 && [...signers].every((signer) => trusted.includes(signer));
    return isOneSet ? [] : [`nodes booted on ${signers.size} sets of certificates, not on the state's alone`];
  };
  return { look, judge };
}
