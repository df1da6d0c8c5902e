/** Creates the objects of the installer's manifests, as the bootstrap node does. */
import { parseAllDocuments } from "yaml";
import { type Json, isJsonObject, valueAt } from "../../model/json";
import { recordUpdate } from "./managed-fields";
import { type Resource, keyOf } from "./objects";
import type { Payload } from "./payload";
import type { Store } from "./store";
import { normalize } from "./writes";

/** The lab's operators make these objects themselves, with their status. */
const REPORTED: readonly Resource[] = [
  "clusterversions",
  "machineconfigpools",
  "etcds",
  "kubeapiservers",
  "pods",
  "nodes",
];

/** Only the first object of a file is created. */
export function createInstallObjects(store: Store, { manifests }: Payload): void {
  const objects = Object.values(manifests)
    .map((text): unknown => parseAllDocuments(text, { version: "1.1" })[0]?.toJS())
    .filter(isJsonObject)
    .filter((object) => valueAt(object, "metadata.name"));
  const isDefinition = ({ kind }: Json): number => Number(kind === "CustomResourceDefinition");
  for (const object of objects.toSorted((a, b) => isDefinition(b) - isDefinition(a))) {
    const resource = store.kinds.list(String(object.apiVersion)).find(({ kind }) => kind === object.kind)?.resource;
    if (!resource || REPORTED.includes(resource)) continue;
    const created = normalize(resource, recordUpdate({}, object, "cluster-bootstrap"));
    if (!store.get(resource, keyOf(created.metadata))) store.put(resource, created);
  }
}
