/** Finds the bpg/proxmox provider that a construct uses, or makes one. */
import { TerraformProvider, TerraformStack, Token } from "cdktf";
import type { Construct } from "constructs";
import { sha256 } from "../../model/hash";
import { PROXMOX_SOURCE, PROXMOX_VERSION } from "../../model/provider";
import { constructError } from "../errors";
import { literal } from "./literal";
import type { IProvider } from "./resource";

/** How to reach Proxmox. The token comes from PROXMOX_VE_API_TOKEN. */
export interface ProxmoxAccess {
  /** Its address, such as `https://pve.example.com:8006`. @default - $PROXMOX_VE_ENDPOINT */
  readonly endpoint?: string;
  /**
   * A PEM file with the authority that signed Proxmox's certificate. bpg/proxmox has no such setting, so a deploy by
   * cdktf's own command also needs the file's path in SSL_CERT_FILE.
   * @default - the system's authorities
   */
  readonly caFile?: string;
  /** Skips verification of Proxmox's certificate. @default false */
  readonly insecure?: boolean;
  /** A bpg/proxmox provider that the stack already has. @default - one is made from `endpoint` */
  readonly provider?: IProvider;
}

class ProxmoxProvider extends TerraformProvider {
  constructor(
    stack: TerraformStack,
    private readonly name: string,
    readonly access: ProxmoxAccess,
  ) {
    super(stack, name, {
      terraformResourceType: "proxmox",
      terraformProviderSource: PROXMOX_SOURCE,
      terraformGeneratorMetadata: { providerName: "proxmox", providerVersion: PROXMOX_VERSION },
    });
  }

  override get alias(): string {
    return this.name;
  }

  protected override synthesizeAttributes(): Record<string, unknown> {
    return literal({ endpoint: this.access.endpoint, insecure: this.access.insecure || undefined });
  }
}

/** Finds the user's provider: the one given, else the stack's default one if no setting asks for another. */
function findUsersProvider(scope: Construct, { provider, endpoint, insecure }: ProxmoxAccess): IProvider | undefined {
  if (provider || endpoint !== undefined || insecure) return provider;
  const isDefault = (each: TerraformProvider): boolean =>
    each.terraformResourceType === "proxmox" && each.alias === undefined;
  return TerraformStack.of(scope).allProviders().find(isDefault);
}

/** Where the bundled provider finds the same Proxmox. Generated bindings show their settings as properties. */
export function resolveProxmoxAccess(scope: Construct, access: ProxmoxAccess): ProxmoxAccess {
  const own: (IProvider & Pick<ProxmoxAccess, "endpoint" | "insecure">) | undefined = findUsersProvider(scope, access);
  return {
    ...access,
    endpoint: access.endpoint ?? own?.endpoint,
    insecure: access.insecure || own?.insecure,
    provider: own,
  };
}

/** A new provider is named after its endpoint, so that a removed VM is never looked for on another Proxmox. */
export function ensureProxmoxProvider(scope: Construct, access: ProxmoxAccess): IProvider {
  const own = findUsersProvider(scope, access);
  if (own) return own;
  const { endpoint, insecure = false } = access;
  const stack = TerraformStack.of(scope);
  const name =
    endpoint === undefined || Token.isUnresolved(endpoint) ? "okd_site" : `okd_site_${sha256(endpoint).slice(0, 8)}`;
  const made = stack.node.tryFindChild(name) as ProxmoxProvider | undefined;
  if (made && (made.access.endpoint !== endpoint || (made.access.insecure ?? false) !== insecure)) {
    throw constructError(
      scope,
      "this stack already reaches Proxmox with other settings.",
      "Give the same endpoint and insecure everywhere, or pass a provider.",
    );
  }
  return made ?? new ProxmoxProvider(stack, name, access);
}
