import { join } from "node:path";
import { Annotations, type ISynthesisSession, TerraformProvider, TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import type { Config } from "../../model/attributes";
import { sha256 } from "../../model/hash";
import { PROVIDER_NAME, PROVIDER_SOURCE, PROVIDER_VERSION, type providerAttributes } from "../../model/provider";
import { type Requirement, installProvider, findInstallationConflict } from "./install-provider";
import { literal } from "./literal";
import { type ProxmoxAccess, resolveProxmoxAccess } from "./proxmox-provider";
import { repairState } from "./repair-state";

type Section = "opnsense" | "owners" | "proxmox" | "clusters";
type Entry<S extends Section> = Config<(typeof providerAttributes)[S]["type"]["of"]["attributes"]>;

const ID = "okd-site-provider";

/** The bundled provider. Each stack has one, which is made on first use. */
export class SiteProvider extends TerraformProvider {
  static of(scope: Construct): SiteProvider {
    const stack = TerraformStack.of(scope);
    return (stack.node.tryFindChild(ID) as SiteProvider | undefined) ?? new SiteProvider(stack);
  }

  private readonly sections = new Map<Section, Map<string, () => unknown>>();
  private readonly proxmoxCaFiles = new Map<string, string>();

  private constructor(stack: TerraformStack) {
    super(stack, ID, {
      terraformResourceType: PROVIDER_NAME,
      terraformProviderSource: PROVIDER_SOURCE,
      terraformGeneratorMetadata: { providerName: PROVIDER_NAME, providerVersion: PROVIDER_VERSION },
    });
    // cdktf looks for this symbol, but does not export the function that sets it.
    Object.defineProperty(this, Symbol.for("cdktf/customSynthesis"), {
      value: { onSynthesize: (session: ISynthesisSession) => this.install(session) },
    });
  }

  /** Adds an entry to the provider's configuration, and returns its key. */
  configure<S extends Section>(section: S, key: string, entry: () => Entry<S>): string {
    this.sections.set(section, (this.sections.get(section) ?? new Map<string, () => unknown>()).set(key, entry));
    return key;
  }

  proxmox(access: ProxmoxAccess, scope: Construct): string {
    const { endpoint, caFile, insecure, provider } = resolveProxmoxAccess(scope, access);
    const isNamed = endpoint !== undefined && URL.canParse(endpoint) && !endpoint.includes("${");
    const key = isNamed
      ? new URL(endpoint).host
      : (endpoint ?? provider)
        ? sha256(scope.node.path).slice(0, 8)
        : "default";
    // One construct that names the authority is enough for all that reach the same Proxmox.
    if (caFile !== undefined) this.proxmoxCaFiles.set(key, caFile);
    return this.configure("proxmox", key, () => ({ endpoint, ca_file: this.proxmoxCaFiles.get(key), insecure }));
  }

  /** What `synthesizeAttributes` returns gets its keys rewritten in snake case, and these keys are names. */
  override toTerraform(): object {
    const json = super.toTerraform() as { provider: Record<string, object[]> };
    const sections = [...this.sections].map(([section, entries]): [string, unknown] => [
      section,
      Object.fromEntries([...entries].map(([key, entry]) => [key, entry()])),
    ]);
    const settings = literal({ project_dir: process.cwd(), ...Object.fromEntries(sections) });
    return { ...json, provider: { [PROVIDER_NAME]: [{ ...settings, ...json.provider[PROVIDER_NAME]?.[0] }] } };
  }

  /**
   * cdktf runs `terraform providers lock` whenever cdk.tf.json requires a provider that the lock file lacks, and
   * that command fails for one that is in no registry. So the other requirements move to a file of their own.
   */
  private install(session: ISynthesisSession): void {
    const stack = this.cdktfStack;
    const others: Record<string, Requirement> = {};
    for (const provider of stack.allProviders().filter((each) => each !== this)) {
      const {
        terraformResourceType: name,
        terraformProviderSource: source,
        terraformGeneratorMetadata: metadata,
      } = provider;
      // A provider of the user's own decides the version.
      if (name in others && provider.node.id.startsWith("okd_site")) continue;
      others[name] = { source, version: metadata?.providerVersion || metadata?.providerVersionConstraint };
      stack.addOverride(`terraform.required_providers.${name}`, undefined);
    }
    const stackDir = join(session.outdir, session.manifest.forStack(stack).workingDirectory);
    // The folder still holds the configuration of the run that was interrupted.
    const repaired = repairState(stackDir);
    installProvider(stackDir, others);
    for (const news of repaired.news) Annotations.of(this).addWarning(news);
    for (const fault of [findInstallationConflict(), repaired.fault]) if (fault) Annotations.of(this).addError(fault);
  }
}
