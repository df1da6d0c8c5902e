import { ApiError } from "./errors";

/** Privileges by ACL path. As in Proxmox, the entry on the deepest path replaces those above it. */
export type Acl = Record<string, string[]>;

const CONFIG_AREAS = ["CDROM", "CPU", "Cloudinit", "Disk", "HWType", "Memory", "Network", "Options"];

/** What a site's token is told to have, and no more. */
export const SITE_PRIVILEGES: readonly string[] = [
  ...["Allocate", "AllocateSpace", "AllocateTemplate", "Audit"].map((name) => `Datastore.${name}`),
  "SDN.Use",
  "Sys.AccessNetwork",
  "Sys.Audit",
  "VM.Allocate",
  "VM.Audit",
  ...CONFIG_AREAS.map((area) => `VM.Config.${area}`),
  "VM.Migrate",
  "VM.PowerMgmt",
];

/** Who is calling: a token with its ACL, or root without one. */
export class Caller {
  constructor(
    readonly id: string,
    private readonly acl?: Acl,
  ) {}

  get isRoot(): boolean {
    return !this.acl;
  }

  privilegesOn(path: string): readonly string[] {
    if (!this.acl) return SITE_PRIVILEGES;
    return this.acl[path] ?? (path === "/" ? [] : this.privilegesOn(path.replace(/\/?[^/]*$/, "") || "/"));
  }

  /** Whether the caller has any one of the privileges. */
  may(path: string, ...privileges: readonly string[]): boolean {
    return !this.acl || privileges.some((privilege) => this.privilegesOn(path).includes(privilege));
  }

  require(path: string, ...privileges: readonly string[]): void {
    if (!this.may(path, ...privileges))
      throw new ApiError(`Permission check failed (${path}, ${privileges.join("|")})`, 403);
  }

  requireRoot(refusal: string): void {
    if (this.acl) throw new ApiError(refusal);
  }
}
