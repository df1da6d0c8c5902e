/** Logins, certificates and the registry are each a subject: something that is read from files, and kept on a cluster. */
import { createHmac } from "node:crypto";
import { SiteError } from "../../../../model/errors";
import type { Digest, Summary } from "../../access/attributes";
import { type ObjectRef, describeObject, objectRef } from "../../cluster-object";
import { type KubeObject, findCondition, holds } from "../../kubernetes";
import type { ClusterObjects } from "../client/objects";

/** This says why a change has not taken effect yet. */
export interface Lag {
  readonly reason: string;
  /** An operator has looked at the change and objects to it, so a long wait would not help. */
  readonly isRefusal?: boolean;
}

export interface Steps {
  readonly objects: ClusterObjects;
  /** Tells whether an entry of the summary whose key starts with this word is to change, or may not have taken effect. */
  readonly isDue: (word: string) => boolean;
  /** An earlier deploy made the objects, so one that has lost its label to `oc replace` is still ours. */
  readonly adopt: boolean;
  /** Waits at the health gate, before a write that restarts something on the nodes. */
  readonly passGate: (refusal: string) => Promise<void>;
  /** Makes a write that gives every node a new config: behind the health gate, and until the last node has taken it. */
  readonly rollOut: (what: string, write: () => Promise<void>) => Promise<void>;
  /** Waits for a rollout that an earlier attempt or deploy may have started and not seen end. */
  readonly resumeRollout: (what: string) => Promise<void>;
  /** Waits until there is no lag, or throws. */
  readonly awaitEffect: (what: string, findLag: () => Promise<Lag | undefined>) => Promise<void>;
  /** Returns the SHA-256 fingerprint of the certificate that the API presents for a name. */
  readonly readServed: (name: string) => Promise<string>;
  readonly warn: (summary: string, detail: string) => void;
}

export interface Subject<Settings, Wanted> {
  /** This is the owner of the subject's objects. */
  readonly owner: string;
  /** Messages call the subject by these words. */
  readonly title: string;
  /** Reads and validates the files. */
  load(settings: Settings, projectDir: string): Wanted;
  /** Returns what is wanted once the subject has left the site. */
  withdraw(settings: Settings): Wanted;
  summarize(wanted: Wanted, digest: Digest): Summary;
  observe(objects: ClusterObjects, settings: Settings, digest: Digest): Promise<Summary>;
  /** Throws if something that is about to be written must not be. */
  validateChange?(wanted: Wanted, isDue: Steps["isDue"]): void;
  /** Every step learns from the cluster what is left to do, so this can be repeated at any point. */
  converge(wanted: Wanted, steps: Steps): Promise<void>;
}

export function createDigest(kubeconfig: string): Digest {
  return (secret) => createHmac("sha256", kubeconfig).update(JSON.stringify(secret)).digest("hex").slice(0, 24);
}

export function listDifferences(a: Summary, b: Summary): string[] {
  return Object.keys({ ...a, ...b }).filter((key) => a[key] !== b[key]);
}

export function missingObject(ref: ObjectRef, operator: string): SiteError {
  return new SiteError(
    `The cluster has no ${describeObject(ref)}.`,
    `Its operator makes it. Read \`oc describe clusteroperator ${operator}\`, then deploy again.`,
  );
}

/** An operator that the cluster was installed without has nothing to roll out. */
export async function findOperatorLag(objects: ClusterObjects, ...names: string[]): Promise<Lag | undefined> {
  for (const name of names) {
    const operator = (await objects.get(objectRef("config.openshift.io/v1", "ClusterOperator", name))) as
      Pick<KubeObject, "status"> | undefined;
    if (!operator || (holds(operator, "Available") && !holds(operator, "Progressing"))) continue;
    const [type, state] = holds(operator, "Available")
      ? ["Progressing", "still rolling out"]
      : ["Available", "not available"];
    return {
      reason: `the operator ${name} is ${state} (${findCondition(operator, type)?.message ?? "no reason given"})`,
    };
  }
  return undefined;
}
