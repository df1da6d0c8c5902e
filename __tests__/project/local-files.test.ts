import { createAuthority } from "../../lab/pki";
import { resolveSite } from "../../model/site/check";
import { checkNamedFiles, readManifests, readPullSecret, readTrustBundle } from "../../project/local-files";
import { useFolder } from "../cli/folder";
import { brief, siteWith } from "../model/support";
import { sample } from "../support/sites";

const { write, path } = useFolder();
const MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\ndata: { city: Zürich }\n";

test("a deploy keeps a manifest's values beside a Latin-1 comment, and stops at a Latin-1 value", () => {
  write("m/a.yaml", Buffer.concat([Buffer.from("# Büro\n", "latin1"), Buffer.from(MAP)]));
  write("m/b.yaml", Buffer.from(`\ufeff${MAP}`, "utf16le"));
  expect(readManifests("m", path())).toEqual({ "a.yaml": `# B\ufffdro\n${MAP}`, "b.yaml": MAP });

  write("m/b.yaml", Buffer.from(MAP, "latin1"));
  expect(() => readManifests("m", path())).toThrow("b.yaml holds a byte that is not UTF-8 text on line 4");
});

test("a trust bundle whose lines end in CR gives the same certificate", async () => {
  const { cert } = await createAuthority("proxy");
  write("ca.pem", cert.replaceAll("\n", "\r"));
  expect(readTrustBundle("ca.pem", path()).trim()).toBe(cert.trim());
});

test("a Latin-1 byte in the pull secret is an error with its line", () => {
  write("pull.json", Buffer.from('{"auths":\n{"a":{"auth":"aWQ6cGFzcwo=","email":"jörg@example.com"}}}', "latin1"));
  expect(() => readPullSecret("pull.json", path())).toThrow("Line 2 holds a byte");
});

test("a manifest that its name hides is named, and skipChecks switches a release's rule off", () => {
  write("m/a.yaml.txt", MAP);
  write("m/README.md", "text");
  write("m/b.yaml", "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: { name: a }\n");
  const check = (skipChecks: string[]) =>
    brief(checkNamedFiles(resolveSite(siteWith({ manifestsDir: "m", skipChecks })).site, path()));

  expect(check([])).toEqual(["manifest? manifestsDir", "manifest-release manifestsDir"]);
  expect(check(["manifest-release"])).toEqual(["manifest? manifestsDir"]);
});

test("each server's authority file is checked under its own key", () => {
  write("ca.pem", "not a certificate");
  const site = sample("production");
  for (const server of [site.proxmox, site.opnsense, site.opnsense.peer]) server.caFile = "ca.pem";
  expect(brief(checkNamedFiles(resolveSite(site).site, path()))).toEqual([
    "trust-bundle proxmox.caFile",
    "trust-bundle opnsense.caFile",
    "trust-bundle opnsense.peer.caFile",
  ]);
});
