import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { InvalidInstallConfig, readInstallConfig } from "../../lab/installer/install-config";
import { createAuthority } from "../../lab/pki";
import { onlyErrors } from "../../model/findings";
import { PLACEHOLDER_PULL_SECRET, renderInstallConfig, withFiles } from "../../model/install-config/render";
import { type Json, merge } from "../../model/json";
import { trimBundle, trustBundleRules } from "../../model/rules/files";
import { validateFirstInstall } from "../../model/rules/first-install";
import { checkSite, resolveSite } from "../../model/site/check";
import { KEY, brief, findingsWith, siteWith } from "./support";

type Case = [installer: string, installConfig: Json, release: string];

const [V15, V18, V19, V20, V21] = [
  "4.15.0-0.okd-2024-03-10-010116",
  ...[18, 19, 20, 21].map((minor) => `4.${minor}.0-okd-scos.10`),
];
const GENERATED = withFiles(renderInstallConfig(resolveSite(siteWith())), PLACEHOLDER_PULL_SECRET);

function verdictOfLab(installConfig: Json, release: string): string {
  const warnings: string[] = [];
  try {
    readInstallConfig(stringify(merge(GENERATED, installConfig)), release, (warning) => warnings.push(warning));
  } catch (error) {
    if (error instanceof InvalidInstallConfig) return "refuses";
    throw error;
  }
  return warnings.join().includes("unknown field") ? "ignores a field" : "accepts";
}

function verdictOfRules(installConfig: Json, release: string): string {
  const findings = findingsWith({ installConfig, release });
  if (onlyErrors(findings).length > 0) return "refuses";
  return findings.some(({ message }) => message.includes("ignores it")) ? "ignores a field" : "accepts";
}

function agree(title: string, cases: Case[]): void {
  describe(title, () => {
    test.each(cases)("the installer %s %j in %s, and so do validate and the lab", (installer, config, release) => {
      const verdicts = { validate: verdictOfRules(config, release), lab: verdictOfLab(config, release) };
      expect(verdicts).toEqual({ validate: installer, lab: installer });
    });
  });
}

const own: Record<string, Json[]> = parse(readFileSync(join(__dirname, "../fixtures/installer-cases.yaml"), "utf8"));
agree(
  "field by field",
  Object.entries(own).flatMap(([installer, configs]) => configs.map((config): Case => [installer, config, V19])),
);

const reference = process.env.OKD_SITE_REFERENCE;
if (reference) {
  const recorded: { installer: string; installConfig: Json }[] = JSON.parse(
    readFileSync(join(reference, "installer-verdicts.json"), "utf8"),
  );
  agree(
    "recorded verdicts",
    recorded.flatMap(({ installer, installConfig }) =>
      [V20, V21].map((each): Case => [installer, installConfig, each]),
    ),
  );
}

const mirror = { source: "quay.io/okd", mirrors: ["mirror.example.com/okd"] };
const disks = { controlPlane: { diskSetup: [{ type: "etcd", etcd: { platformDiskID: "etcd" } }] } };
agree("by release", [
  ["accepts", { capabilities: { baselineCapabilitySet: "None" } }, V15],
  ["refuses", { capabilities: { baselineCapabilitySet: "v4.16" } }, V15],
  ["refuses", { featureSet: "DevPreviewNoUpgrade" }, V15],
  ["ignores a field", { arbiter: { replicas: 1 } }, V18],
  ["ignores a field", { imageDigestSources: [{ ...mirror, sourcePolicy: "Never" }] }, V19],
  ["refuses", { imageDigestSources: [{ ...mirror, sourcePolicy: "Never" }] }, V20],
  ["refuses", disks, V20],
  ["accepts", { ...disks, featureSet: "TechPreviewNoUpgrade" }, V20],
  ["accepts", { ...disks, featureSet: "CustomNoUpgrade", featureGates: ["MultiDiskSetup=true"] }, V20],
  ["accepts", { sshKey: `# ours\n${KEY}` }, V20],
  ["refuses", { osImageStream: "rhel-10", featureSet: "TechPreviewNoUpgrade" }, "4.22.0-okd-scos.1"],
]);

test.each([
  [{ capabilites: {} }, "capabilites", "Did you mean capabilities?"],
  [{ compute: [{ name: "worker", replicas: 0, hyperthreding: "x" }] }, "compute.0.hyperthreding", "hyperthreading?"],
  [{ networking: { ovnKubernetesConfig: { ip4: {} } } }, "networking.ovnKubernetesConfig.ip4", "Did you mean ipv4?"],
  [{ networkType: "Cilium" }, "networkType", "belongs under networking"],
  [{ proxy: { httpProxy: "http://a.example.com", login: "a" } }, "proxy.login", "are httpProxy, httpsProxy, noProxy"],
])("the unknown field in %j is named, with a suggestion", (installConfig, path, advice) => {
  expect(findingsWith({ installConfig })).toMatchObject([
    {
      severity: "warning",
      rule: "install-config",
      path: `installConfig.${path}`,
      fix: expect.stringContaining(advice),
    },
  ]);
});

test("a set without Ingress is told what to add", () => {
  expect(findingsWith({ "installConfig.capabilities.baselineCapabilitySet": "v4.15" })).toMatchObject([
    { rule: "install-config", severity: "error", fix: "Add Ingress to additionalEnabledCapabilities." },
  ]);
});

test("every installConfig in the manual is accepted", () => {
  const page = readFileSync(join(__dirname, "../../docs/site-shapes.md"), "utf8");
  const examples = [...page.matchAll(/^installConfig:\n(?: .*\n)+/gm)].map(([text]) => parse(text));
  expect(examples).not.toEqual([]);
  for (const example of examples) expect(findingsWith({ ...example, release: V21 })).toEqual([]);
});

test("skipChecks leaves the installer's rules to the installer, but not a contradiction of the site", () => {
  const installConfig = { publish: "Internal", baseDomain: "example.org" };
  expect(brief(findingsWith({ installConfig, skipChecks: ["install-config"] }))).toEqual([
    "install-config installConfig.baseDomain",
  ]);
});

test.each([
  [V18, [], "accepts", ["control-plane-count? controlPlane.nodes"]],
  [V19, [], "refuses", ["control-plane-count controlPlane.nodes"]],
  [V19, ["control-plane-count"], "refuses", []],
])("two control-plane nodes in %s, skipping %j: the installer %s them", (release, skipChecks, installer, expected) => {
  const { findings, topology } = checkSite(siteWith({ "controlPlane.nodes.master-2": undefined, release, skipChecks }));
  expect(brief(validateFirstInstall(findings, topology!.site))).toEqual(expected);
  expect(verdictOfLab({ controlPlane: { replicas: 2 } }, release)).toBe(installer);
});

test("the installer takes text before a certificate, and what follows the last one is cut from a file", async () => {
  const cert = `${(await createAuthority("test")).cert.trim()}\n`;
  const verdicts = (additionalTrustBundle: string) =>
    [verdictOfRules, verdictOfLab].map((verdict) => verdict({ additionalTrustBundle }, V20));
  const commented = `# first\n${cert}\n# second\n${cert}`;

  expect(verdicts(commented)).toEqual(["accepts", "accepts"]);
  for (const tail of ["# end\n", "\n"]) {
    expect(verdicts(commented + tail)).toEqual(["refuses", "refuses"]);
    expect([trustBundleRules(commented + tail), trimBundle(commented + tail)]).toEqual([[], commented]);
  }
  const revocations = "-----BEGIN X509 CRL-----\nAAAA\n-----END X509 CRL-----\n";
  for (const text of [cert + cert.slice(0, 200), cert.trim() + cert, revocations + cert, cert + revocations])
    expect(brief(trustBundleRules(text))).toEqual(["trust-bundle trustBundleFile"]);
});
