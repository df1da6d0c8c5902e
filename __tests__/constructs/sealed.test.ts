import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { TerraformOutput } from "cdktf";
import { OkdSite, keepSealed } from "../../index";
import { sample } from "../support/sites";
import { synthesized } from "../support/synth";

const STORED = "sensitive(okdsite_cluster.site_cluster.admin_kubeconfig)";

const synthesize = () =>
  synthesized((stack) => {
    const site = new OkdSite(stack, "site", sample("single-node"));
    site.ignitionHost.addFile("admin", { secretContent: site.kubeconfig });
    new TerraformOutput(stack, "open", { value: site.kubeconfig, sensitive: true });
    new TerraformOutput(stack, "kept", { value: keepSealed(site.kubeconfig), sensitive: true });
  });

test("a secret is opened where it is used, but not for the library's own resources", () => {
  const { output, resource } = synthesize();

  expect(output.open.value).toBe(`\${sensitive(provider::okdsite::unseal(${STORED}))}`);
  expect(output.kept.value).toBe(`\${${STORED}}`);
  expect(JSON.stringify(resource)).toContain(`"secret_content":"\${${STORED}}"`);
  expect(JSON.stringify(resource)).not.toContain("unseal");
});

test("an engine without providers' functions gets the plain reference", () => {
  const folder = mkdtempSync(join(tmpdir(), "okd-engine-"));
  const engine = join(folder, "terraform");
  writeFileSync(engine, "#!/bin/sh\necho Terraform v1.5.7\n", { mode: 0o755 });
  const env = jest.replaceProperty(process, "env", { ...process.env, TERRAFORM_BINARY_NAME: engine });
  try {
    expect(synthesize().output.open.value).toBe(`\${${STORED}}`);
  } finally {
    env.restore();
    rmSync(folder, { recursive: true });
  }
});
