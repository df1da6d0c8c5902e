/** Who may hand a device of the host to a VM. A token may use a resource mapping, and never a raw device. */
import type { Caller } from "./access";
import { ApiError, badParameter } from "./errors";
import { parseProperties } from "./property-string";

export function checkPassthrough(caller: Caller, key: string, value: string): void {
  const kind = /^(?:host)?(pci|usb)\d+$/.exec(key)?.[1];
  if (!kind) return;
  const { host, mapping, romfile } = parseProperties(value, "host");
  if (kind === "usb" && host?.toLowerCase() === "spice") return;
  if (host)
    caller.requireRoot(`only root can set '${key}' config for ${kind === "pci" ? "non-mapped" : "real"} devices`);
  else if (mapping) caller.require(`/mapping/${kind}/${mapping}`, "Mapping.Use");
  else throw new ApiError("either 'host' or 'mapping' must be set.");
  if (romfile && !caller.isRoot) throw badParameter(key, "only root@pam can set 'romfile' option");
}
