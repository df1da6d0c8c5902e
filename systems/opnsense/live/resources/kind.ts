import type { Design, View } from "../../design";
import type { Table } from "../../tables";
import type { OpnsenseClient } from "../client/client";
import type { Activation } from "./transaction";

/** What sets one resource on OPNsense apart from the others. */
export interface Kind<S> {
  /** As the construct names it in the provider's `owners`. */
  service(state: S): string;
  /** In the order of creation. A resource without any leaves its service alone. */
  tables(state: S): readonly Table[];
  /** Read, but never written. */
  readonly consults?: readonly Table[];
  design(state: S, view: View): Design;
  /** Throws when the service could not run the objects. */
  require?(client: OpnsenseClient, state: S): Promise<void>;
  /**
   * Other people's saved changes that an activation would bring into force along with ours, as far as the API tells.
   * Throws when they would take the service down.
   */
  unapplied?(client: OpnsenseClient, view: View, ours: { state: S; hasDrifted: boolean }): Promise<string[]>;
  /** What the running service lacks of the saved objects, by entry. */
  notLive(client: OpnsenseClient, state: S): Promise<Record<string, string>>;
  /** `next` is absent for a destroy. It may set computed attributes on `next`. */
  activation(client: OpnsenseClient, next: S | undefined, former: S | undefined): Activation;
}
