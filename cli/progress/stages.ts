/** Groups the resources that a plan changes into the stages of a deploy. */
import type { Site } from "../../model/site/schema";
import type { Part } from "../../review/describe";
import type { ResourceChange } from "../../review/plan";
import type { Stage } from "./board";

export type Timeouts = Site["timeouts"];

export interface DeployStage extends Stage {
  /** During such a stage the deploy only waits for machines. */
  readonly isWait?: boolean;
}

/** What the wait for the cluster is for. */
export type Purpose = "install" | "upgrade" | "change";

export function listStages(timeouts: Timeouts, purpose: Purpose): Record<StageName, DeployStage> {
  const wait = (title: string, usualMinutes: number | undefined, limitMinutes: number): DeployStage => ({
    title,
    usualMinutes,
    limitMinutes,
    isWait: true,
  });
  const clusterWaits = {
    install: wait("Starting the operators", 25, timeouts.readyMinutes),
    upgrade: wait("Upgrading the cluster", 90, timeouts.upgradeMinutes),
    change: wait("Waiting for the nodes", 15, timeouts.readyMinutes),
  };
  return {
    checks: { title: "Checking the site", usualMinutes: 1 },
    installer: { title: "Making certificates and configs", usualMinutes: 3 },
    firewall: { title: "Changing the firewall", usualMinutes: 2 },
    bootHost: {
      title: "Setting up the boot host",
      usualMinutes: 6,
      limitMinutes: timeouts.imageMinutes + timeouts.bootHostMinutes,
    },
    bootFiles: { title: "Publishing the boot files", usualMinutes: 5 },
    machines: { title: purpose === "install" ? "Starting the machines" : "Changing the machines" },
    configServer: wait("Booting the bootstrap node", 12, timeouts.configServerMinutes),
    controlPlane: wait("Forming the control plane", 20, timeouts.bootstrapMinutes),
    cluster: clusterWaits[purpose],
    settings: { title: "Applying the cluster's settings" },
    others: { title: "Applying your own resources" },
  };
}

export type StageName =
  | "checks"
  | "installer"
  | "firewall"
  | "bootHost"
  | "bootFiles"
  | "machines"
  | "configServer"
  | "controlPlane"
  | "cluster"
  | "settings"
  | "others";

const BY_TYPE: readonly (readonly [RegExp, StageName])[] = [
  [/^okdsite_installation$/, "installer"],
  [/^okdsite_(dns_zone|dhcp_subnet|haproxy|virtual_ip|firewall_rules)$/, "firewall"],
  [/^okdsite_(ssh_key|boot_host)$/, "bootHost"],
  [/^okdsite_(boot_files|boot_iso|preflight)$/, "bootFiles"],
  [/^okdsite_(admission|node|vm_\w+)$|^proxmox_virtual_environment_vm$/, "machines"],
  [/^okdsite_config_server$/, "configServer"],
  [/^okdsite_cluster$/, "cluster"],
  [/^okdsite_/, "settings"],
];

/** `owner` is the node or the boot host that the resource serves. */
export function findStage({ type, before, after }: ResourceChange, owner?: Part): StageName {
  if (owner?.kind === "host" && type !== "okdsite_boot_files") return "bootHost";
  if (type === "okdsite_preflight" && (after ?? before)?.stage === "surroundings") return "checks";
  return BY_TYPE.find(([pattern]) => pattern.test(type))?.[1] ?? "others";
}
