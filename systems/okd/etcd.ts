/** etcd's members as `etcdctl` prints them, and the override that lets its operator work with fewer than three. */
import { z } from "zod";
import { SiteError } from "../../model/errors";
import { valueAt } from "../../model/json";

export interface ListedMember {
  /** 64 bits, in hex. */
  readonly id: string;
  /** The name of its Node. It is empty until the member has started. */
  readonly name: string;
  readonly peerUrls: readonly string[];
  readonly clientUrls: readonly string[];
  readonly isLearner: boolean;
}

export interface EtcdMember extends ListedMember {
  readonly isHealthy: boolean;
}

/** A control-plane node, by which its member is found. */
export interface MemberNode {
  readonly name: string;
  readonly ip?: string;
}

export const ETCD_NAMESPACE = "openshift-etcd";
/** The fewest voters that outlast the loss of one. */
export const SAFE_VOTERS = 3;

export const quorum = (voters: number): number => Math.floor(voters / 2) + 1;

/** The plain listing, since the JSON one prints ids as numbers that `JSON.parse` would round. */
export const LIST_MEMBERS = ["member", "list", "--write-out=simple"];
export const CHECK_ENDPOINTS = ["endpoint", "health", "--cluster", "--write-out=json"];

const MEMBER_LINE = /^([0-9a-f]{1,16}), (?:un)?started, (\S*), (\S+), (\S*), (true|false)$/;
const endpointReports = z.array(z.object({ endpoint: z.string(), health: z.boolean() }));

/** A line that was skipped would make a member seem gone, so any that is not understood is an error. */
export function parseMembers(listing: string): ListedMember[] {
  return listing
    .trim()
    .split(/\r?\n/)
    .map((line) => {
      const [, id, name = "", peers = "", clients = "", learner] = MEMBER_LINE.exec(line) ?? [];
      if (!id) {
        throw new SiteError(
          `etcdctl lists a member in a form that this release does not know: "${line.slice(0, 200)}".`,
          "Upgrade cdktf-okd-site, or follow OKD's guide to replacing an etcd member.",
        );
      }
      const clientUrls = clients ? clients.split(",") : [];
      return { id, name, peerUrls: peers.split(","), clientUrls, isLearner: learner === "true" };
    });
}

/** Undefined when the output is no report. etcdctl prints one and still fails when any endpoint is unhealthy. */
export function parseHealthyEndpoints(output: string): string[] | undefined {
  try {
    return endpointReports.parse(JSON.parse(output)).flatMap(({ endpoint, health }) => (health ? endpoint : []));
  } catch {
    return undefined;
  }
}

export const memberAddress = ({ peerUrls: [url = ""] }: ListedMember): string => new URL(url).hostname;

/** A member that has not started has no name, and only its address tells whose it is. */
export function isMemberOn(member: ListedMember, { name, ip }: MemberNode): boolean {
  return member.name === "" ? memberAddress(member) === ip : member.name === name;
}

export const listVotingMembers = (members: readonly EtcdMember[]): EtcdMember[] =>
  members.filter(({ isLearner }) => !isLearner);

export const isHealthyVoter = (members: readonly EtcdMember[], name: string): boolean =>
  listVotingMembers(members).some((member) => member.name === name && member.isHealthy);

export const listSecretPaths = (node: string): string[] =>
  ["peer", "serving", "serving-metrics"].map(
    (use) => `/api/v1/namespaces/${ETCD_NAMESPACE}/secrets/etcd-${use}-${node}`,
  );

const OVERRIDE = "useUnsupportedUnsafeNonHANonProductionUnstableEtcd";
/** Marks the override as ours, so that one that the operator has set stays. */
const OVERRIDDEN = "okd-site.invalid/overridden";

interface EtcdConfig {
  readonly metadata: { readonly annotations?: Readonly<Record<string, string>> };
}

/** The operator also takes the word in quotes. */
export const hasOverride = (config: EtcdConfig): boolean =>
  String(valueAt(config, `spec.unsupportedConfigOverrides.${OVERRIDE}`)) === "true";

export const hasOurOverride = ({ metadata }: EtcdConfig): boolean => metadata.annotations?.[OVERRIDDEN] !== undefined;

export function renderOverridePatch(): object {
  return {
    metadata: { annotations: { [OVERRIDDEN]: "true" } },
    spec: { unsupportedConfigOverrides: { [OVERRIDE]: true } },
  };
}

/** Other overrides stay. Without any, the field goes too, as it was before. */
export function renderOverrideRemoval(config: EtcdConfig): object {
  const overrides = Object.keys(valueAt(config, "spec.unsupportedConfigOverrides") ?? {});
  return {
    metadata: { annotations: { [OVERRIDDEN]: null } },
    spec: { unsupportedConfigOverrides: overrides.some((key) => key !== OVERRIDE) ? { [OVERRIDE]: null } : null },
  };
}
