/** A renamed construct's objects stay on OPNsense, although Terraform destroys one resource and creates another. */
import { UNKNOWN } from "../model/review/values";
import type { ResourceChange } from "./plan";

/** A state that 0.1.0 wrote names no construct, and hands nothing over. */
function handsOver({ type, before }: ResourceChange, added: ResourceChange): boolean {
  const isSame = (key: string): boolean =>
    typeof before?.[key] === "string" && before[key] !== UNKNOWN && before[key] === added.after?.[key];
  return type === added.type && Boolean(before?.construct) && isSame("owner") && isSame("opnsense");
}

/** Turns the removal and the creation of each renamed construct into one change of a resource that has moved. */
export function joinRenames(resources: readonly ResourceChange[]): ResourceChange[] {
  const removed = resources.filter(({ action, type }) => action === "remove" && type.startsWith("okdsite_"));
  const joined = resources.map((each): ResourceChange => {
    const gone = each.action === "add" ? removed.find((other) => handsOver(other, each)) : undefined;
    return gone
      ? { ...each, action: "change", recorded: gone.recorded, before: gone.before, movedFrom: gone.address }
      : each;
  });
  const replaced = new Set(joined.map(({ movedFrom }) => movedFrom));
  return joined.filter(({ action, address }) => action !== "remove" || !replaced.has(address));
}
