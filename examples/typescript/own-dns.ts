// A DNS backend of your own: the cluster's names go into a file that your Unbound includes.
import { resolve } from "node:path";
import { App, Fn, type ITerraformDependable, Lazy, TerraformStack } from "cdktf";
import { Construct } from "constructs";
import { type DnsRecordOptions, type IDnsZone, OkdSite, TfData, readSiteFile } from "cdktf-okd-site";

interface UnboundFileProps {
  readonly domain: string;
  readonly file: string;
  /** Runs after each write. */
  readonly reload: string;
}

class UnboundFile extends Construct implements IDnsZone {
  readonly domain: string;
  readonly resources: readonly ITerraformDependable[];
  private readonly lines = ["server:"];

  constructor(scope: Construct, id: string, { domain, file, reload }: UnboundFileProps) {
    super(scope, id);
    this.domain = domain;
    // The site adds its records after this constructor, so the text is put together at synthesis.
    const text = Lazy.stringValue({ produce: () => `${this.lines.join("\n")}\n` });
    const writer = new TfData(this, "file", { triggers_replace: text });
    writer.addOverride("provisioner.local-exec", {
      command: `printf %s "$TEXT" > "$FILE.new" && mv "$FILE.new" "$FILE" && ${reload}`,
      environment: { TEXT: text, FILE: resolve(file) },
    });
    this.resources = [writer];
  }

  addRecord(name: string, { ip, ptr, present = true }: DnsRecordOptions): void {
    const fqdn = `${name.replace("*.", "")}.${this.domain}.`;
    // Terraform decides `present`. It turns the lines of bootstrap into comments once bootstrap is done.
    const start = present === true ? "" : Fn.conditional(present, "", "#");
    if (name.startsWith("*.")) this.lines.push(`${start} local-zone: "${fqdn}" redirect`);
    this.lines.push(`${start} local-data: "${fqdn} IN A ${ip}"`);
    if (ptr) this.lines.push(`${start} local-data-ptr: "${ip} ${fqdn}"`);
  }
}

const app = new App();
const stack = new TerraformStack(app, "okd-site");
const props = readSiteFile();
const dns = new UnboundFile(stack, "dns", {
  domain: props.baseDomain,
  file: process.env.UNBOUND_FILE ?? "/etc/unbound/unbound.conf.d/okd.conf",
  reload: process.env.UNBOUND_RELOAD ?? "unbound-control reload",
});
new OkdSite(stack, "site", { ...props, dns });

app.synth();
