/** The definitions of OKD's own kinds. */
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import type { Draft } from "../../support/sites";

export const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/** A definition that accepts any content. */
export function standInCrd(kind: string, group: string, subresources?: object): Draft {
  const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Cluster",
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema, subresources }],
    },
  };
}

/** Those of a release, which are not part of this project. Undefined without $OKD_SITE_REFERENCE. */
export function readReleaseCrds(): Draft[] | undefined {
  if (!process.env.OKD_SITE_REFERENCE) return undefined;
  const folder = join(process.env.OKD_SITE_REFERENCE, "crds");
  return readdirSync(folder)
    .filter((name) => name.endsWith(".yaml"))
    .map((name) => parse(readFileSync(join(folder, name), "utf8")));
}
