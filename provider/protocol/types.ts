import type { Attributes, Declaration, State } from "../../model/attributes";

/** Stands for a value that Terraform will only know at apply. It can appear at any depth of a planned value. */
export const UNKNOWN: unique symbol = Symbol("unknown");
export type Unknown = typeof UNKNOWN;

export type Planned<T> = { [K in keyof T]: Unknown | (T[K] extends infer V ? PlannedValue<V> : never) };
type PlannedValue<V> = V extends object ? Planned<V> : V;

/** Whether a value holds no unknown at any depth. */
export function isKnown<T>(value: Planned<T> | Unknown): value is Planned<T> & T {
  if (value === UNKNOWN) return false;
  return (
    typeof value !== "object" ||
    value === null ||
    Object.values(value).every((inner) => isKnown<unknown>(inner as never))
  );
}

export interface Context<C> {
  /** This is the value that `configure` returned. */
  readonly provider: C;
  /** The signal is aborted when Terraform asks the provider to stop. Waits end on it; writes under way do not. */
  readonly signal: AbortSignal;
  /**
   * The memo travels with the plan: from `plan` to its second call for a replacement, and on to `delete`. Terraform
   * plans again just before `create` and `update`, and they get the memo of that last call.
   */
  readonly memo: Record<string, string | boolean>;
  warn(summary: string, detail: string): void;
}

export interface Change<S> {
  /** The prior state is null for a creation, and in the second call for a replacement. */
  readonly prior: S | null;
  /**
   * This is the configuration, with each computed attribute unknown for a creation and carried over for an update.
   * `plan` may set computed attributes on it.
   */
  readonly planned: Planned<S>;
  /** This is the configuration as written, in which whatever it omits is null. */
  readonly config: Readonly<Record<string, unknown>>;
  /** These attributes force a replacement. At first they are the changed ones that are declared with `replaces`. */
  readonly replace: Set<keyof S & string>;
}

/**
 * A write throws this when it fails after changing something, so that its state is stored. A creation is left tainted.
 */
export class Unfinished extends Error {
  constructor(
    readonly state: object,
    cause: unknown,
  ) {
    super("The change is unfinished.", { cause });
  }
}

/** A list of objects that is not a nested attribute is written as blocks, or as a value with every key. */
export type Syntax = "blocks" | "value";

/** A thrown error becomes a diagnostic. A failed create stores nothing; a failed update or delete keeps the prior state. */
export interface Resource<A extends Attributes, C> {
  readonly declaration: Declaration<A>;
  /** This sets the syntax of the top-level attributes that must match another provider's schema. */
  readonly syntax?: Readonly<Record<string, Syntax>>;
  /** `upgrades[n]` turns stored state of version n into version n + 1. Its secrets may be sealed. */
  readonly upgrades?: Readonly<Record<number, (stored: Record<string, unknown>) => Record<string, unknown>>>;
  /** Returns null when the object is gone. Without this method, a refresh keeps the state as it is. */
  read?(state: State<A>, context: Context<C>): Promise<State<A> | null>;
  plan?(change: Change<State<A>>, context: Context<C>): void | Promise<void>;
  /** This is called while planning a removal, but not a replacement. */
  planDelete?(state: State<A>, context: Context<C>): void | Promise<void>;
  /** Computed attributes that were planned unknown still hold UNKNOWN here, and must be filled. */
  create(planned: State<A>, context: Context<C>): State<A> | Promise<State<A>>;
  /** Without this method, an update only stores the planned values. */
  update?(planned: State<A>, prior: State<A>, context: Context<C>): State<A> | Promise<State<A>>;
  delete?(state: State<A>, context: Context<C>): void | Promise<void>;
  /**
   * Returns the state to read for `terraform import`; omitted attributes are null. Without this method, import is
   * refused.
   */
  import?(id: string, context: Context<C>): Partial<State<A>> | Promise<Partial<State<A>>>;
}

/** This decides how the texts in sensitive attributes are stored. `open` undoes `seal`. */
export interface Sealing {
  open(text: string): string;
  seal(secret: string): string;
  /** Returns a stored text as it is to be stored from now on. */
  reseal(text: string): string;
}

export interface StartContext extends Pick<Context<unknown>, "warn"> {
  /** This is the version of the Terraform or OpenTofu that has started the provider. */
  readonly engineVersion: string;
}

export interface Provider<A extends Attributes, C> {
  readonly attributes: A;
  /** Without this, secrets are stored as they are. */
  readonly sealing?: Sealing;
  /** A configuration can call these functions, each with one text. The provider need not be configured for that. */
  readonly functions?: Readonly<Record<string, (text: string) => string>>;
  /** This is called before `configure`, and throws to keep Terraform from touching any resource. */
  start?(context: StartContext): Promise<void>;
  /** During a plan the configuration may hold unknowns. */
  configure(config: Planned<State<A>>, engineVersion: string): C | Promise<C>;
  readonly resources: readonly Resource<Attributes, C>[];
}
