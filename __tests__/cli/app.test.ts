/** What the commands make of a project's app, before any engine runs. */
import { readSites } from "../../project/app";
import { neighbourOf, sample } from "../support/sites";
import { linkPackages } from "../support/user-project";
import { useFolder } from "./folder";

const { run, write, path } = useFolder();
const site = sample("single-node");
const NO_ENGINE = { TERRAFORM_BINARY_NAME: "no-such-engine" };

function writeApp(body: string): void {
  linkPackages(path());
  write("cdktf.json", JSON.stringify({ app: "node main.js" }));
  write(
    "main.js",
    `const { Annotations, App, TerraformStack, TerraformVariable } = require("cdktf");
     const { OkdSite, OkdSiteStack, readSiteFile } = require("cdktf-okd-site");
     const app = new App(), site = ${JSON.stringify(site)}, neighbour = ${JSON.stringify(neighbourOf(site))};
     ${body}`,
  );
}

test("site.json holds the added workers, and names the keys that hold a token", () => {
  writeApp(`const stack = new TerraformStack(app, "okd");
    const bridge = new TerraformVariable(stack, "bridge", {}).stringValue;
    new OkdSite(stack, "site", { ...site, proxmox: { ...site.proxmox, bridge } }).addWorker("w", "192.168.60.21");
    app.synth();`);

  expect(run("up", NO_ENGINE).stderr).toContain("no-such-engine is not installed.");

  expect(readSites(path("cdktf.out/stacks/okd"))).toMatchObject([
    { site: { name: "solo", workers: { nodes: { w: { ip: "192.168.60.21" } } } }, unresolved: ["proxmox.bridge"] },
  ]);
});

test.each([
  ["{", "its JSON"],
  [JSON.stringify({ version: 2, sites: [] }), "version"],
  [JSON.stringify({ version: 1, sites: [{ site: { ...site, dns: "bind" }, unresolved: [] }] }), "sites.0.site.dns"],
])("a site.json that does not fit the schema is refused (%#)", (text, place) => {
  write("site.json", text);
  expect(() => readSites(path())).toThrow(`${place} is malformed`);
});

test("a project without the package is told to install it", () => {
  write("site.yaml", site);
  const { status, stderr } = run("up", NO_ENGINE);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/not installed in .*\nRun `npm install`/)]);
});

test("with two sites, the commands ask which one", () => {
  writeApp(`new OkdSiteStack(app, "a", site); new OkdSiteStack(app, "b", neighbour); app.synth();`);

  expect(run("up", NO_ENGINE)).toMatchObject({ status: 2, stderr: "Give --stack one of: a, b.\n" });
  expect(run("kubeconfig")).toMatchObject({ status: 2, stderr: expect.stringContaining("--cluster one of: solo.") });
  expect(run("kubeconfig --cluster solo").stderr).toContain("no installation of solo.example.com");
});

test("the site.json of an earlier run does not count for a stack that has lost its site", () => {
  writeApp(`new OkdSiteStack(app, "a", site); new OkdSiteStack(app, "b", neighbour); app.synth();`);
  expect(run("up", NO_ENGINE).status).toBe(2);

  writeApp(`new TerraformStack(app, "a"); new OkdSiteStack(app, "b", site); app.synth();`);

  expect(run("up", NO_ENGINE).stdout).toContain("Planning solo.example.com");
});

test("up refuses a named file that the app ignores", () => {
  writeApp(`new OkdSiteStack(app, "okd", site); app.synth();`);
  write("dev.yaml", neighbourOf(site));

  expect(run("up dev.yaml", NO_ENGINE)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^dev\.yaml describes .*, but the stack okd holds solo\.example\.com/),
  });
});

test.each([
  [
    "fails",
    `console.error("no vault"); process.exit(3);`,
    /^The app in cdktf\.json failed: node main\.js\nno vault\n$/,
  ],
  ["does not synthesize", "", /^The app in cdktf\.json wrote no .*\nEnd the app with `app\.synth\(\)`.*\n$/],
  [
    "reports an error",
    `Annotations.of(new OkdSiteStack(app, "okd", site)).addError("Restore the state."); app.synth();`,
    /^Restore the state\.\nNothing was deployed\.\n$/,
  ],
])("an app that %s stops up, without a stack trace", (_, body, message) => {
  writeApp(body);
  expect(run("up", NO_ENGINE)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
});
