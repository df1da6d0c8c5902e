/** The operators behind logins, certificates and the registry. */
import type { Store } from "../store";
import { Authentication } from "./authentication";
import { reconcileRegistry } from "./registry";
import { ServingCertificates } from "./serving-certificates";

const WATCHED = /^(oauths|apiservers|proxies|ingresscontrollers|configs|secrets|configmaps|persistentvolume.*)$/;

export class AccessOperators {
  readonly authentication: Authentication;
  readonly certificates: ServingCertificates;
  areRoutesTrusted = true;
  private isStale = true;

  constructor(private readonly store: Store) {
    this.authentication = new Authentication(store);
    this.certificates = new ServingCertificates(store);
    store.watchers.add(({ resource }) => (this.isStale ||= WATCHED.test(resource)));
  }

  /** Tells whether there was anything to look at. */
  reconcile(): boolean {
    if (!this.isStale) return false;
    this.authentication.reconcile();
    this.certificates.reconcile();
    reconcileRegistry(this.store);
    this.areRoutesTrusted = this.certificates.areRoutesTrusted;
    this.isStale = false;
    return true;
  }
}
