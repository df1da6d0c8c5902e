/** The kinds that a cluster serves: those that the lab acts on, some that it only stores, and those that a CRD adds. */
import { valueAt } from "../../model/json";
import { type KubeObject, RESOURCES, type Resource } from "./objects";

export interface ServedKind {
  /** The store keeps the kind's objects under this key. */
  readonly resource: Resource;
  readonly plural: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespaced?: boolean;
}

/** A kind that ends in a slash is namespaced. */
const ONLY_STORED = {
  v1: "Service/ ResourceQuota/ LimitRange/",
  "apiextensions.k8s.io/v1": "CustomResourceDefinition",
  "apps/v1": "Deployment/ DaemonSet/ StatefulSet/",
  "batch/v1": "Job/ CronJob/",
  "config.openshift.io/v1": "DNS Ingress Network OperatorHub ImageTagMirrorSet",
  "machineconfiguration.openshift.io/v1": "KubeletConfig ContainerRuntimeConfig",
  "networking.k8s.io/v1": "Ingress/ NetworkPolicy/",
  "operator.openshift.io/v1": "Network",
  "operators.coreos.com/v1": "OperatorGroup/",
  "operators.coreos.com/v1alpha1": "CatalogSource/ Subscription/",
  "rbac.authorization.k8s.io/v1": "ClusterRole Role/ RoleBinding/",
};

function storedKind(apiVersion: string, kind: string, plural: string, namespaced: boolean): ServedKind {
  return { resource: `${plural}.${apiVersion}` as Resource, plural, apiVersion, kind, namespaced };
}

export class Kinds {
  private readonly served = new Map<Resource, ServedKind>();

  constructor() {
    for (const [plural, known] of Object.entries(RESOURCES))
      this.add({ ...known, plural, resource: plural as Resource });
    for (const [apiVersion, kinds] of Object.entries(ONLY_STORED)) {
      for (const written of kinds.split(" ")) {
        const kind = written.replace("/", "");
        const plural = `${kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s`;
        this.add(storedKind(apiVersion, kind, plural, written !== kind));
      }
    }
  }

  get(resource: Resource): ServedKind {
    const served = this.served.get(resource);
    if (!served) throw new Error(`The lab serves no ${resource}.`);
    return served;
  }

  list(apiVersion: string | undefined): ServedKind[] {
    return [...this.served.values()].filter((each) => each.apiVersion === apiVersion);
  }

  /** Serves the first version of a CustomResourceDefinition. */
  define(crd: KubeObject): void {
    const text = (path: string): string => String(valueAt(crd, `spec.${path}`));
    const apiVersion = `${text("group")}/${text("versions.0.name")}`;
    this.add(storedKind(apiVersion, text("names.kind"), text("names.plural"), text("scope") === "Namespaced"));
  }

  private add(served: ServedKind): void {
    if (!this.list(served.apiVersion).some(({ kind }) => kind === served.kind))
      this.served.set(served.resource, served);
  }
}
