/** These notes say what two site files show and a plan does not. */
import { isManual } from "../model/backends";
import { valueAt } from "../model/json";
import { isSame, show } from "../model/review/values";
import type { Topology } from "../model/topology";
import * as external from "../systems/external/instructions";
import { resolveSiteWanted } from "../systems/okd/node-settings/declared";
import { describeBalancerSteps } from "../systems/okd/node-settings/words";
import type { ResourceChange } from "./plan";
import { predictRefusals } from "./refusals";
import { listNewWarnings } from "./warnings";

/** Terraform has no diff for these settings of the providers. The first ones decide who gets the credentials. */
const PROVIDER_KEYS = [
  "proxmox.endpoint",
  "proxmox.caFile",
  "proxmox.insecure",
  "opnsense.endpoint",
  "opnsense.caFile",
  "opnsense.fingerprint",
  "opnsense.insecure",
  "skipChecks",
  "timeouts.configServerMinutes",
  "timeouts.bootstrapMinutes",
  "timeouts.readyMinutes",
  "timeouts.drainMinutes",
  "timeouts.csrWindowMinutes",
  "timeouts.upgradeMinutes",
  "upgrade.acknowledge",
  "upgrade.force",
];

/** Without DHCP, these are written into a node when it is installed. */
const STATIC_KEYS = ["network.gateway", "network.dnsServers"];

const WAITING_RESIZES =
  "Turning manageCluster on also restarts each node whose resize is still waiting, which is disruptive. Only a plan shows those.";

const POOL_STAYS = "The VMs stay in their resource pool: bpg/proxmox takes none out. Only new VMs are in no pool.";

const UNSEEN_FILES =
  "Two site files do not show edits inside manifestsDir, and a changed MachineConfig reboots nodes. Only a plan shows those.";
const WAITING_SETTINGS =
  "Turning manageCluster on also rolls out the settings that were edited since the install, which can reboot nodes. `okd-site status` lists them.";

const BY_HAND = [
  ["dns", "DNS", external.renderZone],
  ["dhcp", "DHCP server", external.renderDnsmasqDhcp],
  ["loadBalancer", "load balancer", external.renderHaproxy],
] as const;

export function notesBetween(
  base: Topology | undefined,
  head: Topology | undefined,
  resources: readonly ResourceChange[],
): string[] {
  const warnings = listNewWarnings(base?.site, head?.site);
  if (!base || !head) return warnings;
  const changed = (keys: readonly string[], say: (key: string) => string): string[] =>
    keys.flatMap((key) => {
      const [old, fresh] = [valueAt(base.site, key), valueAt(head.site, key)];
      return isSame(old, fresh) ? [] : [`${say(key)}: ${show(old)} → ${show(fresh)}.`];
    });
  const settings = changed(PROVIDER_KEYS, (key) => `${key} changes how deploys run`);
  const statics = changed(head.backends.dhcp ? [] : STATIC_KEYS, (key) => `Only new nodes follow ${key}`);
  const byHand = BY_HAND.filter(([key, , render]) => isManual(head.backends[key]) && render(base) !== render(head)).map(
    ([, service]) => `Your own ${service} must follow this change: okd-site render writes what it needs.`,
  );
  const steps =
    head.site.loadBalancer === "external" && describeBalancerSteps(resolveSiteWanted(base), resolveSiteWanted(head));
  if (steps) byHand.push(`The routers move. ${steps}`);
  const waiting = head.site.manageCluster && !base.site.manageCluster ? [WAITING_RESIZES, WAITING_SETTINGS] : [];
  if (head.site.manageCluster && head.site.manifestsDir) waiting.push(UNSEEN_FILES);
  const pool = base.site.proxmox?.pool && !head.site.proxmox?.pool ? [POOL_STAYS] : [];
  return [
    ...predictRefusals(base, head, resources),
    ...settings,
    ...pool,
    ...waiting,
    ...statics,
    ...byHand,
    ...warnings,
  ];
}
