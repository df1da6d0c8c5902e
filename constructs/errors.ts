import type { IConstruct } from "constructs";
import { SiteError } from "../model/errors";

/** The error for a construct that cannot be built as asked. Its message starts with the construct's path. */
export function constructError({ node }: IConstruct, fault: string, remedy: string): SiteError {
  return new SiteError(`${node.path}: ${fault}`, remedy, node.path);
}
