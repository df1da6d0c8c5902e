import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { OPNSENSE_PRIVILEGES, PROXMOX_COMMANDS } from "../../cli/accounts";
import { createAuthority } from "../../lab/pki";
import { SITE_PRIVILEGES } from "../../lab/proxmox";
import { renderInstallConfig } from "../../model/install-config/render";
import { packageRoot } from "../../model/package";
import { checkSiteFile, loadSiteFile } from "../../model/site/file";
import { KEY } from "../model/support";
import { useFolder } from "./folder";
import * as terminal from "./terminal";

const { run, write, read, list, path, options } = useFolder();
const fixture = (name: string) =>
  readFileSync(join(__dirname, "..", "fixtures", "install-configs", `${name}.yaml`), "utf8");

const onTerminal = (words: string, dialogue: [question: string, answer: string][]) =>
  terminal.onTerminal(words, options({ NO_COLOR: "1" }), dialogue);

test("it prints the accounts' steps as the manual has them, and sends the user to the rehearsal first", () => {
  const { stdout } = run("init");
  const manual = (page: string) => readFileSync(join(packageRoot, "docs", page), "utf8");
  expect(manual("proxmox.md")).toContain(PROXMOX_COMMANDS.join("\n"));
  for (const name of OPNSENSE_PRIVILEGES) expect(manual("opnsense.md")).toContain(`| ${name} `);
  expect(SITE_PRIVILEGES.filter((name) => !new RegExp(`${name}[ "]`).test(stdout))).toEqual([]);
  expect(stdout).toMatch(/Services: HAProxy[^]*okd-site lab -- npx okd-site up[^]*okd-site doctor[^]*okd-site up/);
  expect(stdout + read("site.yaml")).not.toContain("insecure");
});

test("without a terminal it leaves blanks, and validate finds those and nothing else", () => {
  const { status, stdout } = run("init");
  expect([status, list()]).toEqual([0, [".gitignore", "cdktf.json", "site.yaml"]]);
  expect(stdout).toContain("Replace each <fill in>: name, baseDomain, sshKey, network.cidr,");
  expect(read("site.yaml")).toMatch(
    /^# yaml-language-server: \$schema=node_modules\/cdktf-okd-site\/site.schema.json\n/,
  );
  const blanks = read("site.yaml")
    .split("\n")
    .flatMap((line, index) => (line.includes("<fill in>") ? [`fill-in ${index + 1}`] : []));
  expect(checkSiteFile(path("site.yaml")).findings.map(({ rule, line }) => `${rule} ${line}`)).toEqual(blanks);
});

test("an existing .gitignore gains what it lacks to keep the state out of git", () => {
  write(".gitignore", "node_modules\r\n*.log");
  expect(run("init").stdout).toContain("Added to .gitignore");
  expect(read(".gitignore")).toBe("node_modules\r\n*.log\ncdktf.out/\n*.tfstate\n*.tfstate.*\nkubeconfig\n");
});

test("an existing file is left as it is", () => {
  write("mine.yaml", "mine");
  expect(run("init", { OKD_SITE: "mine.yaml" })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("mine.yaml exists already"),
  });
  expect([list(), read("mine.yaml")]).toEqual([["mine.yaml"], "mine"]);
});

describe("on a terminal", () => {
  test("it asks, asks again after a bad answer, and writes a valid site", async () => {
    write("home/.ssh/id_ed25519.pub", `${KEY}\n`);
    const { status, screen } = await onTerminal("init", [
      ["Cluster name [okd]: ", "\r"],
      ["Base domain", "Example.com.\r"],
      ["OKD release [4.", "5.0.0-okd-scos.1\r"],
      ["SSH public key [ssh-ed25519", "\r"],
      ["Machine network", "10.1.0.1/24\r"],
      ["That has host bits set. Write 10.1.0.0/24.", "10.1.0.0/24\r"],
      ["Proxmox", "https://10.1.0.5:8006\r"],
      ["OPNsense", "https://10.1.0.254:8443\r"],
      ["Control-plane nodes", "1\r"],
      ["Workers [2]: ", "0\r"],
    ]);
    expect([status, screen]).toEqual([0, expect.stringContaining("Wrote site.yaml.")]);
    const { topology, findings } = checkSiteFile(path("site.yaml"));
    expect(findings).toEqual([]);
    expect(topology).toMatchObject({
      domain: "okd.example.com",
      apiVip: "10.1.0.6",
      nodes: [{ name: "bootstrap" }, { name: "master-0" }],
      site: { release: "5.0.0-okd-scos.1", sshKey: KEY, network: { gateway: "10.1.0.254" } },
    });
  });

  test.each([
    ["Ctrl-C", "\x03"],
    ["Ctrl-D", "\x04"],
  ])("%s writes nothing", async (_, key) => {
    const { status, screen } = await onTerminal("init", [["Cluster name", key]]);
    expect([status, screen, list()]).toEqual([1, expect.stringContaining("Nothing was written."), []]);
  });

  test("an old guide's install-config is repaired, and only what it lacks is asked", async () => {
    write("old.yaml", fixture("from-an-old-guide"));
    const { screen } = await onTerminal("init --from old.yaml", [
      ["OKD release", "\r"],
      ["Machine network", "192.168.1.0/24\r"],
      ["Proxmox", "https://192.168.1.2:8006\r"],
      ["OPNsense", "https://192.168.1.1:8443\r"],
    ]);
    for (const repair of [
      "OKD's placeholder is used instead",
      "There was no machineNetwork",
      "OpenShiftSDN can no longer",
      "replicas was 2",
    ])
      expect(screen).toContain(repair);
    const topology = loadSiteFile(path("site.yaml"));
    expect([topology.domain, topology.masters.length, topology.workers.length]).toEqual(["okd.local", 3, 2]);
    expect(renderInstallConfig(topology).networking).toMatchObject({
      networkType: "OVNKubernetes",
      machineNetwork: [{ cidr: "192.168.1.0/24" }],
    });
    expect(read("site.yaml")).not.toMatch(/auth|"bar"/);
  });
});

describe("--from", () => {
  test("a sound install-config comes back out of the site, completed", () => {
    write("old.yaml", Buffer.from(`\ufeff${fixture("behind-a-proxy").replaceAll("\n", "\r\n")}`, "utf16le"));
    const { status, stdout } = run("init --from old.yaml");
    expect([status, stdout]).toEqual([
      0,
      expect.stringContaining("Replace each <fill in>: proxmox.endpoint, opnsense.endpoint."),
    ]);
    write("site.yaml", read("site.yaml").replaceAll("<fill in>", "https://192.168.50.1:8443"));
    const { metadata, networking, compute, platform, proxy } = parse(fixture("behind-a-proxy"));
    expect(renderInstallConfig(loadSiteFile(path("site.yaml")))).toEqual({
      ...{ apiVersion: "v1", metadata, networking, compute, platform },
      baseDomain: "okd.example.com",
      controlPlane: { name: "master", replicas: 3 },
      sshKey: KEY,
      proxy: {
        ...proxy,
        noProxy: `${proxy.noProxy},.prod02.okd.example.com,192.168.50.0/24,192.168.50.7,192.168.50.1`,
      },
    });
  });

  test("secrets are neither copied nor printed, and the trust bundle gets a file", async () => {
    const { cert } = await createAuthority("proxy");
    write("old.yaml", {
      ...parse(fixture("behind-a-proxy")),
      pullSecret: '{"auths":{"registry.example.com":{"auth":"bWU6aHVudGVyMg=="}}}',
      proxy: { httpsProxy: "http://me:hunter2@@proxy.example.com:3128" },
      platform: { vsphere: { password: "hunter2" } },
      additionalTrustBundle: cert,
    });
    const { stdout, stderr } = run("init --from old.yaml --out sites/a.yaml");
    expect(stdout + stderr + read("sites/a.yaml")).not.toMatch(/hunter2|bWU6/);
    expect(stdout).toContain("The pull secret was not copied.");
    expect(stdout).toContain("The login in proxy.httpsProxy was not copied.");
    expect(parse(read("sites/a.yaml"))).toMatchObject({
      trustBundleFile: "trust-bundle.pem",
      proxy: { httpsProxy: "http://proxy.example.com:3128" },
    });
    expect(read("sites/trust-bundle.pem")).toBe(cert);
  });

  test.each([
    ["kind: ConfigMap\nmetadata: {}\n", "not an install-config.yaml"],
    ["metadata: {}\nmetadata: {}\n", "is given twice"],
  ])("%j is refused, and nothing is written", (content, message) => {
    write("old.yaml", content);
    expect(run("init --from old.yaml")).toEqual({ status: 1, stdout: "", stderr: expect.stringContaining(message) });
    expect(list()).toEqual(["old.yaml"]);
  });
});
