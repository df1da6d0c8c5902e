/**
 * A cluster has one trust bundle for all uses: trustBundleFile, the authority of the ingress certificate, and whatever
 * others put there. Annotations say who needs which certificate, so that no part removes another's.
 */
import { sha256 } from "../../model/hash";
import { valueAt } from "../../model/json";
import type { ClusterObject } from "./cluster-object";

export const BUNDLE_KEY = "ca-bundle.crt";

const NEEDED_BY = "okd-site.invalid/needed-by.";
/** These certificates were not there before a part needed them, so they go when none does. */
const ADDED = "okd-site.invalid/added";
/** A block takes the comment above it along, since the network operator refuses a bundle that ends in one. */
const BLOCK = /[^]*?-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

export interface BundleChange {
  readonly bundle: string;
  /** Null removes an annotation. */
  readonly annotations: Record<string, string | null>;
  /** Tells whether any part of this library still needs a certificate in it. */
  readonly isNeeded: boolean;
}

/** Splits a bundle into its certificates, each by an id that line breaks and comments do not change. */
export function splitBundle(pem: string): Map<string, string> {
  const identify = (block: string): string => sha256(block.replace(/^[^]*-----BEGIN|\s/g, "")).slice(0, 16);
  return new Map((pem.match(BLOCK) ?? []).map((block) => [identify(block), `${block.trim()}\n`]));
}

export function readBundle(configMap: ClusterObject | undefined): string {
  const text = valueAt(configMap, ["data", BUNDLE_KEY]);
  return typeof text === "string" ? text : "";
}

export function holdsAll(configMap: ClusterObject | undefined, pem: string): boolean {
  const held = splitBundle(readBundle(configMap));
  return [...splitBundle(pem).keys()].every((id) => held.has(id));
}

const splitIds = (ids = ""): string[] => ids.split(",").filter(Boolean);

/** Lists the ids of the certificates that one part last said it needs. */
export function listNeeded(configMap: ClusterObject | undefined, owner: string): string[] {
  return splitIds(configMap?.metadata.annotations?.[NEEDED_BY + owner]);
}

/** `installed` holds certificates that are this part's although the installer put them there. */
export function changeBundle(
  current: ClusterObject | undefined,
  owner: string,
  pem: string,
  installed = "",
): BundleChange {
  const annotations = current?.metadata.annotations ?? {};
  const [held, wanted] = [splitBundle(readBundle(current)), splitBundle(pem)];
  const others = Object.entries(annotations).filter(([key]) => key.startsWith(NEEDED_BY) && key !== NEEDED_BY + owner);
  const needed = new Set([...wanted.keys(), ...others.flatMap(([, ids]) => splitIds(ids))]);
  const missing = [...wanted].filter(([id]) => !held.has(id));
  const added = new Set([
    ...splitIds(annotations[ADDED]),
    ...splitBundle(installed).keys(),
    ...missing.map(([id]) => id),
  ]);
  const kept = [...held].filter(([id]) => needed.has(id) || !added.has(id));
  const isSame = missing.length === 0 && kept.length === held.size;
  return {
    // A bundle that is only written differently would still be rolled out to every node.
    bundle: isSame ? readBundle(current) : [...kept, ...missing].map(([, block]) => block).join(""),
    annotations: {
      [NEEDED_BY + owner]: [...wanted.keys()].join() || null,
      [ADDED]: [...added].filter((id) => needed.has(id)).join() || null,
    },
    isNeeded: needed.size > 0,
  };
}
