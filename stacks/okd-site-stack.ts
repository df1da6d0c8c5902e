import { TerraformOutput, TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { keepSealed } from "../constructs/l1/sealed";
import { OkdSite, type OkdSiteProps } from "../constructs/site/okd-site";

/** A stack that holds one site, with its URLs and credentials as outputs. */
export class OkdSiteStack extends TerraformStack {
  /** The stack's one site. */
  readonly site: OkdSite;

  /** Makes the stack and its site, or throws `InvalidSite` with every error in the props. */
  constructor(scope: Construct, id: string, props: OkdSiteProps) {
    super(scope, id);
    this.site = new OkdSite(this, "site", props);
    new TerraformOutput(this, "api_url", { value: this.site.apiUrl });
    new TerraformOutput(this, "console_url", { value: this.site.consoleUrl });
    new TerraformOutput(this, "kubeconfig", { value: keepSealed(this.site.kubeconfig), sensitive: true });
    new TerraformOutput(this, "kubeadmin_password", {
      value: keepSealed(this.site.kubeadminPassword),
      sensitive: true,
    });
  }
}
