import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../model/package";
import manifest from "../../package.json";
import { start, succeeded } from "../support/rig";
import { addressesIn } from "../support/synth";
import { Project, scratch, snapshotOfSource } from "./project";

const EXAMPLES = readdirSync(join(packageRoot, "examples", "typescript"));
const { typescript, cdktf, constructs, "cdktf-cli": cli, "@types/node": nodeTypes } = manifest.devDependencies;
const TYPESCRIPT = `typescript@${typescript} @types/node@${nodeTypes} constructs@${constructs}`;
const CDKTF = `cdktf@${cdktf} cdktf-cli@${cli}`;

let tarball: string;
let packed: string[];

beforeAll(async () => {
  const { stdout } = succeeded(await start("npm", ["pack", "--json", "--pack-destination", scratch], process.env).done);
  const [{ filename, files }] = JSON.parse(stdout.slice(stdout.indexOf("[\n")));
  tarball = join(scratch, filename);
  packed = files.map(({ path }: { path: string }) => path);
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** Compiles the examples against the installed types. Misuse must not compile, or the types might be `any`. */
async function compileExamples(project: Project): Promise<void> {
  for (const example of EXAMPLES) project.copy(`examples/typescript/${example}`, example);
  project.write(
    "misuse.ts",
    `import type { DnsRecordOptions, OkdSiteProps } from "cdktf-okd-site";
     // @ts-expect-error
     export const record: DnsRecordOptions = { ip: 5 };
     // @ts-expect-error
     export const dhcp: OkdSiteProps["dhcp"] = "isc";`,
  );
  project.write("tsconfig.json", {
    compilerOptions: { module: "node16", target: "es2022", strict: true, types: ["node"] },
  });
  await project.sh("npx tsc");
}

test("the package holds only what runs", () => {
  const RUNS = /^(package\.json|README\.md|LICENSE|site\.schema\.json|dist\/([\w-]+\.js(\.map)?|types\/.+\.d\.ts))$/;
  expect(packed.filter((path) => !RUNS.test(path) || /demo|bench|docs|test/.test(path))).toEqual([]);
  expect(packed).toEqual(expect.arrayContaining(["dist/index.js", "dist/provider.js", "site.schema.json"]));
});

describe.each(["tarball", "git URL"])("installed from a %s", (kind) => {
  const project = new Project(kind);

  beforeAll(async () => {
    const source = kind === "tarball" ? tarball : `git+file://${(await snapshotOfSource()).dir}`;
    // With the manual's override, and without it where this Node allows.
    const isOverridden = kind === "tarball" || parseInt(process.versions.node) > 22;
    project.write("package.json", { private: true, ...(isOverridden && { overrides: manifest.overrides }) });
    await project.install(`${source} ${CDKTF} ${TYPESCRIPT}`);
  });

  test("init makes a project in which cdktf deploy installs a cluster in the lab", async () => {
    await project.sh("npx okd-site init");
    expect(existsSync(join(project.dir, /\$schema=(\S+)/.exec(project.read("site.yaml"))![1]))).toBe(true);
    project.copy("examples/sites/opnsense-3x2.yaml", "site.yaml");

    const { text } = await project.sh(
      "npx okd-site lab -- sh -ec 'npx cdktf deploy --auto-approve; npx okd-site status'",
    );

    expect(text).toContain("okdsite_cluster.site_cluster: Creation complete");
    expect(text).toMatch(/installed/i);
    expect(readdirSync(project.dir).filter((name) => /tfstate|cdktf\.out/.test(name))).toEqual([]);
  });

  test("the examples compile against its types, and synthesize", async () => {
    await compileExamples(project);
    const synth = async (example: string, stack: string) => {
      await project.sh(`CDKTF_OUTDIR=${example} node ${example}.js`);
      return JSON.parse(project.read(`${example}/stacks/${stack}/cdk.tf.json`));
    };

    expect(EXAMPLES).toHaveLength(4);
    expect(addressesIn(await synth("own-dns", "okd-site"))).toContain("terraform_data.dns_file");
    expect(addressesIn(await synth("whole-site", "okd-site"))).toContain("okdsite_node.site_node_storage-0");
    expect(addressesIn(await synth("second-stack", "apps"))).toEqual(["terraform_data.namespace"]);
    const service = await synth("dns-and-haproxy", "git");
    expect(service.provider.proxmox).toHaveLength(1);
    expect(Object.keys(service.resource).filter((type) => type.startsWith("okdsite"))).toEqual([
      "okdsite_dns_zone",
      "okdsite_haproxy",
      "okdsite_virtual_ip",
    ]);
  });

  if (kind === "tarball") {
    test("DNS and HAProxy deploy by themselves, beside the stack's own Proxmox provider", async () => {
      const cdktf = `npx cdktf deploy --auto-approve --app "node dns-and-haproxy.js"`;
      const { text } = await project.sh(`npx okd-site lab -- sh -ec '${cdktf}; ${cdktf}'`);
      expect(text).toMatch(/Resources: 5 added.*No changes\./);
    });
  }
});

test("on cdktn, by the alias, the examples compile and a site installs", async () => {
  const project = new Project("cdktn");
  project.write("package.json", {
    private: true,
    dependencies: { cdktn: "0.24.0", cdktf: "npm:cdktn@0.24.0" },
    overrides: { cdktf: "$cdktf" },
  });
  await project.install(`${tarball} ${TYPESCRIPT}`);
  await compileExamples(project);
  project.copy("examples/sites/single-node.yaml", "site.yaml");
  project.write(
    "main.js",
    `const { App, TerraformStack } = require("cdktn");
     const { OkdSite, readSiteFile } = require("cdktf-okd-site");
     const app = new App({ outdir: process.env.CDKTF_OUTPUT });
     new OkdSite(new TerraformStack(app, "okd"), "site", readSiteFile());
     app.synth();`,
  );
  // cdktn's own command needs Node 22, so Terraform is called directly.
  const engine = '$TERRAFORM_BINARY_NAME -chdir="$CDKTF_OUTPUT/stacks/okd"';

  const { text } = await project.sh(
    `npx okd-site lab -- sh -ec 'node main.js; ${engine} init; ${engine} apply -no-color -auto-approve'`,
  );

  expect(text).toContain("okdsite_cluster.site_cluster: Creation complete");
});
