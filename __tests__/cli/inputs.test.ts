/** Files that look sound and hide a trap, each with the result that it must give. */
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import type { Finding } from "../../model/findings";
import { installerUrls } from "../../model/release";
import { loadSiteFile } from "../../model/site/file";
import { triage } from "../../systems/okd/live/checks/log";
import { doctor, lines } from "../checks/look";
import { Rig } from "../support/rig";
import { useFolder } from "./folder";

const FOLDER = join(__dirname, "..", "fixtures", "inputs");
const input = (name: string) => join(FOLDER, name);
const matching = (patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));
const { run, read, path } = useFolder();

test.each<[string, ...RegExp[]]>([
  ["bare-metal-sda", /^warning install-disk: \/dev\/sda .*wiped.*\/dev\/disk\/by-id/],
  ["capabilities-without-ingress", /^error install-config: .*Ingress/],
  ["folded-keys"],
  ["mirror-misses-release", /^warning mirror-misses-release: .*quay.io\/okd\/scos-release/],
  ["one-worker"],
  ["overlay-mtu", /^warning manifest-site: .*MTU of 1500.*1600/],
  ["release-elsewhere"],
  ["thousands", /^error value-type: "1,024" could be one number/],
  ["two-masters", /^error control-plane-count: /],
])("validate %s.yaml", (name, ...expected) => {
  const findings: Finding[] = JSON.parse(run(`validate ${input(`${name}.yaml`)} --json`).stdout).findings;
  expect(findings.map((each) => `${each.severity} ${each.rule}: ${each.message} ${each.fix}`)).toEqual(
    matching(expected),
  );
});

test.each<[string, string[], RegExp]>([
  ["mirror-misses-release", ["no-outside-dns"], /^error no-outside-dns: .*quay.io, the release's registry/],
  ["offline-created-boot-host", ["no-outside-dns"], /^error no-outside-dns: .*Debian's package host/],
  ["silent-time-server", [], /^warning time-server-silent: .*192.168.50.99/],
])("doctor %s.yaml with the faults %j", async (name, faults, expected) => {
  const rig = await Rig.start(parse(readFileSync(input(`${name}.yaml`), "utf8")), { engine: false, faults });
  try {
    expect(lines(await doctor(rig))).toContainEqual(expect.stringMatching(expected));
  } finally {
    await rig.stop();
  }
});

test("folded keys are two, one worker makes the control plane schedulable, and 4.18.0-okd-scos.8 is elsewhere", () => {
  expect(run(`render ${input("folded-keys.yaml")} --out out`).status).toBe(0);
  expect(parse(read("out/install-config.yaml")).sshKey).toMatch(/^ssh-\S+ \S+ admin\S+\nssh-\S+ \S+ second\S+$/);
  expect(loadSiteFile(input("one-worker.yaml")).mastersSchedulable).toBe(true);
  const { release } = loadSiteFile(input("release-elsewhere.yaml")).site;
  expect(installerUrls(release, "linux", "x64").archive).toContain("/okd-project/okd-scos/");
});

test("a full /run wants memory", async () => {
  const { findings } = await triage(readFileSync(input("run-is-full.log"), "utf8").split("\n"));
  expect(findings).toMatchObject([{ rule: "log-out-of-memory", fix: expect.stringContaining("memoryMiB") }]);
});

describe("init --from", () => {
  function init(file: string) {
    const { status, stdout } = run(`init --from ${file}`);
    expect(status).toBe(0);
    return { stdout, site: parse(read("site.yaml")) };
  }

  test("an old key is read as the installer reads it", () => {
    const { site } = init(input("old-key.install-config.yaml"));
    expect(site.network).toMatchObject({ clusterCidr: "10.254.0.0/16", hostPrefix: 24 });
  });

  test("what cannot be used is named, and not advised", () => {
    const { site, stdout } = init(input("bad-advice.install-config.yaml"));
    expect(stdout).toMatch(/publish cannot be used.*bootstrapInPlace cannot be used/s);
    expect([site.installConfig, stdout.includes("installConfig")]).toEqual([undefined, false]);
  });

  const HOST = { ip: "192.168.50.11", mac: "02:00:00:00:00:11", bareMetal: true, installDisk: "<fill in>" };

  test("an agent-config alone gives its hosts, and points to the other file", () => {
    const { site, stdout } = init(input("agent-config.yaml"));
    expect(stdout).toContain("is an agent-config.yaml, and has no install-config.yaml beside it");
    expect([site.name, site.controlPlane.nodes]).toEqual(["lab", { "master-0": HOST }]);
  });

  test.each(["agent-config.yaml", "install-config.yaml"])("%s brings the other file along", (file) => {
    cpSync(input("agent-config.yaml"), path("old/agent-config.yaml"));
    cpSync(input("old-key.install-config.yaml"), path("old/install-config.yaml"));
    const { site, stdout } = init(`old/${file}`);
    expect(stdout).toMatch(/^Read old\/\S+ too/);
    expect([site.baseDomain, site.controlPlane.nodes]).toEqual([
      "example.com",
      { "master-0": HOST, "master-1": "192.168.50.9", "master-2": "192.168.50.10" },
    ]);
  });
});
