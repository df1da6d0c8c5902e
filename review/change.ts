export const RISKS = ["none", "low", "disruptive", "destructive"] as const;

export type Risk = (typeof RISKS)[number];

export const rank = (risk: Risk): number => RISKS.indexOf(risk);

export const highest = (risks: readonly Risk[]): Risk => RISKS.findLast((risk) => risks.includes(risk)) ?? "none";

/** In the order of the report. */
export const GROUPS = [
  "Cluster",
  "Nodes",
  "Load balancer",
  "DNS",
  "DHCP",
  "Firewall",
  "Boot host",
  "Other resources",
] as const;
export type Group = (typeof GROUPS)[number];

/** One line of a report. */
export interface Change {
  readonly risk: Risk;
  readonly summary: string;
  readonly details: readonly string[];
  readonly group: Group;
  /** The name of what changes. */
  readonly subject: string;
  /** Such as "add node". Changes of one kind are folded together when there are many. */
  readonly kind: string;
  /** It repairs what someone changed outside Terraform. */
  readonly drift: boolean;
}
