import type { Construct } from "constructs";
import { TfResource, type TfResourceOptions, type TfValues } from "./resource";

/** The attributes of `terraform_data`. */
export interface TfDataValues {
  /** A value to keep in the state. */
  readonly input?: unknown;
  /** A value whose change replaces the resource. */
  readonly triggers_replace?: unknown;
}

/** `terraform_data`: a resource that is built into Terraform, and only holds a value or a provisioner. */
export class TfData extends TfResource<TfDataValues, "id" | "output"> {
  /** The Terraform resource type. */
  static readonly tfResourceType = "terraform_data";

  /** Declares the resource with exactly these attributes. */
  constructor(scope: Construct, id: string, values: TfValues<TfDataValues>, options?: TfResourceOptions) {
    super(scope, id, TfData.tfResourceType, values, options);
  }
}
