/**
 * These helpers declare a Terraform resource's attributes. One declaration gives the provider's schema, the types of
 * its state, and the types of the construct's binding.
 */

/** A Terraform type. `object`, and a list or map of objects, become nested attributes. */
export type Type =
  | { readonly kind: "string" | "number" | "bool" }
  | { readonly kind: "list" | "map"; readonly of: Type }
  | { readonly kind: "object"; readonly attributes: Attributes };

/**
 * The mode says who sets a value: the configuration (`required`, `optional`), the provider (`computed`), or `either`.
 */
export type Mode = "required" | "optional" | "computed" | "either";

export interface Flags {
  readonly sensitive?: boolean;
  /** A change of the value replaces the resource. The flag works on top-level attributes only. */
  readonly replaces?: boolean;
}

export interface Attribute<T extends Type = Type, M extends Mode = Mode> extends Flags {
  readonly type: T;
  readonly mode: M;
}

export type Attributes = Readonly<Record<string, Attribute>>;

export interface Declaration<A extends Attributes = Attributes> {
  /** The Terraform resource type. */
  readonly type: string;
  /** Terraform stores this schema version with the state. */
  readonly version: number;
  readonly attributes: A;
}

export const string = { kind: "string" } as const;
export const number = { kind: "number" } as const;
export const bool = { kind: "bool" } as const;
export const list = <T extends Type>(of: T): { kind: "list"; of: T } => ({ kind: "list", of });
export const map = <T extends Type>(of: T): { kind: "map"; of: T } => ({ kind: "map", of });
export const object = <A extends Attributes>(attributes: A): { kind: "object"; attributes: A } => ({
  kind: "object",
  attributes,
});

const withMode =
  <M extends Mode>(mode: M) =>
  <T extends Type>(type: T, flags: Flags = {}): Attribute<T, M> => ({ type, mode, ...flags });

export const required = withMode("required");
export const optional = withMode("optional");
export const computed = withMode("computed");
export const either = withMode("either");

/** The provider sets this attribute, and may leave it null. */
export const computedOrNull = <T extends Type>(type: T): Attribute<T, "computed"> & { nullable: true } => ({
  ...computed(type),
  nullable: true,
});

interface Scalars {
  string: string;
  number: number;
  bool: boolean;
}

type Stored<T> = T extends { kind: "object"; attributes: infer A extends Attributes }
  ? State<A>
  : T extends { kind: "list"; of: infer E }
    ? Stored<E>[]
    : T extends { kind: "map"; of: infer E }
      ? Record<string, Stored<E>>
      : T extends { kind: infer K extends keyof Scalars }
        ? Scalars[K]
        : never;

/** The provider sees the values in this form, in which an omitted optional attribute is null. */
export type State<A extends Attributes> = {
  -readonly [K in keyof A]: A[K] extends { mode: "optional" } | { nullable: true }
    ? Stored<A[K]["type"]> | null
    : Stored<A[K]["type"]>;
};

/** A deferred value is only known later, as a cdktf token is. */
export interface Deferred {
  readonly creationStack: string[];
}

type Given<T> =
  | Deferred
  | (T extends { kind: "object"; attributes: infer A extends Attributes }
      ? Config<A>
      : T extends { kind: "list"; of: infer E }
        ? readonly Given<E>[]
        : T extends { kind: "map"; of: infer E }
          ? Readonly<Record<string, Given<E>>>
          : Stored<T>);

type Keys<A extends Attributes, M extends Mode> = { [K in keyof A]: A[K]["mode"] extends M ? K : never }[keyof A];

/** A configuration gives the values in this form. */
export type Config<A extends Attributes> = { readonly [K in Keys<A, "required">]: Given<A[K]["type"]> } & {
  readonly [K in Keys<A, "optional" | "either">]?: Given<A[K]["type"]>;
};

/** The provider adds these values to the configured ones. */
export type Computed<A extends Attributes> = Pick<State<A>, Keys<A, "computed">>;

/** Lists the entries of a map that `present: false` does not switch off. */
export function listPresent<T extends { present: boolean | null }>(
  entries: Readonly<Record<string, T>>,
): [string, T][] {
  return Object.entries(entries).filter(([, entry]) => entry.present !== false);
}
