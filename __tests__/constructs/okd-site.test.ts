import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { TerraformVariable } from "cdktf";
import { InvalidSite, OkdSite } from "../../index";
import { programPath } from "../../model/package";
import { start, succeeded } from "../support/rig";
import { SAMPLES, sample, sampleFile } from "../support/sites";
import { synthesized } from "../support/synth";

describe("the app", () => {
  const dir = mkdtempSync(join(tmpdir(), "okd-app-"));
  afterAll(() => rmSync(dir, { recursive: true }));

  const NO_NETWORK = join(dir, "no-network.js");
  writeFileSync(
    NO_NETWORK,
    `const refuse = () => process.exit(99);
     require("node:net").Socket.prototype.connect = require("node:dns").lookup = refuse;
     require("node:dgram").createSocket = refuse;`,
  );

  async function run(file: string, env = {}) {
    const settings = { OKD_SITE: file, CDKTF_OUTDIR: join(dir, "out"), HOME: dir, ...env };
    return start(process.execPath, ["--require", NO_NETWORK, programPath("app")], settings, dir).done;
  }

  async function synth(file: string, env = {}) {
    rmSync(join(dir, "out"), { recursive: true, force: true });
    succeeded(await run(file, env));
    return readdirSync(join(dir, "out"), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => [name, readFileSync(join(parentPath, name), "utf8")]);
  }

  test.each(SAMPLES)("%s needs no network, and gives the same bytes with credentials and without", async (name) => {
    const credentials = {
      PROXMOX_VE_API_TOKEN: "okd@pve!t=hush",
      OPNSENSE_API_KEY: "hush",
      OPNSENSE_API_SECRET: "hush",
      OKD_SITE_PROXY_CREDENTIALS: "me:hush",
    };
    const first = await synth(sampleFile(name));
    const { resource } = JSON.parse(Object.fromEntries(first)["cdk.tf.json"]);
    const inOwnStack = synthesized((stack) => new OkdSite(stack, "site", sample(name))).resource;
    const text = (value: object) => JSON.stringify(value, (key, inner) => (key === "//" ? undefined : inner));
    expect(text(resource)).toBe(text(inOwnStack));
    expect(await synth(sampleFile(name), credentials)).toEqual(first);
  });

  test("a provider_installation block gets a remedy, and the remedy is accepted", async () => {
    const env = { TF_CLI_CONFIG_FILE: join(dir, "rc") };
    writeFileSync(env.TF_CLI_CONFIG_FILE, "provider_installation {\n  direct {}\n}\n");

    const { status, text } = await run(sampleFile("single-node"), env);

    expect(status).toBe(1);
    expect(text).toContain(`${env.TF_CLI_CONFIG_FILE} has a provider_installation block`);
    const [remedy] = /filesystem_mirror \{.*?\}/.exec(text)!;
    writeFileSync(env.TF_CLI_CONFIG_FILE, `provider_installation {\n${remedy}\n}\n`);
    succeeded(await run(sampleFile("single-node"), env));
  });

  test("a faulty site gets every error and no stack trace", async () => {
    const site = sample();
    site.workers.nodes = { "worker-0": "10.9.9.9", "worker-1": "192.168.50.11" };
    writeFileSync(join(dir, "bad.json"), JSON.stringify(site));

    const { status, text } = await run(join(dir, "bad.json"));

    expect(status).toBe(1);
    expect(text).toMatch(/worker-0.*10\.9\.9\.9/);
    expect(text).toMatch(/192\.168\.50\.11/);
    expect(text).not.toMatch(/ at .*\.js:\d/);
  });
});

describe("addWorker", () => {
  test("gives what the same worker in the list gives", () => {
    const worker = { ip: "192.168.50.23", dataDisksGiB: [50] };
    const listed = sample();
    listed.workers.nodes["worker-2"] = worker;

    const added = synthesized((stack) => new OkdSite(stack, "site", sample()).addWorker("worker-2", worker));

    expect(added).toEqual(synthesized((stack) => new OkdSite(stack, "site", listed)));
  });

  test("a second worker ends the default for one", () => {
    const small = sample();
    delete small.workers.nodes["worker-1"];

    const added = synthesized((stack) => new OkdSite(stack, "site", small).addWorker("worker-1", "192.168.50.22"));

    expect(added).toEqual(synthesized((stack) => new OkdSite(stack, "site", sample())));
  });

  test("a refused worker leaves the site as it was", () => {
    const stack = synthesized((scope) => {
      const site = new OkdSite(scope, "site", sample());
      expect(() => site.addWorker("Worker-0", "192.168.50.30")).toThrow("already has a node named Worker-0");
      expect(() => site.addWorker("worker-2", "192.168.50.11")).toThrow(InvalidSite);
    });
    expect(stack).toEqual(synthesized((scope) => new OkdSite(scope, "site", sample())));
  });

  test("a compact site keeps its schedulable control plane", () => {
    const [compact, listed] = [sample(), sample()];
    delete compact.workers;
    listed.workers.nodes = { "worker-0": "192.168.50.21" };
    listed.controlPlane.schedulable = true;

    const added = synthesized((stack) => new OkdSite(stack, "site", compact).addWorker("worker-0", "192.168.50.21"));

    expect(added).toEqual(synthesized((stack) => new OkdSite(stack, "site", listed)));
  });
});

test("a token is refused by its key where other values are derived from it", () => {
  const build = () =>
    synthesized((stack) => {
      const { stringValue } = new TerraformVariable(stack, "vip", {});
      const site = sample();
      new OkdSite(stack, "site", { ...site, network: { ...site.network, apiVip: stringValue } });
    });
  expect(build).toThrow(/network\.apiVip.*is a token/);
});

test("each resource finds its connections in the provider's settings, whatever the ids and host names", () => {
  const site = sample();
  site.proxmox.endpoint = "https://pve-A.example.net:8006";

  const { provider, resource } = synthesized((stack) => new OkdSite(stack, "myProd-site", site));

  const [{ opnsense, proxmox, clusters }] = provider.okdsite;
  expect(Object.keys(opnsense)).toEqual([resource.okdsite_dns_zone["myProd-site_dns"].opnsense]);
  expect(Object.keys(clusters)).toEqual([resource.okdsite_cluster["myProd-site_cluster"].cluster]);
  expect(Object.keys(proxmox)).toEqual(["pve-a.example.net:8006"]);
});
