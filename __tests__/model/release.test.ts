import { DEFAULT_RELEASE } from "../../model/release";
import { checkSite } from "../../model/site/check";
import { sample } from "../support/sites";

const findingsWith = (changes: object) => checkSite({ ...sample(), baseDomain: "example.com", ...changes }).findings;
const entries = (sources: string[]) => sources.map((source) => ({ source, mirrors: ["mirror.example.com/okd"] }));
const [RELEASE, CONTENT] = ["quay.io/okd/scos-release", "quay.io/okd/scos-content"];
const FEDORA = "4.15.0-0.okd-2024-03-10-010116";

test.each([
  [DEFAULT_RELEASE, []],
  ["5.0.0-okd-scos.8", []],
  ["4.22.0-okd-scos.3", []],
  ["4.22.0-okd-scos.4", ["warning withdrawn-release"]],
  ["4.22.0-okd-scos.6", ["warning withdrawn-release"]],
  ["4.22.0-okd-scos.7", []],
])("the release %s gives %j", (release, expected) => {
  expect(findingsWith({ release }).map(({ severity, rule }) => `${severity} ${rule}`)).toEqual(expected);
});

test.each([
  ["5.0.0-okd-scos.8", [RELEASE, CONTENT], []],
  ["4.20.0-okd-scos.10", ["quay.io/okd"], []],
  ["4.20.0-okd-scos.10", ["quay.io"], []],
  ["4.20.0-okd-scos.10", [RELEASE], [CONTENT]],
  ["4.20.0-okd-scos.10", [CONTENT], [RELEASE]],
  ["4.20.0-okd-scos.10", ["quay.io/okd/scos", `${RELEASE}/x`], [RELEASE, CONTENT]],
  ["4.20.0-okd-scos.10", ["quay.io/openshift/okd", "quay.io/openshift/okd-content"], [RELEASE, CONTENT]],
  [FEDORA, ["quay.io/openshift/okd", "quay.io/openshift/okd-content"], []],
  [FEDORA, ["quay.io/openshift/okd"], ["quay.io/openshift/okd-content"]],
])("mirrors of %s with the sources %j miss %j", (release, sources, missed) => {
  const findings = findingsWith({ release, imageDigestSources: entries(sources) });

  expect(findings.map(({ rule }) => rule)).toEqual(missed.length > 0 ? ["mirror-misses-release"] : []);
  expect(findings[0]?.message.match(/quay\.io[\w/-]+/g) ?? []).toEqual(missed);
});

test("a wildcard source is an error, as the installer refuses it", () => {
  expect(findingsWith({ imageDigestSources: entries(["*.io"]) })).toContainEqual(
    expect.objectContaining({ severity: "error", rule: "mirror" }),
  );
});

test.each(["imageDigestSources", "imageContentSources"])("installConfig.%s is held to the same", (key) => {
  expect(findingsWith({ installConfig: { [key]: entries([RELEASE]) } })).toContainEqual(
    expect.objectContaining({ severity: "warning", rule: "mirror-misses-release", path: `installConfig.${key}` }),
  );
});
