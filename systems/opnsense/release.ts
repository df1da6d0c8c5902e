import { sortable } from "../../model/text";

/** Tells whether a release of OPNsense, such as 25.7.11, is `first` or a later one. */
export function isSince(release: string, first: string): boolean {
  return sortable(release) >= sortable(first);
}
