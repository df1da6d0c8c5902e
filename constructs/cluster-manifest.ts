import { type ITerraformDependable, TerraformStack, Token } from "cdktf";
import { Construct } from "constructs";
import { valueAt } from "../model/json";
import { objectRef } from "../systems/okd/cluster-object";
import { identifyObject } from "../systems/okd/manifest";
import { constructError } from "./errors";
import { OkdInstallation } from "./installation";
import type { ICluster } from "./interfaces";
import { encodeJson } from "./l1/encode-json";
import { TfManifest } from "./l1/okdsite";
import { type Ordered, addResource, terraformName } from "./l1/resource";
import { OkdSite } from "./site/okd-site";

/** The object that a `ClusterManifest` keeps, and its cluster. */
export interface ClusterManifestProps extends Ordered {
  /** The cluster that gets the object: an `OkdSite`, an `OkdInstallation`, or `OkdSite.fromKubeconfig`. */
  readonly cluster: ICluster;
  /**
   * The object, as in a YAML file. It is stored in the state as it is. Any string may hold a token, except
   * `apiVersion`, `kind`, the name and the namespace.
   */
  readonly manifest: Readonly<Record<string, unknown>>;
  /**
   * For a Secret: the file that holds each key's value. The files are read when comparing and applying, so their
   * content never enters the configuration, a plan or the state.
   * @default - none
   */
  readonly secretFiles?: Readonly<Record<string, string>>;
  /**
   * Sets the manifest's fields on an object that exists already. Such an object is never deleted.
   * @default false - a deploy refuses an object that this construct did not make
   */
  readonly adopt?: boolean;
}

/** Keeps one object of a cluster as its manifest says. It changes only the manifest's fields, and deletes only what it made. */
export class ClusterManifest extends Construct implements ITerraformDependable {
  private readonly resource: ITerraformDependable;

  /** Declares the object. It is written once the cluster is ready. */
  constructor(scope: Construct, id: string, props: ClusterManifestProps) {
    super(scope, id);
    const { cluster, manifest, secretFiles, adopt } = props;
    const object = this.identify(manifest);
    this.validateSecret(props);
    const installation = cluster instanceof OkdSite ? cluster.installation : cluster;
    const access = installation instanceof OkdInstallation ? installation.addManifest(this, object) : {};
    const values = {
      ...access,
      kubeconfig: cluster.kubeconfig,
      construct: `${TerraformStack.of(this).node.id}/${terraformName(this)}`,
      object,
      manifest: encodeJson(manifest),
      secret_files: secretFiles,
      adopt: adopt || undefined,
    };
    const resource = addResource(this, TfManifest, values, { dependsOn: [cluster.ready, ...(props.dependsOn ?? [])] });
    this.resource = resource;
    this.node.defaultChild = resource;
  }

  /** Lets other resources name this construct in `dependsOn`. */
  get fqn(): string {
    return this.resource.fqn;
  }

  private identify(manifest: ClusterManifestProps["manifest"]): string {
    const text = (path: string): string => {
      const value = valueAt(manifest, path);
      if (typeof value === "string" && value !== "" && !Token.isUnresolved(value)) return value;
      throw constructError(this, `manifest needs ${path} as a plain string.`, "Give one object, and no token there.");
    };
    const namespace = valueAt(manifest, "metadata.namespace") === undefined ? undefined : text("metadata.namespace");
    return identifyObject(objectRef(text("apiVersion"), text("kind"), text("metadata.name"), namespace));
  }

  private validateSecret({ manifest, secretFiles }: ClusterManifestProps): void {
    const isSecret = manifest.apiVersion === "v1" && manifest.kind === "Secret";
    if (secretFiles && !isSecret) throw constructError(this, "secretFiles is only for a Secret.", "Remove it.");
    for (const field of isSecret ? ["data", "stringData"] : []) {
      const [key] = Object.entries(manifest[field] ?? {}).find(([, value]) => !Token.isUnresolved(value)) ?? [];
      if (key === undefined) continue;
      throw constructError(
        this,
        `${field}.${key} is plain text, which would put a secret into the synthesized output.`,
        "Name a file in secretFiles, or give a token such as a sensitive TerraformVariable.",
      );
    }
  }
}
