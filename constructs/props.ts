/** Checks the form of a construct's props. A token passes, since the provider checks their values when it has them. */
import { Token } from "cdktf";
import type { Construct } from "constructs";
import { type Format, findFormatFault } from "../model/formats";
import { constructError } from "./errors";

export function checkProps(construct: Construct, props: Readonly<Record<string, readonly [Format, unknown]>>): void {
  for (const [prop, [format, given]] of Object.entries(props)) {
    if (given === undefined || Token.isUnresolved(given)) continue;
    for (const value of [given].flat().filter((each) => !Token.isUnresolved(each))) {
      const fault = findFormatFault(format, value, prop);
      if (fault) throw constructError(construct, fault, "Correct it.");
    }
  }
}

/** The entries that child constructs add to one resource, by name. */
export class Entries<T> {
  private readonly entries = new Map<string, { value: T; path: string }>();

  add(child: Construct, name: string, value: T): void {
    const earlier = this.entries.get(name);
    if (earlier)
      throw constructError(child, `${name} is already declared by ${earlier.path}.`, "Remove or rename one of them.");
    this.entries.set(name, { value, path: child.node.path });
  }

  toRecord(): Record<string, T> {
    return Object.fromEntries([...this.entries].map(([name, { value }]) => [name, value]));
  }
}
