import { stringify } from "yaml";

/** The installer reads YAML 1.1, in which a bare `no` or `on` is not a string. */
export function toYaml(value: unknown): string {
  return stringify(value, { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false });
}
