import type { Design, View } from "../../design";
import type { Table } from "../../tables";
import type { OpnsenseClient } from "../client/client";
import type { Activation } from "./transaction";

/** A kind holds what one type of resource on OPNsense does differently from the others. */
export interface Kind<S> {
  /** Returns the service's name as the construct gives it in the provider's `owners`. */
  service(state: S): string;
  /** Returns the tables in the order of creation. A resource without any leaves its service alone. */
  tables(state: S): readonly Table[];
  /** These tables are read, but never written. */
  readonly consults?: readonly Table[];
  /** `former` is what was last applied, when a change is planned. */
  design(state: S, view: View, former?: S): Design;
  /** Throws when the service could not run the objects. */
  require?(client: OpnsenseClient, state: S): Promise<void>;
  /** Throws when the peer of a pair could not run the objects. It runs just before the first write. */
  requireOfPeer?(peer: OpnsenseClient, state: S): Promise<void>;
  /**
   * Lists other people's saved changes that an activation would apply along with ours, as far as the API tells. Throws
   * when they would take the service down.
   */
  unapplied?(client: OpnsenseClient, view: View, ours: { state: S; hasDrifted: boolean }): Promise<string[]>;
  /** Says, by entry, which of the saved objects the running service lacks. */
  notLive(client: OpnsenseClient, state: S): Promise<Record<string, string>>;
  /** `next` is absent for a destroy. The activation may set computed attributes on `next`. */
  activation(client: OpnsenseClient, next: S | undefined, former: S | undefined): Activation;
}
