export const RISKS = ["none", "low", "disruptive", "destructive"] as const;

export type Risk = (typeof RISKS)[number];

export const rank = (risk: Risk): number => RISKS.indexOf(risk);

export const highest = (risks: readonly Risk[]): Risk => RISKS.findLast((risk) => risks.includes(risk)) ?? "none";

/** The report shows the groups in this order. */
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

/** A change is one line of a report. */
export interface Change {
  readonly risk: Risk;
  readonly summary: string;
  readonly details: readonly string[];
  readonly group: Group;
  /** The subject is the name of what changes. */
  readonly subject: string;
  /** The kind is a phrase such as "add node". Changes of one kind are folded together when there are many. */
  readonly kind: string;
  /** If this is true, the change repairs what someone changed outside Terraform. */
  readonly drift: boolean;
}
