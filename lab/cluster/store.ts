import { randomUUID } from "node:crypto";
import type { Clock } from "../clock";
import { Kinds } from "./kinds";
import { type Condition, type KubeObject, type Objects, type Resource, keyOf, timestamp } from "./objects";

export interface Change {
  readonly resource: Resource;
  readonly type: "ADDED" | "MODIFIED" | "DELETED";
  readonly object: KubeObject;
}

const HISTORY = 1000;

/** Objects by revision, as etcd keeps them. A stored object is never changed in place. */
export class Store {
  revision = 1;
  readonly kinds = new Kinds();
  readonly watchers = new Set<(change: Change) => void>();
  private readonly tables = new Map<Resource, Map<string, KubeObject>>();
  private history: Change[] = [];

  constructor(private readonly clock: Clock) {}

  list<R extends Resource>(resource: R): Objects[R][] {
    return [...this.table(resource).values()];
  }

  get<R extends Resource>(resource: R, key: string): Objects[R] | undefined {
    return this.table(resource).get(key);
  }

  /** Creates or replaces an object. Writing what is already there makes no revision. */
  put<R extends Resource>(resource: R, object: Objects[R]): Objects[R] {
    const key = keyOf(object.metadata);
    const old = this.get(resource, key);
    const { apiVersion, kind } = this.kinds.get(resource);
    const { uid = randomUUID(), creationTimestamp = this.now(), resourceVersion } = old?.metadata ?? {};
    const next = {
      apiVersion,
      kind,
      ...object,
      metadata: { uid, creationTimestamp, ...object.metadata, resourceVersion },
    };
    if (old && JSON.stringify(old) === JSON.stringify(next)) return old;
    next.metadata.resourceVersion = String(++this.revision);
    this.table(resource).set(key, next);
    if (kind === "CustomResourceDefinition") this.kinds.define(next);
    this.announce({ resource, type: old ? "MODIFIED" : "ADDED", object: next });
    return next;
  }

  delete(resource: Resource, key: string): void {
    const old = this.get(resource, key);
    if (!old) return;
    this.table(resource).delete(key);
    const metadata = { ...old.metadata, resourceVersion: String(++this.revision) };
    this.announce({ resource, type: "DELETED", object: { ...old, metadata } });
  }

  /** Dates each condition by when its status last changed. A change that is new here happened `agoMs` ago. */
  dated(conditions: readonly Condition[], old: readonly Condition[] = [], agoMs = 0): Condition[] {
    const changedAt = timestamp(new Date(this.clock.now().getTime() - agoMs));
    return conditions.map((entry) => {
      const same = old.find(({ type, status }) => type === entry.type && status === entry.status);
      return { ...entry, lastTransitionTime: same?.lastTransitionTime ?? changedAt };
    });
  }

  /** The changes after a revision, or undefined when they are no longer all known. */
  since(revision: number): Change[] | undefined {
    const count = Math.max(this.revision - revision, 0);
    return count > this.history.length ? undefined : this.history.slice(this.history.length - count);
  }

  compact(): void {
    this.revision += 1;
    this.history = [];
  }

  now(): string {
    return timestamp(this.clock.now());
  }

  private table<R extends Resource>(resource: R): Map<string, Objects[R]> {
    const table = this.tables.get(resource) ?? new Map<string, KubeObject>();
    this.tables.set(resource, table);
    return table as Map<string, Objects[R]>;
  }

  private announce(change: Change): void {
    if (this.history.push(change) > HISTORY) this.history.shift();
    for (const watcher of this.watchers) watcher(change);
  }
}
